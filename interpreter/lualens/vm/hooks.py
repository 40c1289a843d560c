"""Lua's debug hooks.

While one is set, functions run one instruction at a time, in `execution.stepping`. While none is,
they cost nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.thread import Thread

# The registry's weak table from thread to hook function.
HOOKS_KEY: Final = "_HOOKKEY"


class Hook:
    """What `debug.sethook` asked for on one thread."""

    def __init__(self, mask: str, count: int) -> None:
        self.mask = "".join(event for event in "crl" if event in mask)  # call, return, line
        self.count = self.count_left = max(count, 0)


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
