"""The variables that a cell of parameters sets, with their defaults and comments."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from lualens.dialect import LUA_55
from lualens.scalars import from_text
from lualens.syntax import tree
from lualens.syntax.lexer import tokenize
from lualens.syntax.parser import parse
from lualens.vm.values import type_name
from lualens_kernel.session import cell_parser
from lualens_kernel.session.tokens import Nesting, Token, code_tokens


class Default(NamedTuple):
    name: str
    is_constant: bool
    type_name: str  # "None", as papermill has it, if only running the cell would tell
    source: str
    comment: str


def defaults_in(cell: str) -> list[Default]:
    text = cell_parser.without_magics(cell_parser.normalize(cell))
    parsed = parse(tokenize(from_text(text), "=", LUA_55))
    if parsed.error is not None:
        return []
    tokens = code_tokens(text)
    starts = [*map(tree.first_token, parsed.block), len(tokens)]
    found = {}
    for node, start, end in zip(parsed.block, starts, starts[1:], strict=False):
        if isinstance(node, tree.Declare | tree.Assign):
            rest = text[tokens[end - 1].end :].partition("\n")[0].lstrip("; \t")
            comment = rest.lstrip("- ").rstrip() if rest.startswith("--") else ""
            sources = [text[first:last] for first, last in _value_spans(tokens[start:end])]
            for target, value, source in zip_longest(_targets(node), node.values, sources):
                if target is not None:
                    name, is_constant = target
                    found[name] = Default(name, is_constant, _type(value), source or "nil", comment)
    return list(found.values())


def _targets(node: tree.Declare | tree.Assign) -> list[tuple[str, bool] | None]:
    """Each name, and whether it is a constant. None for a field."""
    if isinstance(node, tree.Assign):
        return [(one.name, False) if isinstance(one, tree.Name) else None for one in node.targets]
    return [(one.variable.name, bool(one.attribute or node.attribute)) for one in node.bindings]


def _value_spans(statement: list[Token]) -> Iterator[tuple[int, int]]:
    nesting, first = Nesting(), None
    for position, token in enumerate(statement):
        nesting.follow(token)
        if not nesting.open and token.text == ("=" if first is None else ","):
            if first is not None:
                yield first, statement[position - 1].end
            first = statement[position + 1].start
    if first is not None:
        yield first, statement[-1].end


def _type(value: tree.Expression | None) -> str:
    if isinstance(value, tree.Literal) and value.value is not None:
        return type_name(value.value)
    return "table" if isinstance(value, tree.Table) else "None"
