"""The calls in progress, through every resuming thread, and the variables that each can see."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.frames import Frame
from lualens.vm.functions import Closure
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State


class Variable(NamedTuple):
    name: str
    value: Value
    register: int | None = None  # of a local
    upvalue: Upvalue | None = None  # of a closure, or the open one that points at a local
    is_constant: bool = False
    is_upvalue: bool = False


class Level:
    """One call. Like its frame, it is true only until some Lua code runs."""

    def __init__(self, vm: State, thread: Thread, frame: Frame) -> None:
        self.vm = vm
        self.thread = thread
        self.frame = frame
        self.prototype = frame.prototype

    @property
    def is_cell(self) -> bool:
        return self.prototype is not None and self.prototype.cell is not None

    @cached_property
    def locals(self) -> list[Variable]:
        """In order of declaration. Of two with one name, the later hides the earlier."""
        frame = self.frame
        values, to_close, slots = frame.registers(), frame.registers_to_close(), frame.slots()
        captured = {}
        for upvalue in reversed(self.thread.open_upvalues) if slots else ():
            if upvalue.store is slots:
                captured[upvalue.position] = upvalue
            elif captured:
                break
        found = top_level(self.vm) if self.is_cell else []
        listed = {one.register for one in found}
        for local in frame.active_locals():
            if (number := local.register) not in listed and not local.name.startswith("("):
                where = number, captured.get(number)
                found.append(Variable(local.name, values[number], *where, number in to_close))
        return found

    @cached_property
    def upvalues(self) -> list[Variable]:
        return [] if self.prototype is None else upvalues_of(self.frame.function)

    @property
    def own_upvalues(self) -> list[Variable]:
        """Without an `_ENV` that only holds the globals."""
        return [v for v in self.upvalues if v.name != "_ENV" or v.value is not self.vm.globals]

    def scope(self) -> dict[str, Variable]:
        """What each name means here."""
        return {one.name: one for one in (*self.upvalues, *self.locals)}


def upvalues_of(closure: Closure) -> list[Variable]:
    pairs = zip(closure.prototype.upvalues, closure.upvalues, strict=True)
    return [
        Variable(one.name or "?", upvalue.value, upvalue=upvalue, is_upvalue=True)
        for one, upvalue in pairs
    ]


def top_level(vm: State) -> list[Variable]:
    """The notebook's top-level locals."""
    notebook = vm.notebook
    return [
        Variable(
            one.name,
            notebook.value_of(one),
            one.register,
            notebook.open_upvalue(one.register),
            one.attribute is not None,
        )
        for one in notebook.variables()
    ]


def levels(vm: State) -> Iterator[Level]:
    """From the innermost Lua function outwards. A coroutine's resumer comes below it."""
    return dropwhile(lambda level: level.prototype is None, _all_levels(vm))


def _all_levels(vm: State) -> Iterator[Level]:
    thread: Thread | None = vm.thread
    while thread is not None:
        for frame in frames.of_thread(vm, thread):
            is_host = frame.prototype is None and frame.caller is None and thread.resumer is None
            if not is_host:
                yield Level(vm, thread, frame)
        thread = thread.resumer
