"""Which registers of a frame mean something, and what to call them.

A register above the live ones still holds whatever was put there last. Showing it would make
garbage look reachable, so only locals, and temporaries that an instruction is yet to use, count.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

from lualens.compiler.bytecode import LocalVariable, Op, Prototype
from lualens.compiler.instructions import TESTS
from lualens.compiler.loops import LOOP_STATE
from lualens.gc.heap import State
from lualens.vm.frames import Frame, SteppedFrame

TEMPORARY: Final = "(temporary)"
CLOSING_VALUE: Final = "(closing value)"

# After these, the variables whose scope ends at the next instruction are gone, or never were.
_LEAVES_SCOPE: Final = TESTS | {Op.JMP, Op.CLOSE, Op.FORPREP, Op.FORLOOP, Op.TFORPREP, Op.TFORCALL}
_FILLS_TABLE: Final = {Op.SETTABLE, Op.SETI, Op.SETFIELD, Op.SETLIST}
_A_IS_NO_OPERAND: Final = {Op.SETTABUP, Op.KEEP, Op.JMP, Op.CLOSE, Op.VARARGPREP, Op.RETURN0}


class Register(NamedTuple):
    number: int
    name: str
    must_close: bool = False


def registers_in_use(frame: Frame, previous_pc: int) -> list[Register]:
    """Lowest first. `previous_pc` is the instruction that ran last, or -1 if that is not known."""
    prototype = frame.prototype
    if prototype is None:
        return []
    is_paused = isinstance(frame, SteppedFrame) and frame.activation.is_paused
    # The last statement of a block takes its variables out of scope, but one wants to see its work.
    lingers = is_paused and previous_pc >= 0 and prototype.code[previous_pc].op not in _LEAVES_SCOPE
    marked = {
        (pc, instruction.a)
        for local in prototype.locals
        if local.start_pc <= frame.pc <= local.end_pc
        for pc in range(local.start_pc, min(local.start_pc + 2, len(prototype.code)))
        if (instruction := prototype.code[pc]).op is Op.TBC
    }
    named = {}
    for local in prototype.locals:
        if local.start_pc <= frame.pc < local.end_pc + lingers:
            must_close = any(at < frame.pc and one == local.register for at, one in marked)
            named[local.register] = Register(local.register, local.name, must_close)
            if local.name == LOOP_STATE:
                named[local.register] = _loop_state(prototype, local, frame.pc)
    for number in _temporaries(frame, prototype, is_paused):
        named.setdefault(number, Register(number, TEMPORARY))
    return [one for _, one in sorted(named.items()) if one.name and "(vararg" not in one.name]


def vacated_registers(vm: State, prototype: Prototype) -> set[int]:
    """A local of an earlier cell leaves the stack when the running one declares its name again."""
    if prototype.cell is None:
        return set()
    inherited = {one.register for one in prototype.cell.inherited if one.register is not None}
    return inherited - vm.notebook.owners.keys()


def _loop_state(prototype: Prototype, local: LocalVariable, pc: int) -> Register:
    """A numeric loop's state is left nameless: it is of no interest, and is not shown."""
    preparation = prototype.code[local.start_pc]
    if preparation.op is not Op.TFORPREP:
        return Register(local.register, "")
    if pc == local.start_pc:
        return Register(local.register, TEMPORARY)
    roles = ["(iterator)", "(state)", CLOSING_VALUE]
    if prototype.dialect.language.loop_variable_is_copy:
        roles.insert(2, "(control)")
    role = roles[local.register - preparation.a]
    return Register(local.register, role, role == CLOSING_VALUE)


def _temporaries(frame: Frame, prototype: Prototype, is_paused: bool) -> Iterator[int]:
    """Registers are taken in order, so all those below an instruction's own are in use."""
    instruction = prototype.code[frame.pc]
    op, top = instruction.op, instruction.a
    if op in _A_IS_NO_OPERAND:
        return
    if op in _FILLS_TABLE:
        top += 1 + (instruction.b if op is Op.SETLIST else 0)
    elif is_paused and op in (Op.CALL, Op.TAILCALL):
        top += max(instruction.b, 1)
    elif op is Op.SETUPVAL:
        top += 1
    elif is_paused and op in (Op.RETURN, Op.RETURN1):
        top += 1 if op is Op.RETURN1 else max(instruction.b - 1, 0)
    yield from range(top)
