-- Records read from comma-separated text, and grouped.
local csv = [[
bolt,hardware,120,0.05
hammer,tools,7,12.5
nut,hardware,300,0.02
saw,tools,3,18
glue,supplies,25,3.2
]]
local items, by_kind = {}, {}
for name, kind, count, price in csv:gmatch("(%a+),(%a+),(%d+),([%d.]+)") do
  local item = {name = name, kind = kind, count = tonumber(count), price = tonumber(price)}
  items[#items + 1] = item
  by_kind[kind] = by_kind[kind] or {}
  table.insert(by_kind[kind], item)
end
local function worth(list)
  local sum = 0
  for _, item in ipairs(list) do sum = sum + item.count * item.price end
  return sum
end
local function report(kind) return ("%-10s %8.2f"):format(kind, worth(by_kind[kind])) end
print(report("tools"), report("hardware"), worth(items))
