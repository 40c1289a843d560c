"""How far the compiler has got in the source, and the errors that depend on it.

Real Lua compiles in one pass: an instruction gets the line of the last token read, and an error is
"near" the next one. We walk a tree, so we move a cursor over the tokens as we go.
"""

from typing import NoReturn

from lualens.dialect import Dialect
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import NAME, Tokens

# Real Lua's parser recurses on the C stack, of which a script's `load` finds this many levels free.
MAX_NESTING = 197
# Of declarations, labels, waiting gotos, and the locals that one function ever has.
MAX_LIST_LENGTH = 32767


class Progress:
    __slots__ = ("_last_gotos", "cursor", "depth", "dialect", "language", "lines", "tokens")

    def __init__(self, tokens: Tokens, dialect: Dialect) -> None:
        self.tokens = tokens
        self.lines = tokens.lines[:]
        self.dialect = dialect
        self.language = dialect.language
        self.cursor = -1  # the last token read
        self.depth = 0
        self._last_gotos: dict[str, int] | None = None

    def last_gotos(self) -> dict[str, int]:
        """For each label name, the token of the last goto that mentions it."""
        if self._last_gotos is None:
            kinds, values = self.tokens.kinds, self.tokens.values
            self._last_gotos = {values[i + 1]: i for i, kind in enumerate(kinds) if kind == "goto"}
        return self._last_gotos

    def next_line(self) -> int:
        return self.lines[self.cursor + 1]

    def peek_past_name(self) -> None:
        """Where real Lua must see what follows a name, the name takes that token's line."""
        token = self.cursor + 1
        if self.tokens.kinds[token] == NAME:
            self.lines[token] = self.lines[token + 1]

    def descend(self, levels: int = 1) -> None:
        self.depth += levels
        if self.depth > MAX_NESTING:
            self.refuse("C stack overflow")

    def fail_near(self, message: str) -> NoReturn:
        """Raise an error that quotes the next token."""
        error = self.tokens.error_near(message, self.cursor + 1)
        error.incomplete = error.incomplete and message == "syntax error"
        raise error

    def fail(self, message: str, culprit: int, loop_variable: str | None = None) -> NoReturn:
        """Raise an error about what the source means. The caret goes under `culprit`."""
        line = self.lines[self.cursor] if self.language.blames_last_token else self.next_line()
        error = self.tokens.error(message, line, self.tokens.starts[culprit])
        error.loop_variable = loop_variable
        raise error

    def refuse(self, message: str) -> NoReturn:
        """Raise an error that, as in real Lua, names no place."""
        token = max(self.cursor, 0)
        raise LuaSyntaxError(message, self.lines[token], self.tokens.starts[token])

    def check_length(self, length: int, what: str, limit: int = MAX_LIST_LENGTH) -> None:
        if length > limit:
            self.refuse(f"too many {what} (limit is {limit})")
