"""A picture in each file format. Nothing here needs the machine that it was drawn from."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, Final

from lualens_kernel.errors import UsageError
from lualens_kernel.render import forms
from lualens_kernel.render.forms import DRAWN_FORMATS as DRAWN_FORMATS
from lualens_kernel.render.forms import PLAIN as PLAIN
from lualens_kernel.render.forms import Options as Options
from lualens_kernel.views.picture import Picture

FORMATS: Final = (*DRAWN_FORMATS, "json", "html", "txt", "gif")


def formats_of(picture: Picture) -> tuple[str, ...]:
    drawn = forms.formats_of(picture.drawing)
    return tuple(one for one in FORMATS if one in drawn or (one == "json" and picture.diagram))


def render(picture: Picture, format_name: str, options: Options = PLAIN) -> bytes:
    """Raises UsageError, which says why, if this picture has no such form."""
    _check(picture, format_name)
    if format_name == "json":
        return json_bytes(picture.extras.get("snapshot") or _as_objects(picture.diagram))
    return forms.render(picture.drawing, format_name, options)


def render_saved(output: Mapping[str, Any], format_name: str, options: Options = PLAIN) -> bytes:
    """From an output of a saved notebook whose metadata has the key "lualens"."""
    with using_saved_data():
        return render(Picture.from_output(output), format_name, options)


@contextlib.contextmanager
def using_saved_data() -> Iterator[None]:
    """Damage to a saved picture may show only when it is drawn."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError):
        raise UsageError("this picture's saved data is damaged: run its cell again") from None


def render_frames(
    picture: Picture, format_name: str, options: Options = PLAIN
) -> Iterator[tuple[str, bytes]]:
    return forms.render_frames(picture.drawing, format_name, options)


def json_bytes(document: object) -> bytes:
    return f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode()


def _check(picture: Picture, format_name: str) -> None:
    if format_name not in (formats := formats_of(picture)):
        choices = ", ".join(f".{name}" for name in formats)
        raise UsageError(f"the {picture.view} view has no .{format_name} form; it has {choices}")


def _as_objects(value: Any) -> Any:
    """A diagram as JSON, for the views that are not drawn from a snapshot."""
    if hasattr(value, "_asdict"):
        return {key: _as_objects(item) for key, item in value._asdict().items()}
    return list(map(_as_objects, value)) if isinstance(value, tuple) else value
