"""The collector's cycle, its pace and its write barriers.

    pause > propagate > atomic > sweep > finalize > pause

In incremental mode the program runs between the steps of a cycle. In generational mode a cycle is
a *major* collection, and its survivors stay black: they are old. Between cycles, *minor*
collections mark and sweep only the young.
"""

from __future__ import annotations

import sys
from collections import deque
from typing import TYPE_CHECKING, Final

from lualens.gc import atomic, cards, leftovers
from lualens.gc.marking import MARKABLE, Marker, is_white, roots
from lualens.gc.python_cycles import PythonCycles
from lualens.scalars import Value
from lualens.vm import coroutines, stack_sizes, stacks
from lualens.vm.events import Cycle
from lualens.vm.interrupts import raise_if_pending, uninterruptible
from lualens.vm.objects import BLACK, GRAY, WHITE, Collectable
from lualens.vm.table import Table
from lualens.vm.thread import Thread

if TYPE_CHECKING:
    from lualens.gc.heap import Heap

PAUSE: Final = "pause"
PROPAGATE: Final = "propagate"
ATOMIC: Final = "atomic"
SWEEP: Final = "sweep"
FINALIZE: Final = "finalize"

_FINALIZER_COST: Final = 10
_UNINTERRUPTED_WORK: Final = 50_000
_LEAST_CREDIT: Final = 20_000
_MOST_WAITING_IN_ROOM: Final = 64
_LEAST_THOROUGH_BYTES: Final = 8 << 20


