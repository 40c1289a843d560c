"""The way from the host into Lua, and back out with a sound machine and a readable failure."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from lualens.scalars import TRUE, Value
from lualens.vm import frames, raising, stack_sizes, stacks, tracebacks, upvalues
from lualens.vm.errors import Failure, Interrupted, LuaError, LuaExit
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens.vm.protection import Level, abandon, as_lua_error, thrown_value, try_call, unwind
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Result = TypeVar("Result")


@uninterruptible
@raising.catches_errors
def run_for_host(vm: Machine, work: Callable[[], Result], is_cell: bool = False) -> Result:
    """Do something that runs Lua code. Whatever stops it, the machine is sound afterwards."""
    thread = vm.thread
    counters = thread.nesting, thread.boundaries, thread.spread_slots, thread.in_hook
    depth = thread.calls, thread.top
    flags = vm.handlers_running, vm.handling_overflow, vm.finalizing
    level = Level(len(thread.open_upvalues), len(thread.to_close), len(thread.held))
    was_collecting, recursion_limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    if is_outermost := vm.entry_frame is None:
        vm.entry_frame = sys._getframe()
        stacks.begin(vm)
        if vm.runners is not None:
            vm.runners.open(thread)
    try:
        return _work(work)
    except (Exception, KeyboardInterrupt, LuaExit) as stop:
        # An interrupt can come between changing one of these and the code that changes it back.
        thread.nesting, thread.boundaries, thread.spread_slots, thread.in_hook = counters
        vm.handlers_running, vm.handling_overflow, vm.finalizing = flags
        vm.refresh_watching()
        if is_cell:
            level = level._replace(open_upvalues=vm.notebook.open_count())
        raise _recover(vm, level, stop, is_outermost) from stop.__cause__
    finally:
        if depth != (thread.calls, thread.top):
            stack_sizes.unwind(vm, thread, *depth)
        if is_cell:
            vm.notebook.end_cell()
        if is_outermost:
            vm.entry_frame = None
            if vm.runners is not None:
                vm.runners.close()
            vm.heap.weigh_stack(thread, 0)
            vm.heap.leave_room()
            sys.setrecursionlimit(recursion_limit)
        if was_collecting:
            gc.enable()


@interruptible
@stacks.with_room(1 << 17)
def _work(work: Callable[[], Result]) -> Result:
    return work()


def _recover(vm: Machine, level: Level, stop: BaseException, is_outermost: bool) -> BaseException:
    """Unwind, and return what to raise: the last error, with its message and traceback."""
    if not isinstance(stop, Exception):
        failure = stop if isinstance(stop, LuaExit) else _described(vm, Interrupted(), stop)
        abandon(vm, level, stop)
        return failure
    failures = [as_lua_error(vm, stop)]
    for listener in vm.followers:
        listener.caught(failures[0], False)

    def describe_later_error(_fn: Value, value: Value = None, *_: Value) -> Value:
        failures.append(LuaError(value))
        stack = frames.running()
        next(stack)
        _explain(vm, failures[-1], tracebacks.entries(vm, stack))
        raising.announce(vm, failures[-1], is_caught=not is_outermost)
        return value

    try:
        _described(vm, failures[0], stop)
        raising.announce(vm, failures[0], is_caught=not is_outermost)
        handler = vm.heap.new_native("?", describe_later_error)
        unwind(vm, level, (thrown_value(vm, failures[0]),), upvalues.ERROR, handler)
    except (KeyboardInterrupt, LuaExit) as later:
        return _recover(vm, level, later, is_outermost)
    return failures[-1].with_traceback(None)


def _described(vm: Machine, failure: Failure, stop: BaseException) -> Failure:
    _explain(vm, failure, tracebacks.entries(vm, frames.of_error(stop)))
    return failure


def _explain(vm: Machine, failure: Failure, levels: tuple[tracebacks.TracebackEntry, ...]) -> None:
    failure.traceback = levels
    failure.traceback_text = tracebacks.text(levels)
    if isinstance(failure, LuaError):
        failure.message = message_of(vm, thrown_value(vm, failure))


def message_of(vm: Machine, value: Value) -> str:
    """An error's value as the `lua` command reports it."""
    if type(value) in (str, int, float):
        return vm.tostring(value)
    if (handler := vm.metafield(value, "__tostring")) is not None:
        succeeded, *results = try_call(vm, handler, (value,))
        if succeeded is TRUE and results and type(results[0]) is str:
            return results[0]
    return f"(error object is a {type_name(value)} value)"
