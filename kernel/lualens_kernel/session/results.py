"""Results: how Lua values become MIME bundles."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.messages import message, template
from lualens.numbers import parse_number
from lualens.scalars import Value, from_text, to_text
from lualens.vm.errors import LuaError
from lualens.vm.functions import Code
from lualens.vm.native import Native
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.session.bundles import Bundle, bundle_of, is_bundle
from lualens_kernel.session.pretty_print import WIDTH, Node, PrettyPrinter, fitted, quote

if TYPE_CHECKING:
    from lualens_kernel.session.session import Session

MAX_RESULTS = 100


class Presenter:
    """Shows one machine's values."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._vm = vm = session.vm
        self._presented: Bundle = {}
        self._presenting = vm.heap.new_native("show", self._present_natively())

    def bundle(self, values: tuple[Value, ...]) -> Bundle:
        """How these values look as a cell's result. It runs their __display and __tostring."""
        self._vm.protect(self._presenting, values)
        bundle, self._presented = self._presented, {}
        return bundle

    def _present_natively(self) -> Code:
        # A metamethod may start a collection, and only what a native holds is safe from it.
        def present(_: Native, *values: Value) -> Value:
            held: list[Value] = []
            self._presented = self.present(values, held)
            return ()

        return present

    def present(self, values: tuple[Value, ...], held: list[Value]) -> Bundle:
        """For a native, whose variable `held` keeps what is being shown from the collector."""
        metamethods = _Metamethods(self._session)
        printer = PrettyPrinter(self._vm, metamethods.own_text, held)
        nodes = printer.results(values[:MAX_RESULTS])
        if len(values) > MAX_RESULTS:
            nodes.append(Node("more", f"... {len(values) - MAX_RESULTS:,} more"))
        text = "\t".join(map(fitted, nodes))
        bundle = metamethods.own_bundle(values[0], text) if len(values) == 1 else None
        if bundle is None:
            bundle = {"text/plain": text}
            if any(node.size or _passes_for_another_type(node) for node in nodes):
                bundle["text/html"] = _as_html(printer, nodes)
        metamethods.warn()
        return bundle

    def tabulate(
        self, rows: Table, columns: list[Value] | None, most: int, held: list[Value]
    ) -> Bundle:
        from lualens_kernel.session import value_table, value_tree

        metamethods = _Metamethods(self._session)
        printer = PrettyPrinter(self._vm, metamethods.own_text, held)
        grid = value_table.read(printer, rows, columns, most)
        metamethods.warn()
        html = value_tree.output(value_table.as_html(grid))
        return {"text/plain": value_table.as_text(grid), "text/html": html}


def _passes_for_another_type(node: Node) -> bool:
    """Printed bare, this string could be taken for a number, a table or nothing at all."""
    text = node.text.strip()
    return (
        node.kind == "string"
        and len(text) <= WIDTH
        and "\n" not in text
        and (
            text in ("", "nil", "true", "false", "inf", "-inf", "nan", "-nan")
            or (text.startswith("{") and '"' not in text)  # JSON is better without escapes.
            or parse_number(from_text(text)) is not None
        )
    )


def _as_html(printer: PrettyPrinter, nodes: list[Node]) -> str:
    from lualens_kernel.session import value_table, value_tree

    if len(nodes) == 1 and nodes[0].table and value_table.is_tabular(nodes[0]):
        return value_tree.output(value_table.as_html(value_table.read(printer, nodes[0].table)))
    printer.open_objects(nodes)
    for node in filter(_passes_for_another_type, nodes):
        node.text = quote(from_text(node.text))
    return value_tree.output(value_tree.trees(nodes))


class _Metamethods:
    """How values show themselves. A faulty metamethod costs only its own way of showing one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._vm = session.vm
        self._complaints: dict[str, str] = {}

    def _ask(self, value: Value, event: str) -> Value:
        handler = self._vm.metafield(value, event)
        try:
            results = () if handler is None else self._vm.protect(handler, (value,))
        except LuaError as error:
            self._complaints.setdefault(event, to_text(error.message))
            return None
        return results[0] if results else None

    def own_text(self, value: Value) -> str | None:
        text = self._ask(value, "__tostring")
        if type(text) in (str, int, float):
            return text if type(text) is str else self._vm.tostring(text)
        if self._vm.metafield(value, "__tostring") is not None:
            self._complaints.setdefault("__tostring", "it must return a string")
        return None

    def own_bundle(self, value: Value, text: str) -> Bundle | None:
        if (forms := self._ask(value, "__display")) is None:
            return None
        try:
            if not is_bundle(forms):
                raise UsageError('it must return a table such as {["text/html"] = "..."}')
            return bundle_of({"text/plain": from_text(text), **dict(forms.items())})
        except UsageError as error:
            self._complaints["__display"] = str(error)
            return None

    def warn(self) -> None:
        for event, complaint in self._complaints.items():
            text = template("{event} failed, so the value is shown without it: {reason}")
            self._session.warn(message(text, event=event, reason=complaint))
