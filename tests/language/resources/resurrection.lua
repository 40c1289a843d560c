-- A finalizer sees its whole object, runs once, and the memory comes back a cycle later.
local saved
local as_key, as_value = setmetatable({}, {__mode = "k"}), setmetatable({}, {__mode = "v"})
do
  local object = setmetatable({part = {"whole"}}, {__gc = function(o) saved = o end})
  as_key[object], as_value[1] = true, object
end
collectgarbage()
print(saved.part[1], as_key[saved], as_value[1])
saved = nil
collectgarbage()
print(saved, next(as_key))
setmetatable({}, {__gc = function() error("only a warning") end})
print(pcall(collectgarbage))
