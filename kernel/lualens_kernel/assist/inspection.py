"""Shift-Tab and `name?`: the manual for a library function, and the source of the user's own."""

import re
from itertools import takewhile
from textwrap import dedent, indent

from lualens.messages import listed, message
from lualens.observe import paths
from lualens.observe.values import chunk_label, entry_count
from lualens.scalars import Value, to_text
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.values import address, type_name
from lualens_kernel.assist import manual
from lualens_kernel.assist.cursor import value_ending
from lualens_kernel.errors import UsageError
from lualens_kernel.session import cell_parser
from lualens_kernel.session.inference import Definition
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.session.session import Session
from lualens_kernel.session.tokens import (
    Nesting,
    Token,
    code_tokens,
    expression_ending,
    expression_start,
)

SOURCE_LINES = 30
MAX_SOURCE = 50_000
MOST_BRACKETS = 10


def inspect_at(session: Session, code: str, cursor: int, *, in_full: bool) -> str | None:
    """Help for the call that the cursor is in, and then for the name at the cursor."""
    rest_of_word = re.match(r"%*\w*", code[cursor:], re.ASCII)
    end = cursor + (rest_of_word.end() if rest_of_word else 0)
    before = code[:end]
    if magic := re.fullmatch(r"\s*(%%?\w+)\s*", before[before.rfind("\n") + 1 :]):
        return _magic_help(session, magic[1])
    pieces = list(cell_parser.split(before))
    if pieces and isinstance(last := pieces[-1], cell_parser.MagicLine):
        before, whole = last.arguments, ""
    else:
        before, whole = cell_parser.without_magics(before), cell_parser.without_magics(code)
    tokens = code_tokens(before)
    at_cursor = _help_for(session, tokens, before, whole, in_full)
    is_called = tokens and tokens[-1].kind == "name" and re.match(r" *[({'\"]", code[end:])
    callee = [] if at_cursor and is_called else _callee(tokens)
    of_call = _help_for(session, callee, before, whole, in_full)
    if of_call and tokens[-1].kind != "name":
        return of_call
    return "\n\n".join(filter(None, (of_call, at_cursor))) or None


def _callee(tokens: list[Token]) -> list[Token]:
    """The tokens before the arguments that are still open, if no block has begun in them."""
    nesting = Nesting()
    for token in tokens:
        nesting.follow(token)
    unfinished = [token for token in tokens[-1:] if token.kind == "string"]
    for opener in reversed([*nesting.open, *unfinished][-MOST_BRACKETS:]):
        if opener.kind == "keyword":
            break
        earlier = tokens[: tokens.index(opener)]
        if opener.text != "[" and earlier[expression_start(earlier) :]:
            return earlier
    return []


def explain(session: Session, subject: str, *, in_full: bool) -> str:
    """Help for something named outright: a magic, or a path such as `string.rep`."""
    tokens = [] if subject.startswith("%") else code_tokens(subject)
    text = _help_for(session, tokens, subject, "", in_full) or manual.page(subject)
    if text := text or _magic_help(session, subject):
        return text
    if subject.startswith("%"):
        raise session.magics.unknown(subject)
    raise UsageError(f"there is no help for '{subject}': it is not a variable, field or magic")


def _magic_help(session: Session, spelling: str) -> str | None:
    matching = [
        magic
        for magic in session.magics.all()
        if spelling in (magic.spelling, magic.spelling.lstrip("%"))
    ]
    return "\n\n".join(f"{m.usage}\n{indent(m.description, '    ')}" for m in matching) or None


def _help_for(
    session: Session, tokens: list[Token], before: str, whole: str, in_full: bool
) -> str | None:
    """For the expression that ends `tokens`."""
    if not (spelled := expression_ending(tokens)):
        return None
    inference, inferred = value_ending(session, tokens, before, whole)
    value, definition = inferred.live, inferred.definition
    if definition is not None and not _is_compiled_from(value, definition):
        return _definition_help(definition, in_full)
    if value is not None:
        return _value_help(session, value, spelled, in_full)
    if page := manual.page(inferred.library_name.replace("cjson.safe", "cjson")):
        return page
    if inferred.kind:
        fields = inference.fields(inferred) if inferred.kind == "table" else {}
        return "\n    ".join(filter(None, [f"{spelled}: {inferred.kind}", listed([*fields], 20)]))
    return f"{spelled}: nil" if spelled in session.notebook.variables() else None


