"""The `os` library. The only locale is "C"."""

from __future__ import annotations

import contextlib
import os
import re
import time
from typing import TYPE_CHECKING, Final

from lualens.numbers import exact_integer, parse_number
from lualens.scalars import FALSE, TRUE, Value, boolean, from_text, is_truthy
from lualens.stdlib.scratch import Buffer
from lualens.stdlib.system import environment_variable, failure, from_system, to_system
from lualens.stdlib.text import before_zero
from lualens.vm.errors import LuaExit
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_integer,
    check_option,
    check_string,
    check_table,
    library_error,
    optional_integer,
    optional_string,
)
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_LOCALE_CATEGORIES: Final = ("all", "collate", "ctype", "monetary", "numeric", "time")
_DATE_CONVERSION: Final = re.compile(
    r"%(?:[aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%]|E[cCxXyY]|O[deHImMSuUVwWy])?"
)
# The fields of a date table, in the order of Python's `struct_time`. Each has its default, and what
# C takes off it before it must fit in an `int`.
_DATE_FIELDS: Final = {
    "year": (None, 1900),
    "month": (None, 1),
    "day": (None, 0),
    "hour": (12, 0),
    "min": (0, 0),
    "sec": (0, 0),
}


@library.function("clock")
def clock(fn: Native, *_: Value) -> Value:
    return time.process_time_ns() // 1000 / 1e6


@library.function("date")
def date(fn: Native, template: Value = None, moment: Value = None, *_: Value) -> Value:
    vm = fn.vm
    template = optional_string(template, 1, "%c")
    moment = optional_integer(moment, 2, int(time.time()))
    try:
        fields = time.gmtime(moment) if template.startswith("!") else time.localtime(moment)
    except (OverflowError, OSError, ValueError):
        raise library_error("date result cannot be represented in this installation") from None
    template = template.removeprefix("!")
    if before_zero(template) == "*t":
        table = vm.heap.new_table(0, 9)
        _store_date(vm, table, fields)
        return table

    text = Buffer(vm)
    copied = 0
    for match in _DATE_CONVERSION.finditer(template):
        if match[0] == "%":
            rest = before_zero(template[match.start() :])
            raise argument_error(1, f"invalid conversion specifier '{rest}'")
        text.add(template[copied : match.start()] + from_text(time.strftime(match[0], fields)))
        copied = match.end()
    text.add(template[copied:])
    return text.result()


def _store_date(vm: Machine, table: Table, fields: time.struct_time) -> None:
    for name, value in zip(_DATE_FIELDS, fields, strict=False):
        vm.assign(table, name, value)
    vm.assign(table, "yday", fields.tm_yday)
    vm.assign(table, "wday", (fields.tm_wday + 1) % 7 + 1)  # Lua's week starts on Sunday.
    if fields.tm_isdst >= 0:
        vm.assign(table, "isdst", boolean(fields.tm_isdst))


def _date_field(vm: Machine, table: Table, name: str) -> int:
    default, origin = _DATE_FIELDS[name]
    value = vm.index(table, name)
    if value is None:
        if default is None:
            raise library_error(f"field '{name}' missing in date table")
        return default
    number = parse_number(value) if type(value) is str else value
    integer = exact_integer(number) if type(number) is int or type(number) is float else None
    if integer is None:
        raise library_error(f"field '{name}' is not an integer")
    if not -(2**31) <= integer - origin < 2**31:
        raise library_error(f"field '{name}' is out-of-bound")
    return integer


@library.function("time")
def moment_of(fn: Native, table: Value = None, *_: Value) -> Value:
    if table is None:
        return int(time.time())
    vm = fn.vm
    check_table(table, 1)
    year, month, day, hour, minute, second = [_date_field(vm, table, n) for n in _DATE_FIELDS]
    summer = vm.index(table, "isdst")
    is_summer = -1 if summer is None else int(summer is not FALSE)
    try:
        moment = int(time.mktime((year, month, day, hour, minute, second, 0, 0, is_summer)))
        fields = time.localtime(moment)
    except (OverflowError, OSError, ValueError):
        moment = -1
    else:
        _store_date(vm, table, fields)
    if moment == -1:
        raise library_error("time result cannot be represented in this installation")
    return moment


@library.function("difftime")
def difference(fn: Native, later: Value = ABSENT, earlier: Value = ABSENT, *_: Value) -> Value:
    return float(check_integer(later, 1) - check_integer(earlier, 2))


@library.function("getenv")
def get_environment(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    value = environment_variable(check_string(name, 1))
    return None if value is None else fn.vm.heap.new_string(value)


@library.function("setlocale")
def set_locale(fn: Native, locale: Value = None, category: Value = None, *_: Value) -> Value:
    locale = optional_string(locale, 1, "C")
    check_option(category, 2, _LOCALE_CATEGORIES, "all")
    return "C" if locale in ("", "C", "POSIX") else None


@library.function("remove")
def remove(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    name = check_string(name, 1)
    path = to_system(name)
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            os.rmdir(path)
        else:
            os.remove(path)
    except OSError as error:
        return failure(error, name)
    return TRUE


@library.function("rename")
def rename(fn: Native, old: Value = ABSENT, new: Value = ABSENT, *_: Value) -> Value:
    try:
        os.replace(to_system(check_string(old, 1)), to_system(check_string(new, 2)))
    except OSError as error:
        return failure(error)
    return TRUE


@library.function("tmpname")
def temporary_name(fn: Native, *_: Value) -> Value:
    import tempfile

    with contextlib.suppress(OSError):
        descriptor, path = tempfile.mkstemp(prefix="lua_")
        os.close(descriptor)
        return fn.vm.heap.new_string(from_system(path))
    raise library_error("unable to generate a unique filename")


@library.function("execute")
def execute(fn: Native, command: Value = None, *_: Value) -> Value:
    from lualens.stdlib.processes import run

    if command is None:
        return TRUE  # There is a shell.
    try:
        return run(fn.vm.host, check_string(command, 1))
    except OSError as error:
        return failure(error)


@library.function("exit")
def exit_program(fn: Native, status: Value = None, close: Value = None, *_: Value) -> Value:
    if status is TRUE or status is FALSE:
        status = int(status is FALSE)
    raise LuaExit(optional_integer(status, 1, 0), is_truthy(close))


def open_library(vm: Machine) -> Table:
    return library.open(vm)
