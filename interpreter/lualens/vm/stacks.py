"""How deep a stack may grow, and what it weighs against the memory limit.

An ordinary call is one small Python frame, and nothing counts it. Python's recursion limit bounds
those on the running thread, and a coroutine is weighed for them when it yields or dies.

Everything else that makes a stack grow spends `vm.stack_credit`: a function with many registers, a
call with many values, and each route on which one Lua call takes several Python frames. When the
credit runs out the stacks are weighed, and Python's limit is raised so that those extra frames do
not cost the program any of real Lua's depth.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.scalars import Value
from lualens.vm import frames, stack_sizes
from lualens.vm.errors import OutOfSlotsError
from lualens.vm.thread import FREE_FRAMES

if TYPE_CHECKING:
    from lualens.vm.interrupts import Function
    from lualens.vm.machine import Machine
    from lualens.vm.thread import Thread

STACK_SLOTS: Final = stack_sizes.MOST_SLOTS
TAIL_CREDIT: Final = 100  # how many tail calls may nest, while the stack is shallow

# What counts against the limit: a Python frame with up to SMALL_FRAME registers, each register
# more, and each value in a long list of arguments or results.
FRAME_BYTES: Final = 320
SMALL_FRAME: Final = 16
_REGISTER_BYTES: Final = 24
VALUE_BYTES: Final = 24
# A runner takes several times the memory of real Lua's thread.
RUNNER_BYTES: Final = 3072
_MOST_FREE_FRAMES: Final = 64

CHUNK_SLOTS: Final = 2048  # for `with_room`

_CALLS: Final = 230_000  # a little more than real Lua reaches with ordinary functions
_USUAL_FRAME_LIMIT: Final = 2 * _CALLS  # passing on `...` takes two frames, and spends nothing
_LEAST_FRAME_LIMIT: Final = 20_000
_BYTES_PER_UNCOUNTED_FRAME: Final = 512


class _Load(NamedTuple):
    python_frames: int
    calls: int
    slots: int  # at least this many in real Lua
    size: int


def with_room(slots: int) -> Callable[[Function], Function]:
    """For a function that makes many calls, wherever in a stack it may be called.

    CPython keeps frames in 16 KB chunks, and asks the system for one whenever a call crosses an
    edge. A huge frame makes it take a huge chunk, with the other half free for the frames above.
    """

    def enlarge(function: Function) -> Function:
        function.__code__ = function.__code__.replace(co_stacksize=slots)
        return function

    return enlarge


def frame_limit(vm: Machine) -> int:
    """Python's recursion limit, until a stack turns out to need more."""
    affordable = vm.heap.limit // _BYTES_PER_UNCOUNTED_FRAME
    return max(_LEAST_FRAME_LIMIT, min(affordable, _USUAL_FRAME_LIMIT))


def is_short_of_memory(vm: Machine) -> bool:
    """Whether the memory limit ends a recursion before real Lua's stack would."""
    return frame_limit(vm) < _CALLS


def large_frame_bytes(register_count: int) -> int:
    return max(register_count - SMALL_FRAME, 0) * _REGISTER_BYTES


def begin(vm: Machine) -> None:
    """The host calls into Lua."""
    vm.stack_credit, vm.tail_allowance = _least_credit(vm), TAIL_CREDIT
    vm.deep_threads = {one: most for one, most in vm.deep_threads.items() if one.status != "dead"}
    sys.setrecursionlimit(max([frame_limit(vm) + vm.runner_depth, *vm.deep_threads.values()]))


def allow_frames(limit: int) -> None:
    if limit > sys.getrecursionlimit():
        sys.setrecursionlimit(limit)


def python_depth() -> int:
    """Only this refusal tells the depth without a walk down the whole stack."""
    try:
        sys.setrecursionlimit(1)
    except RecursionError as refusal:
        return int(refusal.args[0].partition("depth ")[2].partition(":")[0])
    raise AssertionError("Python accepted a recursion limit of 1")


def spend(vm: Machine, size: int, in_flight: tuple[Value, ...] = ()) -> None:
    """The stack is about to grow. The hottest callers write this out."""
    vm.stack_credit -= size
    if vm.stack_credit < 0:
        check(vm, in_flight)


