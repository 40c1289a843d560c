"""The basic functions. Those that load code are in `loading`, `collectgarbage` is in `garbage`."""

import re

from lualens.numbers import format_number, parse_number, wrap
from lualens.scalars import FALSE, TRUE, Value
from lualens.stdlib import garbage
from lualens.stdlib.scratch import BLOCK, blocks, joined
from lualens.vm import calls, frames, protection
from lualens.vm.errors import LuaError
from lualens.vm.functions import hands_values_on
from lualens.vm.host import say
from lualens.vm.machine import Machine
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_function,
    check_integer,
    check_string,
    check_table,
    library_error,
    type_error,
)
from lualens.vm.table import Table
from lualens.vm.values import TYPE_NAMES

library = Library()

_DIGITS = re.compile(r"\s*([-+]?)([0-9A-Za-z]+)\s*", re.ASCII)


def open_library(vm: Machine) -> Table:
    table = library.open(vm, vm.globals)
    garbage.library.open(vm, table)
    table.set(vm.heap, "_G", table)
    table.set(vm.heap, "_VERSION", f"Lua {vm.dialect.version}")
    vm.next_function = table.get("next")
    vm.ipairs_step = vm.heap.new_native("ipairs step", ipairs_step)
    return table


@library.function("print")
def print_(fn: Native, *values: Value) -> Value:
    vm = fn.vm
    line = ""
    for place, value in enumerate(values):
        if type(value) is not str:
            if line and type(value) is not int and type(value) is not float:
                # Its `__tostring` may print, or fail.
                say(vm.host.stdout, line)
                line = ""
            value = vm.string_of(value) if vm.reads_count else vm.tostring(value)
        if len(line) + len(value) <= BLOCK:
            line += f"\t{value}" if place else value
        else:
            say(vm.host.stdout, f"{line}\t" if place else line)
            line = ""
            for block in blocks(value):
                say(vm.host.stdout, block)
    say(vm.host.stdout, line + "\n")
    return ()


@library.function("warn")
def warn(fn: Native, first: Value = ABSENT, *others: Value) -> Value:
    pieces = [check_string(one, place) for place, one in enumerate((first, *others), 1)]
    message = joined(fn.vm.heap, pieces) if others else pieces[0]
    if others or not message.startswith("@"):
        fn.vm.warn(message)
    elif message in ("@on", "@off"):
        fn.vm.warnings_on = message == "@on"
    return ()


