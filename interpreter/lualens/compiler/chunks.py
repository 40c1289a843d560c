"""From source to prototype, for a chunk and for a notebook cell."""

from lualens.compiler import functions
from lualens.compiler.bytecode import CellScope, Prototype
from lualens.compiler.progress import Progress
from lualens.compiler.scopes import Journal
from lualens.dialect import Dialect
from lualens.python_gc import without_python_collector
from lualens.syntax import tree
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import Tokens, tokenize
from lualens.syntax.parser import Parsed, parse


@without_python_collector()
def compile_chunk(source: str, chunk_name: str, dialect: Dialect) -> Prototype:
    """Compile Lua source, given as a Lua string, or raise LuaSyntaxError."""
    return generate(parse(tokenize(source, chunk_name, dialect)), dialect)


@without_python_collector()
def compile_cell(
    source: str,
    chunk_name: str,
    dialect: Dialect,
    inherited: CellScope,
    *,
    expression_only: bool = False,
) -> Prototype:
    """Compile a cell that sees the `inherited` locals and returns its final expressions."""
    tokens = tokenize(source, chunk_name, dialect)
    if expression_only:
        return generate(_with_return(tokens, 0), dialect, inherited)
    return generate(parse_cell(tokens, dialect, inherited), dialect, inherited)


def generate(
    parsed: Parsed,
    dialect: Dialect,
    inherited: CellScope | None = None,
    journal: Journal | None = None,
) -> Prototype:
    """Compile a tree, or raise the error that real Lua would meet first."""
    progress = Progress(parsed.tokens, dialect)
    try:
        prototype = functions.main_function(progress, parsed.block, inherited, journal)
    except RecursionError:
        progress.refuse("C stack overflow")
    except LuaSyntaxError:
        # Real Lua has always read one token ahead, and a malformed one fails as it is read.
        limit = parsed.bad_token - (parsed.error is parsed.tokens.fault)
        if parsed.error is None or progress.cursor < limit:
            raise
        raise parsed.error from None
    if parsed.error is not None:
        raise parsed.error
    return prototype


def parse_cell(tokens: Tokens, dialect: Dialect, inherited: CellScope) -> Parsed:
    """Parse a cell. A valid chunk keeps its meaning; only an invalid one gains a `return`.

    If no `return` mends it, this raises the error for the cell as it was typed.
    """
    parsed = parse(tokens.copy())
    if parsed.error is None:
        last = parsed.block[-1] if parsed.block else None
        if isinstance(last, tree.ExpressionStatement):
            parsed.block[-1] = tree.Return([last.expression], tree.first_token(last))
        elif isinstance(last, tree.Empty) and (bare := _bare_expression(parsed.block)) is not None:
            return _with_return(tokens, bare)
        return parsed

    bad = parsed.bad_token
    starts = [start for start in map(tree.first_token, parsed.block) if start < bad]
    places = [*starts[-1:], bad]
    if bad > 0 and tokens.lines[bad] > tokens.lines[bad - 1]:
        # `print(x)` and then `-1` on a line of its own are more likely two things than one.
        places.reverse()
    attempts = []
    for place in places:
        attempt = _with_return(tokens, place)
        # A `return` inside a block or a function would change the cell's meaning.
        if any(type(node) is tree.Return and node.token == place for node in attempt.block[-2:]):
            if attempt.error is None:
                return attempt
            attempts.append(attempt)
    error = _first_error(parsed, dialect, inherited)
    if any(_first_error(attempt, dialect, inherited).incomplete for attempt in attempts):
        error.incomplete = True
    raise error


def _first_error(broken: Parsed, dialect: Dialect, inherited: CellScope) -> LuaSyntaxError:
    try:
        generate(broken, dialect, inherited)
    except LuaSyntaxError as error:
        return error
    raise AssertionError("a tree that has an error never compiles")


def _bare_expression(block: tree.Block) -> int | None:
    """Where the `x` starts, in a cell that ends in `x;`."""
    last = block[-2] if len(block) > 1 else None
    if isinstance(last, tree.ExpressionStatement) and not isinstance(last.expression, tree.Call):
        return tree.first_token(last)
    return None


def _with_return(tokens: Tokens, place: int) -> Parsed:
    tokens = tokens.copy()
    tokens.insert(place, "return")
    return parse(tokens)
