"""Where the value of a compiled expression is, before anyone has said where it should go.

Compiling `t.x` emits nothing: it gives a `Slot`. Whoever uses it decides whether that becomes a
SETFIELD, or a GETFIELD straight into the register that needs the value. This delay is why Lua's
code has so few MOVEs.
"""

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.emitter import MAX_OPERAND, Emitter
from lualens.scalars import MAX_SHORT_STRING, Value


class Operand:
    __slots__ = ()

    def read(self, code: Emitter) -> "Operand":
        """The single value that this stands for. A variable is fetched now."""
        return self

    def release(self, code: Emitter) -> None:
        """Give back the temporary register that holds the value, if one does."""

    def load(self, code: Emitter, register: int) -> None:
        """Put a value that has been read into `register`."""
        raise NotImplementedError

    def store(self, code: Emitter, value: "Operand") -> None:
        """Assign to the variable that this stands for."""
        raise NotImplementedError

    def push(self, code: Emitter) -> int:
        """Put the value in the first free register."""
        value = self.read(code)
        value.release(code)
        register = code.reserve()
        value.load(code, register)
        return register

    def in_register(self, code: Emitter) -> int:
        """A register with the value: the one that it is in, or else the first free one."""
        value = self.read(code)
        return value.number if type(value) is Register else value.push(code)

    def as_constant(self, code: Emitter) -> int | None:
        """The value's position among the constants, if an instruction can name it."""
        return None


class Constant(Operand):
    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def load(self, code: Emitter, register: int) -> None:
        code.load_constant(register, self.value)

    def as_constant(self, code: Emitter) -> int | None:
        position = code.constant(self.value)
        return position if position <= MAX_OPERAND else None


class Folded(Operand):
    """A `<const>` local whose value is known. It becomes a `Constant` only when it is read."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def read(self, code: Emitter) -> Operand:
        return Constant(self.value)


class Register(Operand):
    """A local, or a temporary."""

    __slots__ = ("number",)

    def __init__(self, number: int) -> None:
        self.number = number

    def release(self, code: Emitter) -> None:
        code.release(self.number)

    def load(self, code: Emitter, register: int) -> None:
        if register != self.number:
            code.emit(Op.MOVE, register, self.number)

    def store(self, code: Emitter, value: Operand) -> None:
        value = value.read(code)
        value.release(code)
        value.load(code, self.number)


class Pending(Operand):
    """The result of an instruction whose destination is still open."""

    __slots__ = ("instruction",)

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction

    def load(self, code: Emitter, register: int) -> None:
        self.instruction.a = register


class Results(Operand):
    """A call or `...`, which can give any number of values."""

    __slots__ = ("instruction",)

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction

    def read(self, code: Emitter) -> Operand:
        self.instruction.c = 2
        if self.instruction.op is Op.CALL:
            return Register(self.instruction.a)
        return Pending(self.instruction)

    def spread(self, code: Emitter, count: int | None = None) -> None:
        """Ask for `count` values, or all. Only the first one's register is reserved."""
        self.instruction.c = 0 if count is None else count + 1
        if self.instruction.c > MAX_OPERAND:
            code.exceed("multiple results", MAX_OPERAND)
        if self.instruction.op is Op.VARARG:
            self.instruction.a = code.reserve()


class Upvalue(Operand):
    __slots__ = ("position",)

    def __init__(self, position: int) -> None:
        self.position = position

    def read(self, code: Emitter) -> Operand:
        return Pending(code.emit(Op.GETUPVAL, 0, self.position))

    def store(self, code: Emitter, value: Operand) -> None:
        register = value.in_register(code)
        code.emit(Op.SETUPVAL, register, self.position)
        code.release(register)


class VarargTable(Operand):
    """The `rest` of `function(...rest)`. While it is only indexed, no table need be made."""

    __slots__ = ("register",)

    def __init__(self, register: int) -> None:
        self.register = register

    def read(self, code: Emitter) -> Operand:
        code.prototype.has_vararg_table = True
        return Register(self.register)


_SETTER = {
    Op.GETTABUP: Op.SETTABUP,
    Op.GETFIELD: Op.SETFIELD,
    Op.GETI: Op.SETI,
    Op.GETTABLE: Op.SETTABLE,
    Op.GETVARG: Op.SETTABLE,
}
_KEY_IN_REGISTER = frozenset({Op.GETTABLE, Op.GETVARG})


