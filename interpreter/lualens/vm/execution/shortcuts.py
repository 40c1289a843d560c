"""The usual case of a small library function, for a translation to do in place of the call.

A shortcut runs no Lua code and allocates nothing. On any other case it misses, by its condition or
because Python raises, and then the function itself is called. `stdlib/shortcuts.py` has them.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from lualens.vm.execution.emitter import Operand
from lualens.vm.execution.static_types import ANY, Known
from lualens.vm.functions import Code


class Use(NamedTuple):
    arguments: list[Operand]
    rest: str | None  # the open results that follow them, if any
    wanted: int  # how many results are kept; -1 for all


class Shortcut(NamedTuple):
    results: list[str]
    condition: str = ""
    known: Known = ANY  # of a single result
    effect: str = ""  # a statement, after which nothing may miss


SHORTCUTS: Final[dict[Code, Callable[[Use], Shortcut | None]]] = {}


def with_arguments(
    *counts: int,
) -> Callable[[Callable[..., Shortcut]], Callable[[Use], Shortcut | None]]:
    """For a shortcut that takes one of these numbers of arguments, and nothing else."""

    def adapt(write: Callable[..., Shortcut]) -> Callable[[Use], Shortcut | None]:
        def choose(use: Use) -> Shortcut | None:
            fits = use.rest is None and len(use.arguments) in counts
            return write(*use.arguments) if fits else None

        return choose

    return adapt
