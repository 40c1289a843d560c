"""The `string` library, and the metatable that all strings share.

Its three small languages have modules of their own: `matching`, `formatting` and `packing`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lualens import numbers
from lualens.scalars import Value, from_bytes, is_truthy, to_bytes
from lualens.stdlib import formatting, matching, packing
from lualens.stdlib.scratch import BLOCK, Buffer, blocks
from lualens.stdlib.text import end_offset, start_offset
from lualens.vm import operators
from lualens.vm.functions import Closure, Code
from lualens.vm.native import (
    ABSENT,
    MAX_RESULTS,
    Library,
    Native,
    argument_error,
    check_function,
    check_integer,
    check_string,
    library_error,
    optional_integer,
    optional_string,
)
from lualens.vm.table import Table
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()


@library.function("len")
def length(fn: Native, text: Value = ABSENT, *_: Value) -> Value:
    return len(text if type(text) is str else check_string(text, 1))


@library.function("sub")
def substring(
    fn: Native, text: Value = ABSENT, first: Value = ABSENT, last: Value = -1, *_: Value
) -> Value:
    if type(text) is not str or type(first) is not int or type(last) is not int:
        text, first = check_string(text, 1), check_integer(first, 2)
        last = optional_integer(last, 3, -1)
    if first > 0:
        if first == last and (character := text[first - 1 : first]) in fn.vm.heap.short_strings:
            return character
        first -= 1
    return fn.vm.heap.new_string(text[first : last if last >= 0 else last + 1 or None])


@library.function("byte")
def byte(
    fn: Native, text: Value = ABSENT, first: Value = 1, last: Value = None, *_: Value
) -> Value:
    if type(text) is str and type(first) is int and 0 < first <= len(text):
        if last is None or (type(last) is int and last == first):
            return ord(text[first - 1])
        if type(last) is int and first < last < first + BLOCK:
            return tuple(text[first - 1 : last].encode("latin-1"))
    text, first = check_string(text, 1), optional_integer(first, 2, 1)
    last = optional_integer(last, 3, first)
    start, end = start_offset(first, len(text)), end_offset(last, len(text))
    if end - start >= MAX_RESULTS:
        raise library_error("stack overflow (string slice too long)")
    return ord(text[start]) if end - start == 1 else tuple(to_bytes(text[start:end]))


@library.function("char")
def characters(fn: Native, *codes: Value) -> Value:
    if len(codes) == 1 and type(code := codes[0]) is int and 0 <= code <= 255:
        if (text := chr(code)) in fn.vm.heap.short_strings:
            return text
    try:
        text = bytes(codes).decode("latin-1")
    except (TypeError, ValueError):
        text = "".join([_character(code, position) for position, code in enumerate(codes, 1)])
    return fn.vm.heap.new_string(text)


def _character(value: Value, position: int) -> str:
    code = check_integer(value, position)
    if not 0 <= code <= 255:
        raise argument_error(position, "value out of range")
    return chr(code)


def _in_case(vm: Machine, text: str, change: Callable[[bytes], bytes]) -> str:
    """As text, Python would also change the case of the letters above 127."""
    if len(text) <= BLOCK:
        return vm.heap.new_string(from_bytes(change(to_bytes(text))))
    result = Buffer(vm)
    for block in blocks(text):
        result.add(from_bytes(change(to_bytes(block))))
    return result.result()


@library.function("lower")
def lower(fn: Native, text: Value = ABSENT, *_: Value) -> Value:
    if type(text) is str and text.isascii():
        return fn.vm.heap.new_string(text.lower())
    return _in_case(fn.vm, check_string(text, 1), bytes.lower)


@library.function("upper")
def upper(fn: Native, text: Value = ABSENT, *_: Value) -> Value:
    if type(text) is str and text.isascii():
        return fn.vm.heap.new_string(text.upper())
    return _in_case(fn.vm, check_string(text, 1), bytes.upper)


@library.function("reverse")
def reverse(fn: Native, text: Value = ABSENT, *_: Value) -> Value:
    return fn.vm.heap.new_string(check_string(text, 1)[::-1])


@library.function("rep")
def repeat(
    fn: Native, text: Value = ABSENT, times: Value = ABSENT, separator: Value = "", *_: Value
) -> Value:
    if type(text) is not str or type(times) is not int or type(separator) is not str:
        text, times = check_string(text, 1), check_integer(times, 2)
        separator = optional_string(separator, 3, "")
    size = (len(text) + len(separator)) * times
    if size <= 0:
        return ""
    vm = fn.vm
    if size > vm.dialect.library.max_string_size:
        raise library_error("resulting string too large")
    if size > BLOCK:
        vm.heap.reserve(size - len(separator))
    if separator:
        return vm.heap.new_string((text + separator) * (times - 1) + text)
    return vm.heap.new_string(text * times)


@library.function("dump")
def dump(fn: Native, function: Value = ABSENT, strip: Value = None, *_: Value) -> Value:
    from lualens.compiler import binary

    vm = fn.vm
    if type(function) is not Closure:
        if vm.dialect.library.dump_expects_lua_function:
            raise argument_error(1, "Lua function expected")
        check_function(function, 1)
    elif function.prototype.cell is None:
        return vm.heap.new_string(binary.dump(function.prototype, is_truthy(strip)))
    raise library_error("unable to dump given function")


def _arithmetic(event: str) -> Code:
    """The metamethod that lets `"10" + 1` work: the machine itself converts no strings."""

    def metamethod(fn: Native, left: Value = None, right: Value = ABSENT, *_: Value) -> Value:
        if right is ABSENT:
            right = left  # as the machine calls `__unm`
        a, b = _as_number(left), _as_number(right)
        if a is not None and b is not None:
            return operators.arithmetic_on_numbers(event, a, b)
        handler = None if type(right) is str else fn.vm.metafield(right, event)
        if handler is None:
            raise library_error(
                f"attempt to {event[2:]} a '{type_name(left)}' with a '{type_name(right)}'"
            )
        return fn.vm.call_for_value(handler, (left, right))

    return metamethod


def _as_number(value: Value) -> numbers.Number | None:
    if type(value) is str:
        return numbers.parse_number(value)
    return value if type(value) is int or type(value) is float else None


def open_library(vm: Machine) -> Table:
    heap = vm.heap
    functions = library.open(vm)
    for part in (matching, formatting, packing):
        part.library.open(vm, functions)
    meta = heap.new_table()
    for event in numbers.ARITHMETIC:
        meta.set(heap, event, heap.new_native(event, _arithmetic(event)))
    meta.set(heap, "__index", functions)
    vm.set_metatable("", meta)
    return functions
