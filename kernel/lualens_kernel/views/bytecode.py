"""The bytecode view: each function's instructions beside their source lines, in plain words.

The instructions that make, use or close upvalues carry a word and a colour. Those that seldom or
never run are faint.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Final

from msgspec import Struct

from lualens.compiler.bytecode import Instruction, Op, Prototype, all_functions
from lualens.compiler.explanations import Explainer, constant_term, short_name
from lualens.compiler.listing import operands
from lualens.compiler.sentences import Explanation, Term, sentence, term_text
from lualens.messages import listed, message, plural, template
from lualens.observe.values import chunk_label
from lualens_kernel.render import markup
from lualens_kernel.render.cards import Card, Diagram, Page, Row, Span
from lualens_kernel.render.markup import CODE, FAINT, LINE_NUMBER, RULE, element, table_cell
from lualens_kernel.render.theme import LIGHT, escape, visible
from lualens_kernel.views.annotated import FunctionName, SourceLine, readable, source_lines

MOST_INSTRUCTIONS: Final = 400
_MOST_ENTRIES: Final = 30
_EFFECTS: Final = {
    "": ("", ""),
    "capture": (template("captures"), "open"),
    "close": (template("closes"), "closed"),
    "close_later": (template("will close"), "closed"),
    "upvalue": (template("upvalue"), "closure"),
}
_SELDOM_RUN: Final = (Op.MMBIN, Op.MMBINI, Op.MMBINK, Op.EXTRAARG)


class Step(Struct, frozen=True, omit_defaults=True):
    number: int
    operands: str  # as luac lists them
    explanation: Explanation
    effect: str = ""  # on upvalues: a key of `_EFFECTS`


class Group(Struct, frozen=True):
    """Instructions in a row that come from one source line."""

    line: int  # 0 in a stripped chunk
    source: str
    steps: list[Step]


class Local(Struct, frozen=True):
    name: str
    register: int
    first: int  # the numbers of the instructions that it lives through
    last: int


class Upvalue(Struct, frozen=True):
    name: str
    in_stack: bool
    position: int


class Function(Struct, frozen=True):
    name: FunctionName
    chunk: str
    parameter_count: int
    is_vararg: bool
    base: int  # earlier cells' locals lie below this register
    register_count: int
    groups: list[Group]
    locals: list[Local]  # these three are cut short
    upvalues: list[Upvalue]
    constants: list[Term]
    local_count: int
    upvalue_count: int
    constant_count: int


class Facts(Struct, frozen=True):
    functions: list[Function]  # as far as the first MOST_INSTRUCTIONS go
    function_count: int
    instruction_count: int
    is_lua_54: bool


def facts_of(prototype: Prototype) -> Facts:
    """A function and those nested in it."""
    functions = list(all_functions(prototype))
    lines = source_lines(prototype.chunk_text or "")
    shown, total = [], 0
    for function in functions:
        if total < MOST_INSTRUCTIONS:
            shown.append(_function(function, list(_groups(function, lines, total))))
        total += len(function.code)
    return Facts(shown, len(functions), total, prototype.dialect.language.loop_variable_is_copy)


def _function(function: Prototype, groups: list[Group]) -> Function:
    base = function.cell.base if function.cell else 0
    own = [local for local in function.locals if local.start_pc or function.cell is None]
    return Function(
        FunctionName.of(function),
        chunk_label(function.chunk_name),
        function.parameter_count,
        function.is_vararg,
        base,
        function.register_count - base,
        groups,
        [
            Local(short_name(local.name), local.register, local.start_pc + 1, local.end_pc)
            for local in own[:_MOST_ENTRIES]
        ],
        [
            Upvalue(short_name(name or "?"), bool(in_stack), position)
            for name, in_stack, position in function.upvalues[:_MOST_ENTRIES]
        ],
        [constant_term(value, function.dialect) for value in function.constants[:_MOST_ENTRIES]],
        len(own),
        len(function.upvalues),
        len(function.constants),
    )


def _groups(function: Prototype, lines: list[SourceLine], shown: int) -> Iterator[Group]:
    def text_of(line: int) -> str:
        if not (function.chunk_text and line):
            return ""
        start, end, is_cut = lines[line - 1]
        return readable(function.chunk_text[start:end]).strip() + "…" * is_cut

    explainer = Explainer(function)
    pcs = range(min(len(function.code), MOST_INSTRUCTIONS - shown))
    for line, run in groupby(pcs, key=lambda pc: function.lines[pc] if function.lines else 0):
        steps = []
        for pc in run:
            explanation = explainer.explain(pc)
            effect = _effect(function, function.code[pc]) if explanation.can_run else ""
            steps.append(Step(pc + 1, operands(function, pc), explanation, effect))
        source, first = text_of(line), function.code[steps[0].number - 1]
        # A CLOSURE has the line of its function's `end`, which alone would say nothing.
        opening = function.children[first.b].line_defined if first.op is Op.CLOSURE else line
        if source and opening != line:
            source = f"{text_of(opening)} … {source}"
        yield Group(line, source, steps)


def _effect(function: Prototype, instruction: Instruction) -> str:
    op, cell = instruction.op, function.cell
    if op is Op.CLOSURE:
        upvalues = function.children[instruction.b].upvalues
        return "capture" if any(upvalue.in_stack for upvalue in upvalues) else ""
    if op in (Op.RETURN, Op.TAILCALL):
        # The return of a cell leaves its top-level locals open.
        is_closing = cell is None or any(local.attribute == "close" for local in cell.declared)
        return "close" if instruction.k and is_closing else ""
    if op in (Op.GETTABUP, Op.SETTABUP):
        name = function.upvalues[instruction.b if op is Op.GETTABUP else instruction.a].name
        return "" if name == "_ENV" else "upvalue"
    if op in (Op.GETUPVAL, Op.SETUPVAL):
        return "upvalue"
    return {Op.CLOSE: "close", Op.TBC: "close_later"}.get(op, "")


def draw(facts: Facts) -> Page:
    notes = [message("R is a register: a slot in the function's stack frame.")]
    if facts.is_lua_54:
        notes.append(
            message("Lua 5.4 code runs on Lua 5.5's instructions here, so luac 5.4 will differ.")
        )
    shown = sum(len(group.steps) for function in facts.functions for group in function.groups)
    if (rest := facts.instruction_count - shown) > 0:
        notes += [
            plural("{count} instruction left out.", "{count} instructions left out.", rest),
            message(
                "`%bytecode NAME` shows one function, and `lualens bytecode FILE` all of a script."
            ),
        ]
    functions = plural("{count} function", "{count} functions", facts.function_count)
    instructions = plural("{count} instruction", "{count} instructions", facts.instruction_count)
    title, summary = message("Bytecode"), f"{functions}, {instructions}"
    rows = tuple(row for function in facts.functions for row in _rows(function))
    card = Card("listing", "plain", "", message("listing"), rows)
    diagram = Diagram("bytecode", title, summary, (card,), notes=tuple(map(Span, notes)))
    text = [f"{title}: {summary}"]
    for row in rows:
        margin = f"{row.lead:>7}  " if row.lead else "  "
        text += ["", row.text] if row.tone == "plain" else [margin + row.text]
    html = markup.page(diagram, "".join(map(_html, facts.functions)))
    return Page(diagram, "\n".join(map(visible, [*text, "", *notes])), html)


def _detail(function: Function) -> str:
    place = f"{function.chunk}:{function.name.line}" if function.name.line else function.chunk
    count = function.parameter_count
    parameters = (
        plural("{count} parameter plus varargs", "{count} parameters plus varargs", count)
        if function.is_vararg
        else plural("{count} parameter", "{count} parameters", count)
    )
    registers = plural("{count} register", "{count} registers", function.register_count)
    return f"{place}, {parameters}, {registers}"


def _tables(function: Function) -> Iterator[tuple[str, str]]:
    variables = [
        f"R{local.register} {local.name} "
        f"[{f'{local.first}–{local.last}' if local.last >= local.first else message('none')}]"
        for local in function.locals
    ]
    upvalues = []
    for place, upvalue in enumerate(function.upvalues):
        slot = f"{'R' if upvalue.in_stack else 'U'}{upvalue.position}"
        is_nested = function.name.line > 0
        origin = message("parent's {slot}", slot=slot) if is_nested else message("the globals")
        upvalues.append(f"U{place} {upvalue.name} ← {origin}")
    constants = [f"K{place} {term_text(term)}" for place, term in enumerate(function.constants)]
    if base := function.base:
        yield message("earlier cells"), message("their locals lie below R{base}", base=base)
    for heading, entries, total in (
        (message("locals [instructions]"), variables, function.local_count),
        (message("upvalues"), upvalues, function.upvalue_count),
        (message("constants"), constants, function.constant_count),
    ):
        if entries:
            yield heading, listed(entries, _MOST_ENTRIES, total)


def _rows(function: Function) -> Iterator[Row]:
    yield Row(f"{function.name} ({_detail(function)})", tone="plain", style="heading")
    for group in function.groups:
        if group.line:
            line = message("line {number}", number=group.line)
            yield Row(f"{line}: {group.source}" if group.source else line, style="heading")
        for step in group.steps:
            tag, tone = _EFFECTS[step.effect]
            code = f"{step.explanation.opcode:<10} {step.operands:<10} "
            words = (tag and f"[{message(tag)}] ") + sentence(step.explanation)
            spans = (Span(code), Span(words, "faint"))
            yield Row(code + words, str(step.number), tone=tone, spans=spans)
    yield from (Row(f"{name}: {entries}", style="prose") for name, entries in _tables(function))


def _html(function: Function) -> str:
    rows = []
    for group in function.groups:
        margin = [
            table_cell(str(group.line or ""), RULE + LINE_NUMBER, rowspan=len(group.steps)),
            table_cell(escape(group.source), RULE + CODE + "width:27%", rowspan=len(group.steps)),
        ]
        for step in group.steps:
            rows.append([*margin, *_cells(step, RULE if margin else "")])
            margin = []
    band = f"background-color:{LIGHT.tones['plain'].fill};padding:3px 6px;margin-top:10px"
    heading = element("div", band, markup.titled(str(function.name), _detail(function)))
    tables = (
        element("div", RULE + "padding:2px 6px", markup.titled(name, entries, CODE))
        for name, entries in _tables(function)
    )
    return heading + markup.table(rows) + "".join(tables)


def _cells(step: Step, style: str) -> list[str]:
    explanation, (tag, tone) = step.explanation, _EFFECTS[step.effect]
    opcode, words = escape(f"{explanation.opcode:<10}"), escape(sentence(explanation))
    if Op[explanation.opcode] in _SELDOM_RUN or not explanation.can_run:
        style += FAINT
    else:
        opcode = f"<b>{opcode}</b>"
    if tag:
        style += f"background-color:{LIGHT.tones[tone].fill};"
        words = f"{markup.chip(message(tag), tone)} {words}"
    return [
        table_cell(str(step.number), style + LINE_NUMBER),
        table_cell(f"{opcode} {escape(step.operands)}", style + CODE + "white-space:pre;width:20%"),
        table_cell(words, style),
    ]
