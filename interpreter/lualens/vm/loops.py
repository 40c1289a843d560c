"""The two kinds of `for`, as Python iterators."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lualens.numbers import MAX_INTEGER, MIN_INTEGER, Number, parse_number
from lualens.scalars import Value
from lualens.vm import calls, names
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


def generic_values(
    vm: Machine, iterator: Value, state: Value, control: Value, count: int
) -> Iterator[tuple[Value, ...]]:
    """The results of each call of the iterator, adjusted to `count` (two or more) values."""
    if type(state) is Table and count == 2:
        if iterator is vm.next_function and control is None:
            return state.items()
        if iterator is vm.ipairs_step and type(control) is int and control == 0:
            return _sequence(vm, state)
    return _calls(vm, iterator, state, control, count)


def _sequence(vm: Machine, table: Table) -> Iterator[tuple[int, Value]]:
    index = 1
    while True:
        if index > table.array_size or (value := table.array[index]) is None:
            value = table.hash.get(index)
            if value is None and table.meta is not None:
                value = _inherited_item(vm, table, index)
            if value is None:
                return
        yield index, value
        index += 1


def _inherited_item(vm: Machine, table: Table, index: int) -> Value:
    parent = vm.metafield(table, "__index")
    if type(parent) is Table and parent.meta is None:
        return parent.get(index)
    # Lua code may run, and must find the iterator's frame under it.
    results = () if parent is None else vm.call(vm.ipairs_step, (table, index - 1))
    return results[1] if len(results) > 1 else None


def _calls(
    vm: Machine, iterator: Value, state: Value, control: Value, count: int
) -> Iterator[tuple[Value, ...]]:
    padding = (None,) * (count - 1)
    thread, tail_call = vm.thread, calls.TAIL_CALL
    code = getattr(iterator, "code", None)
    while True:
        if code is None or vm.watching or thread.nesting >= thread.nesting_limit:
            result = calls.call_nested(vm, iterator, (state, control))
        else:
            thread.nesting += 1
            result = iterator.code(iterator, state, control)
            if result is tail_call:
                result = calls.finish_tail_calls(vm)
            thread.nesting -= 1
        if type(result) is not tuple:
            control = result
            result = (result, *padding)
        else:
            if len(result) != count:
                result = calls.adjusted(vm, result, count)
            control = result[0]
        if control is None:
            return
        yield result
