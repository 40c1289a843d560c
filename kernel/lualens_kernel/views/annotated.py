"""What the two views of source code share: its lines, and HTML that needs no style sheet.

JupyterLab keeps only inline styles in a notebook that is not trusted, and styles tables its own way
in any notebook, so every element here states its whole look. Like the drawn pictures, these bring
their own paper, and so read the same on a light theme and a dark one.
"""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Prototype
from lualens.scalars import to_text
from lualens.syntax.literals import NEWLINE
from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.theme import LIGHT, MONO, SANS, escape

LONGEST_LINE: Final = 160
LONGEST_NAME: Final = 40
CODE: Final = f"font-family:{MONO};font-size:12px;white-space:pre-wrap;"
FAINT: Final = f"color:{LIGHT.faint};"
RULE: Final = f"border-top:1px solid {LIGHT.tones['plain'].fill};"


class SourceLine(NamedTuple):
    """The offsets of as much of a line as is shown."""

    start: int
    end: int
    is_cut: bool


def source_lines(source: str) -> list[SourceLine]:
    lines, start = [], 0
    for end, following in [*(mark.span() for mark in NEWLINE.finditer(source)), (len(source), 0)]:
        lines.append(SourceLine(start, min(end, start + LONGEST_LINE), end > start + LONGEST_LINE))
        start = following
    return lines


def readable(source: str) -> str:
    return to_text(source).replace("\t", "    ")


def short_name(name: str) -> str:
    return to_text(name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "...")


def function_name(function: Prototype) -> str:
    if function.line_defined == 0:
        return "the main chunk" if function.cell is None else "the cell"
    return (
        short_name(function.name) if function.name else f"function at line {function.line_defined}"
    )


def element(tag: str, style: str, content: str, **attributes: object) -> str:
    """`content` is HTML already; the attributes are text."""
    extra = "".join(f' {name}="{escape(str(value))}"' for name, value in attributes.items())
    return f'<{tag} style="{style}"{extra}>{content}</{tag}>'


def accent(tone: str) -> str:
    """The colour of small text on that tone's fill."""
    return LIGHT.faint if tone == "plain" else LIGHT.tones[tone].line


def chip(text: str, tone: str) -> str:
    colours = LIGHT.tones[tone]
    style = (
        f"background-color:{colours.fill};color:{accent(tone)};border:1px solid {colours.line};"
        "border-radius:3px;padding:0 4px;font-size:11px;font-weight:bold;white-space:nowrap"
    )
    return element("span", style, escape(text))


def table_cell(content: str, style: str = "", **attributes: object) -> str:
    reset = "padding:2px 6px;text-align:left;vertical-align:top;line-height:1.5;"
    reset += "word-wrap:break-word;max-width:none;"
    return element("td", reset + style, content, **attributes)


def table(rows: Iterable[Sequence[str]]) -> str:
    row_style = f"background-color:{LIGHT.paper}"
    body = "".join(element("tr", row_style, "".join(cells)) for cells in rows)
    style = (
        "border-collapse:collapse;table-layout:fixed;min-width:640px;width:100%;margin:0;font-size:13px;"
        f"color:{LIGHT.ink}"
    )
    return element("table", style, body)


def page(diagram: Diagram, body: str) -> str:
    """`body` on paper, between the diagram's title and its notes."""
    heading = f"<b>{escape(diagram.title)}</b> {element('span', FAINT, escape(diagram.summary))}"
    notes = (element("div", FAINT + "margin-top:6px", escape(note.text)) for note in diagram.notes)
    style = (
        f"background-color:{LIGHT.paper};color:{LIGHT.ink};font-family:{SANS};font-size:13px;"
        f"border:1px solid {LIGHT.tones['plain'].line};border-radius:4px;padding:10px 12px;"
        "overflow:auto;line-height:1.5"
    )
    content = element("div", "font-size:14px;margin-bottom:6px", heading) + body + "".join(notes)
    return element("div", style, content, **{"class": "mathjax_ignore"})