@library.function("type")
def type_(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    return TYPE_NAMES.get(type(value)) or check_any(value, 1)


@library.function("tostring")
def tostring(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    vm = fn.vm
    if type(value) is int and "number" not in vm.type_metatables:
        return vm.heap.new_string(f"{value}")
    if type(value) is float and "number" not in vm.type_metatables:
        return vm.heap.new_string(format_number(value, vm.dialect))
    if type(value) is str:
        meta = vm.type_metatables.get("string")
        if meta is None or "__tostring" not in meta.hash:
            return value
    return vm.string_of(check_any(value, 1))


@library.function("tonumber")
def tonumber(fn: Native, value: Value = ABSENT, base: Value = None, *_: Value) -> Value:
    if base is None:
        if type(value) is str:
            return parse_number(value)
        if type(value) is int or type(value) is float:
            return value
        check_any(value, 1)
        return None
    base = check_integer(base, 2)
    if type(value) is not str:
        raise type_error(value, 1, "string")
    if not 2 <= base <= 36:
        raise argument_error(2, "base out of range")
    if (match := _DIGITS.fullmatch(value)) is None:
        return None
    number = 0
    for character in match[2]:
        if (digit := int(character, 36)) >= base:
            return None
        number = wrap(number * base + digit)
    return wrap(-number) if match[1] == "-" else number


@library.function("error")
def error(fn: Native, value: Value = None, level: Value = None, *_: Value) -> Value:
    raise _positioned(fn.vm, value, 1 if level is None else check_integer(level, 2))


def _positioned(vm: Machine, value: Value, level: int) -> LuaError:
    if type(value) is str and level > 0 and (position := frames.position_at_level(level)):
        value = vm.heap.new_string(position + value)
    return LuaError(value)


@library.function("assert")
def assert_(fn: Native, value: Value = ABSENT, *others: Value) -> Value:
    if value is None or value is FALSE:
        raise _positioned(fn.vm, others[0] if others else "assertion failed!", 1)
    if value is ABSENT:
        check_any(value, 1)
    return (value,) + others if others else value  # noqa: RUF005


@library.function("pcall")
@hands_values_on
def pcall(fn: Native, function: Value = ABSENT, *arguments: Value) -> Value:
    if function is ABSENT:
        check_any(function, 1)
    return protection.protected_call(fn.vm, function, arguments)


@library.function("xpcall")
@hands_values_on
def xpcall(fn: Native, function: Value = None, handler: Value = ABSENT, *arguments: Value) -> Value:
    held = fn.vm.thread.held
    held.append(check_function(handler, 2))
    outcome = protection.protected_call(fn.vm, function, arguments, handler)
    held.pop()
    return outcome


@library.function("select")
def select(fn: Native, which: Value = ABSENT, *values: Value) -> Value:
    if type(which) is not int:
        if type(which) is str and which[:1] == "#":
            return len(values)
        which = check_integer(which, 1)
    if which > 0:
        return values[which - 1 :]
    if which == 0 or -which > len(values):
        raise argument_error(1, "index out of range")
    return values[which:]


@library.function("getmetatable")
def getmetatable(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    meta = value.meta if type(value) is Table else fn.vm.metatable(check_any(value, 1))
    shield = None if meta is None else meta.hash.get("__metatable")
    return meta if shield is None else shield


@library.function("setmetatable")
def setmetatable(fn: Native, table: Value = ABSENT, meta: Value = ABSENT, *_: Value) -> Value:
    if type(table) is not Table:
        raise type_error(table, 1, "table")
    if type(meta) is not Table and meta is not None:
        raise type_error(meta, 2, "nil or table")
    if table.meta is not None and table.meta.hash.get("__metatable") is not None:
        raise library_error("cannot change a protected metatable")
    fn.vm.set_metatable(table, meta)
    return table


@library.function("rawequal")
def rawequal(fn: Native, a: Value = ABSENT, b: Value = ABSENT, *_: Value) -> Value:
    if b is ABSENT:
        check_any(b, 1 if a is ABSENT else 2)
    return TRUE if a == b else FALSE


@library.function("rawlen")
def rawlen(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    if type(value) is Table:
        return fn.vm.border(value)
    if type(value) is str:
        return len(value)
    raise type_error(value, 1, "table or string")


@library.function("rawget")
def rawget(fn: Native, table: Value = ABSENT, key: Value = ABSENT, *_: Value) -> Value:
    if type(table) is Table and type(key) is str:
        return table.hash.get(key)
    return check_table(table, 1).get(check_any(key, 2))


@library.function("rawset")
def rawset(
    fn: Native, table: Value = ABSENT, key: Value = ABSENT, value: Value = ABSENT, *_: Value
) -> Value:
    if type(table) is not Table or value is ABSENT:
        check_table(table, 1)
        check_any(value, 2 if key is ABSENT else 3)
    table.set(fn.vm.heap, key, value)
    return table


@library.function("next")
def next_(fn: Native, table: Value = ABSENT, key: Value = None, *_: Value) -> Value:
    return (table if type(table) is Table else check_table(table, 1)).next(key)


@library.function("pairs")
def pairs(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    vm = fn.vm
    count = vm.dialect.runtime.pairs_results
    if type(value) is not Table or (value.meta is not None and "__pairs" in value.meta.hash):
        if (handler := vm.metafield(check_any(value, 1), "__pairs")) is not None:
            return calls.adjusted(vm, calls.call_nested(vm, handler, (value,)), count)
    return (vm.next_function, value, None) if count == 3 else (vm.next_function, value, None, None)


@library.function("ipairs")
def ipairs(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    return fn.vm.ipairs_step, check_any(value, 1), 0


def ipairs_step(fn: Native, sequence: Value = None, position: Value = ABSENT, *_: Value) -> Value:
    position = wrap(check_integer(position, 2) + 1)
    value = fn.vm.index(sequence, position)
    return None if value is None else (position, value)
