"""A trace where no script runs: the key steps with their pictures, and the rest in words.

The HTML uses only what JupyterLab leaves of an untrusted output: images, `details` and a few
inline styles. Its text takes the page's colours, so it suits any theme.
"""

import base64
from collections.abc import Iterator, Sequence
from typing import Final

from lualens_kernel.trace import sentences
from lualens_kernel.trace.film import Film, Frame, Panel
from lualens_kernel.trace.shapes import to_svg
from lualens_kernel.views.look import LIGHT, counted, escape

_MOST_IN_SIGHT: Final = 3  # a longer run of steps between two pictures is tucked away
_MOST_LISTED: Final = 24
_MOST_IN_WORDS: Final = 60


def heading(film: Film) -> str:
    return f"Trace of {film.listings[0].name}: {film.summary}"


def label(film: Film, number: int) -> str:
    place = film.place_of(film.frames[number])
    return f"Step {number + 1}" + (f", {place}" if place else "")


def in_words(film: Film) -> str:
    numbers: Sequence[int] = range(len(film.frames))
    lines = [heading(film)]
    if len(numbers) > _MOST_IN_WORDS:
        numbers = sorted(
            {*numbers[:_MOST_LISTED], *(one.frame for one in film.panels), numbers[-1]}
        )
        lines[0] += ". The first steps and the key steps:"
    for number in numbers:
        frame = film.frames[number]
        if frame.gap:
            lines.append(f"  [{frame.gap}]")
        lines.append(f"  {label(film, number)}: {sentences.plain(frame.sentence)}")
    return "\n".join(lines)


def storyboard(film: Film) -> str:
    parts = [f"<div><b>{escape(heading(film))}</b></div>"]
    done = 1  # the first step says only that nothing has happened
    for panel in film.panels:
        parts += [*_between(film, range(done, panel.frame)), _panel(film, panel)]
        done = panel.frame + 1
    parts += _between(film, range(done, len(film.frames)))
    parts.append(
        '<div style="opacity:0.7;margin-top:6px"><small>These are the key steps. Run the cell, or '
        "trust the notebook, to go through all of them with a slider.</small></div>"
    )
    return "".join(parts)


def _sentence(pieces: Sequence[str]) -> str:
    return "".join(
        f"<code>{escape(piece)}</code>" if place % 2 else escape(piece)
        for place, piece in enumerate(pieces)
    )


def _gap(frame: Frame) -> str:
    return f"<div><i>⋯ {escape(frame.gap)}</i></div>" if frame.gap else ""


def _between(film: Film, numbers: range) -> Iterator[str]:
    if not numbers:
        return
    lines = "".join(
        f"{_gap(film.frames[number])}<div>{escape(label(film, number))}: "
        f"{_sentence(film.frames[number].sentence)}</div>"
        for number in numbers[:_MOST_LISTED]
    )
    if rest := numbers[_MOST_LISTED:]:
        lines += f"<div>… and {counted(len(rest), 'more step')}.</div>"
    if len(numbers) > _MOST_IN_SIGHT:
        folds = ", with repeats folded" * any(film.frames[number].gap for number in numbers)
        summary = f"Steps {numbers[0] + 1} to {numbers[-1] + 1}{folds}"
        lines = f"<details><summary>{summary}</summary>{lines}</details>"
    yield f'<div style="opacity:0.8;margin:6px 0 6px 13px;font-size:13px">{lines}</div>'


def _panel(film: Film, panel: Panel) -> str:
    frame = film.frames[panel.frame]
    svg = base64.b64encode(to_svg(film.drawing_of(panel), LIGHT).encode()).decode()
    code = film.code_of(frame)
    title = escape(label(film, panel.frame))
    quoted = f" &nbsp;<code>{escape(code)}</code>" if code else ""
    return (
        '<div style="border-left:3px solid #9aa6b2;padding-left:10px;margin:10px 0">'
        f"{_gap(frame)}<div><b>{title}</b>{quoted}</div>"
        f'<div style="margin:3px 0 5px">{_sentence(frame.sentence)}</div>'
        f'<img src="data:image/svg+xml;base64,{svg}" alt="The machine after: {title}" '
        f'width="{panel.width}" style="max-width:100%;height:auto;border-radius:4px"></div>'
    )
