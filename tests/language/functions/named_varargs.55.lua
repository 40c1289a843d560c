local function read(...rest) return rest.n, rest[1], rest[rest.n], rest[9], rest.other end
print(read())
print(read("a", nil, "c"))
local function change(...rest) rest[1], rest.n = "changed", 2; return ... end
print(change(1, 2, 3))
local function keep(...rest) return function() return rest end end
print(keep(1, 2)().n)
print(load("return function(...rest) rest = 1 end", "=varargs"))
