"""How the dialects differ in syntax and compiled code."""

from typing import NamedTuple


class Language(NamedTuple):
    # The visible variable of a `for` is an assignable copy of a hidden control variable.
    loop_variable_is_copy: bool
    # `global x`, `global function f` and `global *`.
    has_global_declarations: bool
    # `function f(...rest)`. A function with plain `...` has the register for the table too.
    has_named_varargs: bool
    # `local <const> a, b` gives every name the attribute.
    has_list_attributes: bool
    # The limit of 200 locals counts names as they are read, folded constants too, not registers.
    limits_local_names: bool
    # A stray `break` is reported where it stands, not at the end of its function.
    checks_break_at_once: bool
    # A `goto` into a local's scope is reported at its label, not at the end of the block.
    checks_goto_at_label: bool
    # `function f() end` checks that f can be assigned before it reads the body, not after.
    checks_function_name_first: bool
    # Messages give a `goto` the line of its label's name, not of the keyword.
    goto_has_line_of_name: bool
    # The test of an `if`, and a `break` that comes first in its branch, have the line of `then`.
    tests_at_then: bool
    # An error without "near" has the line of the last token read, not of the next one.
    blames_last_token: bool
    goto_into_scope_message: str
    # None when running out of registers is worded like the other limits.
    register_limit_message: str | None
    # The end of a binary chunk's header: a `struct` layout, a value, and the error if it differs.
    binary_header: tuple[tuple[str, object, str], ...]


LUA_55 = Language(
    loop_variable_is_copy=False,
    has_global_declarations=True,
    has_named_varargs=True,
    has_list_attributes=True,
    limits_local_names=False,
    checks_break_at_once=True,
    checks_goto_at_label=False,
    checks_function_name_first=True,
    goto_has_line_of_name=False,
    tests_at_then=False,
    blames_last_token=True,
    goto_into_scope_message="<goto {label}> at line {line} jumps into the scope of '{name}'",
    register_limit_message=None,
    binary_header=(
        ("B", 4, "int size mismatch"),
        ("i", -0x5678, "int format mismatch"),
        ("B", 4, "instruction size mismatch"),
        ("I", 0x12345678, "instruction format mismatch"),
        ("B", 8, "Lua integer size mismatch"),
        ("q", -0x5678, "Lua integer format mismatch"),
        ("B", 8, "Lua number size mismatch"),
        ("d", -370.5, "Lua number format mismatch"),
    ),
)
LUA_54 = Language(
    loop_variable_is_copy=True,
    has_global_declarations=False,
    has_named_varargs=False,
    has_list_attributes=False,
    limits_local_names=True,
    checks_break_at_once=False,
    checks_goto_at_label=True,
    checks_function_name_first=False,
    goto_has_line_of_name=True,
    tests_at_then=True,
    blames_last_token=False,
    goto_into_scope_message="<goto {label}> at line {line} jumps into the scope of local '{name}'",
    register_limit_message="function or expression needs too many registers",
    binary_header=(
        ("B", 4, "Instruction size mismatch"),
        ("B", 8, "lua_Integer size mismatch"),
        ("B", 8, "lua_Number size mismatch"),
        ("q", 0x5678, "integer format mismatch"),
        ("d", 370.5, "float format mismatch"),
        ("7s", b"lualens", "compiled by real Lua 5.4, whose instructions differ; load its source"),
    ),
)
