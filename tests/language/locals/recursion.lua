-- Only `local function` is in scope inside its own body.
local function factorial(n) return n == 0 and 1 or n * factorial(n - 1) end
print(factorial(20), factorial(21))
local broken = function(n) return broken(n) end
print(pcall(broken, 1))
local is_odd
local function is_even(n) return n == 0 or is_odd(n - 1) end
function is_odd(n) return n ~= 0 and is_even(n - 1) end
print(is_even(100), is_odd(100), _ENV.is_odd)
