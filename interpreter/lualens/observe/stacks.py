"""A thread's stack: its frames, the slots that mean something, and its open upvalues.

A register above the live ones still holds whatever was put there last. Showing it would make
garbage look reachable, so only variables, and temporaries that an instruction is yet to use, count.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Final, NamedTuple

from lualens.compiler.bytecode import LocalVariable, Op, Prototype
from lualens.compiler.instructions import FORMS, TESTS, input_run, output_run, successors
from lualens.compiler.loops import LOOP_STATE
from lualens.observe.model import Call, Queue, Role, Slot, Stack
from lualens.observe.names import upvalue_name
from lualens.observe.reachability import is_users
from lualens.observe.reading import Reader
from lualens.observe.values import place_of, variable_name
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.errors import LuaError
from lualens.vm.frames import Frame, SteppedFrame
from lualens.vm.objects import OFF_HEAP
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_MOST_VARARGS: Final = 3
_MOST_TO_CLOSE: Final = 8
_LOOK_AHEAD: Final = 300  # instructions
_STARTS_LOOP: Final = (Op.FORPREP, Op.TFORPREP)
# After these, the variables whose scope ends at the next instruction are gone, or never were.
_LEAVES_SCOPE: Final = TESTS | {Op.JMP, Op.CLOSE, Op.FORLOOP, Op.TFORCALL, *_STARTS_LOOP}
_FILLS_TABLE: Final = {Op.SETTABLE, Op.SETI, Op.SETFIELD, Op.SETLIST}
_A_IS_NO_OPERAND: Final = {Op.SETTABUP, Op.KEEP, Op.JMP, Op.CLOSE, Op.VARARGPREP, Op.RETURN0}


class History(NamedTuple):
    """What a recorder knows about a frame that the frame does not."""

    previous_pc: int = -1
    births: Mapping[int, int] = {}  # by register


class Run(NamedTuple):
    """What a recorder knows. `histories[None]` is for the notebook's frame between chunks."""

    histories: Mapping[object, History]  # by activation
    mentioned: Collection[str]  # the names that the cell has to do with
    newest_birth: int
    error: LuaError | None  # just raised: the frames that it left are still shown


class Register(NamedTuple):
    name: str
    value: Value
    role: Role = Role.LOCAL
    must_close: bool = False
    is_idle: bool = False  # a variable of an earlier cell that the run has nothing to do with


class LiveCall(NamedTuple):
    frame: Frame | None  # None for the notebook's between chunks
    base: int
    registers: dict[int, Register]
    upvalues: dict[int, Upvalue]  # the open ones, by register
    births: Mapping[int, int]
    skipped: int

    @property
    def function(self) -> Value:
        return None if self.frame is None or _is_cell(self.frame) else self.frame.function

    @property
    def varargs(self) -> tuple[Value, ...]:
        return self.frame.varargs() if self.frame and self.function else ()

    def values(self) -> Iterator[Value]:
        """Those that a picture of it would mention, the most recent first."""
        yield self.function
        yield from (one.value for one in reversed(self.registers.values()) if not one.is_idle)
        yield from self.varargs[:_MOST_VARARGS]


