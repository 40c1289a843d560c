"""Runs the LALR tables over a chunk's tokens.

The loop is ours and not Lark's because it needs no import of Lark, no object for each token, and
no recursion however deep the source nests.

Real Lua compiles as it parses, so it reports an assignment to a constant on line 1 before a
missing `end` on line 9. To do the same, the parser does not give up at a bad token. It cuts the
chunk there, supplies the tokens that close whatever is open, and returns that tree along with the
error. The compiler then looks for an earlier mistake.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from lualens.syntax import diagnosis, tables
from lualens.syntax.builder import Builder
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import END, FAULT, NAME, Tokens
from lualens.syntax.tree import Block

_STATES = tables.load()
_MOVES = [state.moves for state in _STATES]
_RULES: list[tuple[str, int, Callable[..., Any] | None, list[str] | None] | None] = [
    rule and (rule[0], rule[1], getattr(Builder, rule[2]) if rule[2] else None, lookahead)
    for _, _, rule, lookahead in _STATES
]
_ACCEPTING = _MOVES[0]["start"]


class Parsed(NamedTuple):
    """With an `error`, `tokens` and `block` are made up from `bad_token` on."""

    tokens: Tokens
    block: Block
    error: LuaSyntaxError | None = None
    bad_token: int = 0


def parse(tokens: Tokens) -> Parsed:
    states = [0]
    values: list[Any] = [None]
    token = _run(states, values, tokens, 0)
    if states[-1] == _ACCEPTING and tokens.kinds[token] == END:
        return Parsed(tokens, values[-1])

    if tokens.kinds[token] == FAULT:
        error = tokens.fault
    else:
        stack = [(_STATES[state], value) for state, value in zip(states, values, strict=True)]
        error = tokens.error_near(diagnosis.complaint(stack, tokens, token), token)
    bad_token = token
    tokens = tokens.copy()
    tokens.cut(token)
    while states[-1] != _ACCEPTING:
        tokens.insert(token, diagnosis.required_token(_STATES[states[-1]]))
        token = _run(states, values, tokens, token)
    return Parsed(tokens, values[-1], error, bad_token)


def _run(states: list[int], values: list[Any], tokens: Tokens, token: int) -> int:
    """Parse from `token` on, and return the first token that the grammar has no place for."""
    builder = Builder(tokens)
    kinds = tokens.kinds
    state = states[-1]
    kind = kinds[token]
    while True:
        following = _MOVES[state].get(kind)
        if following is not None:
            state = following
            states.append(state)
            values.append(token)
            token += 1
            kind = kinds[token]
            continue
        if kind == "global" and NAME in _MOVES[state]:
            kind = kinds[token] = NAME
            continue
        rule = _RULES[state]
        if rule is None:
            return token
        name, length, build, lookahead = rule
        if lookahead is not None and kind not in lookahead:
            return token
        if length == 1:
            if build is not None:
                values[-1] = build(builder, values[-1])
            states[-1] = state = _MOVES[states[-2]][name]
        else:
            assert build is not None
            first = len(states) - length
            values[first:] = (build(builder, *values[first:]),)
            state = _MOVES[states[first - 1]][name]
            states[first:] = (state,)
