"""A magic where none can be: inside a block or a function, or in a file."""

import re

from lualens.messages import message
from lualens_kernel.session.hints.context import Context

_MAGIC = re.compile(r"[ \t]*(%%?[A-Za-z]\w*)")


def magic_starting(line: str) -> str:
    """What would be the magic's spelling, if Lua did not take `%name` for a remainder."""
    return match[1] if (match := _MAGIC.match(line)) else ""


def for_misplaced_magic(context: Context) -> str:
    if not context.is_notebook:
        return message("a magic works only in a notebook's cell")
    return message(
        "a magic must stand in a cell, after complete code. To draw from inside a block or a "
        'function, call require("lualens").draw.'
    )
