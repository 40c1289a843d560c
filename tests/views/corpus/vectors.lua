-- Vectors with operators.
local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector.__mul(a, k) return vector(a.x * k, a.y * k) end
function Vector.__eq(a, b) return a.x == b.x and a.y == b.y end
function Vector.__tostring(v) return ("(%g, %g)"):format(v.x, v.y) end
function Vector:length() return math.sqrt(self.x ^ 2 + self.y ^ 2) end

local gravity = vector(0, -10)
local ball = {position = vector(0, 0), velocity = vector(3, 20)}
local function advance(body, dt)
  body.velocity = body.velocity + gravity * dt
  body.position = body.position + body.velocity * dt
end
local path = {}
for i = 1, 6 do
  advance(ball, 0.5)
  path[i] = ball.position
end
print(ball.position, ball.velocity:length())
