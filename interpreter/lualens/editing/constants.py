"""An edit to a constant that other cells have folded.

A literal `<const>` has no register and no upvalue: its value is in the instructions of whoever uses
it. So those cells are compiled again, and their closures get the new instructions. Nothing is run.
The same serves when an edit turns a variable into such a constant, or back.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from lualens.compiler import compile_cell
from lualens.compiler.bytecode import CellScope, CellVariable, Prototype
from lualens.editing import replacing
from lualens.editing.origins import Chunk, Local, Origins, User, function_name
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm import upvalues
from lualens.vm.execution.routine import Routine
from lualens.vm.functions import Closure
from lualens.vm.objects import Site

if TYPE_CHECKING:
    from lualens.gc.heap import State


def compile_alike(one: CellVariable, other: CellVariable) -> bool:
    # To Python, 1 equals 1.0 and 0.0 equals -0.0.
    is_same_value = repr(one.constant) == repr(other.constant)
    return is_same_value and (one.register is None) == (other.register is None)


class Refolding:
    def __init__(self, vm: State, origins: Origins, constants: list[Local]) -> None:
        self._vm = vm
        self._origins = origins
        self._busy = replacing.in_mid_call(vm)
        self._closures: defaultdict[Chunk, list[Closure]] = defaultdict(list)
        for closure in replacing.reachable_closures(vm):
            if origin := origins.of.get(closure.prototype):
                self._closures[origin.chunk].append(closure)
        self._chunks = [*self._closures, *(one.chunk for one in constants if one.chunk)]

    def run(self) -> Iterator[User]:
        """Yields the name and the cell of each function or constant that keeps an old value."""
        needs = {
            chunk: [source for one in chunk.inherited if (source := one.current.chunk)]
            for chunk in self._chunks
        }
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError:  # cells that were run in an order that no file has
            order = list(needs)
        for chunk in order:
            seen = chunk.inherited.items()
            if not all(compile_alike(local.current.variable, then) for local, then in seen):
                yield from ((name, chunk.cell) for name in self._refold(chunk))

    def _refold(self, old: Chunk) -> Iterator[str | int]:
        chunk = replace(old, inherited={one: one.current.variable for one in old.inherited})
        scope = CellScope.of(chunk.inherited.values())
        try:
            main = compile_cell(
                old.text, old.name, self._vm.dialect, scope, expression_only=old.is_expression
            )
        except LuaSyntaxError:  # it assigns to what is now a constant
            yield from (function_name(closure.prototype) for closure in self._closures[old])
            return
        assert main.cell is not None
        self._origins.add(main, chunk)
        for declared, variable in zip(chunk.declared, main.cell.declared, strict=True):
            local = declared.current
            if local.chunk is old and variable.register is None:
                local.variable, local.chunk = variable, chunk
            elif local.chunk is old:
                yield variable.name  # its value would now have to be worked out by running
        routines = {one.prototype.span: one for one in _inside(Routine(self._vm, main))}
        for closure in self._closures[old]:
            routine = routines[closure.prototype.span]
            if _differs(closure.prototype, routine.prototype):
                if not self._update(closure, routine):
                    yield function_name(closure.prototype)

    def _update(self, closure: Closure, routine: Routine) -> bool:
        vm, old, new = self._vm, closure.prototype, routine.prototype
        if closure in self._busy:
            return False
        held = {
            one.name: upvalue for one, upvalue in zip(old.upvalues, closure.upvalues, strict=True)
        }
        uses = self._origins.of[new].uses
        for name, _, _ in new.upvalues:
            if name not in held:
                local = uses.get(name or "")
                register = local.current.variable.register if local else None
                if local is None or register is None or local.current not in vm.notebook.residents:
                    return False
                site = Site(new, new.line_defined, name)
                held[name] = upvalues.capture(vm, vm.notebook.slots, register, site)
        if any(one.in_stack for one in new.upvalues):
            # A listing should go on naming the registers that the variables really have.
            real = {one.name: one for one in old.upvalues if one.in_stack}
            new.upvalues[:] = [real.get(one.name, one) for one in new.upvalues]
        replacing.set_code(vm, closure, routine, [held[one.name] for one in new.upvalues])
        return True


def _inside(routine: Routine) -> Iterator[Routine]:
    for child in routine.children:
        yield child
        yield from _inside(child)


def _differs(old: Prototype, new: Prototype) -> bool:
    return (
        old.code != new.code
        or repr(old.constants) != repr(new.constants)
        or [one.name for one in old.upvalues] != [one.name for one in new.upvalues]
        or any(map(_differs, old.children, new.children))
    )
