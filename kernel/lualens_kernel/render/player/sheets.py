"""Whole pages as drawings: one step as the player shows it, or the storyboard."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from lualens.messages import message
from lualens.observe.values import shorten
from lualens_kernel.render.player.animation import Animation, Frame
from lualens_kernel.render.player.layout import MARGIN, ROW
from lualens_kernel.render.player.shapes import Box, Shape, Sheet, Text, moved, text_width
from lualens_kernel.render.player.storyboard import heading, label

_NARROWEST: Final = 520
_LINE: Final = 17
_MOST_SOURCE_LINES: Final = 24
_SOURCE_COLUMNS: Final = 56
_OUTPUT_LINES: Final = 5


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


def storyboard_sheet(animation: Animation) -> Sheet:
    width = max([_NARROWEST, *(panel.width for panel in animation.panels)])
    shapes: list[Shape] = [Text(MARGIN, ROW, heading(animation), "title", "ink")]
    y = ROW + MARGIN
    for panel in animation.panels:
        frame, title = animation.frames[panel.frame], label(animation, panel.frame)
        indent = text_width(title, "title") + 2 * MARGIN
        code = shorten(
            animation.code_of(frame), (width - indent - MARGIN) // text_width("x", "code") - 3
        )
        caption = _caption(frame, width)
        shapes += [
            Box(0, y, width, ROW + 2, "plain-fill"),
            Text(MARGIN, y + 15, title, "title", "ink"),
            Text(indent, y + 15, code, "code", "ink"),
            *_write(caption, y + ROW + 2),
        ]
        y += (len(caption) + 1) * ROW + MARGIN
        shapes += [moved(shape, 0, y) for shape in animation.drawing_of(panel).shapes]
        y += panel.height + MARGIN
    return Sheet(width, y, shapes)


def step_sheets(animation: Animation) -> Iterator[Sheet]:
    """One for each step, all of one size."""
    lines = [text for listing in animation.listings for _, text in listing.lines]
    columns = min(max(map(len, lines), default=0), _SOURCE_COLUMNS)
    left = text_width("x" * (max(columns, 24) + 6), "code") + MARGIN
    width = max(left + animation.width, _NARROWEST)
    captions = [_caption(frame, width) for frame in animation.frames]
    top = (max(map(len, captions)) + 2) * ROW
    source_lines = min(max(len(one.lines) for one in animation.listings), _MOST_SOURCE_LINES)
    output_top = top + (source_lines + 2) * _LINE
    prints = any(frame.printed for frame in animation.frames)
    height = max(top + animation.height, output_top + prints * (_OUTPUT_LINES + 1) * _LINE)
    printed = ""
    for number, (frame, drawing) in enumerate(
        zip(animation.frames, animation.drawings(), strict=True)
    ):
        printed += frame.printed
        shapes: list[Shape] = [
            Box(0, 0, width, top - MARGIN, "plain-fill"),
            Text(MARGIN, ROW, label(animation, number), "title", "ink"),
            Text(width - MARGIN, ROW, heading(animation), "tail", "faint"),
            *_write(captions[number], ROW + 2),
            *_source(animation, frame, top, left - MARGIN),
            *(moved(shape, left, top) for shape in drawing.shapes),
        ]
        if prints:
            shapes.append(Text(MARGIN, output_top + 8, message("output so far"), "note", "faint"))
            for place, text in enumerate(printed.splitlines()[-_OUTPUT_LINES:], 1):
                text = shorten(text, max(columns, 24) + 4)
                shapes.append(Text(MARGIN, output_top + 8 + place * _LINE, text, "code", "ink"))
        yield Sheet(width, height, shapes)


def _source(animation: Animation, frame: Frame, top: int, width: int) -> Iterator[Shape]:
    name, lines = animation.listings[max(frame.source, 0)]
    yield Text(MARGIN, top + 16, name, "note", "faint")
    current = next((at for at, (line, _) in enumerate(lines) if line == frame.first_line), 0)
    # A long source turns by half pages, so that it too stays still most of the time.
    half = _MOST_SOURCE_LINES // 2
    start = max(min((current - half // 2) // half * half, len(lines) - _MOST_SOURCE_LINES), 0)
    for place, (line, text) in enumerate(lines[start : start + _MOST_SOURCE_LINES]):
        y = top + 24 + place * _LINE
        if frame.first_line <= line <= frame.last_line:
            yield Box(MARGIN, y, width - MARGIN, _LINE, "changed-fill")
            yield Box(MARGIN, y, 3, _LINE, "changed")
        yield Text(MARGIN + 26, y + 13, str(line), "tail", "faint")
        yield Text(MARGIN + 34, y + 13, shorten(text, _SOURCE_COLUMNS), "code", "ink")
