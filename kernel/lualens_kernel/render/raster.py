"""What is done to Graphviz's pixels: fewer colours, and steps joined as a GIF."""

import io
from collections.abc import Iterator
from typing import Final

from PIL import Image, ImageColor

from lualens.messages import message
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.player.shapes import colors
from lualens_kernel.render.theme import Palette

_STEP_MILLISECONDS: Final = 1500
_LAST_STEP_MILLISECONDS: Final = 4000
_MAX_GIF_PIXELS: Final = 600_000_000


def small_png(png: bytes) -> bytes:
    buffer = io.BytesIO()
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(64, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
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


def gif(pngs: Iterator[bytes], count: int, palette: Palette) -> bytes:
    images = (_few_colors(png, palette, 5) for png in pngs)
    durations = [_STEP_MILLISECONDS] * (count - 1) + [_LAST_STEP_MILLISECONDS]
    buffer = io.BytesIO()
    next(images).save(
        buffer, "GIF", save_all=True, append_images=images, duration=durations, loop=0
    )
    return buffer.getvalue()


def _few_colors(png: bytes, palette: Palette, shades: int) -> Image.Image:
    """In the palette's colours, and `shades` between each and the paper, for the edges of text."""
    paper = ImageColor.getrgb(palette.paper)
    levels: list[int] = []
    for name, color in colors(palette).items():
        parts = 1 if name.endswith("fill") else shades + 1
        for part in range(1, parts + 1):
            pairs = zip(paper, ImageColor.getrgb(color), strict=True)
            levels += [low + (high - low) * part // parts for low, high in pairs]
    model = Image.new("P", (1, 1))
    model.putpalette(levels)
    image = Image.open(io.BytesIO(png)).convert("RGB")
    return image.quantize(palette=model, dither=Image.Dither.NONE)
