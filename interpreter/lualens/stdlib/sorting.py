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
    unsorted = [(1, size)]
    scatter = 0
    try:
        while unsorted:
            low, high = unsorted.pop()
            span = high - low
            middle = low + span // 2
            if scatter and span >= _LONG_RANGE:
                scatter = scatter * 48271 % 0x7FFFFFFF
                middle = low + span // 4 + scatter % (span // 2)
            # Sorting both ends and the middle leaves their median in the middle, as the pivot.
            if precedes(items[high], items[low]):
                items[high], items[low] = items[low], items[high]
            if span > 1 and precedes(items[middle], items[low]):
                items[middle], items[low] = items[low], items[middle]
            elif span > 1 and precedes(items[high], items[middle]):
                items[high], items[middle] = items[middle], items[high]
            if span > 2:
                in_hand[0] = items[middle]
                items[middle], items[high - 1] = items[high - 1], in_hand[0]
                split = _partition(items, low, high - 1, in_hand[0], precedes)
                below, above = split - low, high - split
                sides = [(low, split - 1)] if below > 1 else []
                if above > 1:
                    # The shorter side is sorted first, so it goes on top.
                    sides.insert(below >= above, (split + 1, high))
                unsorted += sides
                if span > _LOPSIDED and (max(below, above) - 1) // _LOPSIDED > min(below, above):
                    scatter += size
    except IndexError:
        # The order function has taken elements out of the table, whose array then shrank.
        raise library_error(_INVALID_ORDER) from None


def _partition(items: Elements, low: int, parked: int, pivot: Value, precedes: Order) -> int:
    """Move the pivot from `parked` to its final place, with nothing greater before it.

    Each element from the left that does not precede the pivot is traded for one from the right
    that does not follow it. A consistent order makes the two sides meet.
    """
    right = parked
    for left in range(low + 1, parked + 1):
        if precedes(items[left], pivot):
            continue
        while True:
            right -= 1
            follows_pivot = precedes(pivot, items[right])
            if right < left:
                if follows_pivot:
                    raise library_error(_INVALID_ORDER)
                items[parked], items[left] = items[left], items[parked]
                return left
            if not follows_pivot:
                items[left], items[right] = items[right], items[left]
                break
    raise library_error(_INVALID_ORDER)
