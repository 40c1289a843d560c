"""Every view. To add one, write its module and give it a line here.

A module has `Facts`, which a notebook stores, and `draw(facts)`. A view of the machine as it is now
also has `look(observer, request)`, which gives the facts. That alone makes it a `%` and a `%%`
magic, with `look`'s docstring as their help, and a name for `%export` and `lualens.draw`.
"""

from enum import StrEnum
from importlib import import_module
from types import ModuleType
from typing import Final, NamedTuple

from lualens.scalars import Value


class Takes(StrEnum):
    """The values that a view of the machine is asked about, as its usage spells them."""

    NOTHING = ""
    ANY = "[EXPR, ...]"
    ONE = "EXPR | #ID"


class View(NamedTuple):
    module_name: str
    takes: Takes | None = None  # None if a magic of its own gathers the facts
    flags: tuple[str, ...] = ()  # words that may come before the values, each with a colon

    @property
    def module(self) -> ModuleType:
        """Imported on first use, to keep the kernel's start short."""
        return import_module(f"{__package__}.{self.module_name}")


class Request(NamedTuple):
    values: tuple[Value, ...] = ()
    flags: frozenset[str] = frozenset()


VIEWS: Final = {
    "upvalues": View("upvalues", Takes.ANY, ("env",)),
    "open": View("open_list", Takes.NOTHING),
    "gc": View("collector", Takes.NOTHING),
    "why": View("why", Takes.ONE),
    "trace": View("trace.view"),
    "bytecode": View("bytecode"),
    "scopes": View("scopes"),
}


def main_views() -> list[str]:
    """Those that can be drawn at any time, with no value to ask about."""
    return [name for name, view in VIEWS.items() if view.takes in (Takes.NOTHING, Takes.ANY)]
