"""The `table` library.

Each function works on any value with the right metamethods, element by element. When the elements
lie in the array part of a table that no metamethod can be asked about, it moves them as one slice.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.numbers import MAX_INTEGER, UNSIGNED_MASK, exact_integer, parse_number, wrap
from lualens.scalars import Value
from lualens.stdlib import sorting
from lualens.stdlib.scratch import BATCH, Buffer, joined
from lualens.vm import stack_sizes
from lualens.vm.errors import LuaError
from lualens.vm.native import (
    ABSENT,
    MAX_RESULTS,
    Library,
    Native,
    argument_error,
    check_function,
    check_integer,
    library_error,
    optional_integer,
    optional_string,
    type_error,
)
from lualens.vm.objects import BLACK
from lualens.vm.operators import number_text
from lualens.vm.table import Table
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_MAX_SIZE: Final = 2**31 - 1
_MAX_HASH_SIZE: Final = 2**30
_STRINGS: Final = frozenset({str})
_STRINGS_AND_INTEGERS: Final = frozenset({str, int})


def _check_container(vm: Machine, value: Value, position: int, *events: str) -> None:
    if type(value) is not Table:
        if value is ABSENT or any(vm.metafield(value, event) is None for event in events):
            raise type_error(value, position, "table")


def _length(vm: Machine, container: Value, *events: str) -> int:
    """`#container`, for a first argument that is a table or has these metamethods."""
    if type(container) is Table and (container.meta is None or "__len" not in container.meta.hash):
        return vm.border(container)
    if type(container) is str and vm.dialect.library.string_passes_for_table:
        _check_container(vm, container, 1, *events)
    elif events:
        _check_container(vm, container, 1, "__len", *events)
    length = vm.length(container)
    if type(length) is str:
        length = parse_number(length)
    integer = exact_integer(length) if type(length) in (int, float) else None
    if integer is None:
        raise library_error("object length is not an integer")
    return integer


def _has_plain_end(meta: Table) -> bool:
    """Whether a push or a pop asks nothing of this metatable, as with most classes."""
    return "__len" not in meta.hash and "__newindex" not in meta.hash


def _in_array(container: Value, first: int, last: int) -> bool:
    """Whether these elements, at least one, can be read and written as a slice of the array."""
    return (
        type(container) is Table
        and 0 < first <= last <= container.array_size
        and (
            container.meta is None
            or container.meta.hash.keys().isdisjoint(("__index", "__newindex"))
            or None not in container.array[first : last + 1]
        )
    )


def _copy(vm: Machine, source: Value, indices: range, target: Value, shift: int) -> None:
    """`target[i + shift] = source[i]`. The indices run so that none is overwritten too early."""
    if not indices:
        return
    first, last = sorted((indices[0], indices[-1]))
    if _in_array(source, first, last) and _in_array(target, first + shift, last + shift):
        values = source.array[first : last + 1]
        if target is not source:
            for value in values:
                if target.color != BLACK:
                    break
                vm.heap.back_barrier(target, value)
        target.array[first + shift : last + shift + 1] = values
    else:
        for index in indices:
            vm.assign(target, index + shift, vm.index(source, index))


@library.function("insert")
def insert(fn: Native, container: Value = ABSENT, value: Value = ABSENT, *more: Value) -> Value:
    vm = fn.vm
    if (
        type(container) is Table
        and ((meta := container.meta) is None or _has_plain_end(meta))
        and not more
        and value is not ABSENT
    ):
        end = vm.border(container) + 1
        if end > container.array_size:
            container.set(vm.heap, end if end <= _MAX_SIZE else wrap(end), value)
            return ()
        if container.color == BLACK:
            vm.heap.back_barrier(container, value)
        container.array[end] = value
        return ()
    end = position = wrap(_length(vm, container, "__index", "__newindex") + 1)
    if value is ABSENT or len(more) > 1:
        raise library_error("wrong number of arguments to 'insert'")
    if more:
        position, value = check_integer(value, 2), more[0]
        if (position - 1) & UNSIGNED_MASK >= end & UNSIGNED_MASK:
            raise argument_error(2, "position out of bounds")
        if _in_array(container, position, end):
            if container.color == BLACK:
                vm.heap.back_barrier(container, value)
            array = container.array
            array[position : end + 1] = value, *array[position:end]
            return ()
        if position < end:
            # The last element goes first and alone, since it may make the array grow.
            vm.assign(container, end, vm.index(container, end - 1))
            _copy(vm, container, range(end - 2, position - 1, -1), container, 1)
    vm.assign(container, position, value)
    return ()


@library.function("remove")
def remove(fn: Native, container: Value = ABSENT, position: Value = None, *_: Value) -> Value:
    vm = fn.vm
    if type(container) is Table and (
        (meta := container.meta) is None or (position is None and _has_plain_end(meta))
    ):
        size = vm.border(container)
        if position is None:
            position = size
        if type(position) is int and 0 < position <= size <= container.array_size:
            array = container.array
            value = array[position]
            if position < size:
                array[position:size] = array[position + 1 : size + 1]
            array[size] = None
            return value
    else:
        size = _length(vm, container, "__index", "__newindex")
    position = optional_integer(position, 2, size)
    if position != size and (position - 1) & UNSIGNED_MASK > size & UNSIGNED_MASK:
        raise argument_error(2, "position out of bounds")
    value = vm.index(container, position)
    _copy(vm, container, range(position + 1, size + 1), container, -1)
    vm.assign(container, max(position, size), None)
    return value


@library.function("move")
def move(
    fn: Native,
    source: Value = ABSENT,
    first: Value = ABSENT,
    last: Value = ABSENT,
    to: Value = ABSENT,
    target: Value = None,
    *_: Value,
) -> Value:
    vm = fn.vm
    first, last, to = check_integer(first, 2), check_integer(last, 3), check_integer(to, 4)
    _check_container(vm, source, 1, "__index")
    target, position = (source, 1) if target is None else (target, 5)
    _check_container(vm, target, position, "__newindex")
    if first <= last:
        if last - first >= MAX_INTEGER:
            raise argument_error(3, "too many elements to move")
        if to + last - first > MAX_INTEGER:
            raise argument_error(4, "destination wrap around")
        indices = range(first, last + 1)
        overlaps = first < to <= last and (source is target or vm.equals(source, target))
        _copy(vm, source, indices[::-1] if overlaps else indices, target, to - first)
    return target


@library.function("concat")
def concatenate(
    fn: Native,
    container: Value = ABSENT,
    separator: Value = "",
    first: Value = 1,
    last: Value = None,
    *_: Value,
) -> Value:
    vm = fn.vm
    is_plain = type(container) is Table and container.meta is None
    size = vm.border(container) if is_plain else _length(vm, container, "__index")
    if type(separator) is not str:
        separator = optional_string(separator, 2, "")
    if type(first) is not int:
        first = optional_integer(first, 3, 1)
    last = size if last is None else check_integer(last, 4)
    plain = _STRINGS if vm.reads_count else _STRINGS_AND_INTEGERS  # see `number_text`
    if _in_array(container, first, last):
        values = container.array[first : last + 1]
        try:
            return joined(vm.heap, values, separator)
        except TypeError:
            if len(values) <= BATCH and set(map(type, values)) <= plain:
                return joined(vm.heap, list(map(str, values)), separator)
    elif first > last:
        return vm.heap.new_string("")
    # With `__index` there may be no end to the elements, and each number's text takes room.
    result = Buffer(vm)
    for start in range(first, last + 1, BATCH):
        end = min(start + BATCH, last + 1)
        if start > first:
            result.add(separator)
        if _in_array(container, start, end - 1):
            values = container.array[start:end]
            if set(map(type, values)) <= plain:
                result.add_joined(list(map(str, values)), separator)
                continue
        values = []
        for index in range(start, end):
            value = vm.index(container, index)
            if type(value) not in (str, int, float):
                raise library_error(
                    f"invalid value ({type_name(value)}) at index {index} in table for 'concat'"
                )
            values.append(value if type(value) is str else number_text(vm, value))
        result.add_joined(values, separator)
    return result.result()


@library.function("pack")
def pack(fn: Native, *values: Value) -> Value:
    return fn.vm.heap.new_pack(values)


@library.function("unpack")
def unpack(
    fn: Native, container: Value = ABSENT, first: Value = 1, last: Value = None, *_: Value
) -> Value:
    vm = fn.vm
    if type(container) is Table and container.meta is None and type(first) is int:
        if last is None:
            last = vm.border(container)
        if type(last) is int and 0 < first <= last <= container.array_size < MAX_RESULTS - 1:
            if first == last:
                return container.array[first]
            if vm.reads_count:
                stack_sizes.push(vm, last - first)
            return tuple(container.array[first : last + 1])
    size = None
    if vm.dialect.library.unpack_checks_table:
        size = _length(vm, container, "__index")
    elif container is ABSENT:
        container = None
    if type(first) is not int:
        first = optional_integer(first, 2, 1)
    if last is None:
        last = _length(vm, container) if size is None else size
    elif type(last) is not int:
        last = check_integer(last, 3)
    if last - first >= MAX_RESULTS - 1:
        raise library_error("too many results to unpack")
    if _in_array(container, first, last):
        values = container.array[first : last + 1]
    else:
        values = []
        for index in range(first, last + 1):
            values.append(vm.index(container, index))
    return values[0] if first == last else tuple(values)


@library.function("create")
def create(fn: Native, array_size: Value = ABSENT, hash_size: Value = None, *_: Value) -> Value:
    array_size, hash_size = check_integer(array_size, 1), optional_integer(hash_size, 2, 0)
    for position, size in enumerate((array_size, hash_size), 1):
        if not 0 <= size <= _MAX_SIZE:
            raise argument_error(position, "out of range")
    if hash_size > _MAX_HASH_SIZE:
        raise LuaError("table overflow")
    return fn.vm.heap.new_table(array_size, hash_size)


@library.function("sort")
def sort(fn: Native, container: Value = ABSENT, order: Value = None, *_: Value) -> Value:
    vm = fn.vm
    size = _length(vm, container, "__index", "__newindex")
    if size <= 1:
        return ()
    if size >= _MAX_SIZE:
        raise argument_error(1, "array too big")
    in_hand: list[Value] = [None] * 3  # Kept here, so that the collector sees them.
    elements: sorting.Elements
    if _in_array(container, 1, size):
        elements = container.array
        if order is None and sorting.sort_scalars(container.array, size):
            return ()
    else:
        elements = sorting.Indexed(vm, container, in_hand)
    if order is None:
        sorting.quicksort(elements, size, vm.less_than, in_hand)
    else:
        with vm.predicate(check_function(order, 2)) as precedes:
            sorting.quicksort(elements, size, precedes, in_hand)
    return ()


def open_library(vm: Machine) -> Table:
    return library.open(vm, without=() if vm.dialect.library.has_table_create else ("create",))
