-- Hash tables with deletion: a stock of named items, and a sliding set of sparse integers.
local size = 250000

local names = {}
for i = 1, 2000 do names[i] = "item" .. i end

local stock, seen, recent = {}, {}, {}
local seed, sold_out, repeats = 42, 0, 0
for step = 1, size do
  seed = seed * 16807 % 2147483647
  local name = names[seed % #names + 1]
  if seed % 5 < 2 then
    stock[name] = (stock[name] or 0) + 1
  elseif stock[name] then
    stock[name] = stock[name] - 1
    if stock[name] == 0 then
      stock[name] = nil
      sold_out = sold_out + 1
    end
  end

  local id, slot = seed % 50000, step % 500 + 1
  if seen[id] then repeats = repeats + 1 end
  if recent[slot] then seen[recent[slot]] = nil end
  seen[id], recent[slot] = true, id
end

local left = 0
for _, count in pairs(stock) do left = left + count end
return sold_out * 1000000 + repeats * 1000 + left
