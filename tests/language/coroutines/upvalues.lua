-- An upvalue stays open while its coroutine is suspended, and outlives it.
local get, set
local co = coroutine.create(function()
  local v = 1
  get, set = function() return v end, function(new) v = new end
  while true do coroutine.yield(v); v = v + 1 end
end)
coroutine.resume(co)
set(10)
print(coroutine.resume(co))
print(get(), debug.getlocal(co, 1, 1))
print(coroutine.close(co), coroutine.status(co))
set(20)
co = nil
collectgarbage()
print(get())
