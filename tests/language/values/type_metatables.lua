-- With a metatable on numbers, a bitwise operator on floats can give anything.
local function text() return "s" end
debug.setmetatable(0, {__band = text, __bor = text, __bxor = text, __shl = text, __shr = text, __bnot = text})
for i = 1, 2 do
  local t, half = {1, 2, 3, s = "found"}, i / 2
  print(t[half & 3], t[half | 1], t[half ~ 1], t[half << 1], t[half >> 1], t[~half])
  print(t[1 << half], t[4 >> half], (half & 3) .. "", pcall(function() return (half & 3) + 1 end))
end

-- No metatable changes what the operators do to the values that they are made for.
local meta = {__index = text, __call = text}
for event in ("add sub mul div mod idiv pow unm concat len eq lt le"):gmatch("%a+") do
  meta["__" .. event] = text
end
debug.setmetatable(0, meta) debug.setmetatable(nil, meta) debug.setmetatable(true, meta)
for i = 1, 2 do
  local none, yes = nil, true
  print(i + 1, i * 2, i / 2, i % 2, i // 2, i ^ 2, -i, i .. 1, i == 1, i < 2, #i, i.x, i(), i[1])
  print(none + 1, i * none, yes / 2, none % 2, yes ^ 2, -none, none .. 1, yes < i, #none, none.x)
  print(none(), yes[i], none == yes, ("x") * none)
end
debug.setmetatable(0, nil) debug.setmetatable(nil, nil) debug.setmetatable(true, nil)
