"""The heap's bytes by kind, by line and by class. The rows of each table add up to them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Final, NamedTuple, TypeVar

from msgspec.structs import replace

from lualens.gc import sizes
from lualens.observe.memory.families import (
    CODE,
    LIBRARY,
    LIBRARY_HANDLE,
    STRINGS,
    Families,
    Part,
    object_handle,
)
from lualens.observe.memory.retained import DominatorTree
from lualens.observe.model import Fact, Family, Kind, Shown
from lualens.observe.reading import Reader
from lualens.observe.values import shorten
from lualens.scalars import to_text
from lualens.vm.table import Table
from lualens.vm.thread import Thread

Key = TypeVar("Key")

_NEWEST_SEARCHED: Final = 100_000  # objects, for a piece of garbage to ask about


class Share(Fact, frozen=True):
    part: Part
    count: int
    bytes: int
    handle: str  # for `%why`
    family: Family | None = None
    metatable: Shown | None = None
    class_name: str = ""  # its `__name`
    string_bytes: int = 0  # those of `bytes` that are in strings which these objects hold
    retained: int = 0  # the least that is freed with them, where that was asked for


class Summary(Fact, frozen=True):
    bytes: int
    by_kind: tuple[Share, ...]
    by_line: tuple[Share, ...]
    by_class: tuple[Share, ...] = ()


class _Row(NamedTuple):
    share: Share
    members: Sequence[int] = ()


def summarize(
    families: Families,
    most: int,
    within: Iterable[int] | None = None,
    reader: Reader | None = None,
    tree: DominatorTree | None = None,
) -> Summary:
    """Of the whole heap, or of the nodes `within`. Classes need a `reader` for their names."""
    sorter = _Sorter(families, within, most)
    by_line = sorter.by_line(tree.dominators if tree else families.graph.parents)
    tables = [sorter.by_kind(), by_line, sorter.by_class(reader) if reader else []]
    groups = [row.members for table in tables for row in table]
    retained = iter(tree.dominated_by(groups) if tree else [0] * len(groups))
    shares = (tuple(replace(row.share, retained=next(retained)) for row in one) for one in tables)
    return Summary(sum(row.share.bytes for row in tables[0]), *shares)


class _Sorter:
    def __init__(self, families: Families, within: Iterable[int] | None, most: int) -> None:
        self._families, self._most = families, most
        self._graph = graph = families.graph
        self._users = families.sort(range(1, len(graph.nodes)) if within is None else within)
        self._strings, code, library = (self._users.pop(n, []) for n in (STRINGS, CODE, LIBRARY))
        self._stacks = {
            node: sizes.stack_bytes(graph.vm.heap.runtime, graph.nodes[node])
            for nodes in (library, *self._of_kind(Kind.COROUTINE))
            for node in nodes
            if type(graph.nodes[node]) is Thread
        }
        self._sizes = graph.sizes[:]  # with the stacks taken out of their threads
        for node, size in self._stacks.items():
            self._sizes[node] -= size
        self._fixed = [self._row(Part.CODE, code)]
        if self._stacks:
            handle = families.handle(max(self._stacks, key=self._stacks.__getitem__))
            total = sum(self._stacks.values())
            self._fixed.append(_Row(Share(Part.STACKS, len(self._stacks), total, handle)))
        heap, size = graph.vm.heap, sum(map(self._sizes.__getitem__, library))
        if within is None:
            state = sizes.state_bytes(heap)
            garbage = heap.total_bytes - graph.bytes - state
            # A running library function may have strings of its own that were never counted.
            size += state + min(garbage, 0)
            self._fixed.append(self._garbage(max(garbage, 0)))
        self._fixed.append(_Row(Share(Part.LIBRARY, len(library), size, LIBRARY_HANDLE)))

    def _of_kind(self, kind: Kind) -> list[list[int]]:
        families = ((self._families.family(n), nodes) for n, nodes in self._users.items())
        return [nodes for family, nodes in families if family and family.kind is kind]

    def _garbage(self, size: int) -> _Row:
        graph = self._graph
        newest = zip(graph.vm.heap.newest_first(), range(_NEWEST_SEARCHED), strict=False)
        dead = (one for one, _ in newest if one not in graph.numbers)
        largest = max(dead, key=lambda one: one.size, default=graph.vm.loaded)
        return _Row(Share(Part.GARBAGE, 0, size, object_handle(graph, largest)))

    def _row(self, part: Part, members: Sequence[int], family: Family | None = None) -> _Row:
        if not members:
            return _Row(Share(part, 0, 0, ""))
        handle = self._families.handle(max(members, key=self._sizes.__getitem__))
        size = sum(map(self._sizes.__getitem__, members))
        return _Row(Share(part, len(members), size, handle, family), members)

    def _table(self, rows: Iterable[_Row]) -> list[_Row]:
        filled = (row for row in rows if row.share.bytes)
        return sorted(filled, key=lambda row: (row.share.part is Part.REST, -row.share.bytes))

    def by_kind(self) -> list[_Row]:
        rows = (
            self._row(Part.OBJECTS, list(chain(*self._of_kind(kind))), Family(kind))
            for kind in Kind
        )
        return self._table([*rows, self._row(Part.STRINGS, self._strings), *self._fixed])

    def by_line(self, holders: Sequence[int]) -> list[_Row]:
        """A string has no line, so it goes with its holder, which `holders` gives by node."""
        graph, families = self._graph, self._families
        held: dict[int, list[int]] = defaultdict(list)
        for node in self._strings:
            held[families.of[holders[node]]].append(node)

        def row(number: int) -> _Row:
            members, strings = self._users[number], graph.weigh(held.pop(number, ()))
            share = self._row(Part.OBJECTS, members, families.family(number)).share
            handle = families.group_handle(number, members[0])
            size = share.bytes + strings
            return _Row(replace(share, bytes=size, handle=handle, string_bytes=strings), members)

        rows = self._largest(self._users, row, lambda number: graph.weigh(held.get(number, ())))
        return self._table([*rows, self._row(Part.STRINGS, [*chain(*held.values())]), *self._fixed])

    def by_class(self, reader: Reader) -> list[_Row]:
        """A class is a metatable."""
        nodes, classes = self._graph.nodes, defaultdict(list)
        for node in chain(*self._of_kind(Kind.TABLE), *self._of_kind(Kind.USERDATA)):
            if nodes[node].meta is not None:
                classes[nodes[node].meta].append(node)
        if not classes:
            return []

        def row(meta: Table) -> _Row:
            members = classes[meta]
            name = meta.hash.get("__name")
            name = shorten(to_text(name[:200])) if type(name) is str else ""
            share = self._row(Part.OBJECTS, members).share
            return _Row(replace(share, metatable=reader.named(meta), class_name=name), members)

        plain = [n for n in chain(*self._users.values()) if getattr(nodes[n], "meta", None) is None]
        rows = [*self._largest(classes, row), self._row(Part.OBJECTS, plain)]
        return self._table([*rows, self._row(Part.STRINGS, self._strings), *self._fixed])

    def _largest(
        self,
        groups: dict[Key, list[int]],
        row: Callable[[Key], _Row],
        extra: Callable[[Key], int] = lambda _: 0,
    ) -> list[_Row]:
        weights = {key: self._graph.weigh(nodes) + extra(key) for key, nodes in groups.items()}
        ranked = sorted(groups, key=weights.__getitem__, reverse=True)
        rest = list(chain.from_iterable(groups[key] for key in ranked[self._most :]))
        return [*map(row, ranked[: self._most]), self._row(Part.REST, rest)]
