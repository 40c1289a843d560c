"""`#t`: finding a border, an index in use whose successor is not.

A table with holes has several, and any is a legal answer. Learners compare with their own `lua`,
so each dialect probes the same places as its real counterpart, and finds the same one.
"""

from lualens.numbers import MAX_INTEGER
from lualens.vm.table import Table

_VICINITY = 4


def border_near_hint(table: Table) -> int:
    """Lua 5.5: walk a few slots from the last answer, then bisect."""
    array, size = table.array, table.array_size
    at = table.hint or 1
    if at > size:
        return _border_in_hash(table, size) if table.hash else size
    if array[at] is None:
        stop = at - _VICINITY
        while at > 1 and at > stop:
            at -= 1
            if array[at] is not None:
                table.hint = at
                return at
        table.hint = _bisect(table, 0, at)
        return table.hint
    stop = at + _VICINITY
    while at < size and at < stop:
        if array[at + 1] is None:
            table.hint = at
            return at
        at += 1
    if array[size] is None:
        table.hint = _bisect(table, at, size)
        return table.hint
    table.hint = size
    return _border_in_hash(table, size) if table.hash else size


def border_from_end(table: Table) -> int:
    """Lua 5.4: look at the end of the array, or where the array seemed to end last time."""
    array, size, at = table.array, table.array_size, table.hint
    if at and array[at] is None:
        border = at - 1 if at > 1 and array[at - 1] is not None else _bisect(table, 0, at)
        if size & (size - 1) == 0 and border > size // 2:
            table.hint = border
        return border
    if at < size:
        if array[at + 1] is None:
            return at
        if array[size] is None:
            table.hint = at + 1 if array[at + 2] is None else _bisect(table, at, size)
            return table.hint
    return _border_in_hash(table, size) if table.hash else size


def _bisect(table: Table, used: int, unused: int) -> int:
    while unused - used > 1:
        middle = (used + unused) // 2
        if table.get(middle) is None:
            unused = middle
        else:
            used = middle
    return used


def _border_in_hash(table: Table, used: int) -> int:
    probe = used + 1
    while table.hash.get(probe) is not None:
        if probe == MAX_INTEGER:
            return probe
        used, probe = probe, min(probe * 2, MAX_INTEGER)
    return _bisect(table, used, probe)
