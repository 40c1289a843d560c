"""What a cell sends to its reader: batched, in order, and within limits.

Text and displays join one queue, which keeps their order. Writing only appends to it. `flush`
empties it, joining neighbouring writes into one message; the kernel calls it a few times a second
from another thread, and the session calls it when the cell ends.

A browser cannot hold endless output, so each cell has an allowance. Past it, text is counted and
dropped, apart from its last lines, and the reader is told. Clearing the output renews it.
"""

import codecs
import hashlib
import io
import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias

from lualens.messages import message
from lualens.vm.interrupts import uninterruptible

Content: TypeAlias = dict[str, Any]
Publish: TypeAlias = Callable[[str, Content], None]

TEXT_LIMIT = 2**20
DISPLAY_LIMIT = 200
# A browser works harder for a new line than for a byte, and far harder for a change of stream.
LINE_COST = 16
SWITCH_COST = 512

FLUSH_SECONDS = 0.05
BATCH_BYTES = 2**14
BATCH_MESSAGES = 32
BATCH_DISPLAY_BYTES = 2**21
TAIL_BYTES = 2000
TAIL_LINES = 10

_Decoder = codecs.getincrementaldecoder("utf-8")


def display_size(bundle: Content) -> int:
    return sum(len(form if type(form) is str else json.dumps(form)) for form in bundle.values())


class Stream(io.RawIOBase):
    """The cell's stdout or stderr, as the file that Lua writes to."""

    def __init__(self, output: "Output", name: str) -> None:
        self._output = output
        self._name = name

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._output.write(self._name, bytes(data))
        return len(data)


