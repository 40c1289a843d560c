-- The list is evaluated once, and only a first result of nil ends the loop.
local function step(state, control)
  print("step", state, control)
  if control == 0 then return false, "false goes on" end
  if control == false then return 1 end
  return nil, "ignored"
end
local function start() print("evaluated"); return step, "state", 0, nil, "dropped" end
for a, b in start() do print(a, b) end

local f, state, control = start()
while true do
  local a, b = f(state, control)
  if a == nil then break end
  control = a
  print(a, b)
end

local function countdown(n) return function() n = n - 1; if n >= 0 then return n end end end
for n in countdown(2) do print(n) end
for v in setmetatable({}, {__call = function(_, _, v) if not v then return "called" end end}) do
  print(v)
end
print(pcall(function() for _ in {} do end end))
