"""A node *dominates* another if every path from the root to the other goes through it.

This is Lengauer and Tarjan's algorithm, which stays near linear on every graph. The iterative one
in graph libraries is quadratic on something as ordinary as a linked list of one class's instances.
"""

from collections import defaultdict
from collections.abc import Sequence


def immediate_dominators(successors: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    """Each node's nearest dominator, and the nodes in an order in which dominators come first.

    Node 0 is the root, and leads to all the others.
    """
    order, parents, other_sources = _depth_first(successors)
    dominators = [0] * len(order)
    for node, place in zip(order, _by_place(parents, other_sources), strict=True):
        dominators[node] = order[place]
    return dominators, order


def _depth_first(
    successors: Sequence[Sequence[int]],
) -> tuple[list[int], list[int], dict[int, list[int]]]:
    """The nodes as they are met; and by place in that order, the first edge in and the others."""
    places = [-1] * len(successors)
    order: list[int] = []
    parents: list[int] = []
    other_sources = defaultdict(list)
    pending = [(0, iter((0,)))]
    while pending:
        source, targets = pending[-1]
        for node in targets:
            if (place := places[node]) >= 0:
                other_sources[place].append(source)
                continue
            place = places[node] = len(order)
            order.append(node)
            parents.append(source)
            if successors[node]:
                pending.append((place, iter(successors[node])))
                break
        else:
            pending.pop()
    return order, parents, other_sources


def _by_place(parents: list[int], other_sources: dict[int, list[int]]) -> list[int]:
    """Most nodes have one edge in. Its source is their dominator, and they cost nothing here."""
    dominators = parents[:]
    # A node's semidominator is the first place from which a path leads to it through later ones.
    semi = parents[:]
    ancestors, best = parents[:], list(range(len(parents)))

    def lowest(place: int, floor: int) -> int:
        """Of `place` and its ancestors above `floor`, the one with the first semidominator."""
        path = []
        while ancestors[place] > floor:
            path.append(place)
            place = ancestors[place]
        top, found = ancestors[place], best[place]
        for step in reversed(path):
            if semi[best[step]] < semi[found]:
                found = best[step]
            ancestors[step], best[step] = top, found
        return found

    waiting: dict[int, list[int]] = defaultdict(list)  # by semidominator
    same_as: dict[int, int] = {}
    for place in reversed(range(len(parents))):
        if place in waiting:
            for later in waiting.pop(place):
                dominators[later] = place
                if semi[found := lowest(later, place)] < place:
                    same_as[later] = found
        if place in other_sources:
            first = parents[place]
            for source in other_sources[place]:
                if source > place:
                    is_near = ancestors[source] <= place
                    source = semi[best[source] if is_near else lowest(source, place)]
                if source < first:
                    first = source
            if first < parents[place]:
                semi[place] = first
                waiting[first].append(place)
    for place in sorted(same_as):
        dominators[place] = dominators[same_as[place]]
    return dominators
