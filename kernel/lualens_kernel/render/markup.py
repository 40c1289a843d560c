"""HTML that needs no style sheet and no script.

JupyterLab keeps only inline styles in a notebook that is not trusted, and styles tables its own way
in any notebook, so every element here states its whole look. Like the drawn pictures, pages bring
their own paper, and so read the same on a light theme and a dark one.
"""

import base64
from collections.abc import Iterable, Sequence
from typing import Final

from lualens import messages
from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.theme import LIGHT, MONO, SANS, escape

CODE: Final = f"font-family:{MONO};font-size:12px;white-space:pre-wrap;"
FAINT: Final = f"color:{LIGHT.faint};"
RULE: Final = f"border-top:1px solid {LIGHT.tones['plain'].fill};"
LINE_NUMBER: Final = f"{CODE}{FAINT}white-space:pre;text-align:right;width:4%"
_SMALLEST_SCALE: Final = 0.72  # a narrow window scrolls, rather than shrink the text further


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def image(svg: str, width: int, description: str, style: str = "") -> str:
    """Not `image/svg+xml`, which an untrusted notebook skips and nbconvert needs Inkscape for."""
    return (
        f'<img src="data:image/svg+xml;base64,{in_base64(svg.encode())}" '
        f'alt="{escape(description)}" width="{width}" '
        f'style="max-width:100%;height:auto;{style}border-radius:4px">'
    )


def figure(svg: str, width: int, description: str) -> str:
    content = image(svg, width, description, f"min-width:{round(width * _SMALLEST_SCALE)}px;")
    return f'<div class="mathjax_ignore" style="overflow-x:auto">{content}</div>'


def document(title: str, body: str, color_scheme: str, style: str) -> str:
    language = escape(messages.catalogue.info().get("language", "en"))
    return (
        f'<!DOCTYPE html>\n<html lang="{language}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f'<meta name="color-scheme" content="{color_scheme}"><title>{escape(title)}</title></head>'
        f"{element('body', style, body)}</html>\n"
    )


def element(tag: str, style: str, content: str, **attributes: object) -> str:
    """`content` is HTML already; the attributes are text."""
    extra = "".join(f' {name}="{escape(str(value))}"' for name, value in attributes.items())
    return f'<{tag} style="{style}"{extra}>{content}</{tag}>'


def titled(title: str, detail: str, style: str = FAINT) -> str:
    return f"<b>{escape(title)}</b> {element('span', style, escape(detail))}"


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
    heading = titled(diagram.title, diagram.summary)
    notes = (element("div", FAINT + "margin-top:6px", escape(note.text)) for note in diagram.notes)
    style = (
        f"background-color:{LIGHT.paper};color:{LIGHT.ink};font-family:{SANS};font-size:13px;"
        f"border:1px solid {LIGHT.tones['plain'].line};border-radius:4px;padding:10px 12px;"
        "overflow:auto;line-height:1.5"
    )
    content = element("div", "font-size:14px;margin-bottom:6px", heading) + body + "".join(notes)
    return element("div", style, content, **{"class": "mathjax_ignore"})
