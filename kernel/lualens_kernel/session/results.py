"""Results and rich output: how Lua values become MIME bundles, and the `lualens` Lua module."""

from __future__ import annotations

import base64
import json
from typing import TYPE_CHECKING, Any, TypeAlias

from lualens.observe.values import literal
from lualens.scalars import Value, from_text, is_truthy, to_bytes, to_text
from lualens.stdlib.scratch import blocks, reserve_scratch
from lualens.vm.errors import LuaError
from lualens.vm.functions import Code
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_string,
    library_error,
)
from lualens.vm.table import Table
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.views.registry import VIEWS, Request

if TYPE_CHECKING:
    from lualens_kernel.session.session import Session

Bundle: TypeAlias = dict[str, Any]

MAX_RESULTS = 100
MAX_BUNDLE_BYTES = 20 * 2**20
PNG_SIGNATURE = "\x89PNG\r\n\x1a\n"
MEDIA_TYPES = {"application", "audio", "image", "text", "video"}
# A form is copied into the bundle, maybe twice, then into a message, then into its bytes.
COPIES_OF_A_FORM = 8
BYTES_PER_JSON_VALUE = 100
CONTROLS = bytes(range(32)) + b'"\\'
SHORTHANDS = {
    "html": "text/html",
    "markdown": "text/markdown",
    "latex": "text/latex",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def _is_mime_type(key: Value) -> bool:
    return type(key) is str and "/" in key and key.partition("/")[0] in MEDIA_TYPES


def _is_bundle(value: Value) -> bool:
    if type(value) is not Table or not any(value.items()):
        return False
    return all(_is_mime_type(key) for key, _ in value.items())


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def _is_json(mime: str) -> bool:
    return mime.endswith(("/json", "+json"))


def _is_text(mime: str) -> bool:
    return mime.startswith("text/") or mime.endswith(("+xml", "/javascript"))


def _bytes_to_send(mime: str, form: str) -> int:
    """At most how much Python holds while this form is on its way."""
    size = len(form) + 6 * len(mime)
    if _is_text(mime) or _is_json(mime):
        plain = sum(len(to_bytes(block).translate(None, CONTROLS)) for block in blocks(form))
        size += 5 * (len(form) - plain)  # Each of the others may be sent as \u0000.
    if _is_json(mime):
        size += sum(map(form.count, ",:[{")) * BYTES_PER_JSON_VALUE // COPIES_OF_A_FORM
    # One character outside ASCII can make Python spend four bytes on each.
    is_wide = not mime.isascii() or ((_is_text(mime) or _is_json(mime)) and not form.isascii())
    return size * COPIES_OF_A_FORM * (3 if is_wide else 1)


def _encode(mime: str, form: Value) -> Any:
    """One form, as Jupyter's messages carry it."""
    if mime == "image/png" and not form.startswith(PNG_SIGNATURE):
        raise UsageError("the image/png form must be the contents of a PNG file")
    if _is_json(mime):
        try:
            data = json.loads(to_text(form), parse_constant=_refuse_constant)
            json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the {mime} form is not valid JSON: {error}") from None
        return data
    if _is_text(mime):
        return to_text(form)
    return base64.b64encode(to_bytes(form)).decode()


def _bundle(forms: dict[str, Value]) -> Bundle:
    size = 0
    for mime, form in forms.items():
        if type(form) is not str:
            raise UsageError(f"the {to_text(mime)} form must be a string, not a {type_name(form)}")
        if len(form) > MAX_BUNDLE_BYTES:
            raise UsageError(f"the {to_text(mime)} form is over {MAX_BUNDLE_BYTES >> 20} MB")
        reserve_scratch(size := size + _bytes_to_send(mime, form))
    bundle = {to_text(mime): _encode(to_text(mime), form) for mime, form in forms.items()}
    if "image/svg+xml" in bundle and "text/html" not in bundle:
        # JupyterLab skips SVG in a notebook that is not trusted, but shows it as an HTML image.
        encoded = base64.b64encode(to_bytes(forms["image/svg+xml"])).decode()
        bundle["text/html"] = f'<img src="data:image/svg+xml;base64,{encoded}" alt="SVG image">'
    if "text/plain" not in bundle:
        first = next(iter(bundle))
        bundle["text/plain"] = bundle[first] if first.startswith("text/") else f"<{first}>"
    return bundle


class Presenter:
    """Shows one machine's values. Making it offers that machine `require "lualens"`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._vm = vm = session.vm
        self._presented: Bundle = {}
        self._presenting = vm.heap.new_native("show", self._present_natively())
        loader = vm.heap.new_native("lualens", lambda _fn, *_: self._module().open(vm))
        vm.registry.get("_PRELOAD").set(vm.heap, "lualens", loader)

    def bundle(self, values: tuple[Value, ...]) -> Bundle:
        """How these values look as a cell's result. It runs their __display and __tostring."""
        self._vm.protect(self._presenting, values)
        bundle, self._presented = self._presented, {}
        return bundle

    def _present_natively(self) -> Code:
        # A metamethod may start a collection, and only what a native holds is safe from it.
        def present(_: Native, *values: Value) -> Value:
            held: list[Value] = []
            self._presented = self._present(values, held)
            return ()

        return present

    def _present(self, values: tuple[Value, ...], held: list[Value]) -> Bundle:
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
                if not _is_bundle(forms):
                    raise UsageError('it must return a table such as {["text/html"] = "..."}')
                bundle = _bundle({"text/plain": from_text(texts[0]), **dict(forms.items())})
            except UsageError as error:
                complaints["__display"] = str(error)
        for event, complaint in complaints.items():
            self._session.warn(f"{event} failed, so the value is shown without it: {complaint}")
        return bundle

    def _show(self, bundle: Bundle, name: Value) -> None:
        self._session.output.display(bundle, None if name is None else check_string(name, 2))

    def _module(self) -> Library:
        session = self._session
        module = Library()

        def show_forms(forms: dict[str, Value], name: Value) -> Value:
            try:
                self._show(_bundle(forms), name)
            except UsageError as error:
                raise argument_error(1, from_text(str(error))) from None
            return ()

        def shorthand(mime: str) -> Code:
            def show(_: Native, form: Value = ABSENT, name: Value = None, *rest: Value) -> Value:
                return show_forms({mime: check_string(form, 1)}, name)

            return show

        for name, mime in SHORTHANDS.items():
            module.function(name)(shorthand(mime))

        @module.function("display")
        def display(_: Native, value: Value = ABSENT, name: Value = None, *rest: Value) -> Value:
            if _is_bundle(check_any(value, 1)):
                return show_forms(dict(value.items()), name)
            held: list[Value] = []
            self._show(self._present((value,), held), name)
            return ()

        @module.function("clear")
        def clear(_: Native, wait: Value = None, *rest: Value) -> Value:
            session.output.clear(wait=is_truthy(wait))
            return ()

        @module.function("draw")
        def draw(_: Native, view: Value = "upvalues", *values: Value) -> Value:
            views = [name for name in VIEWS if VIEWS[name].takes is not None]
            if view not in views:
                raise argument_error(1, f"one of {', '.join(map(literal, views))} expected")
            try:
                if session.output.admit_display():
                    session.pictures.draw(view, session.pictures.look(view, Request(values)))
            except UsageError as error:
                raise library_error(from_text(str(error))) from None
            return ()

        return module
