"""Where some of the heap's nodes pile up: the containers in which a person would look for them.

The shortest paths from the roots form a tree. A search goes down it for as long as the weight
stays together, and stops where it spreads over many alike, or runs along a list.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Final, NamedTuple

from lualens.observe.memory.families import FIRST_USERS, LIBRARY, Families
from lualens.observe.memory.graph import ROOT

_SMALLEST_SHARE: Final = 20  # a child with less than this part of the weight is not entered
_LEAST_PILE: Final = 16  # things, under a new object that is a container and not an item
_MOST_APART: Final = 4  # growing tables of one line, which are still told apart
_LEAST_STRING: Final = 256  # bytes, for a variable's string to stand alone
_LOOK_AHEAD: Final = 24
_LAPS: Final = 5


class Pile(NamedTuple):
    holder: int
    members: list[int]
    bytes: int


class PileSearch:
    """`growth` has the entries and bytes that tables have gained, which count with the `new`."""

    def __init__(
        self, families: Families, new: list[int], growth: Mapping[int, tuple[int, int]]
    ) -> None:
        graph = families.graph
        self._numbers, self._parents = families.of, graph.parents
        self._own = own = [0] * len(graph.nodes)
        self._counts = counts = own[:]
        for node in new:
            own[node], counts[node] = graph.sizes[node], 1
        self._is_new = counts[:]
        for node, (entries, size) in growth.items():
            counts[node] += entries
            own[node] = own[node] or size
        self._filling = {
            node
            for node, (entries, _) in growth.items()
            if entries >= _LEAST_PILE and not self._is_new[node]
        }
        self._members = new + [node for node in growth if not self._is_new[node]]
        self.weights = weights = own[:]  # with all that lies beyond it
        self._children: dict[int, list[int]] = defaultdict(list)
        for node in range(len(own) - 1, ROOT, -1):
            if counts[node]:
                parent = graph.parents[node]
                weights[parent] += weights[node]
                counts[parent] += counts[node]
                self._children[parent].append(node)

    def piles(self) -> list[Pile]:
        """Heaviest first."""
        holder_of = [-1] * len(self._own)
        holders = [ROOT]
        for node in holders:
            holder_of[node] = node
            holders += self._entered(node)
        for node, parent in enumerate(self._parents):
            if holder_of[node] < 0:
                holder_of[node] = holder_of[parent]
        found = defaultdict(list)
        for node in self._members:
            found[holder_of[node]].append(node)
        weigh = self._own.__getitem__
        piles = (Pile(node, nodes, sum(map(weigh, nodes))) for node, nodes in found.items())
        return sorted(piles, key=lambda pile: -pile.bytes)

    def _entered(self, node: int) -> list[int]:
        numbers, weights, children = self._numbers, self.weights, self._children.get(node, [])
        least = weights[node] // _SMALLEST_SHARE
        kin = Counter(map(numbers.__getitem__, children))
        if numbers[node] == LIBRARY:  # its fields are the program's variables
            return [
                child
                for child in children
                if numbers[child] == LIBRARY
                or node == ROOT
                or (numbers[child] >= FIRST_USERS and kin[numbers[child]] < _LEAST_PILE)
                or weights[child] > max(least, _LEAST_STRING)
            ]
        heavy = [
            child
            for child in children
            if weights[child] >= least and numbers[child] >= FIRST_USERS
            if not self._is_new[child] or self._counts[child] >= _LEAST_PILE
        ]
        if not heavy or self._starts_list(node):
            return []
        alike: Counter[int] = Counter()
        for child in children:
            alike[numbers[child]] += weights[child] + self._counts[child]
        most = [c for c in heavy if 2 * (weights[c] + self._counts[c]) > alike[numbers[c]]]
        # `{ handlers = {}, cache = {} }` makes tables of one line that are not alike.
        few = [c for c in children if c in self._filling and kin[numbers[c]] <= _MOST_APART]
        return list(dict.fromkeys(most + few))

    def _starts_list(self, start: int) -> bool:
        node, laps = start, 0
        for _ in range(_LOOK_AHEAD):
            if node not in self._children:
                break
            node = max(self._children[node], key=self.weights.__getitem__)
            is_as_old = self._is_new[node] == self._is_new[start]
            laps += is_as_old and self._numbers[node] == self._numbers[start]
        return laps >= _LAPS
