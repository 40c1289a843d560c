"""The Python stacks that coroutines run on. No Lua program can see any of this.

This is the only module that knows greenlet, and it is imported at a program's first resume.

A greenlet starts where its starter stands, in the C stack and in Python's count of frames. If
coroutines started each other's, a long line of them would walk off the end of the stack. So one
greenlet near the bottom, the launcher, starts them all.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType
from typing import Any, Final

from greenlet import GreenletExit, getcurrent, greenlet

from lualens.vm.interrupts import uninterruptible
from lualens.vm.memory import Memory
from lualens.vm.stacks import RUNNER_BYTES
from lualens.vm.thread import Runner, Thread

# A greenlet is slow to make, so one that has finished waits for another coroutine.
_MOST_IDLE: Final = 64


class _Discarded(BaseException):
    """Empties the stack of a suspended coroutine."""


class Runners:
    """`run` is a coroutine's whole life; `abandon` unwinds one that an interrupt or exit ends."""

    def __init__(
        self,
        run: Callable[[Thread], None],
        abandon: Callable[[BaseException], None],
        memory: Memory,
    ) -> None:
        self._run, self._abandon, self._memory = run, abandon, memory
        self.idle: list[Runner] = []
        self._launcher: Any = None
        self._starting: Any = None  # the thread to run. As an argument, it would be held for good

    def open(self, thread: Thread) -> None:
        """The host has called into Lua, and `thread` runs on the host's own stack."""
        thread.runner = getcurrent()
        self._launcher = greenlet(_launch)
        self._launcher.switch(thread.runner)

    def close(self) -> None:
        self._launcher = None
        self.idle.clear()

    def start(self, thread: Thread) -> None:
        """Give the thread a runner, and switch to it."""
        self._starting = thread
        if self.idle:
            thread.runner = self.idle.pop()
            thread.runner.switch()
        else:
            thread.runner = greenlet(self._serve, self._launcher.parent)
            self._launcher.switch(thread.runner)

    @staticmethod
    def discard(runner: Any) -> None:
        runner.throw(_Discarded(getcurrent()))

    @staticmethod
    def top_frame(runner: Any) -> FrameType | None:
        """Of a runner that is waiting."""
        return runner.gr_frame  # type: ignore[no-any-return]

    @uninterruptible
    def _serve(self) -> None:
        """The life of a greenlet. It ends by going back to its parent."""
        self._memory.add_overhead(RUNNER_BYTES)
        try:
            while (waiting := self._run_one()) is not None:
                if len(self.idle) >= _MOST_IDLE:
                    getcurrent().parent = waiting
                    return
                self.idle.append(getcurrent())
                waiting.switch()
        finally:
            self._memory.add_overhead(-RUNNER_BYTES)

    def _run_one(self) -> Any:
        """Returns the greenlet to go back to."""
        thread, self._starting = self._starting, None
        try:
            self._run(thread)
        except _Discarded as discarded:
            return discarded.args[0]
        except GreenletExit:
            return None
        except BaseException as stop:
            getcurrent().parent = thread.resumer.runner
            self._abandon(stop)
            raise
        return thread.resumer.runner


@uninterruptible
def _launch(host: greenlet) -> None:
    runner = host.switch()
    while True:
        runner = runner.switch()
