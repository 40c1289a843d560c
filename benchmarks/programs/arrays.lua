-- Arrays: a sieve, a matrix product and an edit-distance table.
local size = 28

local function count_primes(limit)
  local is_prime = {}
  for n = 1, limit do is_prime[n] = n > 1 end
  local count = 0
  for n = 2, limit do
    if is_prime[n] then
      count = count + 1
      for multiple = n * n, limit, n do is_prime[multiple] = false end
    end
  end
  return count
end

local function matrix(n, seed)
  local rows = {}
  for i = 1, n do
    rows[i] = {}
    for j = 1, n do rows[i][j] = (i * seed + j) % 10 end
  end
  return rows
end

local function multiply(a, b)
  local product = {}
  for i = 1, #a do
    local row = {}
    for j = 1, #b[1] do
      local sum = 0
      for k = 1, #b do sum = sum + a[i][k] * b[k][j] end
      row[j] = sum
    end
    product[i] = row
  end
  return product
end

local function edit_distance(a, b)
  local previous = {}
  for j = 0, #b do previous[j] = j end
  for i = 1, #a do
    local current = {[0] = i}
    for j = 1, #b do
      local cost = a[i] == b[j] and 0 or 1
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
    end
    previous = current
  end
  return previous[#b]
end

local total = 0
for round = 1, size do
  local product = multiply(matrix(32, round), matrix(32, 7))
  local a, b = {}, {}
  for i = 1, 70 do a[i], b[i] = (i * round) % 7, (i * i) % 7 end
  total = total + count_primes(15000 + round) + product[5][9] + edit_distance(a, b)
end
return total
