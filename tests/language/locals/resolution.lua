-- A name is a local, else an upvalue, else a field of _ENV. Errors say which.
local up
local function fails(f) print(select(2, pcall(f))) end
fails(function() local here; return here.x end)
fails(function() return up.x end)
fails(function() return nowhere.x end)
local function early() return later end
local later = "declared too late"
print(early())
