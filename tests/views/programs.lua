-- Notebooks that the tests draw in every view. A line of three dashes starts a program or a cell.
--- program counters
local total = 0
local function counter()
  local n = 0
  return function() n = n + 1; total = total + 1 end,
         function() return n end
end
local inc, get = counter()
--- cell
inc()
local inc2 = counter()
--- cell
%why inc2
--- program classes
local Account = {}
Account.__index = Account
local opened = 0
function Account.new(owner, balance)
  opened = opened + 1
  return setmetatable({owner = owner, balance = balance}, Account)
end
function Account:deposit(n) self.balance = self.balance + n end
local Savings = setmetatable({}, {__index = Account})
Savings.__index = Savings
function Savings.new(owner) return setmetatable(Account.new(owner, 0), Savings) end
local ann, bob = Account.new("Ann", 10), Savings.new("Bob")
--- cell
%gc
%why Account
--- program module
local function open_store()
  local items, size = {}, 0
  local M = {}
  local function check(key) assert(type(key) == "string") end
  function M.put(key, value) check(key); items[key] = value; size = size + 1 end
  function M.get(key) check(key); return items[key] end
  function M.size() return size end
  return M
end
store = open_store()
--- cell
store.put("answer", 42)
--- cell
%gc
%why #6
--- program memoizer
function memoize(f)
  local cache = {}
  return function(n)
    if cache[n] == nil then cache[n] = f(n) end
    return cache[n]
  end
