-- Float loops in locals: rows of the Mandelbrot set.
local size = 350

local function escape_time(cr, ci, limit)
  local zr, zi = 0.0, 0.0
  for step = 1, limit do
    zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
    if zr * zr + zi * zi > 4 then return step end
  end
  return limit
end

local width, total = 200, 0
for row = 1, size do
  local ci = 2 * (row - 0.5) / size - 1
  for column = 1, width do
    total = total + escape_time(3 * column / width - 2, ci, 80)
  end
end
return total
