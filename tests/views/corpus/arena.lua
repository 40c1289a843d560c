-- A game loop whose enemies subscribe to a bus and never unsubscribe.
local bus = {handlers = {}}
function bus.on(handler) table.insert(bus.handlers, handler) end
function bus.emit(damage)
  for _, handler in ipairs(bus.handlers) do handler(damage) end
end
local Enemy = {}
Enemy.__index = Enemy
function Enemy.new(level)
  local self = setmetatable({hp = 10 * level, position = {x = level, y = 0}}, Enemy)
  bus.on(function(damage) self.hp = self.hp - damage end)
  return self
end
local world = {enemies = {}, wave = 0}
local function next_wave()
  world.wave, world.enemies = world.wave + 1, {}
  for i = 1, 40 do world.enemies[i] = Enemy.new(world.wave) end
end
for _ = 1, 6 do
  next_wave()
  bus.emit(3)
end
print(#world.enemies, #bus.handlers)
