"""What real Lua gets for `require("lualens")`: the same checks, and nothing to draw on."""

from lualens_kernel.checks import FOLDER

_SOURCES = "".join(
    f"{path.stem} = [====[\n{path.read_text(encoding='utf-8')}]====],"
    for path in FOLDER.glob("*.lua")
)
PRELUDE = f"""
package.preload.lualens = function()
  local sources = {{ {_SOURCES} }}
  local host = {{
    translate = function(text) return text end,
    course_file = function(name) return sources[name] end,
  }}
  local function check(...) print((select(2, load(sources.runner)(host, ...)))) end
  return {{ draw = function() end, check = check }}
end
"""
