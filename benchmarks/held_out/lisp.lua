-- A small Lisp: a reader, environments chained by metatables, and a tree-walking evaluator.
local size = 20

local function read(text)
  local stack = {{}}
  for token in text:gsub("[()]", " %0 "):gmatch("%S+") do
    if token == "(" then
      table.insert(stack, {})
    else
      local item = token == ")" and table.remove(stack) or tonumber(token) or token
      table.insert(stack[#stack], item)
    end
  end
  return stack[1]
end

local evaluate
local special = {}

special["if"] = function(form, scope)
  return evaluate(evaluate(form[2], scope) and form[3] or form[4], scope)
end

function special.define(form, scope) scope[form[2]] = evaluate(form[3], scope) end

function special.lambda(form, scope)
  local inherit = {__index = scope}
  return function(...)
    local arguments, inner = {...}, setmetatable({}, inherit)
    for i, name in ipairs(form[2]) do inner[name] = arguments[i] end
    return evaluate(form[3], inner)
  end
end

function evaluate(form, scope)
  if type(form) == "number" then return form end
  if type(form) == "string" then
    local value = scope[form]
    if value == nil then error("unbound name: " .. form) end
    return value
  end
  local handler = special[form[1]]
  if handler then return handler(form, scope) end
  local arguments = {}
  for i = 2, #form do arguments[i - 1] = evaluate(form[i], scope) end
  return evaluate(form[1], scope)(table.unpack(arguments))
end

local EMPTY = {}
local builtins = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["<"] = function(a, b) return a < b end,
  ["empty?"] = function(list) return list == EMPTY end,
  cons = function(head, tail) return {head = head, tail = tail} end,
  head = function(list) return list.head end,
  tail = function(list) return list.tail end,
  empty = EMPTY,
}

local program = [[
  (define range (lambda (a b) (if (< b a) empty (cons a (range (+ a 1) b)))))
  (define map (lambda (f xs) (if (empty? xs) xs (cons (f (head xs)) (map f (tail xs))))))
  (define fold (lambda (f x xs) (if (empty? xs) x (fold f (f x (head xs)) (tail xs)))))
  (define choose (lambda (n k)
    (if (< k 1) 1 (if (< k n) (+ (choose (- n 1) k) (choose (- n 1) (- k 1))) 1))))
  (define answer (+ (choose 10 4) (fold + 0 (map (lambda (x) (* x round)) (range 1 40)))))
]]

local total = 0
for round = 1, size do
  local scope = setmetatable({round = round}, {__index = builtins})
  for _, form in ipairs(read(program)) do evaluate(form, scope) end
  total = total + scope.answer
end
return total
