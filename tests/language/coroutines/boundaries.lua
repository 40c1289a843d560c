-- A yield passes through pcall, metamethods and iterators, but not through the library's callbacks.
local yield = coroutine.yield
local function try(f)
  local co = coroutine.create(f)
  print(coroutine.resume(co))
  print(coroutine.resume(co, "back"))
end
try(function() return pcall(yield, "pcall") end)
try(function() return setmetatable({}, {__index = function(_, k) return yield(k) end}).field end)
try(function() return setmetatable({}, {__lt = function() return yield("lt") end}) < 1 end)
try(function() for v in function() return yield("iterator") end do return v end end)
try(function() table.sort({1, 2}, yield) end)
try(function() return ("x"):gsub(".", yield) end)
try(function() return tostring(setmetatable({}, {__tostring = yield})) end)
try(function() return load(yield) end)
