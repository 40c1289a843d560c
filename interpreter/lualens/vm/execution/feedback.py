"""What stepping notes of each instruction, for a translation's guesses.

An instruction's notes are a set of classes, of natives and of the words below. They only choose
between ways to write it: each way is right or misses, whatever the notes say.
"""

from __future__ import annotations

from collections.abc import Set
from typing import TYPE_CHECKING, Final, TypeAlias

from lualens.scalars import Value
from lualens.vm.functions import LightNative
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Notes: TypeAlias = Set[object]

UNUSUAL: Final = "unusual"  # no guess is to be made
NO_GUESS: Final[Notes] = frozenset({UNUSUAL})

# CPython compares integers of one digit quickest.
SMALL: Final = 2**30 - 1
LARGE: Final = "large"  # a result beyond that

# Where a table keeps a key. A read also notes, as a number, how many `__index` tables it passed.
IN_ARRAY: Final = "array"
IN_HASH: Final = "hash"
ABSENT: Final = "absent"  # with no metamethod to ask
IN_STRING_LIBRARY: Final = "string library"
ELSEWHERE: Final = "elsewhere"  # a table, but the key takes a longer way
# The table that many classes up has the key, if only as a removed one.
LISTED_AT: Final = tuple(f"listed at {depth}" for depth in range(5))
_OWN_FIELD: Final = (IN_HASH, LISTED_AT[0])

# What a generic `for` walks with, besides any other function.
PAIRS: Final = "pairs"
IPAIRS: Final = "ipairs"


def note_read(notes: set[object], vm: Machine, container: Value, key: Value) -> None:
    if type(container) is not Table:
        is_method = type(container) is str and type(key) is str
        library = vm.metafield(container, "__index") if is_method else None
        is_found = type(library) is Table and library.hash.get(key) is not None
        notes.add(IN_STRING_LIBRARY if is_found else UNUSUAL)
    elif type(key) is int and 0 <= key <= container.array_size:
        notes.add(IN_ARRAY)
        if container.array[key] is None:
            notes.add(ABSENT if container.meta is None else ELSEWHERE)
    elif container.hash.get(key) is not None:
        notes.update(_OWN_FIELD)
    else:
        notes.add(IN_HASH)
        _note_chain(notes, container, key)


def _note_chain(notes: set[object], table: Value, key: Value) -> None:
    for depth, is_listed in enumerate(LISTED_AT):
        if key in table.hash:
            notes.add(is_listed)
            if table.hash[key] is not None:
                return
        if table.meta is None:
            notes.add(ABSENT)
            return
        table = table.meta.hash.get("__index")
        if type(key) is not str or (table is not None and type(table) is not Table):
            break
        notes.add(depth + 1)
        if table is None:
            notes.add(ABSENT)
            return
    notes.add(ELSEWHERE)


def note_write(notes: set[object], container: Value, key: Value, value: Value) -> None:
    notes.add((type(value),))  # apart from the class of the key
    if type(container) is not Table:
        notes.add(UNUSUAL)
    elif type(key) is int and 0 < key <= container.array_size:
        is_plain = container.meta is None or container.array[key] is not None
        notes.add(IN_ARRAY if is_plain else ELSEWHERE)
    else:
        notes.add(ELSEWHERE if container.hash.get(key) is None else IN_HASH)


def kind_of_callee(function: Value) -> object:
    """A library function stands for itself."""
    return function if type(function) is LightNative else type(function)


def kind_of_walk(
    vm: Machine, iterator: Value, state: Value, control: Value, closing: Value
) -> object:
    if closing is not None:
        return UNUSUAL
    if type(state) is Table:
        if iterator is vm.next_function and control is None:
            return PAIRS
        if iterator is vm.ipairs_step and type(control) is int and control >= 0:
            return IPAIRS
    return type(iterator)
