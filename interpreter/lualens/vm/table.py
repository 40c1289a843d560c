"""Tables: an array part and a hash part, sized by the same rules as in real Lua.

The sizes matter because programs can see them, through `#` on a table with holes and through
`collectgarbage("count")`.

- `array[k]` is `t[k]` for `0 <= k <= array_size`. A hole is None.
- `hash` has every other key. Removing a key leaves it there with the value None until the next
  rehash, so a traversal may clear the fields that it passes.
- A float key with an integer's value is stored as that integer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress, count, islice, repeat
from operator import is_not
from typing import TYPE_CHECKING, Final, cast

from lualens.numbers import exact_integer
from lualens.scalars import Value
from lualens.vm.errors import LuaError
from lualens.vm.interrupts import uninterruptible
from lualens.vm.objects import BLACK, Collectable, Site

if TYPE_CHECKING:
    from lualens.dialect.runtime import Runtime
    from lualens.vm.memory import Memory

# Shared by all tables without an array part; a tuple, so that nothing can be stored in it.
NO_ARRAY: Final = cast("list[Value]", (None,))
# Likewise for all tables without a hash part, whose `room` is 0.
NO_HASH: Final[dict[Value, Value]] = {}
_NODE_BYTES: Final = 24
_NEARBY: Final = 8
_SKIPS_PER_NEXT: Final = 32  # in time


# A new table's site, size, array size, hint and room. A plain tuple unpacks fastest.
TablePlan = tuple[Site | None, int, int, int, int]


class InvalidKeyError(LuaError):
    """A key that a table cannot have. As in a native, the message has no position."""


def table_bytes(runtime: Runtime, array_size: int, room: int) -> int:
    size = runtime.table_bytes + room * _NODE_BYTES
    if room >= 8:
        size += runtime.large_hash_header_bytes
    if array_size:
        size += runtime.array_header_bytes + array_size * runtime.array_slot_bytes
    return size


def first_hint(runtime: Runtime, array_size: int) -> int:
    return array_size // 2 if runtime.border_from_middle else array_size


def plan_table(runtime: Runtime, site: Site | None, array_size: int, room: int) -> TablePlan:
    size = table_bytes(runtime, array_size, room)
    return site, size, array_size, first_hint(runtime, array_size), room


def room_for(entries: int) -> int:
    """A hash part has no nodes, or a power of two."""
    return 1 << (entries - 1).bit_length() if entries else 0


def _float_key(key: float) -> int | float:
    if key != key:
        raise InvalidKeyError("table index is NaN")
    integer = exact_integer(key)
    return key if integer is None else integer


class _KeyOrder:
    """The keys of a hash part by position, which a dict does not offer and `next` needs.

    It has only the first ones: most walks are short, or soon go on in translated code.
    """

    __slots__ = ("first_live", "keys", "positions")

    def __init__(self) -> None:
        self.keys: list[Value] = []
        self.positions: dict[Value, int] = {}
        self.first_live = 0  # every key before this one has been removed

    @uninterruptible
    def extend(self, hash_part: dict[Value, Value]) -> bool:
        """Take in more keys, in time for their number. False if there are none."""
        known = len(self.keys)
        missing = len(hash_part) - known
        if missing <= known:
            more = list(islice(reversed(hash_part), missing))[::-1]
        else:
            more = list(islice(hash_part, known, 2 * known + _NEARBY))
        self.keys += more
        self.positions.update(zip(more, count(known)))
        return bool(more)


class Table(Collectable):
    __slots__ = ("array", "array_size", "hash", "hint", "meta", "order", "room")
    array: list[Value]
    array_size: int
    hash: dict[Value, Value]
    room: int  # how many keys the hash part takes before a rehash
    hint: int  # where the last search for a border ended
    meta: Table | None
    order: _KeyOrder | None

    # A table is called through its metatable. Saying so here spares the call an exception.
    code = None

    def get(self, key: Value) -> Value:
        """`rawget`."""
        if type(key) is float and key.is_integer():
            key = int(key)
        if type(key) is int and 0 <= key <= self.array_size:
            return self.array[key]
        return self.hash.get(key)

    def set(self, heap: Memory, key: Value, value: Value) -> None:
        """`rawset`. Raises InvalidKeyError for nil and NaN."""
        if self.color == BLACK and value is not None:
            heap.back_barrier(self, key)
            heap.back_barrier(self, value)
        if type(key) is not str:
            if type(key) is float:
                key = _float_key(key)
            if type(key) is int and 0 <= key <= self.array_size + 1:
                if key <= self.array_size or self._extend_array(heap, key, value):
                    if self.array is NO_ARRAY:
                        self.array = [None]
                    self.array[key] = value
                    return
            elif key is None:
                raise InvalidKeyError("table index is nil")
        hash_part = self.hash
        if key in hash_part:
            if self.order is not None and value is not None and hash_part[key] is None:
                self.order.first_live = 0
            hash_part[key] = value
        elif value is None:
            return
        elif len(hash_part) < self.room:
            hash_part[key] = value
        else:
            self.add(heap, key, value)

    @uninterruptible
    def _extend_array(self, heap: Memory, key: int, value: Value) -> bool:
        """Make room for `key` if it follows a used last slot. Key 1 is never in the hash part."""
        array, size = self.array, self.array_size
        if value is None or (size and (array[size] is None or key in self.hash)):
            return False
        if (size and array.count(None) > (array[0] is None)) or (
            self.hash and int in map(type, self.hash)
        ):
            self._rehash(heap, key)
            return key <= self.array_size
        if size & (size - 1):  # as a constructor has sized it
            self._rehash(heap, key, is_full_list=True)
            return True
        # The usual case, written out for speed: a list grows, and its array part doubles.
        runtime = heap.runtime
        if size:
            heap.grow(self, size * runtime.array_slot_bytes)
            array += [None] * size
        else:
            heap.grow(self, runtime.array_header_bytes + runtime.array_slot_bytes)
            self.array = [array[0], None]
        self.array_size = size * 2 or 1
        self.hint = size if runtime.border_from_middle else self.array_size
        return True

    @uninterruptible
    def add(self, heap: Memory, key: Value, value: Value) -> None:
        """A key that is in neither part, once any barrier has been dealt with."""
        room = self.room
        if len(self.hash) >= room:
            # The usual cases, written out for speed: a record gets one more field.
            if not room and type(key) is not int:
                heap.grow(self, _NODE_BYTES)
                self.hash, self.room = {}, 1
            elif (
                type(key) is not int
                and None not in self.hash.values()
                and (room < 4 or int not in map(type, self.hash))
            ):
                header = heap.runtime.large_hash_header_bytes if room == 4 else 0
                heap.grow(self, room * _NODE_BYTES + header)
                self.room = room * 2
            else:
                self._rehash(heap, key)
                if type(key) is int and 0 < key <= self.array_size:
                    self.array[key] = value
                    return
        self.hash[key] = value

    def _rehash(self, heap: Memory, new_key: Value, is_full_list: bool = False) -> None:
        """Choose new sizes for both parts, so that `new_key` fits."""
        hash_part = self.hash
        array_size = self.array_size
        had_removals = None in hash_part.values()
        if had_removals:
            live = {key: value for key, value in hash_part.items() if value is not None}
            hash_part.clear()
            hash_part.update(live)
            self.order = None
        entries = len(hash_part) + 1
        if is_full_list:
            array_size, entries = room_for(new_key), entries - 1
        elif type(new_key) is int or int in map(type, hash_part):
            indices = [key for key in (new_key, *hash_part) if type(key) is int and key > 0]
            array_size, moving = self._best_array_size(heap.runtime, indices)
            entries -= moving
        if had_removals and entries:
            # Keys come and go here: without spare room, each new one would cause a rehash.
            entries += entries // 4
        self.resize(heap, array_size, room_for(entries))

    def _best_array_size(self, runtime: Runtime, indices: list[int]) -> tuple[int, int]:
        """The largest power of two that is full enough, and how many entries the array gains."""
        if not indices:
            return self.array_size, 0
        by_magnitude = [0] * 64
        for index in indices:
            by_magnitude[(index - 1).bit_length()] += 1
        in_array = 0
        for magnitude in range(room_for(self.array_size).bit_length()):
            part = self.array[(1 << magnitude >> 1) + 1 : (1 << magnitude) + 1]
            used = len(part) - part.count(None)
            by_magnitude[magnitude] += used
            in_array += used
        factor, margin = runtime.array_density
        best = held = so_far = 0
        for magnitude in range(((in_array + len(indices)) * factor).bit_length()):
            so_far += by_magnitude[magnitude]
            if by_magnitude[magnitude] and so_far * factor >= (1 << magnitude) + margin:
                best, held = 1 << magnitude, so_far
        return best, held - in_array

    @uninterruptible
    def resize(self, heap: Memory, array_size: int, room: int) -> None:
        """Give the parts these sizes, and move the integer keys that change sides."""
        runtime = heap.runtime
        heap.grow(self, table_bytes(runtime, array_size, room) - self.size)
        if room and self.hash is NO_HASH:
            self.hash = {}
        self.room = room
        old_size = self.array_size
        if array_size == old_size:
            return
        if self.array is NO_ARRAY:
            self.array = [None]
        array, hash_part = self.array, self.hash
        if array_size < old_size:
            for key in range(array_size + 1, old_size + 1):
                if array[key] is not None:
                    hash_part[key] = array[key]
            del array[array_size + 1 :]
            self.order = None
        else:
            array += [None] * (array_size - old_size)
            if hash_part:
                for key in [k for k in hash_part if type(k) is int and 0 < k <= array_size]:
                    array[key] = hash_part.pop(key)
                    self.order = None
        self.array_size = array_size
        self.hint = first_hint(runtime, array_size)

    def forget(self, removed_keys: list[Value]) -> None:
        """Let go of keys that are garbage, which would else stay in memory until a rehash."""
        for key in removed_keys:
            del self.hash[key]
            self.order = None

    def items(self, key: Value = None) -> Iterator[tuple[Value, Value]]:
        """The entries that `next` gives after `key`. They may be changed or cleared meanwhile."""
        entries: Iterable[tuple[Value, Value]]
        if key is not None:  # To skip takes time, which only a walk that goes on repays.
            passed = key if self._is_in_array(key) else self._position(key)
            for _ in range(passed // _SKIPS_PER_NEXT):
                if (entry := self.next(key)) is None:
                    return
                key = entry[0]
                yield entry
        if key is not None and not self._is_in_array(key):
            entries = islice(self.hash.items(), self._position(key) + 1, None)
        else:
            if (array := self.array) is not NO_ARRAY and key != 0:
                first = (key or 0) + 1
                for key, value in enumerate(islice(array, first, None), first):
                    if value is not None:
                        yield key, value
                key = 0
                if array[0] is not None:
                    yield 0, array[0]
            entries = self.hash.items()
        try:
            for key, value in entries:
                if value is not None:
                    yield key, value
        except RuntimeError:
            # A key was added, or a dead one forgotten. Go on as `next` would.
            while (entry := self.next(key)) is not None:
                key = entry[0]
                yield entry

    def next(self, key: Value) -> tuple[Value, Value] | None:
        """The entry after `key`, or the first one after nil. Raises InvalidKeyError."""
        if key is None or (type(key) is int and 0 <= key <= self.array_size):
            if key != 0 and (array := self.array) is not NO_ARRAY:
                index = (key or 0) + 1
                if index > self.array_size or array[index] is None:
                    index = self._next_in_array(index)
                if array[index] is not None:
                    return index, array[index]
            return self._first_in_hash() if self.hash else None
        return self._entry_at(self._next_live(self._position(key) + 1))

    def _is_in_array(self, key: Value) -> bool:
        return type(key) is int and 0 <= key <= self.array_size

    def _position(self, key: Value) -> int:
        order = self._key_order()
        while (position := order.positions.get(key)) is None:
            if not order.extend(self.hash):
                raise InvalidKeyError("invalid key to 'next'")
        return position

    def _next_in_array(self, index: int) -> int:
        """The first index in use after this one, or 0."""
        array = self.array
        span = _NEARBY
        while index < self.array_size:
            part = array[index + 1 : index + 1 + span]
            if part.count(None) < len(part):
                return next(compress(count(index + 1), map(is_not, part, repeat(None))))
            index += span
            span = min(span * 4, 256)
        return 0

    def _first_in_hash(self) -> tuple[Value, Value] | None:
        if self.order is None:
            for entry in islice(self.hash.items(), _NEARBY):
                if entry[1] is not None:
                    return entry
            if len(self.hash) <= _NEARBY:
                return None
        order = self._key_order()
        order.first_live = self._next_live(order.first_live)
        return self._entry_at(order.first_live)

    def _key_order(self) -> _KeyOrder:
        if self.order is None:
            self.order = _KeyOrder()
        return self.order

    def _next_live(self, position: int) -> int:
        order, hash_part = self._key_order(), self.hash
        keys = order.keys
        while (position < len(keys) or order.extend(hash_part)) and hash_part[
            keys[position]
        ] is None:
            position += 1
        return position

    def _entry_at(self, position: int) -> tuple[Value, Value] | None:
        keys = self._key_order().keys
        return (keys[position], self.hash[keys[position]]) if position < len(keys) else None
