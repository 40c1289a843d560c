"""DOT to SVG, PNG and PDF, by the Graphviz inside pygraphviz: one layout serves every format.

A layout runs in this process and cannot be interrupted, so views keep their graphs small, and
anything larger is refused here.
"""

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from typing import IO, Any, Final, NamedTuple, NoReturn

from pygraphviz import _graphviz
from pygraphviz import graphviz as library

from lualens.messages import message, template
from lualens.vm.interrupts import uninterruptible
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.theme import MONO, SANS

MAX_NODES: Final = 150
MAX_EDGES: Final = 300
MAX_PIXELS: Final = 100_000_000
_LONGEST_SIDE: Final = 32_000  # cairo's limit
_CAIRO_ARGB32: Final = 0
_NO_FONTS: Final = template(
    "this machine has no fonts, so the text of a PNG or PDF would be empty boxes. "
    "Install one, such as the package fonts-liberation, and restart the kernel"
)
_TOO_MANY_PIXELS: Final = template(
    "a PNG of {width:,} by {height:,} pixels is too large: lower the scale"
)
_TOO_MANY_NODES: Final = template("{nodes:,} boxes and {edges:,} arrows are too many to lay out")
_SAMPLE: Final = f'graph {{ node [shape=plain fontname="{SANS}"] iiiiiiii MMMMMMMM }}'

_SVG_SIZE: Final = re.compile(r'viewBox="[-\d.]+ [-\d.]+ ([\d.]+) ([\d.]+)"')
# Browsers ignore an inherited xml:space, and leave seams between cells that are smoothed.
_SVG_STYLE: Final = (
    "text{white-space:pre}polygon:not([stroke]){shape-rendering:crispEdges}"
    f".code{{font-family:{MONO}}}"
)
_SVG_REMARKS: Final = re.compile(r"<(?:!--.*?--|title>.*?</title)>\n")
# Whole pixels are enough for a box's corners and a text's place, and take half the room.
_CORNER: Final = r"(-?\d+)[.\d]*,(-?\d+)[.\d]*"
_SVG_BOX: Final = re.compile(rf'points="{_CORNER} [-.,\d]+ {_CORNER} [-.,\d]+ [-.,\d]+"')
_SVG_FRACTION: Final = re.compile(r'\.\d+(?=" (?:y="|font-|class=))')
_SVG_DEFAULTS: Final = (
    ' xml:space="preserve"',
    ' text-anchor="start"',
    f' font-family="{SANS}"',
    ' stroke="none"',
)


def _whole_box(box: re.Match[str]) -> str:
    left, top, right, bottom = box.groups()
    return f'points="{left},{top} {left},{bottom} {right},{bottom} {right},{top}"'


class Svg(NamedTuple):
    text: str
    width: int
    height: int


class Pixels(NamedTuple):
    """Each is a machine word: alpha, red, green and blue, from the highest byte down.

    The next picture is painted over them.
    """

    data: memoryview
    width: int
    height: int


class Layout:
    """A graph whose nodes have their places. It is valid inside `laid_out` only."""

    def __init__(self, graph: Any, context: Any) -> None:
        self._graph, self._context = graph, context
        self.has_failed = False

    def render(self, format_name: str) -> bytes:
        result = library.gvRenderData(self._context, self._graph, format_name.encode())
        if isinstance(result, int) or result[0] or not result[1]:
            self._fail(format_name)
        data: bytes = result[1]
        return data

    def _fail(self, format_name: str) -> NoReturn:
        self.has_failed = True
        raise DrawingError(
            message("Graphviz could not write this picture as {format}", format=format_name)
        )

    @cached_property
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
        body = body.replace(f' font-family="{MONO}"', ' class="code"').replace('.00"', '"')
        body = _SVG_BOX.sub(_whole_box, _SVG_FRACTION.sub("", body))
        return Svg(opening + body, width, height)

    def png(self) -> bytes:
        _require_paintable(self.svg.width, self.svg.height)
        return self.render("png")

    def image(self, zoom: float) -> Pixels | bytes:
        """A PNG where cairo is out of reach: packing one takes ten times the painting."""
        # Whole pixels: one that the paper covers only in part would come out as a gray edge.
        width, height = (int(side * zoom) for side in self.svg[1:])
        centre = (library.agget(self._graph, b"viewport") or b"").decode().split(",")[3:]
        viewport = ",".join(map(str, [width, height, zoom, *centre]))
        library.agsafeset(self._graph, b"viewport", viewport.encode(), b"")
        _require_paintable(width, height)
        native = _with_cairo()
        return self._painted(native, width, height) if native else self.render("png")

    @uninterruptible
    def _painted(self, native: ctypes.CDLL, width: int, height: int) -> Pixels:
        data = _canvas_memory(megabytes=(4 * width * height >> 20) + 1)
        ctypes.memset(data, 0, 4 * width * height)
        surface = native.cairo_image_surface_create_for_data(
            data, _CAIRO_ARGB32, width, height, 4 * width
        )
        canvas = native.cairo_create(surface)
        context, graph = _Pointer(int(self._context)), _Pointer(int(self._graph))
        # Given a canvas, cairo's SVG device paints on it and writes nothing.
        has_failed = native.gvRenderContext(context, graph, b"svg:cairo", canvas)
        native.cairo_destroy(canvas)
        native.cairo_surface_destroy(surface)
        if has_failed:
            self._fail("png")
        return Pixels(memoryview(data), width, height)

    def pdf(self) -> bytes:
        _require_fonts()
        return self.render("pdf")


