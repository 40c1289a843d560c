"""A function as basic blocks of Python.

Writing a block also works out what is known at its end. Blocks are written again until what is
known at their starts no longer changes, so the last version of each is right for every way in.
"""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import Final

from lualens.compiler.bytecode import Op
from lualens.vm.execution import probing
from lualens.vm.execution.emitter import RESUMPTIONS, truthy
from lualens.vm.execution.feedback import NO_GUESS, Notes
from lualens.vm.execution.parts import Entry
from lualens.vm.execution.registers import Line, RegisterTracker, State
from lualens.vm.execution.static_types import ANY
from lualens.vm.functions import Closure
from lualens.vm.generated_names import (
    CONTEXT,
    OPEN_RESULTS,
    OUTER_CONTEXT,
    SLOTS,
    TRANSLATION,
    VARARGS,
    register_name,
)
from lualens.vm.probes import ENTRY, NO_PROBES

HAND_OVER: Final = "watching: return take_over"  # gives the rest of the call to `stepping`
_VISITS_BEFORE_WIDENING: Final = 2
_FEW_UPVALUES: Final = 6  # so many are worth a Python local each


@dataclass
class Block:
    """It ends by returning, by going on, by branching on `condition` or by iterating."""

    lines: list[Line] = field(default_factory=list)
    last_pc: int = 0
    successors: list[int] = field(default_factory=list)  # for a choice, the "yes" comes first
    condition: str | None = None
    iteration: tuple[str, str] | None = None  # the targets and the iterator
    on_the_way: list[list[Line]] = field(default_factory=lambda: [[], []])  # to each successor


