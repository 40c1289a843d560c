"""What real Lua says where the parser is stuck.

Real Lua ends every construct that can end, and then insists on one token. We find that token by
offering the parser candidates until it takes one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.syntax.lexer import END, NAME, STRING, Tokens

if TYPE_CHECKING:
    from lualens.syntax.lalr import Parser

# Where the parser would take several of these, the earliest is required and the others optional.
_CLOSERS = ("end", "until", END, "then", "do", ")", "]", "}")
_REQUIRED = (*_CLOSERS, "in", "=", ",", NAME, STRING, "(", ">", "::")

_BLOCK_ENDS = ("end", "else", "elseif", "until", END)
_OPENERS = ("function", "if", "while", "for", "do", "repeat", "(", "{")
# Lua's message names the opener of these, if it is on another line.
_MATCHED = ("end", "until", ")", "}")


def supply_required(parser: Parser, place: int) -> str:
    """Give the parser the token that brings it closer to the end of a chunk. Returns its kind."""
    return next(kind for kind in _REQUIRED if parser.offer(kind, place, kind))


def diagnose(parser: Parser, tokens: Tokens, token: int) -> tuple[str, str]:
    """Give the parser a token in place of the bad one. Returns its kind, and Lua's message."""
    if parser.foresees("varargs") and parser.offer(NAME, token, NAME):
        return NAME, "<name> or '...' expected"
    if parser.foresees("suffixed") and parser.offer(NAME, token, NAME):
        return NAME, "unexpected symbol"
    # Lua takes for a statement whatever does not end the block.
    if tokens.kinds[token] not in _BLOCK_ENDS and parser.offer("goto", token, "goto"):
        return "goto", "unexpected symbol"

    could_assign = parser.foresees("=")
    kind = supply_required(parser, token)
    if kind == STRING:
        return kind, "function arguments expected"
    if kind == "in" and could_assign:
        return kind, "'=' or 'in' expected"
    if kind in (NAME, END):
        return kind, f"{kind} expected"
    ends_parameters = kind == ")" and parser.foresees("block")
    if kind in _MATCHED and not ends_parameters:
        opener = _innermost_opener(tokens.kinds[:token])
        line = tokens.lines[_blamed_token(tokens.kinds, opener)]
        if line != tokens.lines[token]:
            return kind, f"'{kind}' expected (to close '{tokens.kinds[opener]}' at line {line})"
    return kind, f"'{kind}' expected"


def _innermost_opener(kinds: list[str]) -> int:
    """The last keyword or bracket that is still open at the end of these well-formed tokens."""
    openers: list[int] = []
    loops_before_do: list[int] = []
    for token, kind in enumerate(kinds):
        if kind in _MATCHED:
            openers.pop()
        elif kind == "do" and loops_before_do and loops_before_do[-1] == openers[-1]:
            loops_before_do.pop()
        elif kind in _OPENERS:
            openers.append(token)
            if kind in ("while", "for"):
                loops_before_do.append(token)
    return openers[-1]


def _blamed_token(kinds: list[str], opener: int) -> int:
    """A function starts at its parenthesis, unless `function` is the first word of a statement."""
    if kinds[opener] != "function":
        return opener
    is_declared = opener > 0 and kinds[opener - 1] in ("local", "global")
    return kinds.index("(", opener) if is_declared or kinds[opener + 1] == "(" else opener
