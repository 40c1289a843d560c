"""A profile for other programs, which read it: keys may be added, never changed."""

from typing import Any

from lualens.messages import message
from lualens.observe.costs import Costs, Root
from lualens.observe.model import Place
from lualens_kernel.render.theme import visible
from lualens_kernel.views.profile.labels import ROOTS, function_name, source_name


def as_document(costs: Costs) -> dict[str, Any]:
    return {
        "functions": [
            {
                "name": function_name(costs, one),
                "source": source_name(costs, one),
                "line": one.line,
                "calls": one.calls,
                "instructions": one.instructions,
                "bytes": one.bytes,
            }
            for one in costs.functions
        ],
        "lines": [
            {
                "source": source.name,
                "line": one.number,
                "runs": one.runs,
                "instructions": one.instructions,
                "bytes": one.bytes,
            }
            for source in costs.sources
            for one in source.lines
        ],
    }


def as_folded(costs: Costs) -> str:
    """As flamegraph.pl and speedscope read it: `outer;inner cost` for each chain of calls."""
    frames = []
    for one in costs.functions:
        name, place = function_name(costs, one), Place(source_name(costs, one), one.line)
        frames.append(visible(f"{name} ({place})" if place.chunk else name).replace(";", ","))
    stacks: dict[int | Root, str] = {root: message(name) for root, name in ROOTS.items()}
    lines = []
    for number, path in enumerate(costs.paths):
        stacks[number] = f"{stacks[path.caller]};{frames[path.function]}"
        if cost := path.of(costs.measure):
            lines.append(f"{stacks[number]} {cost}\n")
    return "".join(sorted(lines))
