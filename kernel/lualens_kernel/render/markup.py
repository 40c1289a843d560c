"""HTML that needs no style sheet and no script.

JupyterLab keeps only inline styles in a notebook that is not trusted, and styles tables its own way
in any notebook, so every element here states its whole look. Pictures and pages bring their own
paper. A picture's image carries its dark colours with it; a page's need a trusted notebook.
"""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Final

from lualens import messages
from lualens.messages import message
from lualens_kernel.render.cards import Diagram
from lualens_kernel.render.theme import IN_THE_DARK, LIGHT, MONO, SANS, escape

CODE: Final = f"font-family:{MONO};font-size:12px;white-space:pre-wrap;"
FAINT: Final = f"color:{LIGHT.faint};"
RULE: Final = f"border-top:1px solid {LIGHT.tones['plain'].fill};"
LINE_NUMBER: Final = f"{CODE}{FAINT}white-space:pre;text-align:right;width:4%"
_SMALLEST_SCALE: Final = 0.72  # a narrow window scrolls, rather than shrink the text further
_FEW_TEXTS: Final = 60
_LIGHT_COLOR: Final = re.compile("|".join(IN_THE_DARK))
_PAINTS: Final = re.compile(f' (fill|stroke)="({_LIGHT_COLOR.pattern})"')
_STYLE_SHEET: Final = re.compile(r"<style>[^<]*")
_DECLARATIONS: Final = re.compile(f'(?<=[";])[a-z-]+:(?:1px solid )?(?:{_LIGHT_COLOR.pattern})')
_IN_SINGLE_QUOTES: Final = str.maketrans({"&": "&amp;", "'": "&#39;", "<": "&lt;", "$": "&#36;"})


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def image(svg: str, width: int, description: str, style: str = "") -> str:
    """Not `image/svg+xml`, which an untrusted notebook skips and nbconvert needs Inkscape for."""
    return (
        f'<img src="data:image/svg+xml;base64,{in_base64(svg.encode())}" '
        f'alt="{escape(description)}" width="{width}" '
        f'style="max-width:100%;height:auto;{style}border-radius:4px">'
    )


def themed(svg: str) -> str:
    """A still picture in light colours, made to follow the theme of the page around its image."""
    rules = "".join(
        f'[{paint}="{light}"]{{{paint}:{_by_theme(light)}}}'
        for paint, light in dict.fromkeys(_PAINTS.findall(svg))
    )
    svg = _STYLE_SHEET.sub(lambda sheet: _by_theme(sheet[0]), svg, count=1)
    return svg.replace("</style>", f":root{{color-scheme:light dark}}{rules}</style>", 1)


def figure(svg: str, width: int, description: str) -> str:
    svg = themed(svg)
    least = f"display:block;min-width:{round(width * _SMALLEST_SCALE)}px;"
    return explorable(image(svg, width, description, least), svg)


def explorable(picture: str, svg: str) -> str:
    """`picture` shows `svg`. Where scripts may run, its arrows light up, and it can be zoomed."""
    is_large = 'class="node"' in svg and svg.count("<text") > _FEW_TEXTS
    needs_script = is_large or 'class="edge"' in svg
    labels = message("Zoom in, then drag"), message("Zoom out"), message("Normal size")
    handler = _handler(labels) * needs_script
    style = "overflow-x:auto;position:relative"
    return f'<div class="mathjax_ignore" style="{style}"{handler}>{picture}</div>'


@cache
def _handler(labels: tuple[str, ...]) -> str:
    script = f"({minified(__package__, 'figure.js')})(this,{json.dumps(labels)})"
    return f" onpointerenter='{script.translate(_IN_SINGLE_QUOTES)}'"


def small_print(tag: str, text: str, style: str = "") -> str:
    """In the notebook's own colour."""
    return element(tag, f"opacity:0.7;font-size:12px;{style}", escape(text))


def behind_line(line: str, content: str) -> str:
    """One line of text, which opens to `content` on a click."""
    summary = small_print("summary", line, "cursor:pointer")
    return f'<details class="mathjax_ignore">{summary}{content}</details>'


@cache
def minified(package: str, name: str) -> str:
    """A script or a style sheet without comments and indentation: every output has a copy."""
    text = (files(package) / name).read_text(encoding="utf-8")
    return re.sub(r"^ *(//.*\n|/\*.*\*/\n|\n)?", "", text, flags=re.MULTILINE).strip().rstrip(";")


def _by_theme(css: str) -> str:
    return _LIGHT_COLOR.sub(lambda light: f"light-dark({light[0]},{IN_THE_DARK[light[0]]})", css)


def document(title: str, body: str, color_scheme: str, style: str) -> str:
    return (
        f'<!DOCTYPE html>\n<html lang="{messages.language}"><head><meta charset="utf-8">'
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
    paper = element("div", style, content)
    rules = "".join(
        f'.lualens-page [style*="{one}"]{{{_by_theme(one)}!important}}'
        for one in dict.fromkeys(_DECLARATIONS.findall(paper))
    )
    return f'<div class="lualens-page mathjax_ignore">{paper}<style>{rules}</style></div>'
