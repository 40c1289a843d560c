-- Lazy sequences made of closures.
local function from(n)
  return function() n = n + 1; return n - 1 end
end
local function map(source, f)
  return function() return f(source()) end
end
local function filter(source, keep)
  return function()
    local value = source()
    while not keep(value) do value = source() end
    return value
  end
end
local function take(source, count)
  local list = {}
  for i = 1, count do list[i] = source() end
  return list
end
local odd_squares = map(filter(from(1), function(n) return n % 2 == 1 end), function(n) return n * n end)
local first = take(odd_squares, 5)
print(table.concat(first, ", "))