def read_calls(reader: Reader, thread: Thread, run: Run | None = None) -> list[LiveCall]:
    """Outermost first. Of a deep stack: both ends, and the frames that chosen upvalues are in."""
    vm, detail = reader.vm, reader.detail
    placed: list[tuple[Frame | None, int]] = []
    placed += frames.with_bases(vm, thread, run.error if run and thread is vm.thread else None)
    innermost = placed[-1][0] if placed and thread is vm.thread else None
    if run is None and innermost is not None and innermost.prototype is None:
        placed.pop()  # the library function that asks for this snapshot
    placed = [(frame, base) for frame, base in placed if frame and not _is_debuggers(frame)]
    if thread is vm.main_thread and not any(frame and _is_cell(frame) for frame, _ in placed):
        placed.insert(0, (None, 0))
    open_in: dict[int, dict[int, Upvalue]] = defaultdict(dict)
    for upvalue in thread.open_upvalues:
        open_in[id(upvalue.store)][upvalue.position] = upvalue
    middle = range(detail.outer_calls, len(placed) - detail.inner_calls)
    calls, skipped = [], 0
    for depth, (frame, base) in enumerate(placed):
        store = id(vm.notebook.slots if frame is None else frame.slots())
        reader.bases[store] = base
        upvalues = open_in.get(store, {})
        is_chosen = not reader.chosen.keys().isdisjoint(upvalues.values())
        if depth in middle and len(middle) > 1 and not is_chosen:
            skipped += 1
            continue
        key = frame.activation if isinstance(frame, SteppedFrame) else frame
        history = (run and run.histories.get(key)) or History()
        registers = {}
        if frame is None or _is_cell(frame):
            for name, number, _, _ in vm.notebook.variables():
                if number is not None:
                    is_idle = bool(
                        run and name not in run.mentioned and number not in history.births
                    )
                    registers[number] = Register(name, vm.notebook.slots[number], is_idle=is_idle)
        if frame is not None and frame.prototype is not None:
            registers |= _registers(reader, thread, frame, frame.prototype, history.previous_pc)
        if reader.has_internals and (frame is None or _is_cell(frame)):
            for number in range(vm.notebook.top):
                registers.setdefault(number, Register("(free)", None, Role.FREE, is_idle=bool(run)))
        for number, upvalue in upvalues.items():
            # A variable is captured just before its scope starts, and closed just after it ends.
            if number not in registers or registers[number].role in (Role.TEMPORARY, Role.FREE):
                registers[number] = Register(upvalue_name(upvalue), upvalue.value)
        in_order = dict(sorted(registers.items()))
        calls.append(LiveCall(frame, base, in_order, upvalues, history.births, skipped))
        skipped = 0
    return calls


def describe_stack(reader: Reader, thread: Thread, calls: list[LiveCall]) -> Stack:
    reader.named(thread)
    listed = thread.open_upvalues[::-1][: reader.detail.open_list]
    if reader.detail.open_list:
        for upvalue in listed:
            reader.named(upvalue)
    to_close = thread.to_close[: -_MOST_TO_CLOSE - 1 : -1] if reader.has_internals else None
    return Stack(
        thread.id,
        thread.status,
        tuple(upvalue.id for upvalue in listed),
        len(thread.open_upvalues),
        tuple(_describe(reader, call) for call in calls),
        not reader.reach.is_garbage(thread),
        None if to_close is None else Queue((*map(reader.named, to_close),), len(thread.to_close)),
    )


def _describe(reader: Reader, call: LiveCall) -> Call:
    frame, registers, upvalues = call.frame, call.registers, call.upvalues
    pointed_at = {number for number, upvalue in upvalues.items() if upvalue in reader.chosen}
    others = [n for n, one in registers.items() if not one.is_idle and n not in pointed_at]
    room = max(reader.detail.slots - len(pointed_at), 0)
    slots = []
    for number in sorted([*pointed_at, *others[max(len(others) - room, 0) :]]):
        name, value, role, must_close, _ = registers[number]
        slots.append(
            Slot(
                call.base + number,
                variable_name(name),
                None if role is Role.NUMERIC_LOOP else reader.shown(value),
                role,
                upvalues[number].id if number in upvalues else None,
                must_close,
                0 if role is Role.TEMPORARY else call.births.get(number, 0),
                number if reader.has_internals else None,
            )
        )
    prototype = frame and frame.prototype
    in_use = max(registers, default=-1) + 1
    size = max(prototype.register_count if prototype else 0, in_use)
    return Call(
        call.function and reader.named(call.function),
        place_of(prototype.chunk_name, frame.line) if frame and prototype else None,
        tuple(slots),
        len(registers) - len(slots),
        tuple(map(reader.shown, call.varargs[:_MOST_VARARGS])),
        len(call.varargs),
        call.skipped,
        *((call.base, size, size - in_use) if reader.has_internals else ()),
    )


def _is_cell(frame: Frame) -> bool:
    return frame.prototype is not None and frame.prototype.cell is not None


def _is_debuggers(frame: Frame) -> bool:
    return frame.prototype is not None and frame.function.id == OFF_HEAP


