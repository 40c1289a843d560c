"""A picture in each file format. Nothing here needs the machine that it was drawn from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final

from lualens_kernel.errors import UsageError
from lualens_kernel.render.dot import to_dot
from lualens_kernel.render.engine import laid_out
from lualens_kernel.render.theme import DARK, LIGHT, Palette, escape
from lualens_kernel.views.picture import Picture

DRAWN_FORMATS: Final = ("svg", "png", "pdf", "dot")
FORMATS: Final = (*DRAWN_FORMATS, "json", "html", "txt", "gif")
SMALLEST_SCALE: Final = 0.25
LARGEST_SCALE: Final = 16
_PNG_SCALE: Final = 2


@dataclass(frozen=True)
class Options:
    dark: bool = False
    transparent: bool = False
    scale: float | None = None  # of a PNG or GIF
    step: int | None = None  # of a trace, in place of its storyboard

    def __post_init__(self) -> None:
        if self.scale is not None and not SMALLEST_SCALE <= self.scale <= LARGEST_SCALE:
            raise UsageError(f"the scale must be from {SMALLEST_SCALE} to {LARGEST_SCALE}")

    @property
    def palette(self) -> Palette:
        return DARK if self.dark else LIGHT


PLAIN: Final = Options()


def formats_of(picture: Picture) -> tuple[str, ...]:
    if picture.view == "trace":
        return (*DRAWN_FORMATS, "html", "txt", "gif")
    drawn = DRAWN_FORMATS if picture.diagram is not None else ()
    return (*drawn, "json", "html", "txt") if drawn else ("html", "txt")


def render(picture: Picture, format_name: str, options: Options = PLAIN) -> bytes:
    """Raises UsageError, which says why, if this picture has no such form."""
    _check(picture, format_name)
    if format_name == "txt":
        return f"{picture.words()}\n".encode()
    if picture.view == "trace":
        return _render_trace(picture, format_name, options)
    if format_name == "html":
        return _page(picture, options).encode()
    assert picture.diagram is not None
    if format_name == "json":
        return json_bytes(picture.extras.get("snapshot") or _as_objects(picture.diagram))
    dot = to_dot(picture.diagram, options.palette, transparent=options.transparent)
    if format_name == "dot":
        return dot.encode()
    with laid_out(dot, (options.scale or _PNG_SCALE) if format_name == "png" else 1) as layout:
        if format_name == "svg":
            return layout.svg().text.encode()
        return layout.png() if format_name == "png" else layout.pdf()


def render_saved(output: Mapping[str, Any], format_name: str, options: Options = PLAIN) -> bytes:
    """From an output of a saved notebook whose metadata has the key "lualens"."""
    picture = Picture.from_output(output)
    try:
        return render(picture, format_name, options)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError):
        raise UsageError("this picture's saved data is damaged: run its cell again") from None


def render_frames(
    picture: Picture, format_name: str, options: Options = PLAIN
) -> Iterator[tuple[str, bytes]]:
    """Each step of a trace, with its number padded so that the files sort."""
    from lualens_kernel.render.player import images

    if picture.view != "trace" or format_name not in DRAWN_FORMATS:
        raise UsageError("frames are the steps of a trace, as .svg, .png, .pdf or .dot files")
    digits = max(len(str(images.step_count(picture))), 2)
    scale = options.scale or _PNG_SCALE
    steps = images.stills(picture, format_name, options.palette, scale, options.transparent)
    return ((f"{number:0{digits}}", data) for number, data in enumerate(steps, 1))


def json_bytes(document: object) -> bytes:
    return f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode()


def _check(picture: Picture, format_name: str) -> None:
    if format_name not in (formats := formats_of(picture)):
        choices = ", ".join(f".{name}" for name in formats)
        raise UsageError(f"the {picture.view} view has no .{format_name} form; it has {choices}")


def _render_trace(picture: Picture, format_name: str, options: Options) -> bytes:
    from lualens_kernel.render.player import images

    palette = options.palette
    if format_name == "html":
        return images.page(picture, palette).encode()
    if format_name == "gif":
        return images.animation(picture, palette, options.scale or 1)
    scale = options.scale or _PNG_SCALE
    return images.still(picture, format_name, palette, scale, options.transparent, options.step)


def _page(picture: Picture, options: Options) -> str:
    palette = options.palette
    body = render(picture, "svg", options).decode() if picture.diagram else picture.html
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f"<title>{escape(picture.words().splitlines()[0])}</title>\n"
        f'<body style="background:{palette.paper};color:{palette.ink}">\n{body}</body>\n</html>\n'
    )


def _as_objects(value: Any) -> Any:
    """A diagram as JSON, for the views that are not drawn from a snapshot."""
    if hasattr(value, "_asdict"):
        return {key: _as_objects(item) for key, item in value._asdict().items()}
    return list(map(_as_objects, value)) if isinstance(value, tuple) else value
