"""What real Lua gets for `require("lualens")`: the same checks, and nothing to draw on."""

import functools

from lualens.messages import in_language, translated
from lualens_kernel import checks


def _fields(texts):
    return "".join(f"[ [====[{key}]====] ] = [====[\n{text}]====]," for key, text in texts.items())


@functools.cache
def prelude(language="en"):
    sources = {path.stem: path.read_text(encoding="utf-8") for path in checks.FOLDER.glob("*.lua")}
    with in_language(language):
        hints = {text: translated(text) for _, text in checks.messages()}
    return f"""
package.preload.lualens = function()
  local sources, hints = {{ {_fields(sources)} }}, {{ {_fields(hints)} }}
  local host = {{
    translate = function(text) return hints[text] or text end,
    course_file = function(name) return sources[name] end,
  }}
  local function check(...) print((select(2, load(sources.runner)(host, ...)))) end
  return {{ draw = function() end, check = check }}
end
"""
