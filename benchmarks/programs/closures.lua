-- Closures: counters that share an upvalue, composed functions, and an iterator.
local size = 28000

local function make_account(balance)
  local function deposit(amount) balance = balance + amount end
  local function read() return balance end
  return deposit, read
end

local function adder(n)
  return function(x) return x + n end
end

local function compose(f, g)
  return function(x) return g(f(x)) end
end

local function range(last)
  local i = 0
  return function()
    i = i + 1
    if i <= last then return i end
  end
end

local total = 0
for round = 1, size do
  local deposit, read = make_account(round)
  local bonus = compose(adder(round % 7), adder(1))
  for i in range(12) do deposit(bonus(i)) end
  total = total + read()
end
return total
