"""What the two kinds of `for` need besides their instructions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lualens.numbers import MAX_INTEGER, MIN_INTEGER, Number, parse_number
from lualens.scalars import Value
from lualens.vm import names
from lualens.vm.table import Table
from lualens.vm.values import display_type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine


def _number(value: Value, what: str) -> Number:
    number = parse_number(value) if type(value) is str else value
    if type(number) is int or type(number) is float:
        return number
    got = display_type_name(value)
    raise names.runtime_error(f"bad 'for' {what} (number expected, got {got})")


def prepare_numeric(start: Value, limit: Value, step: Value) -> tuple[Number, Number, Number]:
    """The limit, step and first value: all integers, or all floats."""
    if type(start) is int and type(step) is int:
        if step == 0:
            raise names.runtime_error("'for' step is zero")
        limit = _number(limit, "limit")
        if type(limit) is int:
            return limit, step, start
        if MIN_INTEGER <= limit <= MAX_INTEGER:
            return math.floor(limit) if step > 0 else math.ceil(limit), step, start
        if (limit > 0) == (step > 0):
            return MAX_INTEGER if step > 0 else MIN_INTEGER, step, start
        return (-1 if step > 0 else 1), step, 0  # the limit lies behind any start
    limit, step = float(_number(limit, "limit")), float(_number(step, "step"))
    start = float(_number(start, "initial value"))
    if step == 0:
        raise names.runtime_error("'for' step is zero")
    return limit, step, start


def numeric_values(limit: Value, step: Value, start: Value) -> Iterable[Number]:
    if type(step) is int:
        return range(start, limit + 1 if step > 0 else limit - 1, step)
    return _floats(limit, step, start)


def _floats(limit: float, step: float, value: float) -> Iterator[float]:
    if limit < value if step > 0 else value < limit:
        return
    while True:
        yield value
        value += step
        if not (value <= limit if step > 0 else limit <= value):
            return


def item_beyond_array(vm: Machine, table: Table, index: int) -> Value:
    """What `ipairs` finds at an index where the array part has nothing."""
    value = table.hash.get(index)
    if value is not None or table.meta is None:
        return value
    parent = table.meta.hash.get("__index")
    if type(parent) is Table and parent.meta is None:
        return parent.get(index)
    # Lua code may run, and must find the iterator's frame under it.
    results = () if parent is None else vm.call(vm.ipairs_step, (table, index - 1))
    return results[1] if len(results) > 1 else None