class BlockWriter(RegisterTracker):
    rest = OPEN_RESULTS
    varargs = VARARGS
    context = CONTEXT
    outer_context = OUTER_CONTEXT

    def __init__(self, closure: Closure, entry: Entry) -> None:
        super().__init__(closure.routine, entry)
        self.opening = self.lines  # before the first block
        self.blocks: dict[int, Block] = {}
        self.bound: set[str] = set()  # the constants that lead to the closure's upvalues
        self.names_upvalues = False
        self._closure = closure
        self.notes_used: dict[int, Notes] = {}
        # By pc, as `State` has them; `~pc` has them as the instruction starts.
        self.in_slots: dict[int, int] = {}
        self.to_close: dict[int, tuple[int, ...]] = {}
        self.new_tables: dict[int, list[int]] = {}  # their registers
        self._leaders = closure.routine.flow.leaders
        self._awaited = {entry.part.head}  # blocks that no choice seen so far has passed by
        self._block = Block()

    def write_blocks(self) -> None:
        head = self.pc = self.entry.part.head
        first = self.state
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
                after = ends[pc] if before is None else before.meet(ends[pc], widen)
                if after != before:
                    starts[successor] = after
                    if successor not in pending:
                        heapq.heappush(pending, successor)
        for pc, block in self.blocks.items():
            for way, successor in zip(block.on_the_way, block.successors, strict=False):
                way += self._reconcile(block.last_pc, ends[pc], starts[successor])
        # First of all: a miss in the opening looks for the registers where `head` has them.
        self.opening[:0] = self._reconcile(head, first, starts[head])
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
        self._block = block = self.blocks[pc] = Block(last_pc=ENTRY)
        self.start_block(state, block.lines)
        has_probes = self.probes != NO_PROBES
        while True:
            self.in_slots[pc] = self.in_slots[~pc] = state.in_slots
            self.to_close[pc] = self.to_close[~pc] = state.to_close
            if has_probes:
                self._probe_start(pc)
            self.start_instruction(pc)
            block.last_pc = pc
            self.new_tables[pc] = [at for at, one in state.known.items() if one.kind == "new table"]
            is_untried = self._is_untried(pc)
            if pc not in self.entry.part.span or (is_untried and self._is_left_out(pc)):
                self.line("raise AssertionError")
                return state
            if is_untried:
                self.assume(f"closure.routine.count_untried({TRANSLATION}, {pc})")
            self.emit(pc)
            pc = self.next_pc
            if pc < 0:
                return state
            if block.successors or pc in self._leaders:
                block.successors.append(pc)
                if is_untried or len(block.successors) == 1:
                    self._awaited.update(block.successors)
                self.write_copies()
                return state

    def _is_untried(self, pc: int) -> bool:
        """It takes notes as a step would. A FORLOOP needs none, and its FORPREP needs it."""
        return pc not in self.routine.has_run and self.code[pc].op is not Op.FORLOOP

    def _is_left_out(self, pc: int) -> bool:
        """A branch that was never taken is a miss. What follows a recursion is yet to come."""
        is_branch = pc in self._leaders and pc not in self._awaited
        return is_branch and not self.routine.takes_all_of(self.entry.part)

    def _probe_start(self, pc: int) -> None:
        if (previous := self._block.last_pc) != ENTRY:
            if self.probes.counts is not None:
                self.probes.counts.next_in_block[previous] = pc
            if text := probing.stop(self, previous, pc):
                self.write_copies()
                self.forget()  # the user may run any Lua there
                self.line(text)

    def _reconcile(self, pc: int, source: State, target: State) -> list[Line]:
        """A jump can pass by the capture of a variable, or by its whole declaration."""
        lines = []
        for register in _bits(target.in_slots & ~source.in_slots):
            self.needs_value.add(register)
            lines.append(Line(pc, f"{SLOTS}[{register}] = {register_name(register)}"))
        for register in target.to_close:
            if register not in source.to_close:
                lines.append(Line(pc, f"{target.place(register)} = None"))
        return lines

    def upvalue(self, position: int) -> tuple[str, str]:
        if self.entry.closure_id is None:
            if len(self.prototype.upvalues) > _FEW_UPVALUES:
                return super().upvalue(position)
            self.names_upvalues = True
            return f"u{position}", f"u{position}.store[u{position}.position]"
        upvalue = self._closure.upvalues[position]
        name = self.name_of(upvalue)
        cell = None if upvalue.closed_by is None else self.name_of(upvalue.store)
        self.bound.update((name, cell or name))
        return name, f"{cell}[0]" if cell else f"{name}.store[{name}.position]"

    def observe_by(self, statement: str) -> Notes:
        if self._is_untried(self.pc):
            self.take_note(statement)
        return self.notes_at(self.pc)

    def notes_at(self, pc: int, if_not_run: Notes = NO_GUESS) -> Notes:
        if pc not in self.routine.has_run:
            return if_not_run
        notes = self.notes_used[pc] = self.routine.notes.setdefault(pc, set())
        return notes

    def branch(self, condition: str, target: int) -> None:
        self._block.condition = condition
        self._block.successors.append(target)

    def iterate(self, first: int, count: int, iterator: str, body: int, then: str) -> None:
        self._block.iteration = ", ".join(map(self.place, range(first, first + count))), iterator
        self._block.successors.append(body)
        if then:
            self._block.on_the_way[0].append(Line(self.pc, then))

    def finish(self, result: str) -> None:
        is_call = self.code[self.pc].op is Op.TAILCALL
        self.line(self.returning(result) if is_call else f"return {result}")
        self.next_pc = -1

    def returning(self, result: str) -> str:
        if self.probes.counts is None:
            return super().returning(result)
        return f"v = {result}; {self._bytes_counted()}; return v"

    def count_bytes(self) -> None:
        self.forget()
        self.line(self._bytes_counted())

    def _bytes_counted(self) -> str:
        """An expression that is never true."""
        if self.probes.counts is None:
            return ""
        counting = f"count_bytes(heap, {CONTEXT}.bytes, {self.pc})"
        return f"{probing.HAS_ALLOCATED} and {counting}"

    def _hand_over(self, arguments: str) -> str:
        """Lua code may have run: it may have read any register, and changed any table."""
        self.write_copies(before_instruction=True)
        self.forget()
        first = self._bytes_counted()
        return f"if {first}{' or ' * bool(first)}{HAND_OVER}({self.pc}, {arguments})"

    def share(self, register: int, has_value: bool = True) -> None:
        if not self.state.in_slots >> register & 1:
            place = self.place(register)
            self.line(f"{SLOTS}[{register}] = {place if has_value else None}")
            self.state.in_slots |= 1 << register
            self.in_slots[self.pc] = self.state.in_slots
            self.learn(register, ANY)

    def checkpoint(self, next_pc: str = "") -> str:
        return self._hand_over(next_pc or str(self.next_pc))

    def mark_to_close(self, register: int) -> None:
        value = self.read(register)
        self.line(f"if {truthy(value)}: mark_to_close(vm, {value}, {register})")
        self.state.to_close = (*(one for one in self.state.to_close if one < register), register)

    def close(self, register: int, reason: str, is_return: bool = False) -> None:
        state = self.state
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


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
