"""Who refers to whom, spelled out. The heap checker and the pictures read the heap through this.

The marker walks the same references, but without naming them, for speed.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from lualens.gc.marking import weakness
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import Collectable, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.vm.machine import Machine


class Reference(NamedTuple):
    """One reference to a collectable object.

    via        label
    field      the key
    key        the value stored under it
    metatable
    upvalue    its name (from a closure), or None (from a thread's open list)
    value      (from an upvalue, or from a native closure)
    local      the variable's name
    stack      (a temporary, an argument or a running function)
    """

    target: Collectable
    via: str
    label: Value = None
    # "strong", "weak", or "ephemeron": strong only once `label`, the key, is reachable.
    strength: str = "strong"


def references(vm: Machine, holder: Collectable) -> Iterator[Reference]:
    if isinstance(holder, Table | Userdata) and holder.meta is not None:
        yield Reference(holder.meta, "metatable")
    if isinstance(holder, Table):
        yield from _table_references(holder)
    elif isinstance(holder, Closure):
        for upvalue, descriptor in zip(holder.upvalues, holder.prototype.upvalues, strict=False):
            yield Reference(upvalue, "upvalue", descriptor.name)
    elif isinstance(holder, Upvalue | NativeClosure):
        values = [holder.value] if isinstance(holder, Upvalue) else holder.upvalues
        yield from (Reference(one, "value") for one in values if isinstance(one, Collectable))
    elif isinstance(holder, Thread):
        yield from _thread_references(vm, holder)


def _table_references(table: Table) -> Iterator[Reference]:
    weak_keys, weak_values = weakness(table)
    for key, value in table.items():
        key_is_object = isinstance(key, Collectable)
        if key_is_object:
            yield Reference(key, "key", value, "weak" if weak_keys else "strong")
        if isinstance(value, Collectable):
            if weak_values:
                yield Reference(value, "field", key, "weak")
            else:
                is_ephemeron = weak_keys and key_is_object
                yield Reference(value, "field", key, "ephemeron" if is_ephemeron else "strong")


def _thread_references(vm: Machine, thread: Thread) -> Iterator[Reference]:
    named: list[tuple[str, Value]] = []
    unnamed = list(frames.values_outside_frames(vm, thread))
    if thread is vm.main_thread:
        named += vm.notebook.named_values()
    for frame in frames.of_thread(vm, thread):
        registers = frame.registers()
        named += [(local.name, registers[local.register]) for local in frame.active_locals()]
        unnamed += frame.live_values()
    seen = set()
    for name, value in named:
        if isinstance(value, Collectable):
            seen.add(value)
            yield Reference(value, "local", name)
    for value in unnamed:
        if isinstance(value, Collectable) and value not in seen:
            seen.add(value)
            yield Reference(value, "stack")
    yield from (Reference(upvalue, "upvalue") for upvalue in thread.open_upvalues)
