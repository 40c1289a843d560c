"""What the collector did while someone listened, as facts that keep no object alive."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from lualens.gc.heap import State
from lualens.observe.model import Deed, Entry, Shown
from lualens.observe.reachability import is_users
from lualens.observe.values import is_made_by_module, shorten, show
from lualens.scalars import Value, to_text
from lualens.vm.events import Listener
from lualens.vm.objects import Collectable
from lualens.vm.table import Table

_KEPT: Final = 12  # entries of each kind
_SIFTED: Final = 200  # a cell's own closure is older than what it makes, so it is swept early


class Journal(Listener):
    def __init__(self, vm: State) -> None:
        self._vm = vm
        self.entries: list[Entry] = []
        self.counts: Counter[Deed] = Counter()
        self.freed_bytes = 0
        self.cell = 0  # set once it is the journal of an earlier cell
        self.has_called_collector = False
        # Only the program's own tables count here, and not those of the modules that it requires.
        # Files have finalizers too, but using one is not about the collector.
        self.has_set_fate = False  # it made a table weak, or gave one a finalizer
        self.has_seen_fate = False  # a weak entry was cleared, or a table queued or finalized

    def _is_own_table(self, one: Collectable) -> bool:
        return type(one) is Table and not is_made_by_module(self._vm, one)

    def _record(self, deed: Deed, subject: Collectable, *details: Value) -> None:
        self.counts[deed] += 1
        if self.counts[deed] <= _KEPT:
            facts = (one if type(one) is Shown else show(self._vm, one, True) for one in details)
            self.entries.append(Entry(deed, show(self._vm, subject, True), tuple(facts)))

    def collector_called(self) -> None:
        self.has_called_collector = True

    def made_weak(self, table: Table) -> None:
        self.has_set_fate = self.has_set_fate or self._is_own_table(table)

    def barrier_fired(self, holder: Collectable, value: Collectable, is_forward: bool) -> None:
        if is_users(self._vm, value):
            self._record(Deed.FORWARD_BARRIER if is_forward else Deed.BACK_BARRIER, holder, value)

    def weak_entry_cleared(self, table: Table, key: Value, value: Value, key_is_dead: bool) -> None:
        self.has_seen_fate = self.has_seen_fate or self._is_own_table(table)
        deed = Deed.WEAK_KEY_CLEARED if key_is_dead else Deed.WEAK_VALUE_CLEARED
        self._record(deed, table, key, value)

    def marked_for_finalization(self, subject: Collectable) -> None:
        self.has_set_fate = self.has_set_fate or self._is_own_table(subject)

    def queued(self, subject: Collectable) -> None:
        self.has_seen_fate = self.has_seen_fate or self._is_own_table(subject)
        self._record(Deed.QUEUED, subject)

    def finalizing(self, subject: Collectable) -> None:
        self.has_seen_fate = self.has_seen_fate or self._is_own_table(subject)
        self._record(Deed.FINALIZED, subject)

    def finalizer_failed(self, subject: Collectable, message: str) -> None:
        self._record(Deed.FINALIZER_FAILED, subject, Shown(shorten(to_text(message[:800]), 160)))

    def freed(self, objects: Sequence[Collectable], size: int) -> None:
        self.freed_bytes += size
        sifted = objects[: max(_SIFTED - self.counts[Deed.FREED], 0)]
        for one in sifted:
            if is_users(self._vm, one):
                self._record(Deed.FREED, one)
        self.counts[Deed.FREED] += len(objects) - len(sifted)
