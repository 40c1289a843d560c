"""A picture, and how a notebook stores it: in its output's metadata, as compressed JSON.

Format 2 is the view's facts, by key, from which the picture is drawn again.
"""

import base64
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

import msgspec

from lualens import messages
from lualens_kernel.errors import UsageError
from lualens_kernel.render.forms import Drawing
from lualens_kernel.views import format_1
from lualens_kernel.views.registry import VIEWS

FORMAT_VERSION: Final = 2
_DAMAGE: Final = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
_MAX_UNPACKED: Final = 64 * 2**20


class Picture(NamedTuple):
    view: str
    facts: Any  # of format 1, only its JSON snapshot, if it has one
    drawing: Drawing

    @staticmethod
    def of(view: str, facts: Any) -> "Picture":
        return Picture(view, facts, VIEWS[view].module.draw(facts))

    def redrawn(self) -> "Picture":
        """In the present language. Format 1 stored the drawing itself."""
        is_format_1 = self.facts is None or isinstance(self.facts, dict)
        return self if is_format_1 else Picture.of(self.view, self.facts)

    def metadata(self) -> dict[str, Any]:
        data = base64.b64encode(zlib.compress(msgspec.json.encode(self.facts))).decode()
        saved = {"view": self.view, "version": FORMAT_VERSION, "data": data}
        if messages.language != messages.ENGLISH:
            saved["language"] = messages.language
        return {"lualens": saved}

    @staticmethod
    def from_output(output: Mapping[str, Any]) -> "Picture":
        """The picture in a saved output, which has "data" and "metadata"."""
        saved = output["metadata"]["lualens"]
        with using_saved_data():
            view, version = saved["view"], saved["version"]
            if version not in (1, FORMAT_VERSION) or view not in VIEWS:
                raise UsageError("this picture was saved by a newer lualens: upgrade to open it")
            data = zlib.decompressobj().decompress(base64.b64decode(saved["data"]), _MAX_UNPACKED)
            if version == 1:
                return Picture(view, *format_1.read(view, data, output.get("data", {})))
            return Picture.of(view, msgspec.json.decode(data, type=VIEWS[view].module.Facts))


def language_of(output: Mapping[str, Any]) -> str:
    """That in which a saved picture was shown."""
    saved = output["metadata"]["lualens"]
    code = saved.get("language") if isinstance(saved, dict) else None
    return str(code) if code in messages.LANGUAGES else messages.ENGLISH


@contextmanager
def using_saved_data() -> Iterator[None]:
    """Damage to a saved picture may show only when it is drawn."""
    try:
        yield
    except (*_DAMAGE, AssertionError, RecursionError, zlib.error):
        raise UsageError("this picture's saved data is damaged: run its cell again") from None
