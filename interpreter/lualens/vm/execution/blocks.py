"""A function as basic blocks of Python.

Writing a block also works out what is known at its end. Blocks are written again until what is
known at their starts no longer changes, so the last version of each is right for every way in.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import FORMS, jump_target
from lualens.scalars import Value
from lualens.vm.execution import probing
from lualens.vm.execution.emitter import RESUMPTIONS, Emitter, Operand, truthy
from lualens.vm.execution.feedback import NO_GUESS, Notes
from lualens.vm.execution.parts import Entry
from lualens.vm.execution.static_types import ANY, TABLE, Known, either, wrapping
from lualens.vm.generated_names import (
    CONTEXT,
    OPEN_RESULTS,
    OUTER_CONTEXT,
    SLOTS,
    VARARGS,
    register_name,
)
from lualens.vm.probes import ENTRY, NO_PROBES

if TYPE_CHECKING:
    from lualens.vm.execution.routine import Routine

HAND_OVER: Final = "watching: return take_over"  # gives the rest of the call to `stepping`
_VISITS_BEFORE_WIDENING: Final = 2
_LOOKAHEAD: Final = 40
# The lowest 64 bits of their result depend on no others of their first operand.
_MODULAR: Final = frozenset(
    {Op.ADDI, Op.ADDK, Op.SUBK, Op.MULK, Op.ADD, Op.SUB, Op.MUL, Op.UNM, Op.BNOT}
    | {Op.BANDK, Op.BORK, Op.BXORK, Op.BAND, Op.BOR, Op.BXOR, Op.SHRI, Op.SHL, Op.SHR}
)


class Line(NamedTuple):
    """One statement, which may span several lines of text."""

    pc: int
    text: str
    depth: int = 0


@dataclass
class State:
    known: dict[int, Known]
    in_slots: int  # a bit for each register that is in `slots` and not in a Python local
    to_close: tuple[int, ...]  # the registers of `<close>` variables, lowest first

    def copy(self) -> State:
        return State(dict(self.known), self.in_slots, self.to_close)


@dataclass
class Block:
    """It ends by returning, by going on, by branching on `condition` or by iterating."""

    lines: list[Line] = field(default_factory=list)
    last_pc: int = 0
    successors: list[int] = field(default_factory=list)  # for a choice, the "yes" comes first
    condition: str | None = None
    iteration: tuple[str, str] | None = None  # the targets and the iterator
    on_the_way: list[list[Line]] = field(default_factory=lambda: [[], []])  # to each successor


class BlockWriter(Emitter):
    is_translating = True
    rest = OPEN_RESULTS
    varargs = VARARGS
    context = CONTEXT
    outer_context = OUTER_CONTEXT

    def __init__(self, routine: Routine, entry: Entry) -> None:
        super().__init__(routine)
        self.entry = entry
        self.opening: list[Line] = []  # before the first block
        self.blocks: dict[int, Block] = {}
        self.constants: dict[str, Value] = {}
        self.notes_used: dict[int, Notes] = {}
        # By pc, as `State` has them. For probes, `~pc` has them as the instruction starts.
        self.in_slots: dict[int, int] = {}
        self.to_close: dict[int, tuple[int, ...]] = {}
        self.new_tables: set[tuple[int, int]] = set()  # the pc and register of each
        self.needs_value: set[int] = set()  # registers that may be read before any write
        self.has_unwrapped = False
        self._leaders = _leaders(self.code)
        self._constant_names: dict[object, str] = {}
        self._block = Block()
        self._state = State({}, entry.in_slots, entry.to_close)

    def write_blocks(self) -> None:
        head = self.pc = self.entry.part.head
        self.opening, first = self._block.lines, self._state
        if self.entry.is_loop:
            self.line(probing.into_loop(self, head))
            if resume := RESUMPTIONS.get(self.code[head].op):
                resume(self, self.code[head])
        starts, ends = {head: first}, {}
        visits = Counter[int]()
        pending = [head]
        while pending:
            pc = heapq.heappop(pending)
            visits[pc] += 1
            ends[pc] = self._write_block(pc, starts[pc].copy())
            for successor in self.blocks[pc].successors:
                before = starts.get(successor)
                widen = visits[successor] >= _VISITS_BEFORE_WIDENING
                after = ends[pc] if before is None else _meet(before, ends[pc], widen)
                if after != before:
                    starts[successor] = after
                    if successor not in pending:
                        heapq.heappush(pending, successor)
        for pc, block in self.blocks.items():
            for way, successor in zip(block.on_the_way, block.successors, strict=False):
                way += self._reconcile(block.last_pc, ends[pc], starts[successor])
        self.opening += self._reconcile(head, first, starts[head])
        if self.probes != NO_PROBES:
            self._probe_edges()

    def _probe_edges(self) -> None:
        if not self.entry.is_loop:
            self.opening.append(Line(0, probing.into_block(self, ENTRY, 0)))
        for block in self.blocks.values():
            for way, successor in zip(block.on_the_way, block.successors, strict=False):
                if text := probing.into_block(self, block.last_pc, successor):
                    way.append(Line(block.last_pc, text))

    def _write_block(self, pc: int, state: State) -> State:
        self._state = state
        self._block = block = self.blocks[pc] = Block(last_pc=ENTRY)
        while True:
            self.in_slots[pc], self.to_close[pc] = state.in_slots, state.to_close
            if self.probes != NO_PROBES:
                self._probe_start(pc)
            block.last_pc = pc
            for register, known in state.known.items():
                if known.kind == "new table":
                    self.new_tables.add((pc, register))
            if not self._is_wanted(pc):
                self._block.lines.append(Line(pc, "raise AssertionError"))
                return state
            self.emit(pc)
            pc = self.next_pc
            if pc < 0:
                return state
            if block.successors or pc in self._leaders:
                block.successors.append(pc)
                return state

    def _is_wanted(self, pc: int) -> bool:
        """Any other instruction is a miss. A FORPREP cannot do without its FORLOOP."""
        routine = self.routine
        return pc in self.entry.part.span and (
            pc in routine.has_run or routine.vm.eager or self.code[pc].op is Op.FORLOOP
        )

    def _probe_start(self, pc: int) -> None:
        self.in_slots[~pc], self.to_close[~pc] = self.in_slots[pc], self.to_close[pc]
        if (previous := self._block.last_pc) != ENTRY:
            if self.probes.counts is not None:
                self.probes.counts.next_in_block[previous] = pc
            if text := probing.stop(self, previous, pc):
                self.line(text)

    def _reconcile(self, pc: int, source: State, target: State) -> list[Line]:
        """A jump can pass by the capture of a variable, or by its whole declaration."""
        lines = []
        for register in _bits(target.in_slots & ~source.in_slots):
            self.needs_value.add(register)
            lines.append(Line(pc, f"{SLOTS}[{register}] = {register_name(register)}"))
        for register in target.to_close:
            if register not in source.to_close:
                lines.append(Line(pc, f"{_place(target, register)} = None"))
        return lines

    def place(self, register: int) -> str:
        return _place(self._state, register)

    def known(self, register: int) -> Known:
        return self._state.known.get(register, ANY)

    def observe_by(self, statement: str) -> Notes:
        return self.notes_at(self.pc)

    def notes_at(self, pc: int, if_not_run: Notes = NO_GUESS) -> Notes:
        if pc not in self.routine.has_run:
            return if_not_run
        notes = self.notes_used[pc] = self.routine.notes.setdefault(pc, set())
        return notes

    def learn(self, register: int, known: Known) -> None:
        # A closure can change a variable in `slots` during any call.
        if known == ANY or self._state.in_slots >> register & 1:
            self._state.known.pop(register, None)
        else:
            self._state.known[register] = known

    def read(self, register: int) -> Operand:
        known = self.known(register)
        if known.kind == "new table":
            self.learn(register, TABLE)  # others may have it from here on
        elif known.is_unwrapped:
            self.line(wrapping(self.place(register), known))
            self.learn(register, known.wrapped)
        return super().read(register)

    def read_unwrapped(self, register: int, temporary: str) -> Operand:
        if self.known(register).is_integer:
            return super().read(register)
        return self.read_often(register, temporary)

    def may_stay_unwrapped(self, register: int) -> bool:
        if self._may_be_shared >> register & 1:
            return False
        for use in self.code[self.next_pc : self.next_pc + _LOOKAHEAD]:
            if ("R", register) in zip(FORMS[use.op].roles, (use.a, use.b, use.c), strict=True):
                self.has_unwrapped |= use.op in _MODULAR
                return use.op in _MODULAR
            if use.op >= Op.CONCAT:  # jumps, calls and all else that ends a calculation
                break
        return False

    @cached_property
    def _may_be_shared(self) -> int:
        """A bit for each register that is in `slots` anywhere."""
        prototype = self.prototype
        shared = {
            one.position for child in prototype.children for one in child.upvalues if one.in_stack
        }
        if prototype.cell is not None:
            shared.update(
                one.register for one in prototype.cell.declared if one.register is not None
            )
        return self.entry.in_slots | sum(1 << one for one in shared)

    def scratch(self, register: int) -> str:
        i = self.code[self.pc]
        is_free = register not in (i.b, i.c) and not self._state.in_slots >> register & 1
        return register_name(register) if is_free and register >= self._named[self.pc] else "v"

    @cached_property
    def _named(self) -> list[int]:
        """By pc, a register below which all that the debug library can name lie."""
        prototype = self.prototype
        if prototype.cell is not None or not prototype.lines:
            return [prototype.register_count] * len(self.code)
        changes = [0] * (len(self.code) + 1)
        for local in prototype.locals:
            changes[min(local.start_pc, len(self.code))] += 1
            changes[min(local.end_pc, len(self.code))] -= 1
        return list(accumulate(changes))

    def read_often(self, register: int, temporary: str) -> Operand:
        if self._state.in_slots >> register & 1:
            self.line(f"{temporary} = {SLOTS}[{register}]")
            return Operand(temporary, ANY)
        return self.read(register)

    def constant(self, value: Value) -> str:
        if value is None:
            return "None"
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return f"({value!r})"
        key = value if type(value) is str else id(value)
        if key not in self._constant_names:
            name = self._constant_names[key] = f"k{len(self.constants)}"
            self.constants[name] = value
        return self._constant_names[key]

    def line(self, text: str) -> None:
        if text:
            self._block.lines.append(Line(self.pc, text))

    def branch(self, condition: str, target: int) -> None:
        self._block.condition = condition
        self._block.successors.append(target)

    def iterate(
        self, first: int, count: int, iterator: str, body: int, then: str, at_end: str = ""
    ) -> None:
        self._block.iteration = ", ".join(map(self.place, range(first, first + count))), iterator
        self._block.successors.append(body)
        for way, text in zip(self._block.on_the_way, (then, at_end), strict=True):
            if text:
                way.append(Line(self.pc, text))

    def finish(self, result: str) -> None:
        is_call = self.code[self.pc].op is Op.TAILCALL
        self.line(self.returning(result) if is_call else f"return {result}")
        self.next_pc = -1

    def returning(self, result: str) -> str:
        if self.probes.counts is None:
            return super().returning(result)
        return f"v = {result}; {self._bytes_counted()}; return v"

    def count_bytes(self) -> None:
        self.line(self._bytes_counted())

    def _bytes_counted(self) -> str:
        """An expression that is never true."""
        if self.probes.counts is None:
            return ""
        counting = f"count_bytes(heap, {CONTEXT}.bytes, {self.pc})"
        return f"{probing.HAS_ALLOCATED} and {counting}"

    def _hand_over(self, arguments: str) -> str:
        first = self._bytes_counted()
        return f"if {first}{' or ' * bool(first)}{HAND_OVER}({self.pc}, {arguments})"

    def share(self, register: int, has_value: bool = True) -> None:
        if not self._state.in_slots >> register & 1:
            self.line(f"{SLOTS}[{register}] = {register_name(register) if has_value else None}")
            self._state.in_slots |= 1 << register
            self.in_slots[self.pc] = self._state.in_slots
            self.learn(register, ANY)

    def checkpoint(self, next_pc: str = "") -> str:
        return self._hand_over(next_pc or str(self.next_pc))

    def mark_to_close(self, register: int) -> None:
        value = self.read(register)
        self.line(f"if {truthy(value)}: mark_to_close(vm, {value}, {register})")
        self._state.to_close = (*(one for one in self._state.to_close if one < register), register)

    def close(self, register: int, reason: str, is_return: bool = False) -> None:
        state = self._state
        leaving = state.in_slots >> register << register
        if leaving:
            self.close_upvalues(register, reason, is_return)
        for variable in reversed(state.to_close):
            if variable >= register:
                go_on = self._hand_over(f"{self.pc}, {variable}")
                closing = self.may_yield("close_last(vm)")
                self.line(f"if {truthy(self.place(variable))}:\n {closing}\n {go_on}")
        if not is_return:
            state.to_close = tuple(one for one in state.to_close if one < register)
            state.in_slots ^= leaving
            for one in _bits(leaving):  # a `for` goes on using its control variable
                self.line(f"{register_name(one)} = {SLOTS}[{one}]")


def _place(state: State, register: int) -> str:
    return f"{SLOTS}[{register}]" if state.in_slots >> register & 1 else register_name(register)


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _meet(old: State, new: State, widen: bool) -> State:
    known = {
        register: either(old.known.get(register, ANY), new.known.get(register, ANY), widen)
        for register in old.known | new.known
    }
    to_close = tuple(sorted({*old.to_close, *new.to_close}))
    known = {register: one for register, one in known.items() if one != ANY}
    return State(known, old.in_slots | new.in_slots, to_close)


def _leaders(code: list[Instruction]) -> set[int]:
    """The instructions that start a block. Counting needs the same ones in every translation."""
    leaders = {0}
    for pc, instruction in enumerate(code):
        op = instruction.op
        target = pc + 2 if op is Op.LFALSESKIP else jump_target(instruction, pc)
        if target is not None:
            leaders.update((target, pc + 1, pc) if op is Op.FORLOOP else (target, pc + 1))
    return leaders
