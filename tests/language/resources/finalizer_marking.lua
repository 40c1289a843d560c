-- An object is marked only if __gc is there at setmetatable. The last marked goes first.
local function say(object) print("finalized", object.name) end
do
  local late = {}
  local never = setmetatable({name = "never"}, late)
  late.__gc = say
  local placeholder = {__gc = true}
  local a, b, c = {name = "a"}, {name = "b"}, {name = "c"}
  setmetatable(b, {__gc = say})
  setmetatable(c, placeholder)
  setmetatable(a, {__gc = say})
  placeholder.__gc = say
end
collectgarbage()
print("end")
