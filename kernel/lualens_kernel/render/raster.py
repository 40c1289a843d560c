"""What is done to Graphviz's pixels: fewer colours, and steps joined as a GIF."""

import io
import sys
from collections.abc import Iterator
from functools import cache
from typing import Final

from PIL import Image, ImageColor

from lualens.messages import message
from lualens_kernel.render.engine import Pixels
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.theme import LIGHT, Palette

_STEP_MILLISECONDS: Final = 1500
_LAST_STEP_MILLISECONDS: Final = 4000
_MAX_GIF_PIXELS: Final = 600_000_000
_WORD_ORDER: Final = "BGRX" if sys.byteorder == "little" else "XRGB"


def small_png(image: Pixels | bytes) -> bytes:
    """For a notebook, which stores one with every picture."""
    buffer = io.BytesIO()
    _in_few_colors(image, LIGHT, shades=3).save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def check_gif_size(count: int, width: int, height: int) -> None:
    if count * width * height > _MAX_GIF_PIXELS:
        raise DrawingError(
            message(
                "a GIF of {count} steps, each {width:,} by {height:,} pixels, is too large: "
                "lower the scale, or trace with fewer steps",
                count=count,
                width=width,
                height=height,
            )
        )


def gif(steps: Iterator[Pixels | bytes], count: int, palette: Palette) -> bytes:
    images = (_in_few_colors(step, palette, shades=5) for step in steps)
    durations = [_STEP_MILLISECONDS] * (count - 1) + [_LAST_STEP_MILLISECONDS]
    buffer = io.BytesIO()
    next(images).save(
        buffer, "GIF", save_all=True, append_images=images, duration=durations, loop=0
    )
    return buffer.getvalue()


def _opened(image: Pixels | bytes) -> Image.Image:
    if isinstance(image, Pixels):
        return Image.frombytes("RGB", (image.width, image.height), image.data, "raw", _WORD_ORDER)
    return Image.open(io.BytesIO(image)).convert("RGB")


def _in_few_colors(image: Pixels | bytes, palette: Palette, shades: int) -> Image.Image:
    tones = palette.tones.values()
    fills = tuple(tone.fill for tone in tones)
    inks = (palette.ink, palette.faint, *(tone.line for tone in tones))
    model = _color_table(palette.paper, fills, inks, shades)
    return _opened(image).quantize(palette=model, dither=Image.Dither.NONE)


@cache
def _color_table(
    paper: str, fills: tuple[str, ...], inks: tuple[str, ...], shades: int
) -> Image.Image:
    """The theme's colours, and `shades` between each ink and the paper, for the edges of text."""
    table: list[tuple[int, ...]] = [ImageColor.getrgb(fill) for fill in (paper, *fills)]
    for ink in dict.fromkeys(inks):
        pairs = list(zip(table[0], ImageColor.getrgb(ink), strict=True))
        for part in range(1, shades + 2):
            table += [tuple(low + (high - low) * part // (shades + 1) for low, high in pairs)]
    model = Image.new("P", (1, 1))
    model.putpalette([level for color in table for level in color])
    return model
