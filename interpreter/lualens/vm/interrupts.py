"""Ctrl-C at any moment, with a sound machine afterwards.

Python raises KeyboardInterrupt wherever it happens to be. That is fine in Lua code, but not halfway
through a rehash or a switch of coroutines. Such functions are marked, at no cost when they run, and
an interrupt that lands in one is put off and tried again a moment later.
"""

from __future__ import annotations

import _thread
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar

from lualens.vm.generated_names import TRANSLATION

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Function = TypeVar("Function", bound=Callable[..., Any])

_RETRY_SECONDS = 0.001
_RAISING = threading.Lock()
_ALLOWS_INTERRUPT: dict[int, bool] = {}


def uninterruptible(function: Function) -> Function:
    """No interrupt is raised in this function or in what it calls, Lua functions apart."""
    _ALLOWS_INTERRUPT[id(function.__code__)] = False
    return function


def interruptible(function: Function) -> Function:
    """An interrupt may be raised in this function, even when an uninterruptible one called it."""
    _ALLOWS_INTERRUPT[id(function.__code__)] = True
    return function


def raise_if_pending(vm: Machine) -> None:
    """Let long work that is nearly all uninterruptible stop at a safe point."""
    if vm.interrupt_pending:
        vm.interrupt_pending = False
        raise KeyboardInterrupt


def interrupt_main_thread() -> None:
    """From another thread. A real signal ends a sleep, and except on Windows a wait for a pipe."""
    if sys.platform == "win32":
        with _RAISING:  # Windows removes the handler as it calls it: a second signal would kill us.
            signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _is_safe(frame: FrameType | None) -> bool:
    while frame is not None:
        verdict = _ALLOWS_INTERRUPT.get(id(frame.f_code))
        if verdict is not None:
            return verdict
        if TRANSLATION in frame.f_globals:
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return False  # a module would be left half imported
        frame = frame.f_back
    return True


@contextlib.contextmanager
def handling(vm: Machine) -> Iterator[None]:
    """Handle SIGINT safely for `vm` inside the block. Only the main thread can."""

    def retry() -> None:
        time.sleep(_RETRY_SECONDS)
        if vm.interrupt_pending:
            interrupt_main_thread()

    def put_off() -> None:
        vm.interrupt_pending = True
        _thread.start_new_thread(retry, ())

    @uninterruptible
    def on_signal(_signal: int, frame: FrameType | None) -> None:
        if _is_safe(frame):
            vm.interrupt_pending = False
            raise KeyboardInterrupt
        put_off()

    @uninterruptible
    def on_unraisable(report: sys.UnraisableHookArgs) -> None:
        """Python drops an exception raised in a `__del__` or a weak reference's callback."""
        if isinstance(report.exc_value, KeyboardInterrupt):
            put_off()
        else:
            previous_hook(report)

    previous_hook, sys.unraisablehook = sys.unraisablehook, on_unraisable
    previous_handler = signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    finally:
        vm.interrupt_pending = False
        signal.signal(signal.SIGINT, previous_handler)
        sys.unraisablehook = previous_hook
