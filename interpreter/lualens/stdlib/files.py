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
from lualens.stdlib.system import to_system

if TYPE_CHECKING:
    from lualens.vm.memory import Memory

# Input may have no end, so it comes in blocks, each checked against the memory limit.
_BLOCK: Final = 1 << 20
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
    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.is_open = True
        self.buffering = "full"  # as `setvbuf` names it
        # A raw stream, such as a notebook's keyboard, may give less than it is asked for.
        self._gives_less = isinstance(stream, io.RawIOBase)
        _open_files.add(self)

    def close(self) -> Value:
        """Returns what Lua's `close` does."""
        self.is_open = False
        self.stream.close()
        return TRUE

    def write(self, data: bytes) -> None:
        self.stream.write(data)
        if self.buffering != "full" and (self.buffering == "no" or b"\n" in data):
            self.flush()

    def flush(self) -> None:
        try:
            self.stream.flush()
        except OSError:
            # C drops what it could not write, where Python would try it again and again.
            if (failed := self.stream).seekable():
                self.stream = open(os.dup(failed.fileno()), failed.mode)
                with contextlib.suppress(OSError):
                    failed.close()
            raise

    def seek(self, offset: int, whence: int) -> int:
        if not self.stream.seekable():
            raise OSError(errno.ESPIPE, "")
        position: int = self.stream.seek(offset, whence)
        return position

    def peek(self) -> bytes:
        """Some of the next bytes, left for the next read. Empty at the end of the file."""
        if not self.stream.readable():
            raise io.UnsupportedOperation
        ahead: bytes = self.stream.peek(1)
        return ahead

    def read_line(self, heap: Memory) -> str:
        """A line with its end. It is empty at the end of the file."""
        line = block = self.stream.readline(_BLOCK)
        while len(block) == _BLOCK and not block.endswith(b"\n"):
            block = self.stream.readline(_BLOCK)
            line = _extended(heap, line, block)
        return str(line, "latin-1")

    def read(self, heap: Memory, count: int) -> str:
        """`count` bytes, or as many as there are."""
        stream = self.stream
        if count == MAX_INTEGER and self._gives_less:
            return from_bytes(stream.read())
        data = block = stream.read(wanted := min(count, _BLOCK))
        while len(data) < count and len(block) >= (1 if self._gives_less else wanted):
            block = stream.read(wanted := min(count - len(data), _BLOCK))
            data = _extended(heap, data, block)
        return str(data, "latin-1")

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


def _extended(heap: Memory, data: bytes | bytearray, block: bytes) -> bytearray:
    heap.reserve(len(data) + len(block))
    data = data if isinstance(data, bytearray) else bytearray(data)
    data += block
    return data


class StandardFile(File):
    """One of the host's three streams, which are not Lua's to close."""

    def close(self) -> Value:
        return None, "cannot close standard file"

    def flush(self) -> None:
        self.stream.flush()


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
        return File(io.BufferedReader(_Directory()))
    if "+" not in mode:
        return File(io.BufferedReader(raw) if mode == "r" else io.BufferedWriter(raw))
    if not raw.seekable():
        return File(io.BufferedRWPair(raw, raw))  # a terminal or a named pipe
    raw.seek(0)  # Even when appending, reading starts at the beginning.
    return File(io.BufferedRandom(raw))


def flush_all() -> None:
    """What C does at exit, and before it starts another program."""
    for file in list(_open_files):
        with contextlib.suppress(OSError, ValueError):
            file.stream.flush()
