"""Where an arrow's label goes. One with no clear spot is left out, since its row says the same."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import dist
from typing import Final

from lualens_kernel.render.cards import Arrow
from lualens_kernel.render.placed.placement import Block, Box
from lualens_kernel.render.placed.routing import Point, crosses
from lualens_kernel.render.placed.sizes import prose_width

_HALF_HEIGHT: Final = 6


def spots(ways: Mapping[Arrow, Sequence[Point]], boxes: Block) -> dict[Arrow, Point]:
    """The centre of each."""
    stretches = [stretch for way in ways.values() for stretch in pairwise(way)]
    taken, found = [box.grown(2) for box in boxes.values()], {}
    for arrow, way in ways.items():
        half = prose_width(arrow.label) // 2
        for x, y in _beside(way, half) if arrow.label else ():
            box = Box(x - half, y - _HALF_HEIGHT, x + half, y + _HALF_HEIGHT)
            is_crossed = any(crosses(*stretch, box.grown(1)) for stretch in stretches)
            if not is_crossed and not any(map(box.overlaps, taken)):
                taken.append(box.grown(2))
                found[arrow] = float(x), float(y)
                break
    return found


def _beside(way: Sequence[Point], half: int) -> Iterator[tuple[int, int]]:
    """Around the middle of its longest stretch."""
    start, end = max(pairwise(way), key=lambda pair: dist(*pair))
    x, y = round((start[0] + end[0]) / 2), round((start[1] + end[1]) / 2)
    yield from ((x, y - 11), (x, y + 10))
    for down in (-8, 8, 0):
        yield from ((x + half + 6, y + down), (x - half - 6, y + down))
