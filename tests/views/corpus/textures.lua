-- A cache that lets go of what nobody uses, and notes kept beside objects.
local loaded = setmetatable({}, {__mode = "v"})
local notes = setmetatable({}, {__mode = "k"})
local loads = 0
local function texture(path)
  local found = loaded[path]
  if not found then
    loads = loads + 1
    found = {path = path, pixels = {0, 0, 0, 0}}
    loaded[path] = found
  end
  return found
end
local player = {skin = texture("hero.png")}
local enemy = {skin = texture("slime.png")}
notes[player] = {joined = 1}
notes[enemy] = {target = player}
texture("title.png")
enemy = nil
print(loads, texture("hero.png") == player.skin)
