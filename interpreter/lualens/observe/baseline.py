"""The machine as it was, kept cheaply until someone wants to compare with it.

One is taken before every cell, and most are never looked at. So it holds shallow copies, and only
of a bounded number of objects, and turns them into a snapshot on request. The collector knows
nothing of it, so it keeps no Lua object alive.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress, count, islice, starmap, takewhile, zip_longest
from operator import attrgetter, is_not, or_
from typing import TYPE_CHECKING, Final, TypeVar

from msgspec.structs import replace

from lualens.gc.heap import State
from lualens.observe.model import COLORS, Holder, Name, Snapshot, Stack, Thing
from lualens.observe.values import variable_name
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.observe.reading import Reader

Described = TypeVar("Described", Holder, Thing)

WHOLLY_WATCHED: Final = 12_000  # objects in a heap whose every upvalue is watched
_CLOSELY_WATCHED: Final = 400  # and whose every table, closure and colour is too
MOST: Final = 200  # of anything else
_COPIED_SLOTS: Final = 20_000  # of all tables together, smallest first


def object_count(vm: State) -> int:
    heap = vm.heap
    listed = sum(map(len, (heap.old, heap.promoted, heap.survivors, heap.young)))
    return listed + len(heap.collector.unswept) - heap.collector.swept_count


def newest_id(vm: State) -> int:
    return max(next(vm.heap.newest_first()).id, 0)


def named_objects(vm: State) -> dict[Value, str]:
    """The objects that the newest globals and top-level locals hold."""
    globals_ = islice(reversed(vm.globals.hash.items()), 2 * MOST)
    newest = [one.variable for one in islice(reversed(vm.notebook.residents), 2 * MOST)]
    slots = vm.notebook.slots
    top_level = [(one.name, slots[one.register]) for one in newest if one.register is not None]
    return {
        value: name
        for name, value in chain(globals_, reversed(top_level))
        if type(value) in OBJECT_TYPES and value.id > 0 and type(name) is str
    }


@lru_cache(maxsize=8 * MOST)
def _name_of_variable(name: str) -> Name:
    return Name((variable_name(name),))


def _newest_threads(vm: State) -> dict[Thread, None]:
    return dict.fromkeys((vm.main_thread, *vm.heap.threads[-MOST:]))


def _list_of(thread: Thread) -> Stack:
    """Only the head of its open list."""
    head = tuple(map(attrgetter("id"), reversed(thread.open_upvalues[-MOST:])))
    return Stack(thread.id, thread.status, head, len(thread.open_upvalues))


class Baseline:
    def __init__(
        self,
        vm: State,
        objects: Sequence[Value],
        stacks: Sequence[Stack],
        names: Mapping[int, Name],
        newest_birth: int = 0,
    ) -> None:
        """`names` are what objects have been called, for those that will lose their name."""
        self._vm = vm
        self.newest_id = newest_id(vm)
        self.stacks = stacks
        self.names = names
        self.copies = {one: _copy(one) for one in objects if type(one) in (Table, Closure)}
        self._watch_upvalues(objects)
        self.variables: dict[Value, str] = {}
        self._metatables: dict[Table, Table | None] = {}  # of those too large to copy
        self._colors: dict[int, int] = {}
        self._newest_birth = newest_birth

    @classmethod
    def of_names(cls, vm: State, names: dict[int, Name]) -> Baseline:
        """Alone, it tells only what is new. The variables' names are added to `names`."""
        baseline = cls(vm, (), list(map(_list_of, _newest_threads(vm))), names)
        baseline.variables = named_objects(vm)
        names.update({one.id: _name_of_variable(name) for one, name in baseline.variables.items()})
        return baseline

    @classmethod
    def of_heap(cls, vm: State, names: dict[int, Name] | None = None) -> Baseline:
        """Of a large heap, the newest objects and what variables lead to at once."""
        baseline = cls.of_names(vm, {} if names is None else names)
        heap, size = vm.heap, object_count(vm)
        near: list[Value] = [*baseline.variables, *islice(heap.newest_first(), MOST)]
        if size <= _CLOSELY_WATCHED:
            near = list(heap.objects())
        closures = [one for one in near if type(one) is Closure]
        reached = (one.open_upvalues[-MOST:] for one in _newest_threads(vm))
        around = chain(near, *(one.upvalues for one in closures), *reached)
        candidates = heap.objects() if size <= WHOLLY_WATCHED else around
        baseline._watch_upvalues(candidates)
        captured = islice((one for one in baseline._values if type(one) is Table), MOST)
        nearby = dict.fromkeys(chain(captured, near[:_CLOSELY_WATCHED]))
        tables = sorted((one for one in nearby if type(one) is Table and one.id > 0), key=_slots)
        copied = bisect_right(list(accumulate(map(_slots, tables))), _COPIED_SLOTS)
        baseline.copies = {one: _copy(one) for one in (*closures, *tables[:copied])}
        baseline._metatables = {one: one.meta for one in tables[copied:]}
        baseline._colors = {one.id: one.color for one in (vm.main_thread, vm.globals, *near)}
        baseline._colors.pop(vm.registry.id, None)  # as a root it stands for the whole library
        return baseline

    def _watch_upvalues(self, objects: Iterable[Value]) -> None:
        """There may be thousands, so only those found to be touched get a copy."""
        self.upvalues = [one for one in objects if type(one) is Upvalue]
        self._values, self._reasons = _values_of(self.upvalues), _reasons_of(self.upvalues)

    def watch(self, table: Table, removed: tuple[Value, Value] | None = None) -> None:
        """Add a table that has not changed yet, or has only lost the `removed` key and value."""
        if table not in self.copies and table.id <= self.newest_id:
            copy = self.copies[table] = _copy(table)
            if removed is not None:
                key, value = removed
                (copy.hash if key in copy.hash else copy.array)[key] = value

    def new_objects(self) -> Iterator[Collectable]:
        return takewhile(lambda one: one.id > self.newest_id, self._vm.heap.newest_first())

    def changed_lists(self, threads: Iterable[Thread]) -> Iterator[Thread]:
        """Those that are worth a look: the open list is new, or not what it was."""
        known = {stack.id: (stack.open, stack.open_count) for stack in self.stacks}
        for thread in threads:
            if thread.id in known or thread.id > self.newest_id:
                now = _list_of(thread)
                if known.get(thread.id, ((), 0)) != (now.open, now.open_count):
                    yield thread

    def touched(self) -> list[Value]:
        """The objects that are no longer like their copies."""
        is_written = map(is_not, self._values, _values_of(self.upvalues))
        is_closed = map(is_not, self._reasons, _reasons_of(self.upvalues))
        for place in compress(count(), map(or_, is_written, is_closed)):
            copy = self.copies[self.upvalues[place]] = Upvalue()
            copy.store, copy.position, copy.closed_by = self._values, place, self._reasons[place]
        for table, meta in self._metatables.items():
            if table.meta is not meta:
                self.copies[table] = _copy(table)
                self.copies[table].meta = meta
        return [one for one, copy in self.copies.items() if _is_touched(one, copy)]

    def touched_keys(self, table: Table) -> list[Value]:
        old = self.copies[table]
        indices = compress(count(), starmap(is_not, zip_longest(old.array, table.array)))
        keys = dict.fromkeys(chain(indices, table.hash, old.hash))
        return [key for key in keys if _differs(old.get(key), table.get(key))]

    def snapshot(self, reader: Reader, now: Snapshot, touched: Iterable[Value]) -> Snapshot:
        """What `now` describes, as it was. `reader` is the one that made `now`."""
        by_id = {one.id: one for one in touched}

        def earlier(described: Described) -> Described:
            if (one := by_id.get(described.id)) is not None:
                links, total = reader.links(one, self.copies[one])
                described = replace(described, links=links, link_count=total)
                if type(one) is Upvalue:
                    described = replace(described, closed_by=self.copies[one].closed_by)
            color = COLORS[self._colors[described.id]] if described.id in self._colors else None
            return replace(described, color=color) if color else described

        objects = {key: earlier(one) for key, one in now.objects.items() if key <= self.newest_id}
        roots = {key: earlier(one) for key, one in now.roots.items()}
        return Snapshot(
            objects, {}, roots, tuple(self.stacks), self.newest_id, newest_birth=self._newest_birth
        )


