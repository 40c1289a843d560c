"""What is reachable now and was not at an earlier moment, by who holds it and who made it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain
from typing import Final
from weakref import WeakSet

from lualens.gc.heap import State
from lualens.gc.sizes import LONGEST_SHORT_STRING
from lualens.observe.memory.captures import Capture, wasteful_captures
from lualens.observe.memory.families import CODE, FIRST_USERS, LIBRARY, STRINGS, Families, Part
from lualens.observe.memory.graph import HeapGraph
from lualens.observe.memory.piles import Pile, PileSearch
from lualens.observe.memory.subjects import Describer, Route, Subject
from lualens.observe.memory.summary import Share
from lualens.observe.model import Fact, Name
from lualens.observe.observer import Observer
from lualens.python_gc import without_python_collector
from lualens.vm.table import Table

_MOST_HOLDERS: Final = 8
_MOST_LINES: Final = 5
_MOST_GROWN: Final = 6
_SMALL_TABLE: Final = 8  # slots
# What a cell's own definitions may come to.
_OF_ONE_LINE: Final = 3
_ENTRIES: Final = 64
_STRING_BYTES: Final = 512
_REPLACEMENT_MARGIN: Final = 32  # a replacement may be larger by this part of its size


class Outcome(StrEnum):
    NOTHING = "nothing"
    REPLACED = "replaced"  # as much was let go as is new
    DEFINITIONS = "definitions"  # a few things, which code that is new itself has made
    GREW = "grew"


class Group(Fact, frozen=True):
    share: Share
    route: Route  # to its heaviest member


class Holder(Fact, frozen=True):
    subject: Subject
    route: Route
    bytes: int
    entries: int  # that it has gained, if it was there before
    groups: tuple[Group, ...]  # they add up to `bytes`


class Growth(Fact, frozen=True):
    """A table that was there before, or the `count` of one family, of which it grew most."""

    subject: Subject
    route: Route
    count: int
    entries_before: int
    entries: int
    bytes: int


class Leaks(Fact, frozen=True):
    names: dict[int, Name]
    outcome: Outcome
    bytes: int  # new, or gained by tables with more entries
    released_bytes: int
    spare_bytes: int  # by which stacks have grown, and tables that have no more entries
    holders: tuple[Holder, ...]
    others: Share | None  # the holders that there is no room for
    grown: tuple[Growth, ...]
    grown_count: int
    captures: tuple[Capture, ...]


class Before:
    """What was reachable, in terms that keep nothing alive, in Lua or in Python."""

    @without_python_collector()
    def __init__(self, vm: State) -> None:
        graph = HeapGraph(vm)
        objects, unlisted = (
            graph.nodes[1 : graph.first_unlisted],
            graph.nodes[graph.first_unlisted :],
        )
        self.bytes = graph.bytes
        self.sizes = {one.id: one.size for one in objects}
        self.entries = graph.entry_counts()
        self.strings = {_mark_of(one) for one in unlisted if type(one) is str}
        self.prototypes = WeakSet(one.prototype for one in unlisted if type(one) is not str)


def _mark_of(string: str) -> int:
    """A long string's address alone may be used again."""
    return hash(string) ^ (id(string) if len(string) > LONGEST_SHORT_STRING else 0)


@without_python_collector()
def find_leaks(observer: Observer, before: Before) -> Leaks:
    return _Comparison(observer, before).leaks()


