"""Cells, their top-level locals, and what the functions written in them use."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from lualens.compiler.bytecode import CellVariable, Prototype, all_functions


@dataclass(eq=False, slots=True)
class Cell:
    """A cell, through all its runs. A file that is run as a cell is one too."""

    name: str  # the chunk name of its latest run
    can_run_again: bool = False  # it has an id, by which it will be known
    locals: dict[str, Local] = field(default_factory=dict)  # those that no other cell has shadowed
    # Other cells' locals that it uses and then shadows. They stay, for its next run to use.
    hidden: dict[str, Local] = field(default_factory=dict)
    lost: dict[str, Local] = field(default_factory=dict)  # its own, that another cell has shadowed
    replaced: dict[str, Cell] = field(default_factory=dict)  # whose locals its own have ended


@dataclass(eq=False, slots=True)
class Local:
    """A top-level local. When its cell declares it again, only `variable` changes."""

    variable: CellVariable
    cell: Cell
    chunk: Chunk | None = None  # of a constant that may have been worked out from others
    is_used_by_function: bool = False
    is_used_by_later_chunk: bool = False
    merged_into: Local | None = None

    @property
    def current(self) -> Local:
        local = self
        while local.merged_into is not None:
            local = local.merged_into
        return local


@dataclass(eq=False, slots=True)
class Chunk:
    """What it takes to compile a stretch of a cell again."""

    cell: Cell
    name: str
    text: str
    is_expression: bool
    inherited: dict[Local, CellVariable]  # each as it was when the chunk was compiled
    declared: list[Local]


# A function or a constant, and its cell. A function that has no name goes by its line.
User: TypeAlias = tuple[str | int, Cell]


def function_name(prototype: Prototype) -> str | int:
    return prototype.name or prototype.line_defined


class Origin(NamedTuple):
    chunk: Chunk
    uses: dict[str, Local | None]  # None for a global


class Addition(NamedTuple):
    """A function that `cell` put in the table of another cell's local, as `function T:f` does."""

    cell: Cell
    local: Local
    table_id: int


class Origins:
    def __init__(self) -> None:
        self.of: WeakKeyDictionary[Prototype, Origin] = WeakKeyDictionary()
        self.globals_in_use: set[str] = set()
        self.additions: dict[str, Addition] = {}  # by the name of the field

    def add(self, main: Prototype, chunk: Chunk) -> None:
        assert main.cell is not None
        inherited = {variable.name: local for local, variable in chunk.inherited.items()}
        for used in chunk.inherited:
            used.is_used_by_later_chunk = True
        for function in islice(all_functions(main), 1, None):
            uses = {
                name: inherited.get(name) if position is None else chunk.declared[position]
                for name, position in main.cell.uses.get(function, {}).items()
            }
            self.of[function] = Origin(chunk, uses)
            for name, local in uses.items():
                if local is None:
                    self.globals_in_use.add(name)
                else:
                    local.is_used_by_function = True
