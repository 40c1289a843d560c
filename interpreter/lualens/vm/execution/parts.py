"""What can be translated at one time: a whole function, or one loop of a call in progress."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import jump_target

_COUNTED = frozenset({Op.FORPREP, Op.TFORPREP})


@dataclass(slots=True, eq=False)
class Part:
    head: int  # the instruction with which each call or turn starts
    span: range
    due: float = 0  # it is not worth translating before that many steps
    is_hot: bool = False  # it has been translated, and that is still what to do
    failures: int = 0  # how many translations have had to be given up

    def holds(self, other: Part) -> bool:
        return self.span.start <= other.span.start and other.span.stop <= self.span.stop


class Entry(NamedTuple):
    """Where a translation starts, and with what."""

    part: Part
    is_loop: bool
    in_slots: int  # a bit for each register that an upvalue or the notebook may point at
    to_close: tuple[int, ...]
    closure_id: int | None  # of the one closure that it serves, whose upvalues are its constants


def loops_of(code: list[Instruction]) -> dict[int, Part]:
    """By their heads. A `for` starts each turn at its last instruction."""
    spans: dict[int, range] = {}
    for pc, instruction in enumerate(code):
        op = instruction.op
        if op is Op.FORLOOP or op is Op.TFORLOOP:
            spans[pc - (op is Op.TFORLOOP)] = range(pc + 1 - instruction.b, pc + 1)
        elif op is Op.JMP and instruction.b < 0:
            head = pc + 1 + instruction.b
            spans[head] = range(head, _end_of_loops(code, head, pc + 1))
    return {head: Part(head, span) for head, span in spans.items()}


def _end_of_loops(code: list[Instruction], start: int, end: int) -> int:
    """A jump back can come from inside a `for`, which must not be cut in two."""
    for pc in range(start, end):
        if code[pc].op in _COUNTED and (target := jump_target(code[pc], pc)) is not None:
            end = max(end, target + 2 * (code[pc].op is Op.TFORPREP))
    return end
