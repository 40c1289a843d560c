"""Where the upvalue view puts its closures, and which arrows it leaves to their ids.

Closures stand in a column, and those that share upvalues are neighbours. No order can help an
upvalue that every group shares, so where its arrows would tangle the picture they are not drawn.
A tall picture is then cut into lanes, between groups that no arrow joins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations, pairwise
from statistics import fmean
from typing import Final, TypeVar

from lualens_kernel.render import measure
from lualens_kernel.render.cards import Arrow, Diagram

Member = TypeVar("Member")

_MOST_CROSSINGS: Final = 4
_TALLEST: Final = 560  # pixels of cards that a laptop's notebook shows at once
_WIDEST: Final = 1100
_MOST_LANES: Final = 4


def together(members: Sequence[Member], sharers: Iterable[Sequence[Member]]) -> list[Member]:
    """In their own order, except that sharers are neighbours: the smallest circles most of all."""
    place = {member: number for number, member in enumerate(members)}
    groups = [[member] for member in members]
    for circle in sorted(sharers, key=len):
        joined = [group for group in groups if not set(group).isdisjoint(circle)]
        groups = [group for group in groups if group not in joined]
        groups.append([member for group in joined for member in group])
        groups.sort(key=lambda group: place[group[0]])
    return [member for group in groups for member in group]


def _leaving(column: Sequence[str], arrows: Iterable[Arrow]) -> list[Arrow]:
    found = (one for one in arrows if one.source in column and one.source_row is not None)
    return sorted(found, key=lambda one: (column.index(one.source), one.source_row))


def _second_column(column: Sequence[str], arrows: Sequence[Arrow]) -> list[str]:
    """The upvalues from the top down: level with their arrows, or else next to their slot's."""
    drawn, level = defaultdict(list), dict[str, float]()
    for height, arrow in enumerate(_leaving(column, arrows)):
        level[arrow.target] = height + 0.5  # without arrows, it comes after its last holder
        if arrow.style != "by id":
            drawn[arrow.target].append(height)
    level |= {target: fmean(heights) for target, heights in drawn.items()}
    onward = [one for one in arrows if one.style == "open" and one.source in level]
    for stack in {one.target for one in onward}:
        slots = sorted((one.target_row, one.source) for one in onward if one.target == stack)
        keys = [key for _, key in slots]
        here = next((level[key] for key in keys if key in drawn), max(map(level.__getitem__, keys)))
        for place, key in enumerate(keys):
            here = level[key] if key in drawn else here
            level[key] = here + place / 1000
    return sorted(level, key=level.__getitem__)


def crossings(column: Sequence[str], arrows: Sequence[Arrow]) -> list[tuple[str, str]]:
    """The two targets of each pair of arrows that would cross on the way out of `column`."""
    place = {key: number for number, key in enumerate(_second_column(column, arrows))}
    pairs = combinations((one.target for one in _leaving(column, arrows)), 2)
    return [(upper, lower) for upper, lower in pairs if place[upper] > place[lower]]


def tangling(column: Sequence[str], arrows: Sequence[Arrow]) -> list[str]:
    """The targets without whose arrows few others cross.

    One that only two closures share keeps them: those two are neighbours.
    """
    holders = Counter(one.target for one in arrows if one.source in column)
    found: list[str] = []
    while True:
        crossed = crossings(column, [one for one in arrows if one.target not in found])
        blame = Counter(target for pair in crossed for target in pair if holders[target] > 2)
        worst = max(blame, key=lambda target: (blame[target] * holders[target], target), default="")
        if len(crossed) <= _MOST_CROSSINGS or blame[worst] < 2:
            return found
        found.append(worst)


def stacked(diagram: Diagram, column: Sequence[str], *, may_cut: bool) -> Diagram:
    """With `column` in order from the top down, in as few lanes as make it fit, or nearly fit."""
    cards = {card.key: card for card in diagram.cards}
    part = measure.connected(cards, diagram.arrows)
    upvalues = _second_column(column, diagram.arrows)
    last = {part[key]: place for place, key in enumerate(column)}
    reach = accumulate((last[part[key]] for key in column), max)
    gaps = [place + 1 for place, end in enumerate(reach) if end == place][:-1]
    tops = [0, *accumulate(measure.card_height(cards[key], diagram.is_narrow) for key in column)]

    def cut(places: Sequence[int]) -> Diagram:
        lanes = [list(column[start:end]) for start, end in pairwise([0, *places, len(column)])]
        for parts in [{part[key] for key in lane} for lane in lanes]:
            lanes.append([key for key in upvalues if part[key] in parts])
        order = tuple(Arrow(*pair, "above") for lane in lanes for pair in pairwise(lane))
        return diagram._replace(arrows=diagram.arrows + order, has_lanes=bool(places))

    def height(places: Sequence[int]) -> int:
        return max(tops[end] - tops[start] for start, end in pairwise([0, *places, len(column)]))

    best: Sequence[int] = ()
    for count in range(1, min(len(gaps) + 1, _MOST_LANES) if may_cut else 0):
        places = min(combinations(gaps, count), key=height)
        if height(best) <= _TALLEST or measure.shape(cut(places)).width > _WIDEST:
            break
        best = places if height(places) < 0.85 * height(best) else best
    return cut(best)
