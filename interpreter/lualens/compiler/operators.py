"""Arithmetic, bitwise, comparison and concatenation operators.

Two numerals are folded into one. Otherwise a small integer rides in the instruction (ADDI), another
numeral is named as a constant (ADDK), and anything else goes through a register (ADD). Each
arithmetic instruction is followed by an MMBIN, which runs only if a metamethod is needed.
"""

from lualens import numbers
from lualens.compiler.bytecode import BINARY_EVENTS, Op
from lualens.compiler.emitter import Emitter
from lualens.compiler.operands import Branching, Comparison, Constant, Operand, Pending, Register
from lualens.numbers import Number, exact_integer

_EVENT_NUMBERS = {event: number for number, event in BINARY_EVENTS.items()}
# For each operator: its metamethod, its instruction, and the one for a constant on the right.
ARITHMETIC = {
    "+": ("__add", Op.ADD, Op.ADDK),
    "-": ("__sub", Op.SUB, Op.SUBK),
    "*": ("__mul", Op.MUL, Op.MULK),
    "%": ("__mod", Op.MOD, Op.MODK),
    "^": ("__pow", Op.POW, Op.POWK),
    "/": ("__div", Op.DIV, Op.DIVK),
    "//": ("__idiv", Op.IDIV, Op.IDIVK),
    "&": ("__band", Op.BAND, Op.BANDK),
    "|": ("__bor", Op.BOR, Op.BORK),
    "~": ("__bxor", Op.BXOR, Op.BXORK),
    "<<": ("__shl", Op.SHL, None),
    ">>": ("__shr", Op.SHR, None),
}
_UNARY = {"-": ("__unm", Op.UNM), "~": ("__bnot", Op.BNOT), "#": ("__len", Op.LEN)}
# For two registers, for a small number on the right, and for one on the left.
_ORDER = {"<": (Op.LT, Op.LTI, Op.GTI), "<=": (Op.LE, Op.LEI, Op.GEI)}
_MIRRORED = {">": "<", ">=": "<="}
_SMALLEST, _LARGEST = -127, 128


def _numeral(operand: Operand) -> Number | None:
    if type(operand) is Constant and type(operand.value) in (int, float):
        number: Number = operand.value
        return number
    return None


def _small(number: Number | None) -> int | None:
    """The number as an operand, if it is whole and fits."""
    if number is not None and _SMALLEST <= number <= _LARGEST and number % 1 == 0:
        return int(number)
    return None


def _small_integer(operand: Operand) -> int | None:
    number = _numeral(operand)
    return _small(number) if type(number) is int else None


def _is_whole_float(operand: Operand) -> bool:
    number = _numeral(operand.last if type(operand) is Branching else operand)
    return type(number) is float and exact_integer(number) is not None


def _fold(event: str, left: Number | None, right: Number | None) -> Constant | None:
    """The result, unless computing it could raise an error or give a NaN or a signed zero."""
    if left is None or right is None:
        return None
    if event in numbers.BITWISE:
        a, b = exact_integer(left), exact_integer(right)
        return None if a is None or b is None else Constant(numbers.BITWISE[event](a, b))
    if event == "__len" or (right == 0 and event in ("__div", "__idiv", "__mod")):
        return None
    result = numbers.ARITHMETIC[event](left, right)
    if type(result) is float and (result == 0 or result != result):
        return None
    return Constant(result)


def unary(code: Emitter, operator: str, operand: Operand, line: int) -> Operand:
    event, op = _UNARY[operator]
    operand = operand.read(code)
    folded = _fold(event, _numeral(operand), 0)
    if folded:
        return folded
    register = operand.in_register(code)
    code.release(register)
    return Pending(code.emit(op, 0, register, line=line))


def hold_left(code: Emitter, operator: str, left: Operand) -> Operand:
    """Secure the left operand before the code of the right one runs."""
    left = left.read(code)
    if operator == "..":
        return Register(left.push(code))
    if type(left) is Constant:
        number = _numeral(left)
        if operator in ARITHMETIC:
            can_wait = number is not None
        elif operator in ("==", "~="):
            can_wait = number is not None or left.as_constant(code) is not None
        else:
            can_wait = _small(number) is not None
        if can_wait:
            return left
    return Register(left.in_register(code))


