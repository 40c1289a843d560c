"""Each opcode's operands and meaning, once. Listings, dumps and the verifier all read this table.

A row gives the roles of A, B and C, then the use of the flag k, then a sentence. The roles:

    D  register written     K  any constant        n  plain number       e  metamethod
    R  register read        S  string constant     s  signed number      P  nested function
    U  upvalue              N  number constant     f  whether B is a float
    X  R, or K if k is set  I  integer constant    -  unused
    J  jump offset          >  forward jump        <  backward jump

`explanations.Explainer` defines the fields of a sentence other than {a}, {b} and {c}, and
`sentences` has the variants that some operands call for.
"""

from enum import Enum, auto
from typing import NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.messages import template


class Flag(Enum):
    """How a listing shows k."""

    UNUSED = auto()
    SUFFIX = auto()
    OPERAND = auto()


class Form(NamedTuple):
    roles: str
    flag: Flag
    sentence: str
    operator: str = ""


def _plain(roles: str, sentence: str) -> Form:
    return Form(roles, Flag.UNUSED, sentence)


def _flagged(roles: str, sentence: str) -> Form:
    return Form(roles, Flag.SUFFIX, sentence)


def _arithmetic(role: str, operator: str) -> Form:
    return Form("DR" + role, Flag.UNUSED, template("set {a} to {b} {operator} {c}"), operator)


def _comparison(roles: str, operator: str) -> Form:
    sentence = template("take the next jump if {a} {operator} {b} is {truth}")
    return Form(roles, Flag.OPERAND, sentence, operator)


def _fallback(role: str, flag: Flag) -> Form:
    sentence = template("only if that needed a metamethod: call {c} with {pair}")
    return Form(f"R{role}e", flag, sentence)


FORMS: dict[Op, Form] = {
    Op.MOVE: _plain("DR-", template("copy {b} into {a}")),
    Op.LOADI: _plain("Ds-", template("set {a} to {b}")),
    Op.LOADF: _plain("Ds-", template("set {a} to {b}.0")),
    Op.LOADK: _plain("DK-", template("set {a} to {b}")),
    Op.LOADKX: _plain("D--", template("set {a} to {extra_constant}")),
    Op.LOADFALSE: _plain("D--", template("set {a} to false")),
    Op.LFALSESKIP: _plain("D--", template("set {a} to false and skip the next instruction")),
    Op.LOADTRUE: _plain("D--", template("set {a} to true")),
    Op.LOADNIL: _plain("Dn-", template("set {outputs} to nil")),
    Op.GETUPVAL: _plain("DU-", template("read {b} into {a}")),
    Op.SETUPVAL: _plain("RU-", template("write {a} to {b}")),
    Op.GETTABUP: _plain("DUS", template("read field {c} of {b} into {a}")),
    Op.GETTABLE: _plain("DRR", template("set {a} to entry {c} of {b}")),
    Op.GETI: _plain("DRn", template("set {a} to entry {c} of {b}")),
    Op.GETFIELD: _plain("DRS", template("set {a} to field {c} of {b}")),
    Op.SETTABUP: _flagged("USX", template("set field {b} of {a} to {c}")),
    Op.SETTABLE: _flagged("RRX", template("set entry {b} of {a} to {c}")),
    Op.SETI: _flagged("RnX", template("set entry {b} of {a} to {c}")),
    Op.SETFIELD: _flagged("RSX", template("set field {b} of {a} to {c}")),
    Op.NEWTABLE: _flagged("Dnn", template("make a new table in {a}")),
    Op.SELF: _plain(
        "DRS", template("fetch method {c} of {b} into {a}, with the object after it as self")
    ),
    Op.ADDI: _arithmetic("s", "+"),
    Op.ADDK: _arithmetic("N", "+"),
    Op.SUBK: _arithmetic("N", "-"),
    Op.MULK: _arithmetic("N", "*"),
    Op.MODK: _arithmetic("N", "%"),
    Op.POWK: _arithmetic("N", "^"),
    Op.DIVK: _arithmetic("N", "/"),
    Op.IDIVK: _arithmetic("N", "//"),
    Op.BANDK: _arithmetic("I", "&"),
    Op.BORK: _arithmetic("I", "|"),
    Op.BXORK: _arithmetic("I", "~"),
    Op.SHLI: _plain("DRs", template("set {a} to {c} << {b}")),
    Op.SHRI: _arithmetic("s", ">>"),
    Op.ADD: _arithmetic("R", "+"),
    Op.SUB: _arithmetic("R", "-"),
    Op.MUL: _arithmetic("R", "*"),
    Op.MOD: _arithmetic("R", "%"),
    Op.POW: _arithmetic("R", "^"),
    Op.DIV: _arithmetic("R", "/"),
    Op.IDIV: _arithmetic("R", "//"),
    Op.BAND: _arithmetic("R", "&"),
    Op.BOR: _arithmetic("R", "|"),
    Op.BXOR: _arithmetic("R", "~"),
    Op.SHL: _arithmetic("R", "<<"),
    Op.SHR: _arithmetic("R", ">>"),
    Op.MMBIN: _fallback("R", Flag.UNUSED),
    Op.MMBINI: _fallback("s", Flag.OPERAND),
    Op.MMBINK: _fallback("N", Flag.OPERAND),
    Op.UNM: _plain("DR-", template("set {a} to -{b}")),
    Op.BNOT: _plain("DR-", template("set {a} to ~{b}")),
    Op.NOT: _plain("DR-", template("set {a} to not {b}")),
    Op.LEN: _plain("DR-", template("set {a} to the length of {b}")),
    Op.CONCAT: _plain("Dn-", template("join {inputs} into {a}")),
    Op.CLOSE: _plain("n--", template("close the upvalues and <close> values from {lowest} up")),
    Op.TBC: _plain("R--", template("mark {a} as to be closed when its block ends")),
    Op.JMP: _plain("-J-", template("jump to {b}")),
    Op.EQ: _comparison("RR-", "=="),
    Op.LT: _comparison("RR-", "<"),
    Op.LE: _comparison("RR-", "<="),
    Op.EQK: _comparison("RK-", "=="),
    Op.EQI: _comparison("Rsf", "=="),
    Op.LTI: _comparison("Rsf", "<"),
    Op.LEI: _comparison("Rsf", "<="),
    Op.GTI: _comparison("Rsf", ">"),
    Op.GEI: _comparison("Rsf", ">="),
    Op.TEST: Form("R--", Flag.OPERAND, template("take the next jump if {a} is nil or false")),
    Op.TESTSET: Form(
        "DR-",
        Flag.OPERAND,
        template("if {b} is nil or false, copy it into {a} and take the next jump"),
    ),
    Op.CALL: _plain(
        "Dnn", template("call {function} with {inputs}; keep {count} values in {outputs}")
    ),
    Op.TAILCALL: _flagged("Rnn", template("hand this frame over to a call of {a} with {inputs}")),
    Op.RETURN: _flagged("nnn", template("return {inputs}")),
    Op.RETURN0: _plain("---", template("return nothing")),
    Op.RETURN1: _plain("R--", template("return {a}")),
    Op.FORLOOP: _plain(
        "R<-", template("step {loop_variables}, and go back to {b} if it is still in range")
    ),
    Op.FORPREP: _plain(
        "R>-", template("start counting {loop_variables}; if the range is empty, go to {b}")
    ),
    Op.TFORPREP: _plain(
        "R>-", template("mark the loop's closing value as to be closed, and jump to {b}")
    ),
    Op.TFORCALL: _plain(
        "R-n", template("call the iterator in {a}; its results become {loop_variables}")
    ),
    Op.TFORLOOP: _plain("R<-", template("go back to {b} unless {loop_variables} is nil")),
    Op.SETLIST: _flagged(
        "Rnn", template("store {inputs} in the table {a}, from index {first_index}")
    ),
    Op.CLOSURE: _plain("DP-", template("make a closure of {b} in {a}")),
    Op.VARARG: _flagged("Dnn", template("fetch ...; keep {count} values in {outputs}")),
    Op.GETVARG: _plain(
        "DRR", template("set {a} to entry {c} of {b}, read from ... with no table made")
    ),
    Op.ERRNNIL: _plain("Rn-", template("raise an error if the global in {a} already has a value")),
    Op.VARARGPREP: _plain("n--", template("set the extra arguments aside as ...")),
    Op.EXTRAARG: _plain("-n-", template("holds more of the previous instruction's operand")),
    Op.KEEP: _plain("n--", template("notebook only: keep {kept} for later cells")),
}

