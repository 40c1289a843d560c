"""When to stop, and how to go on.

Breakpoints are probes, so code between them runs translated. Stepping over or out probes every line
of the functions that are in mid-call, and stops in one of those very calls: whatever they call runs
at full speed. Only stepping in and pausing follow instructions, as far as the next line.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Final, Protocol

from lualens.compiler.bytecode import Prototype
from lualens.debugging.evaluation import Evaluator
from lualens.debugging.stack import Level, levels
from lualens.scalars import Value, is_truthy
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm import probes
from lualens.vm.errors import LuaError
from lualens.vm.events import Listener
from lualens.vm.frames import SteppedFrame
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.gc.heap import State
    from lualens.vm.execution.stepping import Activation

MOST_LEVELS: Final = 1000


class Reason(StrEnum):
    BREAKPOINT = "breakpoint"
    STEP = "step"
    PAUSE = "pause"
    ERROR = "exception"


class Resume(StrEnum):
    CONTINUE = "continue"
    INTO = "into"  # to the next line that runs, anywhere
    OVER = "over"  # to the next line of this call or one of those below it
    OUT = "out"  # to the next line of one of those below it


@dataclass
class Stop:
    """The machine stands still while a front end has one of these."""

    debugger: Debugger
    reason: Reason
    error: LuaError | None = None  # that it has stopped for
    faulty_condition: str = ""  # the message, as a Lua string, if that is why it has stopped
    chosen: int = 0  # the level that a step starts from

    def levels(self) -> list[Level]:
        """Innermost first. Ask again after running any Lua."""
        return list(islice(levels(self.debugger.vm), MOST_LEVELS))

    def evaluate(self, level: Level, text: str) -> tuple[Value, ...]:
        return self.debugger.evaluator.evaluate(level, text)


class FrontEnd(Protocol):
    lasts_one_run: bool

    def breakpoints_in(self, prototype: Prototype) -> Mapping[int, str]:
        """The lines of its chunk that have one, each with its condition as a Lua string, or ""."""

    def stopped(self, stop: Stop) -> Resume:
        """Returns when the program is to go on. It is called on the thread that runs Lua."""


class Debugger(Listener):
    """One machine has at most one. Another thread may call `attach`, `refresh` and `pause`."""

    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.evaluator = Evaluator(vm)
        self.front: FrontEnd | None = None
        self.stops_at_caught = self.stops_at_uncaught = False
        self.stop: Stop | None = None
        self._is_busy = False  # stopped, or running Lua that is no part of the program
        self._follower = _NextLine(self)
        self._awaited: set[object] = set()  # the calls that a step over or out ends in
        self._awaited_code: set[Prototype | None] = set()

    def move_to(self, vm: State) -> None:
        """The machine has been replaced."""
        self.cancel_step()
        probes.set_lines(self.vm, None)
        self.vm, self.evaluator = vm, Evaluator(vm)
        self.refresh()

    def attach(self, front: FrontEnd | None) -> None:
        self.front = front
        if front is None:
            self.stops_at_caught = self.stops_at_uncaught = False
            self.cancel_step()
        self.refresh()

    def end_run(self) -> None:
        """The host has finished a cell. A step that has not ended by now never does."""
        self.cancel_step()
        if self.front is not None and self.front.lasts_one_run:
            self.attach(None)

    def refresh(self) -> None:
        """The breakpoints have changed."""
        probes.set_lines(self.vm, None if self.front is None else self)

    def pause(self, reason: Reason = Reason.PAUSE) -> None:
        """Stop at the next line that runs."""
        self._follower.reason = reason
        self.vm.add_listener(self._follower)

    @uninterruptible
    def cancel_step(self) -> None:
        self.vm.remove_listener(self._follower)
        if self._awaited:
            self._awaited, self._awaited_code = set(), set()
            self.refresh()

    @contextmanager
    def without_stops(self) -> Iterator[None]:
        """A step that is under way ends at the first line after this."""
        was_busy = self._is_busy
        try:
            self._is_busy = True
            yield
        finally:
            self._is_busy = was_busy

    # What the machine asks and tells.

    def probed_lines(self, prototype: Prototype) -> frozenset[int]:
        if prototype in self._awaited_code:
            return frozenset(prototype.lines)
        lines = self.front.breakpoints_in(prototype) if self.front else {}
        return frozenset(lines.keys() & prototype.lines if lines else ())

    @uninterruptible
    def reached_line(self, activation: Activation) -> None:
        if self._is_busy or (front := self.front) is None:
            return
        prototype = activation.function.prototype
        condition = front.breakpoints_in(prototype).get(prototype.lines[activation.pc])
        stop = None if condition is None else self._stop_if(condition, activation)
        if stop is None and activation.identity in self._awaited:
            stop = Stop(self, Reason.STEP)
        if stop is not None:
            self.stop_now(stop)
            self._follower.has_stopped_here = self._follower in self.vm.followers

    def failed(self, error: LuaError, is_caught: bool) -> None:
        is_wanted = self.stops_at_caught if is_caught else self.stops_at_uncaught
        if is_wanted and not error.has_left_coroutine:
            self.stop_now(Stop(self, Reason.ERROR, error))

    def _stop_if(self, condition: str, activation: Activation) -> Stop | None:
        if not condition:
            return Stop(self, Reason.BREAKPOINT)
        try:
            with self.without_stops():
                level = Level(self.vm, self.vm.thread, SteppedFrame(activation))
                values = self.evaluator.evaluate(level, condition)
        except (LuaError, LuaSyntaxError) as error:
            return Stop(self, Reason.BREAKPOINT, faulty_condition=error.message)
        return Stop(self, Reason.BREAKPOINT) if values and is_truthy(values[0]) else None

    @uninterruptible
    def stop_now(self, stop: Stop) -> None:
        """What is evaluated at a stop does not stop."""
        front = self.front
        if self._is_busy or front is None or next(levels(self.vm), None) is None:
            return
        self.cancel_step()
        self._follower.has_stopped_here = False
        try:
            self._is_busy, self.stop = True, stop
            resume = front.stopped(stop)
        finally:
            self._is_busy, self.stop = False, None
        if resume is Resume.INTO:
            self.pause(Reason.STEP)
        elif resume is not Resume.CONTINUE:
            for level in islice(levels(self.vm), stop.chosen + (resume is Resume.OUT), None):
                self._awaited.add(level.frame.identity)
                self._awaited_code.add(level.prototype)
            self.refresh()


class _NextLine(Listener):
    follows_instructions = True

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self.reason = Reason.STEP
        self.has_stopped_here = False  # a probe has, at the instruction that comes next

    def before_instruction(self, activation: Activation, starts_line: bool) -> None:
        if self.has_stopped_here:
            self.has_stopped_here = False
        elif starts_line:
            self._debugger.stop_now(Stop(self._debugger, self.reason))
