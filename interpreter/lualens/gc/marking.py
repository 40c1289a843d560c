"""Marking: take an object off the gray list, turn it black, and turn what it refers to gray.

The invariant: no black object refers to a white one. Threads and weak tables change without a
barrier, so they stay gray until the atomic phase, when the program is not running.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Final

from lualens.gc.cards import Cards
from lualens.gc.sizes import LONGEST_SHORT_STRING, prototype_bytes, prototype_strings, string_bytes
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

_MARKABLE: Final = OBJECT_TYPES | {Upvalue}
_PLAIN: Final = frozenset({int, float, type(None)})


def weakness(table: Table) -> tuple[bool, bool]:
    """Whether the keys are weak, and whether the values are."""
    mode = None if table.meta is None else table.meta.hash.get("__mode")
    return ("k" in mode, "v" in mode) if type(mode) is str else (False, False)


def is_white(value: Value) -> bool:
    return type(value) in _MARKABLE and value.color == WHITE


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
        self.short_strings: set[str] = set()
        self.long_strings: dict[int, str] = {}
        self.routines: set[Routine] = set()
        self.old: Marker | None = None  # in a minor collection, what the earlier ones found
        self.cards: dict[Table, Cards] = {}  # of the large old tables that they visited

    def is_dead(self, value: Value) -> bool:
        """Once marking is over: an object or a long string that it did not reach."""
        if type(value) is not str:
            return is_white(value)
        if len(value) <= LONGEST_SHORT_STRING or id(value) in self.long_strings:
            return False
        return self.old is None or id(value) not in self.old.long_strings

    def mark(self, values: Iterable[Value]) -> None:
        for value in values:
            if value is None:
                continue
            if type(value) is str:
                if len(value) > LONGEST_SHORT_STRING:
                    self.long_strings[id(value)] = value
                else:
                    self.short_strings.add(value)
            elif type(value) in _MARKABLE and value.color == WHITE:
                value.color = GRAY
                self.gray.append(value)

    def propagate(self, budget: int) -> int:
        """Blacken gray objects until `budget` slots have been visited; return what is left."""
        gray, waiting, mark, strings = self.gray, self.waiting, self.mark, self.short_strings
        cards = self.old and self.old.cards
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
            array = current.array
            entries: Iterable[tuple[Value, Value]] = current.hash.items()
            if cards and current in cards:
                array, entries = (
                    cards[current].unsettled_items(),
                    cards[current].unsettled_entries(),
                )
            if array is not NO_ARRAY and (size < 16 or not _PLAIN.issuperset(map(type, array))):
                mark(array)
            for key, value in entries:
                if value is None:
                    if type(key) in _MARKABLE or (
                        type(key) is str and len(key) > LONGEST_SHORT_STRING
                    ):
                        self.with_removed_keys.add(current)
                    continue  # a removed key keeps nothing alive
                if type(key) is str and len(key) <= LONGEST_SHORT_STRING:
                    strings.add(key)
                elif type(key) is not int:
                    mark((key,))
                if type(value) in _MARKABLE:
                    if value.color == WHITE:
                        value.color = GRAY
                        gray.append(value)
                elif type(value) is str:
                    mark((value,))
        return budget

    def _visit_other(self, current: Value) -> int:
        if type(current) is Thread:
            return self._visit_thread(current)
        if type(current) is Closure:
            self.routines.add(current.routine)
            self.mark(current.upvalues)
        elif type(current) is Upvalue:
            self.mark((current.store[current.position],))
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
        depth = 0
        for frame in frames.of_thread(self.vm, thread):
            self.mark(frame.live_values())
            if self.is_atomic and any(map(is_white, frame.leftovers())):
                self.with_leftovers.append(frame)
            depth += 1
        self.mark(frames.values_outside_frames(self.vm, thread))
        self.mark(thread.open_upvalues)
        self.vm.heap.resize_stack(thread, depth, is_debt=False)
        return 1 + 4 * depth

    def weigh(self) -> int:
        """The bytes of the strings and prototypes found, leaving out and adding to `old`."""
        pending = list(self.routines)
        while pending:
            for child in pending.pop().children:
                if child not in self.routines:
                    self.routines.add(child)
                    pending.append(child)
        for routine in self.routines:
            self.mark(prototype_strings(routine.prototype))
        routines, short, long = self.routines, self.short_strings, self.long_strings
        if (known := self.old) is not None:
            routines, short = routines - known.routines, short - known.short_strings
            long = {key: string for key, string in long.items() if key not in known.long_strings}
            known.routines |= routines
            known.short_strings |= short
            known.long_strings |= long
        runtime = self.vm.heap.runtime
        size = sum(string_bytes(runtime, one) for one in chain(short, long.values()))
        return size + sum(prototype_bytes(routine.prototype) for routine in routines)
