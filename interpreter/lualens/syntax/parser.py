"""From a chunk's tokens to its tree.

Real Lua compiles as it parses, so it reports an assignment to a constant on line 1 before a
missing `end` on line 9. To do the same, the parser does not give up at a bad token. It cuts the
chunk there, supplies the tokens that close whatever is open, and returns that tree along with the
error. The compiler then looks for an earlier mistake.
"""

from typing import NamedTuple

from lualens.syntax import diagnosis
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import END, FAULT, Tokens
from lualens.syntax.tree import Block


class Parsed(NamedTuple):
    """With an `error`, `tokens` and `block` are made up from `bad_token` on."""

    tokens: Tokens
    block: Block
    error: LuaSyntaxError | None = None
    bad_token: int = 0


def parse(tokens: Tokens) -> Parsed:
    from lualens.syntax.lalr import Parser  # Lark is slow to import, and only parsing needs it.

    parser = Parser(tokens)
    bad_token = parser.run()
    if bad_token is None:
        return Parsed(tokens, parser.block)

    kind, complaint = diagnosis.diagnose(parser, tokens, bad_token)
    is_malformed = tokens.kinds[bad_token] == FAULT
    error = tokens.fault if is_malformed else tokens.error_near(complaint, bad_token)
    tokens = tokens.copy()
    tokens.cut(bad_token)
    place = bad_token
    while kind != END:
        tokens.insert(place, kind)
        place += 1
        kind = diagnosis.supply_required(parser, place)
    return Parsed(tokens, parser.block, error, bad_token)
