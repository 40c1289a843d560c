-- Float loops over fields: planets that pull on each other.
local size = 12000

local bodies = {{x = 0.0, y = 0.0, z = 0.0, vx = 0.0, vy = 0.0, vz = 0.0, mass = 1000.0}}
for i = 1, 5 do
  local radius = 10.0 * i
  bodies[#bodies + 1] = {
    x = radius, y = 0.0, z = 0.1 * i,
    vx = 0.0, vy = math.sqrt(1000 / radius), vz = 0.0, mass = 0.5 * i,
  }
end

local function advance(dt)
  for i = 1, #bodies do
    local a = bodies[i]
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = b.x - a.x, b.y - a.y, b.z - a.z
      local distance = math.sqrt(dx * dx + dy * dy + dz * dz)
      local pull = dt / (distance * distance * distance)
      a.vx = a.vx + dx * b.mass * pull
      a.vy = a.vy + dy * b.mass * pull
      a.vz = a.vz + dz * b.mass * pull
      b.vx = b.vx - dx * a.mass * pull
      b.vy = b.vy - dy * a.mass * pull
      b.vz = b.vz - dz * a.mass * pull
    end
  end
  for _, body in ipairs(bodies) do
    body.x = body.x + dt * body.vx
    body.y = body.y + dt * body.vy
    body.z = body.z + dt * body.vz
  end
end

for _ = 1, size do advance(0.01) end
return math.floor((bodies[2].x + bodies[6].y) * 1e6)
