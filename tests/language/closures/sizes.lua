-- What the collector counts for a table, a closure, and a closure with a fresh upvalue.
local function bytes(make)
  make()
  collectgarbage("stop")
  local before = collectgarbage("count")
  local kept = make()
  local after = collectgarbage("count")
  collectgarbage("restart")
  return (after - before) * 1024, type(kept)
end
print(bytes(function() return {} end))
print(bytes(function() return function() end end))
print(bytes(function() local fresh; return function() return fresh end end))
