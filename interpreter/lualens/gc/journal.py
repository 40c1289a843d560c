"""What the collector did, kept for whoever wants to show it. Nothing is kept unless asked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Final, NamedTuple

from lualens.scalars import Value
from lualens.vm.objects import Collectable, Site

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


class Journal:
    def __init__(self) -> None:
        self.entries: list[Entry] = []  # the first KEPT_PER_KIND of each kind
        # All entries by kind, and also: "cycle", "minor", "collectgarbage", "marked for
        # finalization", "weak table" (made by `setmetatable`) and "freed bytes".
        self.counts: Counter[str] = Counter()

    def record(self, kind: str, subject: Collectable, *details: Value) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= KEPT_PER_KIND:
            self.entries.append(Entry(kind, ghost(subject), tuple(map(ghost, details))))

    def record_freed(self, dead: Sequence[Collectable], size: int) -> None:
        room = max(0, KEPT_PER_KIND - self.counts["freed"])
        self.entries += [Entry("freed", ghost(one)) for one in dead[:room]]
        self.counts["freed"] += len(dead)
        self.counts["freed bytes"] += size
