"""One function's code while it is being written: instructions, constants, registers and jumps.

Registers form a stack. Locals lie at the bottom, below `local_top`; above them, up to `free`, lie
the temporaries of the statement being compiled.
"""

from collections.abc import Iterable
from typing import NoReturn

from lualens.compiler.bytecode import Instruction, Op, Prototype
from lualens.compiler.progress import Progress
from lualens.numbers import exact_integer
from lualens.scalars import FALSE, TRUE, Value

MAX_REGISTERS = 255
MAX_OPERAND = 255
MAX_WIDE_OPERAND = 2**17 - 1
MAX_EXTRA_OPERAND = 2**25 - 1
_MAX_JUMP = 2**24 - 1
_MAX_JUMP_CHAIN = 100
# For each way out of a function, the form of it that can do more than return.
_LONG_RETURNS = {
    **dict.fromkeys((Op.RETURN, Op.RETURN0, Op.RETURN1), Op.RETURN),
    Op.TAILCALL: Op.TAILCALL,
}


class Emitter:
    __slots__ = (
        "_constant_positions",
        "_last_target",
        "base",
        "free",
        "instructions",
        "lines",
        "local_top",
        "progress",
        "prototype",
    )

    def __init__(self, prototype: Prototype, progress: Progress, base: int = 0) -> None:
        self.prototype = prototype
        self.progress = progress
        self.instructions = prototype.code
        self.lines = prototype.lines
        # Registers below `base` belong to earlier cells, and count towards no limit.
        self.base = self.local_top = self.free = base
        prototype.register_count = base + 2
        self._constant_positions: dict[object, int] = {}
        self._last_target = 0

    def exceed(self, what: str, limit: int) -> NoReturn:
        line = self.prototype.line_defined
        where = f"function at line {line}" if line else "main function"
        self.progress.fail_near(f"too many {what} (limit is {limit}) in {where}")

    # Instructions

    def emit(
        self, op: Op, a: int = 0, b: int = 0, c: int = 0, k: int = 0, line: int = 0
    ) -> Instruction:
        instruction = Instruction(op, a, b, c, k)
        self.instructions.append(instruction)
        self.lines.append(line or self.progress.lines[self.progress.cursor])
        return instruction

    def take_back(self) -> None:
        del self.instructions[-1], self.lines[-1]

    def mergeable(self, op: Op) -> Instruction | None:
        """The last instruction, if it is an `op` and no jump lands just after it."""
        if len(self.instructions) > self._last_target and self.instructions[-1].op is op:
            return self.instructions[-1]
        return None

    def load_nil(self, first: int, count: int) -> None:
        """One LOADNIL does the work of two in a row, if their registers leave no gap."""
        if previous := self.mergeable(Op.LOADNIL):
            both = {*range(first, first + count), *range(previous.a, previous.a + previous.b + 1)}
            if max(both) - min(both) < len(both):
                previous.a, previous.b = min(both), len(both) - 1
                return
        self.emit(Op.LOADNIL, first, count - 1)

    def load_constant(self, register: int, value: Value) -> None:
        if type(value) is not str:
            if value is None:
                self.load_nil(register, 1)
                return
            if value is TRUE or value is FALSE:
                self.emit(Op.LOADTRUE if value is TRUE else Op.LOADFALSE, register)
                return
            if -(MAX_WIDE_OPERAND // 2) <= value <= MAX_WIDE_OPERAND // 2 + 1 and value % 1 == 0:
                self.emit(Op.LOADI if type(value) is int else Op.LOADF, register, int(value))
                return
        position = self.constant(value)
        if position <= MAX_WIDE_OPERAND:
            self.emit(Op.LOADK, register, position)
        else:
            self.emit(Op.LOADKX, register)
            self.emit(Op.EXTRAARG, b=position)

    # Constants

    def constant(self, value: Value) -> int:
        """The value's position among the function's constants. It is added if need be."""
        # To a dict, 1.0 and 1 are the same key.
        key = (value,) if type(value) is float else value
        position = self._constant_positions.get(key)
        if position is None:
            constants = self.prototype.constants
            position = len(constants)
            constants.append(value)
            if position >= MAX_EXTRA_OPERAND:
                self.progress.check_length(len(constants), "constants", MAX_EXTRA_OPERAND)
            # Real Lua files a float under a neighbour, and not at all if that is an integer.
            if key is value or not value or exact_integer(value * (1 + 2**-52)) is None:
                self._constant_positions[key] = position
        return position

    # Registers

    def make_room(self, count: int) -> None:
        """Make the frame big enough for `count` more registers."""
        needed = self.free + count
        if needed > self.prototype.register_count:
            message = self.progress.language.register_limit_message
            if message and needed - self.base >= MAX_REGISTERS:
                self.progress.fail_near(message)
            if needed - self.base > MAX_REGISTERS:
                self.exceed("registers", MAX_REGISTERS)
            self.prototype.register_count = needed

    def reserve(self, count: int = 1) -> int:
        """Take the next `count` registers, and return the first."""
        first = self.free
        if first + count > self.prototype.register_count:
            self.make_room(count)
        self.free = first + count
        return first

    def release(self, register: int) -> None:
        """Give a register back, unless it is a local's."""
        if register >= self.local_top:
            self.free -= 1

    # Jumps, each known by its pc

    def jump(self) -> int:
        """A jump whose target is not known yet."""
        self.emit(Op.JMP)
        return len(self.instructions) - 1

    def here(self) -> int:
        """The pc of the next instruction, which becomes a jump target."""
        self._last_target = len(self.instructions)
        return self._last_target

    def aim(self, jump: int, target: int) -> None:
        if abs(target - jump - 1) > _MAX_JUMP:
            self.progress.fail_near("control structure too long")
        self.instructions[jump].b = target - jump - 1

    def carries_value(self, jump: int) -> bool:
        """Whether the jump's test can copy the value that it tested, as `a or b` needs."""
        return self.instructions[jump - 1].op is Op.TESTSET

    def deliver(self, jump: int, register: int | None) -> None:
        """Have a value-carrying jump put its value in `register`, or nowhere."""
        test = self.instructions[jump - 1]
        if register is None or register == test.b:
            test.op, test.a, test.b = Op.TEST, test.b, 0
        else:
            test.a = register

    def land(self, jumps: Iterable[int], target: int | None = None) -> None:
        """Aim jumps whose values nobody needs at `target`, or at the next instruction."""
        if target is None:
            target = self.here()
        for jump in jumps:
            if self.carries_value(jump):
                self.deliver(jump, None)
            self.aim(jump, target)

    # The last pass

    def finish(self, needs_close: bool) -> None:
        """Adjust the instructions that depend on what the whole function turned out to do."""
        self._shorten_jump_chains()
        prototype = self.prototype
        if prototype.has_vararg_table:
            self._read_varargs_from_table()
        if prototype.is_vararg and not prototype.has_vararg_table:
            self._give_returns_work(needs_close, prototype.parameter_count + 1)
        elif needs_close:
            self._give_returns_work(needs_close, 0)

    def _shorten_jump_chains(self) -> None:
        """Aim a jump that lands on another where that one goes. A chain may be a circle."""
        instructions, jump_op = self.instructions, Op.JMP
        for jump in [pc for pc, one in enumerate(instructions) if one.op is jump_op]:
            target, hops = jump, 0
            while instructions[target].op is jump_op and hops < _MAX_JUMP_CHAIN:
                target, hops = target + 1 + instructions[target].b, hops + 1
            if hops > 1:
                self.aim(jump, target)

    def _read_varargs_from_table(self) -> None:
        for instruction in self.instructions:
            if instruction.op is Op.GETVARG:
                instruction.op = Op.GETTABLE
            elif instruction.op is Op.VARARG:
                instruction.k = 1

    def _give_returns_work(self, closes: bool, varargs_offset: int) -> None:
        """Have every way out close upvalues, or drop the varargs that lie under the frame."""
        for instruction in self.instructions:
            if instruction.op in _LONG_RETURNS:
                instruction.op = _LONG_RETURNS[instruction.op]
                instruction.k, instruction.c = int(closes), varargs_offset
