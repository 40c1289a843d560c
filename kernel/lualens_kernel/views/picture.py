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
from lualens_kernel.render.cards import Diagram, Page, from_lists
from lualens_kernel.render.forms import Drawing, in_words
from lualens_kernel.render.player import animation
from lualens_kernel.render.player.animation import Animation

FORMAT_VERSION: Final = 1
_MAX_UNPACKED: Final = 64 * 2**20


@dataclass(frozen=True)
class Picture:
    view: str
    diagram: Diagram | None = None  # what SVG, PNG, PDF and DOT are made from
    text: str | None = None  # in place of the diagram's own words
    html: str | None = None  # in place of the diagram's image
    # Whatever else its exports need, as JSON. "snapshot" is what `.json` gives.
    extras: Mapping[str, Any] = field(default_factory=dict)

    @property
    def drawing(self) -> Drawing:
        if self.diagram is None:
            try:
                saved = self.extras["trace"]
                return saved if isinstance(saved, Animation) else animation.from_lists(saved)
            except (KeyError, TypeError, ValueError, IndexError):
                raise UsageError("this trace's saved data is damaged: run its cell again") from None
        if self.view in ("bytecode", "scopes") and self.text and self.html:
            return Page(self.diagram, self.text, self.html)
        return self.diagram

    def words(self) -> str:
        return self.text or in_words(self.drawing)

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
