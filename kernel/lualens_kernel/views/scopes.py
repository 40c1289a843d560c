"""The scopes view: the source, with what the compiler took each name to mean.

Every name carries a small label: its register, its upvalue, its folded value, or G. The margin
tells the longer stories once each: an upvalue's chain, shadowing, and where variables close.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from lualens.compiler.explanations import short_value_text
from lualens.compiler.resolution import Closing, Declaration, Occurrence, Resolution
from lualens.messages import listed
from lualens_kernel.render import markup
from lualens_kernel.render.cards import Card, Diagram, Row, Span
from lualens_kernel.render.markup import CODE, FAINT, RULE, element, table_cell
from lualens_kernel.render.theme import LIGHT, SANS, counted, escape, visible
from lualens_kernel.views import annotated
from lualens_kernel.views.annotated import function_name, short_name
from lualens_kernel.views.picture import Picture

MOST_LINES: Final = 300
_MOST_REMARKS: Final = 8  # for one line
_LONGEST_LABEL: Final = 14
_TONES: Final = {"local": "plain", "constant": "plain", "upvalue": "closure", "global": "table"}
_REMARK_TONES: Final = {
    "not in scope yet": "changed",
    "upvalue": "closure",
    "closes": "closed",
    "shadows": "plain",
    "global": "table",
}
_CAUSES: Final = {
    "block": "the block ends",
    "function": "the function ends",
    "return": "return leaves the function",
    "break": "break leaves the loop",
    "goto": "goto leaves the scope",
}


class _Piece(NamedTuple):
    """A stretch of a line. Only a name has more than its text."""

    text: str
    label: str = ""
    tone: str = ""
    declares: bool = False
    tooltip: str = ""


class _Remark(NamedTuple):
    tag: str
    text: str


class _Line(NamedTuple):
    number: int
    pieces: list[_Piece]
    remarks: list[_Remark]


_LEGEND: Final = (
    _Piece("local", "R0", "plain", tooltip="in register 0"),
    _Piece("captured local", "R0↑", "closure", tooltip="that an inner function uses"),
    _Piece("upvalue", "U0", "closure", tooltip="number 0 of its function"),
    _Piece("constant", "=1", "plain", tooltip="folded to 1, with no register"),
    _Piece("global", "G", "table", tooltip="a field of _ENV"),
)


def scopes_picture(resolution: Resolution) -> Picture:
    lines = list(_lines(resolution))
    kinds = Counter(use.kind for use in resolution.occurrences if not use.declares)
    uses = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    declared = counted(len(resolution.occurrences) - kinds.total(), "declaration")
    notes = []
    if len(lines) > MOST_LINES:
        notes.append(f"{counted(len(lines) - MOST_LINES, 'line')} left out.")
        del lines[MOST_LINES:]
    key = "; ".join(f"{piece.label}: {piece.text}, {piece.tooltip}" for piece in _LEGEND) + "."
    card = Card(
        "source", "plain", "", "source", tuple(row for line in lines for row in _rows(line))
    )
    summary = f"{declared}; uses: {uses or 'none'}"
    diagram = Diagram("scopes", "Scopes", summary, (card,), notes=tuple(map(Span, notes)))

    legend = " &nbsp; ".join(map(_piece_html, _LEGEND)) + " &nbsp; <b>bold</b>: declared here"
    has_margin = any(line.remarks for line in lines)
    body = markup.table(_line_html(line)[: 2 + has_margin] for line in lines)
    html = markup.page(diagram, body + element("div", RULE + "padding-top:8px", legend))
    text = [f"Scopes: {summary}", *(f"{row.lead:>4}  {row.text}" for row in card.rows), key, *notes]
    diagram = diagram._replace(notes=(Span(key), *diagram.notes))
    return Picture("scopes", diagram, "\n".join(visible(row.rstrip()) for row in text), html)


def _lines(resolution: Resolution) -> Iterator[_Line]:
    source = resolution.prototype.chunk_text or ""
    names: defaultdict[int, list[Occurrence]] = defaultdict(list)
    for occurrence in resolution.occurrences:
        names[occurrence.line].append(occurrence)
    remarks: defaultdict[int, list[_Remark]] = defaultdict(list)
    told: set[object] = set()
    for occurrence in resolution.occurrences:
        for subject, remark in _remarks(occurrence):
            if subject not in told:
                told.add(subject)
                remarks[occurrence.line].append(remark)
    for closing in resolution.closings:
        remarks[closing.line].append(_closing_remark(closing, resolution))

    # Magics leave blank lines at the top of a cell.
    first, last = len(source) - len(source.lstrip()), len(source.rstrip())
    for number, (start, end, is_cut) in enumerate(annotated.source_lines(source), 1):
        if (end < first and not is_cut) or start >= last:
            continue
        pieces = []
        for occurrence in names[number]:
            if occurrence.end <= end:
                before = annotated.readable(source[start : occurrence.start])
                pieces += [_Piece(before), _name(occurrence)]
                start = occurrence.end
        pieces.append(_Piece(annotated.readable(source[start:end]) + "…" * is_cut))
        shown = remarks[number][:_MOST_REMARKS]
        if more := len(remarks[number]) - len(shown):
            shown.append(_Remark("", f"and {more:,} more"))
        yield _Line(number, pieces, shown)


def _name(occurrence: Occurrence) -> _Piece:
    declaration, tone = occurrence.declaration, _TONES[occurrence.kind]
    if declaration is None or occurrence.kind == "global":
        label, tooltip = "G", f"global: _ENV.{occurrence.name}"
    elif occurrence.kind == "upvalue":
        label, tooltip = f"U{occurrence.chain[-1].position}", _chain(occurrence, declaration)
    elif occurrence.kind == "constant":
        value = short_value_text(declaration.constant, occurrence.function.dialect)
        label = "=" + (value if len(value) <= _LONGEST_LABEL else value[:_LONGEST_LABEL] + "…")
        tooltip = f"{_described(declaration)}, folded to {value}"
    else:
        label, tooltip = f"R{declaration.register}", _described(declaration)
        if declaration.is_captured:
            label, tone, tooltip = label + "↑", "closure", tooltip + ", captured by a closure"
    tone = "changed" if occurrence.misses else tone
    return _Piece(occurrence.name, label, tone, occurrence.declares, tooltip)


def _described(declaration: Declaration | None) -> str:
    if declaration is None or declaration.name == "*":
        return "a global"
    if declaration.function is None:
        return "the chunk's own _ENV"
    place = "an earlier cell" if declaration.line is None else f"line {declaration.line}"
    return f"the {declaration.kind} {short_name(declaration.name)} of {place}"


def _chain(occurrence: Occurrence, declaration: Declaration) -> str:
    links = [f"U{link.position} of {function_name(link.function)}" for link in occurrence.chain]
    links.reverse()
    if declaration.function is not None:
        if declaration.line is None:
            links.append(f"R{declaration.register}, from an earlier cell")
        else:
            owner = function_name(declaration.function)
            links.append(f"R{declaration.register} of {owner} (line {declaration.line})")
    return " ← ".join(links)


def _remarks(occurrence: Occurrence) -> Iterator[tuple[object, _Remark]]:
    """What the margin could say, each with what it is about, so that it is said only once."""
    name, declaration = short_name(occurrence.name), occurrence.declaration
    if occurrence.misses:
        text = (
            f"Here '{name}' is {_described(declaration)}. The local of line "
            f"{occurrence.misses.line} begins only after that statement. To mean it, write "
            f"'local function {name}', or 'local {name}' on a line before."
        )
        yield occurrence.misses, _Remark("not in scope yet", text)
    if declaration and occurrence.declares and declaration.shadows:
        # A cell's top-level local takes the place of an earlier cell's for good.
        hidden = declaration.shadows
        replaces = declaration.is_kept and hidden.line is None and hidden.function is not None
        text = f"{name} {'replaces' if replaces else 'hides'} {_described(hidden)}"
        yield (declaration, "shadows"), _Remark("shadows", text)
    if declaration and occurrence.kind == "upvalue":
        text = f"{name}: {_chain(occurrence, declaration)}"
        yield (declaration, occurrence.function), _Remark("upvalue", text)
    environment = occurrence.environment
    if environment and environment.function is not None:
        text = f"{name} is a field of {_described(environment)}"
        yield (environment, name), _Remark("global", text)


def _closing_remark(closing: Closing, resolution: Resolution) -> _Remark:
    names = [
        short_name(declaration.name) + " <close>" * (declaration.attribute == "close")
        for declaration in closing.declarations
    ]
    main = resolution.prototype
    ends_chunk = (
        closing.cause in ("function", "return") and closing.declarations[0].function is main
    )
    cause = f"{function_name(main)} ends" if ends_chunk else _CAUSES[closing.cause]
    return _Remark("closes", f"{listed(names, 6)}: {cause}")


def _rows(line: _Line) -> Iterator[Row]:
    spans = []
    for piece in line.pieces:
        spans.append(Span(piece.text, "" if piece.tone == "plain" else piece.tone, piece.declares))
        if piece.label:
            spans.append(Span(f"‹{piece.label}›", "faint"))
    yield Row("".join(span.text for span in spans), str(line.number), spans=tuple(spans))
    for tag, text in line.remarks:
        words = f"[{tag}] {text}" if tag else text
        yield Row(words, tone=_REMARK_TONES.get(tag, ""), style="prose")


def _piece_html(piece: _Piece) -> str:
    if not piece.label:
        return escape(piece.text)
    tone = LIGHT.tones[piece.tone]
    label_colour = markup.accent(piece.tone)
    label_style = f"font-family:{SANS};font-size:10px;color:{label_colour};margin-left:2px"
    name = f"<b>{escape(piece.text)}</b>" if piece.declares else escape(piece.text)
    style = f"background-color:{tone.fill};border-radius:3px;padding:1px 2px;white-space:pre;"
    if piece.tone == "changed":
        style += f"border:2px solid {tone.line}"
    content = name + element("sub", label_style, escape(piece.label))
    return element("span", style, content, title=piece.tooltip)


def _line_html(line: _Line) -> list[str]:
    remarks = (
        element("div", "", (tag and markup.chip(tag, _REMARK_TONES[tag]) + " ") + escape(text))
        for tag, text in line.remarks
    )
    return [
        table_cell(str(line.number), RULE + CODE + FAINT + "text-align:right;width:4%"),
        table_cell("".join(map(_piece_html, line.pieces)), RULE + CODE + "font-size:13px"),
        table_cell("".join(remarks), RULE + "font-size:12px;width:42%"),
    ]
