"""Pictures for a terminal.

`jupyter console` hands every PNG to an image viewer in place of printing its words, and it ignores
updates. So a client that may be that console gets the words, and then the whole picture as an
update of them. A client that was mistaken for it applies the update, and loses nothing.
The Qt console ignores updates too, so the words come with an SVG, which only a terminal skips.
"""

import base64
import os
import struct

from lualens_kernel.session.output import Content


def messages_for(request: Content, kind: str, content: Content) -> list[tuple[str, Content]]:
    """What to send for one output of the cell that `request` runs."""
    is_picture = kind == "display_data" and "lualens" in content["metadata"]
    if not (is_picture and "image/png" in content["data"] and _may_be_a_terminal(request)):
        return [(kind, content)]
    transient = content.get("transient") or {"display_id": os.urandom(16).hex()}
    forms = content["data"]
    first = {"text/plain": forms["text/plain"], "image/svg+xml": _as_svg(forms["image/png"])}
    return [
        ("display_data", {"data": first, "metadata": {}, "transient": transient}),
        ("update_display_data", {**content, "transient": transient}),
    ]


def _may_be_a_terminal(request: Content) -> bool:
    """A notebook names its cell, and a batch run has nobody to ask for input."""
    return "cellId" not in request["metadata"] and bool(request["content"].get("allow_stdin"))


def _as_svg(png: str) -> str:
    width, height = struct.unpack_from(">II", base64.b64decode(png[:32]), 16)
    size = f'width="{width}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'{size}><image {size} xlink:href="data:image/png;base64,{png}"/></svg>'
    )