RETURNS = (Op.RETURN, Op.RETURN0, Op.RETURN1)
# Those that the next instruction, a JMP, belongs to.
TESTS = frozenset(op for op in Op if Op.EQ <= op <= Op.TESTSET)


def jump_target(instruction: Instruction, pc: int) -> int | None:
    """Where the instruction at `pc` can jump to, if it has a jump operand."""
    role = FORMS[instruction.op].roles[1]
    if role == "<":
        return pc + 1 - instruction.b
    if role in "J>":
        # FORPREP's offset leads to the FORLOOP, and it goes one past that.
        return pc + 1 + instruction.b + (instruction.op is Op.FORPREP)
    return None


def successors(instruction: Instruction, pc: int) -> list[int]:
    """Every pc that can run straight after this one."""
    op, target = instruction.op, jump_target(instruction, pc)
    following = [] if target is None else [target]
    if op in TESTS or op is Op.LFALSESKIP:
        following.append(pc + 2)
    if op not in (Op.JMP, Op.LFALSESKIP, Op.TFORPREP, Op.TAILCALL, *RETURNS):
        following.append(pc + 1)
    return following


def is_constant(role: str, instruction: Instruction) -> bool:
    """Whether its operand in that role is an index among the constants."""
    return role in "KSNI" or (role == "X" and bool(instruction.k))


def input_run(instruction: Instruction) -> tuple[int, int | None] | None:
    """The first of a run of registers that it reads, and how many (None: up to the top)."""
    op, a, b = instruction.op, instruction.a, instruction.b
    if op in (Op.CALL, Op.TAILCALL, Op.RETURN):
        return a + (op is not Op.RETURN), b - 1 if b else None
    if op is Op.SETLIST:
        return a + 1, b or None
    return (a, b) if op is Op.CONCAT else None


def output_run(instruction: Instruction) -> tuple[int, int | None] | None:
    """The same for a run that it writes."""
    op, a, c = instruction.op, instruction.a, instruction.c
    if op in (Op.CALL, Op.VARARG):
        return a, c - 1 if c else None
    counts = {Op.LOADNIL: instruction.b + 1, Op.SELF: 2, Op.TAILCALL: None}
    return (a, counts[op]) if op in counts else None
