-- A beginner's script, all in globals: the game of life.
local size = 80

WIDTH, HEIGHT = 40, 30

function new_grid()
  local grid = {}
  for y = 1, HEIGHT do
    grid[y] = {}
    for x = 1, WIDTH do grid[y][x] = false end
  end
  return grid
end

function neighbours(x, y)
  local count = 0
  for dy = -1, 1 do
    for dx = -1, 1 do
      local row = world[y + dy]
      if (dx ~= 0 or dy ~= 0) and row and row[x + dx] then count = count + 1 end
    end
  end
  return count
end

world = new_grid()
for y = 1, HEIGHT do
  for x = 1, WIDTH do world[y][x] = (x * x + y * 7 + x * y) % 11 < 4 end
end

population = 0
for _ = 1, size do
  following = new_grid()
  for y = 1, HEIGHT do
    for x = 1, WIDTH do
      n = neighbours(x, y)
      if n == 3 or (n == 2 and world[y][x]) then
        following[y][x] = true
        population = population + 1
      end
    end
  end
  world = following
end
return population
