-- A binary heap of jobs.
local Heap = {}
Heap.__index = Heap
function Heap.new(before) return setmetatable({items = {}, before = before}, Heap) end
function Heap:push(item)
  local items, i = self.items, #self.items + 1
  items[i] = item
  while i > 1 and self.before(items[i], items[i // 2]) do
    items[i], items[i // 2] = items[i // 2], items[i]
    i = i // 2
  end
end
function Heap:pop()
  local items, i = self.items, 1
  local top = items[1]
  items[1] = items[#items]
  items[#items] = nil
  while true do
    local least = i
    for child = 2 * i, math.min(2 * i + 1, #items) do
      if self.before(items[child], items[least]) then least = child end
    end
    if least == i then return top end
    items[i], items[least] = items[least], items[i]
    i = least
  end
end
local jobs = Heap.new(function(a, b) return a.due < b.due end)
for i, name in ipairs {"wash", "cook", "shop", "read", "call", "mend", "walk"} do
  jobs:push {name = name, due = i * 5 % 7}
end
print(jobs:pop().name, jobs:pop().name)
