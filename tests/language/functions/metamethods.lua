local meta = {}
for event in ("add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len"):gmatch("%a+") do
  meta["__" .. event] = function(a, b) return event .. ":" .. type(a) .. ":" .. type(b) end
end
local o = setmetatable({}, meta)
print(o + 1, 1 - o, o * o, o / 2, 2 % o, o ^ 2, -o, o // 1)
print(o & 1, 1.5 | o, o ~ 1, 1 << o, o >> 1, ~o, 1 .. 2 .. o, #o)
meta.__eq = function() return "truthy" end
meta.__lt = function(a) return a == 1 end
meta.__le = function() return nil end
print(o == {}, o ~= {}, o == 1, 1 < o, 1 > o, o <= o, rawequal(o, {}))
local store = {}
local chain = setmetatable({}, {__newindex = store, __index = setmetatable({}, {__index = store})})
chain.x = 1
print(chain.x, rawget(chain, "x"), store.x)
meta.__name = "Thing"
print(tostring(o), pcall(string.rep, o))
meta.__metatable = "private"
print(getmetatable(o), pcall(setmetatable, o, nil))
