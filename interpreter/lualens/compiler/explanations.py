"""An instruction in plain words: its sentence from `FORMS`, with registers and constants named."""

import re
from collections import defaultdict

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
    jump_target,
    output_run,
    successors,
)
from lualens.dialect import Dialect
from lualens.numbers import format_number
from lualens.scalars import Value

_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_LONGEST_STRING = 40
_LONGEST_LIST = 6
_LOOK_AHEAD = 200
_TABLE_STORES = (Op.SETTABLE, Op.SETI, Op.SETFIELD, Op.SETLIST)


def explain(prototype: Prototype, pc: int) -> str:
    """What the instruction at `pc` does. Jump targets count from 1, as in a listing."""
    return Explainer(prototype).explain(pc)


def value_text(value: Value, dialect: Dialect) -> str:
    """A constant as Lua source, in ASCII."""
    if type(value) is str:
        return '"' + re.sub(r'[^ -~]|["\\]', _escape, value) + '"'
    if type(value) in (int, float):
        return format_number(value, dialect)
    return "nil" if value is None else repr(value)


def short_value_text(value: Value, dialect: Dialect) -> str:
    if type(value) is str and len(value) > _LONGEST_STRING:
        return f"{value_text(value[:_LONGEST_STRING], dialect)}... ({len(value)} bytes)"
    return value_text(value, dialect)


def _escape(match: re.Match[str]) -> str:
    return "\\" + _ESCAPES.get(match[0], f"{ord(match[0]):03}")


def _listed(words: list[str]) -> str:
    if len(words) > _LONGEST_LIST:
        words = [*words[: _LONGEST_LIST - 1], f"{len(words) - _LONGEST_LIST + 1} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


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

    def explain(self, pc: int) -> str:
        self._pc = pc
        sentence = FORMS[self._now.op].sentence.format_map(self)
        is_spare = self._now.op is Op.CLOSE and self._now.b
        if is_spare:
            return "never runs: a spare, in case the jump above had to close something"
        return sentence if self.can_run(pc) else f"never runs: {sentence}"

    def can_run(self, pc: int) -> bool:
        return pc in self._reachable

    def __getitem__(self, field: str) -> str:
        if field in ("a", "b", "c"):
            return self._operand(FORMS[self._now.op].roles["abc".index(field)], field)
        text: str = getattr(self, "_" + field)()
        return text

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

    def _register(self, number: int, *, written: bool = False) -> str:
        local = self.local_at(number, self._pc)
        if local is None and (written or (self._now.op in _TABLE_STORES and number == self._now.a)):
            local = self._local_being_made(number)
        return f"R{number}" if local is None else f"R{number} ({local.name.strip('()')})"

    def _run(self, first: int, count: int | None, *, written: bool = False) -> str:
        if count is None:
            return f"everything from R{first} up"
        if count > _LONGEST_LIST:
            return f"R{first} to R{first + count - 1}"
        names = [self._register(first + offset, written=written) for offset in range(count)]
        return _listed(names) or "nothing"

    def _operand(self, role: str, field: str) -> str:
        prototype, instruction = self._prototype, self._now
        value: int = getattr(instruction, field)
        if role in "KSNI" or (role == "X" and instruction.k):
            return self._constant(value)
        if role in "DRX":
            return self._register(value, written=role == "D")
        if role == "U":
            return f"upvalue {prototype.upvalues[value].name or value}"
        if role == "P":
            child = prototype.children[value]
            return f"function {child.name or f'at line {child.line_defined}'}"
        if role == "e":
            return BINARY_EVENTS[value]
        if role in "J<>":
            return str((jump_target(instruction, self._pc) or 0) + 1)
        return (
            f"{value}.0" if FORMS[instruction.op].roles[2] == "f" and instruction.c else f"{value}"
        )

    def _constant(self, position: int) -> str:
        return short_value_text(self._prototype.constants[position], self._prototype.dialect)

    # The other fields

    def _function(self) -> str:
        return self._register(self._now.a)

    def _inputs(self) -> str:
        return self._run(*input_run(self._now) or (0, 0))

    def _outputs(self) -> str:
        return self._run(*output_run(self._now) or (0, 0), written=True)

    def _results(self) -> str:
        count = self._now.c - 1
        if count < 0:
            return f"keep every value, from R{self._now.a} up"
        if count == 0:
            return "keep no result"
        return f"keep {count} value{'s' * (count > 1)} in {self._outputs()}"

    def _extra_constant(self) -> str:
        return self._constant(self._prototype.code[self._pc + 1].b)

    def _upvalue_field(self) -> str:
        table, key = ("b", "c") if self._now.op is Op.GETTABUP else ("a", "b")
        if self[table] == "upvalue _ENV":
            return f"global {self[key]} (a field of upvalue _ENV)"
        return f"field {self[key]} of {self[table]}"

    def _pair(self) -> str:
        return f"{self['b']} and {self['a']}" if self._now.k else f"{self['a']} and {self['b']}"

    def _truth(self) -> str:
        return "true" if self._now.k else "false"

    def _truthiness(self) -> str:
        return "neither nil nor false" if self._now.k else "nil or false"

    def _first_index(self) -> str:
        extra = self._prototype.code[self._pc + 1].b if self._now.k else 0
        return str(self._now.c + extra * LIST_COUNT_UNIT + 1)

    def _loop_variables(self) -> str:
        instruction, code = self._now, self._prototype.code
        is_generic = instruction.op in (Op.TFORCALL, Op.TFORLOOP)
        first = instruction.a + 2 + is_generic
        first += self._prototype.dialect.language.loop_variable_is_copy
        end = self._pc + (instruction.op is Op.TFORCALL)
        body = self._pc + 1 if instruction.op is Op.FORPREP else end + 1 - code[end].b
        names = []
        for register in range(first, first + max(instruction.c, 1)):
            found = [local.name for local in self._locals[register] if local.start_pc == body]
            names.append(f"R{register} ({found[0]})" if found else f"R{register}")
        return _listed(names)

    def _captures(self) -> str:
        words = []
        for name, in_stack, position in self._prototype.children[self._now.b].upvalues:
            if in_stack:
                words.append(f"captures R{position}" + (f" ({name})" if name else ""))
            else:
                words.append(f"shares upvalue {name or position}")
        return f"; it {_listed(words)}" if words else ""

    def _closing(self) -> str:
        lowest, pc = self._now.a, self._pc
        leaving = [
            local.name
            for local in self._prototype.locals
            if local.register >= lowest and local.start_pc <= pc < local.end_pc
        ]
        names = ["the loop's state" if name[:1] == "(" else name for name in leaving]
        text = f"close the upvalues and <close> values from R{lowest} up"
        return f"{text}, as the scope of {_listed([*dict.fromkeys(names)])} ends" if names else text

    def _leaving(self) -> str:
        if not self._now.k:
            return ""
        if self._prototype.cell is not None:
            return "close all but the locals that later cells keep, and "
        return "close this call's upvalues and <close> values, and "

    def _vararg_table(self) -> str:
        prototype = self._prototype
        if not prototype.has_vararg_table:
            return ""
        return f", in a new table in {self._register(prototype.parameter_count, written=True)}"

    def _kept(self) -> str:
        declared = self._prototype.cell.declared if self._prototype.cell else ()
        # A `<close>` variable ends with its cell.
        names = [local.name for local in declared[: self._now.a] if local.attribute != "close"]
        return _listed(names) or "no local"
