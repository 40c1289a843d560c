-- The variable is captured, not its value.
local x = "before"
local function get() return x end
x = "after"
print(get())
-- A function in the middle carries an upvalue that it never names.
local function middle() return function() return x end end
print(debug.getupvalue(middle, 1))
print(debug.upvalueid(middle, 1) == debug.upvalueid(middle(), 1))
