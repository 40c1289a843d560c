"""The type that a translation has inferred for a register, which lets it leave out checks."""

from typing import Final, NamedTuple

from lualens.numbers import MAX_INTEGER, MIN_INTEGER
from lualens.scalars import Value


class Known(NamedTuple):
    kind: str  # "integer", "float", "number", "string", "table", "new table" or "any"
    # An integer's bounds. For a table that its constructor is still filling: how many more keys
    # fit in the hash part, and the size of the array part.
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


ANY: Final = Known("any")
INTEGER: Final = Known("integer")
FLOAT: Final = Known("float")
NUMBER: Final = Known("number")
STRING: Final = Known("string")
TABLE: Final = Known("table")


def of_constant(value: Value) -> Known:
    if type(value) is int:
        return Known("integer", value, value)
    return FLOAT if type(value) is float else STRING if type(value) is str else ANY


def integers(low: int, high: int) -> Known:
    """What is left of that range after wrapping around."""
    return Known("integer", low, high) if low >= MIN_INTEGER and high <= MAX_INTEGER else INTEGER


def either(old: Known, new: Known, widen: bool) -> Known:
    """What holds where two paths meet. Widening keeps a counter from growing one by one."""
    if old == new:
        return old
    if old.is_integer and new.is_integer:
        low = old.low if new.low >= old.low else MIN_INTEGER if widen else new.low
        high = old.high if new.high <= old.high else MAX_INTEGER if widen else new.high
        return Known("integer", low, high)
    if old.is_number and new.is_number:
        return NUMBER
    return TABLE if old.is_table and new.is_table else ANY
