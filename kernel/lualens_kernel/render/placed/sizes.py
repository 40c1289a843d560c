"""How large a card and its parts are: generous guesses, to which the card is stretched."""

from itertools import zip_longest
from typing import Final, NamedTuple
from unicodedata import east_asian_width

from lualens_kernel.render.cards import Card, Cell, Row
from lualens_kernel.render.theme import visible

HEADING: Final = 26
ROW: Final = 21
CELL: Final = 22
LABEL: Final = 15
INSET: Final = 4  # around cells
_NARROWEST_CELL: Final = 24
_CODE_LETTER: Final = 7.5
# As parts of the font's size, with room for DejaVu Sans, the wide stand-in for Helvetica.
# Any other letter is as wide as a digit.
_DIGIT: Final = 0.64
_LETTERS: Final = {
    **dict.fromkeys("fijlrtI .,:;!'()[]-", 0.39),
    **dict.fromkeys("ABCDEFGHKNOPQRSUVXYZw&", 0.78),
    **dict.fromkeys("mMW@%…—→", 1.0),
}


class Size(NamedTuple):
    width: int
    rows: tuple[int, ...]  # the height of each
    columns: tuple[int, ...]  # the width of each cell, the same in all of its rows

    @property
    def height(self) -> int:
        return HEADING + sum(self.rows) + 2

    def row_middle(self, row: int) -> int:
        return 1 + HEADING + sum(self.rows[:row]) + self.rows[row] // 2

    def cell_middle(self, cell: int) -> int:
        return (
            (self.width - sum(self.columns)) // 2
            + sum(self.columns[:cell])
            + self.columns[cell] // 2
        )


def _letters(text: str) -> list[str]:
    """One that is twice as wide counts twice."""
    return [one for one in visible(text) for _ in range(1 + (east_asian_width(one) in "WF"))]


def _code(text: str) -> int:
    return round(len(_letters(text)) * _CODE_LETTER)


def prose_width(text: str, size: float = 11) -> int:
    return round(sum(_LETTERS.get(one, _DIGIT) for one in _letters(text)) * size)


def cell_width(cell: Cell) -> int:
    label = prose_width(f"{cell.label} {cell.mark}".strip(), 10.5)
    return max(_code(cell.text) + 8, label + 6, _NARROWEST_CELL)


def has_labels(row: Row) -> bool:
    """Above its cells, which makes it two lines."""
    return any(cell.text and (cell.label or cell.mark) for cell in row.cells)


def line_height(row: Row) -> int:
    """Without the labels above it."""
    if not row.cells:
        return ROW
    return CELL if any(cell.text for cell in row.cells) else LABEL


def size_of(card: Card) -> Size:
    strips = [row.cells for row in card.rows if row.cells]
    columns = [max(map(cell_width, filter(None, one))) for one in zip_longest(*strips)]
    lines = [row for row in card.rows if not row.cells]
    lead = max((_code(row.lead + " ") for row in lines if row.lead), default=0)
    texts = [
        _code(row.text)
        if row.style == "code"
        else prose_width(row.text, 13 if row.style == "heading" else 11)
        for row in lines
    ]
    tails = [
        prose_width(f"{row.note}, {row.mark}".strip(", ")) + 12
        for row in lines
        if row.note or row.mark
    ]
    heading = prose_width(card.title + "  " * bool(card.title), 14.4) + prose_width(
        card.detail, 11.2
    )
    heading += prose_width(f"  {card.mark}", 12.4) * bool(card.mark)
    body = lead + max(texts, default=0) + max(tails, default=0) + 8
    width = max(heading + 10, body, sum(columns) + 2 * INSET + 2)
    heights = [
        line_height(row)
        + LABEL * has_labels(row)
        + INSET * bool(row.cells and not (after and after.cells))
        for row, after in zip_longest(card.rows, card.rows[1:])
    ]
    return Size(width + width % 2, tuple(heights), tuple(columns))
