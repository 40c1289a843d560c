-- pcall: mostly calls that succeed, with thrown strings, thrown tables and run-time errors.
local size = 250000

local function withdraw(account, amount)
  assert(amount > 0, "amount must be positive")
  if amount % 17 == 0 then error("unlucky amount") end
  if amount > account.limit then error({code = 402, excess = amount - account.limit}) end
  return account.limit - amount
end

local function describe(problem)
  return type(problem) == "table" and problem.excess or 1
end

local account, total = {limit = 92}, 0
for i = 1, size do
  local ok, result = pcall(withdraw, account, i % 100)
  total = total + (ok and result or describe(result))
  if i % 10 == 0 then
    local _, value = xpcall(function()
      local who = i % 50 ~= 0 and account or nil
      return who.limit
    end, describe)
    total = total + value
  end
end
return total
