"""The names that generated Python can use, and the few helpers that only it needs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Final

from lualens import numbers
from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import (
    calls,
    closing,
    indexing,
    loops,
    names,
    operators,
    probes,
    stack_sizes,
    stacks,
    upvalues,
)
from lualens.vm.execution import (
    arithmetic,
    comparisons,
    control,
    feedback,
    hand_over,
    iteration,
    tables,
    variables,
)
from lualens.vm.functions import Closure
from lualens.vm.objects import BLACK, Userdata
from lualens.vm.table import NO_ARRAY, NO_HASH, Table
from lualens.vm.values import OBJECT_TYPES, TYPE_NAMES

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# Importing these defines the instructions.
INSTRUCTION_MODULES: Final = (arithmetic, comparisons, control, iteration, tables, variables)
_MOST_VARARGS: Final = 2**30 - 1


def unpack_varargs(table: Table) -> tuple[Value, ...]:
    count = table.get("n")
    if type(count) is not int or not 0 <= count <= _MOST_VARARGS:
        raise names.runtime_error("vararg table has no proper 'n'")
    if count > stacks.STACK_SLOTS:
        raise names.runtime_error("stack overflow")
    return tuple(map(table.get, range(1, count + 1)))


def vararg_at(values: tuple[Value, ...], key: Value) -> Value:
    if type(key) is float:
        key = numbers.exact_integer(key)
    if type(key) is int and 0 < key <= len(values):
        return values[key - 1]
    return len(values) if key == "n" else None


def set_list(vm: Machine, table: Table, offset: int, values: tuple[Value, ...]) -> None:
    last = offset + len(values)
    if last > table.array_size:
        table.resize(vm.heap, last, table.room)
    if values:
        table.array[offset + 1 : last + 1] = values
    if table.color == BLACK:
        for value in values:
            vm.heap.back_barrier(table, value)


def namespace(vm: Machine) -> dict[str, Any]:
    by_own_name: tuple[Any, ...] = (
        *(abs, any, float, int, iter, len, next, ord, range, str, tuple),
        *(AssertionError, AttributeError, BaseException, KeyError, Closure, Table),
        *(names.runtime_error, hand_over.take_over, hand_over.arrive),
        *(hand_over.line_of_miss, hand_over.take_over_at_miss),
        *(feedback.note_read, feedback.note_write, feedback.kind_of_callee, feedback.kind_of_walk),
        *(operators.arithmetic, operators.bitwise, operators.concatenate, operators.length),
        *(operators.equals, operators.less_than, operators.less_or_equal),
        *(indexing.index, indexing.assign, indexing.assign_field),
        *(loops.prepare_numeric, loops.numeric_values, loops.item_beyond_array),
        *(calls.start_call, calls.call_nested, calls.tail_call, calls.finish_tail_calls),
        *(calls.first_result, calls.adjusted),
        *(upvalues.upvalues_for, upvalues.close_from, closing.mark_to_close, closing.close_last),
        *(vm.heap.make_table, vm.heap.new_closure, vm.heap.new_string),
        *(vm.heap.new_pack, unpack_varargs, vararg_at, set_list, stacks.spend),
        *(probes.count_bytes, probes.count_callers_bytes, probes.count_metamethod),
        *(probes.count_yield, probes.runs_on_top),
    )
    return {
        **{one.__name__: one for one in by_own_name},
        "vm": vm,
        "heap": vm.heap,
        "watching": False,
        "reads_count": False,
        "enter_call": stack_sizes.enter,
        "TRUE": TRUE,
        "FALSE": FALSE,
        "NO_ARRAY": NO_ARRAY,
        "NO_HASH": NO_HASH,
        "TAIL_CALL": calls.TAIL_CALL,
        "GO_ON": hand_over.GO_ON,
        "MISSES": hand_over.MISSES,
        "NUMBERS": frozenset({int, float}),
        "NEEDS_BARRIER": OBJECT_TYPES | {str},  # what the collector must hear of
        "WITH_METATABLE": frozenset({Table, Userdata}),
        "back": vm.heap.back_barrier,
        "forward": vm.heap.forward_barrier,
        "set_upvalue": upvalues.set_value,
        "border": vm.border,
        "call_object": calls.object_code(vm),
        "check_stack": stacks.check,
        "math": math,
        "TYPE_NAMES": TYPE_NAMES,
    }
