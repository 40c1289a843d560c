"""A picture as Jupyter carries it: one `display_data`, whose metadata can draw it again.

The SVG goes inside HTML as an image, because JupyterLab skips `image/svg+xml` in a notebook that is
not trusted, and nbconvert would need Inkscape for it. The PNG is for LaTeX and plain viewers.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from lualens_kernel.errors import UsageError
from lualens_kernel.render.cards import Diagram, from_lists
from lualens_kernel.render.theme import escape
from lualens_kernel.render.words import headline, in_words

FORMAT_VERSION: Final = 1
_SMALLEST_SCALE: Final = 0.72  # a narrow window scrolls, rather than shrink the text further
_MAX_UNPACKED: Final = 64 * 2**20


@dataclass(frozen=True)
class Picture:
    view: str
    diagram: Diagram | None = None  # what SVG, PNG, PDF and DOT are made from
    text: str | None = None  # in place of the diagram's own words
    html: str | None = None  # in place of the diagram's image
    # Whatever else its exports need, as JSON. "snapshot" is what `.json` gives.
    extras: Mapping[str, Any] = field(default_factory=dict)

    def words(self) -> str:
        return self.text or (in_words(self.diagram) if self.diagram else self.view)

    def bundle(self) -> dict[str, str]:
        """The forms for `display_data`. Raises DrawingError."""
        forms = {"text/plain": self.words()}
        if self.html is not None:
            forms["text/html"] = self.html
        elif self.diagram is not None:
            forms |= _images(self.diagram)
        return forms

    def metadata(self) -> dict[str, Any]:
        packed = zlib.compress(json.dumps([self.diagram, self.extras]).encode())
        return {"lualens": {"view": self.view, "version": FORMAT_VERSION, "data": _base64(packed)}}

    @staticmethod
    def from_output(output: Mapping[str, Any]) -> "Picture":
        """The picture in a saved output, which has "data" and "metadata"."""
        saved = output["metadata"]["lualens"]
        try:
            if saved["version"] != FORMAT_VERSION:
                raise UsageError(
                    "this picture was saved by another version of lualens: run its cell again"
                )
            packed = base64.b64decode(saved["data"])
            lists, extras = json.loads(zlib.decompressobj().decompress(packed, _MAX_UNPACKED))
            forms = output.get("data", {})
            text, html = ("".join(forms.get(mime, "")) for mime in ("text/plain", "text/html"))
            diagram = None if lists is None else from_lists(lists)
            return Picture(str(saved["view"]), diagram, text or None, html or None, dict(extras))
        except (KeyError, TypeError, ValueError, zlib.error):
            raise UsageError("this picture's saved data is damaged: run its cell again") from None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _images(diagram: Diagram) -> dict[str, str]:
    from lualens_kernel.render.dot import to_dot
    from lualens_kernel.render.engine import has_fonts, laid_out

    with_png = has_fonts()
    with laid_out(to_dot(diagram)) as layout:
        svg = layout.svg()
        forms = {"image/png": _base64(layout.quick_png(svg))} if with_png else {}
    description = " ".join([f"{headline(diagram)}.", *(note.text for note in diagram.notes)])
    forms["text/html"] = (
        '<div class="mathjax_ignore" style="overflow-x:auto">'
        f'<img src="data:image/svg+xml;base64,{_base64(svg.text.encode())}" '
        f'alt="{escape(description)}" width="{svg.width}" style="max-width:100%;height:auto;'
        f'min-width:{round(svg.width * _SMALLEST_SCALE)}px;border-radius:4px"></div>'
    )
    return forms
