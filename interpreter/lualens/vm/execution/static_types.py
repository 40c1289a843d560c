"""The type that a translation has inferred for a register, which lets it leave out checks."""

from typing import Final, NamedTuple

from lualens.numbers import MAX_INTEGER, MIN_INTEGER, UNSIGNED_MASK
from lualens.scalars import Value


class Known(NamedTuple):
    kind: str  # "integer", "float", "number", "string", "table", "new table" or "any"
    # Its bounds, if it is an integer. For a table that its constructor is still filling: how many
    # more keys fit in the hash part, and the size of the array part.
    low: int = MIN_INTEGER
    high: int = MAX_INTEGER

    @property
    def is_integer(self) -> bool:
        return self.kind == "integer"

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "float", "number")

    @property
    def is_table(self) -> bool:
        return self.kind in ("table", "new table")

    @property
    def is_unwrapped(self) -> bool:
        """It may have overflowed, and then only its lowest 64 bits are right."""
        return self.high > MAX_INTEGER or self.low < MIN_INTEGER

    @property
    def wrapped(self) -> "Known":
        return Known(self.kind) if self.is_unwrapped else self


ANY: Final = Known("any")
INTEGER: Final = Known("integer")
FLOAT: Final = Known("float")
NUMBER: Final = Known("number")
STRING: Final = Known("string")
TABLE: Final = Known("table")
# The length of a string or an array, or an index that has counted up to one.
SIZE: Final = Known("integer", 0, 2**48)
_TURN: Final = 2**64
_ANY_UNWRAPPED: Final = Known("any", MIN_INTEGER - 1, MAX_INTEGER + 1)

CLASS_NAMES: Final = {"integer": "int", "float": "float", "string": "str", "table": "Table"}


def of_constant(value: Value) -> Known:
    if type(value) is int:
        return Known("integer", value, value)
    return FLOAT if type(value) is float else STRING if type(value) is str else ANY


def integers(low: int, high: int) -> Known:
    return Known("integer", low, high)


def wrapping(name: str, known: Known) -> str:
    """The statement that wraps a variable around. Hashes do so at every step, so it is no call."""
    above, below = f"{name} > {MAX_INTEGER}", f"{name} < {MIN_INTEGER}"
    if known.is_integer and known.low >= MIN_INTEGER - _TURN and known.high <= MAX_INTEGER + _TURN:
        turns = [f"if {above}: {name} -= {_TURN}"] * (known.high > MAX_INTEGER)
        return "\nel".join(turns + [f"if {below}: {name} += {_TURN}"] * (known.low < MIN_INTEGER))
    # For a sum of two strings, the comparison must miss.
    guards = {
        "any": f"{name}.__class__ is int and ",
        "number": f"{name}.__class__ is not float and ",
    }
    return (
        f"if {guards.get(known.kind, '')}({above} or {below}):\n"
        f" {name} &= {UNSIGNED_MASK}\n if {above}: {name} -= {_TURN}"
    )


def either(old: Known, new: Known, widen: bool) -> Known:
    """What holds where two paths meet. Widening keeps a counter from growing one by one."""
    if old == new:
        return old
    if old.is_unwrapped or new.is_unwrapped:
        return _ANY_UNWRAPPED
    if old.is_number and new.is_number:
        low = old.low if new.low >= old.low else MIN_INTEGER if widen else new.low
        high = old.high if new.high <= old.high else MAX_INTEGER if widen else new.high
        return Known("integer" if old.is_integer and new.is_integer else "number", low, high)
    return TABLE if old.is_table and new.is_table else ANY
