"""A bounded snapshot of some values as a data structure: what they lead to, nearest first.

Weak references are followed too, since the question is what the values contain.
"""

from collections import Counter, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Final

from msgspec.structs import replace

from lualens.gc.references import Reference, Strength, Via
from lualens.observe.baseline import newest_id
from lualens.observe.model import Fact, Holder, Kind, Observation, Snapshot
from lualens.observe.observer import Observer
from lualens.observe.reachability import Reachability, has_captured, is_users
from lualens.observe.reading import Detail, Reader
from lualens.observe.stacks import LiveCall, describe_stack, read_calls
from lualens.observe.values import entry_count, kind_of
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_NAMING_WALK: Final = 20_000  # values
_COUNTING_WALK: Final = 200_000
_FEWEST_ENTRIES: Final = 120  # of one table, however few the cards
_ENTRIES_PER_CARD: Final = 3
_FEWEST_RECORDS: Final = 5  # in a grid; fewer are easier to read as cards
_MOST_COLUMNS: Final = 8  # of records
_SAMPLE: Final = 6  # of the objects in a table that has too many


class Structure(Fact, frozen=True):
    grids: tuple[int, ...] = ()  # tables whose entries are drawn as rows
    rows: tuple[int, ...] = ()  # those entries, which take no card
    methods: tuple[int, ...] = ()  # closures that have upvalues, and are left out as a class's
    library: tuple[Holder, ...] = ()  # those of the library's tables that were asked for
    # If a limit was reached: all that the values lead to and is not described.
    left_out: tuple[tuple[Kind, int], ...] = ()
    is_counted: bool = True  # or else those are lower bounds
    is_full: bool = False  # the limit on cards, or on entries, was reached
    is_deep: bool = False  # the limit on depth was


