"""Reading Lua source that may be unfinished or wrong, by its tokens alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lualens.syntax import scan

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


def tokens(text: str, start: int = 0) -> Iterator[Token]:
    for piece in scan(text, start):
        yield Token(piece.kind, text[piece.start : piece.end], piece.start, piece.finished)


def code_tokens(text: str) -> list[Token]:
    return [token for token in tokens(text) if token.kind != "comment"]


def path_ending(tokens: Sequence[Token]) -> str:
    """The path that the last tokens spell, as in `a.b[1]["c"]:d`, with dots for its colons."""
    start = len(tokens)
    while start:
        shape = [one.text if one.kind == "symbol" else one.kind for one in tokens[:start][-4:]]
        if shape[-2:] in ([".", "name"], [":", "name"]):
            start -= 2
        elif shape[-3:-2] == ["["] and shape[-1] == "]":
            start -= 3
        elif shape[-1] == "name" or (shape[-3:] == ["(", "string", ")"] and shape[0] != "name"):
            start -= 1 if shape[-1] == "name" else 3
            return "".join("." if one.text == ":" else one.text for one in tokens[start:])
        else:
            break
    return ""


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
