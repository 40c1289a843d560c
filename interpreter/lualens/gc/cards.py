"""Looking at only what is new in a large old table. No Lua program can see any of this.

A minor collection visits each old table that was given a young value. Real Lua reads all of it
again, which Python is too slow for. So the table is cut into *cards*, and each is compared with a
copy. What a card held at two visits has survived two collections: it is old, and is passed over.
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import is_not, ne
from typing import Final

from lualens.gc.sizes import LONGEST_SHORT_STRING
from lualens.scalars import Value
from lualens.vm.objects import Collectable
from lualens.vm.table import Table

_CARD_SIZE: Final = 64
_CARDS_PER_GROUP: Final = 16
_LARGE: Final = 4 * _CARD_SIZE


def _is_long_string(value: Value) -> bool:
    return type(value) is str and len(value) > LONGEST_SHORT_STRING


def _are_not_same(now: list[Value], before: list[Value]) -> bool:
    return len(now) != len(before) or any(map(is_not, now, before))


class _Copy:
    """Of one list. Whole groups of cards are compared first, since few of them change."""

    def __init__(self) -> None:
        self._groups: dict[int, list[Value]] = {}
        self._with_long_strings: set[int] = set()  # which may be equal, and yet new
        self._visited_once: list[int] = []

    def unsettled(self, values: list[Value]) -> set[int]:
        """Where the cards start that may hold young values."""
        changed = []
        size = _CARD_SIZE * _CARDS_PER_GROUP
        for start in range(0, len(values), size):
            now, before = values[start : start + size], self._groups.get(start, [])
            differ = _are_not_same if start in self._with_long_strings else ne
            if differ(now, before):
                self._groups[start] = now
                if str in map(type, now) and any(map(_is_long_string, now)):
                    self._with_long_strings.add(start)
                changed += [
                    start + card
                    for card in range(0, len(now), _CARD_SIZE)
                    if differ(now[card : card + _CARD_SIZE], before[card : card + _CARD_SIZE])
                ]
        earlier, self._visited_once = self._visited_once, changed
        return {*earlier, *changed}


def large_tables(objects: list[Collectable]) -> list[Table]:
    return [one for one in objects if type(one) is Table and one.array_size + one.room > _LARGE]


class Cards:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._array, self._keys, self._values = _Copy(), _Copy(), _Copy()

    def unsettled_items(self) -> list[Value]:
        """The part of the array that this visit must mark."""
        array = self._table.array
        starts = sorted(self._array.unsettled(array))
        return [value for start in starts for value in array[start : start + _CARD_SIZE]]

    def unsettled_entries(self) -> Iterator[tuple[Value, Value]]:
        """Likewise for the hash part."""
        keys, values = list(self._table.hash), list(self._table.hash.values())
        for start in sorted(self._keys.unsettled(keys) | self._values.unsettled(values)):
            card = slice(start, start + _CARD_SIZE)
            yield from zip(keys[card], values[card], strict=True)
