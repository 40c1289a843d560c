"""Lua's operators in full, with their metamethods and errors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens import numbers
from lualens.numbers import Number
from lualens.scalars import FALSE, Value, is_truthy
from lualens.vm import calls, names
from lualens.vm.objects import Userdata
from lualens.vm.table import Table
from lualens.vm.values import display_type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_NUMBERS: Final = frozenset({int, float})
_TEXTUAL: Final = frozenset({int, float, str})


def _handler(vm: Machine, event: str, a: Value, b: Value) -> Value:
    if type(a) is Table and (meta := a.meta) is not None:
        handler = meta.hash.get(event)
        if handler is not None or (type(b) is Table and b.meta is meta):
            return handler
    elif (handler := vm.metafield(a, event)) is not None:
        return handler
    return vm.metafield(b, event)


def arithmetic_on_numbers(event: str, a: Number, b: Number) -> Number:
    try:
        return numbers.ARITHMETIC[event](a, b)
    except ZeroDivisionError:
        pass
    problem = "perform 'n%0'" if event == "__mod" else "divide by zero"
    raise names.runtime_error(f"attempt to {problem}")


def arithmetic(vm: Machine, event: str, a: Value, b: Value) -> Value:
    """A string takes part through the string library's metamethods."""
    if type(a) is Table and a.meta is not None and (handler := a.meta.hash.get(event)) is not None:
        return calls.call_metamethod(vm, handler, a, b)
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        return arithmetic_on_numbers(event, a, b)
    if (handler := _handler(vm, event, a, b)) is not None:
        return calls.call_metamethod(vm, handler, a, b)
    culprit = int(type(a) in _NUMBERS)
    raise names.operand_error("perform arithmetic on", (a, b)[culprit], culprit)


def bitwise(vm: Machine, event: str, a: Value, b: Value) -> Value:
    both_numbers = type(a) in _NUMBERS and type(b) in _NUMBERS
    if both_numbers:
        left, right = numbers.exact_integer(a), numbers.exact_integer(b)
        if left is not None and right is not None:
            return numbers.BITWISE[event](left, right)
    if (handler := _handler(vm, event, a, b)) is not None:
        return calls.call_metamethod(vm, handler, a, b)
    if both_numbers:
        culprit = int(left is not None)
        raise names.runtime_error(f"number{names.origin(culprit)} has no integer representation")
    culprit = int(type(a) in _NUMBERS)
    raise names.operand_error("perform bitwise operation on", (a, b)[culprit], culprit)


def equals(vm: Machine, a: Value, b: Value) -> bool:
    if a == b:
        return True
    if type(a) is not type(b) or (type(a) is not Table and type(a) is not Userdata):
        return False
    handler = _handler(vm, "__eq", a, b)
    result = None if handler is None else calls.call_metamethod(vm, handler, a, b)
    return result is not None and result is not FALSE


def less_than(vm: Machine, a: Value, b: Value) -> bool:
    if (type(a) in _NUMBERS and type(b) in _NUMBERS) or type(a) is type(b) is str:
        return bool(a < b)
    return _order(vm, "__lt", a, b)


def less_or_equal(vm: Machine, a: Value, b: Value) -> bool:
    if (type(a) in _NUMBERS and type(b) in _NUMBERS) or type(a) is type(b) is str:
        return bool(a <= b)
    return _order(vm, "__le", a, b)


def _order(vm: Machine, event: str, a: Value, b: Value) -> bool:
    if (handler := _handler(vm, event, a, b)) is not None:
        result = calls.call_metamethod(vm, handler, a, b)
        return result is not None and result is not FALSE
    may_swap = event == "__le" and vm.dialect.runtime.le_falls_back_on_lt
    if may_swap and (handler := _handler(vm, "__lt", b, a)) is not None:
        return not is_truthy(calls.call_metamethod(vm, handler, b, a))
    left, right = display_type_name(a), display_type_name(b)
    operands = f"two {left} values" if left == right else f"{left} with {right}"
    raise names.runtime_error(f"attempt to compare {operands}")


def length(vm: Machine, value: Value) -> Value:
    if type(value) is str:
        return len(value)
    meta = value.meta if type(value) is Table else vm.metatable(value)
    if meta is not None and (handler := meta.hash.get("__len")) is not None:
        return calls.call_metamethod(vm, handler, value, value)
    if type(value) is Table:
        return vm.border(value)
    raise names.operand_error("get length of", value)


def number_text(vm: Machine, number: numbers.Number) -> str:
    """On its way into a longer text. In real Lua it is a string of its own, and soon garbage."""
    text = numbers.format_number(number, vm.dialect)
    return vm.heap.new_string(text) if vm.reads_count else text


def concatenate(vm: Machine, values: list[Value]) -> Value:
    """`..` over all the values. It groups to the right. Adding "" to a string makes no new one."""
    result = values.pop()
    while values:
        if type(result) in _TEXTUAL and type(values[-1]) in _TEXTUAL:
            run = [result]
            while values and type(values[-1]) in _TEXTUAL:
                run.append(values.pop())
            pieces = [
                piece if type(piece) is str else number_text(vm, piece) for piece in reversed(run)
            ]
            size = sum(map(len, pieces))
            if "" not in pieces or len(result := max(pieces, key=len)) < size or result not in run:
                vm.heap.reserve(size)
                result = vm.heap.new_string("".join(pieces))
            continue
        left = values.pop()
        if (handler := _handler(vm, "__concat", left, result)) is None:
            culprit = int(type(left) in _TEXTUAL)
            raise names.operand_error("concatenate", (left, result)[culprit], len(values) + culprit)
        result = calls.call_metamethod(vm, handler, left, result)
    return result
