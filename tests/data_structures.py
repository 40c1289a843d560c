"""Ordinary programs whose traces are mostly about tables."""

STRUCTURES = {
    "reverse": """
local list = nil
for i = 4, 1, -1 do
  list = {value = i, next = list}
end
local prev, cur = nil, list
while cur do
  local rest = cur.next
  cur.next = prev
  prev = cur
  cur = rest
end
list = prev
""",
    "tree": """
local function insert(node, key)
  if node == nil then return {key = key} end
  if key < node.key then
    node.left = insert(node.left, key)
  else
    node.right = insert(node.right, key)
  end
  return node
end
local root
for _, key in ipairs{50, 30, 70, 20, 40, 60, 45} do
  root = insert(root, key)
end
""",
    "sort": """
local t = {5, 3, 8, 1, 9, 2, 7, 4}
for i = 1, #t - 1 do
  for j = 1, #t - i do
    if t[j] > t[j + 1] then
      t[j], t[j + 1] = t[j + 1], t[j]
    end
  end
end
print(table.concat(t, " "))
""",
    "inheritance": """
local Base = {}
Base.__index = Base
function Base:speak() return "I am " .. self.name end
local Mid = setmetatable({}, Base)
Mid.__index = Mid
local o = setmetatable({name = "o"}, Mid)
print(o:speak(), o.age, "and this line goes on for much longer than any pane of the player is wide")
""",
    "stack": """
-- A stack as a linked list, read by a recursive function and by a coroutine.
local Stack = {}
Stack.__index = Stack

function Stack.new()
  return setmetatable({top = nil, size = 0}, Stack)
end

function Stack:push(v)
  self.top = {value = v, next = self.top}
  self.size = self.size + 1
end

local function sum(node)
  if node == nil then return 0 end
  return node.value + sum(node.next)
end

local s = Stack.new()
for i = 1, 4 do s:push(i * 10) end
print("sum", sum(s.top))

local gen = coroutine.wrap(function()
  local node = s.top
  while node do
    coroutine.yield(node.value)
    node = node.next
  end
end)
print(gen(), gen())

local function risky()
  local res <close> = setmetatable({}, {
    __close = function(_, err) print("closing", err) end
  })
  error("boom")
end
local ok, err = pcall(risky)
print(ok, err)
print("size", s.size)
""",
}
