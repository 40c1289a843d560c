"""The instructions that compare or test a value, each with the JMP that follows it."""

from typing import Final

from lualens.compiler.bytecode import Instruction, Op
from lualens.scalars import FALSE, TRUE
from lualens.vm.execution.emitter import Emitter, Operand, defines, truthy
from lualens.vm.execution.feedback import Notes
from lualens.vm.execution.static_types import ANY, INTEGER, NUMBER, STRING

_ORDERED: Final[Notes] = {int, float, str}  # Python orders these as Lua does, or refuses to


def _jump_if(out: Emitter, condition: str, expected: int) -> None:
    target = out.pc + 2 + out.take_next().b
    out.branch(condition if expected else f"not ({condition})", target)


def _ask(out: Emitter, slow: str, expected: int) -> str:
    """Statements that put a comparison's slow path in `c`."""
    jumps = out.pc + 2 + out.code[out.pc + 1].b
    if_true, if_false = (jumps, out.pc + 2) if expected else (out.pc + 2, jumps)
    slow = out.may_yield(slow, "w" if expected else "not w")
    return f"c = {slow}\n{out.checkpoint(f'{if_true} if c else {if_false}')}"


def _immediate(out: Emitter, i: Instruction) -> Operand:
    return out.literal(float(i.b) if i.c else i.b)


@defines(Op.LT, Op.LE, Op.LTI, Op.LEI, Op.GTI, Op.GEI)
def order(out: Emitter, i: Instruction) -> None:
    a = out.read(i.a)
    b = out.read(i.b) if i.op in (Op.LT, Op.LE) else _immediate(out, i)
    if i.op in (Op.GTI, Op.GEI):
        a, b = b, a
    is_strict = i.op in (Op.LT, Op.LTI, Op.GTI)
    fast = f"{a} {'<' if is_strict else '<='} {b}"
    slow = f"{'less_than' if is_strict else 'less_or_equal'}(vm, {a}, {b})"
    seen = out.observe(f"{a}.__class__")
    if seen <= _ORDERED or (a.known.is_number and b.known.is_number):
        if a.known.is_number or b.known.is_number:
            out.conclude(b if a.known.is_number else a, NUMBER)
        _jump_if(out, fast, i.k)
    else:
        out.line(_ask(out, slow, i.k))
        _jump_if(out, "c", i.k)


@defines(Op.EQ)
def equal(out: Emitter, i: Instruction) -> None:
    a, b = out.read(i.a), out.read(i.b)
    seen = out.observe(f"{a}.__class__")
    if a.known == ANY and b.known == ANY and seen in ({int}, {str}):
        a = out.expect(a, INTEGER if int in seen else STRING)
    if any(one.known.is_number or one.known == STRING for one in (a, b)):
        _jump_if(out, f"{a} == {b}", i.k)
        return
    may_ask = f"{a}.__class__ in WITH_METATABLE and {a}.__class__ is {b}.__class__"
    has_handler = " or ".join(f"{one}.meta and '__eq' in {one}.meta.hash" for one in (a, b))
    ask = _ask(out, f"equals(vm, {a}, {b})", i.k).replace("\n", "\n ")
    out.line(f"if not (c := {a} == {b}) and {may_ask} and ({has_handler}):\n {ask}")
    _jump_if(out, "c", i.k)


@defines(Op.EQK, Op.EQI)
def equal_to_constant(out: Emitter, i: Instruction) -> None:
    value = out.prototype.constants[i.b] if i.op is Op.EQK else float(i.b) if i.c else i.b
    operator = "is" if value is None or value is TRUE or value is FALSE else "=="
    _jump_if(out, f"{out.read(i.a)} {operator} {out.constant(value)}", i.k)


@defines(Op.TEST)
def test(out: Emitter, i: Instruction) -> None:
    _jump_if(out, truthy(out.read(i.a)), i.k)


@defines(Op.TESTSET)
def test_and_set(out: Emitter, i: Instruction) -> None:
    value = out.read(i.b)
    out.read(i.a)  # it may keep its value, which must be wrapped if its type is to be forgotten
    old = out.place(i.a)
    out.line(f"if (c := {'' if i.k else 'not'} ({truthy(value)})): {old} = {value}")
    out.learn(i.a, ANY)
    _jump_if(out, "c", True)
