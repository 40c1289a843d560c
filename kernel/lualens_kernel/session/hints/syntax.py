"""Hints for code that does not compile."""

import re
import unicodedata

from lualens.messages import message, template
from lualens.scalars import to_text
from lualens.syntax.errors import Fault
from lualens_kernel.session.hints import other_luas
from lualens_kernel.session.hints.context import Context
from lualens_kernel.session.hints.magics import for_misplaced_magic, magic_starting
from lualens_kernel.session.tokens import code_tokens

_COMPOUND = re.compile(
    r"([A-Za-z_][\w.\[\]]*) *(\.\.|//|[-+*/%^])=(?!=) *(.*?) *(?:$|\b(?:end|else|elseif)\b|--|;)"
)
_SYMBOLS = "!&|*+/="
_OPERATORS = {
    "!=": template("Lua writes 'not equal' as ~="),
    "!==": template("Lua writes 'not equal' as ~="),
    "&&": template("Lua writes && as 'and'"),
    "||": template("Lua writes || as 'or'"),
    "**": template("Lua writes a power with ^"),
    "++": template("Lua has no ++: write x = x + 1"),
    "/*": template("a Lua comment starts with --, or is enclosed in --[[ and ]]"),
    "/**": template("a Lua comment starts with --, or is enclosed in --[[ and ]]"),
    "===": template("Lua compares with =="),
}
_FOREIGN_WORDS = {
    "elif": template("Lua spells it 'elseif'"),
    "elsif": template("Lua spells it 'elseif'"),
    "continue": template(
        "Lua has no 'continue': use 'goto continue', with ::continue:: ending the loop"
    ),
    "def": template("a function starts with 'function' and ends with 'end'"),
    "let": template("a variable is declared with 'local'"),
    "var": template("a variable is declared with 'local'"),
    "import": template('a module is loaded with: local name = require "name"'),
}
_QUOTES = "‘’“”„‚«»"


def for_syntax_error(fault: Fault, context: Context) -> str:
    if fault.loop_variable:
        return other_luas.for_loop_variable(fault.loop_variable, context)
    before, after = fault.before.rpartition("\n")[2], fault.after
    if after[:1] > "\x7f":
        return _for_character(to_text(after)[0])
    if _follows_magic(fault, context):
        return for_misplaced_magic(context)
    return (
        _for_operators(fault, before, context)
        or other_luas.for_syntax(fault, context)
        or _for_foreign_word(fault)
    )


def _follows_magic(fault: Fault, context: Context) -> bool:
    """After an expression `%gc step` is a remainder and a name, and fails at the next word."""
    *earlier, last = fault.before.split("\n")
    if not last.strip() and magic_starting(fault.after):
        return True
    if not last.strip():
        last = next((line for line in reversed(earlier) if line.strip()), "")
        return magic_starting(last) in context.magics and len(code_tokens(last)) > 2
    return magic_starting(last + fault.after) in context.magics


def _for_operators(fault: Fault, before: str, context: Context) -> str:
    after = fault.after
    line = before + after
    for compound in _COMPOUND.finditer(line):
        if compound.start(2) <= len(before) < compound.start(3):
            target, operator, operand = map(to_text, compound.groups())
            return message(
                "Lua has no {operator}=: write {target} = {target} {operator} {operand}",
                target=target,
                operator=operator,
                operand=f"({operand})" if len(code_tokens(operand)) > 1 else operand,
            )
    symbols = line[len(before.rstrip(_SYMBOLS)) : len(line) - len(after.lstrip(_SYMBOLS))]
    if symbols in _OPERATORS and after[:1] in _SYMBOLS:
        return message(_OPERATORS[symbols])
    if after.startswith("!") and before.strip():
        return message("Lua writes ! as 'not'")
    if after.startswith("!") and context.is_notebook:
        return message("os.execute runs a shell command")
    if line.lstrip().startswith(("//", "# ")):
        return message("a Lua comment starts with --")
    is_condition = re.search(r"'(then|do)' expected", fault.message)
    if after.startswith("=") and is_condition and not re.search(r"\bfor\b", before):
        return message("= assigns; to compare, write ==")
    return ""


def _for_foreign_word(fault: Fault) -> str:
    """Lua takes such a word for a variable that starts a statement, and stops at the next one."""
    earlier = [token.text for token in code_tokens(fault.before)]
    line = [token.text for token in code_tokens(fault.before.rpartition("\n")[2])]
    if line[:2] in (["elif", "("], ["elsif", "("]) and fault.after.startswith("then"):
        return message(_FOREIGN_WORDS[line[0]])
    *_, previous, word = "", "", *earlier
    is_statement = "syntax error" in fault.message
    if word not in _FOREIGN_WORDS or previous in (".", ":", ",") or not is_statement:
        return ""
    is_followed_by_word = line and re.match(r"[A-Za-z_#]", fault.after)
    if word == "continue":
        is_evident = bool(re.match(r"[A-Za-z_;]|::|$", fault.after))
    else:
        is_evident = bool(is_followed_by_word) and not re.match(r"(end|then|do)\b", fault.after)
    return message(_FOREIGN_WORDS[word]) if is_evident else ""


def _for_character(character: str) -> str:
    name = f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()
    if character in _QUOTES:
        text = template(
            "{character} is a curly quote, as pasted from a page. Lua needs a straight \" or '"
        )
    elif unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Cc"):
        text = template(
            "there is an invisible character here ({name}). Delete it or type a plain space."
        )
    elif character == "\N{REPLACEMENT CHARACTER}":
        text = template("this text is in another encoding, such as UTF-16. Save it as UTF-8.")
    elif character in "–—−":
        text = template(
            "{character} is not the minus sign that Lua reads ({name}). Type - in its place."
        )
    else:
        text = template(
            "outside strings and comments Lua reads only ASCII, and {character} is {name}"
        )
    return message(text, character=character, name=name)
