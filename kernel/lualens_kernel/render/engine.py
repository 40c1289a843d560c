"""DOT to SVG, PNG and PDF, by the Graphviz inside pygraphviz: one layout serves every format.

A layout runs in this process and cannot be interrupted, so views keep their graphs small, and
anything larger is refused here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Final, NamedTuple

from pygraphviz import AGraph
from pygraphviz import graphviz as library

from lualens.vm.interrupts import uninterruptible
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.theme import SANS

MAX_NODES: Final = 150
MAX_EDGES: Final = 300
MAX_PIXELS: Final = 100_000_000
_LONGEST_SIDE: Final = 32_000  # cairo's limit
NO_FONTS: Final = (
    "this machine has no fonts, so the text of a PNG or PDF would be empty boxes. "
    "Install one, such as the package fonts-liberation, and restart the kernel"
)

_SVG_SIZE: Final = re.compile(r'viewBox="[-\d.]+ [-\d.]+ ([\d.]+) ([\d.]+)"')
# Browsers ignore an inherited xml:space, and leave seams between cells that are smoothed.
_SVG_STYLE: Final = "text{white-space:pre}polygon:not([stroke]){shape-rendering:crispEdges}"
_SVG_REMARKS: Final = re.compile(r"<(?:!--.*?--|title>.*?</title)>\n")
_SVG_DEFAULTS: Final = (
    ' xml:space="preserve"',
    ' text-anchor="start"',
    f' font-family="{SANS}"',
    ' stroke="none"',
)


# An interrupt between freeing a graph and forgetting it would free it twice.
uninterruptible(AGraph.__del__)


class Svg(NamedTuple):
    text: str
    width: int
    height: int


class Layout:
    """A graph whose nodes have their places. It is valid inside `laid_out` only."""

    def __init__(self, graph: AGraph, scale: float) -> None:
        self.graph = graph
        self._scale = scale

    def render(self, format_name: str) -> bytes:
        result = library.gvRenderData(_context(), self.graph.handle, format_name.encode())
        if isinstance(result, int) or result[0]:
            raise DrawingError(f"Graphviz could not write this picture as {format_name}")
        data: bytes = result[1]
        return data

    def svg(self) -> Svg:
        """Without what Graphviz repeats on every line, and with its size in pixels."""
        text = self.render("svg").decode()
        size = _SVG_SIZE.search(text)
        assert size is not None
        width, height = (round(float(side)) for side in size.groups())
        opening = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'{size[0]} font-family="{SANS}" xml:space="preserve">\n'
            f"<style>{_SVG_STYLE}</style>\n"
        )
        body = _SVG_REMARKS.sub("", text[text.index("<g ") :])
        for attribute in _SVG_DEFAULTS:
            body = body.replace(attribute, "")
        return Svg(opening + body, width, height)

    def png(self) -> bytes:
        _require_fonts()
        svg = self.svg() if self._scale > 1 else None
        if svg and (svg.width * svg.height > MAX_PIXELS or max(svg[1:]) > _LONGEST_SIDE):
            raise DrawingError(
                f"a PNG of {svg.width:,} by {svg.height:,} pixels is too large: lower the scale"
            )
        return self.render("png")

    def pdf(self) -> bytes:
        _require_fonts()
        return self.render("pdf")


@contextmanager
@uninterruptible
def laid_out(dot: str, scale: float = 1) -> Iterator[Layout]:
    try:
        graph = AGraph(string=dot)
    except ValueError:
        raise DrawingError("Graphviz could not read this picture") from None
    try:
        nodes, edges = library.agnnodes(graph.handle), library.agnedges(graph.handle)
        engine = graph.graph_attr.get("layout") or "dot"
        is_placed_already = engine == "nop2"
        if (nodes > MAX_NODES or edges > MAX_EDGES) and not is_placed_already:
            raise DrawingError(f"{nodes:,} boxes and {edges:,} arrows are too many to lay out")
        graph.graph_attr["dpi"] = str(72 * scale)
        try:
            if library.gvLayout(_context(), graph.handle, engine.encode()):
                raise DrawingError("Graphviz could not lay this picture out")
            yield Layout(graph, scale)
        finally:
            library.gvFreeLayout(_context(), graph.handle)
    finally:
        graph.close()


@cache
def _context() -> Any:
    return library.gvContextWithBuiltins()


@cache
def has_fonts() -> bool:
    """With no font every letter is the same empty box, so narrow ones are as wide as any."""
    with laid_out(f'graph {{ node [shape=plain fontname="{SANS}"] iiiiiiii MMMMMMMM }}') as layout:
        lines = layout.render("plain").decode().splitlines()
    narrow, wide = (float(line.split()[4]) for line in lines if line.startswith("node"))
    return narrow < wide * 0.8


def _require_fonts() -> None:
    if not has_fonts():
        raise DrawingError(NO_FONTS)
