"""Source text to tokens.

One regular expression cuts any text into pieces and never fails. `scan` hands those pieces to
tools. `tokenize` gives them values for the parser, and turns the first bad one into a FAULT token
without raising, because a mistake earlier in the source must be reported first.
"""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from sys import intern
from typing import NamedTuple

from lualens.dialect import Dialect
from lualens.numbers import parse_number
from lualens.scalars import FALSE, MAX_SHORT_STRING, TRUE, Value
from lualens.syntax.errors import LuaSyntaxError, short_source
from lualens.syntax.literals import NEWLINE, BadEscapeError, long_string, unescape

# The kind of a keyword or a symbol is its own text. These are the other kinds.
NAME = "<name>"
NUMBER = "<number>"
STRING = "<string>"
END = "<eof>"
FAULT = "<fault>"

KEYWORDS = frozenset(
    {"and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if"}
    | {"in", "local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while"}
)
_KEYWORD_VALUES = {"true": TRUE, "false": FALSE, "nil": None}
_AFTER_GLOBAL = (NAME, "<", "*", "function")

_EMPTY_LINES = re.compile(r"\n+(?!\r)")
_PIECE = re.compile(
    r"""[ \t\f\v]*+(?:
        (?P<name>[A-Za-z_]\w*)
      | (?P<symbol>[(),{}\]+*;#%^&|] | [=~<>]= | << | >> | // | :: | \.\.\.? | [=~<>/:]
          | -(?!-) | \.(?!\d) | \[(?![=\[]))
      | (?P<newline>\n\r?|\r\n?)
      | (?P<number>\.?(?:0[xX](?:[pP][-+]?|[\da-fA-F.])*+ | \d(?:[eE][-+]?|[\da-fA-F.])*+)\w?)
      | (?P<string>"(?:[^"\\\r\n]++|\\(?:z\s*+|\r\n|\n\r|.))*+"
          | '(?:[^'\\\r\n]++|\\(?:z\s*+|\r\n|\n\r|.))*+')
      | (?P<unfinished_string>["'](?:[^\\\r\n]++|\\(?:z\s*+|\r\n|\n\r|.|\Z))*+)
      | (?P<comment>--(?:\[(?P<comment_level>=*+)\[.*?\](?P=comment_level)\]
          | (?!\[=*+\[)[^\r\n]*))
      | (?P<unfinished_comment>--.*)
      | (?P<long_string>\[(?P<level>=*+)\[.*?\](?P=level)\])
      | (?P<unfinished_long_string>\[=*+\[.*)
      | (?P<bad_bracket>\[=+)
      | (?P<stray>.)
      | (?P<end>\Z)
    )""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)


class Piece(NamedTuple):
    """`text[start:end]` is a name, keyword, number, symbol, string, comment or stray character."""

    kind: str
    start: int
    end: int
    finished: bool = True  # False for a string or comment that lacks its closing mark


def scan(text: str, start: int = 0) -> Iterator[Piece]:
    """Every piece of `text` but the white space. It takes any text, valid Lua or not."""
    for match in _PIECE.finditer(text, start):
        group = match.lastgroup or ""
        if group in ("newline", "end"):
            continue
        kind = group.rpartition("_")[2]
        if kind == "name" and match[group] in KEYWORDS:
            kind = "keyword"
        elif kind == "bracket":
            kind = "stray"
        yield Piece(kind, *match.span(group), not group.startswith("unfinished"))


class Tokens:
    """A chunk's tokens, as parallel lists. Everywhere else a token is its index here.

    The last token is END or FAULT. A token's line is the line on which it ends.
    """

    def __init__(self, source: str, chunk_name: str) -> None:
        self.source = source
        self.chunk_name = chunk_name
        self.kinds: list[str] = []
        self.values: list[Value] = []
        self.lines: list[int] = []
        self.starts = array("q")
        self.fault: LuaSyntaxError | None = None
        self.is_cut = False
        self._long_strings: dict[str, str] = {}

    def shared(self, string: str) -> str:
        """As in real Lua, a short string exists once, and a long one once in each chunk.

        Early releases of Python 3.12 never free what they have interned.
        """
        if len(string) <= MAX_SHORT_STRING:
            return intern(string)
        return self._long_strings.setdefault(string, string)

    def copy(self) -> "Tokens":
        tokens = Tokens(self.source, self.chunk_name)
        tokens.kinds, tokens.values = self.kinds[:], self.values[:]
        tokens.lines, tokens.starts, tokens.fault = self.lines[:], self.starts[:], self.fault
        return tokens

    def insert(self, token: int, kind: str) -> None:
        """Add a token that is not in the source. Messages show the one that it displaces."""
        self.kinds.insert(token, kind)
        self.values.insert(token, kind)
        self.lines.insert(token, self.lines[token])
        self.starts.insert(token, self.starts[token])

    def cut(self, token: int) -> None:
        """Make `token` the end of the chunk. Messages still show it."""
        for column in (self.kinds, self.values, self.lines, self.starts):
            del column[token + 1 :]
        self.kinds[token] = END
        self.is_cut = True

    def spelling(self, token: int) -> str:
        """The token as Lua quotes it after "near"."""
        piece = next(scan(self.source, self.starts[token]), None)
        if piece is None:
            return END
        text = self.source[piece.start : piece.end]
        if piece.kind == "stray" and not " " <= text <= "~":
            return "" if text == "\0" else f"'<\\{ord(text)}>'"
        if piece.kind == "string" and text[0] == "[":
            bracket = text.index("[", 1) + 1
            text = text[:bracket] + long_string(text) + text[-bracket:]
        elif piece.kind == "string":
            # A malformed string has its own error, which wins over any that is near it.
            with suppress(BadEscapeError):
                text = unescape(text)
        return _quoted(text)

    def error(self, message: str, line: int, offset: int, near: str = "") -> LuaSyntaxError:
        text = f"{short_source(self.chunk_name)}:{line}: {message}"
        return LuaSyntaxError(
            f"{text} near {near}" if near else text, line, offset, incomplete=near == END
        )

    def error_near(self, message: str, token: int) -> LuaSyntaxError:
        return self.error(message, self.lines[token], self.starts[token], self.spelling(token))


def tokenize(source: str, chunk_name: str, dialect: Dialect) -> Tokens:
    tokens = Tokens(source, chunk_name)
    add_kind, add_value = tokens.kinds.append, tokens.values.append
    add_line, add_start = tokens.lines.append, tokens.starts.append
    # A chunk from the middle of a cell starts with an empty line for each line above it.
    blank = _EMPTY_LINES.match(source)
    start = blank.end() if blank else 0
    line = 1 + start
    value: Value
    for match in _PIECE.finditer(source, start):
        group = match.lastgroup or ""
        if group == "newline":
            line += 1
            continue
        text = match[number := match.lastindex or 0]  # quicker than by name
        if group == "symbol":
            kind = value = intern(text)
        elif group == "name":
            kind = NAME
            value = intern(text) if len(text) <= MAX_SHORT_STRING else tokens.shared(text)
            if value in KEYWORDS:
                kind, value = value, _KEYWORD_VALUES.get(value, value)
        elif group == "comment":
            if text.endswith("]"):
                line += _count_lines(text)
            continue
        elif group == "number" and (value := parse_number(text)) is not None:
            kind = NUMBER
        elif group == "string" and "\\" not in text:
            kind, value = STRING, tokens.shared(text[1:-1])
        else:
            kind, value = _rare_token(tokens, group, text, match.start(group), line)
            line += _count_lines(text)
        add_kind(kind)
        add_value(value)
        add_line(line)
        add_start(match.start(number))
        if value is None and kind in (END, FAULT):
            break
    if dialect.language.has_global_declarations and "global" in source:
        _offer_global_keyword(tokens)
    return tokens


def _count_lines(text: str) -> int:
    return len(NEWLINE.findall(text)) if "\r" in text else text.count("\n")


def _quoted(text: str) -> str:
    return "'" + text.partition("\0")[0] + "'"


def _rare_token(tokens: Tokens, group: str, text: str, start: int, line: int) -> tuple[str, Value]:
    """The kind and value of a piece that starts on `line`. A bad one sets `tokens.fault`."""
    if group == "end":
        return END, None
    if group == "stray":
        return text, text
    if group == "long_string":
        return STRING, tokens.shared(long_string(text))
    if group == "number":
        message, near = "malformed number", _quoted(text)
    elif group == "bad_bracket":
        message, near = "invalid long string delimiter", _quoted(text)
    elif group in ("unfinished_comment", "unfinished_long_string"):
        what = group.rpartition("_")[2]
        message, near = f"unfinished long {what} (starting at line {line})", END
    else:
        try:
            value = unescape(text)
        except BadEscapeError as bad:
            escape = tokens.source[start + bad.start : start + bad.end + 1]
            text = text[: bad.start]
            message, near = bad.reason, _quoted(unescape(text) + escape)
            start += bad.start
        else:
            if group == "string":
                return STRING, tokens.shared(value[1:-1])
            at_end = start + len(text) == len(tokens.source)
            message, near = "unfinished string", END if at_end else _quoted(value)
    tokens.fault = tokens.error(message, line + _count_lines(text), start, near)
    return FAULT, None


def _offer_global_keyword(tokens: Tokens) -> None:
    """`global` is a keyword only where a declaration can follow; the parser may still decline."""
    kinds = tokens.kinds
    for token, value in enumerate(tokens.values):
        if value == "global" and kinds[token] == NAME and kinds[token + 1] in _AFTER_GLOBAL:
            kinds[token] = "global"
