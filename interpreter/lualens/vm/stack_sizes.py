"""The size of real Lua's stack: an array of slots, and a list with a record for each call.

Both grow as calls nest, and stay that large when the calls return, until collections shrink them.
lualens has neither, and only works out their size.

The collector sees how deep each stack is, but not how deep it has been. For that every call must
keep count, which takes time. So calls do that only once a program may read the result: see
`Machine.reads_count`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.thread import NATIVE_SLOTS

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.thread import Thread

MOST_SLOTS: Final = 1_000_000
# What the `lua` program has on the main thread's stack, below a script.
HOST_CALLS: Final = 1
HOST_SLOTS: Final = 5
# For a call that `pcall`, a metamethod or an iterator makes, and that `top` leaves out.
_SLOTS_PER_NESTING: Final = 2


def enter(vm: Machine, function: Value, spread: int) -> None:
    """The running thread's `calls` and `top` count a call that may not fit.

    `spread` is how many arguments it gets from `...` or from another call.
    """
    thread = vm.thread
    frame = function.prototype.register_count if type(function) is Closure else NATIVE_SLOTS
    top = thread.top + thread.nesting * _SLOTS_PER_NESTING
    grow(vm, thread, thread.calls + thread.nesting, top + spread + frame + 2)


def push(vm: Machine, count: int) -> None:
    """A native returns that many values. The stack grows in one step."""
    thread = vm.thread
    if (needed := min(thread.top + count, MOST_SLOTS)) > thread.slots:
        vm.heap.resize_stack(thread, max(_next_size(vm, thread.slots), needed), thread.records)


def _next_size(vm: Machine, slots: int) -> int:
    return min(slots * vm.heap.runtime.stack_growth // 100, MOST_SLOTS)


def grow(vm: Machine, thread: Thread, calls: int, used_slots: int) -> None:
    slots = thread.slots
    while slots < min(used_slots, MOST_SLOTS):
        slots = _next_size(vm, slots)
    if slots > thread.slots or calls > thread.records:
        vm.heap.resize_stack(thread, slots, max(calls, thread.records))


def _shrink(vm: Machine, thread: Thread, calls: int, used_slots: int) -> None:
    """Give up half of the spare records, and the slots if under a third of them are in use."""
    slots = thread.slots if thread.slots <= 3 * used_slots else 2 * used_slots
    records = thread.records - max(thread.records - calls, 0) // 2
    if slots < thread.slots or records < thread.records:
        vm.heap.resize_stack(thread, slots, records)


def fit(vm: Machine, thread: Thread, calls: int, slots: int, is_emergency: bool) -> None:
    """A collection has found that many calls on the stack, which fill that many slots."""
    if thread is vm.main_thread:
        calls, slots = calls + HOST_CALLS, slots + HOST_SLOTS
    else:
        slots += 1
    if is_emergency:
        vm.heap.resize_stack(thread, min(thread.slots, slots + 2 * NATIVE_SLOTS), calls)
    grow(vm, thread, calls, slots)
    _shrink(vm, thread, calls, slots + NATIVE_SLOTS + 1)


def unwind(vm: Machine, thread: Thread, calls: int, top: int, arguments: int = 0) -> None:
    """A native at this depth has caught an error."""
    thread.calls, thread.top = calls, top
    _shrink(vm, thread, calls + thread.nesting, top + arguments + NATIVE_SLOTS + 2)


def empty(vm: Machine, thread: Thread) -> None:
    """A coroutine has been closed. Its records wait for the collector."""
    thread.calls = thread.top = 1
    vm.heap.resize_stack(thread, NATIVE_SLOTS + 1, thread.records)
