"""Telling Lua's values apart."""

from typing import Final

from lualens.scalars import Boolean, Value
from lualens.vm.functions import Closure, LightNative, NativeClosure
from lualens.vm.objects import NULL, LightUserdata, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread

TYPE_NAMES: Final[dict[type, str]] = {
    type(None): "nil",
    Boolean: "boolean",
    int: "number",
    float: "number",
    str: "string",
    Table: "table",
    Closure: "function",
    LightNative: "function",
    NativeClosure: "function",
    Userdata: "userdata",
    LightUserdata: "userdata",
    Thread: "thread",
}
# The values that are on the collector's list. Upvalues are on it too, but are not values.
OBJECT_TYPES: Final = frozenset({Table, Closure, NativeClosure, Userdata, Thread})


def type_name(value: Value) -> str:
    return TYPE_NAMES[type(value)]


def display_type_name(value: Value) -> str:
    """The type's name in a message, which a metatable's `__name` can replace."""
    if (type(value) is Table or type(value) is Userdata) and value.meta is not None:
        name = value.meta.hash.get("__name")
        if type(name) is str:
            return name
    return TYPE_NAMES[type(value)]


def address(value: Value) -> str:
    """What `tostring` and "%p" print for an object or function: its id, in hexadecimal."""
    if value is NULL:
        return "(nil)"
    return f"0x{value.id if value.id > 0 else 0xFFFFFFFF + value.id:08x}"
