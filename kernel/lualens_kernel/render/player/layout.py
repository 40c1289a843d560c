"""Giving cards their places, once for a whole run of steps, so that nothing moves between them.

Each kind of card has a column. A card books a stretch of its column, as tall as it will ever be,
from the first step that shows it to the last. Cards that are never there together share room.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from lualens_kernel.render.player.shapes import Arrow, Box, Shape, Sheet, Text, text_width
from lualens_kernel.views.trace.cards import CLOSURES, COLUMNS, STACKS, TABLES, UPVALUES, Card, Row

ROW: Final = 19
MARGIN: Final = 8
_PADDING: Final = 6
_BETWEEN_CARDS: Final = 10
_BASELINE: Final = 14
_TOP: Final = 24
# Cards mostly come in the order of their slots, so keeping that order keeps arrows from crossing.
_DISLIKE_OF_RISING: Final = 4
_GAP_AFTER: Final = {CLOSURES: 56, UPVALUES: 40, STACKS: 18, TABLES: 0}
_TITLES: Final = {
    CLOSURES: "closures",
    UPVALUES: "upvalues",
    STACKS: "stack, growing downwards",
    TABLES: "tables",
}
_PARTIAL: Final = "More objects are in reach than fit in this picture."


@dataclass
class _Booking:
    card: Card  # as it first appears
    first: int
    last: int
    height: int = 0
    y: int | None = None


class Layout:
    def __init__(self, steps: Sequence[Sequence[Card]]) -> None:
        self._bookings: dict[Hashable, _Booking] = {}
        self._widths: dict[int, int] = {}
        rows: set[tuple[int, Row]] = set()
        for number, cards in enumerate(steps):
            for card in cards:
                booking = self._bookings.setdefault(card.key, _Booking(card, number, number))
                booking.last = number
                booking.height = max(booking.height, len(card.rows) * ROW)
                rows.update((card.column, row) for row in card.rows)
        self._lead = max((text_width(row.lead or "0", "tail") for _, row in rows), default=0) + 7
        for column, row in rows:
            self._widths[column] = max(self._widths.get(column, 0), self._row_width(row))
        self._lefts: dict[int, int] = {}
        x = MARGIN
        for column in COLUMNS:
            if column in self._widths:
                self._lefts[column] = x
                self.width = x + self._widths[column] + MARGIN
                x += self._widths[column] + _GAP_AFTER[column]
        # What an arrow points at is placed first, so that its source can be put level with it.
        for column in (STACKS, TABLES, UPVALUES, CLOSURES):
            placed: list[_Booking] = []
            for booking in self._bookings.values():
                if booking.card.column == column:
                    wish = self._level_with_target(booking.card, steps[booking.first])
                    if wish is None:
                        follows = column == UPVALUES and placed and placed[-1].last >= booking.first
                        wish = (placed[-1].y if follows else None) or _TOP
                    booking.y = _nearest_room(booking, placed, wish)
                    placed.append(booking)

    def _row_width(self, row: Row) -> int:
        tail = max(text_width(row.tail, "tail"), text_width(row.mark, "mark"))
        lead = 0 if row.lead is None else self._lead
        return 2 * _PADDING + lead + text_width(row.text, row.style) + (tail and tail + 10)

    def _anchors(self, cards: Sequence[Card]) -> dict[Hashable, tuple[int, int]]:
        """The top left corner of each row that can be pointed at, among the cards with places."""
        return {
            row.anchor: (self._lefts[card.column], y + place * ROW)
            for card in cards
            if (y := self._bookings[card.key].y) is not None
            for place, row in enumerate(card.rows)
            if row.anchor is not None
        }

    def _level_with_target(self, card: Card, cards: Sequence[Card]) -> int | None:
        anchors = self._anchors(cards)
        for place, row in enumerate(card.rows):
            if row.target in anchors:
                return anchors[row.target][1] - place * ROW
        return None

    def draw(self, cards: Sequence[Card], is_partial: bool) -> Sheet:
        shapes: list[Shape] = [
            Text(left, _TOP - 8, _TITLES[column], "note", "faint")
            for column, left in self._lefts.items()
        ]
        anchors = self._anchors(cards)
        bottom = 0
        for card in cards:
            x, width = self._lefts[card.column], self._widths[card.column]
            y = self._bookings[card.key].y or 0
            shapes.append(Box(x, y, width, len(card.rows) * ROW, card.tone, 1 + card.is_subject))
            for row in card.rows:
                shapes += self._row(row, x, y, width)
                if row.target in anchors:
                    to_x, to_y = anchors[row.target]
                    color = card.tone if card.column == UPVALUES or card.is_active else "plain"
                    shapes.append(Arrow(x + width, y + ROW // 2, to_x, to_y + ROW // 2, color))
                y += ROW
            bottom = max(bottom, y)
        width = self.width
        if is_partial:
            bottom += ROW
            shapes.append(Text(MARGIN, bottom - 2, _PARTIAL, "note", "faint"))
            width = max(width, text_width(_PARTIAL, "note") + 2 * MARGIN)
        return Sheet(width, bottom + MARGIN, shapes)

    def _row(self, row: Row, x: int, y: int, width: int) -> Iterator[Shape]:
        left, right, baseline = x + _PADDING, x + width - _PADDING, y + _BASELINE
        if row.tone:
            yield Box(x, y, width, ROW, f"{row.tone}-fill")
        if row.lead is not None:
            left += self._lead
            if row.lead:
                yield Text(left - 7, baseline, row.lead, "tail", "faint")
        yield Text(left, baseline, row.text, row.style, "faint" if row.style == "note" else "ink")
        if row.mark:
            yield Text(right, baseline, row.mark, "mark", "changed")
        elif row.tail:
            yield Text(right, baseline, row.tail, "tail", "faint")


def _nearest_room(booking: _Booking, placed: list[_Booking], wish: int) -> int:
    taken = [
        (other.y - booking.height - _BETWEEN_CARDS, other.y + other.height + _BETWEEN_CARDS)
        for other in placed
        if other.y is not None and other.last >= booking.first and other.first <= booking.last
    ]
    candidates = [max(wish, _TOP), *(edge for stretch in taken for edge in stretch if edge >= _TOP)]
    free = (y for y in candidates if not any(low < y < high for low, high in taken))
    return min(free, key=lambda y: max(y - wish, _DISLIKE_OF_RISING * (wish - y)))
