"""Coroutines. Each runs in a greenlet, so it can yield from any depth of calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from greenlet import GreenletExit, getcurrent, greenlet

from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import calls, frames, protection, runners, upvalues
from lualens.vm.errors import LuaError, OutOfMemoryError
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens.vm.thread import MAX_NESTING_ACROSS_YIELDS, Thread

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Values = tuple[Value, ...]
Job = tuple["Machine", Thread, Values]


class _ClosedItself(BaseException):
    """Leaves a coroutine that has closed itself, past any `pcall`."""


class _Discarded(BaseException):
    """Empties the Python stack of a suspended coroutine."""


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
    message: Value
    if (target := thread.runner) is not None:
        message = arguments
    elif vm.runners.idle:
        target = thread.runner = vm.runners.idle.pop()
        message = vm, thread, arguments
    elif _has_memory_for_runner(vm, thread, arguments):
        target = vm.runners.launcher
        thread.runner = greenlet(_serve, target.parent)
        message = thread.runner, (vm, thread, arguments)
    else:
        return FALSE, OutOfMemoryError().value
    limit = thread.nesting + room
    thread.nesting_limit = limit if limit < MAX_NESTING_ACROSS_YIELDS else MAX_NESTING_ACROSS_YIELDS
    thread.resumer = resumer
    resumer.status, thread.status = "normal", "running"
    vm.thread = thread
    if thread.hook is not None or vm.watching:
        vm.refresh_watching()
        for listener in vm.followers:
            listener.resumed(thread, arguments, message is not arguments and thread.body is None)
    outcome: Values = ()
    try:
        outcome = target.switch(message)
        return outcome
    finally:
        vm.thread = resumer
        resumer.status = "running"
        thread.resumer = None
        if thread.status == "running":
            thread.status, thread.runner = "dead", None
        if thread.failure is not None or (message is not arguments and thread.runner is not None):
            # At a first yield or an error. Nothing counts a stack as it grows, and the next cycle
            # may be far off.
            vm.heap.resize_stack(thread, frames.most_frames(thread), is_debt=True)
        if resumer.hook is not None or vm.watching:
            vm.refresh_watching()
            for listener in vm.followers:
                listener.left(thread, outcome)


def _has_memory_for_runner(vm: Machine, thread: Thread, arguments: Values) -> bool:
    held = vm.thread.held
    size = len(held)
    held += (thread, *arguments)  # they are on no stack just now
    try:
        vm.heap.reserve(vm.runners.count * runners.EXTRA_BYTES)
    except OutOfMemoryError:
        return False
    finally:
        del held[size:]
    return True


@uninterruptible
def suspend(vm: Machine, values: Values) -> Values:
    """Yield. Returns the arguments of the next resume."""
    thread = vm.thread
    if thread.resumer is None:
        raise LuaError("attempt to yield from outside a coroutine")
    if thread.boundaries:
        raise LuaError("attempt to yield across a C-call boundary")
    thread.status = "suspended"
    return thread.resumer.runner.switch((TRUE, *values))  # type: ignore[union-attr,no-any-return]


@uninterruptible
def _serve(job: Job) -> Values:
    """The life of a greenlet."""
    vm = job[0]
    vm.runners.count += 1
    try:
        return _run_one_after_another(vm, job)
    finally:
        vm.runners.count -= 1


def _run_one_after_another(vm: Machine, job: Job) -> Values:
    waiting: Any  # the greenlet to go back to
    while True:
        try:
            outcome = _run(*job)
            waiting = job[1].resumer.runner  # type: ignore[union-attr]
        except _Discarded as discarded:
            outcome, waiting = (), discarded.args[0]
        except GreenletExit:
            return ()
        except BaseException as stop:
            # A greenlet ends by going back to its parent, with its result or its exception.
            getcurrent().parent = job[1].resumer.runner  # type: ignore[union-attr]
            protection.abandon(vm, protection.Level(), stop)
            raise
        if len(vm.runners.idle) >= runners.MOST_IDLE:
            getcurrent().parent = waiting
            return outcome
        vm.runners.idle.append(getcurrent())
        job = waiting.switch(outcome)


def _run(vm: Machine, thread: Thread, arguments: Values) -> Values:
    body, thread.body = thread.body, None
    try:
        if body is None:
            return _close_variables(vm, arguments)
        return (TRUE, *_call_body(vm, body, arguments))
    except Exception as error:
        # Nothing is closed: the stack stays as it is, for tracebacks and `coroutine.close`.
        thread.failure = protection.as_lua_error(vm, error)
        return FALSE, protection.thrown_value(vm, thread.failure)
    except _ClosedItself as closed:
        return closed.args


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
    if runner is not None:
        runner.throw(_Discarded(getcurrent()))