end
local fib
fib = memoize(function(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end)
print(fib(10))
--- cell
%%upvalues env: fib
print(fib(12))
--- program handlers
bus = {handlers = {}}
function on(event, handler)
  bus.handlers[event] = bus.handlers[event] or {}
  table.insert(bus.handlers[event], handler)
end
do
  local window = {title = "Editor", pixels = {}}
  local clicks = 0
  on("click", function() clicks = clicks + 1; return window.title end)
  on("close", function() return clicks end)
  seen = setmetatable({window}, {__mode = "v"})
end
--- cell
%why seen[1]
%why seen[1].pixels
--- program one-table
local function pair(shared)
  local a, b = shared, shared
  return function() return a end, function() return b end
end
left, right = pair({colour = "red"})
--- program pipeline
local function source(limit)
  return coroutine.wrap(function()
    local sent = 0
    report = function() return sent, limit end
    for i = 1, limit do sent = i; coroutine.yield(i) end
  end)
end
local function filter(input)
  return coroutine.create(function()
    local log <close> = setmetatable({}, {__close = function() end})
    local kept = 0
    local function keep(n) kept = kept + 1; coroutine.yield(n) end
    for n in input do if n % 2 == 0 then keep(n) end end
  end)
end
evens = filter(source(10))
print(coroutine.resume(evens))
--- cell
%gc
%why report
--- cell
coroutine.close(evens)
--- program thousand
local calls = 0
fns = {}
for i = 1, 1000 do
  local hits = 0
  fns[i] = function() hits = hits + 1; calls = calls + 1; return i end
end
--- cell
fns[500]()
--- cell
%gc
%why fns[700]
--- program loops
fresh, shared = {}, {}
do
  local j = 0
  for i = 1, 3 do
    j = i
    fresh[i] = function() return i end
    shared[i] = function() return j end
    if i == 3 then break end
  end
end
--- program inside
local draw = require("lualens").draw
local function outer(a)
  local b, unused = 2, "x"
  local function middle()
    local c = 3
    local function inner() return a + b + c end
    for k, v in pairs({x = 1}) do
      local peek = function() return v end
      draw("open")
      draw("upvalues")
      draw("why", peek)
    end
  end
  middle()
end
outer(1)
--- program recursion
local draw = require("lualens").draw
local function descend(n)
  local function here() return n end
  if n == 0 then draw("open") else descend(n - 1) end
end
descend(300)
--- program redeclared
local x = 1
function old() return x end
--- cell
local x = 2
function new() return x end
--- program sandbox
local env = {print = print, limit = 3}
guest = load("count = 0; return function() count = count + 1 end", "=guest", "t", env)()
guest()
--- cell
%why env
--- program joined
local function make(n) return function() return n end end
f, g = make(1), make(2)
--- cell
debug.upvaluejoin(f, 1, g, 1)
--- program failed
%%upvalues
%%open
saved = nil
co = coroutine.create(function()
  local progress = 10
  saved = function() return progress end
  error("stop")
end)
coroutine.resume(co)
pcall(function() local step = 1; rescued = function() return step end; error("x") end)
--- program many-locals
local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
function sum() return a + b + c + d + e + f + g + h + i + j, l, m, n, s end
--- program scheduler
tasks = {}
for id = 1, 30 do
  tasks[id] = coroutine.create(function()
    local ticks = 0
    local function tick() ticks = ticks + id end
    while true do tick(); coroutine.yield() end
  end)
  coroutine.resume(tasks[id])
end
--- cell
%gc
--- program cycle
%%gc
local cfg = {log = {lines = {}}}
cache = setmetatable({}, {__mode = "v"})
do
  local a, b = {name = "a"}, {name = "b"}
  a.peer, b.peer = b, a
  cache[1] = a
end
--- cell
%why cache[1]
--- cell
collectgarbage()
--- program ephemerons
local notes = setmetatable({}, {__mode = "k"})
local key = {}
do
  local second, lost = {}, {}
  notes[key] = second
  notes[second] = {text = "end of chain"}
  notes[lost] = {owner = lost}
end
--- cell
%why notes[notes[key]]
%why #7
--- cell
%gc collect
--- program finalizers
local mt = {__gc = function(o) if o.name == "bad" then error("boom") end; saved = o end}
a = setmetatable({name = "a", data = {}}, mt)
b = setmetatable({name = "bad"}, mt)
late = setmetatable({}, {})
getmetatable(late).__gc = print
--- cell
a, b = nil, nil
%gc
--- cell
%gc step 3
%gc phase
%gc step
--- cell
%gc phase
%why #6
--- cell
%gc phase
--- program steps
local cfg = {log = {}}
list = {{}}
do local lost = {} end
%gc step
--- cell
%gc step
--- cell
%gc step
--- cell
cfg.extra = {}
%gc
--- cell
%gc phase
--- cell
%gc step
--- cell
%gc step 5
--- program generations
old = {items = {}}
collectgarbage("generational")
--- cell
%%gc
old.items[1] = {}
--- cell
%gc step
--- program chain
for i = 1, 50 do head = {value = i, next = head} end
last = setmetatable({}, {__mode = "v"})
do local node = head; while node.next do node = node.next end; last[1] = node end
--- cell
%why last[1]
--- program library
function string.shout(s) return s:upper() end
package.loaded.settings = {theme = {dark = true}}
log = io.tmpfile()
for i = 1, 20000 do local _ = {i} end
%gc
%why package.loaded.settings.theme
%why string
--- program tree
local function tree(depth)
  return depth > 0 and {left = tree(depth - 1), right = tree(depth - 1)} or {}
end
root = tree(10)
local ring = {}; ring.self = ring
a = {b = {c = {d = {e = {f = {}}}}}}
%gc
%why a.b.c.d.e.f
--- program nested
%open
local draw = require("lualens").draw
local depth = 0
local inner = coroutine.wrap(function(...)
  local args = {...}
  table.sort(args, function(a, b) depth = #args; draw("open"); return a < b end)
end)
coroutine.wrap(function(label)
  local function describe() return label, depth end
  inner(2, 1)
end)("outer")
--- program abandoned
%%open
coroutine.wrap(function()
  local stage = "waiting"
  status = function() return stage end
  for line in io.tmpfile():lines() do end
  coroutine.yield()
end)()
--- cell
%%open
collectgarbage()
