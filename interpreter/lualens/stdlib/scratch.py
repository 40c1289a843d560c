"""Keeping what the library holds within the memory limit.

The collector weighs Lua's values, and sees nothing of what Python holds to work on them. So the
library asks `heap.reserve` before it builds anything that a program can make large, and charges
each string that it hands out to the heap.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Final, TypeVar

from lualens.vm import frames
from lualens.vm.memory import Memory, Overhead

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Result = TypeVar("Result")

# A text up to this size is copied without asking. A longer one is worked on a block at a time.
BLOCK: Final = 1 << 16
# Python spends some 60 bytes on each string, so no more pieces than this wait to be joined.
BATCH: Final = 1024
# Python's objects weigh about four times what Lua counts for them. Scratch work gets the same rate.
_PYTHON_BYTES_PER_LUA_BYTE: Final = 4
# So few strings of ordinary size are joined first, and checked against the limit afterwards.
_FEW_PIECES: Final = 8
_CACHE_BYTES: Final = 4 << 20
_CACHE_ENTRIES: Final = 1024
_LIGHT_TEXT: Final = 64


def reserve_scratch(python_bytes: int, heap: Memory | None = None) -> None:
    """Fail now if there is no room for this much of Python's objects."""
    if python_bytes > BLOCK:
        heap = heap or frames.heap_of(next(frames.running(), None))
        if heap is not None:
            heap.reserve(python_bytes // _PYTHON_BYTES_PER_LUA_BYTE)


def has_scratch_room(heap: Memory, python_bytes: int) -> bool:
    """For choosing between a fast way and a frugal one. This never starts a collection."""
    return python_bytes // _PYTHON_BYTES_PER_LUA_BYTE <= heap.room


def blocks(text: str) -> Iterator[str]:
    return (text[start : start + BLOCK] for start in range(0, len(text), BLOCK))


def joined(heap: Memory, pieces: list[str], separator: str = "") -> str:
    """A new string of the pieces."""
    if len(pieces) <= _FEW_PIECES and not heap.has_huge_string:
        return heap.new_string(separator.join(pieces))
    return heap.new_string(checked_join(heap, pieces, separator))


def checked_join(heap: Memory, pieces: list[str], separator: str = "") -> str:
    size = sum(map(len, pieces)) + len(separator) * (len(pieces) - 1)
    if size > BLOCK:  # They may all be one large string.
        heap.reserve(size)
    return separator.join(pieces)


class Buffer:
    """A string under construction.

    Like Lua's own buffer, it moves to the thread's stack when it outgrows a block. The collector
    weighs it there, even while other Lua code runs, and whoever catches an error drops it.
    """

    __slots__ = ("_base", "_heap", "_held", "_pieces", "_size")

    def __init__(self, vm: Machine) -> None:
        self._heap = vm.heap
        self._held = vm.thread.held
        self._base = len(self._held)
        self._pieces: list[str] = []
        self._size = 0

    def add(self, piece: str) -> None:
        self._size += len(piece) + BLOCK // BATCH
        if self._size <= BLOCK:
            self._pieces.append(piece)
        else:
            self._held.append(joined(self._heap, self._pieces))
            self._held.append(self._heap.new_string(piece))
            self._pieces, self._size = [], 0

    def add_joined(self, pieces: list[str], separator: str = "") -> None:
        self.add(checked_join(self._heap, pieces, separator))

    def result(self) -> str:
        if len(self._held) == self._base:
            return self._heap.new_string("".join(self._pieces))
        spilled = self._held[self._base :]
        del self._held[self._base :]
        for piece in spilled:
            self._heap.free_string(piece)
        return joined(self._heap, spilled + self._pieces)

    def __enter__(self) -> Buffer:
        """For a native that itself catches what may go wrong."""
        return self

    def __exit__(self, *_: object) -> None:
        del self._held[self._base :]


class TextCache(dict[str, Result]):
    """What `read` makes of patterns or formats, as `cache[text]`. It keeps a few megabytes.

    `weigh` says how many bytes of Python's objects that takes at most.
    """

    def __init__(self, read: Callable[[str], Result], weigh: Callable[[str], int]) -> None:
        self._read = read
        self._weigh = weigh
        self._weight = 0

    def count_use(self, heap: Memory, text: str) -> Overhead | None:
        """For a native to keep while it calls Lua, which may do the same again and again."""
        if len(text) <= _LIGHT_TEXT:
            return None
        overhead = Overhead(heap)
        overhead.add(self._weigh(text) // _PYTHON_BYTES_PER_LUA_BYTE)
        return overhead

    def __missing__(self, text: str) -> Result:
        weight = self._weigh(text)
        reserve_scratch(weight)
        result = self._read(text)
        if weight <= _CACHE_BYTES:
            if self._weight + weight > _CACHE_BYTES or len(self) == _CACHE_ENTRIES:
                self.clear()
                self._weight = 0
            self[text] = result
            self._weight += weight
        return result
