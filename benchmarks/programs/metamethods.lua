-- Metamethods: vectors with operators, and a table with default values.
local size = 85000

local Vector = {}
Vector.__index = Vector

local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end

Vector.__add = function(a, b) return vector(a.x + b.x, a.y + b.y) end
Vector.__mul = function(a, factor) return vector(a.x * factor, a.y * factor) end
Vector.__unm = function(a) return vector(-a.x, -a.y) end
Vector.__eq = function(a, b) return a.x == b.x and a.y == b.y end
Vector.__lt = function(a, b) return #a < #b end
Vector.__len = function(a) return math.abs(a.x) + math.abs(a.y) end

local visits = setmetatable({}, {__index = function() return 0 end})
local position, velocity, fence = vector(0, 0), vector(3, -2), vector(200, 200)
local origin, returns = vector(0, 0), 0
for _ = 1, size do
  position = position + velocity * 2
  if fence < position then velocity = -velocity end
  if position == origin then returns = returns + 1 end
  visits[position.x] = visits[position.x] + 1
end
return returns * 1000 + visits[6] + #position
