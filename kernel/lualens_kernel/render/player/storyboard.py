"""A trace where no script runs: the key steps with their pictures, and the rest in words.

The HTML uses only what JupyterLab leaves of an untrusted output: images, `details` and a few
inline styles. Its text takes the page's colours, so it suits any theme.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from lualens.messages import message
from lualens_kernel.render import markup
from lualens_kernel.render.player.animation import Animation, Frame, Panel
from lualens_kernel.render.player.shapes import to_svg
from lualens_kernel.render.theme import LIGHT, escape

_MOST_IN_SIGHT: Final = 3  # a longer run of steps between two pictures is tucked away


def heading(animation: Animation) -> str:
    name = animation.listings[0].name
    return message("Trace of {name}: {summary}", name=name, summary=animation.summary)


def label(animation: Animation, number: int) -> str:
    if place := animation.place_of(animation.frames[number]):
        return message("Step {number}, {place}", number=number + 1, place=place)
    return message("Step {number}", number=number + 1)


def in_words(animation: Animation) -> str:
    lines = [heading(animation)]
    for number, frame in enumerate(animation.frames):
        if frame.gap:
            lines.append(f"  [{frame.gap}]")
        lines.append(f"  {label(animation, number)}: {'`'.join(frame.sentence)}")
    return "\n".join(lines)


def storyboard(animation: Animation) -> str:
    parts = [f"<div><b>{escape(heading(animation))}</b></div>"]
    done = 1  # the first step says only that nothing has happened
    for panel in animation.panels:
        parts += [*_between(animation, range(done, panel.frame)), _panel(animation, panel)]
        done = panel.frame + 1
    parts += _between(animation, range(done, len(animation.frames)))
    advice = message(
        "These are the key steps. Run the cell, or trust the notebook, to go through all of them "
        "with a slider."
    )
    parts.append(f'<div style="opacity:0.7;margin-top:6px"><small>{escape(advice)}</small></div>')
    return "".join(parts)


def _sentence(pieces: Sequence[str]) -> str:
    return "".join(
        f"<code>{escape(piece)}</code>" if place % 2 else escape(piece)
        for place, piece in enumerate(pieces)
    )


def _gap(frame: Frame) -> str:
    return f"<div><i>⋯ {escape(frame.gap)}</i></div>" if frame.gap else ""


def _between(animation: Animation, numbers: range) -> Iterator[str]:
    if not numbers:
        return
    lines = "".join(
        f"{_gap(animation.frames[number])}<div>{escape(label(animation, number))}: "
        f"{_sentence(animation.frames[number].sentence)}</div>"
        for number in numbers
    )
    if len(numbers) > _MOST_IN_SIGHT:
        ends = {"first": numbers[0] + 1, "last": numbers[-1] + 1}
        if any(animation.frames[number].gap for number in numbers):
            summary = message("Steps {first} to {last}, with repeats folded", **ends)
        else:
            summary = message("Steps {first} to {last}", **ends)
        lines = f"<details><summary>{escape(summary)}</summary>{lines}</details>"
    yield f'<div style="opacity:0.8;margin:6px 0 6px 13px;font-size:13px">{lines}</div>'


def _panel(animation: Animation, panel: Panel) -> str:
    frame = animation.frames[panel.frame]
    code, title = animation.code_of(frame), label(animation, panel.frame)
    svg = markup.themed(to_svg(animation.drawing_of(panel), LIGHT))
    image = markup.image(svg, panel.width, message("The machine after: {step}", step=title))
    quoted = f" &nbsp;<code>{escape(code)}</code>" if code else ""
    return (
        '<div style="border-left:3px solid #9aa6b2;padding-left:10px;margin:10px 0">'
        f"{_gap(frame)}<div><b>{escape(title)}</b>{quoted}</div>"
        f'<div style="margin:3px 0 5px">{_sentence(frame.sentence)}</div>{image}</div>'
    )
