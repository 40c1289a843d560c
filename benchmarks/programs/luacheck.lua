-- A large real program: Luacheck, loaded from source, checks some of its own modules.
-- needs: /usr/share/lua/5.1/luacheck/init.lua (apt install lua-check)
local size = 4

local root = "/usr/share/lua/5.1/"
package.path = root .. "?.lua;" .. root .. "?/init.lua"

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read("a")
end

-- Luacheck predates Lua 5.5 and assigns to a few loop variables, so those loops get a copy.
package.searchers[2] = function(name)
  local path = package.searchpath(name, package.path)
  if not path then return end
  local source = read(path):gsub("for (field_name), [^\n]- do", "%0 local %1 = %1")
  return assert(load(source, "@" .. path))
end

local luacheck = require("luacheck")

local modules = {"core_utils", "utils", "options", "lexer", "filter", "parser"}
local total = 0
for i = 1, size do
  local source = read(root .. "luacheck/" .. modules[(i - 1) % #modules + 1] .. ".lua")
  -- With no standard globals allowed, every use of one is a warning.
  local report = luacheck.check_strings({source}, {std = "none"})
  for _, warning in ipairs(report[1]) do
    total = total + warning.line * warning.column + #luacheck.get_message(warning)
  end
end
return total
