"""Opening the pictures that format 1 stored: finished cards or shapes, in English, as JSON lists.

They have no facts to draw again, so they stay as they were drawn. Their lists follow the order of
the fields in `render.cards` and `render.player`, where new fields therefore go last.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import convert

from lualens_kernel.render.cards import Diagram, Page
from lualens_kernel.render.forms import Drawing
from lualens_kernel.render.player.animation import Animation, Frame, Listing, Panel
from lualens_kernel.render.player.shapes import STYLES, Arrow, Box, Shape, Text


def read(view: str, data: bytes, forms: Mapping[str, Any]) -> tuple[Any, Drawing]:
    """Its JSON snapshot, if any, and its drawing."""
    lists, extras = json.loads(data)
    if view == "trace":
        summary, width, height, shapes, frames, listings, panels = extras["trace"]
        return None, Animation(
            *convert((summary, width, height), tuple[str, int, int]),
            list(map(_shape, shapes)),
            convert(frames, list[Frame]),
            convert(listings, list[Listing]),
            convert(panels, list[Panel]),
        )
    lists[Diagram._fields.index("chart")] = [bar[:2] for bar in Diagram(*lists).chart]
    diagram = convert(lists, Diagram)
    # Keys become names in DOT, and Graphviz can crash on a graph that it has only half read.
    keys = [one.key for one in diagram.cards] + [one.key for one in diagram.regions]
    keys += [end for arrow in diagram.arrows for end in (arrow.source, arrow.target)]
    if not all(re.fullmatch(r"[\w.-]+", key) for key in keys):
        raise ValueError("a key is not a name")
    text, html = ("".join(forms.get(mime, "")) for mime in ("text/plain", "text/html"))
    is_page = view in ("bytecode", "scopes") and text
    return extras.get("snapshot"), Page(diagram, text, html) if is_page else diagram


def _shape(fields: Sequence[Any]) -> Shape:
    kind: Any = Box if len(fields) == 6 else Text if isinstance(fields[2], str) else Arrow
    shape: Shape = convert(fields, kind)
    if not shape.color.replace("-", "").isalpha() or getattr(shape, "style", "code") not in STYLES:
        raise ValueError("unknown colour or style")
    return shape
