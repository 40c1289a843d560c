"""The frame at the bottom of the main thread, where a notebook's top-level locals live.

A cell's main function runs in this frame, with earlier cells' locals as its lowest registers. So
their upvalues stay open, and shared, from cell to cell. A variable never changes slot. The slot of
one that leaves is free for a later declaration. Who comes and goes is up to `lualens.editing`.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from typing import TYPE_CHECKING, Protocol

from lualens.compiler.bytecode import CellVariable, Prototype
from lualens.scalars import Value
from lualens.vm import upvalues
from lualens.vm.errors import LuaError
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.vm.machine import Machine


class Resident(Protocol):
    """A top-level local. Two may have one name, and the later then hides the earlier."""

    variable: CellVariable


class RunningCell(Protocol):
    def keep(self, in_scope: int) -> None:
        """That many of the cell's own top-level locals are in scope now."""

    def end(self) -> None: ...


class NotebookFrame:
    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self.slots: list[Value] = []
        self.top = 0  # the slots below this one belong to top-level locals, or are free
        self.free: list[int] = []  # in order
        self.owners: dict[int, Resident] = {}
        self.residents: dict[Resident, None] = {}  # in order of declaration, constants too
        self._cell: RunningCell | None = None
        self._base = 0
        self._homes: list[int] = []
        self._is_entered = False

    @property
    def has_cell(self) -> bool:
        return self._cell is not None

    def variables(self) -> list[CellVariable]:
        """Exactly those that exist at this instant, also in the middle of a cell."""
        return [resident.variable for resident in self.residents]

    def value_of(self, variable: CellVariable) -> Value:
        return variable.constant if variable.register is None else self.slots[variable.register]

    def named_values(self) -> list[tuple[str, Value]]:
        return [(variable.name, self.value_of(variable)) for variable in self.variables()]

    def open_count(self) -> int:
        """How many entries at the bottom of the open list are those of top-level locals."""
        return self._place(self.top)

    def open_upvalue(self, register: int | None) -> upvalues.Upvalue | None:
        if register is None or (place := self._place(register)) == self._place(register + 1):
            return None
        return self._vm.main_thread.open_upvalues[place]

    def _place(self, register: int) -> int:
        def is_not_below(upvalue: upvalues.Upvalue) -> bool:
            return upvalue.store is not self.slots or upvalue.position >= register

        return bisect_left(self._vm.main_thread.open_upvalues, True, key=is_not_below)

    # Variables

    def add(self, resident: Resident) -> None:
        """Its value is in its slot already."""
        self.residents[resident] = None
        if (register := resident.variable.register) is not None:
            self.owners[register] = resident
            place = bisect_left(self.free, register)
            if self.free[place : place + 1] == [register]:
                del self.free[place]
            self.top = max(self.top, register + 1)

    def remove(self, resident: Resident, reason: str) -> None:
        del self.residents[resident]
        self.vacate(resident.variable.register, reason)

    def vacate(self, register: int | None, reason: str) -> None:
        if register is None:
            return
        if (upvalue := self.open_upvalue(register)) is not None:
            del self._vm.main_thread.open_upvalues[self._place(register)]
            upvalues.close(self._vm, upvalue, reason)
        self.slots[register] = None
        if self.owners.pop(register, None) is not None:
            insort(self.free, register)
            self._lower_top()

    def _lower_top(self) -> None:
        while self.top > self._base and self.top - 1 not in self.owners:
            self.top -= 1
        del self.free[bisect_left(self.free, self.top) :]
        if self._cell is None:
            del self.slots[self.top :]

    # Running a cell

    @uninterruptible
    def begin_cell(self, prototype: Prototype, cell: RunningCell) -> None:
        assert prototype.cell is not None and prototype.cell.base == self.top
        self._cell, self._base, self._is_entered = cell, self.top, False
        registers = (variable.register for variable in prototype.cell.declared)
        self._homes = [one for one in registers if one is not None and one < self.top]
        self.slots += [None] * (prototype.register_count - self.top)

    def enter(self) -> list[Value]:
        """The registers for a cell's main function. `debug.getinfo` could hand it out again."""
        if self._is_entered:
            raise LuaError("a cell's main function can run only once")
        self._is_entered = True
        return self.slots

    @uninterruptible
    def keep(self, in_scope: int) -> None:
        """KEEP."""
        assert self._cell is not None
        self._cell.keep(in_scope)

    @uninterruptible
    def end_cell(self) -> None:
        if self._cell is None:
            return
        self._cell.end()
        for register in self._homes:
            if register not in self.owners:  # its declaration was cut short
                self.vacate(register, upvalues.ERROR)
        self._cell, self._base = None, 0
        self._lower_top()