def _value_help(session: Session, value: Value, spelled: str, in_full: bool) -> str | None:
    if type(value) is Closure:
        return _closure_help(session, value, in_full)
    if name := _library_name(session, value, spelled):
        return manual.page(name)
    text = PrettyPrinter(session.vm, allowance=1000 if in_full else 40).result(value)
    if type(value) is Table:
        return f"{spelled}: table {address(value)}, {entry_count(value):,} entries\n{text}"
    return f"{spelled}: {type_name(value)}\n{text}"


def _library_name(session: Session, value: Value, spelled: str) -> str | None:
    """The manual's name for a value, whatever the user has come to call it."""
    has_identity = hasattr(value, "id")
    for name in manual.entries() if has_identity else {spelled} & manual.entries().keys():
        spellings = name, name.replace("cjson.", "cjson.safe.")
        if any(_library_value(session, spelling) is value for spelling in spellings):
            return name
    return None


def _library_value(session: Session, name: str) -> Value:
    vm = session.vm
    owner, _, member = name.replace("file:", "io.stdout.").partition(".")
    if member.startswith("safe."):
        owner, _, member = name.rpartition(".")
    value = vm.loaded.get(owner)
    if value is None and session.is_standard_global(owner, vm.globals.get(owner)):
        value = vm.globals.get(owner)
    for key in filter(None, member.split(".")):
        value = paths.fields(vm, value, key).get(key)
    return value


def _closure_help(session: Session, closure: Closure, in_full: bool) -> str:
    prototype = closure.prototype
    parameters = [local.name for local in prototype.locals[: prototype.parameter_count]]
    signature = ", ".join(parameters + ["..."] * prototype.is_vararg)
    place = f"{chunk_label(prototype.chunk_name)}:{prototype.line_defined}"
    lines = [f"function {prototype.name or ''}({signature})", f"    defined at {place}"]
    for descriptor, upvalue in zip(prototype.upvalues, closure.upvalues, strict=True):
        if upvalue.value is not session.vm.globals or descriptor.name != "_ENV":
            state = "open" if upvalue.closed_by is None else "closed"
            value = PrettyPrinter(session.vm, allowance=20).brief(upvalue.value)
            lines.append(f"    upvalue {descriptor.name or '?'} = {value}  ({state})")
    if prototype.chunk_text:
        lines += ["", *_source_with_comments(prototype.chunk_text, *prototype.span, in_full)]
    return "\n".join(lines)


def _is_compiled_from(value: Value, definition: Definition) -> bool:
    """The function has not been edited since it was made."""
    if type(value) is not Closure or not value.prototype.chunk_text:
        return False
    compiled = value.prototype.chunk_text[slice(*value.prototype.span)]
    return bool(compiled == definition.source[slice(*definition.span)])


def _definition_help(definition: Definition, in_full: bool) -> str:
    heading = f"function {definition.name}({', '.join(definition.parameters)})"
    source = _source_with_comments(definition.source, *definition.span, in_full)
    return "\n".join([heading, f"    {message('as written in this cell')}", "", *source])


def _source_with_comments(text: str, start: int, end: int, in_full: bool) -> list[str]:
    """A function from the start of its first line, after the comment lines just above it."""
    line_start = max(text.rfind("\n", 0, start) + 1, start - 200)
    above = text[max(line_start - MAX_SOURCE, 0) : line_start].splitlines()
    comments = list(takewhile(lambda line: line.lstrip().startswith("--"), reversed(above)))
    source = "\n".join([*reversed(comments), text[line_start : min(end, start + MAX_SOURCE)]])
    lines = dedent(to_text(source)).splitlines()
    if not in_full and len(lines) > SOURCE_LINES:
        lines[SOURCE_LINES:] = [f"... {len(lines) - SOURCE_LINES} more lines; ?? shows all"]
    return lines
