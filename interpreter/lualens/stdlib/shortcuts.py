"""The library functions that a translation need not call. See `vm/execution/shortcuts.py`."""

from functools import partial

from lualens.numbers import MIN_INTEGER
from lualens.stdlib import base, math, string
from lualens.vm.execution.emitter import Operand, as_tuple, truthy
from lualens.vm.execution.shortcuts import SHORTCUTS, Shortcut, Use, with_arguments
from lualens.vm.execution.static_types import FLOAT, NUMBER, SIZE, STRING, integers
from lualens.vm.objects import BLACK

_ROUNDED = 10**18


def _type(value: Operand) -> Shortcut:
    return Shortcut([f"TYPE_NAMES[{value}.__class__]"], known=STRING)


def _assert(*values: Operand) -> Shortcut:
    return Shortcut([one.text for one in values], truthy(values[0]))


def _set_metatable(table: Operand, meta: Operand) -> Shortcut:
    is_plain = f"{table}.__class__ is Table and {table}.meta is None and {table}.color != {BLACK}"
    is_quiet = f"'__gc' not in {meta}.hash and '__mode' not in {meta}.hash"
    return Shortcut([table.text], f"{is_plain} and {is_quiet}", effect=f"{table}.meta = {meta}")


def _ipairs(value: Operand) -> Shortcut:
    return Shortcut(["vm.ipairs_step", value.text, "0"])


def _pairs(use: Use) -> Shortcut | None:
    if use.rest is not None or len(use.arguments) != 1 or use.wanted < 0:
        return None
    table = use.arguments[0]
    is_plain = f"({table}.meta is None or '__pairs' not in {table}.meta.hash)"
    return Shortcut(["vm.next_function", table.text], is_plain)


def _select(use: Use) -> Shortcut | None:
    if not use.arguments or (use.rest is not None and len(use.arguments) > 1):
        return None
    which, *others = use.arguments
    values = use.rest or as_tuple([one.text for one in others])
    is_tuple = f"{values}.__class__ is tuple and " if use.rest else ""
    if which.known == STRING:
        return Shortcut([f"len({values})"], f"{is_tuple}{which} == '#'", SIZE)
    if use.wanted == 1:
        return Shortcut([f"{values}[{which} - 1]"], f"{is_tuple}{which} > 0")
    return None


def _of_one_float(name: str, x: Operand) -> Shortcut:
    return Shortcut([f"math.{name}({x})"], known=FLOAT)


def _rounded(name: str, x: Operand) -> Shortcut:
    fits = f"{x} < {float(_ROUNDED)} and {x} > {float(-_ROUNDED)}"
    return Shortcut([f"math.{name}({x})"], fits, integers(-_ROUNDED, _ROUNDED))


def _absolute(x: Operand) -> Shortcut:
    if x.known == FLOAT:
        return Shortcut([f"abs({x})"], known=FLOAT)
    return Shortcut([f"abs({x})"], f"({x} > 0 or {x} != {MIN_INTEGER})", NUMBER)


def _extreme(beats: str, best: Operand, *others: Operand) -> Shortcut:
    """Python would compare two strings too."""
    is_number = "" if best.known.is_number else f"{best}.__class__ is not str"
    result = best.text
    for other in others:
        result = f"({other} if {other} {beats} (v := {result}) else v)"
    return Shortcut([result], is_number, NUMBER)


def _byte(text: Operand, place: Operand) -> Shortcut:
    return Shortcut([f"ord({text}[{place} - 1])"], f"{place} > 0", integers(0, 255))


def offer() -> None:
    basic, numeric, unary = base.library.functions, math.library.functions, with_arguments(1)
    SHORTCUTS.update(
        {
            basic["type"]: unary(_type),
            basic["assert"]: with_arguments(1, 2)(_assert),
            basic["setmetatable"]: with_arguments(2)(_set_metatable),
            basic["ipairs"]: unary(_ipairs),
            basic["pairs"]: _pairs,
            basic["select"]: _select,
            numeric["abs"]: unary(_absolute),
            numeric["min"]: with_arguments(2, 3)(partial(_extreme, "<")),
            numeric["max"]: with_arguments(2, 3)(partial(_extreme, ">")),
            string.library.functions["byte"]: with_arguments(2)(_byte),
        }
    )
    for name in ("sqrt", "sin", "cos", "exp"):
        SHORTCUTS[numeric[name]] = unary(partial(_of_one_float, name))
    for name in ("floor", "ceil"):
        SHORTCUTS[numeric[name]] = unary(partial(_rounded, name))
