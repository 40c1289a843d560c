print("10" + 1, "1.5" * "2", "0x10" - 0, -" 3 ", "7" // "2", 1 .. 2, 1.0 .. "")
print("10" == 10, "10" < "9", tonumber("1e"), tonumber("z", 36), tonumber(" 0x1p4 "), tonumber("1\0"))
for _, f in ipairs{
  function() return "ten" + 1 end, function() return {} + "1" end, function() return "1" < 2 end,
  function() return "1" // 0 end, function() return true + 1 end, function() return "a" .. {} end,
} do print(pcall(f)) end
print(getmetatable("").__unm("2"))
print("x" + setmetatable({}, {__add = function(a) return a end}))
