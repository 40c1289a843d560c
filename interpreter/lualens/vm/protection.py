"""Catching errors, and unwinding the stack after them.

A Lua function has no clean-up code for errors. As in real Lua, whoever catches the error closes the
upvalues and variables of the frames that it left. Those frames stay readable in the exception's
traceback, so a message handler sees the stack as it was when the error was raised.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NamedTuple, TypeVar

from greenlet import getcurrent

from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import calls, closing, frames, names, tracebacks, upvalues
from lualens.vm.errors import (
    Failure,
    HandlingError,
    Interrupted,
    LuaError,
    LuaExit,
    OutOfMemoryError,
    StackOverflowError,
)
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Result = TypeVar("Result")

# Python's frames are Lua's, so its recursion limit is the size of the stack.
MAX_FRAMES: Final = 450_000
_RETRIES_AFTER_OVERFLOW: Final = 20


class Level(NamedTuple):
    """How far to unwind a thread."""

    open_upvalues: int = 0
    to_close: int = 0
    held: int = 0


def as_lua_error(vm: Machine, error: Exception) -> LuaError:
    if isinstance(error, LuaError):
        return error
    position = names.error_position(next(frames.of_error(error), None))
    converted: LuaError
    if isinstance(error, RecursionError) and vm.handling_overflow:
        converted = HandlingError()
    elif isinstance(error, RecursionError):
        converted = StackOverflowError(f"{position}stack overflow")
        vm.idle_runners.clear()  # one that was made deep in the stack has little room for good
    elif isinstance(error, MemoryError):
        converted = OutOfMemoryError()
    else:
        problem = f"{type(error).__name__}: {error}".encode("ascii", "replace").decode()
        converted = LuaError(f"{position}internal error in lualens ({problem})")
        converted.__cause__ = error
    return converted.with_traceback(error.__traceback__)


def thrown_value(vm: Machine, error: LuaError) -> Value:
    return vm.dialect.runtime.nil_error if error.value is None else error.value


def protected_call(
    vm: Machine, function: Value, arguments: tuple[Value, ...], handler: Value = None
) -> tuple[Value, ...]:
    """`pcall` and `xpcall`."""
    thread = vm.thread
    nesting_left = thread.nesting_left
    opened, to_close, held = len(thread.open_upvalues), len(thread.to_close), len(thread.held)
    try:
        return (TRUE,) + calls.call_nested(vm, function, arguments)  # noqa: RUF005
    except Exception as caught:
        error = as_lua_error(vm, caught)
    thread.nesting_left = nesting_left
    value = _handled(vm, error, handler)
    del error  # its traceback leads back to this frame
    if len(thread.to_close) > to_close or len(thread.open_upvalues) > opened:
        (value,) = unwind(vm, Level(opened, to_close, held), (value,), upvalues.ERROR, handler)
    del thread.held[held:]
    return FALSE, value


def _handled(vm: Machine, error: LuaError, handler: Value) -> Value:
    """The error's value after the message handler. An error in the handler is handled again."""
    if vm.tracer is not None:
        vm.tracer.caught(error)
    if handler is None or error.skips_handler:
        return thrown_value(vm, error)
    thread = vm.thread
    nesting_left, was_overflow = thread.nesting_left, vm.handling_overflow
    vm.handling_overflow |= isinstance(error, StackOverflowError)
    try:
        for attempt in range(nesting_left + _RETRIES_AFTER_OVERFLOW):
            if attempt == nesting_left:
                error = LuaError("C stack overflow")
            try:
                value = _call_handler(vm, error, handler)
            except Exception as caught:
                error = as_lua_error(vm, caught)
                thread.nesting_left = nesting_left
                if error.skips_handler:
                    return error.value
            else:
                return vm.dialect.runtime.nil_error if value is None else value
        return HandlingError().value
    finally:
        vm.handling_overflow = was_overflow


@frames.role(frames.CALLS_HANDLER)
def _call_handler(vm: Machine, error: LuaError, handler: Value) -> Value:
    return vm.call_for_value(handler, (error.value,))


def unwind(
    vm: Machine, level: Level, error: tuple[Value, ...], reason: str, handler: Value = None
) -> tuple[Value, ...]:
    """Close all above `level`. `error` holds the error's value, if any; so does the result."""
    thread = vm.thread
    nesting_left = thread.nesting_left
    while True:
        close_upvalues_above(vm, level.open_upvalues, reason)
        del thread.held[level.held :]
        if len(thread.to_close) <= level.to_close:
            return error
        thread.held += error
        try:
            closing.close_last(vm, error)
        except Exception as caught:
            thread.nesting_left = nesting_left
            error, reason = (_handled(vm, as_lua_error(vm, caught), handler),), upvalues.ERROR


