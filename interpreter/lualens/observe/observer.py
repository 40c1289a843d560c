"""Taking a snapshot. It may be done wherever Lua is waiting: in a native, or in a listener."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import islice
from typing import Any, Final

from msgspec.structs import replace

from lualens.gc.heap import State
from lualens.observe.baseline import Baseline, newest_id
from lualens.observe.collector import LISTED, describe_collector, describe_roots
from lualens.observe.diff import diff
from lualens.observe.journal import Journal
from lualens.observe.model import COLORS, Changes, Deed, Observation, Root, Snapshot
from lualens.observe.reachability import Reachability, is_users
from lualens.observe.reading import Detail, Reader
from lualens.observe.selection import SMALL_HEAP, Census, Neighbourhood
from lualens.observe.stacks import Run, describe_stack, read_calls
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.thread import Thread

_WHOLE: Final = Detail(slots=2**31, string=1000)
_SAMPLED: Final = Detail(slots=30)
_BOUNDED: Final = Detail(0, 12, 0, 0, outer_calls=2, inner_calls=4, slots=14, open_list=6)
_BOUNDED_WALK: Final = 2000  # values
_MOST_THREADS: Final = 24
_MOST_NOTABLE: Final = 30  # for each reason to be
_MOST_TOUCHED_KEYS: Final = 12  # of one table, besides those that are listed anyway
_MOST_GLOBALS: Final = 8
_MOST_CHANGED: Final = 4  # tables that a step shows for that reason


class Observer:
    """Looks at a machine that stands still, and says what has changed `since`."""

    def __init__(
        self,
        vm: State,
        since: Baseline | None = None,
        journal: Journal | None = None,
        on_snapshot: Callable[[Snapshot], object] = lambda _: None,
    ) -> None:
        self.vm = vm
        self.since = since
        self.journal = journal or Journal(vm)
        self._on_snapshot = on_snapshot
        self._touched = since.touched() if since else []
        self._plain: tuple[Observation, Census] | None = None
        self._has_internals = False

    def with_internals(self) -> "Observer":
        """One whose snapshots also have the implementation's own fields."""
        twin = copy(self)
        twin._has_internals, twin._plain = True, None
        return twin

    @cached_property
    def reachability(self) -> Reachability:
        return Reachability(self.vm)

    def reader(self, reach: Reachability, detail: Detail) -> Reader:
        names = self.since.names if self.since else {}
        return Reader(self.vm, reach, detail, names, self._has_internals)

    @without_python_collector()
    def observe(
        self,
        focus: Sequence[Value] = (),
        notable: Sequence[Value] = (),
        *,
        whole: bool = False,
        anchored: bool = False,
    ) -> Observation:
        """Everything counted, and on a small heap everything described.

        `focus` limits it to what those values reach. On a large heap, the `notable` objects are
        among those described, and with `whole` they all are. If it is `anchored`, it says where
        those that are left out belong.
        """
        if focus or notable or whole:
            seen, census = self._observe(focus, notable, whole)
        else:
            seen, census = self._plain = self._plain or self._observe((), (), whole=False)
        if not anchored:
            return seen
        anchors, beyond = census.anchors()
        return replace(seen, snapshot=replace(seen.snapshot, anchors=anchors, beyond=beyond))

    def _observe(
        self, focus: Sequence[Value], notable: Sequence[Value], whole: bool
    ) -> tuple[Observation, Census]:
        vm = self.vm
        reader = self.reader(self.reachability, _WHOLE if whole else Detail())
        census = Census(reader, Reachability(vm, focus) if focus else None)
        threads = self._threads(reader)
        described = threads if whole else threads[:_MOST_THREADS]
        chosen = census.objects
        if not whole and len(chosen) > SMALL_HEAP:
            reader.detail = _SAMPLED
            chosen = census.sample([*notable, *self._notable(reader, census, described)])
        reader.chosen = dict.fromkeys(chosen)
        unlisted = self.want_touched_keys(reader)
        stacks = tuple(describe_stack(reader, one, read_calls(reader, one)) for one in described)
        for one in (*notable, vm.globals):
            reader.named(one)
        snapshot = Snapshot(
            reader.things(),
            reader.names,
            describe_roots(reader),
            stacks,
            newest_id(vm),
            census.tallies(),
            describe_collector(reader, self.journal),
            len(threads),
            tuple(map(reader.named, focus)),
            len(chosen) == len(census.objects),
        )
        self._on_snapshot(snapshot)
        return self.with_changes(reader, snapshot, unlisted), census

    def observe_around(
        self, subjects: Iterable[Value], run: Run, earlier: Reader | None = None
    ) -> tuple[Observation, Reader]:
        """A bounded snapshot of a run. The reader can put more values in its terms.

        `earlier` made the snapshot whose objects the baseline has.
        """
        vm = self.vm
        reader = self.reader(Reachability(vm, None, _BOUNDED_WALK, run.error), _BOUNDED)
        if earlier is not None:
            reader.reuse(earlier, set(self._touched))
        unlisted = self.want_touched_keys(reader)
        globals_ = [
            name
            for name, value in vm.globals.hash.items()
            if name in run.mentioned and value is not None
            if is_users(vm, value) or not hasattr(value, "id")
        ]
        keys = [*globals_[:_MOST_GLOBALS], *reader.keys.get(vm.globals, ())]
        reader.keys[vm.globals] = list(dict.fromkeys(keys))
        changed = [one for one in self._touched if type(one) is Table and one is not vm.globals]
        alive = (one for one in changed if not reader.reach.is_garbage(one))
        nearby = Neighbourhood(reader, [*islice(alive, _MOST_CHANGED), *subjects], run)
        reader.chosen = dict.fromkeys(sorted(nearby.objects, key=lambda one: one.id))
        threads = sorted(nearby.calls, key=lambda one: one.id)
        global_count = len(globals_) + (vm.globals.meta is not None)
        snapshot = Snapshot(
            reader.things(),
            reader.names,
            {Root.GLOBALS: replace(reader.root(vm.globals), link_count=global_count)},
            tuple(
                replace(describe_stack(reader, one, nearby.calls[one]), color=COLORS[one.color])
                for one in threads
            ),
            newest_id(vm),
            is_complete=nearby.is_complete,
            is_counted=reader.reach.is_complete,
            newest_birth=run.newest_birth,
        )
        # The changes to tables that are not in the picture are told or counted all the same.
        compared: dict[int, Any] = dict(snapshot.objects)
        for place, table in enumerate(one for one in changed if one not in reader.chosen):
            if place < _MOST_CHANGED:
                compared[reader.named(table).id or 0] = reader.root(table)
            elif self.since is not None:
                has_other_metatable = self.since.copies[table].meta is not table.meta
                unlisted += len(reader.keys[table]) + has_other_metatable
        seen = self.with_changes(reader, replace(snapshot, objects=compared), unlisted)
        return Observation(replace(seen.snapshot, objects=snapshot.objects), seen.changes), reader

    def want_touched_keys(self, reader: Reader) -> int:
        """Returns how many there is no room for."""
        unlisted = 0
        for table in self._touched:
            if self.since and type(table) is Table:
                keys = self.since.touched_keys(table)
                most = max(_MOST_TOUCHED_KEYS, reader.detail.whole_table)
                reader.keys[table] = keys[:most]
                unlisted += len(keys[most:])
        return unlisted

    def with_changes(self, reader: Reader, now: Snapshot, unlisted: int) -> Observation:
        now = replace(now, has_internals=reader.has_internals)
        if self.since is None:
            return Observation(now, Changes(now.newest_id))
        changes = diff(self.since.snapshot(reader, now, self._touched), now)
        return Observation(now, replace(changes, unlisted=unlisted))

    def _threads(self, reader: Reader) -> list[Thread]:
        """An unreachable coroutine matters while an upvalue that points into it is reachable."""
        vm, reachable = self.vm, reader.reach.holders
        others = [
            thread
            for thread in vm.heap.threads
            if thread is not vm.main_thread
            if thread in reachable or any(one in reachable for one in thread.open_upvalues)
        ]
        if len(others) >= _MOST_THREADS:
            changed = set(self.since.changed_lists(others) if self.since else ())
            active = ("running", "normal")
            others.sort(
                key=lambda t: (t.status not in active, t not in changed, not t.open_upvalues)
            )
        return [vm.main_thread, *others]

    def _notable(self, reader: Reader, census: Census, threads: list[Thread]) -> Iterator[Value]:
        heap, marker = self.vm.heap, self.vm.heap.collector.marker
        yield from self._touched[:_MOST_NOTABLE]
        if self.since is not None:
            new = [one for one in islice(self.since.new_objects(), 2000) if type(one) is Closure]
            yield from new[-_MOST_NOTABLE:]
        for thread in threads:
            yield thread
            yield from thread.open_upvalues[-_MOST_NOTABLE:]
        shared = reader.closures_with
        yield from heapq.nlargest(LISTED, shared, key=lambda upvalue: len(shared[upvalue]))
        for objects in (marker.gray, marker.gray_again, heap.collector.touched):
            yield from objects[-LISTED:]
        for waiting in (heap.finalizers.queue, heap.finalizers.marked, heap.finalizers.finalized):
            yield from heapq.nsmallest(LISTED, waiting, key=lambda one: one.id)
        told = (entry for entry in self.journal.entries if entry.deed is not Deed.FREED)
        if ids := {value.id for entry in told for value in (entry.subject, *entry.details)}:
            yield from islice((one for one in census.objects if one.id in ids), _MOST_NOTABLE)
