"""Taking a snapshot. It may be done at any point where Lua is waiting: in a native or a tracer."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING, Final

from lualens.gc.journal import Ghost, journal_of
from lualens.observe.baseline import Baseline
from lualens.observe.census import SMALL_HEAP, Census
from lualens.observe.collecting import LISTED, describe_collector, describe_roots
from lualens.observe.describing import Describer
from lualens.observe.naming import LONGEST_STRING
from lualens.observe.snapshot import Snapshot
from lualens.observe.stacks import describe_stack
from lualens.observe.survey import Survey
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.thread import Thread

if TYPE_CHECKING:
    from lualens.gc.heap import State

_MOST_THREADS: Final = 24
_MOST_NOTABLE: Final = 30  # for each reason to be


def take_snapshot(
    vm: State,
    since: Baseline | None = None,
    *,
    focus: Sequence[Value] = (),
    notable: Sequence[Value] = (),
    whole: bool = False,
) -> Snapshot:
    """The machine now, with what has changed `since` marked, and the heap journal's events.

    `focus` limits it to what those values reach. On a large heap, the `notable` objects are among
    those described, and with `whole` they all are.
    """
    with without_python_collector():
        survey = Survey(vm)
        census = Census(vm, survey, Survey(vm, focus) if focus else None)
        threads = _threads(vm, survey, since)
        described = threads if whole else threads[:_MOST_THREADS]
        if whole or len(census.objects) <= SMALL_HEAP:
            chosen = census.objects
        else:
            chosen = census.choose([*notable, *_notable(vm, census, since, described)])
        longest_string = 1000 if whole else LONGEST_STRING
        describer = Describer(vm, survey, since, chosen, census.closures_with, longest_string)
        return Snapshot(
            MappingProxyType({one.id: describer.thing(one) for one in chosen}),
            MappingProxyType(census.tallies()),
            describe_roots(describer),
            tuple(describe_stack(describer, thread) for thread in described),
            len(threads),
            describe_collector(describer),
            tuple(map(describer.named, focus)),
            tuple(map(describer.named, notable)),
        )


def _threads(vm: State, survey: Survey, since: Baseline | None) -> list[Thread]:
    """An unreachable coroutine matters as long as an upvalue that points into it is reachable."""
    reachable = survey.holders
    others = [
        thread
        for thread in vm.heap.threads
        if thread is not vm.main_thread
        if thread in reachable or any(upvalue in reachable for upvalue in thread.open_upvalues)
    ]
    if len(others) >= _MOST_THREADS:

        def dullness(thread: Thread) -> tuple[bool, bool, bool]:
            is_unchanged = since is None or not since.open_list_changed(thread)
            return (
                thread.status not in ("running", "normal"),
                is_unchanged,
                not thread.open_upvalues,
            )

        others.sort(key=dullness)
    return [vm.main_thread, *others]


def _notable(
    vm: State, census: Census, since: Baseline | None, threads: list[Thread]
) -> Iterator[Value]:
    heap, marker = vm.heap, vm.heap.collector.marker
    if since is not None:
        yield from islice(since.changed_objects(), _MOST_NOTABLE)
        new = [one for one in islice(since.new_objects(), 2000) if type(one) is Closure]
        yield from new[-_MOST_NOTABLE:]
    for thread in threads:
        yield thread
        yield from thread.open_upvalues[-_MOST_NOTABLE:]
    shared = census.closures_with
    yield from heapq.nlargest(LISTED, shared, key=lambda upvalue: len(shared[upvalue]))
    for objects in (marker.gray, marker.gray_again, heap.collector.touched):
        yield from objects[-LISTED:]
    for waiting in (heap.finalizers.queue, heap.finalizers.marked, heap.finalizers.finalized):
        yield from heapq.nsmallest(LISTED, waiting, key=lambda one: one.id)
    if (journal := journal_of(heap.vm)) is not None:
        ids = {
            ghost.id
            for entry in journal.entries
            if entry.kind != "freed"
            for ghost in (entry.subject, *entry.details)
            if isinstance(ghost, Ghost)
        }
        if ids:
            yield from islice((one for one in census.objects if one.id in ids), _MOST_NOTABLE)
