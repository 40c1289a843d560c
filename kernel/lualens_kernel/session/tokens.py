"""Reading Lua source that may be unfinished or wrong, by its tokens alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lualens.syntax import scan

_OPENERS = {"(", "[", "{", "function", "if", "for", "while", "repeat", "do"}
_CLOSERS = {")", "]", "}", "end", "until"}
# The keywords and symbols that a statement can end with.
_FINAL = {")", "]", "}", "end", "break", "nil", "true", "false", "...", ";", "::", "return"}
_BRACKETS = {")": "(", "]": "[", "}": "{"}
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


def can_end_statement(token: Token) -> bool:
    return token.kind not in ("keyword", "symbol") or token.text in _FINAL


def expression_start(tokens: Sequence[Token]) -> int:
    """Where the variable, field or call that the last tokens spell begins, as in `a.b[1]:c()`."""
    index, start = len(tokens) - 1, len(tokens)
    while index >= 0:
        token = tokens[index]
        if token.text in _BRACKETS:
            index = _opening_bracket(tokens, index)
            start = index if token.text == ")" and index >= 0 else len(tokens)
        elif token.kind == "string":
            start = len(tokens)
        elif token.kind != "name":
            break
        elif index == 0 or tokens[index - 1].text not in (".", ":"):
            return index
        else:
            index, start = index - 1, len(tokens)
        index -= 1
    return start


def _opening_bracket(tokens: Sequence[Token], closing: int) -> int:
    depth = 0
    for index in range(closing, -1, -1):
        depth += (tokens[index].text in _BRACKETS) - (tokens[index].text in _BRACKETS.values())
        if depth == 0:
            return index
    return -1


def expression_ending(tokens: Sequence[Token]) -> str:
    """That expression's text. A method at its end is written as a field."""
    texts = [token.text for token in tokens[expression_start(tokens) :]]
    if texts[-2:-1] == [":"]:
        texts[-2] = "."
    return "".join(
        f" {text}" if (last[-1:] + text[0]).replace("_", "a").isalnum() and last else text
        for last, text in zip(["", *texts], texts, strict=False)
    )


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
        self._wants_more = not can_end_statement(token) and self._recent not in _ATTRIBUTES

    @property
    def is_complete(self) -> bool:
        """The code so far could end here."""
        return not self.open and not self._wants_more
