-- Booleans are not numbers, and only nil and false are false.
local t = {[true] = "true", [1] = "one", [false] = "false", [0] = "zero"}
print(t[true], t[1], t[1.0], t[false], t[0], t[-0.0], true == 1, false == 0, nil == false)
print(0 and "zero is true", "" and "so is empty", not 0, nil or false, false or nil, 1 and nil)
print(pcall(math.abs, true))
print(pcall(string.char, true))
print(pcall(function() return true < false end))
