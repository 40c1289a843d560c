"""Whole pages as drawings: one step as the player shows it, or the storyboard."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Final

from lualens.messages import message
from lualens_kernel.render.player.animation import Animation, Frame, Listing
from lualens_kernel.render.player.layout import MARGIN, ROW
from lualens_kernel.render.player.shapes import Box, Shape, Sheet, Text, moved, text_width
from lualens_kernel.render.player.storyboard import heading, label

_NARROWEST: Final = 520
_LINE: Final = 17
_MOST_SOURCE_LINES: Final = 24
_SOURCE_COLUMNS: Final = 56
_LEAST_COLUMNS: Final = 24
_OUTPUT_LINES: Final = 5
_CONTINUED: Final = "    "


def _caption(frame: Frame, width: int) -> list[tuple[str, str]]:
    """The lines of the gap and the sentence, each with its colour."""
    # A line has one font, so names are set off by quotation marks.
    sentence = "".join(
        f"‘{piece}’" if place % 2 and re.fullmatch(r"[^\W\d]\S*", piece) else piece
        for place, piece in enumerate(frame.sentence)
    )
    lines = []
    for text, color in ((frame.gap, "changed"), (sentence, "ink")):
        line = ""
        for word in re.findall(r"\S{1,50}\s*", text):
            if line and text_width(line + word, "prose") > width - 2 * MARGIN:
                lines.append((line, color))
                line = ""
            line += word
        if line:
            lines.append((line, color))
    return lines


def _write(lines: Sequence[tuple[str, str]], top: int) -> Iterator[Shape]:
    for number, (text, color) in enumerate(lines, 1):
        yield Text(MARGIN, top + number * ROW, text, "prose", color)


def _wrapped(text: str, columns: int) -> list[str]:
    """Code in lines that fit. Those after the first are indented."""
    most = text_width("x" * columns, "code")
    lines = [""]
    for word in re.findall(r"\s+|\S{1,12}" if text_width(text, "code") > most else ".+", text):
        if text_width(lines[-1] + word.rstrip(), "code") > most:
            lines.append(_CONTINUED)
        lines[-1] += word
    return lines


def storyboard_sheet(animation: Animation) -> Sheet:
    width = max([_NARROWEST, *(panel.width for panel in animation.panels)])
    shapes: list[Shape] = [Text(MARGIN, ROW, heading(animation), "title", "ink")]
    y = ROW + MARGIN
    for panel in animation.panels:
        frame, title = animation.frames[panel.frame], label(animation, panel.frame)
        indent = text_width(title, "title") + 2 * MARGIN
        columns = (width - indent - MARGIN) * 10 // text_width("x" * 10, "code")
        code = _wrapped(animation.code_of(frame), max(columns, _LEAST_COLUMNS))
        caption, band = _caption(frame, width), len(code) * ROW + 2
        shapes += [
            Box(0, y, width, band, "plain-fill"),
            Text(MARGIN, y + 15, title, "title", "ink"),
            *(Text(indent, y + 15 + n * ROW, text, "code", "ink") for n, text in enumerate(code)),
            *_write(caption, y + band),
        ]
        y += band + len(caption) * ROW + MARGIN
        shapes += [moved(shape, 0, y) for shape in animation.drawing_of(panel).shapes]
        y += panel.height + MARGIN
    return Sheet(width, y, shapes)


class _Pane:
    """Shows one of some listings, with the lines that have just run shaded."""

    def __init__(self, listings: Sequence[Listing], columns: int, most_rows: int) -> None:
        self._names = [one.name for one in listings]
        self._rows = [
            [
                (number, "" if place else str(number), piece)
                for number, text in one.lines
                for place, piece in enumerate(_wrapped(text, columns))
            ]
            for one in listings
        ]
        tallest = max(
            (n for rows in self._rows for n in Counter(r[0] for r in rows).values()), default=0
        )
        self._count = min(max(map(len, self._rows), default=0), max(most_rows, tallest))
        self.height = (self._count + 2) * _LINE if listings else 0

    def draw(self, listing: int, first: int, last: int, top: int, width: int) -> Iterator[Shape]:
        rows, count = self._rows[listing], self._count
        yield Text(MARGIN, top + 16, self._names[listing], "note", "faint")
        current = [at for at, row in enumerate(rows) if row[0] == first] or [0]
        # A long listing turns by half pages, so that it too stays still most of the time.
        half = max(count // 2, 1)
        start = max((current[0] - half // 2) // half * half, current[-1] + 1 - count)
        start = max(min(start, len(rows) - count), 0)
        for place, (line, number, text) in enumerate(rows[start : start + count]):
            y = top + 24 + place * _LINE
            if first <= line <= last:
                yield Box(MARGIN, y, width - MARGIN, _LINE, "changed-fill")
                yield Box(MARGIN, y, 3, _LINE, "changed")
            yield Text(MARGIN + 26, y + 13, number, "tail", "faint")
            yield Text(MARGIN + 34, y + 13, text, "code", "ink")


def step_sheets(animation: Animation) -> Iterator[Sheet]:
    """One for each step, all of one size."""
    lines = [text for listing in animation.listings for _, text in listing.lines]
    columns = min(max([_LEAST_COLUMNS, *map(len, lines)]), _SOURCE_COLUMNS)
    left = text_width("x" * (columns + 7), "code") + MARGIN
    width = max(left + animation.width, _NARROWEST)
    captions = [_caption(frame, width) for frame in animation.frames]
    top = (max(map(len, captions)) + 2) * ROW
    rows = _MOST_SOURCE_LINES // (1 + bool(animation.codes))
    source, code = _Pane(animation.listings, columns, rows), _Pane(animation.codes, columns, rows)
    output_top = top + source.height + code.height

    def rows_of(printed: str) -> list[str]:
        last = printed.splitlines()[-_OUTPUT_LINES:]
        return [row for line in last for row in _wrapped(line, columns + 4)][-_OUTPUT_LINES:]

    outputs = list(map(rows_of, accumulate(frame.printed for frame in animation.frames)))
    output_rows = max(map(len, outputs))
    height = max(top + animation.height, output_top + (output_rows + 1) * _LINE * bool(output_rows))
    for number, (frame, drawing) in enumerate(
        zip(animation.frames, animation.drawings(), strict=True)
    ):
        ran = frame.first_line, frame.last_line
        shapes: list[Shape] = [
            Box(0, 0, width, top - MARGIN, "plain-fill"),
            Text(MARGIN, ROW, label(animation, number), "title", "ink"),
            Text(width - MARGIN, ROW, heading(animation), "tail", "faint"),
            *_write(captions[number], ROW + 2),
            *source.draw(max(frame.source, 0), *ran, top, left - MARGIN),
            *(moved(shape, left, top) for shape in drawing.shapes),
        ]
        if animation.codes:
            ran = frame.instruction, frame.instruction
            shapes += code.draw(max(frame.code, 0), *ran, top + source.height, left - MARGIN)
        if output_rows:
            shapes.append(Text(MARGIN, output_top + 8, message("output so far"), "note", "faint"))
            for place, text in enumerate(outputs[number], 1):
                shapes.append(Text(MARGIN, output_top + 8 + place * _LINE, text, "code", "ink"))
        yield Sheet(width, height, shapes)
