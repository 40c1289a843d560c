"""Running cells: Lua chunks whose top-level locals outlive them."""

from lualens.compiler import compile_cell
from lualens.compiler.bytecode import Prototype
from lualens.scalars import Value, from_text
from lualens.vm import calls, entry
from lualens.vm.machine import Machine


class Notebook:
    def __init__(self, vm: Machine) -> None:
        self.vm = vm

    def compile(self, source_text: str, chunk_name: str) -> Prototype:
        """Raises LuaSyntaxError. The result must be the next cell to run.

        As with `load`, the name `=In[3]` reads `In[3]` in messages.
        """
        return self._compile(source_text, chunk_name, expression_only=False)

    def run(self, prototype: Prototype, *arguments: Value) -> tuple[Value, ...]:
        """Raises as `Machine.protect` does. The locals whose declarations ran stay."""
        vm, frame = self.vm, self.vm.notebook
        if frame.has_cell:
            raise RuntimeError("a cell is running already")

        def run_cell() -> tuple[Value, ...]:
            closure = vm.instantiate(prototype)
            frame.begin_cell(prototype)
            return calls.call_nested(vm, closure, arguments)

        return entry.run_for_host(vm, run_cell, is_cell=True)

    def evaluate(self, expression_text: str) -> tuple[Value, ...]:
        """The values of an expression list, with the top-level locals in scope."""
        return self.run(self._compile(expression_text, "=expression", expression_only=True))

    def variables(self) -> dict[str, Value]:
        return dict(self.vm.notebook.named_values())

    def _compile(self, text: str, chunk_name: str, expression_only: bool) -> Prototype:
        return compile_cell(
            from_text(text),
            from_text(chunk_name),
            self.vm.dialect,
            list(self.vm.notebook.inherited.values()),
            expression_only=expression_only,
        )