@without_python_collector()
def observe_structure(
    observer: Observer, values: Sequence[Value], cards: int, depth: int
) -> tuple[Observation, Structure]:
    vm, entries = observer.vm, max(_FEWEST_ENTRIES, _ENTRIES_PER_CARD * cards)
    detail = Detail(0, entries, entries, 0, outer_calls=2, inner_calls=3, slots=12, open_list=6)
    reader = observer.reader(Reachability(vm, None, _NAMING_WALK), detail)
    observer.want_touched_keys(reader)
    library = [one for one in values if type(one) is Table and not is_users(vm, one)]
    for table in library:
        # The user's globals are the newest.
        keys = [key for key, _ in table.items()]
        reader.keys[table] = keys[-entries:] if table is vm.globals else keys[:entries]
    walk = _Walk(reader, cards, depth, cards, ())
    walk.start(values, library)
    shared = walk.grids_with_shared_rows()
    if shared or walk.has_run_out:
        # What cannot all be drawn is better told by a few whole members than by many bare ones.
        widest = max(2 * _SAMPLE, cards // 3) if walk.has_run_out else cards
        reader.chosen = {}
        walk = _Walk(reader, cards, depth, widest, shared)
        walk.start(values, library)
    if reader.has_internals:
        read_calls(reader, vm.main_thread)  # for the slots of its open upvalues
    stacks = tuple(describe_stack(reader, *entry) for entry in walk.calls.items())
    snapshot = Snapshot(
        reader.things(),
        reader.names,
        {},
        stacks,
        newest_id(vm),
        focus=tuple(map(reader.named, values)),
        is_complete=not (walk.is_full or walk.is_deep),
        is_counted=reader.reach.is_complete and reader.chosen.keys() <= reader.reach.holders.keys(),
    )
    structure = Structure(
        tuple(one.id for one in walk.grids),
        tuple(row.id for rows in walk.grids.values() for row in rows),
        tuple(one.id for one in walk.methods if one not in reader.chosen),
        tuple(replace(reader.root(one), link_count=entry_count(one)) for one in library),
        *(((), True) if snapshot.is_complete else _count_rest(reader, values)),
        walk.is_full,
        walk.is_deep,
    )
    return observer.with_changes(reader, snapshot, 0), structure


class _Walk:
    """Breadth first. It leaves the objects that it chooses in `reader.chosen`."""

    def __init__(
        self, reader: Reader, cards: int, depth: int, widest: int, no_grids: Container[Value]
    ) -> None:
        """Of a table with more objects than `widest`, it takes a sample."""
        self._widest = widest
        self._reader = reader
        self._no_grids = no_grids
        self._held_again: set[Value] = set()
        self._cards = self._room = cards
        self._depth = depth
        self._waiting: deque[tuple[Value, int]] = deque()
        self._classes: set[Value] = set()
        self.grids: dict[Table, list[Value]] = {}  # with their rows
        self.methods: dict[Closure, None] = {}
        self.calls: dict[Thread, list[LiveCall]] = {}
        self.is_full = self.is_deep = self.has_run_out = False

    def start(self, values: Sequence[Value], library: Sequence[Table]) -> None:
        self._room -= len(library)
        self._waiting += [(table, 1) for table in library]
        for value in values:
            self._add(value, 1)
        while self._waiting:
            self._follow(*self._waiting.popleft())

    def grids_with_shared_rows(self) -> list[Table]:
        """The small ones. Sharing is clearer between cards."""
        return [
            grid
            for grid, rows in self.grids.items()
            if len(rows) <= _SAMPLE and not self._held_again.isdisjoint(rows)
        ]

    def _add(self, value: Value, level: int) -> None:
        if not is_users(self._reader.vm, value):
            return
        if value in self._reader.chosen:
            self._held_again.add(value)
        elif level > self._depth:
            self.is_deep = True
        elif self._room <= 0:
            self.is_full = self.has_run_out = True
        else:
            self._room -= 1
            self._reader.chosen[value] = None
            self._waiting.append((value, level))
            self._note_class(value)

    def _note_class(self, value: Value) -> None:
        if type(value) is Table and value.get("__index") is not None:
            self._classes |= {value, value.get("__index")}
        self._classes.add(getattr(value, "meta", None))

    def _follow(self, holder: Value, level: int) -> None:
        reader = self._reader
        if type(holder) is Thread:
            self.calls[holder] = read_calls(reader, holder)
            for call in self.calls[holder]:
                for register in call.registers.values():
                    if self._has_contents(register.value):
                        self._add(register.value, level + 1)
            return
        references, total = reader.references(holder)
        self.is_full |= total > len(references)
        # A grid's rows have no room for their internals.
        may_be_grid = level < self._depth and not reader.has_internals
        if may_be_grid and holder not in self._no_grids and self._is_grid(holder, references):
            self._add_grid(holder, references, level)
            return
        held = dict.fromkeys(self._held(holder, references))
        if len(held) > self._widest:
            self.is_full = True
            held = dict.fromkeys(islice(held, max(_SAMPLE, self._cards // _SAMPLE)))
        for value in held:
            # A closure and its upvalues are one level.
            self._add(value, level + (type(value) is not Upvalue))
        self._note_paths(holder, references)

    def _held(self, holder: Value, references: Sequence[Reference]) -> Iterator[Value]:
        """The metatable comes first, so that a full picture still has the class."""
        for via, _, label, target in sorted(references, key=lambda r: r.via is not Via.METATABLE):
            if via is Via.FIELD and is_users(self._reader.vm, label):
                yield label
            if not self._has_contents(target):
                continue
            is_method = type(target) is Closure and holder in self._classes
            if is_method and label not in ("__index", "__newindex"):
                self.methods[target] = None
            else:
                yield target

    def _has_contents(self, value: Value) -> bool:
        """A closure with no captured variable has nothing to show but its id."""
        vm = self._reader.vm
        if type(value) is Closure and not has_captured(vm, value):
            return False
        return is_users(vm, value)

    def _note_paths(self, holder: Value, references: Iterable[Reference]) -> None:
        """On a large heap, these may be the only paths known, and names are made from them."""
        reach = self._reader.reach
        for reference in references if holder in reach.holders else ():
            if reference.target in self._reader.chosen and reach.keeps_alive(reference):
                reach.holders.setdefault(reference.target, holder)

    def _is_grid(self, holder: Value, references: Sequence[Reference]) -> bool:
        """Its rows are different tables of scalars, and all arrays or all alike."""
        reader = self._reader
        rows = _rows(references)
        if type(holder) is not Table or len(rows) < 2 or len(set(rows)) < len(rows):
            return False
        if any(type(row) is not Table or not is_users(reader.vm, row) for row in rows):
            return False
        if len({row.meta for row in rows}) > 1 or not reader.chosen.keys().isdisjoint(rows):
            return False
        columns: set[Value] = set()
        cells = 0
        for row in rows[: self._most_rows]:
            fields = [one for one in reader.references(row)[0] if one.via is Via.FIELD]
            if any(self._has_contents(one.target) or hasattr(one.label, "id") for one in fields):
                return False
            columns.update(one.label for one in fields)
            cells += len(fields)
        is_numbered = all(type(key) is int for key in columns)
        is_numbered &= len(rows) > 2 or rows[0] is holder.get(1)
        is_tabular = is_numbered or (len(rows) >= _FEWEST_RECORDS and len(columns) <= _MOST_COLUMNS)
        return is_tabular and 0 < len(columns) * len(rows[: self._most_rows]) <= 3 * cells

    @property
    def _most_rows(self) -> int:
        return self._reader.detail.first_entries // 4

    def _add_grid(self, holder: Table, references: Sequence[Reference], level: int) -> None:
        rows = _rows(references)
        self.grids[holder] = rows[: self._most_rows]
        self.is_full |= len(rows) > self._most_rows
        for row in self.grids[holder]:
            self._reader.chosen[row] = None
            self.is_full |= entry_count(row) > self._reader.detail.first_entries
        self._note_class(rows[0])
        others = [one for one in references if one.target not in rows]
        for value in chain(self._held(holder, others), [rows[0].meta]):
            self._add(value, level + 1)
        self._note_paths(holder, references)


def _rows(references: Iterable[Reference]) -> list[Value]:
    """The values of its numbered entries, or else of all of them."""
    fields = [one for one in references if one.via is Via.FIELD and one.target is not None]
    numbered = sorted((one for one in fields if type(one.label) is int), key=lambda one: one.label)
    is_plain = all(
        one.strength is Strength.STRONG and not hasattr(one.label, "id") for one in fields
    )
    return [one.target for one in numbered or fields if is_plain]


def _count_rest(
    reader: Reader, values: Sequence[Value]
) -> tuple[tuple[tuple[Kind, int], ...], bool]:
    """By kind, and whether that is all of them."""
    vm, budget = reader.vm, _COUNTING_WALK
    pending = [one for one in values if type(one) is Table or is_users(vm, one)]
    found = set(pending)
    for holder in pending:
        for *_, held in reader.reach.holdings(holder):
            for value in islice(held, max(budget, 0)):
                if hasattr(value, "id") and value not in found and is_users(vm, value):
                    found.add(value)
                    pending.append(value)
            budget -= len(held)
        if budget < 0:
            break
    rest = (one for one in found if one not in reader.chosen and is_users(vm, one))
    counts = Counter(map(kind_of, rest))
    return tuple((kind, counts[kind]) for kind in Kind if counts[kind]), budget >= 0
