"""The coroutine library."""

from lualens.scalars import TRUE, Value, boolean
from lualens.vm import coroutines, frames, raising
from lualens.vm.errors import LuaError
from lualens.vm.functions import hands_values_on
from lualens.vm.machine import Machine
from lualens.vm.native import ABSENT, Library, Native, check_function, library_error, type_error
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.tracebacks import TracebackEntry

library = Library()


def open_library(vm: Machine) -> Table:
    return library.open(vm)


def _check_thread(value: Value) -> Thread:
    if type(value) is Thread:
        return value
    raise type_error(value, 1, "thread")


@library.function("create")
def create(fn: Native, body: Value = ABSENT, *_: Value) -> Value:
    return fn.vm.heap.new_thread(check_function(body, 1))


@library.function("resume")
@hands_values_on
def resume(fn: Native, thread: Value = ABSENT, *arguments: Value) -> Value:
    return coroutines.resume(fn.vm, _check_thread(thread), arguments)


library.function("yield")(coroutines.suspend)


@library.function("wrap")
def wrap(fn: Native, body: Value = ABSENT, *_: Value) -> Value:
    thread = fn.vm.heap.new_thread(check_function(body, 1))
    return fn.vm.heap.new_native_closure("wrapped coroutine", resume_wrapped, [thread])


@raising.passes_errors_on
@hands_values_on
def resume_wrapped(fn: Native, *arguments: Value) -> Value:
    thread = fn.upvalues[0]
    if type(thread) is not Thread:  # `debug.setupvalue` can do that
        raise library_error("cannot resume a non-coroutine")
    outcome = coroutines.resume(fn.vm, thread, arguments)
    if outcome[0] is TRUE:
        return outcome[1] if len(outcome) == 2 else outcome[1:]
    inner = None
    if thread.failure is not None:
        inner, thrown = (*thread.failure.inner_tracebacks, thread.failure.traceback), outcome[1]
        outcome = coroutines.close(fn.vm, thread)
        inner = inner if outcome[1] is thrown else None  # a `__close` may have raised another
    value = outcome[1]
    if type(value) is str and value != "not enough memory":
        value = fn.vm.heap.new_string(frames.position_at_level(1) + value)
    raise _raised_again(value, inner)


def _raised_again(value: Value, inner: tuple[tuple[TracebackEntry, ...], ...] | None) -> LuaError:
    error = LuaError(value)
    if inner is not None:
        error.has_left_coroutine, error.inner_tracebacks = True, tuple(filter(None, inner))
    return error


@library.function("status")
def status(fn: Native, thread: Value = ABSENT, *_: Value) -> Value:
    return _check_thread(thread).status


@library.function("running")
def running(fn: Native, *_: Value) -> Value:
    return fn.vm.thread, boolean(fn.vm.thread is fn.vm.main_thread)


@library.function("isyieldable")
def isyieldable(fn: Native, thread: Value = ABSENT, *_: Value) -> Value:
    thread = fn.vm.thread if thread is ABSENT else _check_thread(thread)
    return boolean(thread is not fn.vm.main_thread and not thread.boundaries)


@library.function("close")
def close(fn: Native, thread: Value = ABSENT, *_: Value) -> Value:
    vm = fn.vm
    closes_itself = vm.dialect.runtime.coroutine_closes_itself
    thread = vm.thread if thread is ABSENT and closes_itself else _check_thread(thread)
    if thread.status == "running" and closes_itself:
        if thread is vm.main_thread:
            raise library_error("cannot close main thread")
        coroutines.close_running(vm)
    if thread.status in ("running", "normal"):
        raise library_error(f"cannot close a {thread.status} coroutine")
    return coroutines.close(vm, thread)
