"""A profile as facts: what each function, line and chain of calls cost."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import Final

from msgspec.structs import replace

from lualens.compiler.bytecode import Op, Prototype
from lualens.gc.heap import State
from lualens.observe.model import Fact, Name
from lualens.observe.names import function_names
from lualens.observe.values import shorten
from lualens.scalars import to_text
from lualens.syntax.errors import short_source
from lualens.syntax.literals import NEWLINE
from lualens.vm.counting import Context, Counts, Profile

USUAL_LINES: Final = 80
MOST_SOURCES: Final = 500
_LONGEST_LINE: Final = 100
_UNCOUNTED: Final = (Op.VARARGPREP, Op.KEEP)


class Measure(StrEnum):
    INSTRUCTIONS = "instructions"
    BYTES = "bytes"


class Root(StrEnum):
    MAIN = "main"
    COROUTINES = "coroutines"
    OVERFLOW = "overflow"  # calls in more ways, or deeper, than are told apart


class Cost(Fact, frozen=True):
    """Its own, callees aside."""

    instructions: int
    bytes: int

    def of(self, measure: Measure) -> int:
        return self.bytes if measure is Measure.BYTES else self.instructions


class Function(Cost, frozen=True):
    calls: int
    source: int | None = None  # None stands for all functions of the sources that are left out
    line: int = 0
    name: Name | None = None
    is_cell: bool = False


class Line(Cost, frozen=True):
    """One that has code."""

    number: int
    runs: int = 0

    @property
    def has_run(self) -> bool:
        return bool(self.runs or self.instructions)


class Source(Fact, frozen=True):
    name: str
    lines: tuple[Line, ...]
    text: dict[int, str]  # of the lines that are shown, by number


class Path(Cost, frozen=True):
    """A function with one chain of callers."""

    caller: int | Root  # an earlier path
    function: int


class Costs(Fact, frozen=True):
    """Sources and functions come costliest first."""

    measure: Measure
    sources: tuple[Source, ...]
    functions: tuple[Function, ...]
    paths: tuple[Path, ...]
    other_sources: int = 0


def read_costs(
    vm: State,
    profile: Profile,
    measure: Measure = Measure.INSTRUCTIONS,
    most_lines: int = USUAL_LINES,
    cells: Mapping[str, str] = {},
) -> Costs:
    """`cells` has the whole text of each cell, whose magics cut it into several chunks."""
    chunks: dict[tuple[str | None, str], list[Counts]] = defaultdict(list)
    for prototype, counts in profile.counts.items():
        name = prototype.chunk_name
        chunks[name, cells.get(name or "") or prototype.chunk_text or ""].append(counts)

    def cost(group: Sequence[Counts]) -> tuple[int, int]:
        own = _cost(_contexts(group))
        return own.of(measure), own.instructions

    ran = [key for key, group in chunks.items() if any(one.contexts for one in group)]
    ran.sort(key=lambda key: cost(chunks[key]), reverse=True)
    # The same text may have been loaded many times.
    alike: dict[tuple[int | None, object], list[Counts]] = defaultdict(list)
    for place, key in enumerate(ran):
        for counts in (one for one in chunks[key] if one.contexts):
            one = counts.prototype
            position = one.line_defined and (one.line_defined, one.span, len(one.code))
            alike[(place, position) if place < MOST_SOURCES else (None, 0)].append(counts)
    ranked = sorted(alike.items(), key=lambda item: cost(item[1]), reverse=True)
    names = function_names(vm, [group[0].prototype for _, group in ranked])
    functions = (_function(source, group, names) for (source, _), group in ranked)
    kept = ran[:MOST_SOURCES]
    sources = [Source(_source_name(name), _lines(chunks[name, text]), {}) for name, text in kept]
    numbers = {one.prototype: place for place, (_, group) in enumerate(ranked) for one in group}
    return Costs(
        measure,
        _with_text(sources, [text for _, text in kept], measure, most_lines),
        tuple(functions),
        _paths(profile, numbers),
        len(ran) - len(kept),
    )


def _contexts(group: Sequence[Counts]) -> list[Context]:
    return [context for counts in group for context in counts.contexts]


def _cost(contexts: Sequence[Context]) -> Cost:
    instructions = sum(one.instructions for one in contexts)
    return Cost(instructions, sum(sum(one.bytes.values()) for one in contexts))


def _function(
    source: int | None, group: Sequence[Counts], names: Mapping[Prototype, Name | None]
) -> Function:
    own, calls = _cost(_contexts(group)), sum(one.calls for one in group)
    if source is None:
        return Function(own.instructions, own.bytes, calls)
    first = group[0].prototype
    line, is_cell = first.line_defined, first.cell is not None
    return Function(own.instructions, own.bytes, calls, source, line, names[first], is_cell)


def _source_name(chunk_name: str | None) -> str:
    is_file = chunk_name is not None and chunk_name.startswith("@")
    return to_text(chunk_name[1:1000] if chunk_name and is_file else short_source(chunk_name))


def _lines(group: Sequence[Counts]) -> tuple[Line, ...]:
    runs, instructions, sizes = Counter[int](), Counter[int](), Counter[int]()
    numbers: set[int] = set()
    for counts in group:
        prototype = counts.prototype
        # The last instruction is a return that the compiler adds, which may be out of reach.
        if counts.contexts or prototype.line_defined:  # a chunk that ran earlier is no omission
            coded = zip(prototype.lines[:-1], prototype.code, strict=False)
            numbers.update(line for line, one in coded if one.op not in _UNCOUNTED)
        if counts.contexts:
            for number, *own in zip(prototype.lines, *counts.totals(), strict=False):
                if any(own):
                    numbers.add(number)
                    instructions[number] += own[0]
                    runs[number] += own[1]
                    sizes[number] += own[2]
    return tuple(Line(instructions[one], sizes[one], one, runs[one]) for one in sorted(numbers))


def _with_text(
    sources: Sequence[Source], texts: Sequence[str], measure: Measure, most: int
) -> tuple[Source, ...]:
    """The costliest lines and their neighbours, then those that never ran, then any."""
    lines = [NEWLINE.split(text.rstrip()) if text else [] for text in texts]
    coded = [(place, line) for place, source in enumerate(sources) for line in source.lines]
    costly = heapq.nlargest(-(-most // 4), coded, key=lambda one: one[1].of(measure))
    wanted = chain(
        ((place, line.number + step) for step in (0, -1, 1) for place, line in costly),
        ((place, line.number) for place, line in coded if not line.has_run),
        ((place, number + 1) for place, own in enumerate(lines) for number in range(len(own))),
    )
    existing = dict.fromkeys(one for one in wanted if 0 < one[1] <= len(lines[one[0]]))
    shown: list[dict[int, str]] = [{} for _ in sources]
    for place, number in sorted(islice(existing, most)):
        text = to_text(lines[place][number - 1][: 8 * _LONGEST_LINE]).expandtabs(4)
        shown[place][number] = shorten(text.rstrip(), _LONGEST_LINE)
    return tuple(replace(one, text=text) for one, text in zip(sources, shown, strict=True))


def _paths(profile: Profile, numbers: Mapping[Prototype, int]) -> tuple[Path, ...]:
    places: dict[Context, int | Root] = {
        profile.main: Root.MAIN,
        profile.coroutines: Root.COROUTINES,
        profile.overflow: Root.OVERFLOW,
    }
    alike: dict[tuple[int | Root, int], tuple[int, list[Context]]] = {}
    for context in profile.contexts:
        if context.parent is not None and context.prototype is not None:
            key = places[context.parent], numbers[context.prototype]
            places[context], group = alike.setdefault(key, (len(alike), []))
            group.append(context)
    costs = ((_cost(group), key) for key, (_, group) in alike.items())
    return tuple(Path(own.instructions, own.bytes, *key) for own, key in costs)
