"""A trace that is ready to show: sentences, drawings and source, as data that fits in JSON.

Most shapes are in many steps. Each is stored once, in painting order, and a frame lists only those
that come or go.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Final, NamedTuple

from lualens.observe.events import Kind, Source, Step
from lualens.observe.events_folding import fold
from lualens.observe.naming import shorten
from lualens.scalars import to_text
from lualens_kernel.render.player import shapes
from lualens_kernel.render.player.layout import Layout
from lualens_kernel.render.player.shapes import Shape, Sheet
from lualens_kernel.render.theme import counted, visible
from lualens_kernel.views.trace import sentences
from lualens_kernel.views.trace.cards import cards_of
from lualens_kernel.views.trace.changes import changes_in
from lualens_kernel.views.trace.key_steps import key_steps

# As JSON. The player's copy is about twice as long, and the saved one is compressed.
MAX_BYTES: Final = 600_000
_WHOLE_SOURCE_LINES: Final = 120
_CONTEXT_LINES: Final = 2
_LONGEST_LINE: Final = 160


class Frame(NamedTuple):
    sentence: list[str]
    kinds: list[str]
    toggled: list[int]  # the shapes that this frame has and the one before has not, or the reverse
    source: int  # -1 for none
    first_line: int
    last_line: int
    next_line: int
    printed: str
    gap: str


class Listing(NamedTuple):
    name: str
    lines: list[tuple[int, str]]  # of a long source, only those near a step


class Panel(NamedTuple):
    """A key step, in a layout that only the key steps share."""

    frame: int
    rank: int  # 0 for the one that tells most
    width: int
    height: int
    shapes: list[int]


class Animation(NamedTuple):
    summary: str
    width: int
    height: int
    shapes: list[Shape]
    frames: list[Frame]
    listings: list[Listing]  # the cell's is first
    panels: list[Panel]

    def drawings(self) -> Iterator[Sheet]:
        showing: set[int] = set()
        for frame in self.frames:
            showing.symmetric_difference_update(frame.toggled)
            yield Sheet(self.width, self.height, [self.shapes[one] for one in sorted(showing)])

    def drawing_of(self, panel: Panel) -> Sheet:
        return Sheet(panel.width, panel.height, [self.shapes[one] for one in panel.shapes])

    def place_of(self, frame: Frame) -> str:
        if frame.source < 0 or not frame.first_line:
            return ""
        if frame.source == 0:
            return f"line {frame.first_line}"
        return f"{self.listings[frame.source].name}:{frame.first_line}"

    def code_of(self, frame: Frame) -> str:
        lines = self.listings[frame.source].lines if frame.source >= 0 else []
        return next((text.strip() for number, text in lines if number == frame.first_line), "")


def from_lists(lists: Any) -> Animation:
    """From JSON. Raises TypeError, ValueError or IndexError if damaged."""
    summary, width, height, shape_lists, frames, listings, panels = lists
    return Animation(
        str(summary),
        int(width),
        int(height),
        [shapes.from_list(one) for one in shape_lists],
        [Frame(*one) for one in frames],
        [Listing(*one) for one in listings],
        [
            Panel(int(at), int(rank), int(wide), int(high), ids)
            for at, rank, wide, high, ids in panels
        ],
    )


def make_film(
    steps: Sequence[Step], cell: Source, panel_count: int, kinds: Collection[Kind] = ()
) -> Animation:
    """The storyboard has up to `panel_count` steps, of `kinds` if any are given."""
    while True:
        animation = _make(steps, cell, panel_count, kinds)
        text = json.dumps(animation)
        size = len(text) + 4 * sum(map(text.count, "<>&$'"))  # the player's copy escapes these
        if size <= MAX_BYTES or len(steps) <= 2:
            return animation
        room = int(len(steps) * 0.8 * MAX_BYTES / size)
        steps = fold(steps, (number < room for number in range(len(steps))))


def _make(
    steps: Sequence[Step], cell: Source, panel_count: int, kinds: Collection[Kind]
) -> Animation:
    befores = [None, *(step.moment for step in steps[:-1])]
    changes = [changes_in(step, before) for step, before in zip(steps, befores, strict=True)]
    cards = [cards_of(step, one) for step, one in zip(steps, changes, strict=True)]

    def draw(numbers: Sequence[int]) -> list[Sheet]:
        layout = Layout([cards[number] for number in numbers])
        return [layout.draw(cards[number], steps[number].moment.is_partial) for number in numbers]

    ranked = key_steps(steps, panel_count, kinds)
    chosen = sorted(ranked)
    drawings, panels = draw(range(len(steps))), draw(chosen)
    unique = dict.fromkeys(shape for one in (*drawings, *panels) for shape in one.shapes)
    numbers = {shape: number for number, shape in enumerate(sorted(unique, key=shapes.layer))}
    showing = [set[int](), *({numbers[shape] for shape in one.shapes} for one in drawings)]

    # A cell with magics in it runs as several chunks of one name.
    used = [
        cell if step.source and step.source.name == cell.name else step.source for step in steps
    ]
    sources = list(dict.fromkeys([cell, *filter(None, used)]))
    frames = [
        Frame(
            sentences.describe(step, change),
            list(dict.fromkeys(event.kind.value for event in step.events)),
            sorted(before ^ after),
            -1 if source is None else sources.index(source),
            *step.lines,
            step.next_line,
            _printed(step),
            sentences.describe_gap(step.gap) if step.gap else "",
        )
        for step, change, source, (before, after) in zip(
            steps, changes, used, pairwise(showing), strict=True
        )
    ]
    return Animation(
        _summary(steps),
        max(one.width for one in drawings),
        max(one.height for one in drawings),
        list(numbers),
        frames,
        [
            _listing(source, (frame.first_line for frame in frames if frame.source == number))
            for number, source in enumerate(sources)
        ],
        [
            Panel(
                number,
                ranked.index(number),
                one.width,
                one.height,
                [numbers[shape] for shape in one.shapes],
            )
            for number, one in zip(chosen, panels, strict=True)
        ],
    )


def _summary(steps: Sequence[Step]) -> str:
    gaps = [step.gap for step in steps if step.gap]
    if not gaps:
        return counted(len(steps), "step")
    total = len(steps) + sum(gap.steps for gap in gaps)
    over = "" if all(gap.is_complete for gap in gaps) else "more than "
    return f"{len(steps):,} of {over}{total:,} steps; the rest are folded"


def _printed(step: Step) -> str:
    text = step.printed.decode(errors="replace")
    if left_out := step.printed_size - len(step.printed):
        text = f"[… {counted(left_out, 'byte')} …]\n{text}"
    return "\n".join(visible(line.expandtabs()) for line in text.split("\n"))


def _listing(source: Source, visited: Iterable[int]) -> Listing:
    # Only what Lua counts as the end of a line.
    lines = [line.decode("latin-1") for line in (source.text or "").encode("latin-1").splitlines()]
    numbers: Iterable[int] = range(1, len(lines) + 1)
    if len(lines) > _WHOLE_SOURCE_LINES:
        near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        numbers = sorted({line + by for line in visited for by in near}.intersection(numbers))
    shown = [
        (number, visible(shorten(to_text(lines[number - 1]).expandtabs(4).rstrip(), _LONGEST_LINE)))
        for number in numbers
    ]
    filled = [place for place, (_, text) in enumerate(shown) if text]
    return Listing(visible(source.name), shown[filled[0] : filled[-1] + 1] if filled else [])
