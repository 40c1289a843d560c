"""A trace that is ready to show: sentences, drawings and source, as data that fits in JSON.

Most shapes are in many steps. Each is stored once, in painting order, and a frame lists only those
that come or go.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from lualens.messages import message
from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.player import shapes
from lualens_kernel.render.player.layout import Layout
from lualens_kernel.render.player.shapes import Shape, Sheet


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
    code: int = -1  # in a trace of instructions; they are numbered from 1, and 0 is none
    instruction: int = 0
    next_instruction: int = 0
    # What should be in view, as left, top, right and bottom: each box holds the one before.
    focus: Sequence[Sequence[int]] = ()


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
    codes: Sequence[Listing] = ()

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
            return message("line {number}", number=frame.first_line)
        return f"{self.listings[frame.source].name}:{frame.first_line}"

    def code_of(self, frame: Frame) -> str:
        lines = self.listings[frame.source].lines if frame.source >= 0 else []
        return next((text.strip() for number, text in lines if number == frame.first_line), "")


def animate(
    summary: str,
    frames: Sequence[Frame],
    diagrams: Sequence[Diagram],
    listings: list[Listing],
    ranked: Sequence[int],
) -> Animation:
    """Each frame gets the shapes of its diagram. `ranked` are the key steps, best first."""

    chosen = sorted(ranked)
    layout, key_diagrams = Layout(diagrams), [diagrams[number] for number in chosen]
    sheets = list(map(layout.draw, diagrams))
    panels = list(map(Layout(key_diagrams).draw, key_diagrams))
    unique = dict.fromkeys(shape for one in (*sheets, *panels) for shape in one.shapes)
    numbers = {shape: number for number, shape in enumerate(sorted(unique, key=shapes.layer))}
    showing = [set[int](), *({numbers[shape] for shape in one.shapes} for one in sheets)]
    return Animation(
        summary,
        max(one.width for one in sheets),
        max(one.height for one in sheets),
        list(numbers),
        [
            frame._replace(toggled=sorted(before ^ after), focus=layout.focus(diagram))
            for frame, diagram, (before, after) in zip(
                frames, diagrams, pairwise(showing), strict=True
            )
        ],
        listings,
        [
            Panel(at, ranked.index(at), width, height, [numbers[shape] for shape in drawn])
            for at, (width, height, drawn) in zip(chosen, panels, strict=True)
        ],
    )