class _Comparison:
    def __init__(self, observer: Observer, before: Before) -> None:
        self._before = before
        self._graph = graph = HeapGraph(observer.vm, observer.reachability)
        self._families = Families(graph)
        self._describer = Describer(observer, self._families)
        self._entries = graph.entry_counts()
        self._new: list[int] = []
        self._grown: dict[int, tuple[int, int]] = {}  # the entries and bytes gained
        self._large: dict[int, tuple[int, int]] = {}  # likewise, of new tables
        self._spare_bytes = 0
        self._compare_objects()
        for node, one in enumerate(graph.nodes[graph.first_unlisted :], graph.first_unlisted):
            is_string = type(one) is str
            if not (
                _mark_of(one) in before.strings if is_string else one.prototype in before.prototypes
            ):
                self._new.append(node)
        self._search = PileSearch(self._families, self._new, self._grown | self._large)

    def _compare_objects(self) -> None:
        graph, sizes, entries = self._graph, self._before.sizes, self._before.entries
        for node, one in enumerate(graph.nodes[1 : graph.first_unlisted], 1):
            if one.id not in sizes:
                self._new.append(node)
                if type(one) is Table and one.array_size + one.room > _SMALL_TABLE:
                    self._large[node] = self._entries[one.id], 0
            elif type(one) is Table and (gain := self._entries[one.id] - entries[one.id]) > 0:
                self._grown[node] = gain, max(one.size - sizes[one.id], 0)
            elif one.size > sizes[one.id]:
                self._spare_bytes += one.size - sizes[one.id]

    def leaks(self) -> Leaks:
        piles = self._search.piles()
        size, rest = sum(one.bytes for one in piles), piles[_MOST_HOLDERS:]
        released = self._before.bytes + size + self._spare_bytes - self._graph.bytes
        others = None
        if rest:
            handle = self._families.handle(rest[0].holder)
            others = Share(Part.REST, len(rest), sum(one.bytes for one in rest), handle)
        containers = [node for node in self._grown if self._is_container(node)]
        grown = self._families.sort(containers).values()
        return Leaks(
            self._describer.reader.names,
            self._outcome(size, released, containers),
            size,
            released,
            self._spare_bytes,
            tuple(map(self._holder, piles[:_MOST_HOLDERS])),
            others,
            tuple(map(self._growth, heapq.nlargest(_MOST_GROWN, self._divided(grown), self._gain))),
            len(containers),
            wasteful_captures(self._graph, self._new, self._search.weights),
        )

    def _is_container(self, node: int) -> bool:
        """Not the globals, or the loaded modules, for the few that a cell adds."""
        return self._families.of[node] != LIBRARY or self._grown[node][0] > _ENTRIES

    def _divided(self, families: Iterable[list[int]]) -> Iterator[list[int]]:
        for nodes in families:
            yield from [nodes] if len(nodes) > _MOST_GROWN else ([node] for node in nodes)

    def _gain(self, nodes: list[int]) -> int:
        return sum(self._grown[node][0] for node in nodes)

    def _outcome(self, size: int, released: int, containers: list[int]) -> Outcome:
        if not self._new and not containers:
            return Outcome.NOTHING
        if not containers and self._are_definitions():
            return Outcome.DEFINITIONS
        if size - released > size // _REPLACEMENT_MARGIN:
            return Outcome.GREW
        is_fuller = containers and sum(self._entries.values()) > sum(self._before.entries.values())
        return Outcome.GREW if is_fuller else Outcome.REPLACED

    def _are_definitions(self) -> bool:
        graph, before, groups = self._graph, self._before, self._families.sort(self._new)
        strings, code = groups.pop(STRINGS, []), groups.pop(CODE, [])
        groups.pop(LIBRARY, None)
        if any(len(nodes) > _OF_ONE_LINE for nodes in groups.values()):
            return False
        objects = set(chain(*groups.values()))
        sites = filter(None, (graph.nodes[node].site for node in objects))
        constants = set(chain.from_iterable(graph.successors[node] for node in code))
        # A new object in front of an older one is how a list grows.
        beyond = (t for node in objects for t in graph.successors[node] if graph.parents[t] == node)
        return not (
            any(site.prototype in before.prototypes for site in sites)
            or any(entries > _ENTRIES for entries, _ in self._large.values())
            or any(self._families.of[one] >= FIRST_USERS and one not in objects for one in beyond)
            or graph.weigh(set(strings) - constants) > _STRING_BYTES
        )

    def _holder(self, pile: Pile) -> Holder:
        graph, numbers, describer = self._graph, self._families.of, self._describer
        grown = [node for node in pile.members if node in self._grown]
        groups = self._families.sort(node for node in pile.members if node not in self._grown)
        # A string has no line, so it goes with the new object that holds it.
        held: dict[int, list[int]] = defaultdict(list)
        new = set(chain(*groups.values()))
        for node in groups.pop(STRINGS, ()):
            holder = graph.parents[node]
            held[numbers[holder] if holder in new else STRINGS].append(node)
        if STRINGS in held:
            groups[STRINGS] = held.pop(STRINGS)
        found = [self._group(n, nodes, graph.weigh(held[n])) for n, nodes in groups.items()]
        if gained := sum(self._grown[node][1] for node in grown):
            node = max(grown, key=lambda one: self._grown[one][1])
            found.append(
                (Share(Part.GROWTH, len(grown), gained, self._families.handle(node)), node)
            )
        found.sort(key=lambda one: -one[0].bytes)
        if len(rest := found[_MOST_LINES:]) > 1:
            count, size = (sum(one.count for one, _ in rest), sum(one.bytes for one, _ in rest))
            found[_MOST_LINES:] = [(Share(Part.REST, count, size, rest[0][0].handle), rest[0][1])]
        return Holder(
            describer.subject(pile.holder),
            describer.route(pile.holder),
            pile.bytes,
            self._grown.get(pile.holder, (0, 0))[0],
            tuple(Group(share, describer.route(node)) for share, node in found),
        )

    def _group(self, number: int, nodes: list[int], strings: int) -> tuple[Share, int]:
        families, heaviest = self._families, max(nodes, key=self._search.weights.__getitem__)
        share = Share(
            families.part(number),
            len(nodes),
            self._graph.weigh(nodes) + strings,
            families.group_handle(number, heaviest),
            families.family(number),
            string_bytes=strings,
        )
        return share, heaviest

    def _growth(self, nodes: list[int]) -> Growth:
        most = max(nodes, key=self._grown.__getitem__)
        before = sum(self._before.entries[self._graph.nodes[node].id] for node in nodes)
        return Growth(
            self._describer.subject(most),
            self._describer.route(most),
            len(nodes),
            before,
            before + self._gain(nodes),
            sum(self._grown[node][1] for node in nodes),
        )
