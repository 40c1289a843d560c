"""Varied programs for the trace's tests."""

PROGRAMS = {
    "counter": """
local function counter()
  local n = 0
  local function inc()
    n = n + 1
    return n
  end
  local function get() return n end
  return inc, get
end
local inc, get = counter()
inc()
print(get())
""",
    "loop": """
local fs = {}
local shared = 0
for i = 1, 3 do
  fs[i] = function()
    shared = shared + i
    return shared
  end
end
print(fs[1](), fs[3]())
""",
    "break": """
local keep
while true do
  local x = "kept"
  keep = function() return x end
  x = x .. "!"
  if #x > 2 then
    break
  end
end
print(keep())
""",
    "goto": """
local fs, i = {}, 0
repeat
  i = i + 1
  do
    local double = i * 2
    fs[i] = function() return double end
    if i == 1 then goto continue end
    print("even")
  end
  ::continue::
until i == 2
""",
    "error": """
local escaped
local function risky(limit)
  local secret = limit * 2
  escaped = function() return secret end
  error("boom")
end
local ok, message = pcall(risky, 21)
print(ok, message, escaped())
""",
    "uncaught": """
local function inner(t)
  local tag = "inner"
  peek = function() return tag end
  return t.field.missing
end
print("before")
inner({})
""",
    "close": """
local function resource(name)
  return setmetatable({name = name}, {
    __close = function(self, err)
      print("closing", self.name, err)
    end})
end
print(pcall(function()
  local a <close> = resource("a")
  local b <close> = nil
  error("oops", 0)
end))
""",
    "pairs": """
local total = 0
for key, value in pairs({a = 1, b = 2}) do
  total = total + value
end
for i, word in ipairs({"x"}) do print(i, word) end
""",
    "iterator": """
local function range(n)
  local i = 0
  local done = setmetatable({}, {__close = function() print("done") end})
  return function()
    i = i + 1
    if i <= n then return i end
  end, nil, nil, done
end
for v in range(5) do
  if v == 2 then break end
end
""",
    "coroutine": """
local peek
local co = coroutine.create(function(start)
  local count = start
  peek = function() return count end
  local by = coroutine.yield(count)
  count = count + by
  coroutine.yield(count)
end)
coroutine.resume(co, 10)
coroutine.resume(co, 5)
coroutine.close(co)
print(peek())
""",
    "pipeline": """
local function numbers(n)
  return coroutine.wrap(function()
    for i = 1, n do coroutine.yield(i) end
  end)
end
local function squares(source)
  return coroutine.wrap(function()
    for v in source do coroutine.yield(v * v) end
  end)
end
for v in squares(numbers(2)) do print(v) end
""",
    "dying": """
local co = coroutine.create(function()
  local guard <close> = setmetatable({}, {__close = function(_, e) print("guard", e) end})
  local x = 1
  get = function() return x end
  error("died", 0)
end)
print(coroutine.resume(co))
print(coroutine.close(co))
""",
    "finalizer": """
local log = {}
do
  local file = setmetatable({name = "data"}, {__gc = function(f)
    log[#log + 1] = f.name
  end})
end
collectgarbage()
collectgarbage()
print(log[1])
""",
    "class": """
local Account = {}
Account.__index = Account
function Account.new(balance)
  return setmetatable({balance = balance}, Account)
end
function Account:deposit(amount)
  self.balance = self.balance + amount
end
Account.__add = function(a, b) return a.balance + b.balance end
local mine = Account.new(100)
mine:deposit(50)
print(mine + mine)
""",
    "memoize": """
local function memoize(f)
  local cache = {}
  return function(n)
    if cache[n] == nil then cache[n] = f(n) end
    return cache[n]
  end
end
local square = memoize(function(n) return n * n end)
print(square(4), square(4))
""",
    "middle": """
local function outer()
  local deep = 1
  return function()
    return function() deep = deep + 1; return deep end
  end
end
local middle = outer()
local inner = middle()
inner()
""",
    "recursion": """
local function sum(n, ...)
  if n == 0 then return select("#", ...) end
  return 1 + sum(n - 1, n, ...)
end
local function tail(n)
  if n == 0 then return sum(9) end
  return tail(n - 1)
end
print(tail(1))
""",
    "join": """
local function cell(v) return function() return v end end
local a, b = cell("a"), cell("b")
debug.upvaluejoin(a, 1, b, 1)
debug.setupvalue(b, 1, "both")
print(a(), b())
""",
    "environment": """
local box = {x = 1}
local f = load("x = x + 1\\nreturn x", "=sandbox", "t", box)
print(f(), xpcall(error, function(e) return e .. "!" end, "handled"))
local words = {"b", "a"}
table.sort(words, function(p, q) return p < q end)
""",
    "many": """
local handlers = {}
for i = 1, 1000 do
  handlers[i] = function() return i end
  if i == 777 then
    print("rare")
  end
end
print(handlers[1000]())
""",
}
