local function guard(name, problem)
  return setmetatable({}, {__close = function(...)
    print("close", name, select("#", ...), (select(2, ...)))
    if problem then error(problem, 0) end
  end})
end
do
  local a <close> = guard("a")
  local skipped <close> = nil
  local also_skipped <close> = false
  local b <close> = guard("b")
end
print(pcall(function()
  local outer <close> = guard("outer")
  local inner <close> = guard("inner", "second error")
  error("first error", 0)
end))
print((function()
  local c <close> = guard("after the values")
  return "values", print("computed")
end)())
print(pcall(function() local plain <close> = {}; print("not reached") end))
print(load("local a <close>, b <close> = nil", "=close"))
