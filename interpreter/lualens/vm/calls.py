"""Calling a Lua value.

Two facts about CPython shape this module.

- `f(a, b)` between Python functions takes no C stack, but in 3.11 `f(*arguments)` does, and deep
  recursion through it would crash. The calls here are written out instead.
- Python has no tail calls. A Lua tail call nests like any call, unseen by `frames`, until the
  machine's credit for that runs out. Then it returns TAIL_CALL, which falls through all the nested
  tail calls to the last ordinary caller, who makes the call. So space stays constant.
  On a deep stack `stacks` grants no credit, since each level could hide a whole chain.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm import frames, names, stacks
from lualens.vm.errors import OutOfSlotsError
from lualens.vm.functions import FUNCTION_TYPES, Closure, Code, LightNative
from lualens.vm.stacks import FRAME_BYTES, STACK_SLOTS, VALUE_BYTES
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.thread import Thread

Values = tuple[Value, ...]

TAIL_CALL: Final[Values] = (object(),)  # the call to make is in `vm.tail_call`
_LONGEST_WRITTEN_OUT: Final = 250
_THREE_FRAMES: Final = 3 * FRAME_BYTES  # what an indirect route adds to a call


def call(vm: Machine, function: Value, arguments: Values) -> Values:
    result = start_call(vm, function, arguments)
    if type(result) is not tuple:
        return (result,)
    return finish_tail_calls(vm) if result is TAIL_CALL else result


def call_nested(vm: Machine, function: Value, arguments: Values) -> Values:
    """A call by the machine or the library. Real Lua makes these on the C stack, and few fit."""
    thread = nest(vm)
    result = start_call(vm, function, arguments)
    if result is TAIL_CALL:
        result = finish_tail_calls(vm)
    thread.nesting -= 1
    return result if type(result) is tuple else (result,)


def call_metamethod(vm: Machine, handler: Value, a: Value, b: Value) -> Value:
    """The first result of `handler(a, b)`."""
    thread = vm.thread
    if type(handler) is not Closure or vm.watching or thread.nesting >= thread.nesting_limit:
        return first_result(vm, call_nested(vm, handler, (a, b)))
    thread.nesting += 1
    result = handler.code(handler, a, b)
    if type(result) is tuple:
        result = first_result(vm, result)
    thread.nesting -= 1
    return result


def nest(vm: Machine) -> Thread:
    """Take one level of nesting. The caller gives it back; after an error, `pcall` does."""
    thread = vm.thread
    if thread.nesting >= thread.nesting_limit:
        raise names.runtime_error("C stack overflow")
    thread.nesting += 1
    return thread


def start_call(vm: Machine, function: Value, arguments: Values) -> Value:
    """Call, and return as `function.code` does: a value, a tuple or TAIL_CALL."""
    if type(function) not in FUNCTION_TYPES:
        return call_object(vm, function, arguments)
    if vm.watching:
        return vm.call_watched(vm, function, arguments, False)
    code = function.code
    count = len(arguments)
    if count == 1:
        return code(function, arguments[0])
    if count == 0:
        return code(function)
    if count == 2:
        return code(function, arguments[0], arguments[1])
    if count == 3:
        return code(function, arguments[0], arguments[1], arguments[2])
    if count == 4:
        return code(function, arguments[0], arguments[1], arguments[2], arguments[3])
    if type(function) is Closure:
        return call_code(vm, function, arguments)
    if count <= stacks.SMALL_FRAME:  # natives cannot nest deeply
        return code(function, *arguments)
    return _call_native(vm, function, arguments)


@frames.role(frames.SPREADS, local="arguments")
def _call_native(vm: Machine, native: Value, arguments: Values) -> Value:
    vm.stack_credit -= len(arguments) * VALUE_BYTES
    if vm.stack_credit < 0:
        stacks.check(vm, (native, *arguments))
    return native.code(native, *arguments)


@frames.role(frames.SPREADS, local="arguments")
def call_code(vm: Machine, function: Value, arguments: Values) -> Value:
    """With any number of arguments, which count against the size of the stack."""
    code, count = function.code, len(arguments)
    thread = vm.thread
    if thread.spread_slots + count > STACK_SLOTS:
        raise OutOfSlotsError
    vm.stack_credit -= count * VALUE_BYTES + _THREE_FRAMES
    if vm.stack_credit < 0:
        stacks.check(vm, (function, *arguments))
    thread.spread_slots += count
    try:
        if count > _LONGEST_WRITTEN_OUT:
            return code(function, *arguments)
        return _spreader(count)(code, function, arguments)
    finally:
        thread.spread_slots -= count


@functools.cache
def _spreader(count: int) -> Callable[[Code, Value, Values], Value]:
    written_out = "".join(f", arguments[{place}]" for place in range(count))
    return eval(f"lambda code, function, arguments: code(function{written_out})")  # type: ignore[no-any-return]


def resolve(vm: Machine, function: Value, arguments: Values) -> tuple[Value, Values, int]:
    """Follow `__call` to a function. Each object passed becomes an extra first argument."""
    objects: list[Value] = []
    limit = vm.dialect.runtime.call_chain_limit or STACK_SLOTS
    while type(function) not in FUNCTION_TYPES:
        handler = vm.metafield(function, "__call")
        if handler is None:
            raise names.call_error(function)
        if len(objects) == limit:
            raise names.runtime_error("'__call' chain too long")
        objects.append(function)
        function = handler
    return function, (*reversed(objects), *arguments), len(objects)


@frames.role(frames.CALLS_OBJECT, local="extra")
def call_object(vm: Machine, function: Value, arguments: Values) -> Value:
    function, arguments, extra = resolve(vm, function, arguments)  # noqa: RUF059 (frames reads it)
    vm.stack_credit -= _THREE_FRAMES
    if vm.stack_credit < 0:
        stacks.check(vm, (function, *arguments))
    return start_call(vm, function, arguments)


def object_code(vm: Machine) -> Code:
    """What stands in for the `code` of a value that is no function. The usual case is short."""

    @frames.role(frames.CALLS_OBJECT, local="extra")
    def code(value: Value, *arguments: Value) -> Value:
        meta = value.meta if type(value) is Table else None
        if meta is not None and type(handler := meta.hash.get("__call")) is Closure:
            count, extra = len(arguments), 1
            if count == 1:
                return handler.code(handler, value, arguments[0])
            if count == 0:
                return handler.code(handler, value)
            if count == 2:
                return handler.code(handler, value, arguments[0], arguments[1])
            del extra
        return call_object(vm, value, arguments)

    return code


def tail_call(vm: Machine, function: Value, arguments: Values) -> Value:
    """A tail call that gives up the caller's frame. A native, as in real Lua, runs on top of it."""
    if type(function) is LightNative:
        return start_call(vm, function, arguments)
    if type(function) is not Closure:
        target, all_arguments, _ = resolve(vm, function, arguments)
        if type(target) is not Closure:
            return start_call(vm, function, arguments)
        function, arguments = target, all_arguments
    nested = vm.tail_allowance - vm.tail_credit
    vm.stack_credit -= nested * FRAME_BYTES + _THREE_FRAMES if nested > 0 else _THREE_FRAMES
    if vm.stack_credit < 0:
        stacks.check(vm, (function, *arguments))
    vm.tail_credit = vm.tail_allowance
    vm.tail_call = function, arguments
    return TAIL_CALL


@frames.role(frames.RUNS_TAIL_CALLS)
def finish_tail_calls(vm: Machine) -> Values:
    while True:
        assert vm.tail_call is not None
        function, arguments = vm.tail_call
        vm.tail_call = None
        if vm.watching:
            result = vm.call_watched(vm, function, arguments, True)
        else:
            result = start_call(vm, function, arguments)
        if result is not TAIL_CALL:
            return result if type(result) is tuple else (result,)


def first_result(vm: Machine, results: Values) -> Value:
    if results is TAIL_CALL:
        results = finish_tail_calls(vm)
    return results[0] if results else None


def adjusted(vm: Machine, result: Value, count: int) -> Values:
    """What `code` returned, as exactly `count` values."""
    if type(result) is not tuple:
        result = (result,)
    elif result is TAIL_CALL:
        result = finish_tail_calls(vm)
    return result[:count] + (None,) * (count - len(result))  # type: ignore[no-any-return]