def _values_of(upvalues: list[Upvalue]) -> list[Value]:
    return [one.store[one.position] for one in upvalues]


def _reasons_of(upvalues: list[Upvalue]) -> list[str | None]:
    return [one.closed_by for one in upvalues]


def _slots(table: Table) -> int:
    return table.array_size + len(table.hash)


def _copy(one: Value) -> Value:
    """Enough of an object to read what it holds."""
    copy = type(one)()
    if type(one) is Closure:
        copy.upvalues = one.upvalues[:]
    else:
        copy.array, copy.array_size = one.array[:], one.array_size
        copy.hash, copy.meta = one.hash.copy(), one.meta
    return copy


def _differs(old: Value, new: Value) -> bool:
    """Unlike Lua's `~=`, this tells 1 from 1.0 and 0.0 from -0.0, and NaN is itself."""
    if type(old) is not type(new):
        return True
    return repr(old) != repr(new) if type(old) is float else bool(old != new)


def _is_touched(one: Value, copy: Value) -> bool:
    if type(one) is Upvalue:
        return one.closed_by is not copy.closed_by or _differs(copy.value, one.value)
    if type(one) is Closure:
        return bool(one.upvalues != copy.upvalues)  # by debug.upvaluejoin
    if one.meta is not copy.meta or one.array != copy.array or one.hash != copy.hash:
        return True
    olds, news = ([*table.array, *map(table.hash.get, one.hash)] for table in (copy, one))
    return any(starmap(_differs, compress(zip(olds, news, strict=True), map(is_not, olds, news))))
