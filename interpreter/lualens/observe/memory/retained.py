"""What each node *retains*: the bytes that collections would free if nothing referred to it.

That is what it dominates, but for one thing. The strong end of a weak table's entry needs both the
table and the weak end, and no tree can say so. An ephemeron's value is put under its key, and the
key of a weak value under its table. What lies on the way to the other of the two may retain more
than it dominates, so for those few nodes the heap is marked again without them.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Final

from lualens.observe.memory.dominators import immediate_dominators
from lualens.observe.memory.graph import ROOT, HeapGraph

_MOST_MARKED: Final = 1_500_000  # nodes, over all the markings


def tree_edges(graph: HeapGraph) -> list[list[int]]:
    added = defaultdict(list)
    for entry in graph.ephemerons:
        added[entry.weak_end].append(entry.strong_end)
    for entry in graph.weak_values:
        added[entry.table].append(entry.strong_end)
    successors = graph.successors[:]
    for node, targets in added.items():
        successors[node] = successors[node] + targets
    return successors


class DominatorTree:
    def __init__(self, graph: HeapGraph) -> None:
        self.graph = graph
        self.dominators, self._order = immediate_dominators(tree_edges(graph))
        self.dominated = dominated = graph.sizes[:]  # the bytes, with its own
        dominators = self.dominators
        for node in self._order[:0:-1]:
            dominated[dominators[node]] += dominated[node]
        self._marked: dict[int, int] = {}

    @cached_property
    def children(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for node, dominator in enumerate(self.dominators):
            found[dominator].append(node)
        found[ROOT].remove(ROOT)
        return dict(found)

    def retained(self, node: int) -> int | None:
        """None if it may be more than `dominated`, and the time for finding out is spent."""
        graph = self.graph
        if node not in self._doubtful:
            return self.dominated[node]
        if node not in self._marked and len(self._marked) * len(graph.nodes) < _MOST_MARKED:
            self._marked[node] = graph.weigh(graph.freed_by((node,)))
        return self._marked.get(node)

    @cached_property
    def _doubtful(self) -> set[int]:
        """The nodes on one path to each end that the tree leaves out. Others cannot cut it off."""
        graph, found = self.graph, {ROOT}
        pending = [entry.table for entry in graph.ephemerons]
        pending += [entry.weak_end for entry in graph.weak_values]
        if pending:
            holders, keys = graph.mark((), graph.weak_values), defaultdict(list)
            for entry in graph.ephemerons:
                keys[entry.strong_end].append(entry.weak_end)
            for node in pending:
                if node not in found:
                    found.add(node)
                    pending += holders[node], *keys.get(node, ())
        return found

    def dominated_by(self, groups: list[Sequence[int]]) -> list[int]:
        """For each group, the bytes that any of its members dominates, each counted once."""
        bits = [0] * len(self.dominators)
        for place, members in enumerate(groups):
            bit = 1 << place
            for node in members:
                bits[node] |= bit
        dominators, dominated = self.dominators, self.dominated
        topmost: dict[int, int] = defaultdict(int)  # by the groups that have no member above
        for node in self._order:
            above = bits[dominators[node]]
            topmost[bits[node] & ~above] += dominated[node]
            bits[node] |= above
        return [
            sum(size for mask, size in topmost.items() if mask >> place & 1)
            for place in range(len(groups))
        ]
