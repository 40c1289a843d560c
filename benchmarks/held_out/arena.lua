-- A game loop: creatures scripted as coroutines, a grid of cells, and event listeners.
local size = 450

local listeners = {}

local function on(event, listener)
  listeners[event] = listeners[event] or {}
  table.insert(listeners[event], listener)
end

local function emit(event, ...)
  for _, listener in ipairs(listeners[event] or {}) do listener(...) end
end

local seed = 2024
local function random()
  seed = seed * 48271 % 2147483647
  return seed / 2147483647
end

local function clamp(value, low, high) return math.max(low, math.min(high, value)) end

local Creature = {speed = 1.5, damage = 7}
Creature.__index = Creature

function Creature.new(team)
  local self = {team = team, x = random() * 100, y = random() * 100, health = 100}
  self.mind = coroutine.wrap(Creature.think)
  return setmetatable(self, Creature)
end

function Creature:cell() return math.floor(self.x / 10) * 16 + math.floor(self.y / 10) end
function Creature:distance_to(x, y) return math.sqrt((self.x - x) ^ 2 + (self.y - y) ^ 2) end

function Creature:think()
  while true do
    local x, y = random() * 100, random() * 100
    repeat
      local distance = self:distance_to(x, y)
      self.x = clamp(self.x + (x - self.x) / distance * self.speed, 0, 100)
      self.y = clamp(self.y + (y - self.y) / distance * self.speed, 0, 100)
      coroutine.yield()
    until distance < 3
    for _ = 1, 3 do
      self.health = math.min(100, self.health + 5)
      coroutine.yield()
    end
  end
end

function Creature:attack(other)
  other.health = other.health - self.damage
  emit("hit", self, other)
end

local creatures, score, log = {}, {red = 0, blue = 0}, {}
on("hit", function(attacker) score[attacker.team] = score[attacker.team] + 1 end)
on("death", function(creature) table.insert(creatures, Creature.new(creature.team)) end)
on("death", function(creature, frame)
  log[#log + 1] = string.format("%04d: %s fell at %.1f", frame, creature.team, creature.x)
end)
for i = 1, 80 do creatures[i] = Creature.new(i % 2 == 0 and "red" or "blue") end

for frame = 1, size do
  local cells = {}
  for _, creature in ipairs(creatures) do
    creature:mind()
    local cell = creature:cell()
    cells[cell] = cells[cell] or {}
    table.insert(cells[cell], creature)
  end
  for _, creature in ipairs(creatures) do
    for _, other in ipairs(cells[creature:cell()]) do
      if other.team ~= creature.team and creature:distance_to(other.x, other.y) < 5 then
        creature:attack(other)
        break
      end
    end
  end
  for i = #creatures, 1, -1 do
    if creatures[i].health <= 0 then emit("death", table.remove(creatures, i), frame) end
  end
end
return score.red * 100000 + score.blue + #table.concat(log)
