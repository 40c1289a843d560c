"""The panel's tree of variables. Only what is opened is read, and a large table in pages."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress, count, repeat
from operator import is_not
from typing import Final

from lualens.debugging.stack import Variable, upvalues_of
from lualens.gc.heap import State
from lualens.messages import message, plural
from lualens.observe.values import is_identifier, show
from lualens.observe.wording import identity, joined
from lualens.scalars import Value, to_text
from lualens.vm.functions import Closure
from lualens.vm.objects import Userdata
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.session import inspecting
from lualens_kernel.session.output import Content
from lualens_kernel.session.pretty_print import PrettyPrinter

PAGE: Final = 100
_PREVIEWED_ENTRIES: Final = 8
_LONGEST_TEXT: Final = 120

Children = Callable[[], list[Content]]


class VariableTree:
    """Each reference is a number, good until `forget`. The collector knows nothing of them."""

    def __init__(self, machine: Callable[[], State]) -> None:
        self._machine = machine
        self._numbers = count(1)
        self._children: dict[int, Children] = {}
        self.listed: dict[str, Value] = {}  # by the name in the panel

    def forget(self) -> None:
        self._children, self.listed = {}, {}

    def reference(self, children: Children) -> int:
        self._children[number := next(self._numbers)] = children
        return number

    def children(self, reference: int) -> list[Content]:
        if reference not in self._children:
            raise UsageError(message("that variable is from before the program last ran"))
        return self._children[reference]()

    def variables(self, variables: Iterable[Variable], owner: str = "") -> list[Content]:
        """Of several with one name, the panel can show only the one that the name means."""
        return [
            self.entry(to_text(name), one.value, owner, inspecting.upvalue_state(one))
            for name, one in {one.name: one for one in variables}.items()
        ]

    def entry(self, name: str, value: Value, owner: str = "", note: str = "") -> Content:
        """The panel asks for a picture by name alone, so a name that is taken gets its path."""
        path = joined(owner, name) if owner else name
        if owner and self.listed.get(name, value) is not value:
            name = path
        self.listed[name] = value
        reference = 0
        if type(value) is Table:
            reference = self.reference(partial(self._of_table, value, path))
        elif type(value) is Closure:
            reference = self.reference(lambda: self.variables(upvalues_of(value), path))
        elif type(value) is Userdata and value.meta is not None:
            reference = self.reference(partial(self._metatable, value, path))
        return _node(name, self._text(value) + (f"  ({note})" if note else ""), reference)

    def _text(self, value: Value) -> str:
        vm = self._machine()
        shown, printer = show(vm, value), PrettyPrinter(vm, allowance=_PREVIEWED_ENTRIES)
        if shown.family is None or shown.kind is None:
            return printer.brief(value, _LONGEST_TEXT)
        text = identity(shown.kind, shown.id)
        if type(value) is Table:
            return f"{text} {printer.brief(value)}"
        return f"{text} ({shown.family.site})" if shown.family.site else text

    def _metatable(self, value: Table | Userdata, path: str) -> list[Content]:
        return [] if value.meta is None else [self.entry(message("(metatable)"), value.meta, path)]

    def _of_table(self, table: Table, path: str) -> list[Content]:
        nodes = self._metatable(table, path)
        for keys, values in ((count(), table.array), (table.hash, table.hash.values())):
            present = list(compress(keys, map(is_not, values, repeat(None))))
            nodes += self.fields(table, present, path)
        return nodes

    def fields(self, table: Table, keys: Sequence[Value], path: str) -> list[Content]:
        """The entries, or if they are many, at most a page of ranges of them."""
        if len(keys) <= PAGE:
            return [self.entry(self._label(key), table.get(key), path) for key in keys]
        size = PAGE
        while size * PAGE < len(keys):
            size *= PAGE
        nodes = []
        for start in range(0, len(keys), size):
            part = keys[start : start + size]
            name = f"{self._label(part[0])} … {self._label(part[-1])}"
            text = plural("{count} entry", "{count} entries", len(part))
            nodes.append(_node(name, text, self.reference(partial(self.fields, table, part, path))))
        return nodes

    def _label(self, key: Value) -> str:
        if is_identifier(key) and len(key) <= _LONGEST_TEXT:
            return str(key)
        shown = show(self._machine(), key)
        if shown.family and shown.kind:
            return f"[{identity(shown.kind, shown.id)}]"
        return f"[{self._text(key)}]"


def _node(name: str, text: str, reference: int) -> Content:
    """It has no type: JupyterLab would show that in place of the value."""
    return {"name": name, "value": text, "variablesReference": reference}
