"""The layout in which cards stay put: they get their places once, for a whole series of diagrams.

A card books a stretch of its column, as tall as it will ever be, for the diagrams that have it.
Cards that are never there together share room.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Final

from lualens_kernel.render import cards
from lualens_kernel.render.cards import Card, Diagram, Row
from lualens_kernel.render.placed.placement import bounds
from lualens_kernel.render.player.columns import arrange
from lualens_kernel.render.player.routes import Lane, route
from lualens_kernel.render.player.shapes import COLLECTOR_TONES, Box, Shape, Sheet, Text, text_width
from lualens_kernel.render.theme import visible

ROW: Final = 19
MARGIN: Final = 8
_PADDING: Final = 6
_BETWEEN_CARDS: Final = 10
_BASELINE: Final = 14
_TOP: Final = 26
# Cards mostly come in the order of their slots, so keeping that order keeps arrows from crossing.
_DISLIKE_OF_RISING: Final = 4
_STYLES: Final = {"code": "code", "heading": "title"}


@dataclass
class _Booking:
    card: Card  # as it first appears
    first: int
    steps: int = 0  # a bit for each diagram that has it
    height: int = 0
    column: int = 0
    y: int = _TOP


def _rows(card: Card) -> tuple[Row, ...]:
    """Its heading is a row like the others. With no title, what it is takes that place."""
    title, detail = (card.title, card.detail) if card.title else (card.detail, "")
    return Row(title, "", detail, card.mark, card.tone, "heading"), *card.rows


def _height(card: Card) -> int:
    return (1 + len(card.rows)) * ROW


class Layout:
    def __init__(self, diagrams: Sequence[Diagram]) -> None:
        self._bookings: dict[str, _Booking] = {}
        self._drawn: dict[Card, list[Shape]] = {}
        self._drawn_rows: dict[tuple[Row, int, int, int], list[Shape]] = {}
        for number, diagram in enumerate(diagrams):
            for card in diagram.cards:
                if card.key not in self._bookings:
                    self._bookings[card.key] = _Booking(card, number)
                self._bookings[card.key].steps |= 1 << number
        every = {card for diagram in diagrams for card in diagram.cards}
        leads = {row.lead or "0" for card in every for row in _rows(card)}
        self._lead = max(text_width(lead, "tail") for lead in leads) + 7
        row_width, widths = cache(self._row_width), dict.fromkeys(self._bookings, 0)
        for card in every:
            booking = self._bookings[card.key]
            booking.height = max(booking.height, _height(card))
            widths[card.key] = max(widths[card.key], *map(row_width, _rows(card)))
        regions = {key: booking.card.region for key, booking in self._bookings.items()}
        self._columns, self._forest = arrange(diagrams, regions, widths)
        self._lefts = list(accumulate((c.width + c.gap for c in self._columns), initial=MARGIN))
        self._spreading = diagrams[0].regions[-1].key
        for number, column in enumerate(self._columns):
            for key in column.keys:
                self._bookings[key].column = number
        # What an arrow points at is placed first, so that its source can be put level with it.
        # Where cards spread, it is the other way round.
        spread = [one for one in self._columns if regions[one.keys[0]] == self._spreading]
        for column in (*reversed(self._columns[: len(self._columns) - len(spread)]), *spread):
            placed: list[_Booking] = []
            for booking in map(self._bookings.__getitem__, column.keys):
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
        if found_by := self._forest.arrow_to.get(booking.card.key):
            source = self._bookings[found_by.source]
            is_below = source.column == booking.column
            return source.y + (source.height + _BETWEEN_CARDS) * is_below
        for arrow in diagrams[booking.first].arrows:
            target = self._bookings[arrow.target]
            if arrow.source == booking.card.key and target.card.region != self._spreading:
                start, end = self._ends(arrow)
                return target.y + end - start
        return _TOP

    def _box(self, card: Card, first_row: int = 0, rows: int = 0) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, of the card or of some of its rows."""
        booking = self._bookings[card.key]
        x, y = self._lefts[booking.column], booking.y + first_row * ROW
        return x, y, x + self._columns[booking.column].width, y + (rows * ROW or _height(card))

    def focus(self, diagram: Diagram) -> list[list[int]]:
        """Around the stressed cards; those and the marks in stacks; and all that has changed."""
        stressed = [self._box(card) for card in diagram.cards if card.is_stressed]
        in_stacks: list[Sequence[int]] = []
        others: list[Sequence[int]] = []
        for card in diagram.cards:
            marked = [self._box(card, n, 1) for n, row in enumerate(card.rows, 1) if row.mark]
            marked += [self._box(card)] if card.mark else []
            (in_stacks if card.tone == "plain" else others).extend(marked)
        # With nothing else to look at, the end of the first stack is where the program is.
        first = (
            stressed or in_stacks or [self._box(diagram.cards[0], len(diagram.cards[0].rows), 1)]
        )
        boxes = map(bounds, (first, [*first, *in_stacks], [*first, *in_stacks, *others]))
        return [[left - 3, top - 3, right + 3, bottom + 3] for left, top, right, bottom in boxes]

    def draw(self, diagram: Diagram) -> Sheet:
        placed = list(zip(self._lefts, self._columns, strict=False))
        shapes: list[Shape] = [
            Text(x, _TOP - 10, one.label, "note", "faint") for x, one in placed if one.label
        ]
        lanes = [Lane(x, x + one.width, []) for x, one in placed]
        for card in diagram.cards:
            if (drawn := self._drawn.get(card)) is None:  # most are the same for many steps
                drawn = self._drawn[card] = list(self._card(card))
            shapes += drawn
            booking = self._bookings[card.key]
            lanes[booking.column].cards.append((booking.y, booking.y + _height(card)))
        by_key = {card.key: card for card in diagram.cards}
        for arrow in diagram.arrows:
            source, target = self._bookings[arrow.source], self._bookings[arrow.target]
            start, end = self._ends(arrow)
            color = self._color(arrow, by_key[arrow.source])
            shapes.append(
                route(lanes, source.column, source.y + start, target.column, target.y + end, color)
            )
        bottom, width = max(end for lane in lanes for _, end in lane.cards), self._lefts[-1] - 4
        for note in diagram.notes:
            bottom += ROW
            shapes.append(Text(MARGIN, bottom, note.text, "note", "faint"))
            width = max(width, text_width(note.text, "note") + 2 * MARGIN)
        return Sheet(width, bottom + MARGIN, shapes)

    def _color(self, arrow: cards.Arrow, source: Card) -> str:
        target = self._bookings[arrow.target].card
        if target.region != self._spreading:
            return {"open": "open", "path": source.tone}.get(arrow.style, "plain")
        if arrow.source_row is not None and source.rows[arrow.source_row].mark:
            return "changed"
        return target.tone if arrow.style == "path" else "plain"

    def _card(self, card: Card) -> Iterator[Shape]:
        x, y, right, bottom = self._box(card)
        color = "changed" if card.is_stressed and card.tone in COLLECTOR_TONES else card.tone
        yield Box(x, y, right - x, bottom - y, color, 1 + card.is_stressed)
        for place, row in enumerate(_rows(card)):
            at = row, x, y + place * ROW, right - x
            if at not in self._drawn_rows:
                self._drawn_rows[at] = list(self._row(*at))
            yield from self._drawn_rows[at]

    def _row(self, row: Row, x: int, y: int, width: int) -> Iterator[Shape]:
        left, right, baseline = x + _PADDING, x + width - _PADDING, y + _BASELINE
        # The collector's colours are the same in every theme, so their ink is too.
        own_ink = f"{row.tone}-ink" * (row.tone in COLLECTOR_TONES)
        if row.tone:
            yield Box(x, y, width, ROW, f"{row.tone}-fill")
        if row.lead:
            left += self._lead
            yield Text(left - 7, baseline, row.lead, "tail", "faint")
        style = _STYLES.get(row.style, "note")
        ink = "faint" if style == "note" and not row.tone else "ink"
        yield Text(left, baseline, visible(row.text), style, own_ink or ink)
        if note := visible(row.note):
            yield Text(right, baseline, note, "tail", own_ink or "faint")
            right -= text_width(note, "tail") + 8
        if row.mark:
            yield Text(right, baseline, visible(row.mark), "mark", own_ink or "changed")


def _nearest_room(booking: _Booking, placed: list[_Booking], wish: int) -> int:
    taken = [
        (other.y - booking.height - _BETWEEN_CARDS, other.y + other.height + _BETWEEN_CARDS)
        for other in placed
        if other.steps & booking.steps
    ]
    candidates = [max(wish, _TOP), *(edge for stretch in taken for edge in stretch if edge >= _TOP)]
    free = (y for y in candidates if not any(low < y < high for low, high in taken))
    return min(free, key=lambda y: max(y - wish, _DISLIKE_OF_RISING * (wish - y)))
