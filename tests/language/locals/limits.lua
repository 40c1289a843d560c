-- 200 locals, 255 upvalues, 255 registers.
local function names(prefix, count)
  local list = {}
  for i = 1, count do list[i] = prefix .. i end
  return table.concat(list, ", ")
end
local function compiles(source) print(select(2, load(source, "=limit")) or "compiles") end
compiles("local " .. names("a", 200))
compiles("local " .. names("a", 201) .. " print()")
for _, inner in ipairs{105, 106} do
  compiles(("local %s function f() local %s return function() %s = 1 %s = 1 end end"):format(
    names("a", 150), names("b", inner), names("a", 150), names("b", inner)))
end
compiles("f(" .. names("", 250) .. ")")
compiles("f(" .. names("", 260) .. ")")
