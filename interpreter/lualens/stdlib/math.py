"""The `math` library. Where Python raises an exception, C gives an infinity or a NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from lualens import numbers
from lualens.numbers import INVALID, MAX_INTEGER, MIN_INTEGER, UNSIGNED_MASK, exact_integer
from lualens.scalars import Value, boolean
from lualens.stdlib import random
from lualens.vm.functions import Code
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_integer,
    check_number,
)
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_DEPRECATED: Final = ("cosh", "log10", "pow", "sinh", "tanh")
_CONSTANTS: Final = {
    "pi": math.pi,
    "huge": math.inf,
    "maxinteger": MAX_INTEGER,
    "mininteger": MIN_INTEGER,
}


def _float(value: Value, position: int) -> float:
    return float(check_number(value, position))


def _of_one_float(compute: Callable[[float], float], otherwise: Callable[[float], float]) -> Code:
    """A native for a function of Python's, and for the results that Python refuses to give."""

    def native(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
        if type(x) is not float and type(x) is not int:
            x = check_number(x, 1)
        try:
            return compute(x)
        except (ValueError, OverflowError):
            return otherwise(x)

    return native


def _logarithm(compute: Callable[[float], float], x: float) -> float:
    if x <= 0:
        return -math.inf if x == 0 else math.nan
    return compute(x)


for _name, _otherwise in {
    **dict.fromkeys(("sqrt", "sin", "cos", "tan", "tanh"), lambda _: INVALID),
    **dict.fromkeys(("asin", "acos"), lambda _: math.nan),
    **dict.fromkeys(("exp", "cosh"), lambda _: math.inf),
    "sinh": lambda x: x * math.inf,
    "log10": lambda x: _logarithm(math.log10, x),
}.items():
    library.function(_name)(_of_one_float(getattr(math, _name), _otherwise))


@library.function("deg")
def degrees(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    return check_number(x, 1) * (180 / math.pi)


@library.function("rad")
def radians(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    return check_number(x, 1) * (math.pi / 180)


@library.function("atan")
def arc_tangent(fn: Native, y: Value = ABSENT, x: Value = None, *_: Value) -> Value:
    return math.atan2(check_number(y, 1), 1 if x is None else check_number(x, 2))


@library.function("log")
def logarithm(fn: Native, x: Value = ABSENT, base: Value = None, *_: Value) -> Value:
    if type(x) is not float:
        x = _float(x, 1)
    if base is None:
        return _logarithm(math.log, x)
    base = _float(base, 2)
    if base in (2, 10):
        return _logarithm(math.log2 if base == 2 else math.log10, x)
    return numbers.divide(_logarithm(math.log, x), _logarithm(math.log, base))


@library.function("pow")
def power(fn: Native, x: Value = ABSENT, y: Value = ABSENT, *_: Value) -> Value:
    return numbers.power(_float(x, 1), _float(y, 2))


@library.function("abs")
def absolute(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    if type(x) is int:
        return x if x >= 0 or x == MIN_INTEGER else -x
    return abs(x if type(x) is float else _float(x, 1))


def _rounding(to_integer: Callable[[float], int]) -> Code:
    def native(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
        if type(x) is not float:
            if type(x) is int:
                return x
            x = _float(x, 1)
        # Any other float is whole already, and stays a float.
        return to_integer(x) if -(2.0**63) <= x < 2.0**63 else x

    return native


library.function("floor")(_rounding(math.floor))
library.function("ceil")(_rounding(math.ceil))


@library.function("modf")
def split_fraction(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    if type(x) is int:
        return x, 0.0
    fraction, whole = math.modf(check_number(x, 1))
    integer = exact_integer(whole)
    return whole if integer is None else integer, fraction or 0.0


@library.function("fmod")
def remainder(fn: Native, x: Value = ABSENT, y: Value = ABSENT, *_: Value) -> Value:
    if type(x) is int and type(y) is int:
        if y == 0:
            raise argument_error(2, "zero")
        return x % abs(y) if x >= 0 else -(-x % abs(y))
    # A stock build happens to check the second argument first.
    y = check_number(y, 2)
    try:
        return math.fmod(check_number(x, 1), y)
    except ValueError:
        return INVALID


@library.function("frexp")
def split_exponent(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    return math.frexp(check_number(x, 1))


@library.function("ldexp")
def scale(fn: Native, x: Value = ABSENT, exponent: Value = ABSENT, *_: Value) -> Value:
    x, exponent = _float(x, 1), check_integer(exponent, 2)
    try:
        return math.ldexp(x, numbers.wrap(exponent << 32) >> 32)
    except OverflowError:
        return x * math.inf


@library.function("min")
def minimum(fn: Native, best: Value = ABSENT, other: Value = ABSENT, *more: Value) -> Value:
    if (type(best) is int or type(best) is float) and (type(other) is int or type(other) is float):
        if not more:
            return other if other < best else best
    check_any(best, 1)
    for value in () if other is ABSENT else (other, *more):
        if _less_than(fn.vm, value, best):
            best = value
    return best


@library.function("max")
def maximum(fn: Native, best: Value = ABSENT, other: Value = ABSENT, *more: Value) -> Value:
    if (type(best) is int or type(best) is float) and (type(other) is int or type(other) is float):
        if not more:
            return other if best < other else best
    check_any(best, 1)
    for value in () if other is ABSENT else (other, *more):
        if _less_than(fn.vm, best, value):
            best = value
    return best


def _less_than(vm: Machine, a: Value, b: Value) -> bool:
    if (type(a) is int or type(a) is float) and (type(b) is int or type(b) is float):
        return a < b
    return vm.less_than(a, b)


@library.function("tointeger")
def to_integer(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    if type(x) is str:
        x = numbers.parse_number(x)
    if type(x) is int or type(x) is float:
        return exact_integer(x)
    check_any(x, 1)
    return None


@library.function("type")
def number_type(fn: Native, x: Value = ABSENT, *_: Value) -> Value:
    if type(x) is int:
        return "integer"
    return "float" if type(check_any(x, 1)) is float else None


@library.function("ult")
def unsigned_less_than(fn: Native, a: Value = ABSENT, b: Value = ABSENT, *_: Value) -> Value:
    return boolean(check_integer(a, 1) & UNSIGNED_MASK < check_integer(b, 2) & UNSIGNED_MASK)


def open_library(vm: Machine) -> Table:
    if vm.dialect.library.has_deprecated_math:
        table = library.open(vm)
        table.set(vm.heap, "atan2", table.get("atan"))
    else:
        table = library.open(vm, without=_DEPRECATED)
    for name, value in _CONSTANTS.items():
        table.set(vm.heap, name, value)
    random.add_functions(vm, table)
    return table
