"""A trace as a picture of the notebook, and as files."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Final

from lualens_kernel.errors import UsageError
from lualens_kernel.render.engine import has_fonts, laid_out
from lualens_kernel.render.player import sheets
from lualens_kernel.render.player.animation import Animation, from_lists
from lualens_kernel.render.player.page import output
from lualens_kernel.render.player.page import page as player_page
from lualens_kernel.render.player.shapes import Drawing, colors, to_dot, to_svg
from lualens_kernel.render.player.storyboard import in_words
from lualens_kernel.render.theme import DARK, LIGHT, Palette
from lualens_kernel.views.picture import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

_STEP_MILLISECONDS: Final = 1500
_LAST_STEP_MILLISECONDS: Final = 4000
_MAX_ANIMATION_PIXELS: Final = 600_000_000
_PRINTED_PANELS: Final = 3  # what fits on a page


@dataclass(frozen=True)
class TracePicture(Picture):
    def bundle(self) -> dict[str, str]:
        """With the best of the storyboard as a PNG, for LaTeX and plain viewers."""
        forms = super().bundle()
        if has_fonts():
            animation = film_of(self)
            best = [panel for panel in animation.panels if panel.rank < _PRINTED_PANELS]
            sheet = sheets.storyboard_sheet(animation._replace(panels=best))
            buffer = io.BytesIO()
            _few_colors(sheet, LIGHT, 1, shades=2).save(buffer, "PNG", optimize=True)
            forms["image/png"] = base64.b64encode(buffer.getvalue()).decode()
        return forms


def picture_of(animation: Animation) -> Picture:
    return TracePicture("trace", None, in_words(animation), output(animation), {"trace": animation})


def film_of(picture: Picture) -> Animation:
    try:
        saved = picture.extras["trace"]
        animation = saved if isinstance(saved, Animation) else from_lists(saved)
    except (KeyError, TypeError, ValueError, IndexError):
        raise UsageError("this trace's saved data is damaged: run its cell again") from None
    return animation


def step_count(picture: Picture) -> int:
    return len(film_of(picture).frames)


def page(picture: Picture, palette: Palette = LIGHT) -> str:
    return player_page(film_of(picture), dark=palette is DARK)


def still(
    picture: Picture,
    format_name: str,
    palette: Palette = LIGHT,
    scale: float = 1,
    transparent: bool = False,
    step: int | None = None,
) -> bytes:
    """The storyboard, or the step of that number, as svg, png, pdf or dot."""
    animation = film_of(picture)
    if step is None:
        sheet = sheets.storyboard_sheet(animation)
    elif 1 <= step <= len(animation.frames):
        sheet = next(islice(sheets.step_sheets(animation), step - 1, None))
    else:
        raise UsageError(f"this trace has steps 1 to {len(animation.frames)}, and no step {step}")
    return _render(sheet, format_name, palette, scale, transparent)


def stills(
    picture: Picture,
    format_name: str,
    palette: Palette = LIGHT,
    scale: float = 1,
    transparent: bool = False,
) -> Iterator[bytes]:
    """Every step, in order."""
    for sheet in sheets.step_sheets(film_of(picture)):
        yield _render(sheet, format_name, palette, scale, transparent)


def animation(picture: Picture, palette: Palette = LIGHT, scale: float = 1) -> bytes:
    animation = film_of(picture)
    count, (width, height, _) = len(animation.frames), next(sheets.step_sheets(animation))
    if count * width * height * scale**2 > _MAX_ANIMATION_PIXELS:
        raise UsageError(
            f"a GIF of {count} steps, each {width * scale:,.0f} by {height * scale:,.0f} pixels, "
            "is too large: lower the scale, or trace with fewer steps"
        )
    images = (_few_colors(one, palette, scale, shades=5) for one in sheets.step_sheets(animation))
    durations = [_STEP_MILLISECONDS] * (count - 1) + [_LAST_STEP_MILLISECONDS]
    buffer = io.BytesIO()
    next(images).save(
        buffer, "GIF", save_all=True, append_images=images, duration=durations, loop=0
    )
    return buffer.getvalue()


def _render(
    sheet: Drawing, format_name: str, palette: Palette, scale: float, transparent: bool
) -> bytes:
    if format_name == "svg":
        return to_svg(sheet, palette, transparent=transparent).encode()
    dot = to_dot(sheet, palette, transparent=transparent)
    if format_name == "dot":
        return dot.encode()
    with laid_out(dot, scale if format_name == "png" else 1, "nop2") as layout:
        return layout.png() if format_name == "png" else layout.pdf()


def _few_colors(sheet: Drawing, palette: Palette, scale: float, shades: int) -> "Image":
    """In the palette's colours, and `shades` between each and the paper, for the edges of text."""
    from PIL import Image, ImageColor

    paper = ImageColor.getrgb(palette.paper)
    levels: list[int] = []
    for name, color in colors(palette).items():
        parts = 1 if name.endswith("fill") else shades + 1
        for part in range(1, parts + 1):
            pairs = zip(paper, ImageColor.getrgb(color), strict=True)
            levels += [low + (high - low) * part // parts for low, high in pairs]
    model = Image.new("P", (1, 1))
    model.putpalette(levels)
    image = Image.open(io.BytesIO(_render(sheet, "png", palette, scale, False))).convert("RGB")
    return image.quantize(palette=model, dither=Image.Dither.NONE)
