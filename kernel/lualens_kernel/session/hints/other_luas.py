"""Today's spelling for code that was written for Lua 5.1, LuaJIT, Luau or the other dialect."""

import re

from lualens.messages import message, template
from lualens.syntax.errors import Fault
from lualens_kernel.session.hints.context import Context
from lualens_kernel.session.tokens import code_tokens

_SET_ENVIRONMENT = template(
    "{name} is from Lua 5.1. Pass the environment to load(code, name, 't', env), or write "
    "'local _ENV = env' where it should begin."
)
_GET_ENVIRONMENT = template(
    "{name} is from Lua 5.1. The environment of the running code is now the variable _ENV."
)
_REMOVED = template("{name} is from an older Lua. Write {spelling}")
_LUAU = template("{name} is from Luau. In Lua, write {spelling}")
_FOREIGN = template("Lua has no {name}. Write {spelling}")
_BITS = template(
    "{name} is from LuaJIT, Luau or Lua 5.2. Write {spelling}. These operators work on 64 bits, "
    "and x & 0xFFFFFFFF keeps the low 32."
)

# By a function's name: the message, and the Lua to write instead.
_FUNCTIONS = {
    "setfenv": (_SET_ENVIRONMENT, ""),
    "debug.setfenv": (_SET_ENVIRONMENT, ""),
    "getfenv": (_GET_ENVIRONMENT, ""),
    "debug.getfenv": (_GET_ENVIRONMENT, ""),
    "module": (
        template(
            "{name} is from Lua 5.1. Begin the file with 'local M = {{}}', define its functions "
            "in M, and end it with 'return M'."
        ),
        "",
    ),
    "unpack": (_REMOVED, "table.unpack(t)"),
    "loadstring": (_REMOVED, "load(code)"),
    "gcinfo": (_REMOVED, 'collectgarbage("count")'),
    "getn": (_REMOVED, "#t"),
    "table.getn": (_REMOVED, "#t"),
    "table.foreach": (_REMOVED, "for k, v in pairs(t) do f(k, v) end"),
    "table.foreachi": (_REMOVED, "for i, v in ipairs(t) do f(i, v) end"),
    "string.gfind": (_REMOVED, "string.gmatch(s, pattern)"),
    "math.mod": (_REMOVED, "math.fmod(x, y)"),
    "math.pow": (_REMOVED, "x ^ y"),
    "math.atan2": (_REMOVED, "math.atan(y, x)"),
    "math.log10": (_REMOVED, "math.log(x, 10)"),
    "math.cosh": (_REMOVED, "(math.exp(x) + math.exp(-x)) / 2"),
    "math.sinh": (_REMOVED, "(math.exp(x) - math.exp(-x)) / 2"),
    "math.tanh": (_REMOVED, "1 - 2 / (math.exp(2 * x) + 1)"),
    "typeof": (_LUAU, "type(value)"),
    "math.clamp": (_LUAU, "math.max(low, math.min(x, high))"),
    "table.create": (template("{name} is new in Lua 5.5. In 5.4, write {spelling}"), "{}"),
    "len": (_FOREIGN, "#value"),
    "str": (_FOREIGN, "tostring(value)"),
    "input": (_FOREIGN, "io.read()"),
    "exit": (_FOREIGN, "os.exit()"),
}
BIT_LIBRARIES = ("bit", "bit32")
_BIT_OPERATORS = {
    "band": "a & b",
    "bor": "a | b",
    "bxor": "a ~ b",
    "bnot": "~a",
    "lshift": "a << n",
    "rshift": "a >> n",
    "arshift": "a // (1 << n)",
    "btest": "a & b ~= 0",
    "tohex": '("%08x"):format(a)',
}
_OTHER_BIT_FUNCTIONS = ("tobit", "rol", "ror", "bswap", "lrotate", "rrotate", "extract", "replace")

