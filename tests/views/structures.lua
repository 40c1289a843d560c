--- structure array
local primes = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29}
%draw primes
--- structure long array
local squares = {}
for i = 1, 100 do squares[i] = i * i end
%draw squares
--- structure holes
local t = {"a", "b", nil, "d", [12] = "l", [0] = "zero", n = 12}
local sparse = {[404] = "Not Found", [200] = "OK", [500] = "Error"}
%draw t, sparse, {}
--- structure list
local list
for i = 9, 1, -1 do list = {value = i, next = list} end
%draw list
--- structure long list
local list
for i = 100, 1, -1 do list = {value = i, next = list} end
%draw list
--- structure doubly linked
local deque = {size = 0}
for _, name in ipairs {"ann", "bob", "cy", "dee", "eve"} do
  local node = {name = name, prev = deque.last}
  if deque.last then deque.last.next = node else deque.first = node end
  deque.last, deque.size = node, deque.size + 1
end
%draw deque
--- structure ring
local ring = {id = 1}
local last = ring
for i = 2, 6 do last.next = {id = i, prev = last}; last = last.next end
last.next, ring.prev = ring, last
%draw ring
--- structure shared tail
local tail = {v = 3, next = {v = 4, next = {v = 5}}}
local a, b = {v = 1, next = {v = 2, next = tail}}, {v = 9, next = tail}
%draw a, b
--- structure cons cells
local function cons(a, b) return {a, b} end
local xs = cons(1, cons(2, cons(3, cons(4, cons(5)))))
%draw xs
--- structure search tree
local function insert(t, key)
  if not t then return {key = key} end
  if key < t.key then t.left = insert(t.left, key) else t.right = insert(t.right, key) end
  return t
end
local tree
for _, key in ipairs {50, 70, 30, 80, 20, 60, 40, 65, 10, 45, 90, 35} do tree = insert(tree, key) end
%draw tree
--- structure full tree
local function build(low, high)
  if low > high then return nil end
  local middle = (low + high) // 2
  return {key = middle, left = build(low, middle - 1), right = build(middle + 1, high)}
end
local tree = build(1, 31)
%draw tree
--- structure tree with parents and a class
local Node = {}
Node.__index = Node
function Node.new(key, parent) return setmetatable({key = key, parent = parent}, Node) end
function Node:insert(key)
  local side = key < self.key and "left" or "right"
  if self[side] then self[side]:insert(key) else self[side] = Node.new(key, self) end
end
local root = Node.new(8)
for _, key in ipairs {3, 10, 1, 6, 14, 4, 7} do root:insert(key) end
%draw root
--- structure expression
local function number(n) return {tag = "num", value = n} end
local sum = {op = "+", left = number(1), right = {op = "*", left = number(2), right = {name = "x"}}}
%draw sum
--- structure folders
local function dir(name, ...) return {name = name, children = {...}} end
local home = dir("home", dir("src", dir("a.lua"), dir("b.lua"), dir("lib", dir("c.lua"))),
  dir("docs", dir("x.md")), dir("notes"))
%draw home
--- structure trie
local trie = {}
for _, word in ipairs {"tea", "ten", "to", "in", "inn"} do
  local node = trie
  for letter in word:gmatch(".") do
    node[letter] = node[letter] or {}
    node = node[letter]
  end
  node.word = true
end
%draw trie
--- structure matrix
local m = {}
for i = 1, 6 do m[i] = {} for j = 1, 8 do m[i][j] = i * j end end
local pascal = {{1}, {1, 1}, {1, 2, 1}, {1, 3, 3, 1}}
%draw m, pascal
--- structure one row thrice
local row = {0, 0, 0}
local board = {row, row, row}
%draw board
--- structure shallow copy
local original = {{1, 2}, {3, 4}}
local copy = {table.unpack(original)}
local alias = original
%draw original, copy, alias
--- structure records
local people = {}
for i, name in ipairs {"Ada", "Grace", "Edsger", "Barbara", "Niklaus", "Roberto"} do
  people[i] = {name = name, born = 1900 + 9 * i, admin = i % 3 == 0 or nil}
end
%draw people
--- structure few records
local cart = {{item = "tea", price = 3.5}, {item = "milk", price = 1.25}, {item = "jam", price = 4}}
%draw cart
--- structure settings
local config = {name = "demo", window = {width = 800, height = 600, title = "Main"},
  paths = {"/usr/lib", "/opt/lib"}, log = {level = "info", sinks = {{kind = "file"}, {kind = "tty"}}}}
