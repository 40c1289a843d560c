-- Each evaluation makes a new closure of the same prototype.
local function make() return function() end end
local first, second = make(), make()
print(first == second, first == first, string.dump(first) == string.dump(second))
local handlers = {[make()] = true}
handlers[make()] = nil
print(next(handlers) ~= nil)
