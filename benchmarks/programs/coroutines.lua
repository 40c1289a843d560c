-- Coroutines: a pipeline of generators, a walk that yields from deep calls, and short tasks.
local size = 100

local function numbers(last)
  return coroutine.wrap(function()
    for n = 1, last do coroutine.yield(n) end
  end)
end

local function odd_squares(source)
  return coroutine.wrap(function()
    for n in source do
      if n % 2 == 1 then coroutine.yield(n * n) end
    end
  end)
end

local function walk(low, high)
  if low > high then return end
  local middle = (low + high) // 2
  walk(low, middle - 1)
  coroutine.yield(middle)
  walk(middle + 1, high)
end

local function task(steps)
  local received = 0
  for step = 1, steps do received = received + coroutine.yield(step) end
  return received
end

local total = 0
for round = 1, size do
  for square in odd_squares(numbers(600)) do total = total + square end
  for value in coroutine.wrap(function() walk(1, 400) end) do total = total + value end
  local queue = {}
  for i = 1, 40 do queue[i] = coroutine.create(task) end
  while #queue > 0 do
    local current = table.remove(queue, 1)
    local _, value = coroutine.resume(current, 5 + round % 10)
    total = total + value
    if coroutine.status(current) ~= "dead" then table.insert(queue, current) end
  end
end
return total
