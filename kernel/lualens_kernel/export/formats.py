"""A picture in each file format. Nothing here needs the machine that it was drawn from."""

import json
from collections.abc import Mapping
from typing import Any, Final

import msgspec

from lualens.messages import ENGLISH, in_language
from lualens.observe.costs import Costs
from lualens.observe.json_form import as_document
from lualens_kernel.errors import UsageError
from lualens_kernel.export import profiles
from lualens_kernel.render import forms
from lualens_kernel.render.cards import Page
from lualens_kernel.render.chart import Chart
from lualens_kernel.render.forms import DRAWN_FORMATS as DRAWN_FORMATS
from lualens_kernel.render.forms import PLAIN as PLAIN
from lualens_kernel.render.forms import Options as Options
from lualens_kernel.render.player.animation import Animation
from lualens_kernel.views.canvas import MachineFacts
from lualens_kernel.views.picture import Picture, using_saved_data

FORMATS: Final = (*DRAWN_FORMATS, "json", "html", "txt", "gif", "folded")


def formats_of(picture: Picture) -> tuple[str, ...]:
    has = dict.fromkeys(forms.formats_of(picture.drawing), True)
    has["json"] = not isinstance(picture.drawing, Animation)
    has["folded"] = isinstance(picture.facts, Costs)
    return tuple(filter(has.get, FORMATS))


def render(picture: Picture, format_name: str, options: Options = PLAIN) -> bytes:
    """Raises UsageError, which says why, if this picture has no such form."""
    check(picture, format_name)
    if format_name == "json":
        with in_language(ENGLISH):  # programs read it
            return json_bytes(_document(picture.redrawn()))
    if format_name == "folded":
        return profiles.as_folded(picture.facts).encode()
    return forms.render(picture.drawing, format_name, options)


def render_saved(output: Mapping[str, Any], format_name: str, options: Options = PLAIN) -> bytes:
    """From an output of a saved notebook whose metadata has the key "lualens"."""
    with using_saved_data():
        return render(Picture.from_output(output), format_name, options)


def json_bytes(document: object) -> bytes:
    return f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode()


def check(picture: Picture, format_name: str) -> None:
    if format_name not in (formats := formats_of(picture)):
        choices = ", ".join(f".{name}" for name in formats)
        raise UsageError(f"the {picture.view} view has no .{format_name} form; it has {choices}")


def _document(picture: Picture) -> object:
    if isinstance(picture.facts, MachineFacts) and picture.facts.seen.snapshot.collector:
        return as_document(picture.facts.seen.snapshot)
    if isinstance(picture.facts, Costs):
        return profiles.as_document(picture.facts)
    if isinstance(picture.facts, dict):  # as format 1 stored it
        return picture.facts
    drawing = picture.drawing
    if isinstance(drawing, Chart):
        return msgspec.to_builtins(drawing.plot)
    return _as_objects(drawing.diagram if isinstance(drawing, Page) else drawing)


def _as_objects(value: Any) -> Any:
    """A diagram as JSON, for the views that are not drawn from a snapshot."""
    if hasattr(value, "_asdict"):
        return {key: _as_objects(item) for key, item in value._asdict().items()}
    return list(map(_as_objects, value)) if isinstance(value, tuple) else value
