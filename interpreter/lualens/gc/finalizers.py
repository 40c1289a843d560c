"""`__gc`. An object is marked for finalization if its metatable has `__gc` when it is set.

When a marked object becomes unreachable it is not freed but queued, which resurrects it and all
that it refers to. Its finalizer runs once, and its memory comes back a cycle later.
"""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from lualens.scalars import FALSE
from lualens.vm import frames, protection
from lualens.vm.objects import WHITE, Collectable
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.gc.heap import Heap


class Finalizers:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self.marked: dict[Collectable, None] = {}  # in order of marking
        self.queue: deque[Collectable] = deque()
        self.finalized: set[Collectable] = set()  # and not yet found dead again
        self._closing = False
        self._has_seen_weak_table = False

    @property
    def current(self) -> Collectable | None:
        """Whose `__gc` is running."""
        return self._heap.vm.finalizing

    @property
    def running(self) -> bool:
        return self._heap.vm.finalizing is not None

    @property
    def shows_collections(self) -> bool:
        """Whether the program could notice one. The standard files are never finalized early."""
        newest = next(reversed(self.marked), None)
        return self._has_seen_weak_table or bool(self.queue) or bool(newest and newest.id > 0)

    def notice(self, subject: Collectable, meta: Table) -> None:
        """`subject` gets a metatable that concerns the collector."""
        listeners = self._heap.vm.listeners
        if type(subject) is Table and meta.hash.get("__mode") is not None:
            self._has_seen_weak_table = True
            for listener in listeners:
                listener.made_weak(subject)
        if meta.hash.get("__gc") is None or self._closing:
            return
        self.marked.setdefault(subject)
        self.finalized.discard(subject)
        for listener in listeners:
            listener.marked_for_finalization(subject)

    def queue_unreached(self) -> list[Collectable]:
        """Queue the marked objects that are still white, the last marked first."""
        unreached = [subject for subject in reversed(self.marked) if subject.color == WHITE]
        for subject in unreached:
            del self.marked[subject]
            for listener in self._heap.vm.listeners:
                listener.queued(subject)
        self.queue += unreached
        return unreached

    def forget_dead(self) -> None:
        self.finalized = {subject for subject in self.finalized if subject.color != WHITE}

    @frames.role(frames.CALLS_FINALIZER)
    def run_next(self) -> None:
        vm = self._heap.vm
        subject = self.queue.popleft()
        # Marking it again while it waited has no effect, as in real Lua.
        self.marked.pop(subject, None)
        self.finalized.add(subject)
        finalizer = vm.metafield(subject, "__gc")
        if finalizer is None:
            return
        for listener in vm.listeners:
            listener.finalizing(subject)
        thread = vm.thread
        was_in_hook, thread.in_hook = thread.in_hook, True
        vm.finalizing = subject
        vm.refresh_watching()
        try:
            outcome = protection.try_call(vm, finalizer, (subject,))
        finally:
            vm.finalizing = None
            thread.in_hook = was_in_hook
            vm.refresh_watching()
        if outcome[0] is FALSE:
            message = outcome[1] if type(outcome[1]) is str else "error object is not a string"
            for listener in vm.listeners:
                listener.finalizer_failed(subject, message)
            vm.warn(f"error in __gc ({message})")

    def run_all(self) -> None:
        """The state is closing: finalize every marked object, reachable or not."""
        self._closing = True
        self.queue += reversed(self.marked)
        self.marked.clear()
        while self.queue:
            self.run_next()
