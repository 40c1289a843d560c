-- Varargs and multiple results.
local size = 55000

local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  return total
end

local function extremes(...)
  local low, high = math.huge, -math.huge
  for _, value in ipairs({...}) do
    if value < low then low = value end
    if value > high then high = value end
  end
  return low, high
end

local function divide(a, b) return a // b, a % b end

local function doubled(first, ...)
  if first == nil then return end
  return first * 2, doubled(...)
end

local total = 0
for i = 1, size do
  local low, high = extremes(i % 13, 5, divide(i, 7))
  local packed = table.pack(doubled(low, high, 3))
  total = total + sum(i, table.unpack(packed, 1, packed.n))
end
return total
