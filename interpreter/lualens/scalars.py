"""Lua's values that are not objects, as Python holds them.

    nil      None
    boolean  TRUE and FALSE, never Python's bool, which equals 1 and 0 and takes part in arithmetic
    number   an int within 64 bits, or a float
    string   a str with one character (0 to 255) for each byte

A Lua string is bytes, not text. `from_text` and `to_text` cross that border.
"""

from typing import Any, Final, TypeAlias

# Any Lua value. Code tells them apart with `type(value) is ...`, as Lua does with its tags.
Value: TypeAlias = Any

MAX_SHORT_STRING: Final = 40  # Real Lua keeps one copy of each string up to this length.


class Boolean:
    __slots__ = ()

    def __bool__(self) -> bool:
        return self is TRUE

    def __repr__(self) -> str:
        return "true" if self is TRUE else "false"


TRUE: Final = Boolean()
FALSE: Final = Boolean()


def boolean(condition: object) -> Boolean:
    """The Lua boolean for a Python condition."""
    return TRUE if condition else FALSE


def is_truthy(value: Value) -> bool:
    return value is not None and value is not FALSE


def from_bytes(data: bytes | bytearray) -> str:
    return data.decode("latin-1")


def to_bytes(string: str) -> bytes:
    return string.encode("latin-1")


def from_text(text: str) -> str:
    """The Lua string that spells `text` in UTF-8."""
    return from_bytes(text.encode("utf-8", "surrogateescape"))


def to_text(string: str) -> str:
    """A Lua string read as UTF-8, for people to see."""
    return to_bytes(string).decode("utf-8", "replace")
