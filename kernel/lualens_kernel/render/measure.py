"""How wide a diagram will be, guessed from its text alone.

Real sizes depend on the machine's fonts. Choices made from a guess give the same DOT everywhere.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final, NamedTuple

from lualens_kernel.render.cards import Arrow, Card, Diagram

NOTEBOOK_WIDTH: Final = 1000
WIDEST: Final = 1250  # the page scales it down, and it can still be read
TALLEST: Final = 900  # it takes little scrolling
_LEAST_GAP: Final = 32
_MOST_GAP: Final = 80
_SMALL_LETTER: Final = 5.4
_CODE_LETTER: Final = 7.3
_TITLE_LETTER: Final = 7.2


class Shape(NamedTuple):
    runs_down: bool  # arrows go from top to bottom, because left to right would be too wide
    is_narrow: bool  # headings take two lines
    width: int
    gap: int  # between columns: as much room for the arrows as they need and the width allows
    backward: frozenset[tuple[str, str]]  # the arrows that close a cycle
    height: int


def card_width(card: Card, is_narrow: bool) -> float:
    title = _TITLE_LETTER * len(card.title) + (_SMALL_LETTER * len(card.mark) + 8) * bool(card.mark)
    detail = _SMALL_LETTER * len(card.detail)
    heading = max(title, detail) if is_narrow else title + detail + 6
    texts = [
        len(row.lead + row.text) * (_CODE_LETTER if row.style == "code" else _SMALL_LETTER)
        for row in card.rows
    ]
    tails = [len(row.note + row.mark) * _SMALL_LETTER + 6 for row in card.rows]
    return max(heading, max(texts, default=0) + max(tails, default=0)) + 10


def shape(diagram: Diagram) -> Shape:
    """Left to right if that fits, with narrower cards if need be, and otherwise downwards."""
    keys = [card.key for card in diagram.cards]
    ranks, backward = columns(keys, diagram.arrows)
    lanes = connected(keys, diagram.arrows) if diagram.has_lanes else dict.fromkeys(keys, 0)
    by_column: dict[tuple[int, int], list[Card]] = defaultdict(list)
    for card in diagram.cards:
        by_column[lanes[card.key], ranks[card.key]].append(card)
    for is_narrow in (diagram.is_narrow, True):
        widths = [[card_width(card, is_narrow) for card in one] for one in by_column.values()]
        across = sum(max(column) + _LEAST_GAP for column in widths)
        if across <= NOTEBOOK_WIDTH:
            break
    heights = [[card_height(card, is_narrow) for card in one] for one in by_column.values()]
    down = max((sum(row) + 30 * len(row) for row in widths), default=0)
    is_stacked = any(arrow.style == "above" for arrow in diagram.arrows)
    if across > WIDEST and down < across * 0.8 and not is_stacked:
        height = sum(max(row) + _LEAST_GAP for row in heights)
        return Shape(True, is_narrow, int(down), _LEAST_GAP, backward, height)
    spare = (NOTEBOOK_WIDTH - across) / max(len(widths) - 1, 1)
    drawn = sum(arrow.style not in ("above", "by id") for arrow in diagram.arrows)
    gap = int(_LEAST_GAP + max(0, min(spare, 2 * drawn, _MOST_GAP - _LEAST_GAP)))
    return Shape(False, is_narrow, int(across), gap, backward, max(map(sum, heights), default=0))


def card_height(card: Card, is_narrow: bool) -> int:
    """With the gap under it."""
    return 38 + 10 * is_narrow + 21 * len(card.rows)


def connected(keys: Iterable[str], arrows: Iterable[Arrow]) -> dict[str, int]:
    """For each card, the place of the first that arrows join it to, directly or not."""
    part = {key: place for place, key in enumerate(keys)}
    for arrow in arrows:
        first, last = sorted((part[arrow.source], part[arrow.target]))
        if first != last and arrow.style != "by id":
            part.update({key: first for key in part if part[key] == last})
    return part


def columns(
    keys: Iterable[str], arrows: Iterable[Arrow]
) -> tuple[dict[str, int], frozenset[tuple[str, str]]]:
    """Each card's column: right of any card that leads to it; and the backward arrows."""
    after: dict[str, list[str]] = {key: [] for key in keys}
    for arrow in arrows:
        if arrow.style == "prototype":
            after[arrow.target].append(arrow.source)
        elif arrow.style not in ("next", "above", "by id"):
            after[arrow.source].append(arrow.target)
    finished: dict[str, None] = {}
    started: set[str] = set()
    backward = set()

    def visit(key: str) -> None:
        started.add(key)
        for target in after[key]:
            if target not in started:
                visit(target)
            elif target not in finished:
                backward.add((key, target))
        finished[key] = None

    for key in after:
        if key not in started:
            visit(key)
    ranks = dict.fromkeys(after, 0)
    for key in reversed(finished):
        for target in after[key]:
            if (key, target) not in backward:
                ranks[target] = max(ranks[target], ranks[key] + 1)
    return ranks, frozenset(backward)
