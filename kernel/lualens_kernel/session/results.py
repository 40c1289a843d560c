"""Results: how Lua values become MIME bundles."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.scalars import Value, from_text, to_text
from lualens.vm.errors import LuaError
from lualens.vm.functions import Code
from lualens.vm.native import (
    Native,
)
from lualens_kernel.errors import UsageError
from lualens_kernel.session.bundles import Bundle, bundle_of, is_bundle
from lualens_kernel.session.pretty_print import PrettyPrinter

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
        vm = self._vm
        complaints: dict[str, str] = {}

        def ask(value: Value, event: str) -> Value:
            """A faulty metamethod should cost only its own way of showing the value."""
            handler = vm.metafield(value, event)
            try:
                results = () if handler is None else vm.protect(handler, (value,))
            except LuaError as error:
                complaints.setdefault(event, to_text(error.message))
                return None
            return results[0] if results else None

        def own_text(value: Value) -> str | None:
            text = ask(value, "__tostring")
            if type(text) in (str, int, float):
                return text if type(text) is str else vm.tostring(text)
            if vm.metafield(value, "__tostring") is not None:
                complaints.setdefault("__tostring", "it must return a string")
            return None

        printer = PrettyPrinter(vm, own_text, held)
        texts = [printer.result(value) for value in values[:MAX_RESULTS]]
        if len(values) > MAX_RESULTS:
            texts.append(f"... {len(values) - MAX_RESULTS:,} more")
        bundle = {"text/plain": "\t".join(texts)}
        if len(values) == 1 and (forms := ask(values[0], "__display")) is not None:
            try:
                if not is_bundle(forms):
                    raise UsageError('it must return a table such as {["text/html"] = "..."}')
                bundle = bundle_of({"text/plain": from_text(texts[0]), **dict(forms.items())})
            except UsageError as error:
                complaints["__display"] = str(error)
        for event, complaint in complaints.items():
            self._session.warn(f"{event} failed, so the value is shown without it: {complaint}")
        return bundle
