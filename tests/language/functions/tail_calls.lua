local function countdown(n) if n == 0 then return debug.getinfo(1, "t").istailcall end return countdown(n - 1) end
print(countdown(0), countdown(1000))
local callable = setmetatable({}, {__call = function(self, n) if n > 0 then return self(n - 1) end return "end" end})
print(callable(500))
local function captured(n, previous)
  if n == 0 then return previous() end
  return captured(n - 1, function() return n end)
end
print(captured(3))