def binary(code: Emitter, operator: str, left: Operand, right: Operand, line: int) -> Operand:
    """Apply `operator` to the result of `hold_left` and to `right`."""
    right = right.read(code)
    if operator in ARITHMETIC:
        return _arithmetic(code, operator, left, right, line)
    if operator == "..":
        return _concatenation(code, left, right, line)
    if operator in ("==", "~="):
        return _equality(code, operator == "==", left, right)
    if operator in _MIRRORED:
        return _order(code, _MIRRORED[operator], right, left)
    return _order(code, operator, left, right)


def _arithmetic(code: Emitter, operator: str, left: Operand, right: Operand, line: int) -> Operand:
    event, op, constant_op = ARITHMETIC[operator]
    left_number = _numeral(left)
    folded = _fold(event, left_number, _numeral(right))
    if folded:
        return folded

    # Only the second operand can be a numeral, so one on the left changes sides if it may.
    if operator == "<<":
        flipped = _small_integer(left) is not None
    elif operator in ("&", "|", "~"):
        flipped = type(left_number) is int
    else:
        flipped = left_number is not None and operator in ("+", "*")
    first, second = (right, left) if flipped else (left, right)

    number, small = _numeral(second), _small_integer(second)
    usable = type(number) is int if event in numbers.BITWISE else number is not None
    if small is not None and (operator in ("+", ">>") or (operator == "<<" and flipped)):
        op = {"+": Op.ADDI, ">>": Op.SHRI, "<<": Op.SHLI}[operator]
        fallback, operand, original = Op.MMBINI, small, small
    elif small is not None and operator in ("-", "<<") and -small >= _SMALLEST:
        op = Op.ADDI if operator == "-" else Op.SHRI
        fallback, operand, original = Op.MMBINI, -small, small
    elif usable and constant_op and (position := second.as_constant(code)) is not None:
        op = constant_op
        fallback, operand, original = Op.MMBINK, position, position
    else:
        first, flipped = left, False
        fallback = Op.MMBIN
        operand = original = right.in_register(code)

    register = first.in_register(code)
    code.release(register)
    if fallback is Op.MMBIN:
        code.release(operand)
    result = code.emit(op, 0, register, operand, line=line)
    code.emit(fallback, register, original, _EVENT_NUMBERS[event], int(flipped), line)
    return Pending(result)


def _concatenation(code: Emitter, left: Operand, right: Operand, line: int) -> Operand:
    first = left.in_register(code)
    code.release(right.push(code))
    # `..` groups to the right, so in `a .. b .. c` the instruction for `b .. c` takes `a` in.
    previous = code.mergeable(Op.CONCAT)
    if previous:
        previous.a = first
        previous.b += 1
    else:
        code.emit(Op.CONCAT, first, 2, line=line)
    return left


def _equality(code: Emitter, wanted: bool, left: Operand, right: Operand) -> Operand:
    if type(left) is Constant:
        left, right = right, left
    register = left.in_register(code)
    op, operand = Op.EQI, _small(_numeral(right))
    if operand is None:
        op, operand = Op.EQK, right.as_constant(code)
    if operand is None:
        op, operand = Op.EQ, right.in_register(code)
        code.release(operand)
    code.release(register)
    code.emit(op, register, operand, int(_is_whole_float(right)), int(wanted))
    return Comparison(code.jump())


def _order(code: Emitter, operator: str, left: Operand, right: Operand) -> Operand:
    both_registers, small_right, small_left = _ORDER[operator]
    # A metamethod must receive 1.0 as a float, though the instruction holds it as 1.
    is_float = _is_whole_float(right)
    if (operand := _small(_numeral(right))) is not None:
        op, register = small_right, left.in_register(code)
    else:
        is_float = is_float or _is_whole_float(left)
        if (operand := _small(_numeral(left))) is not None:
            op, register = small_left, right.in_register(code)
        else:
            op, register, operand = both_registers, left.in_register(code), right.in_register(code)
            code.release(operand)
    code.release(register)
    code.emit(op, register, operand, int(is_float), 1)
    return Comparison(code.jump())
