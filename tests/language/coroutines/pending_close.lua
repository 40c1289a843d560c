-- Only coroutine.close runs the <close> variables of a suspended or failed coroutine.
local function body(label, fails)
  local guard <close> = setmetatable({}, {__close = function(_, e) print("closed", label, e) end})
  if fails then error("failure", 0) end
  coroutine.yield()
end
coroutine.wrap(body)("abandoned")
collectgarbage()
collectgarbage()
local suspended, failed = coroutine.create(body), coroutine.create(body)
print(coroutine.resume(suspended, "suspended"))
print(coroutine.resume(failed, "failed", true))
print(coroutine.close(suspended))
print(coroutine.close(failed))
print(pcall(coroutine.wrap(body), "wrapped", true))
