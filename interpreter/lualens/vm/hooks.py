"""Watching a program run: Lua's own debug hooks, and the host's tracer.

While either is set, functions run one instruction at a time, in `execution.stepping`. While neither
is, they cost nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.gc.collector import Cycle
    from lualens.vm.errors import LuaError
    from lualens.vm.execution.stepping import Activation
    from lualens.vm.machine import Machine
    from lualens.vm.objects import Collectable
    from lualens.vm.thread import Thread
    from lualens.vm.upvalues import Upvalue

# The registry's weak table from thread to hook function.
HOOKS_KEY: Final = "_HOOKKEY"


class Hook:
    """What `debug.sethook` asked for on one thread."""

    def __init__(self, mask: str, count: int) -> None:
        self.mask = "".join(event for event in "crl" if event in mask)  # call, return, line
        self.count = self.count_left = max(count, 0)


class Tracer:
    """Set `vm.tracer` to one of these, then call `vm.refresh_watching()`. It must only look."""

    def before_instruction(self, activation: Activation, starts_line: bool) -> None:
        """`activation.pc` is about to run. `starts_line` is when a line hook would be called."""

    def called(self, activation: Activation, is_tail: bool) -> None:
        """A Lua function or a native starts. A native's slots are its arguments."""

    def returning(self, activation: Activation, results: tuple[Value, ...]) -> None:
        """Its upvalues and variables are closed already."""

    def upvalue_closed(self, upvalue: Upvalue) -> None: ...

    def closing_variable(self, value: Value, error: tuple[Value, ...]) -> None:
        """`__close` is about to be called."""

    def caught(self, error: LuaError) -> None:
        """Before anything is closed. `frames.of_error` has the frames that it left."""

    def resumed(self, thread: Thread, arguments: tuple[Value, ...]) -> None: ...

    def left(self, thread: Thread, outcome: tuple[Value, ...]) -> None:
        """It yielded or ended. `outcome` is what `coroutine.resume` returns."""

    def collected(self, cycle: Cycle) -> None: ...

    def finalizing(self, subject: Collectable) -> None: ...


def active_hook(vm: Machine) -> Hook | None:
    thread = vm.thread
    return None if thread.in_hook else thread.hook


def hook_function(vm: Machine, thread: Thread) -> Value:
    functions = vm.registry.get(HOOKS_KEY)
    return functions.get(thread) if type(functions) is Table else None


@frames.role(frames.CALLS_HOOK)
def call_hook(vm: Machine, event: str, line: int | None = None) -> None:
    thread = vm.thread
    if (function := hook_function(vm, thread)) is None:
        return
    try:
        thread.in_hook = True
        vm.refresh_watching()
        vm.call(function, (event, line))
    finally:
        thread.in_hook = False
        vm.refresh_watching()
