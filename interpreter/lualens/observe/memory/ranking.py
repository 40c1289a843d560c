"""Who retains the memory: the heaviest branches of the dominator tree, with the rest counted."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, filterfalse
from operator import countOf
from typing import Final

from lualens.observe.memory.families import CODE, FIRST_USERS, LIBRARY, STRINGS, Families, Part
from lualens.observe.memory.graph import ROOT, HeapGraph
from lualens.observe.memory.retained import DominatorTree
from lualens.observe.memory.subjects import Describer, Subject
from lualens.observe.memory.summary import Summary, summarize
from lualens.observe.model import Fact, Family, Name, Shown
from lualens.observe.observer import Observer
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.functions import Closure

MOST_ROWS: Final = 200
_MOST_AT_TOP: Final = 12
_MOST_BELOW: Final = 7
_DEEPEST: Final = 12
_SUMMARY_ROWS: Final = 10
_LARGEST_UNGROUPED: Final = 8
_OUTSTANDING: Final = 5  # a member with this part of its family's bytes has a row of its own
_NOTABLE_STRING: Final = 256
_CHAIN: Final = 6  # this many links within a family make a list, and not a nesting


class Branch(Fact, frozen=True):
    """One object or string, or a group. `dominated` is `own` and that of all the children."""

    part: Part
    count: int
    own: int
    dominated: int
    handle: str  # for `%why`
    subject: Subject | None = None  # of a group, its heaviest member
    family: Family | None = None
    # Of one object. It may be more than `dominated`, by what weak tables keep under their keys.
    retained: int | None = None
    is_chain: bool = False  # its members hold one another
    children: "tuple[Branch, ...]" = ()


class Ranking(Fact, frozen=True):
    names: dict[int, Name]
    branches: tuple[Branch, ...]
    summary: Summary
    focus: tuple[Shown, ...] = ()  # if any, all this is about what only they keep alive
    unreachable: tuple[Shown, ...] = ()  # those of `focus` that nothing keeps alive
    shared_bytes: int = 0  # that they lead to, but which are held in other ways too
    finalizers: int = 0  # among what they keep alive


@without_python_collector()
def rank(observer: Observer, focus: Sequence[Value] = ()) -> Ranking:
    graph = HeapGraph(observer.vm, observer.reachability)
    families, tree = Families(graph), DominatorTree(graph)
    describer = Describer(observer, families)
    reader, ranker = describer.reader, _Ranker(describer, tree)
    cut = list(dict.fromkeys(filter(None, map(graph.find, focus))))
    freed = graph.freed_by(cut) if focus else None
    summary = summarize(families, _SUMMARY_ROWS, freed, reader, tree)
    if freed is None:
        return Ranking(reader.names, ranker.of_heap(summary), summary)
    return Ranking(
        reader.names,
        ranker.of_nodes(cut),
        summary,
        tuple(map(reader.named, focus[:_MOST_AT_TOP])),
        tuple(reader.named(one) for one in focus[:_MOST_AT_TOP] if not graph.find(one)),
        graph.weigh(_led_to(families, cut).difference(freed)),
        graph.finalizers_among(freed),
    )


def _led_to(families: Families, starts: list[int]) -> set[int]:
    """Not through the library or the globals, which lead to everything."""
    found, pending = set(starts), starts[:]
    for node in pending:
        for target in families.graph.successors[node]:
            if target not in found and families.of[target] != LIBRARY:
                found.add(target)
                pending.append(target)
    return found


@dataclass
class _Group:
    members: list[int]
    dominated: int
    number: int | None  # of its family, unless it is all the rest
    retained: int | None = None
    is_chain: bool = False
    below: "list[_Group]" = field(default_factory=list)

    @property
    def weight(self) -> int:
        return self.retained or self.dominated


class _Ranker:
    def __init__(self, describer: Describer, tree: DominatorTree) -> None:
        self._describer, self._tree = describer, tree
        self._families, self._graph = describer.families, describer.graph

    def of_heap(self, summary: Summary) -> tuple[Branch, ...]:
        """The library holds every global, so what it dominates stands at the top, beside it."""
        library, top = [ROOT], list[int]()
        for node in library:
            for child in self._tree.children.get(node, ()):
                (library if self._families.of[child] == LIBRARY else top).append(child)
        branches = self._grown(self._groups(top, _MOST_AT_TOP))
        shares = {share.part: share for share in summary.by_kind}
        garbage = shares.get(Part.GARBAGE)
        rest = summary.bytes - sum(one.dominated for one in branches)
        rest -= garbage.bytes if garbage else 0
        branches += (
            Branch(Part.LIBRARY, len(library) - 1, rest, rest, shares[Part.LIBRARY].handle),
        )
        if garbage:
            branches += (Branch(Part.GARBAGE, 0, garbage.bytes, garbage.bytes, garbage.handle),)
        return branches

    def of_nodes(self, nodes: list[int]) -> tuple[Branch, ...]:
        return self._grown(self._limited([self._group([one]) for one in nodes], _MOST_AT_TOP))

    def _grown(self, top: list[_Group]) -> tuple[Branch, ...]:
        """The heaviest groups are opened first, until there is no room for more rows."""
        order, room = count(), MOST_ROWS - len(top)
        waiting = [(-group.dominated, next(order), 1, group) for group in top]
        heapq.heapify(waiting)
        while waiting and room > _MOST_BELOW:
            _, _, depth, group = heapq.heappop(waiting)
            if group.number not in (None, STRINGS, CODE) and depth < _DEEPEST:
                is_one = len(group.members) == 1
                group.below = self._groups(self._children(group.members), _MOST_BELOW, is_one)
                room -= len(group.below)
                for one in group.below:
                    heapq.heappush(waiting, (-one.dominated, next(order), depth + 1, one))
        return tuple(map(self._branch, top))

    def _children(self, members: list[int]) -> list[int]:
        """Those that are not members themselves."""
        found = chain.from_iterable(filter(None, map(self._tree.children.get, members)))
        return (
            list(found) if len(members) == 1 else [*filterfalse(set(members).__contains__, found)]
        )

    def _groups(self, nodes: Iterable[int], most: int, has_one_holder: bool = True) -> list[_Group]:
        groups = []
        for number, members in self._families.sort(nodes).items():
            alone = [] if number == CODE else self._outstanding(number, members, has_one_holder)
            groups += [self._group([one]) for one in sorted(alone)]
            if len(alone) < len(members):
                groups.append(self._group([one for one in members if one not in alone]))
        return self._limited(groups, most)

    def _outstanding(self, number: int, members: list[int], has_one_holder: bool) -> set[int]:
        """Those of a family that get a row of their own: the few, the heavy and the variables."""
        if len(members) <= _LARGEST_UNGROUPED and not (has_one_holder and number == STRINGS):
            return set(members if has_one_holder else ())
        dominated, numbers, parents = self._tree.dominated, self._families.of, self._graph.parents
        least = max(sum(map(dominated.__getitem__, members)) // _OUTSTANDING, _NOTABLE_STRING)
        heavy = {one for one in members if dominated[one] > least}
        variables = {one for one in members if numbers[parents[one]] == LIBRARY}
        is_few = number != STRINGS and len(variables) <= _LARGEST_UNGROUPED
        return heavy | variables if is_few else heavy

    def _group(self, members: list[int]) -> _Group:
        tree, number = self._tree, self._families.of[members[0]]
        group = _Group(members, sum(map(tree.dominated.__getitem__, members)), number)
        if len(members) == 1 and number != CODE:
            group.retained = tree.retained(members[0])
        if number >= FIRST_USERS and self._starts_chain(self._heaviest(members), number):
            group.members = members[:]
            for node in group.members:
                group.members += self._links(node, number)
            group.is_chain = True
        return group

    def _links(self, node: int, number: int) -> list[int]:
        """Its children of that family, and the upvalues by which closures lead to such."""
        numbers, children = self._families.of, self._tree.children
        if type(self._graph.nodes[node]) is not Closure:
            return [one for one in children.get(node, ()) if numbers[one] == number]
        return [one for one in children.get(node, ()) if self._links(one, number)]

    def _starts_chain(self, node: int, number: int) -> bool:
        for _ in range(_CHAIN):
            if not (links := self._links(node, number)):
                return False
            node = self._heaviest(links)
        return True

    def _heaviest(self, nodes: list[int]) -> int:
        return max(nodes, key=self._tree.dominated.__getitem__)

    def _limited(self, groups: list[_Group], most: int) -> list[_Group]:
        groups.sort(key=lambda group: -group.weight)
        if len(groups) <= most + 1:
            return groups
        members = list(chain.from_iterable(group.members for group in groups[most:]))
        return [*groups[:most], _Group(members, sum(one.dominated for one in groups[most:]), None)]

    def _branch(self, group: _Group) -> Branch:
        families, members, number = self._families, group.members, group.number
        heaviest, own = self._heaviest(members), self._graph.weigh(members)
        if number is None or number == CODE:
            part = Part.REST if number is None else Part.CODE
            return Branch(part, len(members), own, group.dominated, families.handle(heaviest))
        subject = self._describer.subject(heaviest)
        is_one = len(members) == 1 or group.is_chain
        return Branch(
            Part.STRINGS if number == STRINGS else Part.OBJECTS,
            countOf(map(families.of.__getitem__, members), number),
            own,
            group.dominated,
            subject.handle if is_one else families.group_handle(number, heaviest),
            subject,
            families.family(number),
            group.retained,
            group.is_chain,
            tuple(map(self._branch, group.below)),
        )