# These are matched against the tokens before a fault, with a space after each.
_NAMES = r"(?:\w+ , )*(?:\w+|\.\.\.) "
_FUNCTION = r"\bfunction (?:\w+ (?:[.:] \w+ )*)?"
_BEFORE_A_TYPE = re.compile(
    rf"(?:\b(?:local|for) {_NAMES}|{_FUNCTION}\( (?:{_NAMES}|(?:{_NAMES})?\) ))$"
)
_TYPE = re.compile(r": *(?:[{(]|\.\.\.|(?!(?:return|local|if|for|while)\b)\w++(?! *[(\"']))")


def for_missing_function(name: str) -> str:
    """`name` is spelt as in the manual, such as `table.getn`."""
    if name not in _FUNCTIONS:
        return ""
    text, spelling = _FUNCTIONS[name]
    return message(text, name=name, spelling=spelling)


def for_bit_library(library: str) -> str:
    return message(_BITS, name=library, spelling="a & b, a | b, a ~ b, ~a, a << n, a >> n")


def for_bit_function(library: str, function: str) -> str:
    if function in _BIT_OPERATORS:
        return message(_BITS, name=f"{library}.{function}", spelling=_BIT_OPERATORS[function])
    return for_bit_library(library) if function in _OTHER_BIT_FUNCTIONS else ""


def for_loop_variable(name: str, context: Context) -> str:
    if context.is_notebook:
        return message(
            "in Lua 5.5 the first variable of a 'for' is read-only. To change it, begin the loop's "
            "body with 'local {name} = {name}', which makes a copy. To run code for an earlier Lua "
            "as it is, choose the kernel Lua 5.4 (lualens).",
            name=name,
        )
    return message(
        "in Lua 5.5 the first variable of a 'for' is read-only. To change it, begin the loop's "
        "body with 'local {name} = {name}', which makes a copy. To run code for an earlier Lua "
        "as it is, use lualens run --lua 5.4.",
        name=name,
    )


def for_syntax(fault: Fault, context: Context) -> str:
    earlier = "".join(f"{token.text} " for token in code_tokens(fault.before)[-40:])
    before, after = fault.before.rpartition("\n")[2], fault.after
    if (
        (_TYPE.match(after) and _BEFORE_A_TYPE.search(earlier))
        or (re.match(r"<[\w, .]+>\(", after) and re.search(rf"{_FUNCTION}$", earlier))
        or ("'::' expected" in fault.message and re.search(r"= .*[\w)}\]\"'] :: \w+ $", earlier))
        or (re.search(r"[(,=] [\w.]+ $", earlier) and re.match(r":: *\w+ *[,)]", after))
    ):
        return message(
            "type annotations are from Luau or Teal. Lua has none: delete this one, as in "
            "'local n = 1' and 'function f(a, b)'."
        )
    if re.match(r"\s*(export +)?type +\w+ *(<.*>)? *=", before + after):
        return message("type declarations are from Luau or Teal. Lua has none: delete this one.")
    if re.match(r"`.*`", after):
        return message("strings in backticks are from Luau. In Lua, use string.format or ..")
    if re.match(r"if\b.*\bthen\b.*\belse\b(?!.*\bend\b)", after) and before.strip():
        return message(
            "'if' as an expression is from Luau. In Lua, write 'condition and a or b', or an "
            "'if' statement where a may be false or nil."
        )
    if re.match(r"(0x[\da-f]+|\d+)u?ll\b", after, re.IGNORECASE):
        return message("LL and ULL are from LuaJIT. Lua's integers have 64 bits without them.")
    if not context.vm.dialect.language.has_global_declarations and (
        (before.split()[-1:] == ["global"] and re.match(r"[A-Za-z_*<]", after))
        or (re.search(rf"{_FUNCTION}\( (\w+ , )*\.\.\. $", earlier) and re.match(r"\w+ *\)", after))
    ):
        if context.is_notebook:
            return message("this syntax is new in Lua 5.5: choose the kernel Lua 5.5 (lualens)")
        return message("this syntax is new in Lua 5.5: use lualens run --lua 5.5")
    return ""
