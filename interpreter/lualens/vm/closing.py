"""To-be-closed variables. They have a list of their own: they are not upvalues."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from lualens.scalars import Value
from lualens.vm import calls, frames, names

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.thread import Thread


def mark_to_close(vm: Machine, value: Value, register: int) -> None:
    """Never called for nil and false, which need no closing."""
    if vm.metafield(value, "__close") is None:
        frame = frames.innermost()
        name = frame.prototype and names.local_name(frame.prototype, frame.pc, register)
        raise names.runtime_error(f"variable '{name or '?'}' got a non-closable value")
    vm.thread.to_close.append(value)


def replace_pending(vm: Machine, thread: Thread, level: int, register: int, value: Value) -> None:
    """The debug library is about to set a register. If that is to be closed, the new value is."""
    stack = list(islice(frames.of_thread(vm, thread), level + 1))
    if register not in stack[-1].registers_to_close():
        return
    old = stack[-1].registers()[register]
    same_above = sum(
        frame.registers()[one] is old
        for frame in stack
        for one in frame.registers_to_close()
        if frame is not stack[-1] or one > register
    )
    places = [place for place, one in enumerate(thread.to_close) if one is old]
    if same_above < len(places):
        thread.to_close[places[-1 - same_above]] = value


def close_last(vm: Machine, error: tuple[Value, ...] = ()) -> None:
    """Close the newest pending variable. `error` has the error's value, when there is one."""
    value = vm.thread.to_close.pop()
    for listener in vm.followers:
        listener.closing_variable(value, error)
    if not error and vm.dialect.runtime.close_gets_nil:
        error = (None,)
    calls.call_nested(vm, vm.metafield(value, "__close"), (value, *error))
