"""The functions from other cells that a cell's declarations did not reach. This only looks."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lualens.editing import replacing
from lualens.editing.origins import Cell, Local, User, function_name
from lualens.editing.top_level import Run, TopLevel


class Cause(Enum):
    SHADOWED = auto()  # they hold the local that a new one has shadowed
    GLOBAL = auto()  # they use the global that a new local hides
    REMOVED = auto()  # they hold a local that its cell no longer declares
    FOLDED = auto()  # they could not be given a constant's new value


class Leftover(NamedTuple):
    cause: Cause
    name: str
    users: list[User]
    declared_in: Cell | None = None


def leftovers(top_level: TopLevel, run: Run) -> Iterator[Leftover]:
    for name, users in run.not_refolded.items():
        if users:
            yield Leftover(Cause.FOLDED, name, users)
    suspects = list(_suspects(top_level, run))
    if not suspects:
        return
    prototypes = dict.fromkeys(one.prototype for one in replacing.reachable_closures(top_level.vm))
    functions = [
        (function_name(prototype), origin)
        for prototype in prototypes
        if (origin := top_level.origins.of.get(prototype)) and origin.chunk.cell is not run.cell
    ]
    for cause, name, local in suspects:
        users = [
            (function, chunk.cell)
            for function, (chunk, uses) in functions
            if name in uses and (used.current if (used := uses[name]) else None) is local
        ]
        if users:
            yield Leftover(cause, name, users, local.cell if local else None)


def _suspects(top_level: TopLevel, run: Run) -> Iterator[tuple[Cause, str, Local | None]]:
    """What some function once used. Most cells have none, and are spared the search."""
    vm = top_level.vm
    for name, shadowed in run.new.items():
        if (new := run.cell.locals.get(name)) is None:
            continue
        for local in dict.fromkeys(shadowed):
            if local.is_used_by_function and local not in run.uncovered:
                yield Cause.SHADOWED, name, local
        if not shadowed and name in top_level.origins.globals_in_use:
            value = vm.notebook.value_of(new.variable)
            if value is not vm.globals.get(name):  # `local print = print` changes nothing
                yield Cause.GLOBAL, name, None
    for local in run.removed:
        if local.is_used_by_function:
            yield Cause.REMOVED, local.variable.name, local
