-- Memoized recursion.
local function memoize(f)
  local known, hits = {}, 0
  local function remembered(n)
    if known[n] == nil then known[n] = f(n) else hits = hits + 1 end
    return known[n]
  end
  return remembered, function() return hits end
end
local fib, fib_hits
fib, fib_hits = memoize(function(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end)
local collatz
collatz = memoize(function(n)
  if n == 1 then return 0 end
  return 1 + collatz(n % 2 == 0 and n // 2 or 3 * n + 1)
end)
print(fib(40), fib_hits(), collatz(27))
