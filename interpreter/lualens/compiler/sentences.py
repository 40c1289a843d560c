"""What an instruction does, as facts that can be stored, and as a sentence in any language.

Notebooks keep these facts, so a kind, a variant or a part keeps its name once it is released.
"""

from typing import Final

from msgspec import Struct

from lualens.compiler.bytecode import Op
from lualens.compiler.instructions import FORMS
from lualens.messages import message, plural, template


class Term(Struct, frozen=True, omit_defaults=True):
    """One thing that a sentence speaks of."""

    kind: str  # a key of `_TERMS`
    text: str = ""  # a name, or Lua source
    number: int = 0
    last: int = 0


class Explanation(Struct, frozen=True, omit_defaults=True):
    opcode: str
    parts: dict[str, tuple[Term, ...]]  # for each field of the sentence
    variant: str = ""  # with the opcode, a key of `_VARIANTS`
    can_run: bool = True


_TERMS: Final = {
    "code": "{text}",
    "long_string": template("{text}... ({number} bytes)"),
    "register": "R{number}",
    "local": "R{number} ({text})",
    "range": template("R{number} to R{last}"),
    "open_range": template("everything from R{number} up"),
    "upvalue": template("upvalue {text}"),
    "function": template("function {text}"),
    "unnamed_function": template("function at line {number}"),
    "loop_state": template("the loop's state"),
    "more": template("{number} more"),
}
# Where the operands call for another sentence than the opcode's own in `FORMS`.
_VARIANTS: Final = {
    (Op.GETTABUP, "global"): template("read global {c} (a field of upvalue _ENV) into {a}"),
    (Op.SETTABUP, "global"): template("set global {b} (a field of upvalue _ENV) to {c}"),
    (Op.TEST, "truthy"): template("take the next jump if {a} is neither nil nor false"),
    (Op.TESTSET, "truthy"): template(
        "if {b} is neither nil nor false, copy it into {a} and take the next jump"
    ),
    (Op.CALL, "none"): template("call {function} with {inputs}; keep no result"),
    (Op.CALL, "all"): template("call {function} with {inputs}; keep every value, from {lowest} up"),
    (Op.VARARG, "none"): template("fetch ...; keep no result"),
    (Op.VARARG, "all"): template("fetch ...; keep every value, from {lowest} up"),
    (Op.RETURN, "closing"): template(
        "close this call's upvalues and <close> values, and return {inputs}"
    ),
    (Op.RETURN, "closing_cell"): template(
        "close all but the locals that later cells keep, and return {inputs}"
    ),
    (Op.TAILCALL, "closing"): template(
        "close this call's upvalues and <close> values, "
        "and hand this frame over to a call of {a} with {inputs}"
    ),
    (Op.TAILCALL, "closing_cell"): template(
        "close all but the locals that later cells keep, "
        "and hand this frame over to a call of {a} with {inputs}"
    ),
    (Op.CLOSURE, "captured"): template("make a closure of {b} in {a}; it captures {captured}"),
    (Op.CLOSURE, "shared"): template("make a closure of {b} in {a}; it shares {shared}"),
    (Op.CLOSURE, "both"): template(
        "make a closure of {b} in {a}; it captures {captured} and shares {shared}"
    ),
    (Op.CLOSE, "named"): template(
        "close the upvalues and <close> values from {lowest} up, as the scope of {leaving} ends"
    ),
    (Op.CLOSE, "spare"): template("a spare, in case the jump above had to close something"),
    (Op.VARARGPREP, "table"): template(
        "set the extra arguments aside as ..., in a new table in {vararg_table}"
    ),
    (Op.KEEP, "none"): template("notebook only: keep no local for later cells"),
}


def template_for(op: Op, variant: str) -> str:
    return _VARIANTS[op, variant] if variant else FORMS[op].sentence


def sentence(explanation: Explanation) -> str:
    op, variant = Op[explanation.opcode], explanation.variant
    parts = {field: _enumeration(terms) for field, terms in explanation.parts.items()}
    if op in (Op.CALL, Op.VARARG) and not variant:
        text = _keeping_values(op, int(parts.pop("count")), parts)
    else:
        text = message(template_for(op, variant), **parts)
    return text if explanation.can_run else message("never runs: {action}", action=text)


def term_text(term: Term) -> str:
    return message(_TERMS[term.kind], text=term.text, number=term.number, last=term.last)


def _keeping_values(op: Op, count: int, parts: dict[str, str]) -> str:
    if op is Op.CALL:
        return plural(
            "call {function} with {inputs}; keep {count} value in {outputs}",
            "call {function} with {inputs}; keep {count} values in {outputs}",
            count,
            **parts,
        )
    return plural(
        "fetch ...; keep {count} value in {outputs}",
        "fetch ...; keep {count} values in {outputs}",
        count,
        **parts,
    )


def _enumeration(terms: tuple[Term, ...]) -> str:
    *others, last = [term_text(term) for term in terms] or [message("nothing")]
    return message("{others} and {last}", others=", ".join(others), last=last) if others else last
