local box = {print = print}
print(pcall(load("x = 1; print(x, os); os.exit()", "=box", "t", box)))
print(box.x, x)
local inherits = setmetatable({}, {__index = _G})
load("y = math.pi // 1", "=box", "t", inherits)()
print(inherits.y, y)
print(pcall(load("return z", "=box", "t", nil)))
setmetatable(_G, {__index = function(_, name) error("undefined: " .. name, 2) end})
print(pcall(function() return misspelt end))
