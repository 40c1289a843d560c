"""`math.random` and `math.randomseed`.

The generator is xoshiro256** by Blackman and Vigna, seeded and scaled as in real Lua, so that a
seed gives the same numbers there and here.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Final

from lualens.numbers import UNSIGNED_MASK, wrap
from lualens.scalars import Value
from lualens.vm.native import (
    ABSENT,
    Native,
    argument_error,
    check_integer,
    library_error,
    optional_integer,
)
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_WARM_UP: Final = 16


class Generator:
    __slots__ = ("state",)

    def __init__(self) -> None:
        self.seed(_unpredictable(), 0)

    def seed(self, first: int, second: int) -> None:
        self.state = (first & UNSIGNED_MASK, 0xFF, second & UNSIGNED_MASK, 0)
        for _ in range(_WARM_UP):
            self.next_bits()

    def next_bits(self) -> int:
        """64 random bits."""
        a, b, c, d = self.state
        c ^= a
        d ^= b
        self.state = (
            a ^ d,
            b ^ c,
            c ^ b << 17 & UNSIGNED_MASK,
            d << 45 & UNSIGNED_MASK | d >> 19,
        )
        b = b * 5 & UNSIGNED_MASK
        return (b << 7 | b >> 57) * 9 & UNSIGNED_MASK


def _unpredictable() -> int:
    return int.from_bytes(os.urandom(8), signed=True)


def draw(fn: Native, low: Value = ABSENT, high: Value = ABSENT, *extra: Value) -> Value:
    generator: Generator = fn.upvalues[0].payload
    bits = generator.next_bits()
    if low is ABSENT:
        return (bits >> 11) * 2.0**-53
    if extra:
        raise library_error("wrong number of arguments")
    if high is ABSENT:
        low, high = 1, low if type(low) is int else check_integer(low, 1)
        if high == 0:
            return wrap(bits)
    elif type(low) is not int or type(high) is not int:
        low, high = check_integer(low, 1), check_integer(high, 2)
    span = high - low
    if span < 0:
        raise argument_error(1, "interval is empty")
    # A remainder would favor the low numbers. Drawing again until the bits fit favors none.
    mask = (1 << span.bit_length()) - 1
    while bits & mask > span:
        bits = generator.next_bits()
    return low + (bits & mask)


def seed(fn: Native, first: Value = ABSENT, second: Value = None, *_: Value) -> Value:
    if first is ABSENT:
        first, second = _unpredictable(), _unpredictable()
    first, second = check_integer(first, 1), optional_integer(second, 2, 0)
    fn.upvalues[0].payload.seed(first, second)
    return first, second


def add_functions(vm: Machine, table: Table) -> None:
    heap = vm.heap
    generator = heap.new_userdata(Generator(), None)
    for name, code in (("random", draw), ("randomseed", seed)):
        table.set(heap, name, heap.new_native_closure(name, code, [generator]))
