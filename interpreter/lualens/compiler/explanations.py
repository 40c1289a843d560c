"""What each instruction does, with its registers and constants named: the facts of its sentence."""

import re
from collections import defaultdict
from string import Formatter

from lualens.compiler.bytecode import (
    BINARY_EVENTS,
    LIST_COUNT_UNIT,
    Instruction,
    LocalVariable,
    Op,
    Prototype,
)
from lualens.compiler.instructions import (
    FORMS,
    RETURNS,
    input_run,
    is_constant,
    jump_target,
    output_run,
    successors,
)
from lualens.compiler.sentences import Explanation, Term, sentence, template_for
from lualens.dialect import Dialect
from lualens.numbers import format_number
from lualens.scalars import Value, to_text

_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_LONGEST_STRING = 40
_LONGEST_NAME = 40
_LONGEST_LIST = 6
_LOOK_AHEAD = 200
_TABLE_STORES = (Op.SETTABLE, Op.SETI, Op.SETFIELD, Op.SETLIST)


def explain(prototype: Prototype, pc: int) -> str:
    """What the instruction at `pc` does. Jump targets count from 1, as in a listing."""
    return sentence(Explainer(prototype).explain(pc))


def value_text(value: Value, dialect: Dialect) -> str:
    """A constant as Lua source, in ASCII."""
    if type(value) is str:
        return '"' + re.sub(r'[^ -~]|["\\]', _escape, value) + '"'
    if type(value) in (int, float):
        return format_number(value, dialect)
    return "nil" if value is None else repr(value)


def constant_term(value: Value, dialect: Dialect) -> Term:
    if type(value) is str and len(value) > _LONGEST_STRING:
        return Term("long_string", value_text(value[:_LONGEST_STRING], dialect), len(value))
    return Term("code", value_text(value, dialect))


def short_name(name: str) -> str:
    return to_text(name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "...")


def _escape(match: re.Match[str]) -> str:
    return "\\" + _ESCAPES.get(match[0], f"{ord(match[0]):03}")


def _code(text: object) -> list[Term]:
    return [Term("code", str(text))]


def _register_term(number: int, name: str | None) -> Term:
    return Term("local", short_name(name), number) if name else Term("register", number=number)


def _upvalue_term(position: int, name: str | None) -> Term:
    return Term("upvalue", short_name(name or str(position)))


def _shortened(terms: list[Term]) -> tuple[Term, ...]:
    if len(terms) <= _LONGEST_LIST:
        return tuple(terms)
    return (*terms[: _LONGEST_LIST - 1], Term("more", number=len(terms) - _LONGEST_LIST + 1))


def _reachable(code: list[Instruction]) -> set[int]:
    reached: set[int] = set()
    waiting = [0]
    while waiting:
        pc = waiting.pop()
        if pc in reached:
            continue
        reached.add(pc)
        waiting += successors(code[pc], pc)
    return reached


