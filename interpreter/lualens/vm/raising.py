"""Telling listeners of an error while the calls that it has left can still be read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.vm import frames, tracebacks
from lualens.vm.errors import LuaError
from lualens.vm.functions import NATIVE_CODE

if TYPE_CHECKING:
    from lualens.vm.interrupts import Function
    from lualens.vm.machine import Machine

_CATCHING: Final[set[int]] = set()
_PASSING_ON: Final[set[int]] = set()


def catches_errors(function: Function) -> Function:
    _CATCHING.add(id(function.__code__))
    return function


def passes_errors_on(native: Function) -> Function:
    """Mark a native that resumes a coroutine, and raises its error again."""
    _PASSING_ON.add(id(native.__code__))
    return native


@frames.role(frames.CALLS_HANDLER, local="error")
def announce(vm: Machine, error: LuaError, is_caught: bool) -> None:
    """As for a message handler, the failed calls count as running meanwhile."""
    for listener in () if is_caught else vm.listeners:
        listener.failed(error, is_caught)
    if vm.line_listener is not None:
        vm.line_listener.failed(error, is_caught)


def end_coroutine(vm: Machine, error: LuaError) -> None:
    """The running coroutine dies of this. If nothing catches it, its calls will be wanted later."""
    is_caught = _will_be_caught(vm)
    if not is_caught:
        error.traceback = tracebacks.entries(vm, frames.of_error(error))
    announce(vm, error, is_caught)


def _will_be_caught(vm: Machine) -> bool:
    thread = vm.thread
    while thread.resumer is not None:
        thread = thread.resumer
        codes = (id(python.f_code) for python in frames.python_frames(vm, thread))
        resuming = next((code for code in codes if code in NATIVE_CODE), None)
        if resuming not in _PASSING_ON or not _CATCHING.isdisjoint(codes):
            return True
    return False