@uninterruptible
def close_upvalues_above(vm: Machine, count: int, reason: str) -> None:
    open_list = vm.thread.open_upvalues
    while len(open_list) > count:
        upvalues.close(vm, open_list.pop(), reason)


def abandon(vm: Machine, level: Level, stop: BaseException) -> None:
    """Unwind for an interrupt or an exit. Another interrupt ends only the `__close` in progress."""
    thread = vm.thread
    is_exit = isinstance(stop, LuaExit)
    if isinstance(stop, LuaExit) and not (stop.close and thread is vm.main_thread):
        del thread.to_close[level.to_close :]
    while True:
        try:
            with vm.boundary():
                unwind(vm, level, () if is_exit else (Interrupted.message,), upvalues.ERROR)
        except (KeyboardInterrupt, LuaExit):
            continue
        return


@uninterruptible
def run_for_host(vm: Machine, work: Callable[[], Result], is_cell: bool = False) -> Result:
    """Do something that runs Lua code. Whatever stops it, the machine is sound afterwards."""
    thread = vm.thread
    counters = thread.nesting_left, thread.boundaries, thread.spread_slots, thread.in_hook
    flags = vm.handling_overflow, vm.heap.finalizers.running
    level = Level(len(thread.open_upvalues), len(thread.to_close), len(thread.held))
    was_collecting, recursion_limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    # A traced call takes four frames, and deep recursion should still fit.
    sys.setrecursionlimit(MAX_FRAMES if vm.tracer is None else 2 * MAX_FRAMES)
    thread.runner = getcurrent()
    try:
        return _work(work)
    except (Exception, KeyboardInterrupt, LuaExit) as stop:
        # An interrupt can come between changing one of these and the code that changes it back.
        thread.nesting_left, thread.boundaries, thread.spread_slots, thread.in_hook = counters
        vm.handling_overflow, vm.heap.finalizers.running = flags
        vm.refresh_watching()
        if is_cell:
            level = level._replace(open_upvalues=vm.notebook.open_count())
        raise _recover(vm, level, stop) from stop.__cause__
    finally:
        if is_cell:
            vm.notebook.end_cell()
        vm.idle_runners.clear()
        sys.setrecursionlimit(recursion_limit)
        if was_collecting:
            gc.enable()


def _work(work: Callable[[], Result]) -> Result:
    return work()


# CPython keeps frames in 16 KB chunks, and asks the system for one whenever a call crosses an edge.
# One huge frame makes it take a huge chunk, with the other half free for the frames above.
_work.__code__ = _work.__code__.replace(co_stacksize=1 << 17)
interruptible(_work)


def _recover(vm: Machine, level: Level, stop: BaseException) -> BaseException:
    """Unwind, and return what to raise: the last error, with its message and traceback."""
    if not isinstance(stop, Exception):
        failure = stop if isinstance(stop, LuaExit) else _described(vm, Interrupted(), stop)
        abandon(vm, level, stop)
        return failure
    failures = [as_lua_error(vm, stop)]
    if vm.tracer is not None:
        vm.tracer.caught(failures[0])

    def describe_later_error(_fn: Value, value: Value = None, *_: Value) -> Value:
        failures.append(LuaError(value))
        stack = frames.running()
        next(stack)
        _explain(vm, failures[-1], tracebacks.entries(vm, stack))
        return value

    try:
        _described(vm, failures[0], stop)
        handler = vm.heap.new_native("?", describe_later_error)
        unwind(vm, level, (thrown_value(vm, failures[0]),), upvalues.ERROR, handler)
    except (KeyboardInterrupt, LuaExit) as later:
        return _recover(vm, level, later)
    return failures[-1].with_traceback(None)


def _described(vm: Machine, failure: Failure, stop: BaseException) -> Failure:
    _explain(vm, failure, tracebacks.entries(vm, frames.of_error(stop)))
    return failure


def _explain(vm: Machine, failure: Failure, levels: tuple[tracebacks.TracebackEntry, ...]) -> None:
    failure.traceback = levels
    failure.traceback_text = tracebacks.text(levels)
    if isinstance(failure, LuaError):
        failure.message = _message(vm, thrown_value(vm, failure))


def _message(vm: Machine, value: Value) -> str:
    """An error's value as the `lua` command reports it."""
    if type(value) in (str, int, float):
        return vm.tostring(value)
    if (handler := vm.metafield(value, "__tostring")) is not None:
        with vm.boundary():
            succeeded, *results = protected_call(vm, handler, (value,))
        if succeeded is TRUE and results and type(results[0]) is str:
            return results[0]
    return f"(error object is a {type_name(value)} value)"
