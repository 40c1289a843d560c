"""Running shell commands, for `os.execute` and `io.popen`.

A child normally shares the standard streams and the terminal of this process. In a notebook those
lead nowhere, so the child gets pipes, which a `Relay` copies to the host. There it also leads a
process group of its own: an interrupt can then stop its whole pipeline, and the signal that Jupyter
sends before a shutdown does not end a child that Lua still has data for.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, Final, TypeVar

from lualens.scalars import TRUE, Value
from lualens.stdlib.files import BUFFER_BYTES, File, flush_all
from lualens.stdlib.relay import POLL_SECONDS, Relay
from lualens.stdlib.scratch import reserve_scratch
from lualens.stdlib.system import to_system
from lualens.vm.host import Host
from lualens.vm.interrupts import interruptible, uninterruptible

Result = TypeVar("Result")

# How long an interrupted pipeline has to tidy up before it is killed.
_GRACE_SECONDS: Final = 0.2
_THREAD_BYTES: Final = 128 << 10  # of a relay, whose threads last as long as the child's own jobs

_children: weakref.WeakSet[Child] = weakref.WeakSet()  # those not yet waited for
attended: list[Child] = []  # those that Lua may be blocked on at this moment


@uninterruptible
def run(host: Host, command: str) -> tuple[Value, ...]:
    """An interrupt waits until it can stop the command."""
    return Child(host, command).wait()


class Child:
    def __init__(self, host: Host, command: str, mode: str = "") -> None:
        """With the mode "r" or "w", Lua itself reads its output or writes its input."""
        reserve_scratch(threading.active_count() * _THREAD_BYTES)
        flush_all()
        self.host = host
        self.is_waited_for_later = False
        to_host = subprocess.PIPE if host.pipes_children else None
        from_host = subprocess.DEVNULL if host.pipes_children else None
        self.process = process = subprocess.Popen(
            to_system(command),
            shell=True,
            bufsize=0,
            stdin=subprocess.PIPE if mode == "w" else from_host,
            stdout=subprocess.PIPE if mode == "r" else to_host,
            stderr=to_host,
            start_new_session=host.pipes_children,
        )
        self.stream: Any = None
        if mode == "r":
            self.stream = io.BufferedReader(_PipeEnd(self, process.stdout), BUFFER_BYTES)
        elif mode == "w":
            self.stream = io.BufferedWriter(_PipeEnd(self, process.stdin), BUFFER_BYTES)
        self._relay = Relay()
        try:
            if process.stderr is not None:
                self._relay.connect(process.stderr, host.stderr)
            if process.stdout is not None and mode != "r":
                self._relay.connect(process.stdout, host.stdout)
        except RuntimeError:  # The system has no more threads.
            _stop([self])
            raise OSError(errno.EAGAIN, "") from None
        _children.add(self)

    @uninterruptible
    def attend(self, action: Callable[..., Result], *arguments: Any) -> Result:
        """Do what may have to wait for this child. Its output is shown; an interrupt stops it."""
        attended.append(self)
        try:
            return self._with_open_relay(action, arguments)
        except KeyboardInterrupt:
            _stop([self])
            raise
        finally:
            attended.remove(self)
            self._relay.shut()

    @interruptible
    def _with_open_relay(self, action: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        self._relay.open()
        return action(*arguments)

    def hang_up(self) -> None:
        """Close Lua's end of the pipe, which tells the command to finish."""
        stream, self.stream = self.stream, None
        if stream is not None:
            with contextlib.suppress(OSError):
                stream.close()

    def wait(self) -> tuple[Value, ...]:
        """How the command ended, as Lua reports it."""
        try:
            status = self.attend(self._exit_status)
        finally:
            self._relay.end()
            _children.discard(self)
        return TRUE if status == 0 else None, "exit" if status >= 0 else "signal", abs(status)

    def _exit_status(self) -> int:
        self._relay.drain(lambda: self.process.poll() is None)
        # In short spells, since `wait` holds an interrupt back for as long as it may wait.
        while (status := self.process.returncode) is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(POLL_SECONDS)
        return status

    def signal_pipeline(self, number: int) -> bool:
        """Send a signal to the shell and all that it started. False if none of them is left."""
        if sys.platform == "win32":
            kill_tree = ["taskkill", "/T", "/F", "/PID", str(self.process.pid)]
            subprocess.run(kill_tree, capture_output=True, check=False)
            return False
        self.process.poll()
        if not self.host.pipes_children:  # The terminal itself interrupts the whole pipeline.
            self.process.send_signal(number)
            return self.process.returncode is None
        try:
            os.killpg(self.process.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


@uninterruptible
def _stop(children: list[Child]) -> None:
    """Interrupt their pipelines, and kill what is left after a moment."""
    deadline = time.monotonic() + _GRACE_SECONDS
    left = [child for child in children if child.signal_pipeline(signal.SIGINT)]
    while left and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        left = [child for child in left if child.signal_pipeline(0)]
    if sys.platform != "win32":
        for child in left:
            child.signal_pipeline(signal.SIGKILL)


class _PipeEnd(io.RawIOBase):
    """Lua's end of a child's pipe, below the buffer: every read or write here may have to wait."""

    def __init__(self, child: Child, pipe: Any) -> None:
        self._child = child
        self._pipe = pipe

    def readable(self) -> bool:
        return bool(self._pipe.readable())

    def writable(self) -> bool:
        return bool(self._pipe.writable())

    def readinto(self, buffer: Any) -> Any:
        return self._child.attend(self._pipe.readinto, buffer)

    def write(self, data: Any) -> Any:
        return self._child.attend(self._pipe.write, data)

    def close(self) -> None:
        super().close()
        self._pipe.close()


class Pipe(File):
    """The file that `io.popen` returns. Closing it waits for the command."""

    __slots__ = ("_child",)

    def __init__(self, host: Host, command: str, mode: str) -> None:
        self._child = Child(host, command, mode)
        super().__init__(self._child.stream)

    def close(self) -> Value:
        child = self._let_go()
        try:
            child.hang_up()
        finally:
            outcome = child.wait()
        return outcome

    def release(self) -> None:
        if self._child.is_waited_for_later:
            self._let_go()
        else:
            self.close()

    @uninterruptible
    def _let_go(self) -> Child:
        child = self._child
        del self._child
        self._take_stream()
        return child


class Ending:
    """For closing a state against the clock: from now on, no child holds up its finalizer."""

    def __init__(self, host: Host) -> None:
        self._children = [child for child in _children if child.host is host]
        for child in self._children:
            child.is_waited_for_later = True

    def wait(self) -> None:
        """Wait for them all together. One interrupt stops them all."""
        for child in self._children:
            child.hang_up()
        try:
            for child in self._children:
                child.wait()
        except KeyboardInterrupt:
            _stop([child for child in self._children if child in _children])
            raise
