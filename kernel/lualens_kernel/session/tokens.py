"""Reading Lua source that may be unfinished or wrong, by its tokens alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lualens.syntax import KEYWORDS, scan

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_OPENERS = {"(", "[", "{", "function", "if", "for", "while", "repeat", "do"}
_CLOSERS = {")", "]", "}", "end", "until"}
# The keywords and symbols that a statement can end with.
_FINAL = {")", "]", "}", "end", "break", "nil", "true", "false", "...", ";", "::", "return"}
_ATTRIBUTES = (["<", "const", ">"], ["<", "close", ">"])


class Token(NamedTuple):
    kind: str  # name, keyword, number, symbol, string, comment or stray
    text: str
    start: int
    finished: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None and text not in KEYWORDS


def tokens(text: str, start: int = 0) -> Iterator[Token]:
    for piece in scan(text, start):
        yield Token(piece.kind, text[piece.start : piece.end], piece.start, piece.finished)


def code_tokens(text: str) -> list[Token]:
    return [token for token in tokens(text) if token.kind != "comment"]


class Nesting:
    """Follows tokens, and knows which blocks and brackets are still open."""

    def __init__(self) -> None:
        self.open: list[Token] = []
        self._recent: list[str] = []
        self._wants_more = False

    def follow(self, token: Token) -> None:
        if token.kind == "comment":
            return
        text = token.text
        if text == "do" and self.open and self.open[-1].text in ("for", "while"):
            self.open[-1] = token
        elif text in _OPENERS:
            self.open.append(token)
        elif text in _CLOSERS and self.open:
            self.open.pop()
        self._recent = [*self._recent[-2:], text]
        self._wants_more = (
            token.kind in ("keyword", "symbol")
            and text not in _FINAL
            and self._recent not in _ATTRIBUTES
        )

    @property
    def is_complete(self) -> bool:
        """The code so far could end here."""
        return not self.open and not self._wants_more
