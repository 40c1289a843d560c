-- Allocation churn: short-lived trees and linked lists beside a tree that stays.
local size = 80

local function grow(depth)
  if depth == 0 then return {} end
  return {left = grow(depth - 1), right = grow(depth - 1)}
end

local function count(tree)
  if not tree.left then return 1 end
  return 1 + count(tree.left) + count(tree.right)
end

local lasting = grow(11)
local total = 0
for round = 1, size do
  total = total + count(grow(10))
  local list
  for i = 1, 1000 do list = {value = {i, round}, next = list} end
  while list do
    total = total + list.value[1]
    list = list.next
  end
end
return total + count(lasting)
