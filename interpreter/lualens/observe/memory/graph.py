"""All that collections would leave, as numbered nodes: objects, strings and prototypes.

Some garbage outlasts one collection: an object that waits for its finalizer, and the key of an
entry whose weak value is dead. It is left out like any other garbage, so sizes are those that
`collectgarbage("count")` settles at.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, compress, count, islice
from typing import Final, NamedTuple

from lualens.gc.heap import State
from lualens.gc.marking import roots, weakness
from lualens.gc.references import Reference, Strength, Via, all_held
from lualens.gc.sizes import prototype_bytes, prototype_strings, string_bytes, string_identity
from lualens.observe.reachability import COLLECTABLE, Reachability
from lualens.observe.values import entry_count
from lualens.scalars import Value
from lualens.vm.execution.routine import Routine
from lualens.vm.functions import Closure
from lualens.vm.table import Table

ROOT: Final = 0
UNREACHED: Final = -1
_NOTHING: Final[list[int]] = []
_MOST_COLLECTIONS: Final = 10  # a chain of keys and weak values loses only one link in each


class WeakEntry(NamedTuple):
    """Its table keeps the strong end alive for as long as the weak end lives."""

    table: int
    weak_end: int
    strong_end: int


class HeapGraph:
    def __init__(self, vm: State, reach: Reachability | None = None) -> None:
        self.vm = vm
        self._is_settled = False
        self._read(reach or Reachability(vm))
        if self._has_doomed_keys and (doomed := self.freed_by(())):
            self._is_settled = True
            self._read(Reachability(vm, excluded={self.nodes[node] for node in doomed}))
            del self.successors

    def _read(self, reach: Reachability) -> None:
        vm, self.reach = self.vm, reach
        alive = len(reach.holders) - len(reach.kept_for_finalizers)
        # The root, the objects nearest it first, and from `first_unlisted` on, strings and code.
        self.nodes: list[Value] = [None, *islice(reach.holders, alive)]
        self.first_unlisted = len(self.nodes)
        # Strings by identity. A copy is filled much faster than a dictionary that has to grow.
        self.numbers: dict[Value, int] = reach.holders.copy()
        self.numbers.update(zip(self.nodes, count()))
        for one in reach.kept_for_finalizers:
            del self.numbers[one]
        # The step before each on a shortest path, which is always an earlier node.
        self.parents = [ROOT, *map(self.numbers.__getitem__, islice(reach.holders.values(), alive))]
        self.sizes: list[int] = [0] + [one.size for one in islice(self.nodes, 1, None)]
        self.ephemerons: list[WeakEntry] = []
        self.weak_values: list[WeakEntry] = []  # those with an object for a key
        self._doomed_entries: dict[Table, int] = {}
        self._has_doomed_keys = False
        queued = set(vm.heap.finalizers.queue)
        self._edges = {ROOT: self._targets(ROOT, (one for one in roots(vm) if one not in queued))}
        self._read_objects()
        for node, one in enumerate(islice(self.nodes, self.first_unlisted, None), alive + 1):
            if type(one) is str:
                self.sizes.append(string_bytes(vm.heap.runtime, one))
            else:
                held = (*one.children, *prototype_strings(one.prototype))
                self._edges[node] = self._targets(node, held)
                self.sizes.append(prototype_bytes(one.prototype))
        self._entries_needing: dict[int, list[WeakEntry]] = {}
        for entry in self.ephemerons:
            self._entries_needing.setdefault(entry.table, []).append(entry)
            self._entries_needing.setdefault(entry.weak_end, []).append(entry)

    def _read_objects(self) -> None:
        """Find the strings and code. The edges of ordinary objects wait until they are wanted."""
        numbers, add = self.numbers, self._unlisted
        for node, holder in enumerate(self.nodes[1:], 1):
            if type(holder) is Closure:
                if holder.routine not in numbers:
                    add(holder.routine, node)
            elif (held := all_held(holder)) is not None:
                for value in held:
                    if type(value) is str and value not in numbers:
                        add(value, node)
            elif type(holder) is Table:
                self._edges[node] = self._read_weak_table(node, holder)
            else:
                parts = self.reach.holdings(holder)
                self._edges[node] = self._targets(node, chain(*(part[3] for part in parts)))

    @cached_property
    def successors(self) -> list[list[int]]:
        """Only the edges that hold whatever else lives. As `_targets` does, but for millions."""
        numbers, found = self.numbers, [_NOTHING] * len(self.nodes)
        for node, holder in enumerate(islice(self.nodes, self.first_unlisted)):
            if (held := all_held(holder)) is not None:
                targets = found[node] = [numbers[holder.routine]] if type(holder) is Closure else []
                for value in held:
                    if type(value) in COLLECTABLE:
                        targets.append(numbers[value])
                    elif type(value) is str:
                        targets.append(numbers.get(value) or numbers[id(value)])
        for node, targets in self._edges.items():
            found[node] = targets
        return found

    def _read_weak_table(self, node: int, table: Table) -> list[int]:
        """Only objects can be weak: a string in such a table lives as long as its entry."""
        weak_keys, weak_values = weakness(table)
        strong: list[Value] = [table.meta]
        for key, value in chain(enumerate(table.array), table.hash.items()):
            if value is None:
                continue
            key_is_weak = weak_keys and type(key) in COLLECTABLE
            value_is_weak = weak_values and type(value) in COLLECTABLE
            is_provisional = not weak_keys and type(key) in COLLECTABLE
            if not (key_is_weak or value_is_weak):
                strong += key, value
            elif (key_is_weak and key not in self.numbers) or (
                value_is_weak and value not in self.numbers
            ):
                self._doomed_entries[table] = self._doomed_entries.get(table, 0) + 1
                self._has_doomed_keys |= is_provisional
                if self._is_settled and is_provisional and key in self.numbers:
                    strong.append(key)
            elif key_is_weak != value_is_weak:
                weak_end, other = (key, value) if key_is_weak else (value, key)
                for target in self._targets(node, (other,)):
                    entries = self.weak_values if is_provisional else self.ephemerons
                    entries.append(WeakEntry(node, self.numbers[weak_end], target))
        return self._targets(node, strong)

    def _targets(self, holder: int, values: Iterable[Value]) -> list[int]:
        return [
            self.numbers[one] if type(one) in COLLECTABLE else self._unlisted(one, holder)
            for one in values
            if type(one) in COLLECTABLE or type(one) in (str, Routine)
        ]

    def _unlisted(self, one: str | Routine, holder: int) -> int:
        new = len(self.nodes)
        node = self.numbers.setdefault(string_identity(one) if type(one) is str else one, new)
        if node == new:
            self.nodes.append(one)
            self.parents.append(holder)
        return node

    # Questions

    def find(self, value: Value) -> int | None:
        """A long string that is not itself in the heap stands for the first equal one."""
        if type(value) is not str:
            return self.numbers.get(value) if type(value) in COLLECTABLE else None
        return self.numbers.get(identity(value)) or next(iter(self.copies_of(value)), None)

    def copies_of(self, string: str) -> list[int]:
        unlisted = range(self.first_unlisted, len(self.nodes))
        return [node for node in unlisted if self.nodes[node] == string]

    @cached_property
    def bytes(self) -> int:
        return sum(self.sizes)

    def weigh(self, nodes: Iterable[int]) -> int:
        return sum(map(self.sizes.__getitem__, nodes))

    def entry_counts(self) -> dict[int, int]:
        """Of each table, by id, without the entries that a collection will clear."""
        counts = {one.id: entry_count(one) for one in self.nodes if type(one) is Table}
        for table, doomed in self._doomed_entries.items():
            counts[table.id] -= doomed
        return counts

    def finalizers_among(self, nodes: Iterable[int]) -> int:
        marked = self.vm.heap.finalizers.marked
        return sum(self.nodes[node] in marked for node in nodes if node < self.first_unlisted)

    def last_reference(self, node: int) -> tuple[int, Reference]:
        """The object before a node on its shortest path, and how it holds that object or string."""
        one, holder = self.nodes[node], self.parents[node]
        if holder >= self.first_unlisted or type(one) is Routine:
            while holder >= self.first_unlisted:
                holder = self.parents[holder]
            return holder, Reference(Via.CODE, Strength.STRONG, None, one)
        if type(one) is not str:
            return holder, self.reach.reference(self.nodes[holder], one)
        return holder, next(self.string_references(self.nodes[holder], one))

    def string_references(self, holder: Value, string: str) -> Iterator[Reference]:
        """Strings are never weak, and `holdings` has them as labels where they are keys."""
        wanted = identity(string)
        for via, strength, labels, values in self.reach.holdings(holder):
            strength = Strength.STRONG if strength is Strength.WEAK else strength
            if string in values:
                for label, value in zip(labels, values, strict=True):
                    if value == string and identity(value) == wanted:
                        yield Reference(via, strength, label, value)
            if type(labels) is dict and labels.get(string) is not None:
                if wanted is string or any(key is string for key in labels):
                    yield Reference(Via.KEY, Strength.STRONG, labels[string], string)

    def freed_by(self, cut: Collection[int]) -> list[int]:
        """What collections would free if nothing referred to these nodes."""
        entries = self.weak_values
        for _ in range(_MOST_COLLECTIONS):
            holders = self.mark(cut, entries)
            lasting = [entry for entry in entries if holders[entry.weak_end] != UNREACHED]
            if len(lasting) == len(entries):
                break
            entries = lasting
        return list(compress(count(), map(UNREACHED.__eq__, holders)))

    def mark(self, cut: Collection[int], weak_values: Iterable[WeakEntry]) -> list[int]:
        """One marking, which never enters `cut`: for each node, the one that led to it."""
        successors, holders = self.successors[:], [UNREACHED] * len(self.nodes)
        keys: dict[int, list[int]] = {}
        for entry in weak_values:
            keys.setdefault(entry.table, []).append(entry.strong_end)
        for table, targets in keys.items():
            successors[table] = successors[table] + targets
        for node in (ROOT, *cut):
            holders[node] = ROOT
        is_visited, pending, needing = bytearray(len(holders)), [ROOT], self._entries_needing
        for node in pending:
            targets = successors[node]
            if node in needing:
                is_visited[node] = True
                met = (e for e in needing[node] if is_visited[e.table] and is_visited[e.weak_end])
                targets = [*targets, *(entry.strong_end for entry in met)]
            for target in targets:
                if holders[target] == UNREACHED:
                    holders[target] = node
                    pending.append(target)
        for node in cut:
            holders[node] = UNREACHED
        return holders


def identity(one: Value) -> Value:
    return string_identity(one) if type(one) is str else one
