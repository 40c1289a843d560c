"""The way of each arrow: the shortest from its row or cell to its target that crosses no card.

Such a way bends only at the corners of cards, so those are all that is searched.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from math import dist
from typing import Final, NamedTuple, TypeAlias

from lualens_kernel.render.cards import Arrow, Diagram
from lualens_kernel.render.placed.placement import LANE, MOST_LANES, Block, Box
from lualens_kernel.render.placed.sizes import HEADING, ROW, size_of

Point: TypeAlias = tuple[float, float]

_CLEARANCE: Final = 3
_STUB: Final = 8  # an arrow leaves and arrives square to its card for this far
_LANES: Final = (8, 13, 18)  # how far from a corner the first, second and later arrows pass
_BEND: Final = 14  # as a length
_WRONG_SIDE: Final = 40
_TAKEN_CORNER: Final = 30
_TAKEN_END: Final = 2000  # an arrow that began where another ends would seem to go on from it
_END_INSET: Final = 18
_LONGEST_LEVEL: Final = 160


class _End(NamedTuple):
    on_card: Point
    outside: Point
    cost: float = 0


def routes(diagram: Diagram, boxes: Block) -> dict[Arrow, list[Point]]:
    """Short arrows choose first."""

    def length(arrow: Arrow) -> tuple[bool, float]:
        return not arrow.puts, dist(boxes[arrow.source][:2], boxes[arrow.target][:2])

    drawn = [arrow for arrow in diagram.arrows if arrow.style != "by id"]
    router = _Router(diagram, drawn, boxes)
    return {arrow: router.route(arrow) for arrow in sorted(drawn, key=length)}


def crosses(start: Point, end: Point, box: Box) -> bool:
    low, high = 0.0, 1.0
    for origin, goal, least, most in zip(start, end, box[:2], box[2:], strict=True):
        if max(origin, goal) <= least or min(origin, goal) >= most:
            return False
        if origin != goal:
            first, last = sorted(
                ((least - origin) / (goal - origin), (most - origin) / (goal - origin))
            )
            low, high = max(low, first), min(high, last)
    return low < high


def _corner(box: Box, side: int, lane: int) -> Point:
    outer = box.grown(_LANES[lane])
    return outer[side % 2 * 2], outer[side // 2 * 2 + 1]


class _Router:
    def __init__(self, diagram: Diagram, arrows: Sequence[Arrow], boxes: Block) -> None:
        self._boxes = boxes
        self._sizes = {card.key: size_of(card) for card in diagram.cards}
        self._obstacles = [box.grown(_CLEARANCE) for box in boxes.values()]
        self._has_cell_arrows = {one.source for one in arrows if one.source_cell is not None}
        self._has_pointed_rows = {one.target for one in arrows if one.target_row is not None}
        self._corners = {
            _corner(box, side, 0): (box, side, 0) for box in boxes.values() for side in range(4)
        }
        self._hanging: dict[str, list[Box]] = defaultdict(list)
        for arrow in arrows:
            if arrow.puts == "below":
                self._hanging[arrow.source].append(boxes[arrow.target])
        self._tails: set[Point] = set()
        self._heads: set[Point] = set()
        self._bends: Counter[Point] = Counter()

    def _row_level(self, key: str, row: int | None) -> int:
        middle = HEADING // 2 if row is None else self._sizes[key].row_middle(row)
        return self._boxes[key].top + middle

    def _is_clear(self, start: Point, end: Point) -> bool:
        left, right = sorted((start[0], end[0]))
        top, bottom = sorted((start[1], end[1]))
        return not any(
            crosses(start, end, box)
            for box in self._obstacles
            if box[0] < right and box[2] > left and box[1] < bottom and box[3] > top
        )

    def _sides(self, box: Box, level: float, costs: tuple[float, float]) -> list[_End]:
        return [
            _End((box.left, level), (box.left - _STUB, level), costs[0]),
            _End((box.right, level), (box.right + _STUB, level), costs[1]),
        ]

    def _starts(self, arrow: Arrow) -> list[_End]:
        box = self._boxes[arrow.source]
        if arrow.source_cell is None:
            level = self._row_level(arrow.source, arrow.source_row)
            return self._sides(box, level, (_TAKEN_END if arrow.puts == "next" else _WRONG_SIDE, 0))
        x = box.left + self._sizes[arrow.source].cell_middle(arrow.source_cell)
        return [_End((x, box.bottom), (x, box.bottom + _STUB))]

    def _ends(self, arrow: Arrow, start: Point) -> Iterator[_End]:
        box, (x, y) = self._boxes[arrow.target], start
        if arrow.target_row is not None:
            yield from self._sides(box, self._row_level(arrow.target, arrow.target_row), (0, 0))
            return
        middle = (box.left + box.right) / 2
        above = max(box.left + _END_INSET, min(x, box.right - _END_INSET))
        if arrow.puts == "below":
            above = x if x == above else middle
            yield _End((above, box.top), (above, box.top - _STUB))
            return
        yield from self._sides(box, box.top + HEADING // 2, (0, _WRONG_SIDE))
        if y > box.bottom and not arrow.puts and arrow.target not in self._has_pointed_rows:
            yield from self._sides(box, box.bottom - 1 - (ROW + 1) // 2, (_BEND, _WRONG_SIDE))
        # Straight across if the two are side by side, unless that would seem to point at a row.
        if box.top + 8 < y < box.bottom - 8 and arrow.target not in self._has_pointed_rows:
            for end in self._sides(box, y, (0, 0)):
                is_near = arrow.puts or abs(end.on_card[0] - x) < _LONGEST_LEVEL
                if is_near and self._is_clear(((x + end.outside[0]) / 2, y), end.outside):
                    yield end
        yield _End((above, box.top), (above, box.top - _STUB), _WRONG_SIDE)
        if arrow.target not in self._has_cell_arrows:
            yield _End((above, box.bottom), (above, box.bottom + _STUB), _WRONG_SIDE)

    def route(self, arrow: Arrow) -> list[Point]:
        def avoiding(taken: set[Point], end: _End) -> _End:
            return end._replace(cost=end.cost + _TAKEN_END * (end.on_card in taken))

        starts = [avoiding(self._heads, one) for one in self._starts(arrow)]
        ends = (avoiding(self._tails, end) for one in starts for end in self._ends(arrow, one[0]))
        way = self._down_a_lane(arrow, starts[0])
        way = way or self._search(starts, {end.outside: end for end in ends})
        self._tails.add(way[0])
        self._heads.add(way[-1])
        self._bends.update(way)
        for box, side, lane in [self._corners[one] for one in way if one in self._corners]:
            if lane + 1 < len(_LANES):
                self._corners.setdefault(_corner(box, side, lane + 1), (box, side, lane + 1))
        return way

    def _down_a_lane(self, arrow: Arrow, start: _End) -> list[Point]:
        """To a card that stands under its siblings: past their left sides, if that is clear."""
        box = self._boxes[arrow.target]
        siblings = self._hanging[arrow.source] if arrow.puts == "below" else ()
        higher = [one.top for one in siblings if one.left == box.left and one.top < box.top]
        if not higher:
            return []
        away = _STUB + LANE * min(len(higher), MOST_LANES)
        x, y = box.left - away, box.top + HEADING // 2
        entrance = x, max(min(higher) - away, start.outside[1])
        way: list[Point] = [start.outside, entrance, (x, y), (box.left - _STUB, y)]
        is_clear = all(self._is_clear(*stretch) for stretch in pairwise(way))
        return [start.on_card, *way, (box.left, y)] if is_clear else []

    def _search(self, starts: Sequence[_End], ends: dict[Point, _End]) -> list[Point]:
        """A*. Whether a step is clear is dear to tell, so that waits until it is taken."""
        points = [*ends, *self._corners]
        left_to_go = {
            point: min(dist(point, end.outside) + end.cost for end in ends.values())
            for point in (*points, *(one.outside for one in starts))
        }
        order = count()
        pending: list[tuple[float, int, float, Point, tuple[Point, ...]]] = [
            (one.cost + left_to_go[one.outside], next(order), one.cost, one.outside, (one.on_card,))
            for one in starts
        ]
        heapq.heapify(pending)
        done = set()
        while pending:
            _, _, cost, point, way = heapq.heappop(pending)
            if way[-1] in ends and point == ends[way[-1]].on_card:
                return [*way, point]
            if point in done or (len(way) > 1 and not self._is_clear(way[-1], point)):
                continue
            done.add(point)
            way += (point,)
            if end := ends.get(point):
                heapq.heappush(pending, (cost + end.cost, next(order), 0, end.on_card, way))
            for other in points:
                if other not in done:
                    bend = 0 if other in ends else _BEND + _TAKEN_CORNER * self._bends[other]
                    further = cost + dist(point, other) + bend
                    heapq.heappush(
                        pending, (further + left_to_go[other], next(order), further, other, way)
                    )
        raise AssertionError("cards are placed with room between them")
