-- A state machine whose states are functions.
local coins, passed = 0, 0
local locked, unlocked
function locked(event)
  if event == "coin" then
    coins = coins + 1
    return unlocked
  end
  return locked
end
function unlocked(event)
  if event == "push" then
    passed = passed + 1
    return locked
  end
  return unlocked
end
local state = locked
for event in ("push coin coin push coin"):gmatch("%a+") do state = state(event) end
print(coins, passed, state == unlocked)
