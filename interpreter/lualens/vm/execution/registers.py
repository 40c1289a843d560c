"""What a translation knows of each register as it goes, and where the register's value is.

It is in a Python local, or in `slots` once an upvalue may point at it. A temporary that only copies
another register or a constant, as most arguments do, is nowhere until it has to be.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import FORMS
from lualens.scalars import Value
from lualens.vm.execution.emitter import Emitter, Operand
from lualens.vm.execution.parts import Entry
from lualens.vm.execution.static_types import ANY, TABLE, Known, either, of_constant, wrapping
from lualens.vm.generated_names import SLOTS, register_name

if TYPE_CHECKING:
    from lualens.vm.execution.routine import Routine

_LOOKAHEAD: Final = 40
# The lowest 64 bits of their result depend on no others of their first operand.
_MODULAR: Final = frozenset(
    {Op.ADDI, Op.ADDK, Op.SUBK, Op.MULK, Op.ADD, Op.SUB, Op.MUL, Op.UNM, Op.BNOT}
    | {Op.BANDK, Op.BORK, Op.BXORK, Op.BAND, Op.BOR, Op.BXOR, Op.SHRI, Op.SHL, Op.SHR}
)


@dataclass(slots=True)
class Line:
    """One statement, which may span several lines of text."""

    pc: int
    text: str
    depth: int = 0


@dataclass(slots=True)
class State:
    """What holds from one block to the next."""

    known: dict[int, Known]
    in_slots: int  # a bit for each register that is in `slots` and not in a Python local
    to_close: tuple[int, ...]  # the registers of `<close>` variables, lowest first

    def copy(self) -> State:
        return State(dict(self.known), self.in_slots, self.to_close)

    def place(self, register: int) -> str:
        return f"{SLOTS}[{register}]" if self.in_slots >> register & 1 else register_name(register)

    def meet(self, new: State, widen: bool) -> State:
        known, ours, theirs = {}, self.known, new.known
        for register in ours | theirs:
            if (both := either(ours.get(register, ANY), theirs.get(register, ANY), widen)) != ANY:
                known[register] = both
        to_close = tuple(sorted({*self.to_close, *new.to_close}))
        return State(known, self.in_slots | new.in_slots, to_close)


class RegisterTracker(Emitter):
    is_translating = True

    def __init__(self, routine: Routine, entry: Entry) -> None:
        super().__init__(routine)
        self.entry = entry
        self.state = State({}, entry.in_slots, entry.to_close)
        self.lines: list[Line] = []
        self.constants: dict[str, Value] = {}
        self.has_unwrapped = False
        self.needs_value: set[int] = set()  # registers that may be read before any write
        # By pc, as the instruction starts: the names that hold the values of unwritten copies.
        self.copies_at: dict[int, dict[int, str]] = {}
        self._constant_names: dict[object, str] = {}
        self._first_line = 0  # of the present instruction
        # These two last no longer than a block.
        self._copies: dict[int, Operand] = {}
        self._facts: set[tuple[int | None, str]] = set()

    def line(self, text: str) -> None:
        if text:
            self.lines.append(Line(self.pc, text))

    def constant(self, value: Value) -> str:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return f"({value!r})"
        return self.name_of(value)

    def name_of(self, value: Value) -> str:
        if value is None:
            return "None"
        key = value if type(value) is str else id(value)
        if (name := self._constant_names.get(key)) is None:
            name = self._constant_names[key] = f"k{len(self.constants)}"
            self.constants[name] = value
        return name

    # Types

    def known(self, register: int) -> Known:
        return self.state.known.get(register, ANY)

    def learn(self, register: int, known: Known) -> None:
        # A closure can change a variable in `slots` during any call.
        if known is ANY or self.state.in_slots >> register & 1:
            self.state.known.pop(register, None)
        else:
            self.state.known[register] = known

    def remember(self, table: Operand, fact: str) -> None:
        if table.register is not None and not self.state.in_slots >> table.register & 1:
            self._facts.add((table.register, fact))

    def recalls(self, table: Operand, fact: str) -> bool:
        return (table.register, fact) in self._facts

    def forget(self, keep: str = "") -> None:
        if self._facts:
            self._facts = {one for one in self._facts if one[1] == keep}

    # Reading

    def read(self, register: int) -> Operand:
        if copied := self._copies.get(register):
            return copied if copied.register is None else self.read(copied.register)
        known, place = self.known(register), self.state.place(register)
        if known is not ANY:
            if known.kind == "new table":
                self.learn(register, known := TABLE)  # others may have it from here on
            elif known.is_unwrapped:
                if known.kind == "any":  # on another way here, it may never have been written
                    self.needs_value.add(register)
                self.line(wrapping(place, known))
                self._first_line = len(self.lines)  # it must not be copied any earlier
                self.learn(register, known := known.wrapped)
        return Operand(place, known, register)

    def read_often(self, register: int, temporary: str) -> Operand:
        if self.state.in_slots >> register & 1:
            self.line(f"{temporary} = {SLOTS}[{register}]")
            return Operand(temporary, ANY)
        return self.read(register)

    def read_unwrapped(self, register: int, temporary: str) -> Operand:
        known = self.known(register)
        if known.is_integer and known.is_unwrapped:
            return Operand(register_name(register), known, register)
        return self.read_often(register, temporary)

    def may_stay_unwrapped(self, register: int) -> bool:
        if self._may_be_shared >> register & 1:
            return False
        for use in self.code[self.next_pc : self.next_pc + _LOOKAHEAD]:
            if _reads(use, register):
                self.has_unwrapped |= use.op in _MODULAR
                return use.op in _MODULAR
            if use.op >= Op.CONCAT:  # jumps, calls and all else that ends a calculation
                break
        return False

    # Writing

    def place(self, register: int) -> str:
        """It may be about to change, so nothing may rest on it any longer."""
        if self._copies:
            self.write_copies(
                [at for at, one in self._copies.items() if register in (at, one.register)]
            )
        if self._facts:
            self._facts = {one for one in self._facts if one[0] != register}
        return self.state.place(register)

    def scratch(self, register: int) -> str:
        i, copies = self.code[self.pc], self.copies_at.get(self.pc, {})
        is_read = _reads(i, register) or register_name(register) in copies.values()
        return self.place(register) if self._is_temporary(register) and not is_read else "v"

    def move(self, register: int, source: int) -> None:
        value = self.read(source)
        if value.register == register:
            return
        is_steady = value.register is None or not self.state.in_slots >> value.register & 1
        if is_steady and self._is_temporary(register):
            self._put_off(register, value)
        else:
            self.write(register, value.text, value.known)

    def load(self, register: int, value: Value) -> None:
        if self._is_temporary(register):
            # By name, since Python warns of much that is done to a literal.
            self._put_off(register, Operand(self.name_of(value), of_constant(value)))
        else:
            super().load(register, value)

    def _put_off(self, register: int, value: Operand) -> None:
        self._copies.pop(register, None)
        self.place(register)
        self._copies[register] = value
        self.learn(register, value.known)

    def release(self, first: int) -> None:
        self._copies = {at: one for at, one in self._copies.items() if at < first}
        self.state.known = {at: one for at, one in self.state.known.items() if at < first}

    def write_copies(
        self, registers: list[int] | None = None, before_instruction: bool = False
    ) -> None:
        at = self._first_line if before_instruction else len(self.lines)
        self.lines[at:at] = [
            Line(self.pc, f"{register_name(register)} = {self._copies.pop(register)}")
            for register in (list(self._copies) if registers is None else registers)
        ]

    def start_instruction(self, pc: int) -> None:
        self.pc = pc
        if self._copies:
            self.write_copies([one for one in self._copies if not self._is_temporary(one)])
        self.copies_at[pc] = (
            {at: one.text for at, one in self._copies.items()} if self._copies else {}
        )
        self._first_line = len(self.lines)

    def start_block(self, state: State, lines: list[Line]) -> None:
        self.state, self.lines, self._copies, self._facts = state, lines, {}, set()

    def _is_temporary(self, register: int) -> bool:
        """Whether neither an upvalue nor the debug library's names can reach it."""
        return register >= self._named[self.pc] and not self.state.in_slots >> register & 1

    @cached_property
    def _named(self) -> list[int]:
        """By pc, a register above all those of active locals."""
        prototype = self.prototype
        if not prototype.lines:  # stripped
            return [prototype.register_count] * len(self.code)
        base = prototype.cell.base if prototype.cell else 0
        tops = [base] * len(self.code)
        for local in sorted(prototype.locals, key=attrgetter("register")):
            if local.register >= base:
                scope = slice(local.start_pc, local.end_pc)
                tops[scope] = [local.register + 1] * len(tops[scope])
        return tops

    @cached_property
    def _may_be_shared(self) -> int:
        """A bit for each register that is in `slots` anywhere."""
        prototype = self.prototype
        shared = {
            one.position for child in prototype.children for one in child.upvalues if one.in_stack
        }
        for variable in prototype.cell.declared if prototype.cell else ():
            shared.add(variable.register or 0)
        return self.entry.in_slots | sum(1 << one for one in shared)


def _reads(i: Instruction, register: int) -> bool:
    """As one of its own operands, not in a run of registers."""
    a, b, c = tuple(FORMS[i.op].roles)
    return (
        (i.b == register and b == "R")
        or (i.c == register and c == "R")
        or (i.a == register and a == "R")
    )
