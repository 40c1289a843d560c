"""The greenlets that coroutines run in. No Lua program can see any of this.

A greenlet starts where its starter stands, in the C stack and in Python's count of frames. If
coroutines started each other's, a long line of them would walk off the end of the stack. So one
greenlet near the bottom, the launcher, starts them all.
"""

from __future__ import annotations

from typing import Any, Final

from greenlet import getcurrent, greenlet

from lualens.vm.interrupts import uninterruptible

# A greenlet is slow to make, so one that has finished waits for another coroutine.
MOST_IDLE: Final = 64
# A greenlet takes several times the memory of real Lua's thread. This much more for each counts
# towards the heap's limit, though not in `collectgarbage("count")`.
EXTRA_BYTES: Final = 2048


class Runners:
    def __init__(self) -> None:
        self.idle: list[greenlet] = []
        self.count = 0  # idle or not
        self.launcher: Any = None  # switch to it with a new greenlet and its argument
        self._entries = 0

    def enter(self) -> None:
        """The host calls into Lua."""
        if not self._entries:
            self.launcher = greenlet(_launch)
            self.launcher.switch(getcurrent())
        self._entries += 1

    def leave(self) -> None:
        self._entries -= 1
        if not self._entries:
            self.launcher = None
            self.idle.clear()


@uninterruptible
def _launch(host: greenlet) -> None:
    runner, argument = host.switch()
    while True:
        runner, argument = runner.switch(argument)