class Output:
    def __init__(self, publish: Publish, catch_up: Callable[[], None]) -> None:
        self.text_limit = TEXT_LIMIT
        self.display_limit = DISPLAY_LIMIT
        self.taps: list[Callable[[str, bytes], None]] = []
        self._publish = publish
        self._catch_up = catch_up
        # Entries are (stream name, bytes) or (message type, content).
        self._queue: deque[tuple[str, Any]] = deque()
        self._updates: dict[str, Content] = {}
        self._flushing = threading.RLock()
        self._decoders = {name: _Decoder("replace") for name in ("stdout", "stderr")}
        self.begin_cell(silent=False)

    def begin_cell(self, *, silent: bool) -> None:
        self.printed = 0
        self._silent = silent
        self._last_frame = time.monotonic()
        self._renew_allowance()

    def _renew_allowance(self) -> None:
        self._spent = self._displays = self._unflushed = self._unflushed_displays = 0
        self._held_bytes = self._held_lines = self._held_displays = 0
        self._display_ids: dict[str, str] = {}
        self._tail = b""
        self._stream = "stdout"
        self._line_is_open = False

    def write(self, stream: str, data: bytes) -> None:
        """Take text that the program printed."""
        self.printed += len(data)
        for tap in self.taps:
            tap(stream, data)
        if self._held_bytes:
            self._hold(data)
            return
        if not data:
            return
        if stream != self._stream:
            self._stream = stream
            self._spent += SWITCH_COST
            self._unflushed += BATCH_BYTES // BATCH_MESSAGES
        cost = len(data) + LINE_COST * data.count(b"\n")
        room = self.text_limit - self._spent
        self._spent += cost
        if cost > room:
            self._overflow(stream, data, max(room, 0) * len(data) // cost)
            return
        self._enqueue(stream, data)

    def _enqueue(self, stream: str, data: bytes) -> None:
        for start in range(0, len(data), BATCH_BYTES):
            piece = data[start : start + BATCH_BYTES]
            self._queue.append((stream, piece))
            self._line_is_open = not piece.endswith(b"\n")
            self._add_to_batch(len(piece))

    def _add_to_batch(self, size: int) -> None:
        """A full batch is sent at once, so a fast program waits here for a slow reader."""
        self._unflushed += size
        if self._unflushed >= BATCH_BYTES:
            self._flush_queue()
            self._catch_up()

    def _overflow(self, stream: str, data: bytes, fitting: int) -> None:
        whole_lines = data.rfind(b"\n", 0, fitting) + 1
        cut = whole_lines or (fitting if fitting > TAIL_BYTES else 0)
        self._enqueue(stream, data[:cut])
        self._hold(data[cut:])
        self.line(
            "stderr",
            message(
                "[This cell has reached its limit on output. It goes on running, and what it "
                "prints is held back. %limits changes the limit.]"
            ),
        )

    def _hold(self, data: bytes) -> None:
        self._held_bytes += len(data)
        self._held_lines += data.count(b"\n")
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]

    def line(self, stream: str, text: str) -> None:
        """Show a line of the kernel's own. It is never held back."""
        start = "\n" if self._line_is_open and stream == self._stream else ""
        self._queue.append((stream, f"{start}{text}\n".encode(errors="replace")))
        self._line_is_open = False

    def send(self, kind: str, content: Content) -> None:
        """Show a message other than text. It is never held back."""
        self._queue.append((kind, content))
        self._line_is_open = False

    def admit_display(self) -> bool:
        """Count one display that the program asks for, and say whether it may be shown."""
        if self._displays < self.display_limit:
            self._displays += 1
            self._add_to_batch(BATCH_BYTES // BATCH_MESSAGES)
            return True
        if not self._held_displays:
            self.line(
                "stderr",
                message(
                    "[This cell has shown {count:,} displays. It goes on running, and "
                    "further ones are held back. %limits changes the limit.]",
                    count=self.display_limit,
                ),
            )
        self._held_displays += 1
        return False

    def display(self, bundle: Content, name: str | None) -> None:
        """Show a display of the program's own, or replace the one that this cell so named.

        Of the replacements between two flushes, only the last is sent.
        """
        content: Content = {"data": bundle, "metadata": {}}
        if name is not None:  # It may be of any length, and is kept until the cell ends.
            name = hashlib.sha256(name.encode()).hexdigest()
        if name in self._display_ids:
            self._updates[name] = {**content, "transient": {"display_id": self._display_ids[name]}}
        elif self.admit_display():
            if name is not None:
                self._display_ids[name] = os.urandom(16).hex()
                content["transient"] = {"display_id": self._display_ids[name]}
            self.send("display_data", content)
        else:
            return
        self._unflushed_displays += display_size(bundle)
        if self._unflushed_displays >= BATCH_DISPLAY_BYTES:
            self.flush()
            self._catch_up()

    @uninterruptible
    def clear(self, *, wait: bool) -> None:
        """Erase the output. Of an animation that is too fast to watch, frames are skipped."""
        with self._flushing:
            if time.monotonic() - self._last_frame >= FLUSH_SECONDS:
                self.flush()
                self._last_frame = time.monotonic()
            self._queue.clear()
            self._updates.clear()
            self._renew_allowance()
            self._queue.append(("clear_output", {"wait": wait}))

    def settle(self) -> None:
        """Say what has been held back, before a result or an error and when the cell ends."""
        if self._held_bytes:
            lines = self._tail.splitlines(keepends=True)
            if self._held_bytes > len(self._tail) and len(lines) > 1:
                del lines[0]  # It may have lost its beginning.
            self.line(
                "stderr",
                message(
                    "[Held back: {lines:,} lines, {bytes:,} bytes. They ended with:]",
                    lines=self._held_lines,
                    bytes=self._held_bytes,
                ),
            )
            self._queue.append(("stdout", b"".join(lines[-TAIL_LINES:])))
        if self._held_displays:
            self.line(
                "stderr", message("[Held back: {count:,} displays.]", count=self._held_displays)
            )
        self._held_bytes = self._held_lines = self._held_displays = 0
        self._tail = b""

    def end_cell(self) -> None:
        self.settle()
        with self._flushing:
            self.flush()
            for stream, decoder in self._decoders.items():
                self._emit_text(stream, decoder.decode(b"", final=True))

    @uninterruptible
    def flush(self) -> None:
        with self._flushing:
            self._unflushed_displays = 0
            # An update must not overtake the display that it replaces.
            updates = [self._updates.pop(name) for name in list(self._updates)]
            self._flush_queue()
            for content in updates:
                self._emit("update_display_data", content)

    @uninterruptible
    def _flush_queue(self) -> None:
        with self._flushing:
            self._unflushed = 0
            queue = self._queue
            for_stream, pieces = "stdout", list[bytes]()
            for _ in range(len(queue)):
                kind, payload = queue.popleft()
                if kind != for_stream and pieces:
                    self._emit_bytes(for_stream, b"".join(pieces))
                    pieces.clear()
                if kind in self._decoders:
                    for_stream = kind
                    pieces.append(payload)
                else:
                    self._emit(kind, payload)
            self._emit_bytes(for_stream, b"".join(pieces))

    def _emit_bytes(self, stream: str, data: bytes) -> None:
        self._emit_text(stream, self._decoders[stream].decode(data))

    def _emit_text(self, stream: str, text: str) -> None:
        if text:
            self._emit("stream", {"name": stream, "text": text})

    def _emit(self, kind: str, content: Content) -> None:
        if not self._silent:
            self._publish(kind, content)
