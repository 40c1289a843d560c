"""The panel's tree of variables. Only what is opened is read, and a large table in pages."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress, count, repeat
from operator import is_not
from typing import Final

from lualens.debugging.stack import Variable
from lualens.gc.heap import State
from lualens.messages import message, plural
from lualens.observe.values import is_identifier, show
from lualens.observe.wording import identity
from lualens.scalars import Value, to_text
from lualens.vm.functions import Closure
from lualens.vm.objects import Userdata
from lualens.vm.table import Table
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError
from lualens_kernel.session import inspecting
from lualens_kernel.session.output import Content
from lualens_kernel.session.pretty_print import PrettyPrinter

PAGE: Final = 100
_PREVIEWED_ENTRIES: Final = 8

Children = Callable[[], list[Content]]


class VariableTree:
    """Each reference is a number, good until `forget`. The collector knows nothing of them."""

    def __init__(self, machine: Callable[[], State]) -> None:
        self._machine = machine
        self._numbers = count(1)
        self._children: dict[int, Children] = {}
        self.listed: dict[str, Value] = {}  # by the name in the panel; the latest of each

    def forget(self) -> None:
        self._children, self.listed = {}, {}

    def reference(self, children: Children) -> int:
        self._children[number := next(self._numbers)] = children
        return number

    def children(self, reference: int) -> list[Content]:
        if reference not in self._children:
            raise UsageError(message("that variable is from before the program last ran"))
        return self._children[reference]()

    def variables(self, variables: Iterable[Variable], are_upvalues: bool = False) -> list[Content]:
        """Of several with one name, the panel can show only the one that the name means."""
        return [
            self.entry(to_text(name), one.value, inspecting.upvalue_state(one))
            if are_upvalues
            else self.entry(to_text(name), one.value)
            for name, one in {one.name: one for one in variables}.items()
        ]

    def entry(self, name: str, value: Value, note: str = "") -> Content:
        self.listed[name] = value
        reference = 0
        if type(value) is Table:
            reference = self.reference(partial(self._of_table, value))
        elif type(value) is Closure:
            reference = self.reference(partial(self._of_closure, value))
        elif type(value) is Userdata and value.meta is not None:
            reference = self.reference(partial(self._metatable, value))
        text = self._text(value) + (f"  ({note})" if note else "")
        return _node(name, text, type_name(value), reference)

    def _text(self, value: Value) -> str:
        vm = self._machine()
        shown = show(vm, value)
        if shown.family is None or shown.kind is None:
            return PrettyPrinter(vm, allowance=_PREVIEWED_ENTRIES).brief(value, 120)
        text = identity(shown.kind, shown.id)
        if type(value) is Table:
            return f"{text} {PrettyPrinter(vm, allowance=_PREVIEWED_ENTRIES).brief(value)}"
        return f"{text} ({shown.family.site})" if shown.family.site else text

    def _metatable(self, value: Table | Userdata) -> list[Content]:
        return [] if value.meta is None else [self.entry(message("(metatable)"), value.meta)]

    def _of_closure(self, closure: Closure) -> list[Content]:
        pairs = zip(closure.prototype.upvalues, closure.upvalues, strict=True)
        found = (Variable(one.name or "?", upvalue.value, None, upvalue) for one, upvalue in pairs)
        return self.variables(found, are_upvalues=True)

    def _of_table(self, table: Table) -> list[Content]:
        nodes = self._metatable(table)
        for keys, values in ((count(), table.array), (table.hash, table.hash.values())):
            nodes += self.fields(table, list(compress(keys, map(is_not, values, repeat(None)))))
        return nodes

    def fields(self, table: Table, keys: Sequence[Value]) -> list[Content]:
        """The entries, or if they are many, at most a page of ranges of them."""
        if len(keys) <= PAGE:
            return [self.entry(self._label(key), table.get(key)) for key in keys]
        size = PAGE
        while size * PAGE < len(keys):
            size *= PAGE
        nodes = []
        for start in range(0, len(keys), size):
            part = keys[start : start + size]
            name = f"{self._label(part[0])} … {self._label(part[-1])}"
            text = plural("{count} entry", "{count} entries", len(part))
            nodes.append(_node(name, text, "", self.reference(partial(self.fields, table, part))))
        return nodes

    def _label(self, key: Value) -> str:
        if is_identifier(key) and len(key) <= 120:
            return str(key)
        shown = show(self._machine(), key)
        return f"[{identity(shown.kind, shown.id) if shown.kind else self._text(key)}]"


def _node(name: str, text: str, kind: str, reference: int) -> Content:
    return {"name": name, "value": text, "type": kind, "variablesReference": reference}
