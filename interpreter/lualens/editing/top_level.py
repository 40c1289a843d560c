"""Which variable each top-level declaration is.

When a cell runs again, the locals of its earlier run stay on the stack but are out of scope, so
that the cell means what it meant the first time. Its last declaration of each name is then the
same variable, with a new value. Every other declaration is a new variable, and ends the one that it
shadows: nothing could name that one again, and the stack would grow for ever.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lualens.compiler.bytecode import CellScope, CellVariable, Prototype
from lualens.editing import replacing
from lualens.editing.constants import Refolding, compile_alike
from lualens.editing.origins import Addition, Cell, Chunk, Local, Origins, User
from lualens.vm import upvalues
from lualens.vm.interrupts import uninterruptible
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.gc.heap import State


@dataclass(eq=False)
class Run:
    """One run of a cell, which may be several chunks."""

    cell: Cell
    earlier: dict[str, Local] = field(default_factory=dict)  # not yet declared again
    uncovered: set[Local] = field(default_factory=set)  # what those were hiding
    used: set[Local] = field(default_factory=set)
    declares: dict[str, bool] = field(default_factory=dict)  # by name, whether it is to last
    reached_end: bool = False
    # What it did that functions from other cells may not have followed.
    new: dict[str, list[Local]] = field(default_factory=dict)  # with the locals they succeed
    earlier_as_globals: dict[str, None] = field(default_factory=dict)  # names that were its locals
    removed: list[Local] = field(default_factory=list)
    not_refolded: dict[str, list[User]] = field(default_factory=dict)


class TopLevel:
    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.frame = vm.notebook
        self.visible: dict[str, Local] = {}
        # The running chunk's locals that may yet go out of scope, or shadow others of its own.
        self.waiting: list[Local] = []
        self.origins = Origins()
        self.runs = [Run(Cell("=?"))]  # innermost last: a cell can run a file

    def scope(self, declared_later: Container[str] = ()) -> CellScope:
        """For the next chunk. Later chunks of its cell declare the names in `declared_later`."""

        def find(name: str) -> CellVariable | None:
            return local.variable if (local := self.visible.get(name)) else None

        def earlier(name: str) -> CellVariable | None:
            local = self.runs[-1].earlier.get(name)
            return local.variable if local and name not in declared_later else None

        return CellScope(find, self.frame.top, self.frame.free, earlier)

    def in_scope(self) -> list[CellVariable]:
        """Of two with one name, the later is meant."""
        shown = set(self.visible.values())
        visible = [one for one in self.frame.residents if one in shown]
        return [local.variable for local in (*visible, *self.waiting)]

    @uninterruptible
    def begin_run(self, cell: Cell) -> None:
        run = Run(cell, cell.locals, set(cell.hidden.values()))
        for name in run.earlier:
            del self.visible[name]
        for name, local in cell.hidden.items():
            self.visible[name] = local.cell.locals[name] = local
        cell.locals, cell.hidden = {}, {}
        self.runs.append(run)

    @uninterruptible
    def end_run(self) -> Run:
        """Deal with the earlier run's locals that no declaration has taken over."""
        run = self.runs[-1]
        try:
            for name, earlier in run.earlier.items():
                if (latest := run.cell.locals.get(name)) is not None:
                    self._merge(latest, earlier)
                elif run.reached_end and not run.declares.get(name):
                    self.frame.remove(earlier, upvalues.UNDECLARED)
                    run.removed.append(earlier)
                else:  # the run stopped short of its declaration
                    self.show(earlier)
        finally:
            self.runs.pop()
        return run

    def show(self, local: Local) -> None:
        """From now on its name means `local`."""
        run, name = self.runs[-1], local.variable.name
        shadowed = self.visible.get(name)
        self.visible[name] = run.cell.locals[name] = local
        if name not in run.earlier:
            lost = run.cell.lost.pop(name, None)
            run.new.setdefault(name, []).extend(filter(None, (shadowed, lost)))
        if shadowed is None:
            return
        if shadowed.cell is not run.cell:
            self._disown(shadowed)
            if shadowed in run.used or shadowed in run.uncovered:
                self._release_hidden(run.cell, name)
                run.cell.hidden[name] = shadowed
                return
            if run.cell.can_run_again:
                run.cell.replaced[name] = shadowed.cell
        self._end(shadowed)

    def forget(self, local: Local, reason: str) -> None:
        """The end of a local whose name has no other meaning."""
        self._disown(local)
        del self.visible[local.variable.name]
        self.frame.remove(local, reason)

    def _disown(self, local: Local) -> None:
        name, cell = local.variable.name, local.cell
        del cell.locals[name]
        self._release_hidden(cell, name)
        if cell.can_run_again:
            cell.lost[name] = local

    def _release_hidden(self, cell: Cell, name: str) -> None:
        if (hidden := cell.hidden.pop(name, None)) is not None:
            self._end(hidden)

    def _end(self, shadowed: Local) -> None:
        self.frame.remove(shadowed, upvalues.REDECLARED)
        shadowed.chunk = None  # or `local K <const> = K + 1` would keep each run's source

    def declare_again(self, local: Local, variable: CellVariable) -> None:
        before, local.variable = local.variable, variable
        if before.register != variable.register:
            self.frame.vacate(before.register, upvalues.REDECLARED)
            self.frame.add(local)
        if local.is_used_by_later_chunk and not compile_alike(before, variable):
            refolding = Refolding(self.vm, self.origins, list(self.visible.values()))
            self.runs[-1].not_refolded[variable.name] = list(refolding.run())

    def _merge(self, latest: Local, earlier: Local) -> None:
        """Make one variable of two, where the compiler could not tell which declaration is last.

        That is so in a loop made with `goto`, and when a run stops between two declarations.
        """
        frame, variable = self.frame, latest.variable
        source, home = variable.register, earlier.variable.register
        if source is not None and (shared := frame.open_upvalue(home)) is not None:
            upvalues.set_value(self.vm, shared, frame.slots[source])
            if (own := frame.open_upvalue(source)) is not None:
                replacing.redirect(self.vm, replacing.reachable_closures(self.vm), {own: shared})
            frame.remove(latest, upvalues.REDECLARED)
            variable = variable._replace(register=home)
        else:
            del frame.residents[latest]  # its slot passes to `earlier`
        latest.merged_into = self.visible[variable.name] = earlier
        earlier.cell.locals[variable.name], earlier.chunk = earlier, latest.chunk
        earlier.is_used_by_function |= latest.is_used_by_function
        earlier.is_used_by_later_chunk |= latest.is_used_by_later_chunk
        self.declare_again(earlier, variable)


