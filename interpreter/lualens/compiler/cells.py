"""What a notebook cell's top level adds to the compiling of a chunk.

A top-level local outlives its cell, so it need not take the next register. It has a *home* below
the cell's own registers if the cell's earlier run declared it, or if a slot has come free there.
Its value is worked out as usual, and then moved home.
"""

from collections import defaultdict
from typing import TYPE_CHECKING

from lualens.compiler.bytecode import CellLayout, CellScope, CellVariable, Prototype
from lualens.syntax import tree

if TYPE_CHECKING:
    from lualens.compiler.scopes import FunctionScope, Variable


def last_declarations(block: tree.Block) -> dict[str, int]:
    """The names of a block's own locals, each with the token that declares it last."""
    names: list[tree.Name] = []
    for node in block:
        if isinstance(node, tree.DeclareFunction) and not node.is_global:
            names.append(node.variable)
        elif isinstance(node, tree.Declare) and not node.is_global:
            names += [binding.variable for binding in node.bindings]
    return {name.name: name.token for name in names}


class CellTop:
    def __init__(self, scope: CellScope, block: tree.Block) -> None:
        self.scope = scope
        self.loop_end = 0  # the token of the last `goto` to a top-level label placed so far
        self._last = last_declarations(block)
        self._free = iter(scope.free)
        self._positions: dict[Variable, int] = {}
        self._again: set[int] = set()
        self._repeated: set[int] = set()
        self._inherited: dict[str, CellVariable] = {}
        self._globals: set[str] = set()
        self._uses: defaultdict[Prototype, dict[str, int | None]] = defaultdict(dict)

    def home(self, variable: "Variable", is_folded: bool) -> int | None:
        """Call once for each top-level local. None if it takes the next register, or needs none."""
        position = self._positions[variable] = len(self._positions)
        assert variable.token is not None
        if variable.token < self.loop_end:
            self._repeated.add(position)
        if variable.attribute == "close":
            return None  # closing goes by the order of registers
        earlier = self.scope.earlier(variable.name)
        is_last = self._last.get(variable.name) == variable.token
        if earlier is not None and is_last and position not in self._repeated:
            self._again.add(position)
            if earlier.register is not None and not is_folded:
                return earlier.register
        return None if is_folded else next(self._free, None)

    def note_use(self, function: "FunctionScope", name: str, variable: "Variable | None") -> None:
        """`variable` is None for a global."""
        position = None
        if variable is None:
            self._globals.add(name)
        else:
            position = self._positions.get(variable)
            if position is None:
                is_inherited = variable.block is None and variable.owner is not None
                if not is_inherited or (inherited := self.scope.find(name)) is None:
                    return
                self._inherited[name] = inherited
        while function.parent is not None and name not in self._uses[function.prototype]:
            self._uses[function.prototype][name] = position
            function = function.parent

    def layout(self, declared: list[CellVariable]) -> CellLayout:
        return CellLayout(
            self.scope.base,
            tuple(declared),
            tuple(self._inherited.values()),
            frozenset(self._globals),
            frozenset(self._again),
            frozenset(self._repeated),
            dict(self._uses),
        )
