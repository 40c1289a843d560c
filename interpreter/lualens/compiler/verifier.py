"""Checks a function that came from a binary chunk, so that the machine can trust its operands.

Real Lua runs whatever it loads, and may crash. These rules hold for all that a compiler makes:
operands are in range, instructions that work in pairs are paired, and control enters neither the
middle of a pair nor the middle of a `for`. No register is read before it is written, and SETLIST
fills a table that NEWTABLE made.
"""

from collections.abc import Iterator
from heapq import heappop, heappush

from lualens.compiler.bytecode import BINARY_EVENTS, Instruction, Op, Prototype
from lualens.compiler.emitter import MAX_OPERAND
from lualens.compiler.instructions import (
    FORMS,
    RETURNS,
    TESTS,
    input_run,
    jump_target,
    output_run,
    successors,
)
from lualens.compiler.operators import ARITHMETIC

_CONSTANT_TYPES = {"S": (str,), "N": (int, float), "I": (int,)}
# The instruction that follows each arithmetic one, and the metamethods that it may name.
_FALLBACKS: dict[Op, tuple[Op, tuple[str, ...]]] = {
    Op.ADDI: (Op.MMBINI, ("__add", "__sub")),
    Op.SHRI: (Op.MMBINI, ("__shr", "__shl")),
    Op.SHLI: (Op.MMBINI, ("__shl",)),
    **{op: (Op.MMBIN, (event,)) for event, op, _ in ARITHMETIC.values()},
    **{op: (Op.MMBINK, (event,)) for event, _, op in ARITHMETIC.values() if op},
}
_SECOND_HALVES = (Op.MMBIN, Op.MMBINI, Op.MMBINK, Op.EXTRAARG, Op.TFORLOOP)


def first_fault(prototype: Prototype) -> str | None:
    """What is wrong with the function, if anything. Nested functions are checked on their own."""
    return next(_faults(prototype), None)


def _faults(prototype: Prototype) -> Iterator[str]:
    """Each check relies on those before it, so only the first fault may be asked for."""
    code, size = prototype.code, prototype.register_count
    if not code or code[-1].op not in RETURNS:
        yield "a function does not end in a return"
    if prototype.parameter_count + prototype.has_vararg_table > size:
        yield "more parameters than registers"
    if prototype.is_vararg != (code[0].op is Op.VARARGPREP):
        yield "varargs are not set up"
    if len(prototype.lines) not in (0, len(code)) or min(prototype.lines, default=0) < 0:
        yield "lines do not match the code"
    if any(local.register >= size or local.end_pc > len(code) for local in prototype.locals):
        yield "a local is out of range"
    if len(prototype.upvalues) > MAX_OPERAND:
        yield "too many upvalues"
    for child in prototype.children:
        for _, in_stack, position in child.upvalues:
            if position >= (size if in_stack else len(prototype.upvalues)):
                yield "an upvalue is out of range"
    for pc in range(len(code)):
        if not _operands_fit(prototype, pc):
            yield f"bad operand in instruction {pc + 1}"
    inseparable = set()
    for pc in range(len(code)):
        if pc and _leads(code[pc - 1]):
            inseparable.add(pc)
            if not _follows(prototype, code[pc - 1], code[pc]):
                yield f"instruction {pc + 1} does not belong after instruction {pc}"
        elif code[pc].op in _SECOND_HALVES or _takes_all(code[pc]):
            yield f"instruction {pc + 1} cannot stand alone"
    yield from _control_faults(prototype, inseparable)
    yield from _flow_faults(prototype)


def _operands_fit(prototype: Prototype, pc: int) -> bool:
    instruction, constants = prototype.code[pc], prototype.constants
    op, a, b, c = instruction.op, instruction.a, instruction.b, instruction.c
    size = prototype.register_count
    limits = {"D": size, "R": size, "U": len(prototype.upvalues), "P": len(prototype.children)}
    for role, value in zip(FORMS[op].roles, (a, b, c), strict=True):
        if role == "X":
            role = "K" if instruction.k else "R"
        if role in "KSNI":
            if value >= len(constants):
                return False
            if role != "K" and type(constants[value]) not in _CONSTANT_TYPES[role]:
                return False
        elif value >= limits.get(role, value + 1) or (role == "e" and value not in BINARY_EVENTS):
            return False
    for run in (input_run(instruction), output_run(instruction)):
        if run and run[0] + (run[1] or 0) > size:
            return False
    if op is Op.VARARGPREP:
        return pc == 0
    if op is Op.VARARG:
        is_right_source = not instruction.k or b == prototype.parameter_count
        return (
            prototype.is_vararg and instruction.k == prototype.has_vararg_table and is_right_source
        )
    if op is Op.GETVARG:
        return prototype.is_vararg and not prototype.has_vararg_table
    if op is Op.ERRNNIL:
        return b == 0 or (b <= len(constants) and type(constants[b - 1]) is str)
    if op is Op.CONCAT:
        return b >= 2
    if op is Op.CLOSE:
        return a <= size
    if op is Op.TFORCALL:
        return c > 0 and a + _state_size(prototype, op) + max(c, 3) <= size
    return op is not Op.FORPREP or a + _state_size(prototype, op) < size


def _state_size(prototype: Prototype, op: Op) -> int:
    is_generic = op in (Op.TFORPREP, Op.TFORCALL)
    return 2 + is_generic + prototype.dialect.language.loop_variable_is_copy


def _takes_all(instruction: Instruction) -> bool:
    run = input_run(instruction)
    return run is not None and run[1] is None


