"""What is remembered of a machine so that a later snapshot can mark what has changed.

One is taken before every cell, so its cost is bounded whatever the heap's size. On a large heap it
watches only the newest objects and what variables lead to at once. The collector knows nothing of
it, so it keeps no Lua object alive.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING, Final

from lualens.gc.journal import Journal, journal_of
from lualens.gc.marking import weakness
from lualens.observe.survey import is_users
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.gc.heap import State

_WHOLLY_WATCHED: Final = 12_000  # objects in a heap whose every upvalue is watched
_CLOSELY_WATCHED: Final = 400  # and whose every table, closure and colour is too
_MOST: Final = 200  # of anything else
_LARGEST_TABLE: Final = 128
_COLLECTOR_NEWS: Final = ("collectgarbage", "weak table", "weak key cleared", "weak value cleared")
_BARRIERS: Final = ("back barrier", "forward barrier")
_FINALIZING: Final = ("queued", "finalized")
_FATEFUL: Final = ("__gc", "__mode")


def object_count(vm: State) -> int:
    heap = vm.heap
    listed = sum(map(len, (heap.old, heap.promoted, heap.survivors, heap.young)))
    return listed + len(heap.collector.unswept) - heap.collector.swept_count


def differs(old: Value, new: Value) -> bool:
    """Unlike Lua's `~=`, this tells 1 from 1.0 and 0.0 from -0.0, and NaN is itself."""
    if type(old) is not type(new):
        return True
    return repr(old) != repr(new) if type(old) is float else bool(old != new)


def _named_objects(vm: State) -> dict[Value, str]:
    """The user's objects that globals and top-level locals hold."""
    variables = chain(
        islice(vm.globals.hash.items(), 2 * _MOST), vm.notebook.named_values()[-2 * _MOST :]
    )
    return {
        value: name
        for name, value in variables
        if type(value) in OBJECT_TYPES and value.id > 0 and type(name) is str
    }


def _top_of_list(thread: Thread) -> tuple[int, list[Upvalue]]:
    return len(thread.open_upvalues), thread.open_upvalues[-_MOST:]


class Baseline:
    def __init__(self, vm: State, earlier_names: Mapping[int, str] | None = None) -> None:
        """`earlier_names` are what objects were called, for those that have lost their name."""
        self._vm = vm
        heap = vm.heap
        self.last_id = max(next(heap.newest_first()).id, 0)
        named = _named_objects(vm)
        self.names = {one.id: name for one, name in named.items()}
        self.earlier_names = earlier_names or {}

        size = object_count(vm)
        near: list[Value] = [*named, *islice(heap.newest_first(), _MOST)]
        if size <= _CLOSELY_WATCHED:
            near = list(heap.objects())
        self.closures = {one: one.upvalues[:] for one in near if type(one) is Closure}
        self.open_lists = {
            thread: _top_of_list(thread) for thread in (vm.main_thread, *heap.threads[-_MOST:])
        }
        candidates = (
            heap.objects()
            if size <= _WHOLLY_WATCHED
            else chain(near, *self.closures.values(), *(top for _, top in self.open_lists.values()))
        )
        self.upvalues: dict[Upvalue, tuple[str | None, Value]] = {
            one: (one.closed_by, one.store[one.position])
            for one in candidates
            if type(one) is Upvalue
        }
        captured = (value for _, value in self.upvalues.values() if type(value) is Table)
        self.captured_tables = {one for one in islice(captured, _MOST) if one.id > 0}
        self.tables = {
            one: (one.array[:], one.hash.copy())
            for one in chain(self.captured_tables, near[:_CLOSELY_WATCHED])
            if type(one) is Table and one.id > 0
            if one.array_size + len(one.hash) <= _LARGEST_TABLE
        }
        self.has_mortals = any(
            one.meta is not None and not one.meta.hash.keys().isdisjoint(_FATEFUL)
            for one in self.tables
        )
        self.colors = {one: one.color for one in (vm.main_thread, vm.globals, vm.registry, *near)}

    def old_field(self, table: Table, key: Value) -> Value:
        """Of a table in `self.tables`."""
        array, entries = self.tables[table]
        return array[key] if type(key) is int and 0 <= key < len(array) else entries.get(key)

    def new_objects(self) -> Iterator[Collectable]:
        return takewhile(lambda one: one.id > self.last_id, self._vm.heap.newest_first())

    def changed_objects(self) -> Iterator[Collectable]:
        """The upvalues that were written or closed, and the captured tables that were written."""
        for upvalue, (closed_by, value) in self.upvalues.items():
            now = upvalue.store[upvalue.position]
            if upvalue.closed_by is not closed_by or (now is not value and differs(value, now)):
                yield upvalue
        for closure, upvalues in self.closures.items():
            if closure.upvalues != upvalues:  # by debug.upvaluejoin
                yield closure
        for table, contents in self.tables.items():
            if table in self.captured_tables and (table.array, table.hash) != contents:
                yield table

    def open_list_changed(self, thread: Thread) -> bool:
        if thread.id > self.last_id:
            return bool(thread.open_upvalues)
        return thread in self.open_lists and self.open_lists[thread] != _top_of_list(thread)

    # Quick tests, so that a cell which did nothing of interest costs no snapshot.

    def may_concern_upvalues(self) -> bool:
        if next(self.changed_objects(), None) is not None:
            return True
        return any(
            is_users(self._vm, upvalue)
            for one in islice(self.new_objects(), _WHOLLY_WATCHED)
            if type(one) is Closure
            for upvalue in one.upvalues
        )

    def may_concern_open_lists(self) -> bool:
        threads = {*self.open_lists, *self._vm.heap.threads[-_MOST:]}
        return any(map(self.open_list_changed, threads))

    def may_have_let_go(self) -> bool:
        """Whether anything has a finalizer or is weak, and some reference to an object changed."""
        if not self.has_mortals:
            return False
        if self.names.keys() - {one.id for one in _named_objects(self._vm)}:
            return True
        return any((one.array, one.hash) != contents for one, contents in self.tables.items())

    def concerns_collector(self, is_stepping: bool) -> bool:
        """Finalizers, weak entries or a call of `collectgarbage`; not an ordinary cycle."""
        journal = journal_of(self._vm) or Journal()
        # A barrier is news only in a cycle that the user is stepping through.
        if any(journal.counts[kind] for kind in _COLLECTOR_NEWS + _BARRIERS * is_stepping):
            return True
        # Files have finalizers too, but using one is not about the collector.
        finalized = (one.subject.kind for one in journal.entries if one.kind in _FINALIZING)
        marked = reversed(self._vm.heap.finalizers.marked)
        just_marked = islice(marked, min(journal.counts["marked for finalization"], _MOST))
        if Table in chain(finalized, map(type, just_marked)):
            return True
        for one in islice(self.new_objects(), _MOST):
            if type(one) is Table and one.meta is not None and one.meta.hash.get("__gc"):
                return True
        return any(
            any(weakness(table)) or any(table.get(key) is not entries.get(key) for key in _FATEFUL)
            for table, (array, entries) in self.tables.items()
            if table.array != array or table.hash != entries
        )
