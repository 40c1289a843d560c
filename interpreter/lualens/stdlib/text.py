"""What the libraries that work on strings have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lualens.vm.memory import Memory


def start_offset(position: int, length: int) -> int:
    """How many bytes lie before a Lua position, which counts from the end when negative."""
    if position > 0:
        return position - 1
    return length + position if -length <= position < 0 else 0


def end_offset(position: int, length: int) -> int:
    """How many bytes lie up to a Lua position, that one included."""
    if position >= 0:
        return position if position < length else length
    return length + position + 1 if position >= -length else 0


def before_zero(string: str) -> str:
    """What C makes of a Lua string, where real Lua hands it a name or a format."""
    return string.partition("\0")[0]


def joined(heap: Memory, pieces: list[str], separator: str = "") -> str:
    """A new string of the pieces. They may all be one large string, so its size is checked."""
    heap.reserve(sum(map(len, pieces)) + len(separator) * len(pieces))
    return heap.new_string(separator.join(pieces))
