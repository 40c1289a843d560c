"""Running shell commands, for `os.execute` and `io.popen`.

A child normally shares the standard streams of this process. In a notebook those lead nowhere, so
the child gets pipes, and what it writes to them is copied to the host while Lua waits for it.
"""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import threading
import time
from typing import IO, Any, Final

from lualens.scalars import TRUE, Value
from lualens.stdlib.files import File, flush_all
from lualens.stdlib.system import to_system
from lualens.vm.host import Host

_POLL_SECONDS: Final = 0.02
# How long a finished command's output is waited for: a job that it left behind may hold the pipe.
_LINGER_SECONDS: Final = 0.2
_BLOCK: Final = 1 << 16
_BLOCKS_AHEAD: Final = 256


class Child:
    def __init__(self, host: Host, command: str, mode: str = "") -> None:
        """With the mode "r" or "w", Lua itself reads its output or writes its input."""
        flush_all()
        to_host = subprocess.PIPE if host.pipes_children else None
        from_host = subprocess.DEVNULL if host.pipes_children else None
        self.process = subprocess.Popen(
            to_system(command),
            shell=True,
            stdin=subprocess.PIPE if mode == "w" else from_host,
            stdout=subprocess.PIPE if mode == "r" else to_host,
            stderr=to_host,
        )
        # Blocks for the host's streams. An empty one says that a pipe has ended.
        self.output: queue.SimpleQueue[tuple[Any, bytes]] = queue.SimpleQueue()
        self.open_pipes = 0
        self.is_awaited = False
        self.is_forgotten = False
        if host.pipes_children:
            self._collect(self.process.stderr, host.stderr)
            if mode != "r":
                self._collect(self.process.stdout, host.stdout)

    def _collect(self, pipe: IO[bytes] | None, target: Any) -> None:
        def run(pipe: IO[bytes]) -> None:
            with pipe:
                while block := os.read(pipe.fileno(), _BLOCK):
                    while self.is_awaited and self.output.qsize() > _BLOCKS_AHEAD:
                        time.sleep(_POLL_SECONDS)
                    if not self.is_forgotten:
                        self.output.put((target, block))
            self.output.put((target, b""))

        self.open_pipes += 1
        threading.Thread(target=run, args=(pipe,), daemon=True).start()

    def wait(self) -> tuple[Value, ...]:
        """How the command ended, as Lua reports it. An interrupt kills it."""
        self.is_awaited = True
        try:
            self._copy_output()
            # In short spells, since `wait` holds an interrupt back for as long as it may wait.
            while (status := self.process.returncode) is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(_POLL_SECONDS)
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        finally:
            self.is_awaited, self.is_forgotten = False, True
        return TRUE if status == 0 else None, "exit" if status >= 0 else "signal", abs(status)

    def _copy_output(self) -> None:
        deadline = None
        while self.open_pipes:
            try:
                target, block = self.output.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self.process.poll() is not None:
                    deadline = deadline or time.monotonic() + _LINGER_SECONDS
                    if time.monotonic() > deadline:
                        return
                continue
            if block:
                target.write(block)
                target.flush()
            else:
                self.open_pipes -= 1


class Pipe(File):
    """The file that `io.popen` returns. Closing it waits for the command."""

    def __init__(self, host: Host, command: str, mode: str) -> None:
        self.child = Child(host, command, mode)
        process = self.child.process
        super().__init__(process.stdout if mode == "r" else process.stdin)

    def close(self) -> Value:
        with contextlib.suppress(BrokenPipeError):
            super().close()
        return self.child.wait()
