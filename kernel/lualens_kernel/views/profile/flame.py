"""The flame graph. As in every picture of a stack, a call is below its caller."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from lualens.messages import grouped, message, plural
from lualens.observe.costs import Costs, Root
from lualens_kernel.render.player.shapes import Box, Shape, Sheet, Text, text_width
from lualens_kernel.views.profile.labels import ROOTS, function_name, shade, share

WIDTH: Final = 860
_HEIGHT: Final = 20
_NARROWEST: Final = 3
_DEEPEST: Final = 24
_MOST_IN_WORDS: Final = 30


class Bar(NamedTuple):
    depth: int
    start: int
    cost: int  # with its callees'
    name: str
    tone: str


def bars(costs: Costs, total: int) -> list[Bar]:
    """Each is followed by its callees, costliest first. Those too small to draw are joined."""
    whole = Counter[int | Root]()
    callees: dict[int | Root, list[int]] = defaultdict(list)
    for place, path in reversed(list(enumerate(costs.paths))):
        whole[place] += path.of(costs.measure)
        whole[path.caller] += whole[place]
        if whole[place]:
            callees[path.caller].append(place)

    def from_path(place: int | Root, depth: int, start: int) -> Iterator[Bar]:
        if isinstance(place, Root):
            yield Bar(depth, start, whole[place], message(ROOTS[place]), "plain")
        else:
            path = costs.paths[place]
            name = function_name(costs, costs.functions[path.function])
            tone = shade(path.of(costs.measure), total) or "plain"
            yield Bar(depth, start, whole[place], name, tone)
        ranked = sorted(callees[place], key=lambda one: (-whole[one], one))
        drawn = [one for one in ranked if whole[one] * WIDTH >= _NARROWEST * total]
        for one in drawn if depth < _DEEPEST else ():
            yield from from_path(one, depth + 1, start)
            start += whole[one]
        if rest := ranked[len(drawn) if depth < _DEEPEST else 0 :]:
            name = plural("{count} more function", "{count} more functions", len(rest))
            yield Bar(depth + 1, start, sum(whole[one] for one in rest), name, "plain")

    found: list[Bar] = []
    for root in Root:
        if whole[root]:
            found += from_path(root, 0, sum(one.cost for one in found if not one.depth))
    return found


def sheet(bars: list[Bar], total: int) -> Sheet:
    shapes: list[Shape] = []
    for bar in bars:
        left, right = (one * WIDTH // total for one in (bar.start, bar.start + bar.cost))
        top, room = bar.depth * _HEIGHT, right - left - 8
        if right - left > 1:
            shapes.append(Box(left, top, right - left - 1, _HEIGHT - 1, f"{bar.tone}-fill"))
        cut = (f"{bar.name[:length]}…" for length in range(len(bar.name), 2, -1))
        for label in (f"{bar.name} {share(bar.cost, total)}", bar.name, *cut):
            if text_width(label, "code") <= room:
                shapes.append(Text(left + 4, top + 14, label, "code", "ink"))
                break
    return Sheet(WIDTH, _HEIGHT * (1 + max(one.depth for one in bars)), shapes)


def in_words(bars: list[Bar], total: int) -> list[str]:
    """The widest bars. A caller is at least as wide as its callee, so none is left without one."""
    widest = set(sorted(range(len(bars)), key=lambda one: -bars[one].cost)[:_MOST_IN_WORDS])
    digits = len(grouped(total))
    lines = [
        f"{share(bar.cost, total):>6}  {bar.cost:>{digits},}  {'  ' * bar.depth}{bar.name}"
        for place, bar in enumerate(bars)
        if place in widest
    ]
    if rest := len(bars) - len(widest):
        lines.append(plural("and {count} narrower bar", "and {count} narrower bars", rest))
    return lines
