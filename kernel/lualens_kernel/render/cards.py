"""What a picture shows, as plain data: cards with rows, arrows between them, and a caption.

Texts are raw; whoever writes them out escapes them. A `tone` names an entry of the palette. A
`mark` says what has just changed. A card's key stays the same from one picture to the next.
"""

from typing import Final, NamedTuple

from lualens_kernel.render.player.shapes import Sheet

# Arrows that are unseen, and only put their target to the right of their source, or under it.
PLACING: Final = ("beside", "above")


class Span(NamedTuple):
    text: str
    tone: str = ""  # also "faint"
    bold: bool = False


class Cell(NamedTuple):
    """One box of an array or a grid. With no text, it is only its label."""

    text: str
    label: str = ""  # its index or key, above it
    tone: str = ""  # also "faint"
    mark: str = ""


class Row(NamedTuple):
    text: str
    lead: str = ""  # a number in the margin
    note: str = ""
    mark: str = ""
    tone: str = ""  # of the background
    style: str = "code"  # or "plain", "prose" (fainter) or "heading"
    spans: tuple[Span, ...] = ()  # `text` again, in colours
    cells: tuple[Cell, ...] = ()  # `text` again, side by side; only where `is_placed`


class Card(NamedTuple):
    key: str
    tone: str
    title: str  # the user's name for it, if there is one
    detail: str  # what it is, with its id
    rows: tuple[Row, ...] = ()
    mark: str = ""
    region: str = ""
    is_folded: bool = False  # it stands for many things
    is_stressed: bool = False  # what a trace's step is about


class Arrow(NamedTuple):
    source: str
    target: str
    # strong, weak, ephemeron, open (into a stack), prototype, next (up a list), barrier,
    # path and keyed path (a strong one and an ephemeron, stressed), by id (told in words, but not
    # drawn), or one of PLACING
    style: str = "strong"
    source_row: int | None = None
    target_row: int | None = None
    # Only where the diagram `is_placed`:
    source_cell: int | None = None
    puts: str = ""  # its target "right" of its source, "below" it, or "next" in a list
    label: str = ""


class Region(NamedTuple):
    """A frame around the cards that name it."""

    key: str
    tone: str
    label: str


class Bar(NamedTuple):
    """One column of the heap chart: `low` bytes were kept, of `high`."""

    low: int
    high: int


class Diagram(NamedTuple):
    view: str
    title: str
    summary: str
    cards: tuple[Card, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    regions: tuple[Region, ...] = ()
    notes: tuple[Span, ...] = ()  # the caption, a sentence each
    stages: tuple[Span, ...] = ()  # beside the title; the bold one is the present one
    chart: tuple[Bar, ...] = ()
    panels: tuple[Card, ...] = ()  # side by side under the caption, outside the graph
    is_narrow: bool = False  # headings take two lines, even where one would fit
    is_placed: bool = False  # by what its arrows' `puts` say, and not by Graphviz
    has_lanes: bool = False  # parts that no arrow joins stand side by side, in order


class Page(NamedTuple):
    """Source code with notes, which reads better as HTML and as text than as its diagram."""

    diagram: Diagram  # for SVG, PNG, PDF and DOT
    text: str
    html: str
    has_figure: bool = False  # its diagram adds to it, and is shown under it
    sheet: Sheet | None = None  # drawn in place of the diagram, which then has only its words