%draw config
--- structure set and counts
local seen, counts = {}, {}
for word in ("it was the best of times it was the worst of times it was the age of wisdom and "
  .. "the age of foolishness an epoch of belief or of incredulity"):gmatch("%a+") do
  seen[word], counts[word] = #word > 3 or nil, (counts[word] or 0) + 1
end
%draw seen, counts
--- structure buckets
local buckets = {false, false, false, false, false}
for _, key in ipairs {12, 7, 22, 9, 14, 31, 17} do
  buckets[key % 5 + 1] = {key = key, next = buckets[key % 5 + 1] or nil}
end
%draw buckets
--- structure adjacency lists
local graph = {a = {"b", "c"}, b = {"d"}, c = {"d", "e"}, d = {"a"}, e = {}}
%draw graph
--- structure graph
local nodes = {}
for name in ("ABCDEF"):gmatch(".") do nodes[name] = {name = name, edges = {}} end
for from, to in ("AB AC BD CD CE DF EF FA"):gmatch("(%u)(%u)") do
  table.insert(nodes[from].edges, nodes[to])
end
local start = nodes.A
%draw start
--- structure graph by name
local nodes = {}
for name in ("ABCDE"):gmatch(".") do nodes[name] = {name = name, edges = {}} end
for from, to in ("AB BA AC CA BD DB CD DC DE ED"):gmatch("(%u)(%u)") do
  table.insert(nodes[from].edges, nodes[to])
end
%draw nodes
--- structure classes
local Animal = {legs = 4}
Animal.__index = Animal
function Animal.new(name) return setmetatable({name = name}, Animal) end
function Animal:speak() return self.name .. " makes a sound" end
local Dog = setmetatable({}, {__index = Animal})
Dog.__index = Dog
function Dog.new(name) return setmetatable(Animal.new(name), Dog) end
function Dog:speak() return self.name .. " barks" end
local rex, fido, tom = Dog.new("Rex"), Dog.new("Fido"), Animal.new("Tom")
%draw rex, fido, tom
--- structure proxy
local function logged(target)
  return setmetatable({}, {
    __index = function(_, key) return target[key] end,
    __newindex = function(_, key, value) target[key] = value end})
end
local account = logged {balance = 10}
%draw account
--- structure object keys
local alice, bob = {name = "Alice"}, {name = "Bob"}
local notes = setmetatable({[alice] = {likes = "tea"}, [bob] = 3}, {__mode = "k"})
local cache = setmetatable({first = alice}, {__mode = "v"})
%draw notes, cache
--- structure closures and coroutines
local function counter()
  local n = 0
  return {add = function() n = n + 1 end, get = function() return n end}
end
local worker = coroutine.create(function(jobs) local done = 0 coroutine.yield() end)
coroutine.resume(worker, {"wash", "dry"})
local app = {clicks = counter(), worker = worker, out = io.stdout, log = print,
  numbers = coroutine.wrap(function() end)}
%draw app
--- structure cycles
local a, b = {name = "a"}, {name = "b"}
a.other, b.other, a.self = b, a, a
local team = {name = "red", members = {}}
team.members[1], team.members[2] = {nick = "x", team = team}, {nick = "y", team = team}
%draw a, team
--- structure scalars
local n, s = 42, "a string that is rather longer than most are\n"
%draw n, s, 1.5, nil, n > 1, print, {n}
--- structure list of records
local jobs
for i = 4, 1, -1 do jobs = {job = {id = i, tags = {"x", "y"}}, next = jobs} end
%draw jobs
--- structure entities
local Enemy = {}
Enemy.__index = Enemy
function Enemy:move() end
local enemies = {}
for i = 1, 12 do enemies[i] = setmetatable({hp = 10 * i, at = {x = i, y = 2 * i}}, Enemy) end
%draw enemies
--- structure large
local numbers, rows, objects = {}, {}, {}
for i = 1, 3000 do numbers[i], objects[i] = i, {id = i, tags = {}} end
for i = 1, 200 do rows[i] = table.move(numbers, i, i + 199, 1, {}) end
%draw numbers, rows, objects
--- structure library
%draw math
--- structure many objects
local shapes = {}
for i = 1, 28 do shapes[i] = i % 2 == 0 and {side = i} or {radius = i, [1] = "c", ["k" .. i] = 0} end
%draw shapes
--- structure registry
local users = {}
for i, name in ipairs {"ann", "bob", "cy", "dee", "eve", "fay", "gus", "hal"} do
  users[name] = {id = i, roles = {"user"}}
end
%draw users
