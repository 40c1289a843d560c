"""The way that an arrow takes. It bends only between columns, and crosses one between its cards."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from lualens_kernel.render.player.shapes import HEAD, Arrow, s_curve

_CLEARANCE: Final = 5
_LEAST_BULGE: Final = 20
_MOST_BULGE: Final = 44


class Lane(NamedTuple):
    """A column as it is in one step."""

    left: int
    right: int
    cards: list[tuple[int, int]]  # the top and bottom of each


def route(lanes: Sequence[Lane], source: int, y: int, target: int, to_y: int, color: str) -> Arrow:
    """From a height in one lane to a height in another."""
    if source == target:
        x = lanes[source].right
        far = x + min(_LEAST_BULGE + abs(to_y - y) // 8, _MOST_BULGE)
        return Arrow(x, y, x, to_y, color, ((far, y), (far, to_y), (x + HEAD, to_y)))
    way = 1 if source < target else -1
    # The side by which each lane is entered, and the side by which it is left.
    (_, x), *crossed, (to_x, _) = (lanes[n][:2][::way] for n in range(source, target + way, way))
    path = [(x, y)]
    for number, (near, far) in enumerate(crossed, 1):
        wish = y + (to_y - y) * number // (len(crossed) + 1)
        level = _nearest_opening(lanes[source + way * number].cards, wish)
        path += [*s_curve(*path[-1], near, level), *s_curve(near, level, far, level)]
    path += s_curve(*path[-1], to_x - way * HEAD, to_y)
    return Arrow(x, y, to_x, to_y, color, tuple(path[1:]))


def _nearest_opening(cards: Sequence[tuple[int, int]], wish: int) -> int:
    for top, bottom in cards:
        if top - _CLEARANCE < wish < bottom + _CLEARANCE:
            return min(top - _CLEARANCE, bottom + _CLEARANCE, key=lambda y: abs(y - wish))
    return wish
