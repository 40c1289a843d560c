-- Conway's game of life on a small torus.
local WIDTH, HEIGHT = 6, 6
local function blank()
  local grid = {}
  for y = 1, HEIGHT do
    grid[y] = {}
    for x = 1, WIDTH do grid[y][x] = 0 end
  end
  return grid
end
local function neighbours(grid, x, y)
  local count = -grid[y][x]
  for dy = -1, 1 do
    for dx = -1, 1 do count = count + grid[(y + dy - 1) % HEIGHT + 1][(x + dx - 1) % WIDTH + 1] end
  end
  return count
end
local function step(grid)
  local following = blank()
  for y = 1, HEIGHT do
    for x = 1, WIDTH do
      local n = neighbours(grid, x, y)
      if n == 3 or n == 2 and grid[y][x] == 1 then following[y][x] = 1 end
    end
  end
  return following
end
local world = blank()
world[1][2], world[2][3], world[3][1], world[3][2], world[3][3] = 1, 1, 1, 1, 1
for _ = 1, 4 do world = step(world) end
for _, row in ipairs(world) do print(table.concat(row)) end
