"""Rows of figures and code in columns, as text, as HTML and as shapes."""

import textwrap
from collections.abc import Sequence
from typing import Final, NamedTuple

from lualens_kernel.render import markup
from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.player.shapes import Box, Shape, Sheet, Text, moved, text_width
from lualens_kernel.render.theme import LIGHT, escape, in_columns, visible

_ROW_HEIGHT: Final = 18
_MARGIN: Final = 14
_NOTE_LETTER: Final = 6.2
_NARROWEST_NOTE: Final = 520


class GridRow(NamedTuple):
    figures: tuple[str, ...]  # each set to the right of its column
    text: str
    tone: str = ""  # of the background, or "faint" for the text


def text_lines(rows: Sequence[GridRow]) -> list[str]:
    figures = range(len(rows[0].figures))
    return in_columns([(*row.figures, visible(row.text)) for row in rows], figures)


def html(rows: Sequence[GridRow]) -> str:
    lines = []
    for row, line in zip(rows, text_lines(rows), strict=True):
        style = markup.FAINT * (row.tone == "faint")
        if row.tone in LIGHT.tones:
            style = f"background-color:{LIGHT.tones[row.tone].fill}"
        lines.append(markup.element("div", style, escape(line) or " "))
    style = f"{markup.CODE}white-space:pre;display:inline-block;min-width:100%"
    return markup.element("div", style, "".join(lines))


def sheet(rows: Sequence[GridRow], least_width: int) -> Sheet:
    lines = text_lines(rows)
    widest = max(text_width(line, "code") for line in lines)
    width = max(least_width, widest + widest // 25)  # a small PNG rounds each letter up
    shapes: list[Shape] = []
    for place, (row, line) in enumerate(zip(rows, lines, strict=True)):
        top = place * _ROW_HEIGHT
        if row.tone in LIGHT.tones:
            shapes.append(Box(0, top, width, _ROW_HEIGHT, f"{row.tone}-fill"))
        color = "faint" if row.tone == "faint" else "ink"
        shapes.append(Text(0, top + 13, line, "code", color))
    return Sheet(width, len(rows) * _ROW_HEIGHT, shapes)


def report(heading: Diagram, parts: Sequence[tuple[str, str, Sheet]]) -> Sheet:
    """Each part under its title and detail, between the heading's title and its notes."""
    shapes: list[Shape] = []
    top, width = 0, _NARROWEST_NOTE
    for title, detail, part in [(heading.title, heading.summary, Sheet(0, 0, ())), *parts]:
        after = _MARGIN + text_width(title, "title") + 8
        shapes.append(Text(_MARGIN, top + 24, title, "title", "ink"))
        shapes.append(Text(after, top + 24, detail, "note", "faint"))
        shapes += [moved(one, _MARGIN, top + 30) for one in part.shapes]
        top += 30 + part.height
        width = max(width, _MARGIN + part.width, after + text_width(detail, "note"))
    for note in heading.notes:
        for line in textwrap.wrap(visible(note.text), int(width / _NOTE_LETTER)):
            top += 16
            shapes.append(Text(_MARGIN, top + 6, line, "note", "faint"))
    return Sheet(width + _MARGIN, top + 6 + _MARGIN, shapes)
