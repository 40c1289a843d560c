"""`t[k]` and `t[k] = v` in full, with `__index` and `__newindex`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm import calls, names
from lualens.vm.functions import FUNCTION_TYPES
from lualens.vm.objects import BLACK
from lualens.vm.table import InvalidKeyError, Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_LONGEST_CHAIN: Final = 2000


def index(vm: Machine, container: Value, key: Value) -> Value:
    hops = 0
    while True:
        if type(container) is Table:
            value = container.hash.get(key) if type(key) is str else container.get(key)
            if value is not None or (meta := container.meta) is None:
                return value
            if (handler := meta.hash.get("__index")) is None:
                return None
        elif (handler := vm.metafield(container, "__index")) is None:
            raise names.operand_error("index", container, None if hops else 0)
        if type(handler) is not Table and type(handler) in FUNCTION_TYPES:
            return calls.call_metamethod(vm, handler, container, key)
        container = handler
        hops += 1
        if hops > _LONGEST_CHAIN:
            raise names.runtime_error("'__index' chain too long; possible loop")


def route(vm: Machine, container: Value, key: Value, event: str) -> list[Value]:
    """Where `index` or `assign` would look, for those who must not run Lua.

    The last is a table that has the key, a value with no such metamethod, or a function.
    """
    places = [container]
    while len(places) <= _LONGEST_CHAIN and (
        type(container) is not Table or container.get(key) is None
    ):
        if (container := vm.metafield(container, event)) is None:
            break
        places.append(container)
        if type(container) in FUNCTION_TYPES:
            break
    return places


def assign_field(vm: Machine, container: Value, name: str, value: Value) -> None:
    """A short cut for an object that gets a field, or loses one."""
    if (
        type(container) is Table
        and container.color != BLACK
        and container.order is None
        and ((meta := container.meta) is None or "__newindex" not in meta.hash)
    ):
        fields = container.hash
        if name in fields or (value is not None and len(fields) < container.room):
            fields[name] = value
        elif value is not None:
            container.add(vm.heap, name, value)
    else:
        assign(vm, container, name, value)


def assign(vm: Machine, container: Value, key: Value, value: Value) -> None:
    hops = 0
    while True:
        if type(container) is Table:
            meta = container.meta
            if (
                meta is None
                or (handler := meta.hash.get("__newindex")) is None
                or container.get(key) is not None
            ):
                try:
                    container.set(vm.heap, key, value)
                except InvalidKeyError as error:
                    raise names.runtime_error(str(error)) from None
                return
        elif (handler := vm.metafield(container, "__newindex")) is None:
            raise names.operand_error("index", container, None if hops else 0)
        if type(handler) in FUNCTION_TYPES:
            calls.call_nested(vm, handler, (container, key, value))
            return
        container = handler
        hops += 1
        if hops > _LONGEST_CHAIN:
            raise names.runtime_error("'__newindex' chain too long; possible loop")
