"""The scopes view: the source, with what the compiler took each name to mean.

Every name carries a small label: its register, its upvalue, its folded value, or G. The margin
tells the longer stories once each: an upvalue's chain, shadowing, and where variables close.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from msgspec import Struct

from lualens.compiler.explanations import constant_term, short_name
from lualens.compiler.resolution import Closing, Declaration, Occurrence, Resolution
from lualens.compiler.sentences import Term, term_text
from lualens.messages import grouped, listed, message, plural, plural_template, template
from lualens_kernel.render import markup
from lualens_kernel.render.cards import Card, Diagram, Page, Row, Span
from lualens_kernel.render.markup import CODE, LINE_NUMBER, RULE, element, table_cell
from lualens_kernel.render.theme import LIGHT, SANS, escape, visible
from lualens_kernel.views.annotated import FunctionName, readable, source_lines

MOST_LINES: Final = 300
_MOST_REMARKS: Final = 8  # for one line
_MOST_NAMES: Final = 6  # in one remark
_MOST_LINKS: Final = 8
_LONGEST_LABEL: Final = 14
_USES: Final = {  # not "{count} upvalue": that is the key of a message with another plural
    "local": plural_template("{uses} local", "{uses} local"),
    "upvalue": plural_template("{uses} upvalue", "{uses} upvalue"),
    "constant": plural_template("{uses} constant", "{uses} constant"),
    "global": plural_template("{uses} global", "{uses} global"),
}
_DESCRIPTIONS: Final = {  # by kind, and whether this chunk declares it
    ("undeclared", False): template("a global"),
    ("environment", False): template("the chunk's own _ENV"),
    ("local", True): template("the local {name} of line {line}"),
    ("local", False): template("the local {name} of an earlier cell"),
    ("constant", True): template("the constant {name} of line {line}"),
    ("constant", False): template("the constant {name} of an earlier cell"),
    ("global", True): template("the global {name} of line {line}"),
    ("global", False): template("the global {name} of an earlier cell"),
}
_TOO_EARLY: Final = template(
    "Here '{name}' is {variable}. The local of line {line} begins only after that statement. "
    "To mean it, write 'local function {name}', or 'local {name}' on a line before."
)
_CLOSES: Final = template("closes")
_REMARKS: Final = {  # a tag, its tone, and the sentence
    "too_early": (template("not in scope yet"), "changed", _TOO_EARLY),
    "hides": (template("shadows"), "plain", template("{name} hides {variable}")),
    "replaces": (template("shadows"), "plain", template("{name} replaces {variable}")),
    "upvalue": (template("upvalue"), "closure", "{name}: {chain}"),
    "field": (template("global"), "table", template("{name} is a field of {variable}")),
    "block": (_CLOSES, "closed", template("{name}: the block ends")),
    "function": (_CLOSES, "closed", template("{name}: the function ends")),
    "chunk": (_CLOSES, "closed", template("{name}: the main chunk ends")),
    "cell": (_CLOSES, "closed", template("{name}: the cell ends")),
    "return": (_CLOSES, "closed", template("{name}: return leaves the function")),
    "break": (_CLOSES, "closed", template("{name}: break leaves the loop")),
    "goto": (_CLOSES, "closed", template("{name}: goto leaves the scope")),
    "more": ("", "", template("and {count:,} more")),
}


class Link(Struct, frozen=True):
    function: FunctionName
    position: int  # among its upvalues


class Variable(Struct, frozen=True, omit_defaults=True):
    """A variable, as one function reaches it."""

    kind: str = "undeclared"  # see `_DESCRIPTIONS`
    name: str = ""
    line: int | None = None
    owner: FunctionName | None = None
    register: int | None = None
    value: Term | None = None  # of a constant
    is_captured: bool = False
    chain: tuple[Link, ...] = ()  # of upvalues, from that function outwards
    is_chain_cut: bool = False


class Name(Struct, frozen=True, omit_defaults=True):
    text: str
    variable: Variable
    declares: bool = False
    is_too_early: bool = False  # to mean the local that its statement declares


class Remark(Struct, frozen=True, omit_defaults=True):
    kind: str  # a key of `_REMARKS`
    names: tuple[str, ...]
    variable: Variable = Variable()
    line: int | None = None
    count: int = 1  # of names, or of remarks left out


class Line(Struct, frozen=True):
    number: int
    pieces: list[str | Name]
    remarks: list[Remark]


class Facts(Struct, frozen=True):
    lines: list[Line]  # the first MOST_LINES
    line_count: int
    declaration_count: int
    uses: dict[str, int]  # by the keys of `_USES`


def facts_of(resolution: Resolution) -> Facts:
    source = resolution.prototype.chunk_text or ""
    names: defaultdict[int, list[Occurrence]] = defaultdict(list)
    remarks: defaultdict[int, list[Remark]] = defaultdict(list)
    told: set[object] = set()
    for occurrence in resolution.occurrences:
        names[occurrence.line].append(occurrence)
        for subject, remark in _remarks(occurrence):
            if subject not in told:
                told.add(subject)
                remarks[occurrence.line].append(remark)
    for closing in resolution.closings:
        remarks[closing.line].append(_closing_remark(closing))

    # Magics leave blank lines at the top of a cell.
    first, last = len(source) - len(source.lstrip()), len(source.rstrip())
    filled = [
        (number, line)
        for number, line in enumerate(source_lines(source), 1)
        if (line.end >= first or line.is_cut) and line.start < last
    ]
    lines = []
    for number, (start, end, is_cut) in filled[:MOST_LINES]:
        pieces: list[str | Name] = []
        for one in names[number]:
            if one.end <= end:
                name = Name(
                    one.name, _variable(one.declaration, one), one.declares, bool(one.misses)
                )
                pieces += [readable(source[start : one.start]), name]
                start = one.end
        pieces.append(readable(source[start:end]) + "…" * is_cut)
        shown = remarks[number][:_MOST_REMARKS]
        if more := len(remarks[number]) - len(shown):
            shown.append(Remark("more", (), count=more))
        lines.append(Line(number, pieces, shown))
    uses = Counter[str](use.kind for use in resolution.occurrences if not use.declares)
    declarations = len(resolution.occurrences) - uses.total()
    return Facts(lines, len(filled), declarations, dict(uses.most_common()))


def _variable(declaration: Declaration | None, use: Occurrence | None = None) -> Variable:
    if declaration is None or declaration.name == "*":
        return Variable()
    owner, chain = declaration.function, use.chain[::-1] if use else ()
    is_folded = declaration.kind == "constant"
    return Variable(
        declaration.kind if owner else "environment",
        short_name(declaration.name),
        declaration.line,
        FunctionName.of(owner) if owner else None,
        declaration.register,
        constant_term(declaration.constant, owner.dialect) if owner and is_folded else None,
        declaration.is_captured,
        tuple(Link(FunctionName.of(one.function), one.position) for one in chain[:_MOST_LINKS]),
        len(chain) > _MOST_LINKS,
    )


def _remarks(use: Occurrence) -> Iterator[tuple[object, Remark]]:
    """What the margin could say, each with what it is about, so that it is said only once."""
    names, declaration = (short_name(use.name),), use.declaration
    if use.misses:
        yield use.misses, Remark("too_early", names, _variable(declaration), use.misses.line)
    if declaration and use.declares and (hidden := declaration.shadows):
        # A cell's top-level local takes the place of an earlier cell's for good.
        replaces = declaration.is_kept and hidden.line is None and hidden.function is not None
        kind = "replaces" if replaces else "hides"
        yield (declaration, hidden), Remark(kind, names, _variable(hidden))
    if use.kind == "upvalue":
        yield (declaration, use.function), Remark("upvalue", names, _variable(declaration, use))
    if use.environment and use.environment.function is not None:
        yield (use.environment, names), Remark("field", names, _variable(use.environment))


def _closing_remark(closing: Closing) -> Remark:
    names = tuple(
        short_name(declaration.name) + " <close>" * (declaration.attribute == "close")
        for declaration in closing.declarations[:_MOST_NAMES]
    )
    cause, owner = closing.cause, closing.declarations[0].function
    if cause in ("function", "return") and owner and not owner.line_defined:
        cause = "cell" if owner.cell else "chunk"
    return Remark(cause, names, count=len(closing.declarations))


class _Piece(NamedTuple):
    """A stretch of a line, ready to show. Only a name has more than its text."""

    text: str
    label: str = ""
    tone: str = ""
    tooltip: str = ""
    declares: bool = False


def draw(facts: Facts) -> Page:
    uses = ", ".join(
        plural(*_USES[kind], count, uses=grouped(count)) for kind, count in facts.uses.items()
    )
    summary = plural(
        "{count} declaration; uses: {uses}",
        "{count} declarations; uses: {uses}",
        facts.declaration_count,
        uses=uses or message("none"),
    )
    notes = []
    if (rest := facts.line_count - len(facts.lines)) > 0:
        notes.append(Span(plural("{count} line left out.", "{count} lines left out.", rest)))
    rows = tuple(row for line in facts.lines for row in _rows(line))
    card = Card("source", "plain", "", message("source"), rows)
    diagram = Diagram("scopes", message("Scopes"), summary, (card,), notes=tuple(notes))
    legend = [
        _Piece(message("local"), "R0", "plain", message("in register 0")),
        _Piece(message("captured local"), "R0↑", "closure", message("that an inner function uses")),
        _Piece(message("upvalue"), "U0", "closure", message("number 0 of its function")),
        _Piece(message("constant"), "=1", "plain", message("folded to 1, with no register")),
        _Piece(message("global"), "G", "table", message("a field of _ENV")),
    ]
    has_margin = any(line.remarks for line in facts.lines)
    body = markup.table(_line_html(line)[: 2 + has_margin] for line in facts.lines)
    bold = markup.titled(message("bold"), message("declared here"))
    body += element("div", RULE + "padding-top:8px", " &nbsp; ".join([*map(_html, legend), bold]))
    notes.insert(0, Span("; ".join(f"{p.label}: {p.text}, {p.tooltip}" for p in legend) + "."))
    text = [f"{diagram.title}: {summary}", *(f"{row.lead:>4}  {row.text}" for row in rows)]
    words = "\n".join(visible(line.rstrip()) for line in [*text, *(note.text for note in notes)])
    return Page(diagram._replace(notes=tuple(notes)), words, markup.page(diagram, body))


def _piece(piece: str | Name) -> _Piece:
    if isinstance(piece, str):
        return _Piece(piece)
    variable, tone = piece.variable, "plain"
    label, tooltip = f"R{variable.register}", _described(variable)
    if variable.kind in ("undeclared", "global"):
        label, tone, tooltip = "G", "table", message("global: _ENV.{name}", name=piece.text)
    elif variable.chain:
        label, tone, tooltip = f"U{variable.chain[0].position}", "closure", _chain(variable)
    elif variable.value:
        value = term_text(variable.value)
        label = "=" + (value if len(value) <= _LONGEST_LABEL else value[:_LONGEST_LABEL] + "…")
        tooltip = message("{variable}, folded to {value}", variable=tooltip, value=value)
    elif variable.is_captured:
        label, tone = label + "↑", "closure"
        tooltip = message("{variable}, captured by a closure", variable=tooltip)
    tone = "changed" if piece.is_too_early else tone
    return _Piece(piece.text, label, tone, tooltip, piece.declares)


def _described(variable: Variable) -> str:
    text = _DESCRIPTIONS[variable.kind, variable.line is not None]
    return message(text, name=variable.name, line=variable.line)


def _chain(variable: Variable) -> str:
    links = [
        message("U{position} of {function}", position=link.position, function=link.function)
        for link in variable.chain
    ] + ["…"] * variable.is_chain_cut
    parts = {"register": variable.register, "function": variable.owner, "line": variable.line}
    if variable.line is not None:
        links.append(message("R{register} of {function} (line {line})", **parts))
    elif variable.owner:
        links.append(message("R{register}, from an earlier cell", **parts))
    return " ← ".join(links)


def _told(remark: Remark) -> tuple[str, str, str]:
    tag, tone, text = _REMARKS[remark.kind]
    name, variable = listed(list(remark.names), _MOST_NAMES, remark.count), remark.variable
    parts = {"variable": _described(variable), "chain": _chain(variable), "line": remark.line}
    return tag and message(tag), tone, message(text, name=name, count=remark.count, **parts)


def _rows(line: Line) -> Iterator[Row]:
    spans = []
    for piece in map(_piece, line.pieces):
        spans.append(Span(piece.text, "" if piece.tone == "plain" else piece.tone, piece.declares))
        if piece.label:
            spans.append(Span(f"‹{piece.label}›", "faint"))
    yield Row("".join(span.text for span in spans), str(line.number), spans=tuple(spans))
    for tag, tone, text in map(_told, line.remarks):
        yield Row(f"[{tag}] {text}" if tag else text, tone=tone, style="prose")


def _html(piece: _Piece) -> str:
    if not piece.label:
        return escape(piece.text)
    tone, label_colour = LIGHT.tones[piece.tone], markup.accent(piece.tone)
    label_style = f"font-family:{SANS};font-size:10px;color:{label_colour};margin-left:2px"
    name = f"<b>{escape(piece.text)}</b>" if piece.declares else escape(piece.text)
    style = f"background-color:{tone.fill};border-radius:3px;padding:1px 2px;white-space:pre;"
    if piece.tone == "changed":
        style += f"border:2px solid {tone.line}"
    content = name + element("sub", label_style, escape(piece.label))
    return element("span", style, content, title=piece.tooltip)


def _line_html(line: Line) -> list[str]:
    code = "".join(_html(_piece(piece)) for piece in line.pieces)
    remarks = (
        element("div", "", (tag and markup.chip(tag, tone) + " ") + escape(text))
        for tag, tone, text in map(_told, line.remarks)
    )
    return [
        table_cell(str(line.number), RULE + LINE_NUMBER),
        table_cell(code, RULE + CODE + "font-size:13px"),
        table_cell("".join(remarks), RULE + "font-size:12px;width:42%"),
    ]
