"""The instructions for arithmetic, bitwise operators, `..` and comparisons.

Python's operators mostly agree with Lua's on numbers and raise on everything else, so a fast path
simply tries one. An exception sends the operands to `operators`, which has the whole meaning.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from lualens.compiler.bytecode import BINARY_EVENTS, Instruction, Op
from lualens.numbers import ARITHMETIC, MAX_INTEGER, MIN_INTEGER, UNSIGNED_MASK
from lualens.scalars import FALSE, TRUE
from lualens.vm.execution.emitter import Emitter, Operand, defines, truthy
from lualens.vm.execution.static_types import ANY, FLOAT, INTEGER, NUMBER, STRING, Known, integers


class FastPath(NamedTuple):
    expression: str
    result: Known  # if the operands are numbers
    bounds: tuple[int, int] = (0, 0)  # of an integer result before it is wrapped
    guard: str = ""  # when the expression is right
    may_raise: bool = False  # even on numbers


def _bounds(operand: Operand) -> tuple[int, int]:
    known = operand.known if operand.known.is_integer else INTEGER
    return known.low, known.high


def _is_constant(operand: Operand) -> bool:
    return operand.known.is_integer and operand.known.low == operand.known.high


def _are_integers(*operands: Operand) -> list[str]:
    return [f"{one}.__class__ is int" for one in operands if not one.known.is_integer]


def _result(a: Operand, b: Operand, of_integers: Known) -> Known:
    if FLOAT in (a.known, b.known):
        return FLOAT
    return of_integers if a.known.is_integer and b.known.is_integer else NUMBER


def _ring(expression: str, a: Operand, b: Operand, extremes: list[int]) -> FastPath:
    bounds = min(extremes), max(extremes)
    result = _result(a, b, integers(*bounds))
    return FastPath(expression, result, (0, 0) if result is FLOAT else bounds)


def _add(a: Operand, b: Operand) -> FastPath:
    return _ring(f"{a} + {b}", a, b, [x + y for x in _bounds(a) for y in _bounds(b)])


def _subtract(a: Operand, b: Operand) -> FastPath:
    return _ring(f"{a} - {b}", a, b, [x - y for x in _bounds(a) for y in _bounds(b)])


def _multiply(a: Operand, b: Operand) -> FastPath:
    product = f"{a} * {b}"
    unsure = [f"{x}.__class__ is not str" for x in (a, b) if not x.known.is_number]
    if unsure and a != b and FLOAT not in (a.known, b.known):
        # Python would repeat a string. Negating None raises in its place.
        product += f" if {' and '.join(unsure)} else -None"
    return _ring(product, a, b, [x * y for x in _bounds(a) for y in _bounds(b)])


def _negate(a: Operand, _: Operand) -> FastPath:
    return _ring(f"-{a}", a, a, [-x for x in _bounds(a)])


def _divide(a: Operand, b: Operand) -> FastPath:
    divisor = b if FLOAT in (a.known, b.known) else f"({b} * 1.0)"
    return FastPath(f"{a} / {divisor}", FLOAT, may_raise=True)


def _power(a: Operand, b: Operand) -> FastPath:
    if _is_constant(b) and b.known.low == 2:
        return FastPath(f"(v := {a} * 1.0) * v", FLOAT)
    return FastPath(f"power({a}, {b})", FLOAT, may_raise=True)


def _by_positive(symbol: str, a: Operand, b: Operand, of_integers: Known) -> FastPath:
    is_positive = b.known.is_integer and b.known.low > 0
    guard = " and ".join(_are_integers(a, b) + ([] if is_positive else [f"{b} > 0"]))
    result = _result(a, b, of_integers if is_positive else INTEGER)
    return FastPath(f"{a} {symbol} {b}", result, guard=guard)


def _modulo(a: Operand, b: Operand) -> FastPath:
    return _by_positive("%", a, b, integers(0, _bounds(b)[1] - 1))


def _floor_divide(a: Operand, b: Operand) -> FastPath:
    low, high = _bounds(a)
    divisor = max(_bounds(b)[0], 1)
    return _by_positive("//", a, b, integers(min(low // divisor, 0), max(high // divisor, 0)))


def _logical(symbol: str) -> Callable[[Operand, Operand], FastPath]:
    def fast_path(a: Operand, b: Operand) -> FastPath:
        limits = [high for low, high in (_bounds(a), _bounds(b)) if low >= 0]
        result = INTEGER
        if symbol == "&" and limits:
            result = integers(0, min(limits))
        elif len(limits) == 2:
            result = integers(0, (1 << max(limits).bit_length()) - 1)
        return FastPath(f"{a} {symbol} {b}", result, may_raise=bool(_are_integers(a, b)))

    return fast_path


def _complement(a: Operand, _: Operand) -> FastPath:
    return FastPath(f"~{a}", INTEGER, may_raise=not a.known.is_integer)


def _shift_left(a: Operand, b: Operand) -> FastPath:
    (low, high), (least, most) = _bounds(a), _bounds(b)
    if least < 0 or most > 63:
        guard = " and ".join([*_are_integers(a, b), f"0 <= {b} < 64"])
        return FastPath(f"wrap({a} << {b})", INTEGER, guard=guard)
    bounds = min(low << most, low), max(high << most, high)
    return FastPath(f"{a} << {b}", integers(*bounds), bounds, may_raise=not a.known.is_integer)


def _shift_right(a: Operand, b: Operand) -> FastPath:
    (low, high), (least, most) = _bounds(a), _bounds(b)
    unsigned = f"{a}" if low >= 0 else f"({a} if {a} >= 0 else {a} & {UNSIGNED_MASK})"
    if least < 1 or most > 63:
        guard = " and ".join([*_are_integers(a, b), f"({b} > 0 or {b} == 0 <= {a})"])
        return FastPath(f"{unsigned} >> {b}", INTEGER, guard=guard)
    result = integers(0, (high if low >= 0 else UNSIGNED_MASK) >> least)
    return FastPath(f"{unsigned} >> {b}", result, may_raise=not a.known.is_integer)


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


def _overflow_check(fast: FastPath, likely_integer: bool) -> str:
    low, high = fast.bounds
    sides = [f"v > {MAX_INTEGER}"] * (high > MAX_INTEGER) + [f"v < {MIN_INTEGER}"] * (
        low < MIN_INTEGER
    )
    if not sides:
        return ""
    checks = [f"({' or '.join(sides)})"]
    if not fast.result.is_integer:
        checks.insert(int(likely_integer), "v.__class__ is not float")
    # Not by calling `wrap`: hashes and random numbers overflow at nearly every step.
    wrapped = f"(v + {-MIN_INTEGER} & {UNSIGNED_MASK}) - {-MIN_INTEGER}"
    return f"if {' and '.join(checks)}: v = {wrapped}"


def _slow_path(out: Emitter, event: str, a: Operand, b: Operand) -> str:
    is_bitwise = event not in ARITHMETIC
    slow = f"{'bitwise' if is_bitwise else 'arithmetic'}(vm, '{event}', {a}, {b})"
    if out.probes.counts is None or event in ("__unm", "__bnot"):
        return slow
    where = f"{out.context}.metamethods, {out.constant(out.pc)}"
    return f"count_metamethod({where}, {is_bitwise}, {a}, {b}) or {slow}"


def _operate(out: Emitter, target: int, event: str, a: Operand, b: Operand) -> None:
    slow = _slow_path(out, event, a, b)
    on_numbers = a.known.is_number and b.known.is_number
    if not out.is_hot and not on_numbers:
        out.write_slowly(target, slow)
        return
    fast = _FAST_PATHS[event](a, b)
    # A float with no integer's value sends a bitwise operator to the metatable of numbers.
    is_sure = on_numbers if event in ARITHMETIC else not _are_integers(a, b)
    result = fast.result if is_sure else ANY
    if fast.guard:
        out.write_either(target, fast.guard, fast.expression, slow, result)
        return
    likely_integer = event != "__mul" and (a.known.is_integer or b.known.is_integer)
    check = _overflow_check(fast, likely_integer)
    place = out.place(target)
    statements = [f"v = {fast.expression}", check, f"{place} = v"]
    statements = statements if check else [f"{place} = {fast.expression}"]
    if on_numbers and not fast.may_raise:
        out.line("\n".join(statements))
    else:
        out.line("\n ".join(["try:", *statements]))
        out.line(f"except Exception:\n {place} = {slow}\n {'' if is_sure else out.checkpoint()}")
    out.learn(target, result)


@defines(*(Op(number) for number in range(Op.ADDI, Op.SHR + 1)))
def binary(out: Emitter, i: Instruction) -> None:
    """The MMBIN that follows spells the operation as the source had it."""
    fallback = out.take_next()
    a = out.read_often(fallback.a, "x")
    if fallback.op is Op.MMBIN:
        b = out.read_often(fallback.b, "y")
    else:
        is_immediate = fallback.op is Op.MMBINI
        b = out.literal(fallback.b if is_immediate else out.prototype.constants[fallback.b])
        if fallback.k:
            a, b = b, a
    event = BINARY_EVENTS[fallback.c]
    if i.op is Op.ADDI and i.c == 0:  # `x - 0` adds 0, which makes a difference for -0.0
        slow = _slow_path(out, event, a, b)
        out.write_either(i.a, f"{out.read(i.b)}.__class__ is float", f"{out.read(i.b)} + 0", slow)
    else:
        _operate(out, i.a, event, a, b)


@defines(Op.UNM, Op.BNOT)
def unary(out: Emitter, i: Instruction) -> None:
    operand = out.read_often(i.b, "x")
    _operate(out, i.a, "__unm" if i.op is Op.UNM else "__bnot", operand, operand)


@defines(Op.CONCAT)
def concatenate(out: Emitter, i: Instruction) -> None:
    parts = [out.read(register) for register in range(i.a, i.a + i.b)]
    slow = f"concatenate(vm, [{', '.join(part.text for part in parts)}])"
    unsure = [part for part in parts if part.known != STRING and not part.known.is_integer]
    text = "f'" + "".join(f"{{{part}}}" for part in parts) + "'"
    fast = f"new_string({text})"
    if not out.is_hot or len(parts) > 8:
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


def _jump_if(out: Emitter, condition: str, expected: int) -> None:
    """A test and the JMP that follows it."""
    target = out.pc + 2 + out.take_next().b
    out.branch(condition if expected else f"not ({condition})", target)


def _ask(out: Emitter, slow: str, expected: int) -> str:
    """Statements that put a comparison's slow path in `c`. They go one level deep."""
    jumps = out.pc + 2 + out.code[out.pc + 1].b
    if_true, if_false = (jumps, out.pc + 2) if expected else (out.pc + 2, jumps)
    slow = out.may_yield(slow, "w" if expected else "not w")
    return f"\n c = {slow}\n {out.checkpoint(f'{if_true} if c else {if_false}')}"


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
    if a.known.is_number and b.known.is_number:
        _jump_if(out, fast, i.k)
        return
    # CPython specializes only a comparison that a jump follows.
    out.line(f"try: c = True if {fast} else False\nexcept TypeError:{_ask(out, slow, i.k)}")
    _jump_if(out, "c", i.k)


@defines(Op.EQ)
def equal(out: Emitter, i: Instruction) -> None:
    a, b = out.read(i.a), out.read(i.b)
    if any(one.known.is_number or one.known == STRING for one in (a, b)):
        _jump_if(out, f"{a} == {b}", i.k)
        return
    may_ask = f"{a}.__class__ in WITH_METATABLE and {a}.__class__ is {b}.__class__"
    ask = _ask(out, f"equals(vm, {a}, {b})", i.k)
    out.line(f"if {a} == {b}: c = True\nelif {may_ask} and ({a}.meta or {b}.meta):{ask}")
    out.line("else: c = False")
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
    out.line(f"if (c := {'' if i.k else 'not'} ({truthy(value)})): {out.place(i.a)} = {value}")
    out.learn(i.a, ANY)
    _jump_if(out, "c", True)
