"""What the compiler hands to the machine: prototypes of register instructions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from lualens.dialect import Dialect
from lualens.scalars import Value


class Op(IntEnum):
    """Lua 5.5's opcodes under their own numbers, and KEEP, which only a notebook cell has."""

    MOVE = 0
    LOADI = auto()
    LOADF = auto()
    LOADK = auto()
    LOADKX = auto()
    LOADFALSE = auto()
    LFALSESKIP = auto()
    LOADTRUE = auto()
    LOADNIL = auto()
    GETUPVAL = auto()
    SETUPVAL = auto()
    GETTABUP = auto()
    GETTABLE = auto()
    GETI = auto()
    GETFIELD = auto()
    SETTABUP = auto()
    SETTABLE = auto()
    SETI = auto()
    SETFIELD = auto()
    NEWTABLE = auto()
    SELF = auto()
    ADDI = auto()
    ADDK = auto()
    SUBK = auto()
    MULK = auto()
    MODK = auto()
    POWK = auto()
    DIVK = auto()
    IDIVK = auto()
    BANDK = auto()
    BORK = auto()
    BXORK = auto()
    SHLI = auto()
    SHRI = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    MOD = auto()
    POW = auto()
    DIV = auto()
    IDIV = auto()
    BAND = auto()
    BOR = auto()
    BXOR = auto()
    SHL = auto()
    SHR = auto()
    MMBIN = auto()
    MMBINI = auto()
    MMBINK = auto()
    UNM = auto()
    BNOT = auto()
    NOT = auto()
    LEN = auto()
    CONCAT = auto()
    CLOSE = auto()
    TBC = auto()
    JMP = auto()
    EQ = auto()
    LT = auto()
    LE = auto()
    EQK = auto()
    EQI = auto()
    LTI = auto()
    LEI = auto()
    GTI = auto()
    GEI = auto()
    TEST = auto()
    TESTSET = auto()
    CALL = auto()
    TAILCALL = auto()
    RETURN = auto()
    RETURN0 = auto()
    RETURN1 = auto()
    FORLOOP = auto()
    FORPREP = auto()
    TFORPREP = auto()
    TFORCALL = auto()
    TFORLOOP = auto()
    SETLIST = auto()
    CLOSURE = auto()
    VARARG = auto()
    GETVARG = auto()
    ERRNNIL = auto()
    VARARGPREP = auto()
    EXTRAARG = auto()
    KEEP = auto()


# NEWTABLE and SETLIST hold a count modulo this; an EXTRAARG holds the rest.
LIST_COUNT_UNIT = 1024

# The metamethod that operand C of MMBIN, MMBINI and MMBINK selects.
BINARY_EVENTS = {
    6: "__add",
    7: "__sub",
    8: "__mul",
    9: "__mod",
    10: "__pow",
    11: "__div",
    12: "__idiv",
    13: "__band",
    14: "__bor",
    15: "__bxor",
    16: "__shl",
    17: "__shr",
}


@dataclass(slots=True)
class Instruction:
    """One instruction, decoded: signed operands hold their real value, not an excess.

    A wide operand (Bx, sBx, sJ or Ax) is in `b`. Jump offsets are as `luac -l` prints them.
    """

    op: Op
    a: int = 0
    b: int = 0
    c: int = 0
    k: int = 0


class UpvalueDescriptor(NamedTuple):
    """Where a new closure finds one upvalue: in its parent's registers or parent's upvalues."""

    name: str | None
    in_stack: bool
    position: int


@dataclass(slots=True)
class LocalVariable:
    """A register's name while `start_pc <= pc < end_pc`."""

    name: str
    register: int
    start_pc: int
    end_pc: int


class CellVariable(NamedTuple):
    """A top-level local of a notebook. One that was folded to `constant` has no register."""

    name: str
    register: int | None
    attribute: str | None = None  # "const" or "close"
    constant: Value = None


class CellScope(NamedTuple):
    """What a cell is compiled against. Nothing here is walked, so its size costs nothing."""

    find: Callable[[str], CellVariable | None]  # the top-level local that a name means
    base: int  # the lowest register above them all
    free: Sequence[int] = ()  # the registers below that which no variable owns
    # The variable of the cell's earlier run that this chunk's last declaration of a name is to be.
    earlier: Callable[[str], CellVariable | None] = lambda _name: None

    @classmethod
    def of(cls, variables: Iterable[CellVariable]) -> "CellScope":
        named = {variable.name: variable for variable in variables}
        registers = [one.register for one in named.values() if one.register is not None]
        return cls(named.get, max(registers, default=-1) + 1)


class CellLayout(NamedTuple):
    """How a cell's main function sits in the notebook's frame.

    Registers below `base` were there before the cell. One of `declared` may lie among them: see
    `cells`. `KEEP A` tells the notebook that exactly the first A of `declared` are now in scope.
    The prototype's `locals` also name the `inherited` registers, and only those start at pc 0.
    """

    base: int
    declared: tuple[CellVariable, ...]
    inherited: tuple[CellVariable, ...]  # only those that the cell uses
    global_names: frozenset[str]
    again: frozenset[int]  # which of `declared` are the variables of the cell's earlier run
    repeated: frozenset[int]  # and which a `goto` can take out of scope and declare anew
    # The top-level locals and globals that each function uses, itself or through those inside it.
    # With each name goes its position in `declared`, if it is the cell's own.
    uses: dict["Prototype", dict[str, int | None]]


@dataclass(slots=True, eq=False, weakref_slot=True)
class Prototype:
    """The compiled form of one `function ... end`, shared by all closures made from it."""

    dialect: Dialect
    chunk_name: str | None  # as given to `load`; None when stripped
    line_defined: int = 0
    last_line_defined: int = 0
    parameter_count: int = 0
    is_vararg: bool = False
    has_vararg_table: bool = False
    register_count: int = 2
    code: list[Instruction] = field(default_factory=list)
    constants: list[Value] = field(default_factory=list)
    upvalues: list[UpvalueDescriptor] = field(default_factory=list)
    children: list["Prototype"] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # one for each instruction; empty when stripped
    locals: list[LocalVariable] = field(default_factory=list)
    # The whole chunk, and this function's offsets in it. A binary chunk has no text.
    chunk_text: str | None = None
    span: tuple[int, int] = (0, 0)
    # The name that the source gives it (`inc`, `Account.deposit`), for pictures.
    name: str | None = None
    cell: CellLayout | None = None
    # The pcs of the CLOSEs that a goto or break runs. A binary chunk does not say.
    jump_closes: set[int] = field(default_factory=set)
    # By the pc of a block's CLOSE, the line of its `end`. Lua gives it the last statement's line.
    block_ends: dict[int, int] = field(default_factory=dict)


def all_functions(prototype: Prototype) -> Iterator[Prototype]:
    """A prototype and all those nested in it, in the order in which they start."""
    waiting = [prototype]
    while waiting:
        yield (function := waiting.pop())
        waiting += reversed(function.children)
