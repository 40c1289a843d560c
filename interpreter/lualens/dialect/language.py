"""How the dialects differ in syntax and compiled code."""

from typing import NamedTuple


class Language(NamedTuple):
    # The visible variable of a `for` is an assignable copy of a hidden control variable.
    loop_variable_is_copy: bool


LUA_55 = Language(loop_variable_is_copy=False)
LUA_54 = Language(loop_variable_is_copy=True)
