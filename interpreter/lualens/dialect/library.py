"""How the dialects differ in the standard library."""

from typing import NamedTuple


class Library(NamedTuple):
    has_table_create: bool
    # `table.unpack` checks its first argument and takes its length, even when given both bounds.
    unpack_checks_table: bool
    # The functions of `table` that only read accept a string, although it has no `__len`.
    string_passes_for_table: bool
    # `math.pow`, `math.cosh` and the others that a stock 5.4 keeps for older programs.
    has_deprecated_math: bool
    # The largest size that `string.rep` and the formats of `string.pack` accept.
    max_string_size: int
    # The alignment that "!" stands for in those formats.
    native_alignment: int
    # `string.dump` has one message for everything but a Lua function.
    dump_expects_lua_function: bool
    # `utf8.offset` also returns where the character ends.
    offset_returns_end: bool
    # `io.write` prints a float as `tostring` does, so 1.0 keeps its ".0".
    write_marks_floats: bool
    # A `write` that fails also returns how many bytes it wrote.
    failed_write_counts_bytes: bool
    # `load` refuses the mode "B", which only C code may use.
    load_refuses_fixed_mode: bool


LUA_55 = Library(
    has_table_create=True,
    unpack_checks_table=True,
    string_passes_for_table=True,
    has_deprecated_math=False,
    max_string_size=2**63 - 1,
    native_alignment=16,
    dump_expects_lua_function=True,
    offset_returns_end=True,
    write_marks_floats=True,
    failed_write_counts_bytes=True,
    load_refuses_fixed_mode=True,
)
LUA_54 = Library(
    has_table_create=False,
    unpack_checks_table=False,
    string_passes_for_table=False,
    has_deprecated_math=True,
    max_string_size=2**31 - 1,
    native_alignment=8,
    dump_expects_lua_function=False,
    offset_returns_end=False,
    write_marks_floats=False,
    failed_write_counts_bytes=False,
    load_refuses_fixed_mode=False,
)
