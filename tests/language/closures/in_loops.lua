-- Each pass has fresh locals. A variable declared outside is shared.
local made = {}
local function report(label)
  for i, f in ipairs(made) do made[i] = f() end
  print(label, table.concat(made, " "))
  made = {}
end
for i = 1, 3 do made[i] = function() return i end end
report("for")
for _, v in ipairs{"a", "b"} do made[#made + 1] = function() return v end end
report("generic for")
local n = 0
while n < 3 do n = n + 1; local copy = n; made[n] = function() return n .. copy end end
report("while")
repeat local copy = n; made[#made + 1] = function() return copy end; n = n - 1 until copy == 1
report("repeat")
for i = 1, 9 do
  local square = i * i
  made[i] = function() return square end
  if i == 5 then break end
  if i % 2 == 0 then goto continue end
  square = -square
  ::continue::
end
report("break and continue")
do
  ::again::
  local copy = #made
  made[copy + 1] = function() return copy end
  if copy < 2 then goto again end
end
report("goto")
