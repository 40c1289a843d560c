"""The kit for writing Lua's library in Python.

    library = Library()

    @library.function("rep")
    def repeat(fn: Native, text: Value = ABSENT, times: Value = ABSENT, *_: Value) -> Value:
        text, times = check_string(text, 1), check_integer(times, 2)
        fn.vm.heap.reserve(len(text) * times)
        return fn.vm.heap.new_string(text * times)

A native gets itself first, and must take any number of arguments. It returns one value bare, and
none or several as a tuple. Whatever the native itself holds in its Python locals, directly or in a
list or tuple, is safe from the collector, as on the stack of a C function.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Final

from lualens.numbers import Number, exact_integer, format_number, parse_number
from lualens.scalars import Value
from lualens.vm import frames, names
from lualens.vm.errors import LuaError
from lualens.vm.functions import ABSENT, FUNCTION_TYPES, Code, Native
from lualens.vm.objects import LightUserdata
from lualens.vm.table import Table
from lualens.vm.values import display_type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# How many values fit on a stack, and so in one call's arguments or results.
MAX_RESULTS: Final = 1_000_000


class Library:
    """The functions of one Lua library, by name."""

    def __init__(self) -> None:
        self.functions: dict[str, Code] = {}

    def function(self, name: str) -> Callable[[Code], Code]:
        def register(code: Code) -> Code:
            self.functions[name] = code
            return code

        return register

    def open(self, vm: Machine, table: Table | None = None, without: Collection[str] = ()) -> Table:
        """Put the functions into `table`, or into a new one."""
        if table is None:
            table = vm.heap.new_table(0, len(self.functions))
        for name, code in self.functions.items():
            if name not in without:
                table.set(vm.heap, name, vm.heap.new_native(name, code))
        return table


def library_error(message: str) -> LuaError:
    """An error of the running native, with the position of the line that called it."""
    frame = next(frames.running(), None)
    position = "" if frame is None or frame.caller is None else frame.caller.position
    return LuaError(frames.charged(position + message, frame))


def argument_error(position: int, problem: str) -> LuaError:
    frame = frames.innermost()
    vm = frame.function.vm
    word = "argument"
    extra = frame.extra_arguments if vm.dialect.runtime.call_chain_limit else 0
    kind, name = names.called_as(frame) or ("", None)
    if position <= extra:
        word = "extra argument"
    else:
        position -= extra + (kind == "method")
        if position == 0:
            return library_error(f"calling '{name}' on bad self ({problem})")
    name = name or names.global_name(vm, frame.function) or "?"
    return library_error(f"bad {word} #{position} to '{name}' ({problem})")


def type_error(value: Value, position: int, expected: str) -> LuaError:
    if value is ABSENT:
        got = "no value"
    else:
        got = "light userdata" if type(value) is LightUserdata else display_type_name(value)
    return argument_error(position, f"{expected} expected, got {got}")


def check_any(value: Value, position: int) -> Value:
    if value is ABSENT:
        raise argument_error(position, "value expected")
    return value


def check_number(value: Value, position: int) -> Number:
    """A number, from a string if need be. An integer stays an integer."""
    if type(value) is int or type(value) is float:
        return value
    if type(value) is str and (number := parse_number(value)) is not None:
        return number
    raise type_error(value, position, "number")


def check_integer(value: Value, position: int) -> int:
    if type(value) is int:
        return value
    integer = exact_integer(check_number(value, position))
    if integer is None:
        raise argument_error(position, "number has no integer representation")
    return integer


def check_string(value: Value, position: int) -> str:
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    if type(value) is float:
        return format_number(value, frames.innermost().function.vm.dialect)
    raise type_error(value, position, "string")


def check_table(value: Value, position: int) -> Table:
    if type(value) is Table:
        return value
    raise type_error(value, position, "table")


def check_function(value: Value, position: int) -> Value:
    if type(value) in FUNCTION_TYPES:
        return value
    raise type_error(value, position, "function")


def check_option(
    value: Value, position: int, options: Collection[str], default: str | None = None
) -> str:
    missing = default is not None and (value is None or value is ABSENT)
    option = check_string(default if missing else value, position)
    if option not in options:
        raise argument_error(position, f"invalid option '{option}'")
    return option


def optional_integer(value: Value, position: int, default: int) -> int:
    return default if value is None or value is ABSENT else check_integer(value, position)


def optional_string(value: Value, position: int, default: str) -> str:
    return default if value is None or value is ABSENT else check_string(value, position)


__all__ = [
    "ABSENT",
    "MAX_RESULTS",
    "Library",
    "Native",
    "argument_error",
    "check_any",
    "check_function",
    "check_integer",
    "check_number",
    "check_option",
    "check_string",
    "check_table",
    "library_error",
    "optional_integer",
    "optional_string",
    "type_error",
]
