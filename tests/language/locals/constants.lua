-- A literal constant has neither register nor upvalue.
local folded <const> = 6 * 7
local kept <const> = {}
local function f() return folded, kept end
print(debug.getinfo(f, "u").nups, (debug.getupvalue(f, 1)), (f()))
print((debug.getlocal(1, 1)))
kept.field = "a constant's table can still change"
print(kept.field)
print(load("local c <const> = 1; c = 2", "=constant"))
print(load("local c <const> = {}; return function() c = 2 end", "=constant"))
print(load("local c <fixed> = 1", "=constant"))
