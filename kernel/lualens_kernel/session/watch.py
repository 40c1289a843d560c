"""What a machine's next pictures are compared with.

Marks such as `new` and `was 0` count from the start of the cell, or from the cell's last picture
of the same view. The collector's journal runs from its last picture.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Final

from lualens.gc.heap import State
from lualens.observe.baseline import Baseline
from lualens.observe.journal import Journal
from lualens.observe.model import Name, Relation, Snapshot

if TYPE_CHECKING:
    from lualens.observe.observer import Observer

_MOST_NAMES: Final = 2000


class Watch:
    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.journal = Journal(vm)
        self.last_snapshot: Snapshot | None = None  # of the whole heap
        self._at_start: Baseline | None = None
        self._baselines: dict[str, Baseline] = {}
        self._names: dict[int, Name] = {}  # for the objects that lose theirs
        self._untold: Journal | None = None  # of the last cell that ran Lua
        self.is_ending = False  # no more of the cell will run
        self._is_still = False
        self._shared: Observer | None = None

    def begin_cell(self, may_draw: bool = True) -> None:
        self._at_start, self._baselines, self.is_ending = self._new_baseline(may_draw), {}, False
        self._new_journal()

    def end_cell(self, count: int) -> None:
        self.vm.remove_listener(self.journal)
        if self._has_run_lua():
            self._untold, self.journal.cell = self.journal, count
        self._at_start, self._baselines = None, {}

    def at_start(self) -> Baseline:
        if self._at_start is None:  # a silent cell
            self.begin_cell()
        assert self._at_start is not None
        return self._at_start

    def observer(self, view: str = "") -> Observer:
        """In a cell of magics alone, it tells what the collector did in the last cell of Lua."""
        from lualens.observe.observer import Observer

        since = self._baselines.get(view) or self.at_start()
        journal = self._untold if self._untold and not self._has_run_lua() else self.journal
        if not (self._shared and self._shared.since is since and self._shared.journal is journal):
            self._shared = Observer(self.vm, since, journal, self._remember)
        observer, self._shared = self._shared, self._shared if self._is_still else None
        return observer

    def restart(self, view: str, has_told_journal: bool) -> None:
        """That view has just been drawn."""
        if not self.is_ending:
            self._baselines[view] = self._new_baseline()
        if has_told_journal:
            self._new_journal()
            self.forget_untold()

    def forget_untold(self) -> None:
        self._untold = None

    @contextmanager
    def at_one_instant(self) -> Iterator[None]:
        """Pictures drawn in here share a snapshot, until `machine_may_change` is called."""
        was_still, self._is_still = self._is_still, True
        try:
            yield
        finally:
            self._is_still, self._shared = was_still, None

    def machine_may_change(self) -> None:
        """Lua or the collector is about to run, and may itself call `draw`."""
        self._is_still, self._shared = False, None

    def _has_run_lua(self) -> bool:
        """Every chunk that runs makes a closure, and one that frees it leaves a journal."""
        journal = self.journal
        if self._at_start is None or journal.freed_bytes or journal.entries:
            return True
        return next(self._at_start.new_objects(), None) is not None

    def _new_journal(self) -> None:
        self.vm.remove_listener(self.journal)
        self.journal = Journal(self.vm)
        self.vm.add_listener(self.journal)

    def _new_baseline(self, may_draw: bool = True) -> Baseline:
        for oldest in list(islice(self._names, max(len(self._names) - _MOST_NAMES, 0))):
            del self._names[oldest]
        return (Baseline.of_heap if may_draw else Baseline.of_names)(self.vm, self._names)

    def _remember(self, snapshot: Snapshot) -> None:
        self.last_snapshot = self.last_snapshot if snapshot.focus else snapshot
        for object_id in snapshot.objects:
            name = snapshot.names.get(object_id)
            if name and name.path and name.relation is not Relation.DEEP:
                self._names[object_id] = name
