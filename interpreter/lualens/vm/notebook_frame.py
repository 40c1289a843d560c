"""The frame at the bottom of the main thread, where a notebook's top-level locals live.

A cell's main function runs in this frame, with earlier cells' locals as its lowest registers. So
their upvalues stay open, and shared, from cell to cell.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from lualens.compiler.bytecode import CellVariable, Op, Prototype
from lualens.scalars import Value
from lualens.vm import upvalues
from lualens.vm.errors import LuaError
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.vm.machine import Machine


def _in_scope_at_labels(prototype: Prototype) -> Iterator[int]:
    """A top-level label that is jumped back to has a KEEP."""
    for pc, jump in enumerate(prototype.code):
        if jump.op is Op.JMP and jump.b < 0:
            target = prototype.code[pc + 1 + jump.b]
            if target.op is Op.KEEP:
                yield target.a


class NotebookFrame:
    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self.slots: list[Value] = []
        self.top = 0  # the slots below this one belong to top-level locals
        self.inherited: dict[str, CellVariable] = {}  # from earlier cells, in order of slot
        self._base = 0
        self._in_cell: tuple[CellVariable, ...] = ()
        self._in_scope = 0
        self._lasting = 0  # how many of the cell's own locals no `goto` can take out of scope again
        self.has_cell = False
        self._is_entered = False

    def variables(self) -> list[CellVariable]:
        return [*self.inherited.values(), *self._in_cell[: self._in_scope]]

    def named_values(self) -> list[tuple[str, Value]]:
        return [
            (name, constant if register is None else self.slots[register])
            for name, register, _, constant in self.variables()
        ]

    def open_count(self) -> int:
        """How many entries at the bottom of the open list are those of top-level locals."""
        open_list = self._vm.main_thread.open_upvalues
        count = len(open_list)
        while count and not (
            open_list[count - 1].store is self.slots and open_list[count - 1].position < self.top
        ):
            count -= 1
        return count

    def begin_cell(self, prototype: Prototype) -> None:
        assert prototype.cell is not None and prototype.cell.base == self.top
        self._in_cell = prototype.cell.declared
        self._lasting = min(_in_scope_at_labels(prototype), default=len(self._in_cell))
        self._base = self.top
        self.slots += [None] * (prototype.register_count - self.top)
        self.has_cell, self._is_entered = True, False

    def enter(self) -> list[Value]:
        """The registers for a cell's main function. `debug.getinfo` could hand it out again."""
        if self._is_entered:
            raise LuaError("a cell's main function can run only once")
        self._is_entered = True
        return self.slots

    @uninterruptible
    def keep(self, in_scope: int) -> None:
        """KEEP: that many of the cell's own top-level locals are in scope now.

        An earlier cell's local of the same name goes at once, unless a jump back can uncover it.
        """
        for variable in self._in_cell[self._in_scope : min(in_scope, self._lasting)]:
            if (replaced := self.inherited.pop(variable.name, None)) is not None:
                self._remove(replaced, upvalues.REDECLARED)
        self._in_scope = in_scope
        registers = (variable.register for variable in reversed(self._in_cell[:in_scope]))
        self.top = next((one + 1 for one in registers if one is not None), self._base)

    @uninterruptible
    def end_cell(self) -> None:
        """Keep the variables that are still visible, and close up the gaps between them."""
        for variable in self._in_cell[: self._in_scope]:
            if (shadowed := self.inherited.pop(variable.name, None)) is not None:
                self._remove(shadowed, upvalues.REDECLARED)
            if variable.attribute == "close":
                self._remove(variable, upvalues.END_OF_BLOCK)
            else:
                self.inherited[variable.name] = variable
        self._in_cell, self._in_scope, self.has_cell = (), 0, False
        registers = [one.register for one in self.inherited.values() if one.register is not None]
        if len(registers) < self.top:
            self._move_down(registers)
        self.top = len(registers)
        del self.slots[self.top :]

    def _move_down(self, registers: list[int]) -> None:
        moved_to = {register: place for place, register in enumerate(registers)}
        self.slots[:] = [self.slots[register] for register in registers]
        for upvalue in self._vm.main_thread.open_upvalues:
            upvalue.position = moved_to[upvalue.position]
        for name, variable in self.inherited.items():
            if variable.register is not None and moved_to[variable.register] != variable.register:
                self.inherited[name] = variable._replace(register=moved_to[variable.register])

    def _remove(self, variable: CellVariable, reason: str) -> None:
        if variable.register is None:
            return
        open_list = self._vm.main_thread.open_upvalues
        for place, upvalue in enumerate(open_list):
            if upvalue.store is self.slots and upvalue.position == variable.register:
                upvalues.close(self._vm, open_list.pop(place), reason)
                break
        self.slots[variable.register] = None
