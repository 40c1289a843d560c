"""Shift-Tab and `name?`: the manual for a library function, and the source of the user's own."""

import re
from itertools import takewhile
from textwrap import dedent, indent

from lualens.observe import paths
from lualens.observe.values import entry_count
from lualens.scalars import Value, to_text
from lualens.syntax.errors import short_source
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.values import address, type_name
from lualens_kernel.assist import manual
from lualens_kernel.errors import UsageError
from lualens_kernel.session import cell_parser
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.session.session import Session
from lualens_kernel.session.tokens import Nesting, code_tokens, path_ending

SOURCE_LINES = 30
MAX_SOURCE = 50_000


def inspect_at(session: Session, code: str, cursor: int, *, in_full: bool) -> str | None:
    """Help for the name at the cursor, or else for the call that the cursor is in."""
    rest_of_word = re.match(r"%*\w*", code[cursor:], re.ASCII)
    before = code[:cursor] + (rest_of_word[0] if rest_of_word else "")
    if magic := re.fullmatch(r"\s*(%%?\w+)\s*", before[before.rfind("\n") + 1 :]):
        return _magic_help(session, magic[1])
    pieces = list(cell_parser.split(before))
    last = pieces[-1] if pieces else cell_parser.Code("", 1)
    tokens = code_tokens(last.text if isinstance(last, cell_parser.Code) else last.arguments)
    nesting = Nesting()
    for token in tokens:
        nesting.follow(token)
    calls = [tokens.index(token) for token in nesting.open[::-1][:5] if token.text == "("]
    for end in (len(tokens), *calls):
        path = path_ending(tokens[:end])
        if path and (text := _help_for(session, path, in_full)):
            return text
    return None


def explain(session: Session, subject: str, *, in_full: bool) -> str:
    """Help for something named outright: a magic, or a path such as `string.rep`."""
    path = None if subject.startswith("%") else path_ending(code_tokens(subject))
    text = (path and _help_for(session, path, in_full)) or manual.page(subject)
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


def _help_for(session: Session, spelled: str, in_full: bool) -> str | None:
    value = session.paths.value_at(spelled)
    if value is None:
        if spelled in session.notebook.variables():
            return f"{spelled}: nil"
        return manual.page(spelled) if spelled.partition(".")[0] in ("lualens", "_ENV") else None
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
        if _library_value(session, name) is value:
            return name
    return None


def _library_value(session: Session, name: str) -> Value:
    vm = session.vm
    owner, _, member = name.replace("file:", "io.stdout.").partition(".")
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
    place = f"{to_text(short_source(prototype.chunk_name))}:{prototype.line_defined}"
    lines = [f"function {prototype.name or ''}({signature})", f"    defined at {place}"]
    for descriptor, upvalue in zip(prototype.upvalues, closure.upvalues, strict=True):
        if upvalue.value is not session.vm.globals or descriptor.name != "_ENV":
            state = "open" if upvalue.closed_by is None else "closed"
            value = PrettyPrinter(session.vm, allowance=20).brief(upvalue.value)
            lines.append(f"    upvalue {descriptor.name or '?'} = {value}  ({state})")
    if prototype.chunk_text:
        source = _source_with_comments(prototype.chunk_text, *prototype.span)
        if not in_full and len(source) > SOURCE_LINES:
            source[SOURCE_LINES:] = [f"... {len(source) - SOURCE_LINES} more lines; ?? shows all"]
        lines += ["", *source]
    return "\n".join(lines)


def _source_with_comments(text: str, start: int, end: int) -> list[str]:
    """A function from the start of its first line, after the comment lines just above it."""
    line_start = max(text.rfind("\n", 0, start) + 1, start - 200)
    above = text[max(line_start - MAX_SOURCE, 0) : line_start].splitlines()
    comments = list(takewhile(lambda line: line.lstrip().startswith("--"), reversed(above)))
    source = "\n".join([*reversed(comments), text[line_start : min(end, start + MAX_SOURCE)]])
    return dedent(to_text(source)).splitlines()
