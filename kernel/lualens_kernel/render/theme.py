"""The look that all views share: what each colour means, the fonts, and text made safe to show.

A colour is never the only sign of anything: a word always stands beside it.
"""

from collections.abc import Container, Sequence
from operator import call
from typing import Final, NamedTuple

# The fonts of each list have the same widths, so a picture measured with one fits the others.
SANS: Final = "Helvetica,Arial,Liberation Sans,sans-serif"
MONO: Final = "Menlo,DejaVu Sans Mono,Liberation Mono,Consolas,monospace"


class Tone(NamedTuple):
    fill: str
    line: str  # borders, arrows, and text that stands on the paper
    ink: str  # text on the fill
    faint: str  # lesser text on the fill
    mark: str  # text on the fill that says what has changed


class Palette(NamedTuple):
    paper: str
    ink: str
    faint: str
    tones: dict[str, Tone]


def _palette(paper: str, ink: str, faint: str, **tones: tuple[str, str]) -> Palette:
    mark = tones["changed"][1]
    named = {name: Tone(fill, line, ink, faint, mark) for name, (fill, line) in tones.items()}
    # The collector's colours are their own names, whatever the theme. None is spelled like one of
    # the light theme's, which `IN_THE_DARK` replaces.
    named["white"] = Tone("white", faint, "#1f2934", "#566271", "#be185e")
    named["gray"] = Tone("#b4bcc6", faint, "#111820", "#2f3a46", "#8f0f43")
    named["black"] = Tone("#10151b", faint, "white", "#ccd3db", "#f9a8d4")
    return Palette(paper, ink, faint, named)


LIGHT: Final = _palette(
    "#ffffff",
    "#1f2933",
    "#566270",
    plain=("#eef2f6", "#9aa6b2"),  # stacks, prototypes, and what is folded
    closure=("#e0e7ff", "#4338ca"),
    open=("#fef3c7", "#b45309"),  # an open upvalue, and the slot that it points at
    closed=("#ccfbf1", "#0f766e"),
    table=("#e0f2fe", "#0369a1"),
    changed=("#fde7f0", "#be185d"),
    garbage=("#f7f3ee", "#7c5a3a"),
    finalizer=("#f3e8ff", "#7e22ce"),
    cost_low=("#fff0e3", "#c2410c"),  # a share of what a run cost
    cost_middle=("#ffd6b3", "#c2410c"),
    cost_high=("#ffab73", "#9a3412"),
)
DARK: Final = _palette(
    "#1e242c",
    "#e8edf2",
    "#aab5c1",
    plain=("#323b46", "#738090"),
    closure=("#33366e", "#a5b4fc"),
    open=("#54400f", "#fbbf24"),
    closed=("#124a45", "#5eead4"),
    table=("#14425e", "#7dd3fc"),
    changed=("#541c37", "#f9a8d4"),
    garbage=("#2c2925", "#d2b08c"),
    finalizer=("#44255f", "#d8b4fe"),
    cost_low=("#3a2f2a", "#fdba74"),
    cost_middle=("#5f3a22", "#fdba74"),
    cost_high=("#934312", "#fed7aa"),
)
IN_THE_DARK: Final = {
    light: dark
    for lights, darks in [
        ((LIGHT.paper,), (DARK.paper,)),
        *zip(LIGHT.tones.values(), DARK.tones.values(), strict=True),
    ]
    for light, dark in zip(lights, darks, strict=True)
    if light != dark
}

_ENTITIES: Final = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;", "$": "&#36;"}
)


def visible(text: str) -> str:
    """Characters that cannot be seen, or that XML forbids, become Lua's decimal escapes."""
    if text.isprintable():
        return text
    return "".join(
        character
        if character.isprintable()
        else "".join(f"\\{byte:03}" for byte in character.encode(errors="replace"))
        for character in text
    )


def escape(text: str) -> str:
    """One line of anyone's text, for HTML or XML: between tags, or in a quoted attribute."""
    return visible(text).translate(_ENTITIES)


def in_columns(rows: Sequence[Sequence[str]], to_right: Container[int] = ()) -> list[str]:
    """Each row as a line. The columns in `to_right` are aligned on their right edge."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if place in to_right else str.ljust for place in range(len(widths))]
    return ["  ".join(map(call, pads, row, widths)).rstrip() for row in rows]


def size_text(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.1f} KB" if size < 2**20 else f"{size / 2**20:.1f} MB"
