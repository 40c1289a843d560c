"""The three shapes that a trace is drawn with, and how they are written as SVG.

Places are whole pixels from the top left. A colour is a name, such as `open-fill`, so that one
drawing serves every palette.
"""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple, TypeAlias
from unicodedata import east_asian_width

from lualens_kernel.render.theme import MONO, SANS, Palette, escape


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    color: str
    border: int = 0  # its thickness; a box with none is filled


class Text(NamedTuple):
    x: int
    y: int  # of the baseline
    text: str
    style: str
    color: str


class Arrow(NamedTuple):
    """With no `path`, an S-curve that leaves and arrives heading right."""

    x: int
    y: int
    to_x: int
    to_y: int
    color: str
    path: tuple[tuple[int, int], ...] = ()  # Bézier curves, three points each, up to the head


Shape: TypeAlias = Box | Text | Arrow


class Style(NamedTuple):
    size: int
    letter: float  # a generous width for one
    family: str = SANS
    is_bold: bool = False
    ends_at_x: bool = False


STYLES: Final = {
    "code": Style(12, 7.3, MONO),
    "title": Style(13, 7.4, is_bold=True),
    "prose": Style(14, 6.9),
    "note": Style(11, 5.6),
    "tail": Style(11, 5.6, ends_at_x=True),
    "mark": Style(11, 6.3, is_bold=True, ends_at_x=True),
}
HEAD: Final = 7
COLLECTOR_TONES: Final = ("white", "gray", "black")
COST_TONES: Final = ("cost_low", "cost_middle", "cost_high")


class Sheet(NamedTuple):
    width: int
    height: int
    shapes: Sequence[Shape]


def text_width(text: str, style: str) -> int:
    cells = len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
    return round(cells * STYLES[style].letter)


def layer(shape: Shape) -> int:
    """Shapes are painted in this order."""
    if isinstance(shape, Box):
        return 1 if shape.border else 0
    return 2 if isinstance(shape, Text) else 3


def moved(shape: Shape, right: int, down: int) -> Shape:
    if isinstance(shape, Arrow):
        path = tuple((x + right, y + down) for x, y in shape.path)
        shape = shape._replace(to_x=shape.to_x + right, to_y=shape.to_y + down, path=path)
    return shape._replace(x=shape.x + right, y=shape.y + down)


def colors(palette: Palette) -> dict[str, str]:
    named = {"paper": palette.paper, "ink": palette.ink, "faint": palette.faint}
    for name in ("plain", "closure", "open", "closed", "table", "changed", *COLLECTOR_TONES):
        named |= {name: palette.tones[name].line, f"{name}-fill": palette.tones[name].fill}
    named |= {f"{name}-fill": palette.tones[name].fill for name in COST_TONES}
    return named | {f"{name}-ink": palette.tones[name].ink for name in COLLECTOR_TONES}


def s_curve(x: int, y: int, to_x: int, to_y: int) -> tuple[tuple[int, int], ...]:
    middle = (x + to_x) // 2
    return (middle, y), (middle, to_y), (to_x, to_y)


def curve(arrow: Arrow) -> list[tuple[int, int]]:
    x, y, to_x, to_y, _, path = arrow
    return [(x, y), *(path or s_curve(x, y, to_x - HEAD, to_y))]


# SVG. A shape's class sets `color`, and its style says whether that fills or strokes.


def element(shape: Shape) -> str:
    if isinstance(shape, Text):
        opening = f"<text x='{shape.x}' y='{shape.y}' class='{shape.style} {shape.color}'>"
        return f"{opening}{escape(shape.text)}</text>"
    if isinstance(shape, Box):
        outline = f"M{shape.x} {shape.y}h{shape.width}v{shape.height}h-{shape.width}z"
        stroke = ("", "thin ", "thick ")[min(shape.border, 2)]
        return f"<path d='{outline}' class='{stroke}{shape.color}'/>"
    points = curve(shape)
    start, *rest = (f"{x} {y}" for x, y in points)
    head = f"M{shape.to_x} {shape.to_y}l{points[-1][0] - shape.to_x} -4v8z"
    return (
        f"<path d='M{start}C{' '.join(rest)}' class='thin {shape.color}'/>"
        f"<path d='{head}' class='{shape.color}'/>"
    )


def style_sheet(scope: str = "", styles: Iterable[str] = STYLES) -> str:
    """All but the colours."""
    rules = {
        "path": "fill:currentColor",
        "text": f"fill:currentColor;white-space:pre;font-family:{SANS}",
        "path.thin": "fill:none;stroke:currentColor;stroke-width:1.2",
        "path.thick": "fill:none;stroke:currentColor;stroke-width:3",
    }
    for name in styles:
        style = STYLES[name]
        rules[f"text.{name}"] = (
            f"font-size:{style.size}px"
            + f";font-family:{style.family}" * (style.family != SANS)
            + ";font-weight:700" * style.is_bold
            + ";text-anchor:end" * style.ends_at_x
        )
    return "".join(f"{scope}{selector}{{{body}}}" for selector, body in rules.items())


def to_svg(drawing: Sheet, palette: Palette, *, transparent: bool = False) -> str:
    width, height, shapes = drawing
    shapes = [Box(0, 0, width, height, "paper")] * (not transparent) + sorted(shapes, key=layer)
    used = {shape.color for shape in shapes}
    styles = dict.fromkeys(shape.style for shape in shapes if isinstance(shape, Text))
    rules = "".join(
        f".{name}{{color:{rgb}}}" for name, rgb in colors(palette).items() if name in used
    )
    return (
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' "
        f"viewBox='0 0 {width} {height}'><style>{style_sheet('', styles)}{rules}</style>"
        f"{''.join(map(element, shapes))}</svg>"
    )