def _leads(instruction: Instruction) -> bool:
    """Whether the next instruction finishes this one's work."""
    op, run = instruction.op, output_run(instruction)
    return (
        op in TESTS
        or op in _FALLBACKS
        or op in (Op.LOADKX, Op.NEWTABLE, Op.TFORCALL)
        or (op is Op.SETLIST and instruction.k == 1)
        or (run is not None and run[1] is None)
    )


def _follows(prototype: Prototype, first: Instruction, second: Instruction) -> bool:
    if first.op in TESTS:
        return second.op is Op.JMP
    if first.op in _FALLBACKS:
        op, events = _FALLBACKS[first.op]
        if second.op is not op or BINARY_EVENTS[second.c] not in events:
            return False
        is_negated = BINARY_EVENTS[second.c] != events[0]
        return (second.a, -second.b if is_negated else second.b) == (first.b, first.c)
    if first.op is Op.LOADKX:
        return second.op is Op.EXTRAARG and second.b < len(prototype.constants)
    if first.op in (Op.NEWTABLE, Op.SETLIST):
        return second.op is Op.EXTRAARG
    if first.op is Op.TFORCALL:
        return second.op is Op.TFORLOOP and second.a == first.a
    if first.op is Op.TAILCALL and second.op is not Op.RETURN:
        return False
    run = input_run(second)
    return run is not None and run[1] is None and run[0] <= first.a


def _control_faults(prototype: Prototype, inseparable: set[int]) -> Iterator[str]:
    code = prototype.code
    # For each instruction, the first and last pc of the innermost `for` body that it lies in.
    bodies: list[tuple[int, int]] = []
    open_loops = [(0, len(code) - 1, 0)]
    for pc, instruction in enumerate(code):
        if pc > open_loops[-1][1]:
            open_loops.pop()
        first, last, state_top = open_loops[-1]
        bodies.append((first, last))
        if instruction.op in (Op.FORLOOP, Op.TFORLOOP) and pc != last:
            yield f"instruction {pc + 1} ends no loop"
        if FORMS[instruction.op].roles[0] == "D" and state_top - 2 <= instruction.a < state_top:
            yield f"instruction {pc + 1} overwrites the state of its loop"
        if instruction.op in (Op.FORPREP, Op.TFORPREP):
            is_generic = instruction.op is Op.TFORPREP
            end = pc + 1 + instruction.b + is_generic
            ending = Op.TFORLOOP if is_generic else Op.FORLOOP
            if end >= last or (code[end].op, code[end].a, code[end].b) != (
                ending,
                instruction.a,
                end - pc,
            ):
                yield f"the loop at instruction {pc + 1} has no end"
            open_loops.append((pc + 1, end, instruction.a + _state_size(prototype, instruction.op)))
    for pc, instruction in enumerate(code):
        target = pc + 2 if instruction.op is Op.LFALSESKIP else jump_target(instruction, pc)
        if target is None or instruction.op is Op.TFORPREP:
            continue
        if not prototype.is_vararg <= target < len(code) or target in inseparable:
            yield f"bad jump in instruction {pc + 1}"
        if not bodies[target][0] <= pc <= bodies[target][1]:
            yield f"instruction {pc + 1} jumps into a loop"


def _flow_faults(prototype: Prototype) -> Iterator[str]:
    """Follows every path, with sets of registers as the bits of integers."""
    code = prototype.code
    # On reaching each pc: the registers surely written, and those that surely hold a new table.
    known = {0: (_span(0, prototype.parameter_count + prototype.is_vararg), 0)}
    waiting = [0]
    while waiting:
        pc = heappop(waiting)
        instruction = code[pc]
        written, tables = known[pc]
        if _read_by(prototype, pc) & ~written:
            yield f"instruction {pc + 1} reads a register that has no value"
        if instruction.op is Op.SETLIST and not tables >> instruction.a & 1:
            yield f"instruction {pc + 1} has no table to fill"
        for following in successors(instruction, pc):
            skips_copy = instruction.op is Op.TESTSET and following == pc + 2
            changed = 0 if skips_copy else _written_by(prototype, instruction)
            # A call uses all the registers above its own.
            intact = _span(0, instruction.a) if instruction.op is Op.CALL else ~changed
            new_table = changed if instruction.op is Op.NEWTABLE else 0
            state = (written & intact | changed, tables & intact | new_table)
            earlier = known.get(following, state)
            state = (state[0] & earlier[0], state[1] & earlier[1])
            if known.get(following) != state:
                known[following] = state
                heappush(waiting, following)


def _span(first: int, count: int) -> int:
    return (1 << count) - 1 << first


def _read_by(prototype: Prototype, pc: int) -> int:
    instruction = prototype.code[pc]
    op, a = instruction.op, instruction.a
    registers = 1 << a if op is Op.CALL else 0
    for role, value in zip(FORMS[op].roles, (a, instruction.b, instruction.c), strict=True):
        if role == "R" or (role == "X" and not instruction.k):
            registers |= 1 << value
    if run := input_run(instruction):
        first, count = run
        registers |= _span(first, prototype.code[pc - 1].a - first if count is None else count)
    if op in (Op.FORPREP, Op.TFORPREP, Op.TFORCALL):
        registers |= _span(a, 3 + (op is Op.TFORPREP))
    if op is Op.CLOSURE:
        # A `local function` captures the register that it is about to fill.
        for _, in_stack, position in prototype.children[instruction.b].upvalues:
            registers |= (in_stack and position != a) << position
    return registers


def _written_by(prototype: Prototype, instruction: Instruction) -> int:
    op, a = instruction.op, instruction.a
    if run := output_run(instruction):
        return _span(run[0], run[1] or 0)
    if op in (Op.FORPREP, Op.TFORCALL):
        return _span(a + _state_size(prototype, op), max(instruction.c, 1))
    return 1 << a if FORMS[op].roles[0] == "D" else 0
