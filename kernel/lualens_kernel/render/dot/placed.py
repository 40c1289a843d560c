"""A data structure as DOT. Its cards and arrows have places, and Graphviz only paints them."""

from collections import Counter
from collections.abc import Sequence
from math import dist
from typing import Final

from graphviz import Digraph

from lualens_kernel.render.cards import Card, Cell, Diagram, Row
from lualens_kernel.render.dot.diagrams import BARE, Writer, arrow_id, font
from lualens_kernel.render.placed import labels, placement, routing, sizes
from lualens_kernel.render.placed.routing import Point
from lualens_kernel.render.theme import MONO, SANS, Palette

_HEAD: Final = 7
_RADIUS: Final = 7
_INDEX_ARROWS: Final = 4  # so many from one table into a structure are paler than the structure's
_STYLES: Final = {
    "weak": {"style": "dashed", "arrowhead": "empty"},
    "ephemeron": {"style": "dashed"},
    "both ways": {"dir": "both"},
}


def graph_of(diagram: Diagram, palette: Palette) -> Digraph:
    return _PlacedWriter(diagram, palette).write()


def _towards(start: Point, end: Point, length: float) -> Point:
    part = length / (dist(start, end) or 1)
    return start[0] + (end[0] - start[0]) * part, start[1] + (end[1] - start[1]) * part


def _spline(way: Sequence[Point], has_two_heads: bool) -> str:
    """With rounded bends. It stops short for the arrow's heads."""
    heads = f"s,{_place(way[0])} " * has_two_heads + f"e,{_place(way[-1])} "
    first, last = _towards(way[0], way[1], _HEAD * has_two_heads), _towards(way[-1], way[-2], _HEAD)
    way, points = [first, *way[1:-1], last], [first]
    for before, bend, after in zip(way, way[1:], way[2:], strict=False):
        enters = _towards(bend, before, min(_RADIUS, dist(bend, before) / 2))
        leaves = _towards(bend, after, min(_RADIUS, dist(bend, after) / 2))
        points += [points[-1], enters, enters, bend, bend, leaves]
    return heads + " ".join(map(_place, [*points, points[-1], last, last]))


def _place(point: Point) -> str:
    return f"{point[0]:.1f},{-point[1]:.1f}"


def _gap(width: int, height: int = 0) -> str:
    return f'<td width="{max(width, 0)}" height="{height}" cellpadding="0"></td>'


class _PlacedWriter(Writer):
    def write(self) -> Digraph:
        diagram, palette, boxes = self.diagram, self.palette, placement.place(self.diagram)
        self.shape = self.shape._replace(
            is_narrow=False, width=placement.bounds(boxes.values()).right
        )
        graph = Digraph(diagram.view)
        graph.attr(layout="nop2", fontname=SANS, fontsize="12", pad="0.12", margin="0")
        graph.attr(label=f"<{self._caption()}>", labelloc="t", labeljust="l")
        graph.attr("node", shape="plain", fontname=SANS, fontsize="11")
        graph.attr("edge", color=palette.faint, arrowsize="0.7", fontname=SANS, fontsize="11")
        for card in diagram.cards:
            left, top, right, bottom = boxes[card.key]
            centre = _place(((left + right) / 2, (top + bottom) / 2))
            graph.node(card.key, f"<{self._card(card)}>", id=card.key, pos=centre)
        ways = routing.routes(diagram, boxes)
        spots = labels.spots(ways, boxes)
        loose = Counter(one.source for one in ways if not one.puts and one.source_cell is None)
        for arrow, way in ways.items():
            color = palette.tones["table"].line if arrow.label else palette.faint
            looks = {"color": color, "pos": _spline(way, arrow.style == "both ways")}
            looks |= _STYLES.get(arrow.style, {})
            if arrow.label:
                looks["penwidth"] = "1.6"
            elif not arrow.puts and loose[arrow.source] >= _INDEX_ARROWS:
                looks["color"] = palette.tones["plain"].line
            if arrow in spots:
                looks |= {"label": f"<{font(arrow.label, color)}>", "lp": _place(spots[arrow])}
            graph.edge(arrow.source, arrow.target, id=arrow_id(arrow), **looks)
        return graph

    def _card(self, card: Card) -> str:
        tone, size = self.palette.tones[card.tone], sizes.size_of(card)
        lead_width = max((len(row.lead) for row in card.rows), default=0)
        has_tails = any(row.note or row.mark for row in card.rows)
        rows, inner = "", size.width - 2
        for place, (row, height) in enumerate(zip(card.rows, size.rows, strict=True)):
            if row.cells:
                cells = self._cells(row, size, (place and card.rows[place - 1]) or None, height)
                content = f'<td colspan="{1 + has_tails}" cellpadding="0">{cells}</td>'
            else:
                content = self._row(row, place, lead_width, has_tails)
            rows += "<tr>" + content.replace("<td ", f'<td height="{height}" ', 1) + "</tr>"
        return (
            f'<table border="1" cellborder="0" cellspacing="0" cellpadding="3" '
            f'color="{tone.line}" bgcolor="{self.palette.paper}">'
            f'<tr><td align="left" colspan="{1 + has_tails}" cellpadding="4" width="{inner}" '
            f'height="{sizes.HEADING}" bgcolor="{tone.fill}">{self._heading(card)}</td></tr>'
            f"{rows}</table>"
        )

    def _cells(self, row: Row, size: sizes.Size, above: Row | None, height: int) -> str:
        widths = size.columns[: len(row.cells)]
        before = (size.width - 2 - sum(size.columns)) // 2
        after = size.width - 2 - before - sum(widths)
        lines = []
        if sizes.has_labels(row):
            labels = (
                self._label(cell, width) for cell, width in zip(row.cells, widths, strict=True)
            )
            lines.append(_gap(before, sizes.LABEL) + "".join(labels) + _gap(after))
        # A border that two boxes share is drawn once.
        over = [] if lines or above is None else [bool(cell.text) for cell in above.cells]
        boxes = ""
        for place, (cell, width) in enumerate(zip(row.cells, widths, strict=True)):
            sides = "rb" + "l" * (not (place and row.cells[place - 1].text))
            sides += "t" * (not any(over[place : place + 1]))
            boxes += self._box(cell, width, sides) if cell.text else self._label(cell, width)
        line = sizes.line_height(row)
        lines.append(_gap(before, line) + boxes + _gap(after))
        if spare := height - line - sizes.LABEL * sizes.has_labels(row):
            lines.append(_gap(before, spare))
        rows = "".join(f"<tr>{one}</tr>" for one in lines)
        return f'<table {BARE} cellpadding="0">{rows}</table>'

    def _label(self, cell: Cell, width: int) -> str:
        tone = self.palette.tones["plain"]
        mark = cell.mark and font(" " * bool(cell.label) + cell.mark, tone.mark, 10)
        label = cell.label and font(cell.label, tone.faint, 10)
        return f'<td width="{width}">{label}{mark}</td>'

    def _box(self, cell: Cell, width: int, sides: str) -> str:
        tone = self.palette.tones["changed" if cell.tone == "changed" else "plain"]
        text = font(cell.text, tone.faint if cell.tone == "faint" else tone.ink, 12, MONO)
        fill = f' bgcolor="{tone.fill}"' * bool(cell.tone)
        line = self.palette.tones["plain"].line
        edges = f' sides="{sides}"' * (len(sides) < 4)
        return f'<td width="{width}" border="1"{edges} color="{line}"{fill}>{text}</td>'
