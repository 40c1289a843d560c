-- A singly linked list, reversed in place.
local function push(list, value) return {value = value, next = list} end
local function reverse(list)
  local previous
  while list do
    list.next, previous, list = previous, list, list.next
  end
  return previous
end
local function values(list)
  return function()
    if not list then return nil end
    local value = list.value
    list = list.next
    return value
  end
end
local list
for i = 1, 9 do list = push(list, i * i) end
list = reverse(list)
local cursor = values(list)
print(cursor(), cursor(), cursor())
