"""Strings, and with them prototypes: counted when made, and until a sweep finds them dead.

A short string is *interned*: the string table has one copy of it, and making it again costs
nothing. A long string is a new object each time, even when an equal one exists.

Python's strings have no room for a color. So the marker collects those that it finds, and what it
found takes the place of the table.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from lualens.gc.sizes import (
    LONGEST_SHORT_STRING,
    SHORT_STRING_BYTES,
    STRING_TABLE_SLOT_BYTES,
    prototype_bytes,
    string_bytes,
)
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.dialect.runtime import Runtime
    from lualens.gc.heap import Heap
    from lualens.vm.execution.routine import Routine

_LEAST_SLOTS: Final = 128
# Real Lua's table also has the reserved words and the names of the metamethods, for good.
_PERMANENT_STRINGS: Final = 47


class Found:
    """Some strings and prototypes, each by its identity."""

    def __init__(self) -> None:
        self.short: dict[str, str] = {}
        self.long: dict[int, str] = {}
        self.routines: dict[Routine, Routine] = {}

    @property
    def _parts(self) -> tuple[dict[Any, Any], ...]:
        return self.short, self.long, self.routines

    def size(self, runtime: Runtime) -> int:
        size = sum(map(len, self.short)) + SHORT_STRING_BYTES * len(self.short)
        size += sum(map(len, self.long.values())) + runtime.long_string_bytes * len(self.long)
        return size + sum(prototype_bytes(routine.prototype) for routine in self.routines)

    def add(self, other: Found) -> None:
        for ours, theirs in zip(self._parts, other._parts, strict=True):
            ours.update(theirs)

    def take_shared(self, other: Found) -> Found:
        """Remove and return those that `other` has too."""
        shared = Found()
        for ours, theirs, both in zip(self._parts, other._parts, shared._parts, strict=True):
            both.update({key: ours.pop(key) for key in ours.keys() & theirs.keys()})
        return shared


class Strings:
    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self._long: dict[int, str] = {}
        self._long_string_bytes = heap.runtime.long_string_bytes
        self.slots = _LEAST_SLOTS  # of real Lua's string table
        self._capacity = self.slots - _PERMANENT_STRINGS
        # From the end of marking to the end of the sweep: the table as it was, and what is dead.
        self._unswept: dict[str, str] = {}
        self._dead_bytes = 0
        # In generational mode. Like objects, these become old by surviving two collections.
        self.old, self._survivors = Found(), Found()
        self._old_bytes = 0

    def new_string(self, string: str) -> str:
        """What the program gets for a text that an operation has worked out."""
        heap, size = self._heap, len(string)
        if size > LONGEST_SHORT_STRING:
            size += self._long_string_bytes
            if heap.debt + size > 0 or size > heap.huge_size:
                heap.prepare_for_string(size)
            if id(string) in self._long:  # Python's `s[:]` and `s * 1` are `s` itself
                string = "".join((string, ""))  # a copy
            self._long[id(string)] = string
        else:
            table = heap.short_strings
            if string in table:
                return table[string]
            size += SHORT_STRING_BYTES
            if heap.debt + size > 0 or self._unswept or len(table) >= self._capacity:
                heap.prepare_for_string(size)
                size = self._intern(string)
            else:
                table[string] = string
        heap.debt += size
        heap.unlisted_bytes += size
        return string

    def add_constant(self, string: str) -> int:
        """List one of a new chunk's strings as it is. Returns the bytes that this takes."""
        if len(string) <= LONGEST_SHORT_STRING:
            return self._intern(string)
        if id(string) in self._long:
            return 0
        self._long[id(string)] = string
        return string_bytes(self._heap.runtime, string)

    def _intern(self, string: str) -> int:
        table, size = self._heap.short_strings, string_bytes(self._heap.runtime, string)
        if string in table:
            return 0
        table[string] = string
        self._fit_table()
        if string in self._unswept:  # dead, but wanted again in time
            self._dead_bytes -= size
            return 0
        return size

    def free_string(self, string: str) -> None:
        """For a long one that the library made for itself, and that no program has seen."""
        if id(string) not in self.old.long and id(string) in self._long:
            del self._long[id(string)]
            self._count_freed(string_bytes(self._heap.runtime, string))

    # For the collector.

    def keep(self, found: Found, is_minor: bool) -> None:
        """Marking is over. What it did not find is dead, but for the old in a minor collection."""
        heap = self._heap
        self._unswept = heap.short_strings
        if not is_minor:
            alive = self._old_bytes = found.size(heap.runtime)
            self.old, self._survivors = Found(), Found()
            heap.short_strings, self._long = found.short, found.long
            if heap.collector.is_generational:
                self.old.add(found)
        else:
            found.take_shared(self.old)
            promoted = found.take_shared(self._survivors)
            self.old.add(promoted)
            self._old_bytes += promoted.size(heap.runtime)
            self._survivors = found
            alive = self._old_bytes + found.size(heap.runtime)
            heap.short_strings = self.old.short | found.short
            self._long = self.old.long | found.long
        self._dead_bytes = heap.unlisted_bytes - alive

    @uninterruptible
    def sweep(self, is_emergency: bool) -> int:
        """Returns the bytes freed."""
        freed, self._dead_bytes, self._unswept = self._dead_bytes, 0, {}
        self._count_freed(freed)
        self._fit_table()
        while self.shrink_table() and is_emergency:
            pass
        return freed

    def shrink_table(self) -> bool:
        """Halve the string table, if it is under a quarter full."""
        if is_sparse := len(self._heap.short_strings) + _PERMANENT_STRINGS < self.slots // 4:
            self._resize_table(self.slots // 2)
        return is_sparse

    def _count_freed(self, size: int) -> None:
        self._heap.correct(-size)
        self._heap.unlisted_bytes -= size

    def _fit_table(self) -> None:
        while len(self._heap.short_strings) > self._capacity:
            self._resize_table(2 * self.slots)

    @uninterruptible
    def _resize_table(self, slots: int) -> None:
        self._heap.resize((slots - self.slots) * STRING_TABLE_SLOT_BYTES)
        self.slots, self._capacity = slots, slots - _PERMANENT_STRINGS
