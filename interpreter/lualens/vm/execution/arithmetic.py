"""The instructions for arithmetic, bitwise operators and `..`.

Python's operators mostly agree with Lua's on numbers and raise on everything else, so a fast path
simply applies one. `operators` has the whole meaning.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from lualens.compiler.bytecode import BINARY_EVENTS, Instruction, Op
from lualens.numbers import ARITHMETIC, UNSIGNED_MASK
from lualens.vm.execution.emitter import Emitter, Operand, defines
from lualens.vm.execution.feedback import LARGE, SMALL, Notes
from lualens.vm.execution.static_types import (
    ANY,
    FLOAT,
    INTEGER,
    NUMBER,
    STRING,
    Known,
    integers,
    wrapping,
)

_WIDEST_UNWRAPPED: Final = 200  # bits
_RING: Final = ("__add", "__sub", "__mul", "__unm")
_ON_INTEGERS: Final[Notes] = {(int, int), LARGE}
_FLOAT_FIRST: Final[Notes] = {(float, int), (float, float), LARGE}
_FLOAT_SECOND: Final[Notes] = {(int, float), (float, float), LARGE}
_ON_NUMBERS: Final[Notes] = {*_ON_INTEGERS, *_FLOAT_FIRST, *_FLOAT_SECOND}
_DIVISIONS: Final = ("__mod", "__idiv")  # which differ for integers and floats


class FastPath(NamedTuple):
    expression: str
    result: Known  # before it is wrapped
    check: str = ""  # on the result, if only some agree with Lua's


def _bounds(operand: Operand) -> tuple[int, int]:
    return operand.known.low, operand.known.high


def _ring(expression: str, a: Operand, b: Operand, extremes: list[int]) -> FastPath:
    if FLOAT in (a.known, b.known):
        return FastPath(expression, FLOAT)
    kind = "integer" if a.known.is_integer and b.known.is_integer else "number"
    return FastPath(expression, Known(kind, min(extremes), max(extremes)))


def _add(a: Operand, b: Operand) -> FastPath:
    return _ring(f"{a} + {b}", a, b, [a.known.low + b.known.low, a.known.high + b.known.high])


def _subtract(a: Operand, b: Operand) -> FastPath:
    return _ring(f"{a} - {b}", a, b, [a.known.low - b.known.high, a.known.high - b.known.low])


def _multiply(a: Operand, b: Operand) -> FastPath:
    return _ring(f"{a} * {b}", a, b, [x * y for x in _bounds(a) for y in _bounds(b)])


def _negate(a: Operand, _: Operand) -> FastPath:
    return _ring(f"-{a}", a, a, [-x for x in _bounds(a)])


def _divide(a: Operand, b: Operand) -> FastPath:
    return FastPath(f"{a} / {b if FLOAT in (a.known, b.known) else f'({b} * 1.0)'}", FLOAT)


def _power(a: Operand, b: Operand) -> FastPath:
    is_square = b.known == integers(2, 2)
    return FastPath(f"(v := {a} * 1.0) * v" if is_square else f"math.pow({a}, {b})", FLOAT)


def _modulo(a: Operand, b: Operand) -> FastPath:
    if FLOAT in (a.known, b.known):  # a zero or a NaN may get another sign
        return FastPath(f"{a} % {b}", FLOAT, "{0} > 0.0")
    low, high = _bounds(b)
    return FastPath(f"{a} % {b}", integers(min(low + 1, 0), max(high - 1, 0)))


def _floor_divide(a: Operand, b: Operand) -> FastPath:
    if FLOAT in (a.known, b.known):  # Lua rounds the quotient first, and keeps an infinity
        return FastPath(f"{a} / {b} // 1.0", FLOAT, "{0} == {0}")
    (low, high), least = _bounds(a), b.known.low
    if least > 0:
        return FastPath(f"{a} // {b}", integers(min(low // least, 0), max(high // least, 0)))
    return FastPath(f"{a} // {b}", integers(min(low, -high), max(high, -low)))


def _logical(symbol: str) -> Callable[[Operand, Operand], FastPath]:
    def fast_path(a: Operand, b: Operand) -> FastPath:
        limits = [high for low, high in (_bounds(a), _bounds(b)) if low >= 0]
        if symbol == "&" and limits:
            return FastPath(f"{a} & {b}", integers(0, min(limits)))
        size = 1 << max(max(one, ~one) for one in _bounds(a) + _bounds(b)).bit_length()
        return FastPath(f"{a} {symbol} {b}", integers(0 if len(limits) == 2 else -size, size - 1))

    return fast_path


def _complement(a: Operand, _: Operand) -> FastPath:
    return FastPath(f"~{a}", integers(~a.known.high, ~a.known.low))


def _shift_left(a: Operand, b: Operand) -> FastPath:
    (low, high), most = _bounds(a), max(b.known.high, 0)
    return FastPath(f"{a} << {b}", integers(min(low << most, low), max(high << most, high)))


def _shift_right(a: Operand, b: Operand) -> FastPath:
    (low, high), unsigned = _bounds(a), a.text
    if low < 0 or high > UNSIGNED_MASK:
        masked = f"{a} & {UNSIGNED_MASK}"
        unsigned = f"({masked})" if a.known.is_unwrapped else f"({a} if {a} >= 0 else {masked})"
        high = UNSIGNED_MASK
    return FastPath(f"{unsigned} >> {b}", integers(0, high >> b.known.low))


_FAST_PATHS: Final = {
    "__add": _add,
    "__sub": _subtract,
    "__mul": _multiply,
    "__div": _divide,
    "__mod": _modulo,
    "__idiv": _floor_divide,
    "__pow": _power,
    "__unm": _negate,
    "__band": _logical("&"),
    "__bor": _logical("|"),
    "__bxor": _logical("^"),
    "__shl": _shift_left,
    "__shr": _shift_right,
    "__bnot": _complement,
}


def _slow_path(out: Emitter, event: str, a: Operand, b: Operand) -> str:
    is_bitwise = event not in ARITHMETIC
    slow = f"{'bitwise' if is_bitwise else 'arithmetic'}(vm, '{event}', {a}, {b})"
    if out.probes.counts is None or event in ("__unm", "__bnot"):
        return slow
    where = f"{out.context}.metamethods, {out.constant(out.pc)}"
    return f"count_metamethod({where}, {is_bitwise}, {a}, {b}) or {slow}"


def _operate(out: Emitter, target: int, event: str, a: Operand, b: Operand) -> None:
    """The operands may be unwrapped."""
    seen = out.observe(f"({a}.__class__, {b}.__class__)")
    cannot_miss = event in _RING and a.known.is_number and b.known.is_number
    if not cannot_miss and not _has_fast_path(event, seen):
        out.write_slowly(target, _slow_path(out, event, out.exact(a), out.exact(b)))
        if event in _RING:
            place = out.place(target)
            is_large = f"{place}.__class__ is int and not -{SMALL} <= {place} <= {SMALL}"
            out.observe_by(f"if {is_large}: {{notes}}.add('{LARGE}')")
        return
    if not cannot_miss:
        a, b = _guess_operands(out, event, a, b, seen)
    if event in ARITHMETIC and not (event in _RING and a.known.is_integer and b.known.is_integer):
        a, b = out.exact(a), out.exact(b)
    expression, result, check = _FAST_PATHS[event](a, b)
    is_narrow = max(result.high, -result.low).bit_length() <= _WIDEST_UNWRAPPED
    if check:
        out.write_checked(target, expression, check, result, _slow_path(out, event, a, b))
    elif not result.is_unwrapped or (
        result.is_integer and is_narrow and out.may_stay_unwrapped(target)
    ):
        out.write(target, expression, result)
    elif (
        event in _RING
        and seen <= _ON_NUMBERS
        and LARGE not in seen
        and not (a.known.is_unwrapped or b.known.is_unwrapped)
    ):
        _write_small(out, target, expression, result, has_floats=not seen <= _ON_INTEGERS)
    else:
        name = out.scratch(target)
        out.line(f"{name} = {expression}\n{wrapping(name, result)}")
        out.write(target, name, result.wrapped)


def _has_fast_path(event: str, seen: Notes) -> bool:
    if event in _DIVISIONS:
        return seen <= _ON_INTEGERS or seen <= _FLOAT_FIRST or seen <= _FLOAT_SECOND
    return seen <= (_ON_NUMBERS if event in ARITHMETIC else _ON_INTEGERS)


def _guess_operands(
    out: Emitter, event: str, a: Operand, b: Operand, seen: Notes
) -> tuple[Operand, Operand]:
    """Check what pays, and what Python would not refuse: it can multiply or format a string."""
    is_same = a.register is not None and a.register == b.register
    if event in ("__shl", "__shr"):
        b = out.exact(b)
        if b.known.low < 0 or b.known.high > 63:
            out.assume(f"0 <= {b} < 64")
            b = b._replace(known=integers(0, 63))
        return out.conclude(a, INTEGER), b
    if event not in ARITHMETIC:
        return out.conclude(a, INTEGER), out.conclude(b, INTEGER)
    is_large = LARGE in seen or a.known.is_unwrapped or b.known.is_unwrapped
    if seen <= _ON_INTEGERS and (event in ("__mul", *_DIVISIONS) or is_large):
        a = out.expect(a, INTEGER)
        return a, a if is_same else out.expect(b, INTEGER)
    if event == "__mod" and not a.known.is_number:
        out.assume(f"{a}.__class__ is not str")
    if event in (*_RING, *_DIVISIONS) and FLOAT not in (a.known, b.known):
        if seen <= _FLOAT_FIRST:
            a = out.expect(a, FLOAT)
            b = a if is_same else b
        elif seen <= _FLOAT_SECOND:
            b = out.expect(b, FLOAT)
        elif event == "__mul":
            out.assume(
                *(f"{one}.__class__ is not str" for one in (a, b) if not one.known.is_number)
            )
    return out.conclude(a, NUMBER), out.conclude(b, NUMBER)


def _write_small(
    out: Emitter, target: int, expression: str, result: Known, has_floats: bool
) -> None:
    """Guess that an integer result is far from overflowing. That often spares the next check."""
    sides = [f"{{0}} <= {SMALL}"] * (result.high > INTEGER.high)
    sides += [f"{{0}} >= -{SMALL}"] * (result.low < INTEGER.low)
    low = -SMALL if result.low < INTEGER.low else result.low
    high = SMALL if result.high > INTEGER.high else result.high
    check = " and ".join(sides)
    if has_floats:
        check = f"{{0}}.__class__ is float or {check}"
    out.write_checked(target, expression, check, Known(result.kind, low, high))


@defines(*(Op(number) for number in range(Op.ADDI, Op.SHR + 1)))
def binary(out: Emitter, i: Instruction) -> None:
    """The MMBIN that follows spells the operation as the source had it."""
    fallback = out.take_next()
    a = out.read_unwrapped(fallback.a, "x")
    if fallback.op is Op.MMBIN:
        b = out.read_unwrapped(fallback.b, "y")
    else:
        is_immediate = fallback.op is Op.MMBINI
        b = out.literal(fallback.b if is_immediate else out.prototype.constants[fallback.b])
        if fallback.k:
            a, b = b, a
    event = BINARY_EVENTS[fallback.c]
    if i.op is Op.ADDI and i.c == 0:  # `x - 0` adds 0, which makes a difference for -0.0
        slow, value = _slow_path(out, event, a, b), out.read(i.b)
        out.write_slowly(i.a, f"{value} + 0 if {value}.__class__ in NUMBERS else {slow}")
    else:
        _operate(out, i.a, event, a, b)


@defines(Op.UNM, Op.BNOT)
def unary(out: Emitter, i: Instruction) -> None:
    operand = out.read_unwrapped(i.b, "x")
    _operate(out, i.a, "__unm" if i.op is Op.UNM else "__bnot", operand, operand)


@defines(Op.CONCAT)
def concatenate(out: Emitter, i: Instruction) -> None:
    parts = [out.read(register) for register in range(i.a, i.a + i.b)]
    slow = f"concatenate(vm, [{', '.join(part.text for part in parts)}])"
    unsure = [part for part in parts if part.known != STRING and not part.known.is_integer]
    text = "f'" + "".join(f"{{{part}}}" for part in parts) + "'"
    fast = f"new_string({text})"
    if not out.is_translating or len(parts) > 8:
        out.write_slowly(i.a, slow)
    else:
        # The fast path joins first and checks the memory limit afterwards.
        is_int = "{0}.__class__ is int and not reads_count"
        guards = [f"({part}.__class__ is str or {is_int.format(part)})" for part in unsure]
        if any(part.known.is_integer for part in parts):
            guards.append("not reads_count")
        else:  # a long string with only empty ones around it must stay that very string
            guards.append(f"({parts[0]} and {parts[-1]} or {text} in heap.short_strings)")
        guard = " and ".join([*guards, "not heap.has_huge_string"])
        out.write_slowly(i.a, f"{fast} if {guard} else {slow}", ANY if unsure else STRING)
