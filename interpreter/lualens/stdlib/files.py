"""An open file: a binary Python stream that reads and writes as a C stream does.

Everything here raises OSError when the system says no. `io` makes Lua's results of that.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
import weakref
from typing import TYPE_CHECKING, Any, Final

from lualens.numbers import MAX_INTEGER, Number, parse_number
from lualens.scalars import TRUE, Value, from_bytes
from lualens.stdlib.scratch import BLOCK, Buffer
from lualens.stdlib.system import to_system
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.memory import Overhead

BUFFER_BYTES: Final = 8192
_LONGEST_NUMERAL: Final = 200
# As much as can be the beginning of a numeral.
_NUMERAL_START: Final = re.compile(
    rb"""\s*+ ( [-+]? (?:
        0x (?: (?: [\da-f]+ \.? [\da-f]* | \. [\da-f]+ ) (?: p [-+]? \d* )? | \.? )
      | (?: \d+ \.? \d* | \. \d+ ) (?: e [-+]? \d* )?
      | \.?
    ))""",
    re.IGNORECASE | re.VERBOSE,
)

_open_files: weakref.WeakSet[File] = weakref.WeakSet()


class File:
    __slots__ = (
        "__weakref__",
        "_is_reading",
        "_is_writing",
        "buffering",
        "is_open",
        "overhead",
        "stream",
    )

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.is_open = True
        self.buffering = "full"  # as `setvbuf` names it
        self._is_reading = self._is_writing = True  # what the stream can be asked as it is
        self.overhead: Overhead | None = None  # counts the buffer against the memory limit
        _open_files.add(self)

    def _turn(self, *, to_writing: bool) -> None:
        """Get the stream ready for the other direction."""

    def close(self) -> Value:
        """Returns what Lua's `close` does."""
        self._take_stream().close()
        return TRUE

    def _take_stream(self) -> Any:
        """A closed file keeps nothing, however long Lua keeps it."""
        stream, self.stream, self.is_open = self.stream, None, False
        self.overhead = None
        _open_files.discard(self)
        return stream

    def release(self) -> None:
        """Close it, with nobody to hear how that went."""
        self.close()

    def write(self, data: bytes) -> None:
        if not data:
            return  # C does not even ask whether the file may be written.
        if not self._is_writing:
            self._turn(to_writing=True)
        self.stream.write(data)
        if self.buffering != "full" and (self.buffering == "no" or b"\n" in data):
            self.flush()

    def flush(self) -> None:
        self.stream.flush()

    def seek(self, offset: int, whence: int) -> int:
        if not self.stream.seekable():
            raise OSError(errno.ESPIPE, "")
        position: int = self.stream.seek(offset, whence)
        return position

    def peek(self) -> bytes:
        """Some of the next bytes, left for the next read. Empty at the end of the file."""
        if not self._is_reading:
            self._turn(to_writing=False)
        if not self.stream.readable():
            raise io.UnsupportedOperation
        ahead: bytes = self.stream.peek(1)
        return ahead

    # Input may have no end, so it comes in blocks.

    def read_line(self, vm: Machine, without: bytes) -> str | None:
        """A line, less that end. None at the end of the file."""
        if not self._is_reading:
            self._turn(to_writing=False)
        block = self.stream.readline(BLOCK)
        if len(block) < BLOCK:
            text = str(block.removesuffix(without), "latin-1")
            return vm.heap.new_string(text) if block else None
        with Buffer(vm) as line:
            while len(block) == BLOCK and not block.endswith(b"\n"):
                line.add(from_bytes(block))
                block = self.stream.readline(BLOCK)
            line.add(from_bytes(block.removesuffix(without)))
            return line.result()

    def read(self, vm: Machine, count: int) -> str:
        """`count` bytes, or as many as there are."""
        if not self._is_reading:
            self._turn(to_writing=False)
        stream = self.stream
        if count == MAX_INTEGER and isinstance(stream, io.RawIOBase):
            return vm.heap.new_string(from_bytes(stream.read()))  # A notebook asks in its own way.
        block = stream.read(wanted := min(count, BLOCK))
        if len(block) == count:
            return vm.heap.new_string(str(block, "latin-1"))
        # A raw stream, such as a notebook's input box, may give less than it is asked for.
        gives_less = isinstance(stream, io.RawIOBase)
        with Buffer(vm) as data:
            data.add(from_bytes(block))
            while (count := count - len(block)) and len(block) >= (1 if gives_less else wanted):
                block = stream.read(wanted := min(count, BLOCK))
                data.add(from_bytes(block))
            return data.result()

    def read_number(self) -> Number | None:
        """Take what can begin a numeral. If it turns out to be none, those bytes are lost."""
        numeral = b""
        while ahead := self.peek():
            text = numeral + ahead
            found = _NUMERAL_START.match(text)
            assert found is not None
            start, end = found.span(1)
            self.stream.read(min(end, start + _LONGEST_NUMERAL) - len(numeral))
            if end - start > _LONGEST_NUMERAL:
                return None
            numeral = found[1]
            if end < len(text):
                break
        return parse_number(from_bytes(numeral))


