"""Which column each card of a trace is in.

Each region is one column, but for the last, whose cards point at each other. There a tree spreads
to the right, a column for each level, and a list runs downwards. Their shape is the last one that
they have.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from lualens_kernel.render.cards import Arrow, Diagram

_GAP_FOR_ARROWS: Final = 42
_GAP: Final = 18
_WIDEST: Final = 1200  # scaled to a laptop's notebook, it can still be read
_SHORTEST_LIST: Final = 3
_MOST_STACKED: Final = 6  # cards of the first two regions, when they share a column


class Column(NamedTuple):
    keys: list[str]  # in the order in which they get their places
    width: int
    gap: int  # to its right
    label: str


class Forest:
    """The cards of one region, each under the arrow by which it is found first."""

    def __init__(self, diagrams: Sequence[Diagram], members: Sequence[str]) -> None:
        self.arrow_to: dict[str, Arrow] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._members = set(members)
        self._unplaced = set(members)
        for diagram in reversed(diagrams):
            if not self._unplaced.isdisjoint(card.key for card in diagram.cards):
                self._grow(diagram)
        self._roots = [key for key in members if key not in self.arrow_to]

    def _grow(self, diagram: Diagram) -> None:
        rows = {card.key: card.rows for card in diagram.cards if card.key in self._members}
        leaving: dict[str, list[Arrow]] = defaultdict(list)
        from_outside, contained = set(), set()
        for arrow in diagram.arrows:
            if arrow.source not in rows:
                from_outside.add(arrow.target)
                continue
            leaving[arrow.source].append(arrow)
            if rows[arrow.source][arrow.source_row or 0].style == "code":  # and not a metatable
                contained.add(arrow.target)
        self._unplaced -= from_outside - contained
        targets = {arrow.target for arrows in leaving.values() for arrow in arrows}
        # What is left after those that nothing contains is in a cycle.
        for root in sorted(rows, key=lambda key: (key in self._unplaced, key in targets)):
            self._unplaced.discard(root)
            for key in (found := [root]):
                for arrow in leaving.pop(key, ()):
                    if arrow.target in self._unplaced:
                        self._unplaced.remove(arrow.target)
                        found.append(arrow.target)
                        self.arrow_to[arrow.target] = arrow
                        self._children[key].append(arrow.target)

    def levels(self) -> Iterator[tuple[str, int]]:
        """Each card comes before those under it."""
        waiting = [(key, 0, False) for key in reversed(self._roots)]
        while waiting:
            key, level, is_in_list = waiting.pop()
            yield key, level
            children = self._children[key]
            is_in_list = len(children) == 1 and (is_in_list or self._starts_list(key))
            waiting += [(one, level + (not is_in_list), is_in_list) for one in reversed(children)]

    def _starts_list(self, key: str) -> bool:
        for _ in range(_SHORTEST_LIST - 1):
            if len(self._children[key]) != 1:
                return False
            [key] = self._children[key]
        return len(self._children[key]) < 2


def arrange(
    diagrams: Sequence[Diagram], regions: Mapping[str, str], widths: Mapping[str, int]
) -> tuple[list[Column], Forest]:
    """`regions` and `widths` are by card."""
    *fixed, (last, last_label) = ((one.key, one.label) for one in diagrams[0].regions)
    forest = Forest(diagrams, [key for key in regions if regions[key] == last])
    levels = dict(forest.levels())
    ends = {end for diagram in diagrams for arrow in diagram.arrows for end in arrow[:2]}
    sources = {arrow.source for diagram in diagrams for arrow in diagram.arrows}

    def column(keys: list[str], label: str, is_spread: bool = False) -> Column:
        has_arrows = not (ends if is_spread else sources).isdisjoint(keys)
        gap = _GAP_FOR_ARROWS if has_arrows else _GAP
        return Column(keys, max(map(widths.__getitem__, keys)), gap, label)

    groups = [([key for key in regions if regions[key] == one], label) for one, label in fixed]
    choices = [[column(keys, label) for keys, label in groups if keys]]
    (first, first_label), (second, second_label) = groups[:2]
    if first and second and len(first + second) <= _MOST_STACKED and any(levels.values()):
        choices.append([column(second + first, f"{first_label}, {second_label}"), *choices[0][2:]])
    for deepest in reversed(range(min(max(levels.values(), default=0), 8) + 1)):
        spread: dict[int, list[str]] = defaultdict(list)
        for key, level in levels.items():
            spread[min(level, deepest)].append(key)
        right = [column(keys, "" if n else last_label, True) for n, keys in spread.items()]
        for left in choices:
            if sum(one.width + one.gap for one in left + right) <= _WIDEST:
                return left + right, forest
    return choices[0] + right, forest
