"""The bytecode view: each function's instructions beside their source lines, in plain words.

The instructions that make, use or close upvalues carry a word and a colour. Those that seldom or
never run are faint.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Instruction, Op, Prototype
from lualens.compiler.explanations import Explainer, short_value_text
from lualens.compiler.listing import all_functions, operands
from lualens.messages import listed
from lualens.scalars import to_text
from lualens.syntax.errors import short_source
from lualens_kernel.render import markup
from lualens_kernel.render.cards import Card, Diagram, Row, Span
from lualens_kernel.render.markup import CODE, FAINT, RULE, element, table_cell
from lualens_kernel.render.theme import LIGHT, counted, escape, visible
from lualens_kernel.views import annotated
from lualens_kernel.views.annotated import short_name
from lualens_kernel.views.picture import Picture

MOST_INSTRUCTIONS: Final = 400
_MOST_ENTRIES: Final = 30
_TONES: Final = {
    "captures": "open",
    "closes": "closed",
    "will close": "closed",
    "upvalue": "closure",
}
_SELDOM_RUN: Final = (Op.MMBIN, Op.MMBINI, Op.MMBINK, Op.EXTRAARG)


class _Step(NamedTuple):
    number: int
    line: int
    opcode: str
    operands: str
    sentence: str
    tag: str
    is_faint: bool


class _Group(NamedTuple):
    """Instructions in a row that come from one source line."""

    line: str
    source: str
    steps: list[_Step]


class _Section(NamedTuple):
    title: str
    detail: str
    groups: list[_Group]
    tables: list[tuple[str, str]]


def bytecode_picture(prototype: Prototype) -> Picture:
    """A function and those nested in it."""
    functions = list(all_functions(prototype))
    total = sum(len(function.code) for function in functions)
    lines = annotated.source_lines(prototype.chunk_text or "")
    sections, room = [], MOST_INSTRUCTIONS
    for function in functions:
        if room > 0:
            sections.append(_section(function, lines, room))
            room -= len(function.code)
    notes = ["R is a register: a slot in the function's stack frame."]
    if prototype.dialect.language.loop_variable_is_copy:
        notes.append("Lua 5.4 code runs on Lua 5.5's instructions here, so luac 5.4 will differ.")
    if total > MOST_INSTRUCTIONS:
        notes.append(
            f"{counted(total - MOST_INSTRUCTIONS, 'instruction')} left out: `%bytecode NAME` shows"
            " one function, and `lualens bytecode FILE` all of a script."
        )
    rows = tuple(row for section in sections for row in _rows(section))
    diagram = Diagram(
        "bytecode",
        "Bytecode",
        f"{counted(len(functions), 'function')}, {counted(total, 'instruction')}",
        (Card("listing", "plain", "", "listing", rows),),
        notes=tuple(map(Span, notes)),
    )
    text = [f"{diagram.title}: {diagram.summary}"]
    for row in rows:
        text += (
            ["", row.text]
            if row.tone == "plain"
            else [f"{row.lead:>{7 if row.lead else 0}}  {row.text}"]
        )
    text += ["", *notes]
    html = markup.page(diagram, "".join(map(_html, sections)))
    return Picture("bytecode", diagram, "\n".join(map(visible, text)), html)


def _section(function: Prototype, lines: list[annotated.SourceLine], room: int) -> _Section:
    def text_of(line: int) -> str:
        if not (function.chunk_text and line):
            return ""
        start, end, is_cut = lines[line - 1]
        return annotated.readable(function.chunk_text[start:end]).strip() + "…" * is_cut

    explainer = Explainer(function)
    steps = [
        _Step(
            pc + 1,
            function.lines[pc] if function.lines else 0,
            instruction.op.name,
            operands(function, pc),
            to_text(explainer.explain(pc)),
            _tag(function, instruction) if explainer.can_run(pc) else "",
            instruction.op in _SELDOM_RUN or not explainer.can_run(pc),
        )
        for pc, instruction in enumerate(function.code[:room])
    ]
    groups = []
    for line, run in groupby(steps, key=lambda step: step.line):
        together = list(run)
        source = text_of(line)
        first = function.code[together[0].number - 1]
        # A CLOSURE has the line of its function's `end`, which alone would say nothing.
        opening = function.children[first.b].line_defined if first.op is Op.CLOSURE else line
        if source and opening != line:
            source = f"{text_of(opening)} … {source}"
        groups.append(_Group(str(line or ""), source, together))
    place = to_text(short_source(function.chunk_name))
    if function.line_defined:
        place += f":{function.line_defined}"
    parameters = (
        counted(function.parameter_count, "parameter") + " plus varargs" * function.is_vararg
    )
    registers = counted(function.register_count - _base(function), "register")
    detail = f"{place}, {parameters}, {registers}"
    return _Section(annotated.function_name(function), detail, groups, list(_tables(function)))


def _base(function: Prototype) -> int:
    return function.cell.base if function.cell else 0


def _tag(function: Prototype, instruction: Instruction) -> str:
    op = instruction.op
    if op is Op.CLOSURE:
        upvalues = function.children[instruction.b].upvalues
        return "captures" if any(upvalue.in_stack for upvalue in upvalues) else ""
    if op is Op.CLOSE:
        return "closes"
    if op in (Op.RETURN, Op.TAILCALL):
        # The return of a cell leaves its top-level locals open.
        is_closing = function.cell is None or any(
            v.attribute == "close" for v in function.cell.declared
        )
        return "closes" if instruction.k and is_closing else ""
    if op in (Op.GETTABUP, Op.SETTABUP):
        name = function.upvalues[instruction.b if op is Op.GETTABUP else instruction.a].name
        return "" if name == "_ENV" else "upvalue"
    return {Op.GETUPVAL: "upvalue", Op.SETUPVAL: "upvalue", Op.TBC: "will close"}.get(op, "")


def _tables(function: Prototype) -> Iterator[tuple[str, str]]:
    own = [local for local in function.locals if local.register >= _base(function)]
    variables = [
        f"R{local.register} {short_name(local.name)} "
        + (f"[{local.start_pc + 1}–{local.end_pc}]" if local.end_pc > local.start_pc else "[none]")
        for local in own[:_MOST_ENTRIES]
    ]
    upvalues = [
        f"U{place} {short_name(name or '?')} ← "
        + (
            "the globals"
            if not function.line_defined
            else f"parent's {'R' if in_stack else 'U'}{position}"
        )
        for place, (name, in_stack, position) in enumerate(function.upvalues)
    ]
    constants = [
        f"K{place} {short_value_text(value, function.dialect)}"
        for place, value in enumerate(function.constants[:_MOST_ENTRIES])
    ]
    if _base(function):
        yield "earlier cells", f"their locals lie below R{_base(function)}"
    for heading, entries, total in (
        ("locals [instructions]", variables, len(own)),
        ("upvalues", upvalues, len(upvalues)),
        ("constants", constants, len(function.constants)),
    ):
        if entries:
            yield heading, listed(entries, _MOST_ENTRIES, total)


def _rows(section: _Section) -> Iterator[Row]:
    yield Row(f"{section.title} ({section.detail})", tone="plain", style="heading")
    for line, source, steps in section.groups:
        if line:
            yield Row(f"line {line}: {source}" if source else f"line {line}", style="heading")
        for step in steps:
            text = f"{step.opcode:<10} {step.operands:<10} "
            sentence = f"[{step.tag}] {step.sentence}" if step.tag else step.sentence
            spans = (Span(text), Span(sentence, "faint"))
            yield Row(text + sentence, str(step.number), tone=_TONES.get(step.tag, ""), spans=spans)
    yield from (Row(f"{heading}: {entries}", style="prose") for heading, entries in section.tables)


def _html(section: _Section) -> str:
    rows = []
    for line, source, steps in section.groups:
        margin = [
            table_cell(line, RULE + CODE + FAINT + "text-align:right;width:4%", rowspan=len(steps)),
            table_cell(escape(source), RULE + CODE + "width:27%", rowspan=len(steps)),
        ]
        for step in steps:
            style = (RULE if margin else "") + (FAINT if step.is_faint else "")
            sentence = escape(step.sentence)
            if step.tag:
                style += f"background-color:{LIGHT.tones[_TONES[step.tag]].fill};"
                sentence = f"{markup.chip(step.tag, _TONES[step.tag])} {sentence}"
            opcode = f"{step.opcode:<10}" if step.is_faint else f"<b>{step.opcode:<10}</b>"
            code = style + CODE + "white-space:pre;"
            rows.append(
                [
                    *margin,
                    table_cell(str(step.number), code + FAINT + "text-align:right;width:4%"),
                    table_cell(f"{opcode} {step.operands}", code + "width:20%"),
                    table_cell(sentence, style),
                ]
            )
            margin = []
    heading = f"<b>{escape(section.title)}</b> {element('span', FAINT, escape(section.detail))}"
    band = f"background-color:{LIGHT.tones['plain'].fill};padding:3px 6px;margin-top:10px"
    tables = (
        element(
            "div",
            RULE + "padding:2px 6px",
            f"<b>{name}</b> {element('span', CODE, escape(entries))}",
        )
        for name, entries in section.tables
    )
    return element("div", band, heading) + markup.table(rows) + "".join(tables)