class DiskFile(File):
    """A file with a position. As in C, it has one buffer, for what it last did: read or write.

    Python's `BufferedRandom` keeps both in one, which goes wrong when the system moves a write to
    the end of the file, as it does in the mode "a+".
    """

    __slots__ = ()

    def __init__(self, raw: Any) -> None:
        super().__init__(None)
        self._buffer(raw, for_writing=not raw.readable())

    def _buffer(self, raw: Any, *, for_writing: bool) -> None:
        if for_writing:
            self.stream = io.BufferedWriter(raw, BUFFER_BYTES)
        else:
            self.stream = io.BufferedReader(raw, 1 if self.buffering == "no" else BUFFER_BYTES)
        self._is_reading, self._is_writing = not for_writing, for_writing

    @uninterruptible
    def _turn(self, *, to_writing: bool) -> None:
        """Start a new buffer: write out what is pending, or give back what was read ahead."""
        stream = self.stream
        if not (stream.raw.writable() if to_writing else stream.raw.readable()):
            raise io.UnsupportedOperation
        if self._is_writing:
            self.flush()
        else:
            stream.raw.seek(max(0, stream.tell()))  # A device's position may stay at 0.
        self._buffer(self.stream.detach(), for_writing=to_writing)

    def flush(self) -> None:
        if self._is_reading:
            self._turn(to_writing=False)  # Someone else may have changed the file.
            return
        try:
            self.stream.flush()
        except OSError:
            # C drops what it could not write, where Python would try it again and again.
            failed = self.stream
            self._buffer(io.FileIO(os.dup(failed.fileno()), failed.mode), for_writing=True)
            with contextlib.suppress(OSError):
                failed.close()
            raise

    def seek(self, offset: int, whence: int) -> int:
        if self._is_writing or (offset, whence) != (0, os.SEEK_CUR):
            self.flush()
        position: int = self.stream.seek(offset, whence)
        return position


class StandardFile(File):
    """One of the host's three streams, which are not Lua's to close."""

    __slots__ = ()

    def close(self) -> Value:
        return None, "cannot close standard file"


class _Directory(io.RawIOBase):
    """C opens a directory and fails only to read it, which is how Lua programs recognize one."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        raise OSError(errno.EISDIR, "")


def open_file(name: str, mode: str) -> File:
    """Open a file in one of C's modes. Line ends are never translated."""
    mode = mode.rstrip("b")
    try:
        raw = io.FileIO(to_system(name), mode)
    except IsADirectoryError:
        if mode != "r":
            raise
        return File(io.BufferedReader(_Directory(), BUFFER_BYTES))
    if raw.seekable():
        if mode == "a+":
            raw.seek(0)  # Even when appending, reading starts at the beginning.
        return DiskFile(raw)
    # A terminal or a named pipe.
    if "+" in mode:
        return File(io.BufferedRWPair(raw, raw, BUFFER_BYTES // 2))
    return File((io.BufferedReader if mode == "r" else io.BufferedWriter)(raw, BUFFER_BYTES))


def open_temporary_file() -> File:
    import tempfile

    return DiskFile(tempfile.TemporaryFile(buffering=0))


def flush_all() -> None:
    """What C does at exit. Files on disk come first, since a full pipe may keep us waiting."""
    for file in sorted(_open_files, key=lambda one: type(one) is not DiskFile):
        with contextlib.suppress(OSError, ValueError):
            if file._is_writing and file.stream.writable():
                file.flush()
