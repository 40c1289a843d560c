local function count(...) return select("#", ...), ... end
print(count())
print(count(nil, nil))
print((count(1, 2)))
print(count(count(1), count(2)))
print(select(-1, 1, 2, 3), select(4, 1, 2, 3))
print(pcall(select, 0))
local function first(a, b, ...) local c, d = ...; return a, b, c, d end
print(first(1))
print(first(1, 2, 3, 4, 5))
print(select("#", table.unpack({}, 1, 300)), load("return ...")(1, 2))
