"""What all collectable objects have, and the two kinds of userdata."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.scalars import Value

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.vm.table import Table

WHITE: Final = 0  # not reached in this cycle
GRAY: Final = 1  # reached, but what it refers to has not been looked at
BLACK: Final = 2  # reached, and so is everything that it refers to

# The id of what the debugger makes to read a value. It is on no list, and in no picture.
OFF_HEAP: Final = -(1 << 31)


class Site(NamedTuple):
    """Where an object was made. An upvalue's site also names its variable."""

    prototype: Prototype
    line: int
    name: str | None = None


class Collectable:
    """An object on the collector's list. Only the heap makes them.

    Ids count up from 1 in order of creation. What the machine starts with (the main thread,
    the globals, the library) has ids below 1.
    """

    __slots__ = ("color", "id", "site", "size")
    color: int
    id: int
    site: Site | None  # None when a library function made it
    size: int  # the bytes that real Lua would count


class Userdata(Collectable):
    """A Python object in Lua's hands, such as an open file."""

    __slots__ = ("meta", "payload")
    meta: Table | None
    payload: Value


class LightUserdata:
    """A bare address, as `debug.upvalueid` gives. Two with one address are equal."""

    __slots__ = ("id",)

    def __init__(self, address: int) -> None:
        self.id = address

    def __eq__(self, other: object) -> bool:
        return type(other) is LightUserdata and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)


NULL: Final = LightUserdata(0)
