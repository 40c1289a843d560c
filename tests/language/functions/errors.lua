local function thrower(level) error("message", level) end
local function caller(level) thrower(level) end
for level = 0, 2 do print(pcall(caller, level)) end
print(pcall(error))
print(select(2, pcall(error, {code = 7})).code, pcall(error, 42))
print(xpcall(caller, function(e) return "handled: " .. e, "dropped" end, 1))
print(pcall(assert, false))
print(pcall(assert, 1, "kept", nil))
local t = {inner = {}}
for _, f in ipairs{
  function() t.inner.missing.x = 1 end, function() t:absent() end, function() t.inner() end,
  function() return #t.size end, function() return t < t end, function() return -t end,
  function() return ("x"):rep() end, function() return t[1][2] end,
} do print(pcall(f)) end
