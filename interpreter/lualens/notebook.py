"""Running cells: Lua chunks whose top-level locals outlive them."""

from collections.abc import Container, Hashable

from lualens.compiler import compile_cell
from lualens.compiler.bytecode import Prototype
from lualens.editing.origins import Cell
from lualens.editing.top_level import Run, RunningChunk, TopLevel
from lualens.gc.heap import State
from lualens.scalars import Value, from_text
from lualens.vm import calls, entry

EXPRESSION = "=expression"  # the name of its chunk


class Notebook:
    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.top_level = TopLevel(vm)
        self._cells: dict[Hashable, Cell] = {}

    def begin_run(self, identity: Hashable | None, chunk_name: str) -> None:
        """The chunks that run until `end_run` are one cell. With no identity it is a new one."""
        cell = Cell(chunk_name)
        if identity is not None:
            cell = self._cells.setdefault(identity, cell)
            cell.name, cell.can_run_again = chunk_name, True
        self.top_level.begin_run(cell)

    def end_run(self) -> Run:
        return self.top_level.end_run()

    def compile(
        self, source_text: str, chunk_name: str, declared_later: Container[str] = ()
    ) -> Prototype:
        """Raises LuaSyntaxError. The result must be the next chunk to run.

        As with `load`, the name `=In[3]` reads `In[3]` in messages. `declared_later` has the names
        of the top-level locals in the cell's chunks after this one.
        """
        scope = self.top_level.scope(declared_later)
        return compile_cell(from_text(source_text), from_text(chunk_name), self.vm.dialect, scope)

    def run(self, prototype: Prototype, *arguments: Value) -> tuple[Value, ...]:
        """Raises as `Machine.protect` does. The locals whose declarations ran stay."""
        return self._run(prototype, arguments, is_expression=False)

    def evaluate(self, expression_text: str) -> tuple[Value, ...]:
        """The values of an expression list, with the top-level locals in scope."""
        text, scope = from_text(expression_text), self.top_level.scope()
        prototype = compile_cell(text, EXPRESSION, self.vm.dialect, scope, expression_only=True)
        return self._run(prototype, (), is_expression=True)

    def variables(self) -> dict[str, Value]:
        """What each top-level name means at this instant."""
        frame = self.vm.notebook
        return {one.name: frame.value_of(one) for one in self.top_level.in_scope()}

    def _run(
        self, prototype: Prototype, arguments: tuple[Value, ...], is_expression: bool
    ) -> tuple[Value, ...]:
        vm, frame = self.vm, self.vm.notebook
        if frame.has_cell:
            raise RuntimeError("a cell is running already")

        def run_cell() -> tuple[Value, ...]:
            closure = vm.instantiate(prototype)
            frame.begin_cell(prototype, RunningChunk(self.top_level, prototype, is_expression))
            return calls.call_nested(vm, closure, arguments)

        return entry.run_for_host(vm, run_cell, is_cell=True)
