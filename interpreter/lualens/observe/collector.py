"""The collector's state and its roots, as facts."""

from collections.abc import Iterable
from itertools import islice
from typing import Final

from msgspec.structs import replace

from lualens.gc.references import Via
from lualens.observe.journal import Journal
from lualens.observe.model import COLORS, CollectorState, Color, Holder, Link, Queue, Root
from lualens.observe.reachability import is_drawn, is_users
from lualens.observe.reading import Reader
from lualens.vm.objects import Collectable
from lualens.vm.table import Table

LISTED: Final = 8  # of each of the collector's lists
_CYCLES: Final = 15
NEAR_ROOTS: Final = 2000  # objects, among which are all of the library's tables


def describe_collector(reader: Reader, journal: Journal) -> CollectorState:
    vm = reader.vm
    heap, collector = vm.heap, vm.heap.collector

    def listed(objects: Iterable[Collectable]) -> Queue:
        seen = [one for one in objects if is_drawn(vm, one)]
        return Queue(
            tuple(map(reader.named, seen[: LISTED * (1 + reader.has_internals)])), len(seen)
        )

    for entry in journal.entries:
        for value in (entry.subject, *entry.details):
            reader.recall(value.id or 0)
    # Cycle 0 is the machine's own, before any program.
    cycles = [cycle for cycle in collector.history if cycle.number][-_CYCLES:]
    return CollectorState(
        collector.is_generational,
        collector.phase,
        collector.is_running,
        heap.total_bytes,
        tuple((cycle.bytes_before, cycle.bytes_after) for cycle in cycles),
        listed(reversed(collector.marker.gray)),
        listed(collector.marker.gray_again),
        listed(heap.finalizers.marked),
        listed(heap.finalizers.queue),
        sum(is_users(vm, one) for one in islice(collector.unswept, collector.swept_count, None)),
        tuple(journal.entries),
        dict(+journal.counts),
        journal.freed_bytes,
        journal.cell,
    )


def describe_roots(reader: Reader) -> dict[Root, Holder]:
    """The main thread, the globals, and the library as one, with what the user put in it."""
    vm = reader.vm
    library = dict.fromkeys(
        one
        for one in (*islice(reader.reach.holders, NEAR_ROOTS), vm.loaded.hash.get("lualens"))
        if type(one) is Table and not is_users(vm, one) and one is not vm.globals
    )
    stored, count = [], 0
    for table in library:
        links, total = reader.links(table)
        stored += [replace(link, owner=reader.shown(table)) for link in links]
        count += total
    for kind, meta in vm.type_metatables.items():
        if is_users(vm, meta):
            stored.append(Link(Via.METATABLE, reader.shown(meta), name=kind))
            count += 1
    colors = {COLORS[table.color] for table in library if table.id < 1}
    color = colors.pop() if len(colors) == 1 else Color.GRAY
    return {
        Root.STACK: reader.root(vm.main_thread),
        Root.GLOBALS: reader.root(vm.globals),
        Root.LIBRARY: Holder(vm.registry.id, color, tuple(stored), count),
    }