def check(vm: Machine, in_flight: tuple[Value, ...] = ()) -> None:
    """The credit has run out. Raises if the stack is full, or memory is."""
    load = weigh_all(vm)
    vm.stack_credit = max(_least_credit(vm), load.size // 2)
    if load.slots > STACK_SLOTS and not vm.handlers_running:
        raise OutOfSlotsError
    is_deep = load.python_frames > frame_limit(vm) // 8
    vm.tail_allowance = 0 if is_deep else TAIL_CREDIT
    if is_deep and load.calls < _CALLS:
        frames_per_call = max(load.python_frames // (load.calls or 1) + 1, 4)
        needed = python_depth() + (_CALLS - load.calls) * frames_per_call
        allow_frames(min(needed, vm.heap.limit // FRAME_BYTES))
    reserve(vm, 0, in_flight)


def reserve(vm: Machine, size: int, in_flight: tuple[Value, ...]) -> None:
    """`heap.reserve`, at a moment when some values are on no stack."""
    held = vm.thread.held
    count = len(held)
    held += in_flight
    try:
        vm.heap.reserve(size)
    finally:
        del held[count:]


@with_room(CHUNK_SLOTS)
def weigh_all(vm: Machine) -> _Load:
    """Weigh each stack that may have changed. Returns the running one's load."""
    for thread in vm.heap.threads:
        if not thread.is_weighed and thread is not vm.thread:
            _weigh(vm, thread)
    return _weigh(vm, vm.thread)


def weigh_before_switch(vm: Machine, in_flight: tuple[Value, ...]) -> None:
    """The running coroutine is deeper than its `free_frames`, and is about to wait."""
    thread = vm.thread
    while thread.free_frames < _MOST_FREE_FRAMES:  # paying ahead is quicker than weighing
        vm.heap.weigh_stack(thread, thread.weight + thread.free_frames * FRAME_BYTES)
        thread.free_frames *= 2
        try:
            sys._getframe(thread.free_frames)
        except ValueError:
            reserve(vm, 0, in_flight)
            return
    before, depth = thread.weighed_depth, python_depth()
    if depth <= before:
        return
    if depth.bit_length() > before.bit_length():
        weigh_and_count(vm, thread)
    else:
        vm.heap.weigh_stack(thread, thread.weight + (depth - before) * FRAME_BYTES)
    thread.weighed_depth = depth
    if depth > _LEAST_FRAME_LIMIT // 2:  # it may be resumed when the limit would be lower
        vm.deep_threads[thread] = sys.getrecursionlimit()
    reserve(vm, 0, in_flight)


@with_room(CHUNK_SLOTS)
def weigh_and_count(vm: Machine, thread: Thread) -> None:
    """Also add its calls to the collector's debt, since the next cycle may be far off."""
    load = _weigh(vm, thread)
    # A shallow stack gets here only if its calls are stepped, which must make no difference.
    if not vm.reads_count and load.calls > FREE_FRAMES:  # or they have counted themselves
        stack_sizes.grow(vm, thread, load.calls, load.slots)


def _weigh(vm: Machine, thread: Thread) -> _Load:
    python_frames, values = frames.python_load(vm, thread)
    calls = slots = size = 0
    for frame in frames.of_thread(vm, thread):
        calls += 1
        if frame.prototype is not None:
            slots += frame.top() + 1
            size += large_frame_bytes(frame.prototype.register_count)
            values += len(frame.pending_values())
    size += max(python_frames - FREE_FRAMES, 0) * FRAME_BYTES + values * VALUE_BYTES
    vm.heap.weigh_stack(thread, size)
    thread.free_frames = min(max(python_frames, FREE_FRAMES), _MOST_FREE_FRAMES)
    thread.weighed_depth = 0
    thread.is_weighed = thread.status in ("suspended", "dead")
    return _Load(python_frames, calls, slots, size)


def _least_credit(vm: Machine) -> int:
    return frame_limit(vm) * FRAME_BYTES // 3
