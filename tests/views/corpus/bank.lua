-- Accounts as closures, and a worker that hands out callbacks.
local total = 0
local function make_account(name)
  local balance = 0
  local function deposit(n) balance = balance + n; total = total + n end
  local function withdraw(n) balance = balance - n; total = total - n end
  local function report() return name, balance end
  return {deposit = deposit, withdraw = withdraw, report = report}
end
local alice, bob, carol = make_account("alice"), make_account("bob"), make_account("carol")
local handlers = {}
local worker = coroutine.create(function()
  local ticks, limit = 0, 10
  for i = 1, 4 do
    handlers[i] = function() ticks = ticks + i; return ticks < limit end
  end
  coroutine.yield()
end)
coroutine.resume(worker)
alice.deposit(5)
print(alice.report())
