"""How a magic is defined and found.

    @line_magic("who", usage="%who")
    def who(session: Session, arguments: str) -> None:
        "The docstring is what %help shows. Its first line is the summary."

A magic refuses bad input by raising `UsageError`; Lua's errors may pass through it too, and the
session reports both. Every module in `MODULES` is loaded before the first cell runs, so they import
anything heavy inside their functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from inspect import cleandoc
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from lualens.scalars import Value

if TYPE_CHECKING:
    from lualens_kernel.session import Body, Session

MODULES = ("pictures", "trace", "listings", "general")

LineFunction: TypeAlias = Callable[["Session", str], None]
CellFunction: TypeAlias = Callable[["Session", str, "Body"], None]
CellHook: TypeAlias = Callable[["Session"], None]
DrawHook: TypeAlias = Callable[["Session", tuple[Value, ...]], None]
Function = TypeVar("Function", LineFunction, CellFunction)


class UsageError(Exception):
    """A request that cannot be met. The message is all that the user sees."""


@dataclass(frozen=True)
class Magic(Generic[Function]):
    spelling: str  # with its percent signs
    usage: str
    function: Function

    @property
    def description(self) -> str:
        return cleandoc(self.function.__doc__ or "")


class Registry:
    def __init__(self) -> None:
        self.line: dict[str, Magic[LineFunction]] = {}
        self.cell: dict[str, Magic[CellFunction]] = {}
        self.before_cell: list[CellHook] = []
        self.after_cell: list[CellHook] = []
        self.draw: list[DrawHook] = []

    def line_magic(self, name: str) -> Magic[LineFunction]:
        if name not in self.line:
            raise self.unknown(f"%{name}")
        return self.line[name]

    def cell_magic(self, name: str) -> Magic[CellFunction]:
        if name not in self.cell:
            raise self.unknown(f"%%{name}")
        return self.cell[name]

    def unknown(self, spelling: str) -> UsageError:
        known = [magic.spelling for magic in self.all()]
        namesakes = [other for other in known if other.lstrip("%") == spelling.lstrip("%")]
        [nearest] = namesakes or get_close_matches(spelling[:40].lower(), known, 1, cutoff=0)
        return UsageError(f"there is no magic {spelling}. The nearest is {nearest}; see %help.")

    def all(self) -> list[Magic[LineFunction] | Magic[CellFunction]]:
        magics: list[Magic[LineFunction] | Magic[CellFunction]]
        magics = [*self.line.values(), *self.cell.values()]
        return sorted(magics, key=lambda magic: (magic.spelling.lstrip("%"), len(magic.spelling)))


_registry = Registry()


@cache
def registry() -> Registry:
    for name in MODULES:
        import_module(f"{__package__}.{name}")
    return _registry


def line_magic(name: str, *, usage: str) -> Callable[[LineFunction], LineFunction]:
    """Define `%name`. It is given the rest of its line, stripped, less any Lua comment."""

    def register(function: LineFunction) -> LineFunction:
        _registry.line[name] = Magic(f"%{name}", usage, function)
        return function

    return register


def cell_magic(name: str, *, usage: str) -> Callable[[CellFunction], CellFunction]:
    """Define `%%name`. It is also given the rest of the cell, which it may run."""

    def register(function: CellFunction) -> CellFunction:
        _registry.cell[name] = Magic(f"%%{name}", usage, function)
        return function

    return register


def before_cell(hook: CellHook) -> CellHook:
    """Call `hook` before each cell that is not silent."""
    _registry.before_cell.append(hook)
    return hook


def after_cell(hook: CellHook) -> CellHook:
    """Call `hook` after each cell that is not silent, once its result or error is shown."""
    _registry.after_cell.append(hook)
    return hook


def on_draw(hook: DrawHook) -> DrawHook:
    """Call `hook` with the arguments of `require("lualens").draw`, while Lua waits for it.

    A `UsageError` becomes a Lua error.
    """
    _registry.draw.append(hook)
    return hook
