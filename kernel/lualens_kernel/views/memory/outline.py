"""Rows of sizes that nest, as text and as HTML that opens level by level without a script."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from lualens_kernel.render import grid, markup
from lualens_kernel.render.cards import Diagram, Page
from lualens_kernel.render.grid import GridRow
from lualens_kernel.render.markup import CODE, FAINT, RULE, element
from lualens_kernel.render.player.shapes import Sheet
from lualens_kernel.render.theme import LIGHT, escape, visible
from lualens_kernel.render.words import headline
from lualens_kernel.views.memory.phrases import why

_BAR_PIXELS: Final = 60


class Line(NamedTuple):
    name: str  # as the program spells it
    text: str
    figures: tuple[str, ...]
    handle: str
    weight: float = 0  # its part of the whole
    children: "Sequence[Line]" = ()
    is_open: bool = False
    below: str = ""  # a second line of it


class Outline(NamedTuple):
    title: str
    columns: tuple[str, ...]
    lines: Sequence[Line]
    is_open: bool = True


def page(heading: Diagram, outlines: Iterable[Outline]) -> Page:
    """Those that have lines, with the heading's title and notes."""
    filled = [one for one in outlines if one.lines]
    lines = [headline(heading), *(note.text for note in heading.notes), *_in_words(filled)]
    return Page(heading, "\n".join(map(visible, lines)), markup.page(heading, _in_html(filled)))


def sheet(heading: Diagram, outlines: Iterable[Outline]) -> Sheet:
    """The same as a picture."""
    parts = [
        (one.title, "", grid.sheet([GridRow(one.columns, "", "faint"), *_rows(one.lines, "")], 0))
        for one in outlines
        if one.lines
    ]
    return grid.report(heading, parts)


def _in_words(outlines: Iterable[Outline]) -> list[str]:
    """What starts closed in HTML is left out, but for whole outlines."""
    found = []
    for outline in outlines:
        rows = [GridRow(outline.columns, outline.title), *_rows(outline.lines, "")]
        found += ["", *(f"{_figures(row.figures)}  {row.text}" for row in rows)]
    return found


def _figures(figures: Iterable[str]) -> str:
    return " ".join(f"{one:>10}" for one in figures)


def _rows(lines: Iterable[Line], margin: str) -> Iterator[GridRow]:
    for line in lines:
        label = ": ".join(filter(None, (line.name, line.text)))
        yield GridRow(line.figures, f"{margin}{label}  [{why(line.handle)}]")
        if line.below:
            yield GridRow(("",) * len(line.figures), f"{margin}  {line.below}", "faint")
        if line.is_open:
            yield from _rows(line.children, margin + "  ")


def _in_html(outlines: Iterable[Outline]) -> str:
    pieces = []
    for outline in outlines:
        heading = _columns("", outline.columns, "", FAINT) + f"<b>{escape(outline.title)}</b>"
        body = "".join(map(_html, outline.lines))
        pieces.append(_details(heading, body, outline.is_open, "margin-top:6px;"))
    return element("div", "min-width:640px", "".join(pieces))


def _details(summary: str, body: str, is_open: bool, style: str) -> str:
    head = element("summary", f"{style}cursor:pointer;overflow:hidden;display:list-item", summary)
    return f"<details{' open' * is_open}>{head}{body}</details>"


def _columns(bar: str, figures: Iterable[str], handle: str, style: str = "") -> str:
    right = "display:inline-block;text-align:right;vertical-align:top;"
    cells = [element("span", f"{right}width:{_BAR_PIXELS}px", bar)]
    cells += [element("span", f"{right}{style}width:72px", escape(one)) for one in figures]
    hint = f"{CODE}{FAINT}display:inline-block;width:190px;margin-left:14px;word-wrap:break-word"
    return element("span", "float:right", "".join(cells) + element("span", hint, escape(handle)))


def _html(line: Line) -> str:
    fill = f"background-color:{markup.accent('table')}"
    width = round(min(line.weight, 1) * _BAR_PIXELS)
    bar = element("span", f"display:inline-block;height:8px;width:{width}px;{fill}", "")
    name = line.name and element("b", CODE, escape(line.name)) + " "
    text = element("span", FAINT if name else f"color:{LIGHT.ink}", escape(line.text))
    row = _columns(bar, line.figures, why(line.handle)) + name + text
    if line.below:
        row += element("div", CODE + FAINT, escape(line.below))
    if line.children:
        row = _details(row, "".join(map(_html, line.children)), line.is_open, RULE)
    else:
        row = element("div", f"{RULE}overflow:hidden;padding-left:14px", row)
    return element("div", "margin-left:12px", row)
