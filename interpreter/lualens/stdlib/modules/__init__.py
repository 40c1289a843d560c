"""Well-known C modules, written again in Python. Each is imported when a program requires it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from lualens.vm.functions import Code

# By the name that `require` takes: the Python module, and its native that opens the Lua one.
BUILT_IN: Final = {
    "lfs": ("lfs", "open_module"),
    "cjson": ("cjson", "open_module"),
    "cjson.safe": ("cjson", "open_safe_module"),
}


def opener(name: str) -> Code:
    module, function = BUILT_IN[name]
    code: Code = getattr(import_module(f"{__name__}.{module}"), function)
    return code
