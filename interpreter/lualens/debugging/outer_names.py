"""The locals in scope at a line that have neither a register nor an upvalue there.

They are folded constants, and the variables of enclosing functions that this one does not use. Only
the source knows them, and without it they would be taken for globals.
"""

import functools
from bisect import bisect_left
from typing import NamedTuple

from lualens.compiler.bytecode import CellScope, Prototype
from lualens.compiler.chunks import generate, parse_cell
from lualens.compiler.scopes import Journal, Storage
from lualens.dialect import Dialect
from lualens.scalars import Value
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import Tokens, tokenize


class OuterName(NamedTuple):
    is_folded: bool
    constant: Value
    is_top_level: bool  # of its chunk


def outer_names(prototype: Prototype, line: int) -> dict[str, OuterName]:
    if prototype.chunk_text is None:
        return {}
    return _at(prototype.chunk_text, prototype.dialect, prototype.span, line)


@functools.lru_cache(maxsize=32)
def _at(source: str, dialect: Dialect, span: tuple[int, int], line: int) -> dict[str, OuterName]:
    journal, tokens = _compiled(source, dialect)
    here = max(bisect_left(tokens.lines, line), bisect_left(tokens.starts, span[0]) + 1)
    ends = {one: ending.token for ending in journal.endings for one in ending.variables}
    found: dict[str, OuterName] = {}
    for variable, visible_after in journal.declarations:
        if variable.owner is None or not visible_after <= here <= ends.get(variable, here):
            continue
        (start, end), is_folded = variable.owner.prototype.span, variable.storage is Storage.FOLDED
        if not start <= span[0] <= span[1] <= end:
            continue
        if variable.storage is Storage.GLOBAL or ((start, end) == span and not is_folded):
            found.pop(variable.name, None)
        else:
            is_top_level = variable.block is not None and variable.block.outlives_function
            found[variable.name] = OuterName(is_folded, variable.constant, is_top_level)
    return found


@functools.lru_cache(maxsize=2)
def _compiled(source: str, dialect: Dialect) -> tuple[Journal, Tokens]:
    """As a cell, which any chunk can be."""
    journal, tokens, scope = Journal(), tokenize(source, "=?", dialect), CellScope.of(())
    try:
        parsed = parse_cell(tokens, dialect, scope)
        generate(parsed, dialect, scope, journal)
    except LuaSyntaxError:  # it needs the declarations of earlier cells
        return Journal(), tokens
    return journal, parsed.tokens
