"""A sentence of advice for the usual slips. Each is offered only when the evidence is plain."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from lualens.observe import paths
from lualens.scalars import to_text
from lualens.syntax.errors import LuaSyntaxError
from lualens_kernel.session.tokens import Token, code_tokens

if TYPE_CHECKING:
    from lualens_kernel.session.session import Session

_NIL_VARIABLE = re.compile(r"attempt to .* a nil value \((global|field|method) '(\w{1,100})'\)$")
_BLAMED_VARIABLE = re.compile(r"\((?:global|field|method|local|upvalue|constant) '(\w+)'\)$")
_COMPOUND = re.compile(r"([A-Za-z_][\w.\[\]]*) *(\.\.|//|[-+*/%^])=(?!=) *(.*?) *(?:$|\bend\b|--)")

_OPERATORS = {
    "!=": "Lua writes 'not equal' as ~=",
    "&&": "Lua writes && as 'and'",
    "||": "Lua writes || as 'or'",
    "**": "Lua writes a power with ^",
    "++": "Lua has no ++: write x = x + 1",
    "/*": "a Lua comment starts with --, or is enclosed in --[[ and ]]",
    "===": "Lua compares with ==",
}
_FOREIGN_WORDS = {
    "elif": "Lua spells it 'elseif'",
    "elsif": "Lua spells it 'elseif'",
    "continue": "Lua has no 'continue': use 'goto continue', with ::continue:: ending the loop",
    "def": "a function starts with 'function' and ends with 'end'",
    "let": "a variable is declared with 'local'",
    "var": "a variable is declared with 'local'",
    "import": 'a module is loaded with: local name = require "name"',
}
_MOVED = {
    "unpack": "table.unpack",
    "loadstring": "load",
    "len": "the # operator",
    "getn": "the # operator",
    "str": "tostring",
    "input": "io.read",
    "exit": "os.exit",
}
_QUOTES = "‘’“”„‚«»"


def for_syntax_error(error: LuaSyntaxError, source: str) -> str:
    if name := error.loop_variable:
        return (
            f"in Lua 5.5 the first variable of a 'for' is read-only. To change it, begin the "
            f"loop's body with 'local {name} = {name}', which makes a copy."
        )
    start = source.rfind("\n", 0, error.offset) + 1
    before = source[max(start, error.offset - 200) : error.offset]
    after = source[error.offset : error.offset + 200].partition("\n")[0]
    if after[:1] > "\x7f":
        return _for_character(to_text(after)[0])
    if not before.strip() and re.match(r"%%?[A-Za-z]", after):
        return (
            "a magic must follow complete code. To draw from inside a block or a function, "
            'call require("lualens").draw.'
        )
    line = before + after
    for compound in _COMPOUND.finditer(line):
        if compound.start() <= len(before) <= compound.start(3):
            target, operator, operand = map(to_text, compound.groups())
            operand = f"({operand})" if len(code_tokens(operand)) > 1 else operand
            return f"Lua has no {operator}=: write {target} = {target} {operator} {operand}"
    for operator, advice in _OPERATORS.items():
        if operator in line[max(len(before) - 2, 0) : len(before) + len(operator) + 1]:
            return advice
    if after.startswith("!"):
        return "Lua writes ! as 'not'" if before.strip() else "os.execute runs a shell command"
    if line.lstrip().startswith(("//", "# ")):
        return "a Lua comment starts with --"
    if after.startswith("=") and re.search(r"'(then|do)' expected", error.message):
        return "= assigns; to compare, write =="
    return _for_words(code_tokens(source[max(error.offset - 200, 0) : error.offset] + after))


def _for_words(nearby: list[Token]) -> str:
    for index, token in enumerate(nearby[:-1]):
        # A name straight before another word is not a variable in use.
        is_field = index > 0 and nearby[index - 1].text in (".", ":", "goto", "local", "=")
        if token.text in _FOREIGN_WORDS and not is_field:
            if nearby[index + 1].kind in ("name", "keyword"):
                return _FOREIGN_WORDS[token.text]
    return ""


def _for_character(character: str) -> str:
    name = f"U+{ord(character):04X} {unicodedata.name(character, 'control character').lower()}"
    if character in _QUOTES:
        return f"{character} is a curly quote, as pasted from a page. Lua needs a straight \" or '"
    if unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Cc"):
        return f"there is an invisible character here ({name}). Delete it or type a plain space."
    if character in "–—−":
        return f"{character} is not the minus sign that Lua reads ({name}). Type - in its place."
    return f"outside strings and comments Lua reads only ASCII, and {character} is {name}"


def culprit(message: str) -> str | None:
    """The variable that a run-time error blames."""
    blamed = _BLAMED_VARIABLE.search(message)
    return blamed[1] if blamed else None


def nil_variable(message: str) -> tuple[str, str] | None:
    """The kind and name of the global, field or method whose being nil caused a run-time error."""
    missing = _NIL_VARIABLE.search(message)
    return (missing[1], missing[2]) if missing else None


def for_error(message: str, session: Session, line: str) -> str:
    """`line` is the source of the line that failed."""
    if message == "not enough memory":
        limit = f"{session.vm.heap.limit / 2**20:,.0f} MB"
        return f"Lua's heap is limited to {limit}. Let some data go, or raise it: %limits memory 4G"
    if message.endswith("attempt to call a table value (for iterator 'for iterator')"):
        return "to loop over a table t, write 'in pairs(t)' or 'in ipairs(t)'"
    if message.endswith("attempt to add a 'string' with a 'string'"):
        return "Lua joins strings with .."
    if "attempt to call a" in message and line.lstrip().startswith(tuple("({'\"")):
        name = culprit(message)
        if name is None or name not in line:
            return (
                "Lua reads a line that starts with a bracket or a quote as a call of what ends "
                "the line above. To part them, begin this line with ;"
            )
    if (missing := nil_variable(message)) is None:
        return ""
    kind, name = missing
    if kind == "global":
        if name in _MOVED:
            return f"in this Lua, use {_MOVED[name]}"
        if name == "lualens":
            return 'first write: local lualens = require "lualens"'
        known: Iterable[str] = session.paths.visible()
    else:
        owners = re.findall(rf"([A-Za-z_][\w.]*)[.:]{name}\b", line[:10_000])
        if len(set(owners)) != 1:
            return ""
        known = paths.fields(session.vm, session.paths.value_at(owners[0]))
    others = [other for other in known if other != name]
    same_letters = [other for other in others if other.lower() == name.lower()]
    nearest = same_letters or get_close_matches(name, others, 1, cutoff=0.74)
    return f"did you mean '{nearest[0]}'?" if nearest else ""
