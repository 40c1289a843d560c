"""Lua's numbers: 64-bit integers that wrap, floats that never raise, and their text."""

import math
import re
from collections.abc import Callable
from typing import Final, TypeAlias

from lualens.dialect import Dialect

Number: TypeAlias = int | float

MAX_INTEGER: Final = 2**63 - 1
MIN_INTEGER: Final = -(2**63)
UNSIGNED_MASK: Final = 2**64 - 1
# What an invalid operation gives on x86, where real Lua prints it as "-nan".
INVALID: Final = math.inf - math.inf


def wrap(integer: int) -> int:
    if MIN_INTEGER <= integer <= MAX_INTEGER:
        return integer
    integer &= UNSIGNED_MASK
    return integer - 2**64 if integer > MAX_INTEGER else integer


def exact_integer(number: Number) -> int | None:
    """The integer with the same value as `number`, if there is one."""
    if isinstance(number, int):
        return number
    return int(number) if number.is_integer() and -(2.0**63) <= number < 2.0**63 else None


def add(a: Number, b: Number) -> Number:
    result = a + b
    return wrap(result) if type(result) is int else result


def subtract(a: Number, b: Number) -> Number:
    result = a - b
    return wrap(result) if type(result) is int else result


def multiply(a: Number, b: Number) -> Number:
    result = a * b
    return wrap(result) if type(result) is int else result


def negate(a: Number) -> Number:
    return wrap(-a) if type(a) is int else -a


def divide(a: Number, b: Number) -> float:
    if b:
        return float(a) / b
    return a * math.copysign(math.inf, b)


def floor_divide(a: Number, b: Number) -> Number:
    """Raises ZeroDivisionError for two integers, the second 0."""
    if type(a) is int and type(b) is int:
        return wrap(a // b)
    quotient = divide(a, b)
    return float(math.floor(quotient)) if quotient and math.isfinite(quotient) else quotient


def modulo(a: Number, b: Number) -> Number:
    """Raises ZeroDivisionError for two integers, the second 0."""
    if type(a) is int and type(b) is int:
        return a % b
    if not b or math.isinf(a):
        return INVALID
    return a % b or math.copysign(0.0, a)


def power(a: Number, b: Number) -> float:
    if b == 2:
        return float(a) * a
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and not float(b).is_integer():
            return INVALID
        return math.copysign(math.inf, a) if float(b) % 2 == 1 else math.inf


def shift_left(a: int, b: int) -> int:
    if not -64 < b < 64:
        return 0
    return wrap(a << b if b >= 0 else (a & UNSIGNED_MASK) >> -b)


def shift_right(a: int, b: int) -> int:
    return shift_left(a, -b)


# By the name of the operation's metamethod.
ARITHMETIC: Final[dict[str, Callable[[Number, Number], Number]]] = {
    "__add": add,
    "__sub": subtract,
    "__mul": multiply,
    "__div": divide,
    "__idiv": floor_divide,
    "__mod": modulo,
    "__pow": power,
    "__unm": lambda a, _: negate(a),
}
BITWISE: Final[dict[str, Callable[[int, int], int]]] = {
    "__band": int.__and__,
    "__bor": int.__or__,
    "__bxor": int.__xor__,
    "__shl": shift_left,
    "__shr": shift_right,
    "__bnot": lambda a, _: ~a,
}

_NUMERAL = re.compile(
    r"""\s*(?:
        (?P<integer>[-+]?\d++)
      | (?P<float>[-+]?(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?)
      | (?P<hex_integer>[-+]?0x[\da-f]++)
      | (?P<hex_float>[-+]?0x(?:[\da-f]++\.?[\da-f]*+|\.[\da-f]++)(?:p[-+]?\d++)?)
    )\s*""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def parse_number(string: str) -> Number | None:
    """The number that `string` spells, as both the lexer and `tonumber` read it."""
    if len(string) < 19 and string.isdigit() and string.isascii():
        return int(string)
    match = _NUMERAL.fullmatch(string)
    if match is None:
        return None
    kind = match.lastgroup
    numeral = match[kind or 0]
    if kind == "integer":
        digits = numeral.lstrip("+-0")
        if len(digits) < 20:
            integer = int(digits or "0") * (-1 if numeral[0] == "-" else 1)
            if MIN_INTEGER <= integer <= MAX_INTEGER:
                return integer
    elif kind == "hex_integer":
        return wrap(int(numeral, 16))
    elif kind == "hex_float":
        try:
            return float.fromhex(numeral)
        except OverflowError:
            return -math.inf if numeral[0] == "-" else math.inf
    return float(numeral)


def format_number(number: Number, dialect: Dialect) -> str:
    """The number as `tostring` gives it."""
    if type(number) is int:
        return str(number)
    if number != number:
        return "-nan" if math.copysign(1.0, number) < 0 else "nan"
    choices = dialect.runtime.float_digits
    for digits in choices:
        text = "%.*g" % (digits, number)  # noqa: UP031 (twice as fast as a nested field)
        if digits == choices[-1] or float(text) == number:
            break
    return text if "." in text or "e" in text or "n" in text else text + ".0"
