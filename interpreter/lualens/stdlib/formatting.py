"""`string.format`.

A format is read once into a plan. Python's `%` operator agrees with C's `printf` on most directives
and values, and then does the whole job in one step. Otherwise each directive is worked out here.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from operator import length_hint
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.numbers import MIN_INTEGER, UNSIGNED_MASK
from lualens.scalars import MAX_SHORT_STRING, Boolean, Value
from lualens.stdlib.scratch import BLOCK, Buffer, TextCache
from lualens.stdlib.text import before_zero
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_integer,
    check_number,
    check_string,
    library_error,
)
from lualens.vm.objects import NULL
from lualens.vm.values import address

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_DIRECTIVE: Final = re.compile(r"(%[-+ #0-9.]*.?)", re.DOTALL)
_MODIFIERS: Final = re.compile(r"%([-+ #0]*+)([0-9]{0,2})(?:\.([0-9]{0,2}))?[a-zA-Z]")
_LONGEST_DIRECTIVE: Final = 22
_LONGEST_DIRECT_PLAN: Final = 8
_BYTES_PER_DIRECTIVE: Final = 400


class Directive(NamedTuple):
    text: str  # such as "%-5.2f"
    conversion: str
    flags: str = ""
    width: int = 0
    precision: int | None = None
    is_valid: bool = False

    def check(self) -> None:
        if not self.is_valid:
            raise library_error(f"invalid conversion specification: '{self.text}'")

    def pad(self, body: str, prefix: str = "", may_use_zeros: bool = False) -> str:
        if "-" in self.flags:
            return (prefix + body).ljust(self.width)
        if may_use_zeros and "0" in self.flags:
            return prefix + body.rjust(self.width - len(prefix), "0")
        return (prefix + body).rjust(self.width)

    def sign(self, is_negative: bool) -> str:
        return "-" if is_negative else "+" if "+" in self.flags else " " * (" " in self.flags)


def _read_directive(text: str) -> Directive:
    conversion = text[1:][-1:]
    modifiers = _MODIFIERS.fullmatch(text)
    if modifiers is None or conversion not in _CONVERSIONS:
        return Directive(text, conversion)
    flags, width, digits = modifiers.groups()
    _, allowed = _CONVERSIONS[conversion]
    is_valid = set(flags + ("" if digits is None else ".")) <= set(allowed)
    precision = None if digits is None else int(digits or 0)
    return Directive(text, conversion, flags, int(width or 0), precision, is_valid)


class Plan:
    __slots__ = ("direct_types", "directives", "suspects", "texts")

    def __init__(self, template: str) -> None:
        self.texts: list[str] = []  # what stands before each directive, and after the last
        self.directives: list[Directive] = []
        plain = []
        for index, piece in enumerate(_DIRECTIVE.split(template)):
            if index % 2 == 0 or piece == "%%":
                plain.append(piece[index % 2 :])
            else:
                self.directives.append(_read_directive(piece))
                self.texts.append("".join(plain))
                plain.clear()
        self.texts.append("".join(plain))
        # The types of arguments that Python formats as C does, unless a suspect is in its result.
        self.direct_types: frozenset[tuple[type, ...]] = frozenset()
        self.suspects: tuple[str, ...] = ()
        if len(self.directives) <= _LONGEST_DIRECT_PLAN:
            agreements = [_agreement(directive) for directive in self.directives]
            self.direct_types = _combinations(*[types for types, _ in agreements])
            self.suspects = tuple({text for _, suspects in agreements for text in suspects})

    def converts_to_string(self, values: tuple[Value, ...]) -> bool:
        pairs = zip(self.directives, values, strict=False)
        return any(one.conversion == "s" and type(value) is not str for one, value in pairs)


@lru_cache(maxsize=64)
def _combinations(*choices: tuple[type, ...]) -> frozenset[tuple[type, ...]]:
    return frozenset(product(*choices))


def _agreement(directive: Directive) -> tuple[tuple[type, ...], tuple[str, ...]]:
    if directive.is_valid and len(directive.text) <= _LONGEST_DIRECTIVE:
        if directive.conversion == "s" and directive.precision is None:
            return (str, int), () if directive.text == "%s" else ("\0",)
        if directive.conversion in "efg":
            return (float, int), ("nan", "inf")
        if directive.conversion in "dixX" and directive.precision is None:
            if "#" not in directive.flags:
                return (int,), ("-",) if directive.conversion in "xX" else ()
    return (), ()


def _weigh(template: str) -> int:
    return 3 * len(template) + _BYTES_PER_DIRECTIVE * template.count("%")


_plans: Final = TextCache(Plan, _weigh)


@library.function("format")
def format_values(fn: Native, template: Value = ABSENT, *values: Value) -> Value:
    if type(template) is not str:
        template = check_string(template, 1)
    vm = fn.vm
    plan = _plans.get(template) or _plans[template]
    if len(values) == 1:
        types: tuple[type, ...] = (type(values[0]),)
    elif len(values) == 2:
        types = type(values[0]), type(values[1])
    else:
        types = tuple(map(type, values))
    if types in plan.direct_types and not (vm.reads_count and plan.converts_to_string(values)):
        for meta in vm.type_metatables.values() if "s" in template else ():
            if meta is not None and "__tostring" in meta.hash:
                break
        else:
            if vm.heap.has_huge_string:
                vm.heap.reserve(sum(map(length_hint, values)))
            result = template % values
            for suspect in plan.suspects:
                if suspect in result:
                    break
            else:
                return vm.heap.new_string(result)

    _in_use = _plans.count_use(vm.heap, template)
    output = Buffer(vm)
    output.add(plan.texts[0])
    for index, directive in enumerate(plan.directives):
        position = index + 2
        if index == len(values):
            raise argument_error(position, "no value")
        if len(directive.text) > _LONGEST_DIRECTIVE:
            raise library_error("invalid format (too long)")
        if directive.conversion not in _CONVERSIONS:
            raise library_error(f"invalid conversion '{before_zero(directive.text)}' to 'format'")
        convert, _ = _CONVERSIONS[directive.conversion]
        output.add(convert(vm, directive, values[index], position) + plan.texts[index + 1])
    return output.result()


def _character(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    directive.check()
    return directive.pad(chr(check_integer(value, position) & 0xFF))


def _integer(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    number = check_integer(value, position)
    directive.check()
    conversion, precision = directive.conversion, directive.precision
    if conversion in "di":
        prefix, digits = directive.sign(number < 0), str(abs(number))
    else:
        prefix, digits = "", format(number & UNSIGNED_MASK, conversion.replace("u", "d"))
    if precision is not None:
        digits = digits.lstrip("0").zfill(precision)
    if "#" in directive.flags:
        if conversion == "o":
            digits = digits if digits.startswith("0") else "0" + digits
        elif number:
            prefix = "0" + conversion
    return directive.pad(digits, prefix, may_use_zeros=precision is None)


def _float(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    is_hexadecimal = directive.conversion in "aA"
    if is_hexadecimal:
        directive.check()
    number = float(check_number(value, position))
    directive.check()
    sign = directive.sign(math.copysign(1.0, number) < 0)
    if not math.isfinite(number):
        text = directive.pad(str(abs(number)), sign)
    elif is_hexadecimal:
        digits = _hexadecimal(abs(number), directive.precision, "#" in directive.flags)
        text = directive.pad(digits, sign + "0x", may_use_zeros=True)
    else:
        return directive.text % number
    return text.upper() if directive.conversion.isupper() else text


def _hexadecimal(number: float, precision: int | None = None, keeps_point: bool = False) -> str:
    """What follows the "0x" of a finite number that is not negative."""
    mantissa, exponent = number.hex()[2:].split("p")
    whole, fraction = mantissa.split(".")
    fraction = fraction.rstrip("0")
    if precision is not None and precision < len(fraction):
        unit = 16 ** (len(fraction) - precision)
        kept, dropped = divmod(int(whole + fraction, 16), unit)
        kept += 2 * dropped + kept % 2 > unit  # A tie goes to the even digit.
        digits = f"{kept:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision or 0, "0")
    return f"{whole}{'.' if fraction or keeps_point else ''}{fraction}p{exponent}"


def _string(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    text = vm.string_of(value) if vm.reads_count else vm.tostring(value)
    if directive.text == "%s":
        return text
    if "\0" in text:
        raise argument_error(position, "string contains zeros")
    directive.check()
    return directive.pad(text[: directive.precision])


def _pointer(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    directive.check()
    if value is None or value is NULL or type(value) in (Boolean, int, float):
        return directive.pad("(null)")
    if type(value) is not str:
        return directive.pad(address(value))
    # Lua keeps one copy of each short string, but any number of a long one.
    identity = hash(value) if len(value) <= MAX_SHORT_STRING else id(value)
    return directive.pad(f"0x{identity & 0xFFFFFFFFFFFF:012x}")


_CONTROLS: Final = [chr(code) for code in (*range(10), *range(11, 32), 127)]
_CONTROL_ESCAPES: Final = {ord(control): f"\\{ord(control)}" for control in _CONTROLS}
_CONTROL_BEFORE_DIGIT: Final = re.compile(f"[{''.join(_CONTROLS)}](?=[0-9])")


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\\n")
    text = _CONTROL_BEFORE_DIGIT.sub(lambda control: f"\\{ord(control[0]):03}", text)
    return text.translate(_CONTROL_ESCAPES)


def _quoted(vm: Machine, text: str) -> str:
    if len(text) <= BLOCK:
        return f'"{_escaped(text)}"'
    literal = Buffer(vm)
    literal.add('"')
    start = 0
    while start < len(text):
        end = start + BLOCK
        end += "0" <= text[end : end + 1] <= "9"  # It decides how the character before is written.
        literal.add(_escaped(text[start:end]))
        start = end
    literal.add('"')
    return literal.result()


def _literal(vm: Machine, directive: Directive, value: Value, position: int) -> str:
    """Source code that reads back as the same value."""
    if directive.text != "%q":
        raise library_error("specifier '%q' cannot have modifiers")
    if type(value) is str:
        return _quoted(vm, value)
    if type(value) is int:
        return "0x8000000000000000" if value == MIN_INTEGER else str(value)
    if type(value) is float:
        if math.isnan(value):
            return "(0/0)"
        sign = "-" if math.copysign(1.0, value) < 0 else ""
        return sign + ("1e9999" if math.isinf(value) else "0x" + _hexadecimal(abs(value)))
    if value is None or type(value) is Boolean:
        return vm.tostring(value)
    raise argument_error(position, "value has no literal form")


# For each conversion: how to do it, and the flags that it allows, with "." for a precision.
_CONVERSIONS: Final[dict[str, tuple[Callable[[Machine, Directive, Value, int], str], str]]] = {
    "c": (_character, "-"),
    **dict.fromkeys("di", (_integer, "-+ 0.")),
    "u": (_integer, "-0."),
    **dict.fromkeys("oxX", (_integer, "-#0.")),
    **dict.fromkeys("aAeEfgG", (_float, "-+ #0.")),
    "p": (_pointer, "-"),
    "q": (_literal, ""),
    "s": (_string, "-."),
}
