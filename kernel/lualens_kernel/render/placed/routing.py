"""The way of each arrow: the shortest from its row or cell to its target that crosses no card.

Such a way bends only at the corners of cards, so those are all that is searched.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from math import dist
from typing import Final, NamedTuple, TypeAlias

from lualens_kernel.render.cards import Arrow, Diagram
from lualens_kernel.render.placed.placement import Block, Box
from lualens_kernel.render.placed.sizes import HEADING, size_of

Point: TypeAlias = tuple[float, float]

_CLEARANCE: Final = 3
_STUB: Final = 8  # an arrow leaves and arrives square to its card for this far
_LANES: Final = (8, 13, 18)  # how far from a corner the first, second and later arrows pass
_BEND: Final = 14  # as a length
_WRONG_SIDE: Final = 40
_END_INSET: Final = 10


class _End(NamedTuple):
    on_card: Point
    outside: Point
    cost: float = 0


def routes(diagram: Diagram, boxes: Block) -> list[list[Point]]:
    router = _Router(diagram, boxes)
    return [router.route(arrow) for arrow in diagram.arrows]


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


def _clamp(value: float, low: int, high: int) -> float:
    return max(low + _END_INSET, min(value, high - _END_INSET))


class _Router:
    def __init__(self, diagram: Diagram, boxes: Block) -> None:
        self._boxes = boxes
        self._sizes = {card.key: size_of(card) for card in diagram.cards}
        self._obstacles = [box.grown(_CLEARANCE) for box in boxes.values()]
        self._has_cell_arrows = {
            one.source for one in diagram.arrows if one.source_cell is not None
        }
        self._tails: dict[str, set[float]] = {key: set() for key in boxes}
        for one in diagram.arrows:
            if one.source_cell is None:
                self._tails[one.source].add(self._row_level(one.source, one.source_row))
        self._corners = {
            self._corner(box, side, 0): (box, side, 0)
            for box in boxes.values()
            for side in range(4)
        }

    def _corner(self, box: Box, side: int, lane: int) -> Point:
        outer = box.grown(_LANES[lane])
        return outer[side % 2 * 2], outer[side // 2 * 2 + 1]

    def _row_level(self, key: str, row: int | None) -> int:
        return self._boxes[key].top + (
            HEADING // 2 if row is None else self._sizes[key].row_middle(row)
        )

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
            return self._sides(box, level, (2000 if arrow.puts == "next" else _WRONG_SIDE, 0))
        x = box.left + self._sizes[arrow.source].cell_middle(arrow.source_cell)
        return [_End((x, box.bottom), (x, box.bottom + _STUB))]

    def _ends(self, arrow: Arrow, start: Point) -> Iterator[_End]:
        box, (x, y) = self._boxes[arrow.target], start
        if arrow.target_row is not None:
            yield from self._sides(box, self._row_level(arrow.target, arrow.target_row), (0, 0))
            return
        middle = (box.left + box.right) / 2
        if arrow.puts == "below":
            x = (
                x
                if box.left + _END_INSET < x < box.right - _END_INSET and abs(x - middle) < 20
                else middle
            )
            yield _End((x, box.top), (x, box.top - _STUB))
            return
        yield from self._sides(box, box.top + HEADING // 2, (0, _WRONG_SIDE))
        # Straight across, if the two are side by side.
        if box.top + 8 < y < box.bottom - 8 and arrow.source != arrow.target:
            for end in self._sides(box, y, (0, 0)):
                if abs(end.on_card[0] - x) < 160 and self._is_clear(
                    (x + (end.outside[0] - x) / 2, y), end.outside
                ):
                    yield end
        x = _clamp(x, box.left + 8, box.right - 8)
        yield _End((x, box.top), (x, box.top - _STUB), _WRONG_SIDE)
        if arrow.target not in self._has_cell_arrows:
            yield _End((x, box.bottom), (x, box.bottom + _STUB), _WRONG_SIDE)

    def route(self, arrow: Arrow) -> list[Point]:
        starts = self._starts(arrow)
        ends = {end.outside: end for one in starts for end in self._ends(arrow, one.on_card)}
        way = self._search(starts, ends)
        for point in way:
            box, side, lane = self._corners.get(point, (None, 0, len(_LANES)))
            if box and lane + 1 < len(_LANES):
                further = self._corner(box, side, lane + 1)
                if self._is_clear(further, (further[0] + 0.1, further[1] + 0.1)):
                    del self._corners[point]
                    self._corners[further] = box, side, lane + 1
        return way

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
                    further = cost + dist(point, other) + _BEND * (other not in ends)
                    heapq.heappush(
                        pending, (further + left_to_go[other], next(order), further, other, way)
                    )
        raise AssertionError("cards are placed with room between them")
