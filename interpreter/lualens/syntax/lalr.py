"""Lark's LALR parser for lua.lark, fed by our lexer. Importing this module loads it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lark import UnexpectedToken
from lark.lexer import Lexer

from lualens.scalars import Value
from lualens.syntax.builder import PRECEDENCE, Builder, LuaToken
from lualens.syntax.lark_cache import cached_lark
from lualens.syntax.lexer import END, NAME, NUMBER, STRING, Tokens
from lualens.syntax.tree import Block


class LuaLexer(Lexer):
    """Lark's custom lexer. Its input is an iterator, so a parse can resume where it stopped."""

    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, tokens: Iterator[LuaToken]) -> Iterator[LuaToken]:  # type: ignore[override]
        return tokens


_LARK = cached_lark(
    Path(__file__).with_name("lua.lark").read_text(encoding="utf-8"),
    parser="lalr",
    lexer=LuaLexer,
    transformer=Builder(),
    keep_all_tokens=True,
)

# The grammar's name for each kind of token. A stray character or a FAULT has none.
_TERMINALS = {
    **dict.fromkeys(PRECEDENCE, "BINARY"),
    **dict.fromkeys(("not", "#"), "UNARY"),
    **dict.fromkeys(("-", "~"), "UNARY_OR_BINARY"),
    **dict.fromkeys((NUMBER, "nil", "true", "false"), "CONSTANT"),
    NAME: "NAME",
    STRING: "STRING",
    END: "$END",
    **{terminal.pattern.value: terminal.name for terminal in _LARK.terminals},
}


def _for_lark(rows: Iterable[tuple[int, str, Value]]) -> Iterator[LuaToken]:
    # Token's own constructor would take as long as the rest of parsing the token.
    new, terminal = str.__new__, _TERMINALS.get
    for place, kind, value in rows:
        token = new(LuaToken)
        token.type = terminal(kind, "UNKNOWN")
        token.value = value
        token.place = place
        yield token


class Parser:
    """One parse. It stops at a token that the grammar has no place for, and can be helped on."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._last = len(tokens.kinds) - 1
        # Lark adds its own end.
        places = range(self._last + (tokens.kinds[-1] != END))
        stream: Any = _for_lark(zip(places, tokens.kinds, tokens.values, strict=False))
        self._lark = _LARK.parse_interactive(stream)
        self.block: Block = []  # the tree, once the end has been accepted

    def run(self) -> int | None:
        """Parse to the end, or else return the token at which the parser is stuck."""
        kinds = self._tokens.kinds
        while True:
            try:
                self.block = self._lark.resume_parse()
                return None
            except UnexpectedToken as error:
                token: int = getattr(error.token, "place", self._last)
            # Where no declaration can start, `global` is an ordinary name.
            if kinds[token] != "global" or not self.offer(NAME, token, "global"):
                return token
            kinds[token] = NAME

    def foresees(self, symbol: str) -> bool:
        """Whether this rule can start here, or this kind of token has an entry in the tables.

        An entry is no promise: it may only end some rules, and leave the token refused after all.
        """
        return _TERMINALS.get(symbol, symbol) in self._lark.choices()

    def offer(self, kind: str, place: int, value: Value) -> bool:
        """Feed the parser a token of this kind, if it will have it."""
        if not self.foresees(kind):
            return False
        try:
            self.block = self._lark.feed_token(next(_for_lark([(place, kind, value)])))
        except UnexpectedToken:
            return False
        return True
