"""What real Lua says where our parser is stuck.

The parser stops only when no open construct can end by itself (see `State.lookahead`). What its
last state would accept then tells which token real Lua insists on, and the stack tells which
keyword or bracket that token would have closed.
"""

from lualens.syntax.lexer import END, NAME, STRING, Tokens
from lualens.syntax.tables import State

# When a state accepts several of these, the earliest is required and the others are optional.
_REQUIRED = (NAME, STRING, "end", "until", "then", "do", ")", "]", "}", "in", "=", ",", "(", ">")
_OPENERS = {
    "end": ("function", "if", "while", "for", "do"),
    "until": ("repeat",),
    ")": ("(",),
    "}": ("{",),
}


def required_token(state: State) -> str:
    """The kind of token that brings `state` closer to the end of a chunk."""
    return next((kind for kind in (*_REQUIRED, "::") if kind in state.moves), END)


def complaint(stack: list[tuple[State, object]], tokens: Tokens, token: int) -> str:
    """Lua's message for meeting `token` with this stack of states and their values."""
    state = stack[-1][0]
    required = required_token(state)
    if "suffixed" in state.moves:
        return "unexpected symbol"
    if "varargs" in state.moves:
        return "<name> or '...' expected"
    if required == STRING:
        return "function arguments expected"
    if required == "in" and "=" in state.moves:
        return "'=' or 'in' expected"
    if required in (NAME, END):
        return f"{required} expected"
    if required in _OPENERS and state.symbol != "parameters":
        opener, line = _opener(stack, _OPENERS[required], tokens)
        if line != tokens.lines[token]:
            return f"'{required}' expected (to close '{opener}' at line {line})"
    return f"'{required}' expected"


def _opener(
    stack: list[tuple[State, object]], kinds: tuple[str, ...], tokens: Tokens
) -> tuple[str, int]:
    """The innermost open keyword or bracket of these kinds, and the line that Lua gives it."""
    for depth in reversed(range(1, len(stack))):
        state, token = stack[depth]
        starts_statement = stack[depth - 1][0].symbol == "statements"
        if state.symbol not in kinds or (state.symbol == "do" and not starts_statement):
            continue
        assert isinstance(token, int)
        if state.symbol == "function" and not starts_statement:
            token = tokens.kinds.index("(", token)
        return state.symbol, tokens.lines[token]
    raise AssertionError("a closing token is required, so something is open")
