"""Every view. To add one, write its module and give it a line here.

A module has `Facts`, which a notebook stores, and `draw(facts)`. A view of the machine as it is now
also has `look(observer, request)`, which gives the facts. That alone makes it a `%` and a `%%`
magic, with `look`'s docstring as their help, and a name for `%export` and `lualens.draw`.
"""

import re
from collections.abc import Mapping
from enum import StrEnum
from importlib import import_module
from types import ModuleType
from typing import Final, NamedTuple

from lualens.scalars import Value
from lualens_kernel.errors import UsageError

INTERNALS: Final = "internals"
# No list of expressions starts or ends like this.
_OPTION: Final = r"(?P<name>[a-z]+)\s*=\s*(?P<number>[\w.+-]*)"


class Takes(StrEnum):
    """The values that a view of the machine is asked about, as its usage spells them."""

    NOTHING = ""
    ANY = "[EXPR, ...]"
    ONE = "EXPR | #ID | FILE:LINE"
    VALUES = "EXPR[, ...]"  # at least one, and they need not be objects


class Request(NamedTuple):
    values: tuple[Value, ...] = ()
    flags: frozenset[str] = frozenset()
    options: Mapping[str, int] = {}  # those that were given
    expressions: str = ""  # the values as they were typed


class View(NamedTuple):
    module_name: str
    takes: Takes | None = None  # None if a magic of its own gathers the facts
    flags: tuple[str, ...] = ()  # words that may come before the values, each with a colon
    options: Mapping[str, int] = {}  # each `name=N` that may follow them, with the largest N

    @property
    def usage(self) -> str:
        flags, options = (f"[{one}:]" for one in self.flags), (f"[{n}=N]" for n in self.options)
        return " ".join(filter(None, [*flags, self.takes, *options]))

    @property
    def module(self) -> ModuleType:
        """Imported on first use, to keep the kernel's start short."""
        return import_module(f"{__package__}.{self.module_name}")


VIEWS: Final = {
    "upvalues": View("upvalues", Takes.ANY, ("env", "modules", INTERNALS)),
    "open": View("open_list", Takes.NOTHING, (INTERNALS,)),
    "gc": View("collector", Takes.NOTHING, ("modules", INTERNALS)),
    "draw": View("structure.view", Takes.VALUES, (INTERNALS,), {"depth": 1_000_000, "cards": 200}),
    "why": View("why", Takes.ONE),
    "debug": View("debug"),
    "heap": View("memory.heap", Takes.ANY),
    "leaks": View("memory.leaks"),
    "trace": View("trace.view"),
    "bytecode": View("bytecode"),
    "scopes": View("scopes"),
    "plot": View("plot"),
    "profile": View("profile.view"),
}


def main_views() -> list[str]:
    """Those that can be drawn at any time, with no value to ask about."""
    return [name for name, view in VIEWS.items() if view.takes in (Takes.NOTHING, Takes.ANY)]


def read_request(name: str, arguments: str) -> Request:
    """All but the values, for which Lua may have to run."""
    view, flags, options = VIEWS[name], set(), {}
    mistake = f"the usage is %{name} {view.usage}"
    while True:
        arguments = arguments.strip()
        flag = re.match(r"([a-z]+):", arguments)
        option = re.search(rf"^{_OPTION}(?:\s|$)", arguments)
        option = option or re.search(rf"(?:,\s*|\s){_OPTION}$", arguments[-200:])
        if flag and flag[1] in view.flags and not re.match(r"\w+:\w+\s*[({'\"]", arguments):
            flags.add(flag[1])
            arguments = arguments[flag.end() :]
        elif flag and (flag[0] == arguments or arguments[flag.end()] == " "):
            raise UsageError(f"there is no {flag[0][:40]} here; {mistake}")
        elif (last := re.search(r"[\s,]([a-z]+):$", arguments[-200:])) and last[1] in view.flags:
            flags.add(last[1])
            arguments = arguments[: -len(last[0])].rstrip(", ")
        elif option and view.options:
            if option["name"] not in view.options:
                raise UsageError(f"there is no option {option['name'][:40]}=; {mistake}")
            options[option["name"]] = _number(option["name"], option["number"], view.options)
            is_first = arguments.startswith(option[0])
            arguments = arguments[len(option[0]) :] if is_first else arguments[: -len(option[0])]
        else:
            return Request((), frozenset(flags), options, arguments)


def _number(name: str, text: str, largest: Mapping[str, int]) -> int:
    if not is_number_in(text, 1, largest[name]):
        raise UsageError(f"{name}= needs a number from 1 to {largest[name]:,}, as in {name}=3")
    return int(text)


def is_number_in(text: str, low: int, high: int) -> bool:
    """Whether a magic's argument is a whole number in that range."""
    return text.isdecimal() and len(text) <= 10 and low <= int(text) <= high
