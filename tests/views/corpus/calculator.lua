-- A recursive-descent parser, and a compiler from its tree to closures.
local function parse(source)
  local tokens, at = {}, 1
  for token in source:gmatch("%S+") do tokens[#tokens + 1] = token end
  local function take() at = at + 1; return tokens[at - 1] end
  local sum
  local function atom()
    local token = take()
    if token ~= "(" then return tonumber(token) or token end
    local inner = sum()
    take()
    return inner
  end
  local function product()
    local left = atom()
    while tokens[at] == "*" do left = {op = take(), left, atom()} end
    return left
  end
  function sum()
    local left = product()
    while tokens[at] == "+" or tokens[at] == "-" do left = {op = take(), left, product()} end
    return left
  end
  return sum()
end
local function compile(tree)
  if type(tree) == "number" then return function() return tree end end
  if type(tree) == "string" then return function(env) return env[tree] end end
  local left, right = compile(tree[1]), compile(tree[2])
  if tree.op == "+" then return function(env) return left(env) + right(env) end end
  if tree.op == "-" then return function(env) return left(env) - right(env) end end
  return function(env) return left(env) * right(env) end
end
local tree = parse("( x + 2 ) * ( x - 1 )")
local formula = compile(tree)
print(formula {x = 5})
