"""What can be translated at one time: a whole function, or one loop of a call in progress."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import jump_target

_JUMPS = frozenset({Op.JMP, Op.LFALSESKIP, Op.FORPREP, Op.FORLOOP, Op.TFORPREP, Op.TFORLOOP})


@dataclass(slots=True, eq=False)
class Part:
    head: int  # the instruction with which each call or turn starts
    span: range
    due: float = 0  # it is not worth translating before that many steps
    is_hot: bool = False  # it has been translated, and that is still what to do
    failures: int = 0  # how many translations have had to be given up
    shared: int = 0  # the registers captured at any entry; each choice of them is not worth its own

    def holds(self, other: Part) -> bool:
        return self.span.start <= other.span.start and other.span.stop <= self.span.stop


class Entry(NamedTuple):
    """Where a translation starts, and with what."""

    part: Part
    is_loop: bool
    in_slots: int  # a bit for each register that an upvalue or the notebook may point at
    to_close: tuple[int, ...]
    closure_id: int | None  # of the one closure that it serves, whose upvalues are its constants


class Flow:
    """Where a function's jumps lead."""

    def __init__(self, code: list[Instruction]) -> None:
        # The instructions that start a block. Counting needs the same ones in every translation.
        self.leaders = {0}
        self.loops: dict[int, Part] = {}  # by their heads; a `for` starts a turn at its end
        ends_of_fors: dict[int, int] = {}
        for pc, instruction in [one for one in enumerate(code) if one[1].op in _JUMPS]:
            op = instruction.op
            if (target := jump_target(instruction, pc)) is None:
                target = pc + 2
            self.leaders.update((target, pc + 1))
            if op is Op.FORPREP or op is Op.TFORPREP:
                ends_of_fors[pc] = target + 2 * (op is Op.TFORPREP)
            elif op is Op.FORLOOP or op is Op.TFORLOOP:
                self._add_loop(pc - (op is Op.TFORLOOP), target, pc + 1)
            elif target <= pc:  # it can come from inside a `for`, which must not be cut in two
                ends = (end for start, end in ends_of_fors.items() if start >= target)
                self._add_loop(target, target, max([pc + 1, *ends]))

    def _add_loop(self, head: int, start: int, end: int) -> None:
        self.leaders.add(head)
        self.loops[head] = Part(head, range(start, end))
