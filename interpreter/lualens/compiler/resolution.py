"""What the compiler decided about every name in a chunk, as plain data.

Nothing is resolved here. The chunk is compiled with a `Journal`, which this module puts in order.
Offsets are into the source, which is a Lua string.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from lualens.compiler.bytecode import CellScope, Prototype, UpvalueDescriptor
from lualens.compiler.chunks import generate, parse_cell
from lualens.compiler.scopes import (
    ANY_GLOBAL,
    Departure,
    FunctionScope,
    Journal,
    Storage,
    Use,
    Variable,
)
from lualens.dialect import Dialect
from lualens.scalars import Value
from lualens.syntax.lexer import Tokens, tokenize
from lualens.syntax.parser import parse

Kind: TypeAlias = Literal["local", "upvalue", "constant", "global"]


@dataclass(frozen=True, eq=False)
class Declaration:
    name: str
    kind: Kind  # never "upvalue"
    function: Prototype | None  # None for the `_ENV` that every chunk starts with
    line: int | None  # None for that, and for a local of an earlier cell
    register: int | None
    attribute: str | None
    constant: Value
    is_captured: bool
    is_kept: bool  # it is declared at the top level of a cell, and so outlives it
    shadows: "Declaration | None"


class Link(NamedTuple):
    """One function on the way from a local to its use, and that function's upvalue for it."""

    function: Prototype
    position: int
    descriptor: UpvalueDescriptor


class Occurrence(NamedTuple):
    name: str
    start: int
    end: int
    line: int
    kind: Kind
    function: Prototype
    declaration: Declaration | None  # None for a global that nothing declares
    declares: bool = False
    # For an upvalue: from the function just inside the local's own, inwards to `function`.
    chain: tuple[Link, ...] = ()
    # For a global: the `_ENV` that it is a field of.
    environment: Declaration | None = None
    # In `local f = function() f() end`, the local that the inner `f` just fails to mean.
    misses: Declaration | None = None


class Closing(NamedTuple):
    """A place where captured or `<close>` locals go out of scope, highest register first."""

    offset: int
    line: int
    cause: str  # "block", "function", "return", "break" or "goto"
    declarations: tuple[Declaration, ...]


class Resolution(NamedTuple):
    prototype: Prototype
    occurrences: list[Occurrence]  # in source order
    closings: list[Closing]  # in source order


def resolve_names(
    source: str, chunk_name: str, dialect: Dialect, inherited: CellScope | None = None
) -> Resolution:
    """Compile a chunk or, given `inherited`, a cell. Raises LuaSyntaxError."""
    tokens = tokenize(source, chunk_name, dialect)
    parsed = parse(tokens) if inherited is None else parse_cell(tokens, dialect, inherited)
    journal = Journal()
    prototype = generate(parsed, dialect, inherited, journal)
    reader = _JournalReader(journal, parsed.tokens)
    return Resolution(
        prototype,
        sorted(reader.occurrences(), key=lambda occurrence: occurrence.start),
        sorted(reader.closings(), key=lambda closing: closing.offset),
    )


def _kind(variable: Variable | None) -> Kind:
    if variable is None or variable.storage is Storage.GLOBAL:
        return "global"
    return "constant" if variable.storage is Storage.FOLDED else "local"


def _chain(variable: Variable, function: FunctionScope | None) -> tuple[Link, ...]:
    links = []
    while function is not None and function is not variable.owner:
        position = function.upvalue_positions[variable]
        links.append(Link(function.prototype, position, function.prototype.upvalues[position]))
        function = function.parent
    return tuple(reversed(links))


class _JournalReader:
    def __init__(self, journal: Journal, tokens: Tokens) -> None:
        self._journal = journal
        self._tokens = tokens
        self._declarations: dict[Variable, Declaration] = {}
        for variable, visible_after in journal.declarations:
            self._describe(variable, visible_after if variable.token is None else variable.token)

    def _describe(self, variable: Variable, token: int | None = None) -> Declaration:
        if variable not in self._declarations:
            kind = _kind(variable)
            shadows = variable.shadows if variable.name != ANY_GLOBAL else None
            self._declarations[variable] = Declaration(
                variable.name,
                kind,
                variable.owner.prototype if variable.owner else None,
                None if token is None else self._tokens.lines[token],
                variable.register if kind == "local" and variable.owner else None,
                variable.attribute,
                variable.constant,
                variable.is_captured,
                kind != "global"
                and variable.block is not None
                and variable.block.outlives_function,
                self._describe(shadows) if shadows else None,
            )
        return self._declarations[variable]

    def _occurrence(
        self, token: int, function: FunctionScope, variable: Variable | None
    ) -> Occurrence:
        tokens = self._tokens
        name, start = tokens.values[token], tokens.starts[token]
        return Occurrence(
            name,
            start,
            start + len(name),
            tokens.lines[token],
            _kind(variable),
            function.prototype,
            self._describe(variable) if variable else None,
        )

    def occurrences(self) -> Iterator[Occurrence]:
        for declared, _ in self._journal.declarations:
            if declared.token is not None and declared.owner and declared.name != ANY_GLOBAL:
                occurrence = self._occurrence(declared.token, declared.owner, declared)
                yield occurrence._replace(declares=True)
        near_misses = self._near_misses()
        for token, function, variable, environment in self._journal.uses:
            occurrence = self._occurrence(token, function, variable)
            if variable and occurrence.kind == "local" and variable.owner is not function:
                occurrence = occurrence._replace(kind="upvalue", chain=_chain(variable, function))
            yield occurrence._replace(
                environment=self._describe(environment) if environment else None,
                misses=near_misses.get(token),
            )

    def _near_misses(self) -> dict[int, Declaration]:
        """The names, inside a function that is part of a local's value, that spell that local."""
        uses: defaultdict[str, list[Use]] = defaultdict(list)
        for use in self._journal.uses:
            uses[self._tokens.values[use.token]].append(use)
        misses = {}
        for variable, visible_after in self._journal.declarations:
            if variable.token is None or variable.storage is Storage.GLOBAL:
                continue
            namesakes = uses[variable.name]
            first = bisect_left(namesakes, variable.token, key=lambda use: use.token)
            last = bisect_left(namesakes, visible_after + 1, key=lambda use: use.token)
            for use in namesakes[first:last]:
                is_from_outside = use.variable is None or (use.variable.token or 0) < variable.token
                if is_from_outside and use.function is not variable.owner:
                    misses[use.token] = self._describe(variable)
        return misses

    def closings(self) -> Iterator[Closing]:
        never_ending = set()
        for departure in self._journal.exits:
            cause = self._tokens.kinds[departure.token]
            survivors = departure.function.jumps.survivors.get(departure.token)
            if survivors is None:
                # A cell's final expression is a `return` that the source does not spell.
                cause = "return"
            elif cause != "break":
                cause = "goto"
            if cause != "goto" and not departure.block.labels:
                never_ending.add(departure.block)
            yield from self._closing(departure, cause, departure.variables[survivors:])
        for departure in self._journal.endings:
            if departure.block not in never_ending:
                cause = "function" if departure.block.parent is None else "block"
                yield from self._closing(departure, cause, departure.variables)

    def _closing(self, place: Departure, cause: str, leaving: list[Variable]) -> Iterator[Closing]:
        def closes(local: Declaration) -> bool:
            stays = local.is_kept and cause != "goto"
            return local.attribute == "close" or (local.is_captured and not stays)

        closed = tuple(filter(closes, map(self._describe, reversed(leaving))))
        if closed:
            tokens = self._tokens
            yield Closing(tokens.starts[place.token], tokens.lines[place.token], cause, closed)
