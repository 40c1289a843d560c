"""Lua's functions: closures, and the library's functions written in Python.

Both are called the same way, as `function.code(function, *arguments)`. The result is the value
itself when there is exactly one, and a tuple when there are none or several.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeAlias

from lualens.scalars import Value
from lualens.vm.objects import Collectable

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.vm.execution.routine import Routine
    from lualens.vm.machine import Machine
    from lualens.vm.upvalues import Upvalue

Code: TypeAlias = Callable[..., Value]

# The default of a native's parameter for which Lua tells "no value" from nil.
ABSENT: Final[Value] = object()


def as_values(result: Value) -> tuple[Value, ...]:
    return result if type(result) is tuple else (result,)


class Closure(Collectable):
    """A prototype plus upvalues."""

    __slots__ = ("code", "routine", "upvalues")
    code: Code
    routine: Routine
    upvalues: list[Upvalue]

    @property
    def prototype(self) -> Prototype:
        return self.routine.prototype


class Native:
    """What real Lua calls a C function. One without upvalues is never collected."""

    __slots__ = ()
    code: Code
    id: int
    name: str
    vm: Machine
    upvalues: list[Value]


class LightNative(Native):
    __slots__ = ("code", "id", "name", "upvalues", "vm")


class NativeClosure(Native, Collectable):
    __slots__ = ("code", "name", "upvalues", "vm")


FUNCTION_TYPES: Final = frozenset({Closure, LightNative, NativeClosure})

# The id of each native's Python code, so that its frames are known for Lua's, and whether the
# values in its Python locals are roots. A native that only hands values on has none.
NATIVE_CODE: Final[dict[int, bool]] = {}
_CO_VARARGS: Final = 4  # as in `inspect`, which is slow to import


def register_native(code: Code, keeps_values: bool = True) -> None:
    """`frames` reads a native's parameters by position: itself, its arguments, and all the rest."""
    python = code.__code__
    if id(python) not in NATIVE_CODE:
        if not python.co_argcount or python.co_kwonlyargcount or not python.co_flags & _CO_VARARGS:
            raise TypeError(f"the native {python.co_name} must take (fn, ..., *others)")
        NATIVE_CODE[id(python)] = keeps_values


def hands_values_on(code: Code) -> Code:
    """Mark a native, like `pcall`, whose arguments move on to someone else's stack."""
    register_native(code, keeps_values=False)
    return code
