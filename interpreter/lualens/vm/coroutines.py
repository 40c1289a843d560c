"""Coroutines. Each runs on a Python stack of its own, so it can yield from any depth of calls."""

from __future__ import annotations

from functools import partial
from sys import _getframe
from types import FrameType
from typing import TYPE_CHECKING, Final

from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import calls, frames, protection, raising, stack_sizes, stacks, upvalues
from lualens.vm.errors import LuaError, OutOfMemoryError
from lualens.vm.functions import Native, hands_values_on
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens.vm.thread import FREE_FRAMES, MAX_NESTING_ACROSS_YIELDS, Thread

if TYPE_CHECKING:
    from lualens.vm.greenlets import Runners
    from lualens.vm.machine import Machine

Values = tuple[Value, ...]
_SUCCESS: Final = (TRUE,)


class _ClosedItself(BaseException):
    """Leaves a coroutine that has closed itself, past any `pcall`."""


@uninterruptible
def resume(vm: Machine, thread: Thread, arguments: Values) -> Values:
    """Run until it yields or ends. Returns as `coroutine.resume` does."""
    resumer = vm.thread
    if thread.status != "suspended":
        state = "dead" if thread.status == "dead" else "non-suspended"
        return FALSE, f"cannot resume {state} coroutine"
    room = resumer.nesting_limit - resumer.nesting - 1
    if room <= 0:
        return FALSE, "C stack overflow"
    if resumer.resumer is not None and (caller := _getframe(2)).f_trace_lines:
        _weigh_once(vm, caller, (thread, *arguments))
    if (runner := thread.runner) is None:
        runners = vm.runners or _load_runners(vm)
        if not runners.idle and not _fits(vm, stacks.RUNNER_BYTES, (thread, *arguments)):
            return FALSE, OutOfMemoryError().value
        if vm.reads_count:
            stack_sizes.grow(vm, thread, 1, len(arguments))
    limit = thread.nesting + room
    thread.nesting_limit = limit if limit < MAX_NESTING_ACROSS_YIELDS else MAX_NESTING_ACROSS_YIELDS
    thread.resumer, thread.passed, thread.is_weighed = resumer, arguments, False
    resumer.status, thread.status = "normal", "running"
    thread.resumes += 1
    vm.thread = thread
    if thread.hook is not None or vm.watching:
        vm.refresh_watching()
        for listener in vm.followers:
            listener.resumed(thread, arguments, runner is None and thread.body is None)
    outcome: Values = ()
    try:
        if runner is None:
            runners.start(thread)
        else:
            runner.switch()
        outcome, thread.passed = thread.passed, ()
    finally:
        vm.thread = resumer
        resumer.status = "running"
        thread.resumer = None
        if thread.status == "running":
            thread.status, thread.runner = "dead", None
            if thread.weight:
                vm.heap.weigh_stack(thread, 0)
        if resumer.hook is not None or vm.watching:
            vm.refresh_watching()
            for listener in vm.followers:
                listener.left(thread, outcome)
    return outcome if thread.failure is None else _failed(vm, thread, outcome)


def _load_runners(vm: Machine) -> Runners:
    from lualens.vm.greenlets import Runners  # a program without coroutines needs no greenlet

    abandon = partial(protection.abandon, vm, protection.Level())
    vm.runners = Runners(partial(_run, vm), abandon, vm.heap)
    vm.runners.open(vm.thread)
    # Runners start from here, and must still have a whole stack above them.
    vm.runner_depth = stacks.python_depth()
    stacks.allow_frames(stacks.frame_limit(vm) + vm.runner_depth)
    return vm.runners


def _weigh_once(vm: Machine, caller: FrameType, in_flight: Values) -> None:
    """The running coroutine is about to wait, with `caller` on top. Has its stack grown?

    Not if it has waited in that frame before. The only spare mark on a frame is `f_trace_lines`.
    """
    try:
        _getframe(vm.thread.free_frames)
    except ValueError:
        pass  # the stack is not that deep
    else:
        stacks.weigh_before_switch(vm, in_flight)
    caller.f_trace_lines = False