class RunningChunk:
    """Hears from the notebook's frame as a chunk's declarations run."""

    def __init__(self, top_level: TopLevel, main: Prototype, is_expression: bool) -> None:
        assert main.cell is not None
        self._top_level = top_level
        self._layout = layout = main.cell
        self._run = run = top_level.runs[-1]
        self._in_scope = 0
        declared = [
            run.earlier[variable.name] if position in layout.again else Local(variable, run.cell)
            for position, variable in enumerate(layout.declared)
        ]
        inherited = {top_level.visible[variable.name]: variable for variable in layout.inherited}
        name, text = main.chunk_name or "", main.chunk_text or ""
        self._chunk = Chunk(run.cell, name, text, is_expression, inherited, declared)
        self._waiting = top_level.waiting = []
        top_level.origins.add(main, self._chunk)
        self._note_additions(main)
        run.declares.update((one.name, one.attribute != "close") for one in layout.declared)
        if run.cell.can_run_again:
            run.used.update(inherited)
            run.earlier_as_globals.update(
                dict.fromkeys(sorted(layout.global_names & run.earlier.keys()))
            )

    def _note_additions(self, main: Prototype) -> None:
        top_level = self._top_level
        for function in main.children:
            owner, _, member = (function.name or "").replace(":", ".").partition(".")
            if member and (local := top_level.visible.get(owner)) in self._chunk.inherited:
                if type(table := top_level.frame.value_of(local.variable)) is Table:
                    top_level.origins.additions[member] = Addition(self._run.cell, local, table.id)

    def keep(self, in_scope: int) -> None:
        top_level, layout, declared = self._top_level, self._layout, self._chunk.declared
        while self._in_scope > in_scope:
            self._in_scope -= 1
            top_level.frame.remove(self._waiting.pop(), upvalues.JUMP)
        while (position := self._in_scope) < in_scope:
            self._in_scope += 1
            local, variable = declared[position], layout.declared[position]
            is_derived = variable.register is None and bool(layout.inherited)
            local.chunk = self._chunk if is_derived else None
            if position in layout.again:
                top_level.declare_again(local, variable)
            else:
                top_level.frame.add(local)
            shadowed = top_level.visible.get(variable.name)
            # As in a file, what the chunk itself has declared stays until the chunk ends.
            if position in layout.repeated or shadowed in declared or self._waits(variable.name):
                self._waiting.append(local)
            else:
                self._show(local)

    def _waits(self, name: str) -> bool:
        return any(one.variable.name == name for one in self._waiting)

    def _show(self, local: Local) -> None:
        self._top_level.show(local)
        if self._run.earlier.get(local.variable.name) is local:
            del self._run.earlier[local.variable.name]

    def end(self) -> None:
        for local in self._waiting:
            self._show(local)
        self._waiting.clear()
        for local in self._chunk.declared[: self._in_scope]:
            if local.variable.attribute == "close" and local in self._top_level.frame.residents:
                self._top_level.forget(local, upvalues.END_OF_BLOCK)
