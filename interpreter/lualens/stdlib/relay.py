"""Copying a child's output to a host whose streams are not the process's own, as in a notebook.

A thread reads each pipe. While Lua waits for the child, the thread writes straight to the host. At
other times the host is Lua's alone, so the output joins a backlog. When the backlogs are full the
thread stops reading, and the child waits as it would at any full pipe: nothing is lost.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import IO, Any, ClassVar, Final

POLL_SECONDS: Final = 0.02
# How long a finished command's output is waited for: a job that it left behind may hold the pipe.
_LINGER_SECONDS: Final = 0.2
_BLOCK: Final = 1 << 14
_BLOCKS_IN_A_PIPE: Final = 16
_BACKLOG_BYTES: Final = 8 << 20  # of all children together
_ENTRY_BYTES: Final = 100

_lock: Final = threading.Lock()
_change: Final = threading.Condition(_lock)


class Relay:
    _backlog_bytes: ClassVar[int] = 0

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._backlog: deque[tuple[Any, bytes]] = deque()
        self._is_open = False
        self._has_ended = False
        self._blocks_copied = 0

    def connect(self, pipe: IO[bytes], target: Any) -> None:
        thread = threading.Thread(target=self._read, args=(pipe, target), daemon=True)
        thread.start()
        self._threads.append(thread)

    def _read(self, pipe: IO[bytes], target: Any) -> None:
        with pipe:
            while block := os.read(pipe.fileno(), _BLOCK):
                with _lock:
                    _change.wait_for(self._can_take_more)
                    if self._is_open:
                        self._copy(target, block)
                    elif not self._has_ended:
                        self._backlog.append((target, block))
                        Relay._backlog_bytes += len(block) + _ENTRY_BYTES

    def _can_take_more(self) -> bool:
        return self._is_open or self._has_ended or Relay._backlog_bytes < _BACKLOG_BYTES

    def _copy(self, target: Any, block: bytes) -> None:
        target.write(block)
        target.flush()
        self._blocks_copied += 1

    def _take_oldest(self) -> tuple[Any, bytes]:
        Relay._backlog_bytes -= len(self._backlog[0][1]) + _ENTRY_BYTES
        return self._backlog.popleft()

    def open(self) -> None:
        """Lua begins to wait for the child, and leaves the host alone until `shut`."""
        with _lock:
            if Relay._backlog_bytes >= _BACKLOG_BYTES:
                _change.notify_all()
            while self._backlog:
                self._copy(*self._take_oldest())
            self._is_open = True

    def shut(self) -> None:
        self._is_open = False
        with _lock:
            pass  # A write that was under way has ended.

    def drain(self, is_running: Callable[[], bool]) -> None:
        """Wait for the end of the output, or after the child's own end, for what it left."""
        for thread in self._threads:
            while thread.is_alive() and is_running():
                thread.join(POLL_SECONDS)
        deadline = time.monotonic() + _LINGER_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        for _ in range(_BLOCKS_IN_A_PIPE):  # A slow host may have held the last ones up.
            copied = self._blocks_copied
            for thread in self._threads:
                thread.join(POLL_SECONDS)
            with _lock:
                if copied == self._blocks_copied:
                    return

    def end(self) -> None:
        """Nobody will wait for this child again, so whatever else it writes is dropped."""
        with _lock:
            self._has_ended = True
            while self._backlog:
                self._take_oldest()
            _change.notify_all()
