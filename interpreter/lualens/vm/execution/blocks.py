"""A function as basic blocks of Python.

Writing a block also works out what is known at its end. Blocks are written again until what is
known at their starts no longer changes, so the last version of each is right for every way in.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import jump_target
from lualens.scalars import Value
from lualens.vm.execution import probing
from lualens.vm.execution.emitter import Emitter, Operand, truthy
from lualens.vm.execution.static_types import ANY, TABLE, Known, either
from lualens.vm.functions import Closure
from lualens.vm.generated_names import (
    CONTEXT,
    OPEN_RESULTS,
    OUTER_CONTEXT,
    SLOTS,
    VARARGS,
    register_name,
)
from lualens.vm.probes import ENTRY, NO_PROBES

HAND_OVER: Final = "watching: return take_over"  # gives the rest of the call to `stepping`
_VISITS_BEFORE_WIDENING: Final = 2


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
    loops_iterate = True
    rest = OPEN_RESULTS
    varargs = VARARGS
    context = CONTEXT
    outer_context = OUTER_CONTEXT

    def __init__(self, sample: Closure, all_hot: bool) -> None:
        super().__init__(sample.routine)
        self._sample = sample
        self.blocks: dict[int, Block] = {}
        self.constants: dict[str, Value] = {}
        self.entry = ""  # the probes of a call
        # By pc, as `State` has them. For probes, `~pc` has them as the instruction starts.
        self.in_slots: dict[int, int] = {0: 0}
        self.to_close: dict[int, tuple[int, ...]] = {}
        self.new_tables: set[tuple[int, int]] = set()  # the pc and register of each
        self.needs_value: set[int] = set()  # registers that may be read before any write
        self._leaders, in_loops = _leaders_and_loops(self.code)
        self._hot = range(len(self.code)) if all_hot else in_loops
        self._constant_names: dict[object, str] = {}
        self._block = Block()
        cell = self.prototype.cell
        self._state = State({}, 0 if cell is None else (1 << cell.base) - 1, ())

    def write_blocks(self) -> None:
        starts, ends = {0: self._state}, {}
        visits = dict.fromkeys(self._leaders, 0)
        pending = [0]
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
        if self.probes != NO_PROBES:
            self._probe_edges()

    def _probe_edges(self) -> None:
        self.entry = probing.into_block(self, ENTRY, 0)
        for block in self.blocks.values():
            for way, successor in zip(block.on_the_way, block.successors, strict=False):
                if text := probing.into_block(self, block.last_pc, successor):
                    way.append(Line(block.last_pc, text))

    def _write_block(self, pc: int, state: State) -> State:
        self._state = state
        self._block = block = self.blocks[pc] = Block(last_pc=ENTRY)
        while True:
            self.is_hot = pc in self._hot
            self.in_slots[pc], self.to_close[pc] = state.in_slots, state.to_close
            if self.probes != NO_PROBES:
                self._probe_start(pc)
            block.last_pc = pc
            for register, known in state.known.items():
                if known.kind == "new table":
                    self.new_tables.add((pc, register))
            self.emit(pc)
            pc = self.next_pc
            if pc < 0:
                return state
            if block.successors or pc in self._leaders:
                block.successors.append(pc)
                return state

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

    def sample_upvalue(self, position: int) -> Value:
        return self._sample.upvalues[position].value

    def learn(self, register: int, known: Known) -> None:
        # A closure can change a variable in `slots` during any call.
        if known == ANY or self._state.in_slots >> register & 1:
            self._state.known.pop(register, None)
        else:
            self._state.known[register] = known

    def read(self, register: int) -> Operand:
        if self.known(register).kind == "new table":
            self.learn(register, TABLE)  # others may have it from here on
        return super().read(register)

    def read_often(self, register: int, temporary: str) -> Operand:
        if self.is_hot and self._state.in_slots >> register & 1:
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
        register: either(before, new.known[register], widen)
        for register, before in old.known.items()
        if register in new.known
    }
    to_close = tuple(sorted({*old.to_close, *new.to_close}))
    known = {register: one for register, one in known.items() if one != ANY}
    return State(known, old.in_slots | new.in_slots, to_close)


def _leaders_and_loops(code: list[Instruction]) -> tuple[set[int], set[int]]:
    """The instructions that start a block, and those that are inside a loop."""
    leaders, in_loops = {0}, set[int]()
    for pc, instruction in enumerate(code):
        op = instruction.op
        target = pc + 2 if op is Op.LFALSESKIP else jump_target(instruction, pc)
        if target is None:
            continue
        if op is Op.FORLOOP:
            leaders.add(pc)
        leaders.update((target, pc + 1))
        in_loops.update(range(target, pc + 1))
    return leaders, in_loops
