-- Recursion: Fibonacci, the towers of Hanoi and Euclid by tail calls.
local size = 100

local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function hanoi(disks, from, to, spare)
  if disks == 0 then return 0 end
  return hanoi(disks - 1, from, spare, to) + 1 + hanoi(disks - 1, spare, to, from)
end

local function gcd(a, b)
  if b == 0 then return a end
  return gcd(b, a % b)
end

local total = 0
for round = 1, size do
  total = total + fib(19) + hanoi(11, "left", "right", "middle")
  for n = 1, 300 do
    total = total + gcd(n * 7919, round * 610 + 987)
  end
end
return total
