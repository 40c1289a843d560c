"""The algorithm behind `table.sort`.

The sort is not stable, so the order of equal elements depends on the algorithm, and programs print
it. This is therefore the quicksort of real Lua, which makes the same comparisons in the same order.
Python's own sort takes over where nobody could tell the difference.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeAlias

from lualens.scalars import Value
from lualens.vm.native import library_error

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_INVALID_ORDER: Final = "invalid order function for sorting"
# A split this uneven suggests an unlucky order, after which long ranges get scattered pivots.
_LOPSIDED: Final = 128
_LONG_RANGE: Final = 100
# Nothing interrupts Python's sort, so it gets this many elements at a time.
_BATCH: Final = 50_000


class Indexed:
    """The elements of any container, through its metamethods."""

    def __init__(self, vm: Machine, container: Value, in_hand: list[Value]) -> None:
        self.vm = vm
        self.container = container
        self.in_hand = in_hand

    def __getitem__(self, index: int) -> Value:
        value = self.vm.index(self.container, index)
        self.in_hand[1:] = self.in_hand[2], value
        return value

    def __setitem__(self, index: int, value: Value) -> None:
        self.vm.assign(self.container, index, value)


Elements: TypeAlias = list[Value] | Indexed
Order: TypeAlias = Callable[[Value, Value], bool]


def sort_scalars(array: list[Value], size: int) -> bool:
    """Sort strings, or numbers of which equal ones look the same. False for anything else."""
    values = array[1 : size + 1]
    types = set(map(type, values))
    if types != {int} and types != {str}:
        if not types <= {int, float} or (total := sum(values)) != total:
            return False
        floats = {value for value in values if type(value) is float}
        if int in types and any(type(value) is int and value in floats for value in values):
            return False  # 1 and 1.0
        if 0 in floats and len({repr(value) for value in values if value == 0}) > 1:
            return False  # 0.0 and -0.0
    array[1 : size + 1] = _sorted(values)
    return True


def _sorted(values: list[Value]) -> list[Value]:
    if len(values) <= _BATCH:
        return sorted(values)
    half = len(values) // 2
    left, right = _sorted(values[:half]), _sorted(values[half:])
    merged: list[Value] = []
    taken = 0
    for start in range(0, half, _BATCH):
        batch = left[start : start + _BATCH]
        end = bisect_right(right, batch[-1], taken)
        merged += sorted(batch + right[taken:end])
        taken = end
    return merged + right[taken:]


def quicksort(items: Elements, size: int, precedes: Order, in_hand: list[Value]) -> None:
    """Sort `items[1..size]` in place."""
    pending = [(1, size)]
    scatter = 0
    try:
        while pending:
            low, high = pending.pop()
            if precedes(items[high], items[low]):
                items[high], items[low] = items[low], items[high]
            span = high - low
            if span == 1:
                continue
            middle = (low + high) // 2
            if scatter and span >= _LONG_RANGE:
                scatter = scatter * 48271 % 0x7FFFFFFF
                middle = low + span // 4 + scatter % (span // 2)
            # The pivot is the median of the first, this and the last element.
            if precedes(items[middle], items[low]):
                items[middle], items[low] = items[low], items[middle]
            elif precedes(items[high], items[middle]):
                items[high], items[middle] = items[middle], items[high]
            if span == 2:
                continue
            in_hand[0] = items[middle]
            items[middle], items[high - 1] = items[high - 1], in_hand[0]
            split = _partition(items, low, high, in_hand[0], precedes)
            sides = (low, split - 1), (split + 1, high)
            shorter, longer = sides if split - low < high - split else sides[::-1]
            if longer[0] < longer[1]:
                pending.append(longer)
            if shorter[0] < shorter[1]:
                pending.append(shorter)
            if (longer[1] - longer[0]) // _LOPSIDED > shorter[1] - shorter[0] + 1:
                scatter += size
    except IndexError:
        # The order function has taken elements out of the table, whose array then shrank.
        raise library_error(_INVALID_ORDER) from None


def _partition(items: Elements, low: int, high: int, pivot: Value, precedes: Order) -> int:
    """Move the pivot from `high - 1` to its final place, with nothing greater before it."""
    left, right = low + 1, high - 2
    while True:
        # A consistent order stops both scans at the latest where they are checked here.
        while precedes(items[left], pivot):
            if left == high - 1:
                raise library_error(_INVALID_ORDER)
            left += 1
        while precedes(pivot, items[right]):
            if right < left:
                raise library_error(_INVALID_ORDER)
            right -= 1
        if right < left:
            items[high - 1], items[left] = items[left], items[high - 1]
            return left
        items[left], items[right] = items[right], items[left]
        left += 1
        right -= 1
