"""Cutting a cell into Lua and magics.

A line is a magic only if it starts with `%` and a name, outside strings and comments, after
complete code. Anything else is left to Lua, so `% 3` can still continue an expression.
"""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lualens.compiler.cells import last_declarations
from lualens.dialect import Dialect
from lualens.scalars import from_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import tokenize
from lualens.syntax.parser import parse
from lualens_kernel.session.tokens import Nesting, tokens

_MAGIC_LINE = re.compile(r"^[ \t]*+(%%?)([A-Za-z_]\w*)(.*)\n?", re.MULTILINE | re.ASCII)
# A comment needs a space on each side of its dashes, or `--append` would be one.
_ARGUMENTS = re.compile(r"""(?:"[^"]*"|'[^']*'|(?!\s--(?:\s|$)).)*""")


class Code(NamedTuple):
    text: str
    line: int


class MagicLine(NamedTuple):
    name: str
    takes_cell: bool
    arguments: str
    line: int
    start: int
    end: int  # where the next line starts


def normalize(cell: str) -> str:
    """Drop what `lua` skips at the start of a file, and end each line with a newline alone."""
    cell = re.sub(r"\r\n?|\n\r", "\n", cell.removeprefix("\ufeff"))
    cell = re.sub("[\ud800-\udfff]", "\ufffd", cell)  # Half a character has no UTF-8.
    return re.sub(r"\A#!.*", "", cell)


def split(text: str, line: int = 1) -> Iterator[Code | MagicLine]:
    """The pieces in order, each found only when asked for. `line` numbers the first line."""
    position = 0
    while True:
        match = _next_magic(text, position)
        code = text[position : match.start() if match else len(text)]
        if any(token.kind != "comment" or not token.finished for token in tokens(code)):
            yield Code(code, line)
        if match is None:
            return
        line += code.count("\n")
        arguments = _ARGUMENTS.match(match[3])
        assert arguments is not None
        yield MagicLine(match[2], match[1] == "%%", arguments[0].strip(), line, *match.span())
        line += 1
        position = match.end()


def without_magics(text: str) -> str:
    """`text` with each magic line left empty."""
    kept, position = [], 0
    for piece in split(text):
        if isinstance(piece, MagicLine):
            kept.append(text[position : piece.start])
            position = piece.end
    return "\n".join([*kept, text[position:]])


class DeclarationsAhead:
    """The names of the top-level locals in the pieces after the one that starts on `line`."""

    def __init__(self, text: str, line: int, dialect: Dialect) -> None:
        self.line = line
        self._pieces = split(text, line)
        self._dialect = dialect

    def __contains__(self, name: object) -> bool:
        return self._last_lines.get(str(name), 0) > self.line

    @cached_property
    def _last_lines(self) -> dict[str, int]:
        lines: dict[str, int] = {}
        for piece in self._pieces:
            if isinstance(piece, Code) and piece.line > self.line:
                with contextlib.suppress(LuaSyntaxError):  # It will be told when its turn comes.
                    block = parse(tokenize(from_text(piece.text), "=", self._dialect)).block
                    lines.update(dict.fromkeys(last_declarations(block), piece.line))
        return lines


def _next_magic(text: str, position: int) -> re.Match[str] | None:
    candidates = _MAGIC_LINE.finditer(text, position)
    candidate = next(candidates, None)
    nesting = Nesting()
    for token in tokens(text, position):
        while candidate and candidate.start(1) < token.start:
            candidate = next(candidates, None)
        if candidate is None or (candidate.start(1) == token.start and nesting.is_complete):
            return candidate
        nesting.follow(token)
    return None
