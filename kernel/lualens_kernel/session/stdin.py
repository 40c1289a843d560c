"""Lua's standard input, read a line at a time from the frontend's input box."""

import io
from collections.abc import Callable
from typing import Any

# Browsers keep Ctrl-D for themselves, so it can be spelled out.
END_OF_INPUT = "^D"


class Stdin(io.RawIOBase):
    """`ask` takes a prompt, and gives a line, or None if the frontend cannot ask for one."""

    def __init__(self, ask: Callable[[str], str | None]) -> None:
        self._ask = ask
        self._prompt = ""
        self.discard()

    def discard(self) -> None:
        """Forget what an earlier cell left unread, and that its input was ended."""
        self._typed = b""
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def peek(self, size: int = 0) -> bytes:
        """What is left of the present line, after asking for another if need be."""
        if not self._typed and not self._has_ended:
            try:
                line = self._ask(self._prompt)
            except EOFError:
                line = None
            self._has_ended = line in (None, END_OF_INPUT)
            self._typed = b"" if self._has_ended else f"{line}\n".encode(errors="replace")
        return self._typed

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), len(self.peek()))
        buffer[:size], self._typed = self._typed[:size], self._typed[size:]
        return size

    def readall(self) -> bytes:
        self._prompt = f"({END_OF_INPUT} ends the input) "
        try:
            return super().readall()
        finally:
            self._prompt = ""
