"""The atomic phase: the end of marking, done while the program stands still.

The order here is what programs see. Weak values go before finalizers resurrect anything, and weak
keys after, so a finalizer still finds what was stored under its object.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from lualens.gc.marking import Marker, is_white, roots
from lualens.vm.objects import WHITE
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.gc.heap import Heap


def finish_marking(heap: Heap, marker: Marker) -> None:
    marker.is_atomic = True
    marker.mark(roots(heap.vm))
    marker.gray += marker.gray_again
    marker.gray_again = []
    # An open upvalue may outlive its coroutine, which wrote to the slot without a barrier.
    for thread in heap.threads:
        if thread.color == WHITE:
            marker.mark(upvalue.value for upvalue in thread.open_upvalues if upvalue.color != WHITE)
    marker.propagate(sys.maxsize)

    for table in marker.weak_values:
        _clear_values(heap, marker, table)
    marker.weak_values = []

    marker.mark(heap.finalizers.queue_unreached())
    marker.propagate(sys.maxsize)

    for table in marker.weak_keys:
        _clear_keys(heap, marker, table)
    for table in marker.weak_values:
        _clear_values(heap, marker, table)
    marker.waiting.clear()
    _let_go_of_dead(marker)


def _let_go_of_dead(marker: Marker) -> None:
    """Three places refer to objects without keeping them alive."""
    for closure in [one for one in marker.vm.bound if one.color == WHITE]:
        closure.routine.unbind(closure)
    # A removed key stays in its table for the sake of `next`, but nobody can ask for a dead one.
    for table in marker.with_removed_keys:
        removed = [key for key, value in table.hash.items() if value is None]
        table.forget(list(filter(marker.is_dead, removed)))
    # An unused register counts again during a metamethod or a hook, and must not hold swept things.
    for frame in marker.with_leftovers:
        for register, value in enumerate(frame.leftovers(), frame.top()):
            if is_white(value):
                frame.clear_unused(register)
    marker.with_removed_keys, marker.with_leftovers = set(), []


def _clear_values(heap: Heap, marker: Marker, table: Table) -> None:
    dead = [(key, value) for key, value in table.items() if is_white(value)]
    for key, value in dead:
        table.set(heap, key, None)
        for listener in heap.vm.listeners:
            listener.weak_entry_cleared(table, key, value, False)
    marker.mark(value for _, value in table.items() if type(value) is str)


def _clear_keys(heap: Heap, marker: Marker, table: Table) -> None:
    for key, value in table.hash.items():
        if value is None:
            continue
        if is_white(key):
            table.hash[key] = None
            for listener in heap.vm.listeners:
                listener.weak_entry_cleared(table, key, value, True)
        elif type(key) is str:
            marker.mark((key,))
