"""The layout in which cards stay put: they get their places once, for a whole series of diagrams.

Each region is a column. A card books a stretch of its column, as tall as it will ever be, from the
first diagram that has it to the last. Cards that are never there together share room.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from lualens_kernel.render import cards
from lualens_kernel.render.cards import Card, Diagram, Row
from lualens_kernel.render.player.shapes import Arrow, Box, Shape, Sheet, Text, text_width
from lualens_kernel.render.theme import visible

ROW: Final = 19
MARGIN: Final = 8
_PADDING: Final = 6
_BETWEEN_CARDS: Final = 10
_BASELINE: Final = 14
_TOP: Final = 24
# Cards mostly come in the order of their slots, so keeping that order keeps arrows from crossing.
_DISLIKE_OF_RISING: Final = 4
_GAP: Final = 18
_GAP_FOR_ARROWS: Final = 44
_STYLES: Final = {"code": "code", "heading": "title"}


@dataclass
class _Booking:
    card: Card  # as it first appears
    first: int
    last: int
    height: int = 0
    y: int = _TOP


def _rows(card: Card) -> tuple[Row, ...]:
    """Its heading is a row like the others. With no title, what it is takes that place."""
    title, detail = (card.title, card.detail) if card.title else (card.detail, "")
    return Row(title, "", detail, card.mark, card.tone, "heading"), *card.rows


class Layout:
    def __init__(self, diagrams: Sequence[Diagram]) -> None:
        self._bookings: dict[str, _Booking] = {}
        self._drawn: dict[Card, list[Shape]] = {}
        rows: set[tuple[str, Row]] = set()
        for number, diagram in enumerate(diagrams):
            for card in diagram.cards:
                booking = self._bookings.setdefault(card.key, _Booking(card, number, number))
                booking.last = number
                booking.height = max(booking.height, (1 + len(card.rows)) * ROW)
                rows.update((card.region, row) for row in _rows(card))
        self._lead = max(text_width(row.lead or "0", "tail") for _, row in rows) + 7
        self._widths: dict[str, int] = {}
        for column, row in rows:
            self._widths[column] = max(self._widths.get(column, 0), self._row_width(row))
        sources = {self._bookings[one.source].card.region for d in diagrams for one in d.arrows}
        self._lefts: dict[str, int] = {}
        x = MARGIN
        for column in (one.key for one in diagrams[0].regions if one.key in self._widths):
            self._lefts[column] = x
            self._width = x + self._widths[column] + MARGIN
            x += self._widths[column] + (_GAP_FOR_ARROWS if column in sources else _GAP)
        # What an arrow points at is placed first, so that its source can be put level with it.
        for column in reversed(self._lefts):
            placed: list[_Booking] = []
            for booking in self._bookings.values():
                if booking.card.region == column:
                    booking.y = _nearest_room(booking, placed, self._wish(booking, diagrams))
                    placed.append(booking)

    def _row_width(self, row: Row) -> int:
        texts = (row.text, _STYLES.get(row.style, "note")), (row.mark, "mark"), (row.note, "tail")
        widths = [text_width(visible(text), style) for text, style in texts if text]
        return 2 * _PADDING + self._lead * bool(row.lead) + sum(widths) + 8 * (len(widths) - 1)

    def _ends(self, arrow: cards.Arrow) -> tuple[int, int]:
        """How far below the tops of their cards."""
        source, target = (0 if row is None else row + 1 for row in arrow[3:5])
        return source * ROW + ROW // 2, target * ROW + ROW // 2

    def _wish(self, booking: _Booking, diagrams: Sequence[Diagram]) -> int:
        for arrow in diagrams[booking.first].arrows:
            if arrow.source == booking.card.key:
                start, end = self._ends(arrow)
                return self._bookings[arrow.target].y + end - start
        return _TOP

    def draw(self, diagram: Diagram) -> Sheet:
        shapes: list[Shape] = [
            Text(self._lefts[region.key], _TOP - 8, region.label, "note", "faint")
            for region in diagram.regions
            if region.key in self._lefts
        ]
        bottom, width = 0, self._width
        for card in diagram.cards:
            if card not in self._drawn:  # most cards are the same for many steps
                self._drawn[card] = list(self._card(card))
            shapes += self._drawn[card]
            bottom = max(bottom, self._bookings[card.key].y + (1 + len(card.rows)) * ROW)
        for arrow in diagram.arrows:
            source, target = self._bookings[arrow.source], self._bookings[arrow.target]
            start, end = self._ends(arrow)
            x = self._lefts[source.card.region] + self._widths[source.card.region]
            color = {"open": "open", "path": source.card.tone}.get(arrow.style, "plain")
            shapes.append(
                Arrow(x, source.y + start, self._lefts[target.card.region], target.y + end, color)
            )
        for note in diagram.notes:
            bottom += ROW
            shapes.append(Text(MARGIN, bottom - 2, note.text, "note", "faint"))
            width = max(width, text_width(note.text, "note") + 2 * MARGIN)
        return Sheet(width, bottom + MARGIN, shapes)

    def _card(self, card: Card) -> Iterator[Shape]:
        x, y, width = (
            self._lefts[card.region],
            self._bookings[card.key].y,
            self._widths[card.region],
        )
        yield Box(x, y, width, (1 + len(card.rows)) * ROW, card.tone, 1 + card.is_stressed)
        for place, row in enumerate(_rows(card)):
            yield from self._row(row, x, y + place * ROW, width)

    def _row(self, row: Row, x: int, y: int, width: int) -> Iterator[Shape]:
        left, right, baseline = x + _PADDING, x + width - _PADDING, y + _BASELINE
        if row.tone:
            yield Box(x, y, width, ROW, f"{row.tone}-fill")
        if row.lead:
            left += self._lead
            yield Text(left - 7, baseline, row.lead, "tail", "faint")
        style = _STYLES.get(row.style, "note")
        is_faint = style == "note" and not row.tone
        yield Text(left, baseline, visible(row.text), style, "faint" if is_faint else "ink")
        if note := visible(row.note):
            yield Text(right, baseline, note, "tail", "faint")
            right -= text_width(note, "tail") + 8
        if row.mark:
            yield Text(right, baseline, visible(row.mark), "mark", "changed")


def _nearest_room(booking: _Booking, placed: list[_Booking], wish: int) -> int:
    taken = [
        (other.y - booking.height - _BETWEEN_CARDS, other.y + other.height + _BETWEEN_CARDS)
        for other in placed
        if other.last >= booking.first and other.first <= booking.last
    ]
    candidates = [max(wish, _TOP), *(edge for stretch in taken for edge in stretch if edge >= _TOP)]
    free = (y for y in candidates if not any(low < y < high for low, high in taken))
    return min(free, key=lambda y: max(y - wish, _DISLIKE_OF_RISING * (wish - y)))