class Explainer:
    """Explains the instructions of one function. Each `_name` method fills `{name}`."""

    def __init__(self, prototype: Prototype) -> None:
        self._prototype = prototype
        self._locals: defaultdict[int, list[LocalVariable]] = defaultdict(list)
        for local in prototype.locals:
            self._locals[local.register].append(local)
        self._reachable = _reachable(prototype.code)
        self._pc = 0

    def explain(self, pc: int) -> Explanation:
        self._pc = pc
        op, variant = self._now.op, self._variant()
        fields = (field for _, field, _, _ in Formatter().parse(template_for(op, variant)) if field)
        parts = {field: _shortened(self._terms(field)) for field in fields}
        return Explanation(op.name, parts, variant, pc in self._reachable and variant != "spare")

    def _variant(self) -> str:
        prototype, now = self._prototype, self._now
        match now.op:
            case Op.GETTABUP | Op.SETTABUP:
                table = prototype.upvalues[now.b if now.op is Op.GETTABUP else now.a]
                return "global" if table.name == "_ENV" else ""
            case Op.TEST | Op.TESTSET if now.k:
                return "truthy"
            case Op.CALL | Op.VARARG if now.c < 2:
                return "none" if now.c else "all"
            case Op.RETURN | Op.TAILCALL if now.k:
                return "closing_cell" if prototype.cell else "closing"
            case Op.CLOSURE if self._captured():
                return "both" if self._shared() else "captured"
            case Op.CLOSURE if self._shared():
                return "shared"
            case Op.CLOSE if now.b:
                return "spare"
            case Op.CLOSE if self._leaving():
                return "named"
            case Op.VARARGPREP if prototype.has_vararg_table:
                return "table"
            case Op.KEEP if not self._kept():
                return "none"
        return ""

    def _terms(self, field: str) -> list[Term]:
        if field in ("a", "b", "c"):
            return self._operand(FORMS[self._now.op].roles["abc".index(field)], field)
        terms: list[Term] = getattr(self, "_" + field)()
        return terms

    @property
    def _now(self) -> Instruction:
        return self._prototype.code[self._pc]

    # Registers

    def local_at(self, register: int, pc: int) -> LocalVariable | None:
        candidates = self._locals.get(register, ())
        return next((local for local in candidates if local.start_pc <= pc < local.end_pc), None)

    def _local_being_made(self, register: int) -> LocalVariable | None:
        """The local whose first value is the one that `register` holds after this instruction."""
        later = (local for local in self._locals.get(register, ()) if local.start_pc > self._pc)
        local = next(later, None)
        if local is None or local.start_pc > self._pc + _LOOK_AHEAD:
            return None
        for between in self._prototype.code[self._pc + 1 : local.start_pc]:
            role = FORMS[between.op].roles[0]
            if role == "D" and between.a <= register:
                return None
            if between.op in (Op.FORPREP, Op.TFORPREP, *RETURNS):
                return None
        return local

    def _register(self, number: int, *, written: bool = False) -> Term:
        local = self.local_at(number, self._pc)
        if local is None and (written or (self._now.op in _TABLE_STORES and number == self._now.a)):
            local = self._local_being_made(number)
        return _register_term(number, local.name.strip("()") if local else None)

    def _run(self, first: int, count: int | None, *, written: bool = False) -> list[Term]:
        if count is None:
            return [Term("open_range", number=first)]
        if count > _LONGEST_LIST:
            return [Term("range", number=first, last=first + count - 1)]
        return [self._register(first + offset, written=written) for offset in range(count)]

    def _operand(self, role: str, field: str) -> list[Term]:
        prototype, instruction = self._prototype, self._now
        value: int = getattr(instruction, field)
        if is_constant(role, instruction):
            return [constant_term(prototype.constants[value], prototype.dialect)]
        if role in "DRX":
            return [self._register(value, written=role == "D")]
        if role == "U":
            return [_upvalue_term(value, prototype.upvalues[value].name)]
        if role == "P":
            child = prototype.children[value]
            kind = "function" if child.name else "unnamed_function"
            return [Term(kind, short_name(child.name or ""), child.line_defined)]
        if role == "e":
            return _code(BINARY_EVENTS[value])
        if role in "J<>":
            return _code((jump_target(instruction, self._pc) or 0) + 1)
        is_float = FORMS[instruction.op].roles[2] == "f" and instruction.c
        return _code(f"{value}.0" if is_float else value)

    # The other fields

    def _operator(self) -> list[Term]:
        return _code(FORMS[self._now.op].operator)

    def _function(self) -> list[Term]:
        return [self._register(self._now.a)]

    def _lowest(self) -> list[Term]:
        return [_register_term(self._now.a, None)]

    def _inputs(self) -> list[Term]:
        return self._run(*input_run(self._now) or (0, 0))

    def _outputs(self) -> list[Term]:
        return self._run(*output_run(self._now) or (0, 0), written=True)

    def _count(self) -> list[Term]:
        return _code(self._now.c - 1)

    def _extra_constant(self) -> list[Term]:
        prototype = self._prototype
        value = prototype.constants[prototype.code[self._pc + 1].b]
        return [constant_term(value, prototype.dialect)]

    def _pair(self) -> list[Term]:
        return [term for field in ("ba" if self._now.k else "ab") for term in self._terms(field)]

    def _truth(self) -> list[Term]:
        return _code("true" if self._now.k else "false")

    def _first_index(self) -> list[Term]:
        extra = self._prototype.code[self._pc + 1].b if self._now.k else 0
        return _code(self._now.c + extra * LIST_COUNT_UNIT + 1)

    def _loop_variables(self) -> list[Term]:
        instruction, code = self._now, self._prototype.code
        is_generic = instruction.op in (Op.TFORCALL, Op.TFORLOOP)
        first = instruction.a + 2 + is_generic
        first += self._prototype.dialect.language.loop_variable_is_copy
        end = self._pc + (instruction.op is Op.TFORCALL)
        body = self._pc + 1 if instruction.op is Op.FORPREP else end + 1 - code[end].b
        terms = []
        for register in range(first, first + max(instruction.c, 1)):
            found = (local.name for local in self._locals[register] if local.start_pc == body)
            terms.append(_register_term(register, next(found, None)))
        return terms

    def _captured(self) -> list[Term]:
        upvalues = self._prototype.children[self._now.b].upvalues
        return [_register_term(one.position, one.name) for one in upvalues if one.in_stack]

    def _shared(self) -> list[Term]:
        upvalues = self._prototype.children[self._now.b].upvalues
        return [_upvalue_term(one.position, one.name) for one in upvalues if not one.in_stack]

    def _leaving(self) -> list[Term]:
        terms = (
            Term("loop_state") if local.name[:1] == "(" else Term("code", short_name(local.name))
            for local in self._prototype.locals
            if local.register >= self._now.a and local.start_pc <= self._pc < local.end_pc
        )
        return list(dict.fromkeys(terms))

    def _vararg_table(self) -> list[Term]:
        return [self._register(self._prototype.parameter_count, written=True)]

    def _kept(self) -> list[Term]:
        declared = self._prototype.cell.declared if self._prototype.cell else ()
        # A `<close>` variable ends with its cell.
        kept = (local for local in declared[: self._now.a] if local.attribute != "close")
        return [Term("code", short_name(local.name)) for local in kept]
