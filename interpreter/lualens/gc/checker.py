"""A heap checker for tests: the invariants that the collector and the open lists rely on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.gc.collector import ATOMIC, PROPAGATE, SWEEP
from lualens.gc.marking import roots
from lualens.gc.references import Strength, references
from lualens.vm import frames
from lualens.vm.objects import BLACK, GRAY, WHITE, Collectable
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State


class HeapError(AssertionError):
    pass


def _require(condition: bool, problem: str, subject: Collectable) -> None:
    if not condition:
        raise HeapError(f"{type(subject).__name__} #{subject.id}: {problem}")


def reachable(vm: State) -> set[Collectable]:
    """The objects that a strong path leads to from a root."""
    pending = [root for root in roots(vm) if isinstance(root, Collectable)]
    waiting: dict[Collectable, list[Collectable]] = {}
    found: set[Collectable] = set()
    while pending:
        current = pending.pop()
        if current in found:
            continue
        found.add(current)
        pending += waiting.pop(current, ())
        for _, strength, key, target in references(vm, current):
            if strength is Strength.EPHEMERON and key not in found:
                waiting.setdefault(key, []).append(target)
            elif strength is not Strength.WEAK:
                pending.append(target)
    return found


def check_heap(vm: State) -> None:
    """Raises HeapError for the first invariant that does not hold."""
    heap, collector = vm.heap, vm.heap.collector
    objects = list(heap.objects())
    listed = set(objects)
    if len(listed) != len(objects):
        raise HeapError("an object is listed twice")
    condemned: set[Collectable] = set()
    if collector.phase is SWEEP:
        unswept = collector.unswept[collector.swept_count :]
        condemned = {one for one in unswept if one.color == WHITE}
    for one in reachable(vm):
        _require(one in listed, "reachable, but swept", one)
        _require(one not in condemned, "reachable, but about to be swept", one)
    _check_colors(vm, objects)
    for one in objects:
        if isinstance(one, Table):
            _check_table(one)
    for thread in heap.threads:
        _check_open_list(vm, thread)


def _check_colors(vm: State, objects: list[Collectable]) -> None:
    collector = vm.heap.collector
    is_marking = collector.phase in (PROPAGATE, ATOMIC)
    on_gray_list = {*collector.marker.gray, *collector.marker.gray_again, *collector.touched}
    revisited = {*vm.heap.promoted, *collector.touched_earlier}
    for one in objects:
        _require(one.color != GRAY or one in on_gray_list, "gray, but on no gray list", one)
        # A stack changes without a barrier, and with it the value of an open upvalue.
        is_stack = isinstance(one, Thread) or (isinstance(one, Upvalue) and not one.closed_by)
        if one.color != BLACK or is_stack or one in revisited:
            continue
        if is_marking or collector.is_generational:
            for reference in references(vm, one):
                problem = f"black, but refers to white #{reference.target.id}"
                _require(reference.target.color != WHITE, problem, one)


def _check_table(table: Table) -> None:
    _require(len(table.array) == table.array_size + 1, "array of the wrong size", table)
    _require(len(table.hash) <= table.room, "more keys than room", table)
    for key in table.hash:
        misplaced = type(key) is int and 0 <= key <= table.array_size
        _require(not misplaced, f"key {key} belongs in the array part", table)
    if table.order is not None:
        _require(
            table.order.keys == list(table.hash)[: len(table.order.keys)], "stale key order", table
        )


def _check_open_list(vm: State, thread: Thread) -> None:
    bases = {id(frame.slots()): base for frame, base in frames.with_bases(vm, thread)}
    if thread is vm.main_thread:
        bases[id(vm.notebook.slots)] = 0
    previous = -1
    for upvalue in thread.open_upvalues:
        _require(upvalue.closed_by is None, "closed, but on an open list", upvalue)
        _require(id(upvalue.store) in bases, "open, but its frame is gone", upvalue)
        slot = bases[id(upvalue.store)] + upvalue.position
        _require(slot > previous, "out of order, or second for its slot", upvalue)
        previous = slot
