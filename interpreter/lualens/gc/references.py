"""What an object holds. The checker and every picture read the heap through this one definition.

The marker has a loop of its own, for speed, and is tested against it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeAlias

from lualens.compiler.loops import LOOP_STATE
from lualens.gc.marking import weakness
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.errors import LuaError
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import OFF_HEAP, Collectable
from lualens.vm.table import NO_ARRAY, Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.vm.machine import Machine


class Via(StrEnum):
    """How a value is held, and what its label is."""

    FIELD = "field"  # the key
    KEY = "key"  # the value stored under it
    METATABLE = "metatable"
    UPVALUE = "upvalue"  # its number in the closure, from 1
    VALUE = "value"  # of an upvalue, or one of a native closure's
    LOCAL = "local"  # the variable's name
    STACK = "stack"  # a temporary, an argument, a loop's state or a running function
    OPEN_LIST = "open list"
    CODE = "code"  # a constant or a name in a closure's prototype; `holdings` leaves these out


class Strength(StrEnum):
    STRONG = "strong"
    WEAK = "weak"
    EPHEMERON = "ephemeron"  # strong only once its label, the key, is reachable


class Reference(NamedTuple):
    via: Via
    strength: Strength
    label: Value
    target: Value


# Values that are held in one way, and their labels. A heap may have millions of objects, so these
# are views of an object's own lists, with its scalars and its nils.
Holding: TypeAlias = tuple[Via, Strength, Any, Any]

_FIELD, _METATABLE, _UPVALUE, _VALUE = Via.FIELD, Via.METATABLE, Via.UPVALUE, Via.VALUE
_STRONG: Final = Strength.STRONG
_NO_LABEL: Final = (None,)


def holdings(vm: Machine, holder: Value, error: LuaError | None = None) -> list[Holding]:
    """The frames that `error` has just left count as the running thread's."""
    kind = type(holder)
    if kind is Closure:
        return [(_UPVALUE, _STRONG, range(1, len(holder.upvalues) + 1), holder.upvalues)]
    if kind is Upvalue:
        return [(_VALUE, _STRONG, _NO_LABEL, (holder.store[holder.position],))]
    if kind is NativeClosure:
        return [_unlabelled(_VALUE, holder.upvalues)]
    if kind is Thread:
        return _of_thread(vm, holder, error if holder is vm.thread else None)
    found: list[Holding] = []
    meta = holder.meta
    if kind is Table:
        array, entries = holder.array, holder.hash
        weak_keys = weak_values = False
        if meta is not None and "__mode" in meta.hash:
            weak_keys, weak_values = weakness(holder)
        strength = Strength.WEAK if weak_values else _STRONG
        if array is not NO_ARRAY:
            found.append((_FIELD, strength, range(len(array)), array))
        if entries and OBJECT_TYPES.isdisjoint(map(type, entries)):
            found.append((_FIELD, strength, entries, entries.values()))
        elif entries:
            found += _with_object_keys(entries, weak_keys, strength)
    if meta is not None:
        found.append((_METATABLE, _STRONG, _NO_LABEL, (meta,)))
    return found


def all_held(holder: Value) -> Sequence[Value] | None:
    """What `holdings` has, and the keys, for a walk over millions that needs no labels.

    None unless it is a closure, an upvalue, or a table that holds everything strongly.
    """
    kind = type(holder)
    if kind is Table:
        meta, entries = holder.meta, holder.hash
        if meta is None:
            if not entries:
                return holder.array  # type: ignore[no-any-return]
        elif "__mode" in meta.hash:
            return None
        if None in (values := entries.values()):
            entries = [key for key in entries if entries[key] is not None]
        return [*holder.array, *entries, *values, meta]
    if kind is Closure:
        return holder.upvalues  # type: ignore[no-any-return]
    return (holder.store[holder.position],) if kind is Upvalue else None


def references(vm: Machine, holder: Collectable) -> Iterator[Reference]:
    """One by one, and only those to objects."""
    for via, strength, labels, values in holdings(vm, holder):
        for label, value in zip(labels, values, strict=True):
            if isinstance(value, Collectable):
                yield Reference(via, strength, label, value)


def _unlabelled(via: Via, values: list[Value]) -> Holding:
    return via, _STRONG, _NO_LABEL * len(values), values


def _with_object_keys(
    entries: dict[Value, Value], weak_keys: bool, strength: Strength
) -> list[Holding]:
    plain = {key: value for key, value in entries.items() if type(key) not in OBJECT_TYPES}
    # A removed key stays in its table, but keeps nothing alive.
    keyed = {key: value for key, value in entries.items() if key not in plain and value is not None}
    is_ephemeron = weak_keys and strength is _STRONG
    return [
        (_FIELD, strength, plain, plain.values()),
        (Via.KEY, Strength.WEAK if weak_keys else _STRONG, keyed.values(), keyed),
        (_FIELD, Strength.EPHEMERON if is_ephemeron else strength, keyed, keyed.values()),
    ]


def _of_thread(vm: Machine, thread: Thread, error: LuaError | None) -> list[Holding]:
    """Variables come outermost first, since those names last longest."""
    named = vm.notebook.named_values() if thread is vm.main_thread else []
    unnamed = frames.values_outside_frames(vm, thread)
    for frame, _ in frames.with_bases(vm, thread, error):
        registers = frame.registers()
        # A cell's frame has the top-level locals among its own.
        is_cell = frame.prototype is not None and frame.prototype.cell is not None
        listed = {one.register for one in vm.notebook.variables()} if is_cell else ()
        named += [
            (local.name, registers[local.register])
            for local in frame.active_locals()
            if local.name != LOOP_STATE and local.register not in listed
        ]
        unnamed += frame.live_values()
    values = [value for _, value in named]
    has_name = set(map(id, values))
    others = {
        id(one): one
        for one in unnamed
        if (type(one) is str or (isinstance(one, Collectable) and one.id != OFF_HEAP))
        and id(one) not in has_name
    }
    return [
        (Via.LOCAL, _STRONG, [name for name, _ in named], values),
        _unlabelled(Via.STACK, list(others.values())),
        _unlabelled(Via.OPEN_LIST, thread.open_upvalues),
    ]