class Slot(Operand):
    """`table[key]`, both given as the operands of the instruction `getter`."""

    __slots__ = ("getter", "key", "table")

    def __init__(self, getter: Op, table: int, key: int) -> None:
        self.getter = getter
        self.table = table
        self.key = key

    def read(self, code: Emitter) -> Operand:
        if self.getter is not Op.GETTABUP:
            code.release(self.table)
            if self.getter in _KEY_IN_REGISTER:
                code.release(self.key)
        return Pending(code.emit(self.getter, 0, self.table, self.key))

    def store(self, code: Emitter, value: Operand) -> None:
        if self.getter is Op.GETVARG:
            code.prototype.has_vararg_table = True
        position = value.as_constant(code)
        if position is not None:
            code.emit(_SETTER[self.getter], self.table, self.key, position, 1)
        else:
            register = value.in_register(code)
            code.emit(_SETTER[self.getter], self.table, self.key, register)
            code.release(register)

    def redirect(self, variable: Operand, copy: int) -> bool:
        """Use the register `copy` in place of `variable`. False if the slot does not use it."""
        if self.getter is Op.GETTABUP:
            if not (isinstance(variable, Upvalue) and variable.position == self.table):
                return False
            self.getter, self.table = Op.GETFIELD, copy
            return True
        if not isinstance(variable, Register):
            return False
        is_table = self.table == variable.number
        is_key = self.key == variable.number and self.getter in _KEY_IN_REGISTER
        if is_table:
            self.table = copy
        if is_key:
            self.key = copy
        return is_table or is_key


class Comparison(Operand):
    """A test and its jump, which is taken when the value is true."""

    __slots__ = ("jump",)

    def __init__(self, jump: int) -> None:
        self.jump = jump

    def negate(self, code: Emitter) -> None:
        code.instructions[self.jump - 1].k ^= 1

    def load(self, code: Emitter, register: int) -> None:
        Branching(self, [], []).load(code, register)


class Branching(Operand):
    """An `and` or `or`: the value is `last`, unless one of the jumps leaves before it."""

    __slots__ = ("last", "when_false", "when_true")

    def __init__(self, last: Operand, when_true: list[int], when_false: list[int]) -> None:
        self.last = last
        self.when_true = when_true
        self.when_false = when_false

    def release(self, code: Emitter) -> None:
        self.last.release(code)

    def load(self, code: Emitter, register: int) -> None:
        # A jump either brings its value along, or lands on an instruction that makes a boolean.
        carrying: list[int] = []
        needing: dict[Op, list[int]] = {Op.LFALSESKIP: [], Op.LOADTRUE: []}
        for maker, jumps in (Op.LFALSESKIP, self.when_false), (Op.LOADTRUE, self.when_true):
            for jump in jumps:
                (carrying if code.carries_value(jump) else needing[maker]).append(jump)
        to_end = carrying.copy()
        if isinstance(self.last, Comparison):
            needing[Op.LOADTRUE].append(self.last.jump)
        else:
            self.last.load(code, register)
            if any(needing.values()):
                to_end.append(code.jump())
        if any(needing.values()):
            for maker, jumps in needing.items():
                code.land(jumps)
                code.emit(maker, register)
        for jump in carrying:
            code.deliver(jump, register)
        end = code.here()
        for jump in to_end:
            code.aim(jump, end)


def indexable(code: Emitter, table: Operand) -> Operand:
    """`table`, put where an indexing instruction can reach it."""
    if type(table) in (Register, Upvalue, VarargTable):
        return table
    return Register(table.in_register(code))


def as_key(code: Emitter, key: Operand) -> Operand:
    """`key`, read and with no jumps left open."""
    if isinstance(key, Branching | Comparison):
        return Register(key.push(code))
    return key.read(code)


def index(code: Emitter, table: Operand, key: Operand) -> Slot:
    """`table[key]` by the most specific instruction, for an indexable table and a read key."""
    value = key.value if type(key) is Constant else None
    field = None
    if type(value) is str:
        position = code.constant(value)
        if position <= MAX_OPERAND and len(value) <= MAX_SHORT_STRING:
            field = position
    if type(table) is VarargTable:
        return Slot(Op.GETVARG, table.register, key.in_register(code))
    if type(table) is Upvalue and field is not None:
        return Slot(Op.GETTABUP, table.position, field)
    register = table.in_register(code)
    if field is not None:
        return Slot(Op.GETFIELD, register, field)
    if type(value) is int and 0 <= value <= MAX_OPERAND:
        return Slot(Op.GETI, register, value)
    return Slot(Op.GETTABLE, register, key.in_register(code))
