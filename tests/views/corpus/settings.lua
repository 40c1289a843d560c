-- Layered settings behind a read-only proxy that counts its reads.
local defaults = {theme = "light", size = 12, wrap = true, ["título"] = "sin nombre"}
local site = setmetatable({size = 14}, {__index = defaults})
local user = setmetatable({theme = "dark <&> \"blue\""}, {__index = site})
local function read_only(source)
  local reads = {}
  local proxy = setmetatable({}, {
    __index = function(_, key)
      reads[key] = (reads[key] or 0) + 1
      return source[key]
    end,
    __newindex = function(_, key) error(key .. " is read-only", 2) end,
  })
  return proxy, reads
end
local settings, reads = read_only(user)
print(settings.theme, settings.size, settings.wrap, settings.size)
local ok = pcall(function() settings.size = 99 end)
print(ok)
print(reads.size)
