"""The collector's state, its roots and its journal, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from types import MappingProxyType
from typing import Final

from lualens.gc.journal import Ghost, journal_of
from lualens.gc.references import references
from lualens.observe.census import family_of
from lualens.observe.describing import MOST_LINKS, Describer
from lualens.observe.naming import KINDS, shorten
from lualens.observe.snapshot import CollectorState, Event, Link, Root, Shown
from lualens.observe.survey import is_users
from lualens.scalars import Value, to_text
from lualens.vm.objects import BLACK, COLOR_NAMES, GRAY, WHITE, Collectable
from lualens.vm.table import Table

LISTED: Final = 8  # of each of the collector's lists
_EVENTS_OF_A_KIND: Final = 12
_CYCLES: Final = 15


def describe_collector(describer: Describer) -> CollectorState:
    vm = describer.vm
    heap, collector = vm.heap, vm.heap.collector

    def listed(objects: Iterable[Collectable]) -> tuple[tuple[Shown, ...], int]:
        seen = [one for one in objects if is_users(vm, one) or one in (vm.main_thread, vm.globals)]
        return tuple(map(describer.named, seen[:LISTED])), len(seen)

    unswept = islice(collector.unswept, collector.swept_count, None)
    return CollectorState(
        "generational" if collector.is_generational else "incremental",
        collector.phase,
        collector.is_running,
        heap.total_bytes,
        # Cycle 0 is the machine's own, before any program.
        tuple(cycle[1:] for cycle in list(collector.history)[-_CYCLES:] if cycle.number),
        *listed(reversed(collector.marker.gray)),
        *listed(collector.marker.gray_again),
        *listed(heap.finalizers.marked),
        *listed(heap.finalizers.queue),
        sum(is_users(vm, one) for one in unswept),
        *_events(describer),
    )


def _is_a_cells_own(ghost: Ghost) -> bool:
    return ghost.site is not None and not ghost.site.line and ghost.site.prototype.cell is not None


def _events(describer: Describer) -> tuple[tuple[Event, ...], MappingProxyType[str, int]]:
    journal = journal_of(describer.vm)
    if journal is None:
        return (), MappingProxyType({})
    counts = Counter(journal.counts)
    alive = {one.id: one for one in describer.chosen}
    vm = describer.vm
    alive.update({one.id: one for one in (vm.main_thread, vm.globals)})

    def shown(value: Value) -> Shown:
        if not isinstance(value, Ghost):
            return describer.shown(value)
        if value.id in alive:
            return describer.named(alive[value.id])
        if value.id < 1:
            return Shown("a table of the library", value.id)
        family = family_of(value.kind, value.site, True)
        name = describer.former_name(value.id) or family.variable
        return Shown(f"{name or KINDS[value.kind]} #{value.id}", value.id, family)

    events = []
    kept: Counter[str] = Counter()
    for kind, subject, details in journal.entries:
        if any(isinstance(one, Ghost) and _is_a_cells_own(one) for one in (subject, *details)):
            counts[kind] -= 1
        elif kept[kind] < _EVENTS_OF_A_KIND:
            kept[kind] += 1
            if kind == "finalizer failed":
                message = Shown(shorten(to_text(details[0][:800]), 160))
                events.append(Event(kind, shown(subject), (message,)))
            else:
                events.append(Event(kind, shown(subject), tuple(map(shown, details))))
    return tuple(events), MappingProxyType(dict(+counts))


def describe_roots(describer: Describer) -> tuple[Root, ...]:
    """The main thread, the globals, and the library as one, with what the user put in it."""
    vm = describer.vm

    def root(key: str, one: Collectable, links: tuple[Link, ...], count: int) -> Root:
        return Root(key, one.id, COLOR_NAMES[one.color], describer.old_color(one), links, count)

    library = [
        one
        for one in (*islice(describer.survey.holders, 2000), vm.loaded.hash.get("lualens"))
        if type(one) is Table and not is_users(vm, one) and one is not vm.globals
    ]
    stored = [
        link._replace(label=shorten(describer.shown(table).text + separator + link.label, 34))
        for table in dict.fromkeys(library)
        for link in _users_fields(describer, table)[0]
        for separator in ["" if link.label[0] == "[" else "." if link.via == "field" else " "]
    ]
    stored += [
        Link("metatable", f"{kind} metatable", describer.shown(meta))
        for kind, meta in vm.type_metatables.items()
        if is_users(vm, meta)
    ]
    colors = {table.color for table in library if table.id < 1}
    color = GRAY if len(colors) > 1 or GRAY in colors else BLACK if BLACK in colors else WHITE
    return (
        root("stack", vm.main_thread, *describer.held_by(vm.main_thread)),
        root("globals", vm.globals, *_users_fields(describer, vm.globals)),
        Root("library", vm.registry.id, COLOR_NAMES[color], None, tuple(stored), len(stored)),
    )


def _users_fields(describer: Describer, table: Table) -> tuple[tuple[Link, ...], int]:
    vm = describer.vm
    held = [one for one in references(vm, table) if one.target.id > 0 and is_users(vm, one.target)]
    links: dict[Value, Link] = {}
    for place, (target, via, label, _) in enumerate(held):
        if len(links) < 8 * MOST_LINKS and (place < MOST_LINKS or target in describer.chosen):
            if via == "metatable":
                links[None] = Link(via, via, describer.shown(target))
            else:
                key = target if via == "key" else label
                links[key] = describer.field(table, key, table.get(key))
    return tuple(links.values()), len(
        {(one.label if one.via != "key" else one.target) for one in held}
    )
