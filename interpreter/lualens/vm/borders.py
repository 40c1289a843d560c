"""`#t`: finding a border, an index in use whose successor is not.

A table with holes has several, and any is a legal answer. Learners compare with their own `lua`,
so each dialect probes the same places as its real counterpart, and finds the same one.
"""

from lualens.numbers import MAX_INTEGER
from lualens.vm.table import Table

_VICINITY = 4


def border_near_hint(table: Table) -> int:
    """Lua 5.5: walk from the last answer towards a border. If the walk runs out, bisect."""
    array, size = table.array, table.array_size
    at = table.hint or 1
    if at < size and array[at] is not None:
        farthest = at + _VICINITY
        while array[at + 1] is not None:
            at += 1
            if at == farthest or at == size:
                at = _bisect(table, at, size) if array[size] is None else size
                break
    elif at <= size and array[at] is None:
        farthest = at - _VICINITY
        while array[at] is None:
            if at == farthest or at == 1:
                at = _bisect(table, 0, at)
                break
            at -= 1
    else:
        at = size
    table.hint = at
    return _border_in_hash(table, size) if at == size and size + 1 in table.hash else at


def border_from_end(table: Table) -> int:
    """Lua 5.4: look at the end of the array, or where the array seemed to end last time."""
    array, size, end = table.array, table.array_size, table.hint
    if end and array[end] is None:
        return _border_before(table, end)
    if end != size:
        if array[end + 1] is None:
            return end
        if array[size] is None:
            table.hint = end = end + 1 if array[end + 2] is None else _bisect(table, end, size)
            return end
    return _border_in_hash(table, size) if size + 1 in table.hash else size


def _border_before(table: Table, hole: int) -> int:
    has_lost_one = hole > 1 and table.array[hole - 1] is not None
    border = hole - 1 if has_lost_one else _bisect(table, 0, hole)
    # Lua 5.4 keeps the hint in place of the size, so only if rounding it up gives the size back.
    size = table.array_size
    if size & (size - 1) == 0 and border > size // 2:
        table.hint = border
    return border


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
