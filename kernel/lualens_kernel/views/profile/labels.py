"""What a profile's functions and roots are called, and how a cost is shaded."""

from typing import Final

from lualens.messages import plural, template
from lualens.observe.costs import Costs, Function, Root
from lualens.observe.model import Place
from lualens.observe.values import shorten_path
from lualens.observe.wording import name_text
from lualens_kernel.views.annotated import FunctionName

ROOTS: Final = {
    Root.MAIN: template("main thread"),
    Root.COROUTINES: template("coroutines"),
    Root.OVERFLOW: template("callers not recorded"),
}
_SHADES: Final = {"cost_high": 0.2, "cost_middle": 0.05, "cost_low": 0.01}


def function_name(costs: Costs, function: Function) -> str:
    if function.source is None:
        return plural("{count} other chunk", "{count} other chunks", costs.other_sources)
    name = name_text(function.name) if function.name else ""
    return str(FunctionName(function.line, name, function.is_cell))


def source_name(costs: Costs, function: Function) -> str:
    return "" if function.source is None else costs.sources[function.source].name


def short_place(costs: Costs, function: Function) -> str:
    return str(Place(shorten_path(source_name(costs, function)), function.line))


def shade(cost: int, total: int) -> str:
    return next((tone for tone, least in _SHADES.items() if cost and cost >= least * total), "")


def share(cost: int, total: int) -> str:
    return "" if not cost else f"{cost / total:.1%}" if 2000 * cost > total else "<0.1%"