def _registers(
    reader: Reader, thread: Thread, frame: Frame, prototype: Prototype, previous_pc: int
) -> dict[int, Register]:
    """`previous_pc` is the instruction that ran last, or -1 if that is not known."""
    values, pc, code = frame.registers(), frame.pc, prototype.code
    first = prototype.cell.base if prototype.cell else 0
    is_paused = isinstance(frame, SteppedFrame) and frame.activation.is_paused
    # The last statement of a block takes its variables out of scope, but one wants to see its work.
    lingers = is_paused and previous_pc >= 0 and code[previous_pc].op not in _LEAVES_SCOPE
    found, is_every = {}, reader.has_internals
    if is_every or isinstance(frame, SteppedFrame):
        top = _top_of_temporaries(prototype, pc, is_paused)
        if is_every and is_paused:
            top = max(top, _top_still_read(prototype, pc))
        for number in range(first, top):
            if is_every or is_users(reader.vm, values[number]):
                found[number] = Register("(temporary)", values[number], Role.TEMPORARY)
    for local in prototype.locals:
        number, start = local.register, local.start_pc
        # A cell also lists the earlier cells' locals that it uses, as if from before its start.
        is_own = (start or prototype.cell is None) and (is_every or "(vararg" not in local.name)
        if is_own and start <= pc < local.end_pc + lingers:
            role = _role(prototype, local, pc, is_every)
            is_marked = any(one.op is Op.TBC and one.a == number for one in code[start:pc][:2])
            may_close = is_marked or role is Role.CLOSING_VALUE
            must_close = may_close and any(one is values[number] for one in thread.to_close)
            if is_every or role is not Role.TEMPORARY or is_users(reader.vm, values[number]):
                name = "(temporary)" if role is Role.TEMPORARY else local.name
                found[number] = Register(name, values[number], role, must_close)
            if pc == local.end_pc and role is Role.LOCAL and is_users(reader.vm, values[number]):
                reader.namer.leaving[values[number]] = local.name
    return found


def _role(prototype: Prototype, local: LocalVariable, pc: int, has_internals: bool) -> Role:
    """The instruction at which a variable comes into scope says what it is for."""
    if local.name != LOOP_STATE:
        follows_start = local.start_pc and prototype.code[local.start_pc - 1].op in _STARTS_LOOP
        return Role.LOOP_VARIABLE if follows_start else Role.LOCAL
    preparation = prototype.code[local.start_pc]
    if preparation.op is Op.FORPREP and not has_internals:
        return Role.NUMERIC_LOOP
    if pc == local.start_pc:  # its values are not in their places yet
        return Role.TEMPORARY
    if preparation.op is Op.FORPREP:
        return (Role.LIMIT, Role.STEP, Role.CONTROL)[local.register - preparation.a]
    control = [Role.CONTROL] * prototype.dialect.language.loop_variable_is_copy
    return [Role.ITERATOR, Role.STATE, *control, Role.CLOSING_VALUE][local.register - preparation.a]


def _top_still_read(prototype: Prototype, pc: int) -> int:
    """Between two instructions: above the registers that are yet to be read as they are now."""
    code, top, seen = prototype.code, 0, set[int]()
    ways = [(pc, frozenset[int]())]
    for at, written in ways:
        if at in seen or at >= len(code) or len(seen) > _LOOK_AHEAD:
            continue
        seen.add(at)
        op, a, b, c = code[at].op, code[at].a, code[at].b, code[at].c
        roles = FORMS[op].roles.replace("X", "-" if code[at].k else "R")
        read = {register for role, register in zip(roles, (a, b, c), strict=True) if role == "R"}
        if run := input_run(code[at]):  # an open one ends where the last call's results begin
            read.update(range(a, code[at - 1].a if run[1] is None else run[0] + run[1]))
        if op in _STARTS_LOOP:
            read.update(range(a, a + 3 + (op is Op.TFORPREP)))
        top = max([top, *(register + 1 for register in read - written)])
        first, count = output_run(code[at]) or (a, roles[0] == "D")
        written |= {*range(first, first + (1 if count is None else count))}
        if op not in (*_STARTS_LOOP, Op.FORLOOP, Op.TFORCALL):
            ways += [(following, written) for following in successors(code[at], at)]
    return top


def _top_of_temporaries(prototype: Prototype, pc: int, is_paused: bool) -> int:
    """Registers are taken in order, so all those below an instruction's own are in use."""
    instruction = prototype.code[pc]
    op, top = instruction.op, instruction.a
    if op in _A_IS_NO_OPERAND:
        return 0
    if op in _FILLS_TABLE:
        return top + 1 + (instruction.b if op is Op.SETLIST else 0)
    if is_paused and op in (Op.CALL, Op.TAILCALL):
        return top + max(instruction.b, 1)
    if is_paused and op is Op.RETURN:
        return top + max(instruction.b - 1, 0)
    return top + (op is Op.SETUPVAL or (is_paused and op is Op.RETURN1))
