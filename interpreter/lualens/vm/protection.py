"""Catching errors, and unwinding the stack after them.

A Lua function has no clean-up code for errors. As in real Lua, whoever catches the error closes the
upvalues and variables of the frames that it left. Those frames stay readable in the exception's
traceback, so a message handler sees the stack as it was when the error was raised.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import calls, closing, frames, names, raising, stack_sizes, stacks, upvalues
from lualens.vm.errors import (
    HandlingError,
    Interrupted,
    LuaError,
    LuaExit,
    OutOfMemoryError,
    StackOverflowError,
)
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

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
    elif type(error) is RecursionError and stacks.is_short_of_memory(vm):
        converted = OutOfMemoryError()
    elif isinstance(error, RecursionError):
        converted = StackOverflowError(f"{position}stack overflow")
    elif isinstance(error, MemoryError):
        converted = OutOfMemoryError()
    else:
        problem = f"{type(error).__name__}: {error}".encode("ascii", "replace").decode()
        converted = LuaError(f"{position}internal error in lualens ({problem})")
        converted.__cause__ = error
    return converted.with_traceback(error.__traceback__)


def thrown_value(vm: Machine, error: LuaError) -> Value:
    return vm.dialect.runtime.nil_error if error.value is None else error.value


@raising.catches_errors
def protected_call(
    vm: Machine,
    function: Value,
    arguments: tuple[Value, ...],
    handler: Value = None,
    is_pcall: bool = True,
) -> tuple[Value, ...]:
    """`pcall` and `xpcall`."""
    thread = vm.thread
    nesting, depth, top = thread.nesting, thread.calls, thread.top
    opened, to_close, held = len(thread.open_upvalues), len(thread.to_close), len(thread.held)
    try:
        if nesting >= thread.nesting_limit:
            calls.nest(vm)  # which fails
        thread.nesting = nesting + 1
        result = calls.start_call(vm, function, arguments)
        if result is calls.TAIL_CALL:
            result = calls.finish_tail_calls(vm)
        thread.nesting = nesting
        return (TRUE,) + result if type(result) is tuple else (TRUE, result)  # noqa: RUF005
    except Exception as caught:
        error = as_lua_error(vm, caught)
    thread.nesting = nesting
    value = _handled(vm, error, handler, is_pcall)
    del error  # its traceback leads back to this frame
    if len(thread.to_close) > to_close or len(thread.open_upvalues) > opened:
        (value,) = unwind(
            vm, Level(opened, to_close, held), (value,), upvalues.ERROR, handler, is_pcall
        )
    del thread.held[held:]
    if vm.reads_count:
        stack_sizes.unwind(vm, thread, depth, top, 1 + len(arguments))
    return FALSE, value


def try_call(vm: Machine, function: Value, arguments: tuple[Value, ...]) -> tuple[Value, ...]:
    """A protected call that the machine makes for itself. Nothing can yield across it."""
    with vm.boundary():
        return protected_call(vm, function, arguments, None, False)


def _handled(vm: Machine, error: LuaError, handler: Value, is_pcall: bool) -> Value:
    """The error's value after the message handler. An error in the handler is handled again."""
    for listener in vm.followers:
        listener.caught(error, is_pcall)
    if vm.line_listener is not None:
        raising.announce(vm, error, is_caught=True)
    if handler is None or error.skips_handler:
        return thrown_value(vm, error)
    thread = vm.thread
    nesting, was_overflow = thread.nesting, vm.handling_overflow
    vm.handling_overflow |= isinstance(error, StackOverflowError)
    vm.handlers_running += 1
    try:
        for attempt in range(thread.nesting_room + 1 + _RETRIES_AFTER_OVERFLOW):
            if attempt == thread.nesting_room + 1:
                error = LuaError("C stack overflow")
            try:
                value = _call_handler(vm, error, handler)
            except Exception as caught:
                error = as_lua_error(vm, caught)
                thread.nesting = nesting
                if error.skips_handler:
                    return error.value
            else:
                return vm.dialect.runtime.nil_error if value is None else value
        return HandlingError().value
    finally:
        vm.handling_overflow = was_overflow
        vm.handlers_running -= 1
        del error  # the traceback of the handler's own error leads back to this frame


@frames.role(frames.CALLS_HANDLER, local="error")
def _call_handler(vm: Machine, error: LuaError, handler: Value) -> Value:
    if vm.handlers_running > 1:  # each keeps the frames of its error, beyond Python's limit
        failed = sum(1 for _ in frames.of_error(error))
        stacks.spend(vm, failed * stacks.FRAME_BYTES, (handler, error.value))
    return vm.call_for_value(handler, (error.value,))


def unwind(
    vm: Machine,
    level: Level,
    error: tuple[Value, ...],
    reason: str,
    handler: Value = None,
    is_pcall: bool = False,
) -> tuple[Value, ...]:
    """Close all above `level`. `error` holds the error's value, if any; so does the result."""
    thread = vm.thread
    nesting = thread.nesting
    while True:
        close_upvalues_above(vm, level.open_upvalues, reason)
        del thread.held[level.held :]
        if len(thread.to_close) <= level.to_close:
            return error
        thread.held += error
        try:
            closing.close_last(vm, error)
        except Exception as caught:
            thread.nesting = nesting
            error = (_handled(vm, as_lua_error(vm, caught), handler, is_pcall),)
            reason = upvalues.ERROR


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