class Collector:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        runtime = heap.runtime
        self.parameters = {
            "pause": runtime.collector_pause,
            "stepmul": runtime.collector_step_multiplier,
            "stepsize": runtime.collector_step_bytes,
            "minormul": 20,
            "minormajor": runtime.collector_major_growth,
            "majorminor": 50,
        }
        self.is_running = True
        self.is_generational = False
        # A host that shows no collections may let them wait for this many bytes. See `_may_wait`.
        self.waiting_bytes = 0
        self._credit = 0  # what the last pause allowed
        self.phase: str = PAUSE
        self.marker = Marker(heap.vm)
        self.unswept: list[Collectable] = []
        self.swept_count = 0
        self.history: deque[Cycle] = deque(maxlen=200)
        # Old objects that were given young ones since the last minor collection, and before it.
        self.touched: list[Collectable] = []
        self.touched_earlier: list[Collectable] = []
        self._dead_threads: list[Thread] = []
        # Black objects that were given strings, which have no color; and before the last minor one.
        self._given_strings: dict[Collectable, None] = {}
        self._given_strings_earlier: dict[Collectable, None] = {}
        self._cards: dict[Table, cards.Cards] | None = None  # None until there are old objects
        self._is_emergency = False
        self._bytes_when_marked = 0
        self._bytes_after_major = 0
        self._stays_major = False
        self._freed_bytes = 0  # since Python was last made to let go of all that is dead
        self._is_thorough = False  # this cycle will do that
        self._leftover_bytes = 0
        self._python_cycles = PythonCycles()

    # Write barriers: a black object is about to refer to `value`.

    def back_barrier(self, holder: Collectable, value: Value) -> None:
        """Turn the holder gray again. For tables, where one write is seldom the last."""
        if type(value) is str:
            if self.is_generational or self.phase is PROPAGATE or self.phase is ATOMIC:
                self._given_strings[holder] = None
        elif type(value) in MARKABLE and value.color == WHITE and holder.color == BLACK:
            is_marking = self.phase is PROPAGATE or self.phase is ATOMIC
            if is_marking or self.is_generational:
                (self.marker.gray_again if is_marking else self.touched).append(holder)
                holder.color = GRAY
                for listener in self._heap.vm.listeners:
                    listener.barrier_fired(holder, value, False)

    def forward_barrier(self, holder: Collectable, value: Value) -> None:
        """Turn the value gray. For upvalues and metatables, which hold one value."""
        if (self.phase is PROPAGATE or self.phase is ATOMIC) and is_white(value):
            self.marker.mark((value,))
            for listener in self._heap.vm.listeners:
                listener.barrier_fired(holder, value, True)
        else:
            self.back_barrier(holder, value)

    # What the program asks for.

    def take_turn(self) -> None:
        """Allocation has run up a debt."""
        if not self.is_running or self._heap.finalizers.running:
            self._heap.allow(_LEAST_CREDIT)
        elif self._heap.stress:
            self.collect()
        elif self.waiting_bytes and self._may_wait():
            self._heap.allow(self._credit)
        else:
            self.step()

    def _may_wait(self) -> bool:
        """Whether to pass up a turn that nothing could tell from the next one.

        A small heap is collected every few hundred objects, and each time costs Python dearly.
        A program sees that only through "count", a weak table or a finalizer.
        """
        heap = self._heap
        grown = heap.total_bytes - self.history[-1].bytes_after
        return (
            grown < min(self.waiting_bytes, heap.room // _MOST_WAITING_IN_ROOM)
            and self.phase is PAUSE
            and not heap.vm.reads_count
            and not heap.finalizers.shows_collections
        )

    def step(self) -> bool:
        """One basic step. True if it finished a cycle."""
        _check_stack_room()
        heap = self._heap
        if self.is_generational:
            return self._step_generations()
        step_bytes = self.parameters["stepsize"]
        if heap.runtime.collector_step_pays_debt:
            budget = (step_bytes + max(heap.debt, 0)) // 16 * max(self.parameters["stepmul"], 1)
        else:
            budget = step_bytes // 8 * self.parameters["stepmul"] // 100 or sys.maxsize
        heap.allow(step_bytes)
        while budget > 0:
            allowance = min(budget, _UNINTERRUPTED_WORK)
            budget -= allowance - self.advance(allowance)
            if self.phase is PAUSE:
                return True
            raise_if_pending(heap.vm)
        return False

    def collect(self) -> None:
        """A whole cycle, from the start, with its finalizers."""
        if self._cards is not None and self._heap.runtime.collector_sweeps_before_major:
            self._heap.strings.shrink_table()
        self._restart()
        self._run_until(PAUSE)

    def collect_in_emergency(self) -> None:
        """Memory is short. This may be in the middle of anything, so no finalizer runs."""
        if not self._heap.finalizers.running:
            self._restart()
            self._freed_bytes, self._is_emergency = sys.maxsize, True
            self._run_until(FINALIZE)
            stacks.weigh_all(self._heap.vm)
            self._heap.allow(0)

    def set_generational(self, is_generational: bool) -> None:
        if is_generational != self.is_generational:
            self.abandon_cycle()
            self.is_generational = is_generational
            self._cards = None
            if is_generational:
                self.collect()

    def _restart(self) -> None:
        _check_stack_room()
        self.abandon_cycle()
        self.advance(1)

    def abandon_cycle(self) -> None:
        if self.phase is SWEEP:
            self._run_until(FINALIZE)
        if self.is_generational or self.phase is PROPAGATE or self.phase is ATOMIC:
            self._whiten_all()
        self.phase = PAUSE

    def _run_until(self, phase: str) -> None:
        while self.phase is not phase:
            self.advance(_UNINTERRUPTED_WORK)
            raise_if_pending(self._heap.vm)

    # The cycle.

    @uninterruptible
    @stacks.with_room(stacks.CHUNK_SLOTS)
    def advance(self, budget: int) -> int:
        """Do up to `budget` units of the current phase's work; return what is left."""
        if self.phase is PAUSE:
            if self._heap.old or self._heap.promoted:
                self._whiten_all()
            self.marker = Marker(self._heap.vm)
            self.marker.mark(roots(self._heap.vm))
            self.phase = PROPAGATE
        elif self.phase is PROPAGATE:
            budget = self.marker.propagate(budget)
            if not self.marker.gray:
                self.phase = ATOMIC
        elif self.phase is ATOMIC:
            self._finish_marking(is_minor=False)
            self._begin_sweep()
        elif self.phase is SWEEP:
            budget -= self._sweep(budget)
        elif self._heap.finalizers.queue and self._heap.vm.thread.nesting_room > 1:
            self._heap.finalizers.run_next()
            budget -= _FINALIZER_COST
        else:
            self.phase = PAUSE
            self._set_pause()
        return budget

    @uninterruptible
    def _whiten_all(self) -> None:
        heap = self._heap
        heap.survivors = [*heap.old, *heap.promoted, *heap.survivors]
        heap.old, heap.promoted, self.touched, self.touched_earlier = [], [], [], []
        for one in heap.objects():
            one.color = WHITE
        self.marker = Marker(heap.vm)
        self._cards, self._given_strings, self._given_strings_earlier = None, {}, {}
        self.phase = PAUSE

    def _finish_marking(self, is_minor: bool) -> None:
        heap, marker = self._heap, self.marker
        if not is_minor:
            marker.gray += [one for one in self._given_strings if one.color == BLACK]
        self._given_strings_earlier = self._given_strings if is_minor else {}
        self._given_strings = {}
        atomic.finish_marking(heap, marker)
        self._is_thorough = self._freed_bytes > max(heap.limit // 2, _LEAST_THOROUGH_BYTES)
        if self._is_thorough:
            self._freed_bytes = 0
            self._weigh_leftovers()
        heap.finalizers.forget_dead()
        self._dead_threads = [thread for thread in heap.threads if thread.color == WHITE]
        self._bytes_when_marked = heap.total_bytes
        if not is_minor:
            heap.note_longest_string(max(map(len, marker.found.long.values()), default=0))
            self._cards = {} if self.is_generational else None
        heap.strings.keep(marker.found, is_minor)
        for thread, (calls, slots) in marker.stack_use.items():
            stack_sizes.fit(heap.vm, thread, calls, slots, self._is_emergency)
        self.marker = Marker(heap.vm)

    def _weigh_leftovers(self) -> None:
        """A program is not refused over a few of them, since real Lua would hold none."""
        heap = self._heap
        size = max(leftovers.release(heap.vm, self.marker) - heap.limit // 2, 0)
        heap.add_overhead(size - self._leftover_bytes)
        self._leftover_bytes = size

    def _begin_sweep(self) -> None:
        """What is made from now on goes on a fresh list, so white means dead only on this one."""
        heap = self._heap
        self.unswept = heap.survivors + heap.young
        heap.survivors, heap.young = [], []
        self.phase = SWEEP

    def _sweep(self, most: int) -> int:
        heap = self._heap
        batch = self.unswept[self.swept_count : self.swept_count + most]
        self.swept_count += len(batch)
        alive = self._free_white(batch)
        if self.is_generational:
            heap.old += alive
        else:
            heap.survivors += alive
            for one in alive:
                one.color = WHITE
        if self.swept_count == len(self.unswept):
            swept, self.unswept, self.swept_count = self.swept_count, [], 0
            del batch
            self._end_sweep("major" if self.is_generational else "incremental", swept)
        return most if self.phase is SWEEP else len(alive) + 1

    def _free_white(self, batch: list[Collectable]) -> list[Collectable]:
        alive, freed = [], 0
        for one in batch:
            if one.color == WHITE:
                freed += one.size
            else:
                alive.append(one)
        if len(alive) < len(batch):
            self._heap.correct(-freed)
            self._freed_bytes += freed
            for listener in self._heap.vm.listeners:
                listener.freed([one for one in batch if one.color == WHITE], freed)
        return alive

    def _end_sweep(self, kind: str, swept: int) -> None:
        heap = self._heap
        self.phase = FINALIZE
        self._freed_bytes += heap.strings.sweep(self._is_emergency)
        self._is_emergency = False
        if dead := set(self._dead_threads):
            heap.threads = [thread for thread in heap.threads if thread not in dead]
            for thread in self._dead_threads:
                coroutines.discard(heap.vm, thread)
            self._dead_threads = []
        number = self.history[-1].number + 1 if self.history else 0
        cycle = Cycle(number, kind, self._bytes_when_marked, heap.total_bytes)
        self.history.append(cycle)
        if kind == "major":
            # While a program is building its data, minor collections would find nothing to free.
            grown = cycle.bytes_before - self._bytes_after_major
            freed = cycle.bytes_before - cycle.bytes_after
            self._stays_major &= freed * 100 <= grown * self.parameters["majorminor"]
            # But it is not building fast if it asks for each step, and majors are dear.
            self._stays_major &= grown * 100 >= cycle.bytes_after * self.parameters["minormul"]
            self._bytes_after_major = cycle.bytes_after
        alive = len(heap.old) + len(heap.survivors)
        self._python_cycles.after_sweep(swept, alive, cycle.bytes_before, cycle.bytes_after)
        if self._is_thorough:
            self._python_cycles.free_all()
        for listener in heap.vm.listeners:
            listener.collected(cycle)

    def _set_pause(self) -> None:
        heap, parameters = self._heap, self.parameters
        if self.is_generational and (self.history[-1].kind == "minor" or not self._stays_major):
            # Each minor collection scans the stacks, which is dear next to a tiny heap.
            self._credit = max(heap.total_bytes * parameters["minormul"] // 100, _LEAST_CREDIT)
        else:
            self._credit = heap.total_bytes * max(parameters["pause"] - 100, 0) // 100
        heap.allow(self._credit)

    # Generations.

    def _step_generations(self) -> bool:
        if self.phase is not PAUSE:
            self._run_until(PAUSE)
        elif self._stays_major or self._cards is None:
            self.collect()
        else:
            self._collect_young(self._cards)
            self._run_until(PAUSE)
            return False
        return True

    @uninterruptible
    @stacks.with_room(stacks.CHUNK_SLOTS)
    def _collect_young(self, old_cards: dict[Table, cards.Cards]) -> None:
        """A minor collection. An object becomes old by surviving two."""
        heap = self._heap
        # Only these old objects can refer to young ones.
        threads = [thread for thread in heap.threads if thread.color != WHITE]
        changed = [*self.touched, *self._given_strings]
        earlier = [*self.touched_earlier, *self._given_strings_earlier]
        suspects = [*heap.promoted, *earlier, *changed, *threads]
        self.marker.gray += dict.fromkeys(suspects)
        for table in cards.large_tables(changed):
            old_cards.setdefault(table, cards.Cards(table))
        self.marker.old, self.marker.cards = heap.strings.old, old_cards
        self._finish_marking(is_minor=True)
        self.touched_earlier, self.touched = self.touched, []
        swept = len(heap.survivors) + len(heap.young)
        heap.old += heap.promoted
        heap.promoted = self._free_white(heap.survivors)
        heap.survivors, heap.young = self._free_white(heap.young), []
        for one in heap.survivors:
            one.color = WHITE
        self._end_sweep("minor", swept)
        growth = self.parameters["minormajor"]
        if growth and heap.total_bytes * 100 > self._bytes_after_major * (100 + growth):
            self._stays_major = True


def _check_stack_room(frames: int = 24) -> None:
    """Overflow the stack now, if at all, and not in the middle of a step."""
    if frames:
        _check_stack_room(frames - 1)
