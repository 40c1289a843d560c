"""What the recorder remembers about the Lua calls in progress, and about their instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Instruction, Op, Prototype
from lualens.compiler.instructions import RETURNS, TESTS
from lualens.observe.trace.events import EventKind, How
from lualens.observe.trace.steps import Note
from lualens.scalars import Value
from lualens.vm.execution.stepping import Activation
from lualens.vm.functions import as_values

if TYPE_CHECKING:
    from lualens.observe.trace.notes import Notes

Handler = Callable[["Notes", "Call", Instruction], None]

_ENDS_STATEMENT: Final = frozenset({Op.CLOSE, Op.JMP, Op.FORLOOP, Op.TFORCALL})
_MAY_BE_EVENT: Final = {*_ENDS_STATEMENT, *RETURNS, Op.CALL, Op.TAILCALL, Op.CLOSURE, Op.SETUPVAL}
_NO_STEP_ALONE: Final = frozenset({Op.RETURN, Op.RETURN0, Op.RETURN1, Op.CLOSE, Op.JMP, Op.KEEP})
_PLAIN_CALLS: Final = frozenset({Op.CALL, Op.TAILCALL})
_CALLS: Final = _PLAIN_CALLS | {Op.TFORCALL}


class Point:
    """One instruction. It may run a million times, so all that is asked of it is worked out once.

    Before a function's first instruction, `pc` is -1.
    """

    def __init__(
        self,
        prototype: Prototype,
        pc: int,
        declared: list[int],
        before: Handler | None = None,
        after: Handler | None = None,
    ) -> None:
        self.pc = pc
        self.instruction = instruction = prototype.code[max(pc, 0)]
        self.op = op = instruction.op if pc >= 0 else None
        self.declared = declared  # the registers of the locals whose scope starts here
        self.before, self.after = before, after
        self.line = prototype.lines[pc] if prototype.lines else 0
        if op is Op.CLOSURE:  # it is on the line of the function's `end`
            self.line = prototype.children[instruction.b].line_defined or self.line
        self.block_end = prototype.block_ends.get(pc, 0) if op is Op.CLOSE else 0
        self.is_call = op in _CALLS
        self.is_jump = op is Op.JMP
        self.may_be_event = op in _MAY_BE_EVENT
        self.ends_statement = op in _ENDS_STATEMENT
        self.leads_on = op in TESTS or op is Op.CLOSE  # a jump after it is part of it
        self.loops_back = op in (Op.FORLOOP, Op.TFORCALL)
        self.takes_nothing = op is Op.CLOSE or (op is Op.CALL and instruction.c == 1)
        self.closes_for_jump = pc in prototype.jump_closes
        self.is_work = op not in _NO_STEP_ALONE
        # On a line of its own, a `break` or `goto` is a step.
        self.is_goto = self.is_jump or (op is Op.CLOSE and prototype.code[pc + 1].op is Op.JMP)
        how = How.TEST if op in TESTS else How.JUMP if self.is_jump else None
        self.if_uneventful = [Note(EventKind.LINE, how)]


class Points(dict[int, Point]):
    """A prototype's, by pc."""

    def __init__(
        self, prototype: Prototype, before: dict[Op, Handler], after: dict[Op, Handler]
    ) -> None:
        self._prototype, self._before, self._after = prototype, before, after
        self._declared: dict[int, list[int]] = {}
        cell = prototype.cell
        # A declaration that runs again after an edit makes no new variable.
        again = {cell.declared[place].register for place in cell.again} if cell else ()
        for local in prototype.locals:
            if cell is None or (local.start_pc and local.register not in again):
                self._declared.setdefault(local.start_pc, []).append(local.register)
        self[-1] = Point(prototype, -1, [])

    def __missing__(self, pc: int) -> Point:
        op, declared = self._prototype.code[pc].op, self._declared.get(pc, [])
        self[pc] = Point(self._prototype, pc, declared, self._before.get(op), self._after.get(op))
        return self[pc]


class Call:
    __slots__ = ("activation", "births", "line", "point", "points", "prototype", "saved")

    def __init__(self, activation: Activation, points: Points, line: int) -> None:
        self.activation = activation
        self.prototype: Prototype = activation.function.prototype
        self.points = points
        self.line = line
        self.point = points[-1]  # the last instruction that was announced
        self.saved: Value = None  # what that instruction may have overwritten
        self.births: dict[int, int] = {}  # by register

    def arguments_to(self, function: Value) -> tuple[Value, ...] | None:
        """As given, whatever parameters it has. None unless this is calling it just now."""
        point, slots = self.point, self.activation.slots
        first, count = point.instruction.a, point.instruction.b
        if point.op not in _PLAIN_CALLS or slots[first] is not function:
            return None
        if count:
            return tuple(slots[first + 1 : first + count])
        last = self.prototype.code[point.pc - 1].a  # where the open results begin
        return (*slots[first + 1 : last], *as_values(self.activation.rest))
