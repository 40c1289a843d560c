"""Changing objects in place, so that whoever holds them sees an edit. Barriers are kept."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from lualens.observe.reachability import Reachability
from lualens.scalars import Value
from lualens.vm import frames, upvalues
from lualens.vm.execution.routine import Routine
from lualens.vm.functions import Closure
from lualens.vm.objects import BLACK, Collectable, Userdata
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State


def reachable(vm: State) -> list[Collectable]:
    """Oldest first. Any other object may be half swept, and must not be touched."""
    return sorted(Reachability(vm).holders, key=lambda one: one.id)


def reachable_closures(vm: State) -> list[Closure]:
    return [one for one in reachable(vm) if type(one) is Closure]


def in_mid_call(vm: State) -> set[Value]:
    """The functions that have a frame, whose code must therefore stay as it is."""
    return {frame.function for thread in vm.heap.threads for frame in frames.of_thread(vm, thread)}


def set_code(vm: State, closure: Closure, routine: Routine, captured: list[Upvalue]) -> None:
    closure.routine.unbind(closure)
    vm.heap.correct(routine.closure_bytes - closure.size)
    closure.routine, closure.code = routine, routine.code
    closure.site, closure.size = routine.site, routine.closure_bytes
    closure.upvalues = captured
    if closure.color == BLACK:
        for upvalue in captured:
            vm.heap.forward_barrier(closure, upvalue)


def redirect(vm: State, holders: Iterable[Collectable], targets: Mapping[Value, Value]) -> None:
    """Make each reference to one of the keys of `targets` a reference to its value."""

    def is_moved(value: Value) -> bool:
        return isinstance(value, Collectable) and value in targets

    for holder in holders:
        if isinstance(holder, Table | Userdata) and is_moved(holder.meta):
            vm.set_metatable(holder, targets[holder.meta])
        if isinstance(holder, Table):
            for key, value in [entry for entry in holder.items() if any(map(is_moved, entry))]:
                if is_moved(key):
                    holder.set(vm.heap, key, None)
                holder.set(vm.heap, targets.get(key, key), targets.get(value, value))
        elif isinstance(holder, Closure) and any(map(is_moved, holder.upvalues)):
            set_code(vm, holder, holder.routine, [targets.get(one, one) for one in holder.upvalues])
        elif isinstance(holder, Upvalue) and is_moved(holder.value):
            upvalues.set_value(vm, holder, targets[holder.value])