def _fits(vm: Machine, size: int, in_flight: Values) -> bool:
    try:
        stacks.reserve(vm, size, in_flight)
    except OutOfMemoryError:
        return False
    return True


def _failed(vm: Machine, thread: Thread, outcome: Values) -> Values:
    """A coroutine that died of an error keeps its stack, if there is memory for that."""
    if frames.python_load(vm, thread)[0] <= FREE_FRAMES:
        return outcome
    stacks.weigh_and_count(vm, thread)
    if _fits(vm, 0, (thread,)):
        return outcome
    discard(vm, thread, upvalues.ERROR)
    thread.failure = OutOfMemoryError()
    return FALSE, thread.failure.value


@uninterruptible
@hands_values_on
def suspend(fn: Native, *values: Value) -> Value:
    """`coroutine.yield`. Returns the arguments of the next resume."""
    vm = fn.vm
    thread = vm.thread
    if thread.resumer is None:
        raise LuaError("attempt to yield from outside a coroutine")
    if thread.boundaries:
        raise LuaError("attempt to yield across a C-call boundary")
    if (caller := _getframe(1)).f_trace_lines:
        _weigh_once(vm, caller, values)
    thread.status = "suspended"
    thread.passed = _SUCCESS + values
    thread.resumer.runner.switch()  # type: ignore[union-attr]
    values = thread.passed
    return values[0] if len(values) == 1 else values


def _run(vm: Machine, thread: Thread) -> None:
    """A coroutine's whole life. It leaves its outcome in `passed`."""
    body, thread.body = thread.body, None
    try:
        if body is None:
            thread.passed = _close_variables(vm, thread.passed)
        else:
            thread.passed = (TRUE, *_call_body(vm, body, thread.passed))
    except Exception as error:
        # Nothing is closed: the stack stays as it is, for tracebacks and `coroutine.close`.
        failure = protection.as_lua_error(vm, error)
        raising.end_coroutine(vm, failure)
        thread.failure = failure
        del failure  # its traceback leads back to this frame
        thread.passed = FALSE, protection.thrown_value(vm, thread.failure)
    except _ClosedItself as closed:
        thread.passed = closed.args


@interruptible
def _call_body(vm: Machine, body: Value, arguments: Values) -> Values:
    return calls.call(vm, body, arguments)


def _close_variables(vm: Machine, error: Values) -> Values:
    with vm.boundary():
        error = protection.unwind(vm, protection.Level(), error, upvalues.COROUTINE_CLOSED)
    return (FALSE, *error) if error else (TRUE,)


@uninterruptible
def close(vm: Machine, thread: Thread) -> Values:
    """Close a suspended or dead coroutine. Returns as `coroutine.close` does."""
    error = () if thread.failure is None else (protection.thrown_value(vm, thread.failure),)
    if thread.to_close and vm.thread.nesting_room <= 1:
        return FALSE, "C stack overflow"
    discard(vm, thread, upvalues.COROUTINE_CLOSED)
    stack_sizes.empty(vm, thread)
    if not thread.to_close:
        return (FALSE, *error) if error else (TRUE,)
    thread.status = "suspended"  # with no body, it only closes its variables
    return resume(vm, thread, error)


def close_running(vm: Machine) -> None:
    raise _ClosedItself(*_close_variables(vm, ()))


def discard(vm: Machine, thread: Thread, reason: str = upvalues.COROUTINE_COLLECTED) -> None:
    """Drop a coroutine's stack. Its upvalues close; no `__close` runs."""
    while thread.open_upvalues:
        upvalues.close(vm, thread.open_upvalues.pop(), reason)
    runner = thread.runner
    thread.status = "dead"
    thread.runner = thread.failure = thread.body = None
    thread.held.clear()
    vm.heap.weigh_stack(thread, 0)
    if runner is not None and vm.runners is not None:
        vm.runners.discard(runner)
