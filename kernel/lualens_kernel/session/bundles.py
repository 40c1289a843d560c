"""A program's own forms of a value, checked and encoded as Jupyter's MIME bundles."""

from __future__ import annotations

import base64
import json
from typing import Any, TypeAlias

from lualens.scalars import Value, to_bytes, to_text
from lualens.stdlib.scratch import blocks, reserve_scratch
from lualens.vm.table import Table
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError

Bundle: TypeAlias = dict[str, Any]

MAX_BUNDLE_BYTES = 20 * 2**20
PNG_SIGNATURE = "\x89PNG\r\n\x1a\n"
MEDIA_TYPES = {"application", "audio", "image", "text", "video"}
# A form is copied into the bundle, maybe twice, then into a message, then into its bytes.
COPIES_OF_A_FORM = 8
BYTES_PER_JSON_VALUE = 100
CONTROLS = bytes(range(32)) + b'"\\'


def _is_mime_type(key: Value) -> bool:
    return type(key) is str and "/" in key and key.partition("/")[0] in MEDIA_TYPES


def is_bundle(value: Value) -> bool:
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


def bundle_of(forms: dict[str, Value]) -> Bundle:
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
