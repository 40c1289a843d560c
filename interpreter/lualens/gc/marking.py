"""Marking: take an object off the gray list, turn it black, and turn what it refers to gray.

The invariant: no black object refers to a white one. Threads and weak tables change without a
barrier, so they stay gray until the atomic phase, when the program is not running.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final

from lualens.gc.cards import Cards
from lualens.gc.sizes import LONGEST_SHORT_STRING, prototype_strings
from lualens.gc.strings import Found
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import BLACK, GRAY, WHITE, Collectable
from lualens.vm.table import NO_ARRAY, Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.gc.heap import State
    from lualens.vm.execution.routine import Routine

MARKABLE: Final = OBJECT_TYPES | {Upvalue}
_PLAIN: Final = frozenset({int, float, type(None)})


def weakness(table: Table) -> tuple[bool, bool]:
    """Whether the keys are weak, and whether the values are."""
    mode = None if table.meta is None else table.meta.hash.get("__mode")
    return ("k" in mode, "v" in mode) if type(mode) is str else (False, False)


def is_white(value: Value) -> bool:
    return type(value) in MARKABLE and value.color == WHITE


def roots(vm: State) -> Iterator[Value]:
    yield from (vm.registry, vm.loaded, vm.globals, *vm.type_metatables.values())
    yield from vm.heap.finalizers.queue
    thread: Thread | None = vm.thread
    while thread is not None:  # ends with the main thread
        yield thread
        thread = thread.resumer


class Marker:
    """The state of one marking."""

    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.gray: list[Collectable] = []
        self.gray_again: list[Collectable] = []  # to look at once more in the atomic phase
        self.is_atomic = False
        self.weak_values: list[Table] = []
        self.weak_keys: list[Table] = []
        self.with_removed_keys: set[Table] = set()  # tables whose removed keys may be dead
        self.with_leftovers: list[frames.Frame] = []  # frames whose unused registers may be too
        # The values of ephemeron entries, by the white key on which each one waits.
        self.waiting: dict[Collectable, list[Value]] = {}
        self.found = Found()  # the strings and prototypes
        self.stack_use: dict[Thread, tuple[int, int]] = {}  # each one's calls and slots
        # In a minor collection: what counts as found already, and the large old tables' cards.
        self.old = Found()
        self.cards: dict[Table, Cards] = {}

    def is_dead(self, value: Value) -> bool:
        """Once marking is over: an object or a long string that it did not reach."""
        if type(value) is not str:
            return is_white(value)
        is_found = id(value) in self.found.long or id(value) in self.old.long
        return len(value) > LONGEST_SHORT_STRING and not is_found

    def mark(self, values: Iterable[Value]) -> None:
        for value in values:
            if value is None:
                continue
            kind = type(value)
            if kind is str:
                if len(value) > LONGEST_SHORT_STRING:
                    self.found.long[id(value)] = value
                else:
                    self.found.short[value] = value
            elif (kind is Table or kind in MARKABLE) and value.color == WHITE:
                value.color = GRAY
                self.gray.append(value)

    def propagate(self, budget: int) -> int:
        """Blacken gray objects until `budget` slots have been visited; return what is left."""
        gray, waiting, mark, strings = self.gray, self.waiting, self.mark, self.found.short
        cards = self.cards
        while gray and budget > 0:
            current: Value = gray.pop()
            current.color = BLACK
            if waiting and current in waiting:
                mark(waiting.pop(current))
            if type(current) is not Table:
                budget -= self._visit_other(current)
                continue
            size = current.array_size
            budget -= 1 + size + 2 * current.room
            if (meta := current.meta) is not None:
                if meta.color == WHITE:
                    meta.color = GRAY
                    gray.append(meta)
                if "__mode" in meta.hash and self._visit_if_weak(current):
                    continue
            array, entries = current.array, current.hash
            if cards and current in cards:
                array = cards[current].unsettled_items()
                entries = dict(cards[current].unsettled_entries())
            if array is not NO_ARRAY and (size < 16 or not _PLAIN.issuperset(map(type, array))):
                mark(array)
            if not entries:
                continue
            for key, value in entries.items():
                if value is None:
                    if type(key) in MARKABLE or (
                        type(key) is str and len(key) > LONGEST_SHORT_STRING
                    ):
                        self.with_removed_keys.add(current)
                    continue  # a removed key keeps nothing alive
                if key not in strings:  # Most keys are fields that other tables have too.
                    if type(key) is str and len(key) <= LONGEST_SHORT_STRING:
                        strings[key] = key
                    elif type(key) is not int:
                        mark((key,))
                kind = type(value)
                if kind is int:
                    continue
                if kind is str:
                    if len(value) <= LONGEST_SHORT_STRING:
                        strings[value] = value
                    else:
                        self.found.long[id(value)] = value
                elif (kind is Table or kind in MARKABLE) and value.color == WHITE:
                    value.color = GRAY
                    gray.append(value)
        return budget

    def _visit_other(self, current: Value) -> int:
        if type(current) is Upvalue:
            self.mark((current.store[current.position],))
        elif type(current) is Closure:
            if current.routine not in self.found.routines:
                self._visit_code(current.routine)
            self.mark(current.upvalues)
        elif type(current) is Thread:
            return self._visit_thread(current)
        else:
            self.mark(current.upvalues if type(current) is NativeClosure else (current.meta,))
        return 2

    def _visit_if_weak(self, table: Table) -> bool:
        weak_keys, weak_values = weakness(table)
        if not weak_keys and not weak_values:
            return False
        if not self.is_atomic:
            table.color = GRAY
            self.gray_again.append(table)
        else:
            self.with_removed_keys.add(table)
            if weak_keys:
                self.weak_keys.append(table)
            if weak_values:
                self.weak_values.append(table)
        if not weak_keys:
            self.mark(key for key, value in table.hash.items() if value is not None)
        elif not weak_values:
            self._visit_ephemeron(table)
        return True

    def _visit_ephemeron(self, table: Table) -> None:
        """A value is reachable only once its key is."""
        self.mark(table.array)
        for key, value in table.hash.items():
            if not is_white(key):
                self.mark((value,))
            elif self.is_atomic and value is not None:
                self.waiting.setdefault(key, []).append(value)

    def _visit_thread(self, thread: Thread) -> int:
        if not self.is_atomic:
            thread.color = GRAY
            self.gray_again.append(thread)
        depth = slots = 0
        for frame in frames.of_thread(self.vm, thread):
            slots += frame.slot_count()
            self.mark(frame.live_values())
            if self.is_atomic and any(map(is_white, frame.leftovers())):
                self.with_leftovers.append(frame)
            depth += 1
        self.mark(frames.values_outside_frames(self.vm, thread))
        self.mark(thread.open_upvalues)
        self.stack_use[thread] = depth, slots
        return 1 + 4 * depth

    def _visit_code(self, routine: Routine) -> None:
        """A prototype keeps its constants, and the prototypes inside it."""
        pending, found = [routine], self.found.routines
        for one in pending:
            if one not in found and one not in self.old.routines:
                found[one] = one
                self.mark(prototype_strings(one.prototype))
                pending += one.children
