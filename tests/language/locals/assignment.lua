-- All expressions are evaluated before any assignment.
local a, b, c = 1, 2
a, b = b, a
print(a, b, c)
local t, i = {}, 1
i, t[i] = i + 1, "first"
print(i, t[1], t[2])
local old = t
t, t.x = {}, "old table"
print(old.x, t.x)
local function two() return 1, 2 end
a, b, c = two(), two()
print(a, b, c)
a = 1, print("extra values are still evaluated")