@contextmanager
@uninterruptible
def laid_out(dot: str, scale: float = 1) -> Iterator[Layout]:
    if dot != _SAMPLE:
        # Graphviz keeps the last layout's attributes in globals, so a trial made in the middle of
        # this one would take away its styles, and show its invisible edges.
        has_fonts()
    graph, context = _read(dot), _context()
    layout = Layout(graph, context)
    try:
        nodes, edges = library.agnnodes(graph), library.agnedges(graph)
        engine = library.agget(graph, b"layout") or b"dot"
        is_placed_already = engine == b"nop2"
        if (nodes > MAX_NODES or edges > MAX_EDGES) and not is_placed_already:
            raise DrawingError(message(_TOO_MANY_NODES, nodes=nodes, edges=edges))
        library.agsafeset(graph, b"dpi", str(72 * scale).encode(), b"")
        if library.gvLayout(context, graph, engine):
            layout.has_failed = True
            raise DrawingError(message("Graphviz could not lay this picture out"))
        yield layout
    finally:
        library.gvFreeLayout(context, graph)
        library.agclose(graph)
        if layout.has_failed:
            _context.cache_clear()  # it keeps the failed job, and would fail every later one


def _read(dot: str) -> Any:
    try:
        with _nameless_file() as file:
            file.write(dot.encode())
            file.seek(0)
            return library.agread(file, None)
    except OSError as error:
        reason = error.strerror
        raise DrawingError(message("Graphviz got no input: {reason}", reason=reason)) from None
    except ValueError:
        raise DrawingError(message("Graphviz could not read this picture")) from None


def _nameless_file() -> IO[bytes]:
    """Graphviz reads only from a file, and holds the GIL meanwhile, so a pipe would block."""
    if sys.platform == "linux":
        # Conda's Python has no `os.memfd_create`.
        descriptor = ctypes.CDLL(None).memfd_create(b"dot", 0)
        if descriptor >= 0:
            return open(descriptor, "w+b")
    return tempfile.TemporaryFile()


@cache
def _context() -> Any:
    return library.gvContextWithBuiltins()


@lru_cache(maxsize=1)
def _canvas_memory(megabytes: int) -> ctypes.Array[ctypes.c_char]:
    """Fresh pages from the system would cost as much as painting them."""
    return ctypes.create_string_buffer(megabytes << 20)


class _Pointer(ctypes.c_void_p):
    """As a result type, ctypes would turn `c_void_p` itself into an int, and pass that as one."""


@cache
def _with_cairo() -> ctypes.CDLL | None:
    """The C libraries behind pygraphviz, whose bindings cannot paint on a canvas of ours.

    The wheels for macOS have no cairo, and on Windows a library does not show what it links to.
    """
    native = ctypes.PyDLL(_graphviz.__file__)
    if not hasattr(native, "cairo_create"):
        return None
    native.cairo_create.restype = native.cairo_image_surface_create_for_data.restype = _Pointer
    return native


@cache
@uninterruptible
def has_fonts() -> bool:
    """With no font every letter is the same empty box, so narrow ones are as wide as any."""
    with _without_stderr(), laid_out(_SAMPLE) as layout:
        lines = layout.render("plain").decode().splitlines()
    narrow, wide = (float(line.split()[4]) for line in lines if line.startswith("node"))
    return narrow < wide * 0.8


@contextmanager
def _without_stderr() -> Iterator[None]:
    """The wheel's old Fontconfig complains of a newer system's settings as it first reads them."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _require_paintable(width: int, height: int) -> None:
    _require_fonts()
    if width * height > MAX_PIXELS or max(width, height) > _LONGEST_SIDE:
        raise DrawingError(message(_TOO_MANY_PIXELS, width=width, height=height))


def _require_fonts() -> None:
    if not has_fonts():
        raise DrawingError(message(_NO_FONTS))
