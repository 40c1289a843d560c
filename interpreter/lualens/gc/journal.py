"""What the collector did, kept for whoever wants to show it. Nothing is kept unless asked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Final, NamedTuple

from lualens.scalars import Value
from lualens.vm.events import Cycle, Listener
from lualens.vm.functions import Closure
from lualens.vm.machine import Machine
from lualens.vm.objects import Collectable, Site
from lualens.vm.table import Table

KEPT_PER_KIND: Final = 200


class Ghost(NamedTuple):
    """An object as the journal remembers it, without holding on to it."""

    id: int
    kind: type
    site: Site | None


class Entry(NamedTuple):
    """One thing that happened to `subject`. Objects in `details` are ghosts too.

    kind               subject                details
    freed              the object
    weak key cleared   the table              key, value
    weak value cleared the table              key, value
    queued             the object, for __gc
    finalized          the object
    finalizer failed   the object             the message
    back barrier       the black object       the white one; the subject turned gray again
    forward barrier    the black object       the white one, which turned gray
    """

    kind: str
    subject: Ghost
    details: tuple[Value, ...] = ()


def ghost(value: Value) -> Value:
    return Ghost(value.id, type(value), value.site) if isinstance(value, Collectable) else value


class Journal(Listener):
    def __init__(self) -> None:
        self.entries: list[Entry] = []  # the first KEPT_PER_KIND of each kind
        # All entries by kind, and also: "cycle", "minor", "collectgarbage", "marked for
        # finalization", "weak table" (made by `setmetatable`) and "freed bytes".
        self.counts: Counter[str] = Counter()

    def record(self, kind: str, subject: Collectable, *details: Value) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= KEPT_PER_KIND:
            self.entries.append(Entry(kind, ghost(subject), tuple(map(ghost, details))))

    def freed(self, objects: Sequence[Collectable], size: int) -> None:
        room = max(0, KEPT_PER_KIND - self.counts["freed"])
        self.entries += [Entry("freed", ghost(one)) for one in objects[:room]]
        self.counts["freed"] += len(objects)
        self.counts["freed bytes"] += size

    def upvalue_joined(self, closure: Closure, position: int) -> None:
        self.counts["upvalue replaced"] += 1

    def collector_called(self) -> None:
        self.counts["collectgarbage"] += 1

    def barrier_fired(self, holder: Collectable, value: Collectable, is_forward: bool) -> None:
        self.record("forward barrier" if is_forward else "back barrier", holder, value)

    def made_weak(self, table: Table) -> None:
        self.counts["weak table"] += 1

    def weak_entry_cleared(self, table: Table, key: Value, value: Value, key_is_dead: bool) -> None:
        self.record("weak key cleared" if key_is_dead else "weak value cleared", table, key, value)

    def marked_for_finalization(self, subject: Collectable) -> None:
        self.counts["marked for finalization"] += 1

    def queued(self, subject: Collectable) -> None:
        self.record("queued", subject)

    def finalizing(self, subject: Collectable) -> None:
        self.record("finalized", subject)

    def finalizer_failed(self, subject: Collectable, message: str) -> None:
        self.record("finalizer failed", subject, message)

    def collected(self, cycle: Cycle) -> None:
        self.counts["minor" if cycle.kind == "minor" else "cycle"] += 1


def journal_of(vm: Machine) -> Journal | None:
    return next((one for one in vm.listeners if isinstance(one, Journal)), None)


def set_journal(vm: Machine, journal: Journal | None) -> None:
    if (previous := journal_of(vm)) is not None:
        vm.remove_listener(previous)
    if journal is not None:
        vm.add_listener(journal)
