-- A linter: Luacheck checks three of its own modules.
-- module: luacheck (apt install lua-check)
local luacheck = require("luacheck")

local lines = {}
for _, name in ipairs({"utils", "lexer", "parser"}) do
  local file <close> = assert(io.open(package.searchpath("luacheck." .. name, package.path)))
  -- With no standard globals allowed, every use of one is a warning.
  for _, warning in ipairs(luacheck.check_strings({file:read("a")}, {std = "none"})[1]) do
    local message = luacheck.get_message(warning)
    lines[#lines + 1] = ("%s:%d:%d: %s"):format(name, warning.line, warning.column, message)
  end
end
return table.concat(lines, "\n")
