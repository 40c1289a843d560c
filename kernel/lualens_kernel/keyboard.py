"""Lua's standard input, read a line at a time from the frontend's input box."""

import io
from collections.abc import Callable

# Browsers keep Ctrl-D for themselves, so it can be spelled out.
END_OF_INPUT = "^D"
# Nobody types this much: whoever asks for it is reading to the end, and will ask again.
_ALL = 2**19


class Keyboard(io.BufferedIOBase):
    """`ask` takes a prompt, and gives a line, or None if the frontend cannot ask for one."""

    def __init__(self, ask: Callable[[str], str | None]) -> None:
        self._ask = ask
        self._typed = b""

    def discard(self) -> None:
        """Forget what an earlier cell left unread."""
        self._typed = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size < _ALL:
            if not self._typed:
                self._ask_for_line(f"({END_OF_INPUT} ends the input) ")
            return self._take(_ALL)
        while len(self._typed) < size and self._ask_for_line():
            pass
        return self._take(size)

    def readline(self, size: int | None = -1) -> bytes:
        if not self._typed:
            self._ask_for_line()
        length = self._typed.find(b"\n") + 1
        return self._take(length if size is None or size < 0 else min(size, length))

    def _take(self, size: int) -> bytes:
        taken, self._typed = self._typed[:size], self._typed[size:]
        return taken

    def _ask_for_line(self, prompt: str = "") -> bool:
        try:
            line = self._ask(prompt)
        except EOFError:
            return False
        if line is None or line == END_OF_INPUT:
            return False
        self._typed += f"{line}\n".encode(errors="replace")
        return True
