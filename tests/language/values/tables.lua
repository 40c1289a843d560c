print(#{1, nil, 3}, #{nil, 2}, #{1, 2, nil}, #{n = 1}, #{[1] = 1, [2] = 2})
local function three() return 1, 2, 3 end
print(#{three(), three()}, #{three(), (three())}, #{three(), x = 1})
local t = {"list wins", [1] = "key"}
t[2.0], t[2^53] = "two", "large"
print(t[1], t[2], t[1 << 53], math.type(next(t, 1)))
print(pcall(function() t[nil] = 1 end))
print(pcall(function() t[0 / 0] = 1 end))
print(t[nil], t[0 / 0], pcall(next, t, "absent"))
for key in pairs(t) do t[key] = nil end
print(next(t))
