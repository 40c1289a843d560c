"""`string.pack`, `string.unpack` and `string.packsize`, with the sizes of a 64-bit machine.

A format is read once into fields. As with patterns, a flaw in it is an error only when the fields
before it have been dealt with.
"""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial
from typing import Final, Literal, NamedTuple

from lualens.dialect import DIALECTS, Dialect
from lualens.numbers import MAX_INTEGER, MIN_INTEGER, UNSIGNED_MASK, wrap
from lualens.scalars import Value, from_bytes, to_bytes
from lualens.stdlib.scratch import Buffer, TextCache
from lualens.stdlib.text import before_zero, start_offset
from lualens.vm.errors import LuaError
from lualens.vm.native import (
    ABSENT,
    MAX_RESULTS,
    Library,
    Native,
    argument_error,
    check_integer,
    check_number,
    check_string,
    library_error,
    optional_integer,
)

library = Library()

_LARGEST_INTEGER_SIZE: Final = 16
_LONGEST_DIRECT_LAYOUT: Final = 1000
_BYTES_PER_OPTION: Final = 32


class Kind(Enum):
    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()
    FIXED_STRING = auto()
    COUNTED_STRING = auto()
    TERMINATED_STRING = auto()
    PADDING = auto()


_FIXED_OPTIONS: Final = {
    **{option: (Kind.SIGNED, size) for option, size in zip("bhlj", (1, 2, 8, 8), strict=True)},
    **{option: (Kind.UNSIGNED, size) for option, size in zip("BHL", (1, 2, 8), strict=True)},
    **dict.fromkeys("JT", (Kind.UNSIGNED, 8)),
    **dict.fromkeys("dn", (Kind.FLOAT, 8)),
    "f": (Kind.FLOAT, 4),
    "z": (Kind.TERMINATED_STRING, 0),
    "x": (Kind.PADDING, 1),
}
# These may be followed by another size.
_SIZED_OPTIONS: Final = {
    "i": (Kind.SIGNED, 4),
    "I": (Kind.UNSIGNED, 4),
    "s": (Kind.COUNTED_STRING, 8),
}
# A Lua integer fills an unsigned field of its own size with its bits, sign and all.
_STRUCT_CODES: Final = {
    **{(Kind.SIGNED, 1 << power): code for power, code in enumerate("bhiq")},
    **{(Kind.UNSIGNED, 1 << power): code for power, code in enumerate("BHIq")},
    (Kind.FLOAT, 4): "f",
    (Kind.FLOAT, 8): "d",
}


class Field(NamedTuple):
    kind: Kind
    size: int  # for a counted string, that of its count
    alignment: int
    order: Literal["little", "big"]


class _FormatError(Exception):
    def __init__(self, message: str, blames_argument: bool = False) -> None:
        self.message = message
        self.blames_argument = blames_argument

    def for_lua(self) -> LuaError:
        if self.blames_argument:
            return argument_error(1, self.message)
        return library_error(self.message)


class _Reader:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.at = 0
        self.dialect = dialect
        self.order = sys.byteorder
        self.max_alignment = 1

    def fields(self) -> Iterator[Field]:
        while self.at < len(self.text):
            if self.text[self.at] == "X":
                self.at += 1
                kind, size = self.option() if self.at < len(self.text) else (Kind.PADDING, 0)
                if size == 0 or kind is Kind.FIXED_STRING:
                    raise _FormatError("invalid next option for option 'X'", blames_argument=True)
                yield Field(Kind.PADDING, 0, self.alignment(size), self.order)
            else:
                kind, size = self.option()
                if kind is Kind.FIXED_STRING:
                    yield Field(kind, size, 1, self.order)
                elif size or kind is not Kind.PADDING:
                    yield Field(kind, size, self.alignment(size), self.order)

    def option(self) -> tuple[Kind, int]:
        """The next option. One that is only a setting counts as padding of no size."""
        letter = self.text[self.at]
        self.at += 1
        if letter in _FIXED_OPTIONS:
            return _FIXED_OPTIONS[letter]
        if letter in _SIZED_OPTIONS:
            kind, size = _SIZED_OPTIONS[letter]
            return kind, self.integer_size(size)
        if letter == "c":
            if (size := self.number(-1)) < 0:
                raise _FormatError("missing size for format option 'c'")
            return Kind.FIXED_STRING, size
        if letter == "!":
            self.max_alignment = self.integer_size(self.dialect.library.native_alignment)
        elif letter in "<>=":
            self.order = "little" if letter == "<" else "big" if letter == ">" else sys.byteorder
        elif letter not in " X":
            raise _FormatError(f"invalid format option '{letter}'")
        return Kind.PADDING, 0

    def number(self, default: int) -> int:
        start, number = self.at, 0
        max_size = self.dialect.library.max_string_size
        while "0" <= self.text[self.at : self.at + 1] <= "9" and number * 10 + 9 <= max_size:
            number = number * 10 + int(self.text[self.at])
            self.at += 1
        return number if self.at > start else default

    def integer_size(self, default: int) -> int:
        size = self.number(default)
        if not 1 <= size <= _LARGEST_INTEGER_SIZE:
            raise _FormatError(f"integral size ({size}) out of limits [1,{_LARGEST_INTEGER_SIZE}]")
        return size

    def alignment(self, size: int) -> int:
        alignment = max(1, min(size, self.max_alignment))
        if alignment.bit_count() != 1:
            raise _FormatError("format asks for alignment not power of 2", blames_argument=True)
        return alignment


class Layout(NamedTuple):
    fields: list[Field]
    flaw: _FormatError | None  # what follows the fields, if not the end
    # The same layout for Python's `struct`, if it has nothing but the usual numbers.
    direct: struct.Struct | None


def _read_format(text: str, dialect: Dialect) -> Layout:
    fields: list[Field] = []
    try:
        distinct: dict[Field, Field] = {}  # A long format repeats itself.
        for field in _Reader(before_zero(text), dialect).fields():
            fields.append(distinct.setdefault(field, field))
    except _FormatError as error:
        return Layout(fields, error.with_traceback(None), None)
    orders = {field.order for field in fields}
    if 0 < len(fields) < _LONGEST_DIRECT_LAYOUT and len(orders) == 1:
        if all((kind, size) in _STRUCT_CODES and aligned == 1 for kind, size, aligned, _ in fields):
            return Layout(fields, None, _as_struct(*fields))
    return Layout(fields, None, None)


_layouts: Final = {
    version: TextCache(
        partial(_read_format, dialect=dialect), lambda text: _BYTES_PER_OPTION * len(text)
    )
    for version, dialect in DIALECTS.items()
}


def _as_struct(*fields: Field) -> struct.Struct:
    codes = "".join(_STRUCT_CODES[field.kind, field.size] for field in fields)
    return struct.Struct(("<" if fields[0].order == "little" else ">") + codes)


@library.function("packsize")
def packed_size(fn: Native, text: Value = ABSENT, *_: Value) -> Value:
    max_size = fn.vm.dialect.library.max_string_size
    fields, flaw, _direct = _layouts[fn.vm.dialect.version][check_string(text, 1)]
    total = 0
    for field in fields:
        if field.kind in (Kind.COUNTED_STRING, Kind.TERMINATED_STRING):
            raise argument_error(1, "variable-length format")
        total += -total % field.alignment + field.size
        if total > max_size:
            raise argument_error(1, "format result too large")
    if flaw:
        raise flaw.for_lua()
    return total


@library.function("pack")
def pack(fn: Native, text: Value = ABSENT, *values: Value) -> Value:
    heap = fn.vm.heap
    fields, flaw, direct = _layouts[fn.vm.dialect.version][check_string(text, 1)]
    if direct is not None:
        try:
            return heap.new_string(direct.pack(*values).decode("latin-1"))
        except (struct.error, OverflowError):
            pass  # A value needs converting, or an error in Lua's words.
    result = Buffer(fn.vm)
    total = used = 0
    for field in fields:
        padding = -total % field.alignment
        if total + padding + field.size > MAX_INTEGER:
            raise argument_error(used + 1, "result too long")
        if field.kind is Kind.PADDING:
            piece = "\0" * field.size
        else:
            # Real Lua has put a nil after the arguments, so a missing one is not "no value".
            piece = _encode(field, values[used] if used < len(values) else None, used + 2)
            used += 1
            heap.reserve(field.size)
            piece = piece.ljust(field.size, "\0")
        result.add("\0" * padding + piece)
        total += padding + len(piece)
    if flaw:
        raise flaw.for_lua()
    return result.result()


def _encode(field: Field, value: Value, position: int) -> str:
    kind, size, _, order = field
    if kind is Kind.SIGNED or kind is Kind.UNSIGNED:
        signed = kind is Kind.SIGNED
        integer = check_integer(value, position)
        try:
            data = (integer if signed else integer & UNSIGNED_MASK).to_bytes(
                size, order, signed=signed
            )
        except OverflowError:
            problem = "integer overflow" if signed else "unsigned overflow"
            raise argument_error(position, problem) from None
        return from_bytes(data)
    if kind is Kind.FLOAT:
        number = float(check_number(value, position))
        try:
            return from_bytes(_as_struct(field).pack(number))
        except OverflowError:
            return from_bytes(_as_struct(field).pack(number * math.inf))
    string = check_string(value, position)
    if kind is Kind.COUNTED_STRING:
        if len(string) >> 8 * size:
            raise argument_error(position, "string length does not fit in given size")
        return from_bytes(len(string).to_bytes(size, order)) + string
    if kind is Kind.TERMINATED_STRING:
        if "\0" in string:
            raise argument_error(position, "string contains zeros")
        return string + "\0"
    if len(string) > size:
        raise argument_error(position, "string longer than given size")
    return string


@library.function("unpack")
def unpack(
    fn: Native, text: Value = ABSENT, data: Value = ABSENT, start: Value = 1, *_: Value
) -> Value:
    fields, flaw, direct = _layouts[fn.vm.dialect.version][check_string(text, 1)]
    data = check_string(data, 2)
    at = start_offset(optional_integer(start, 3, 1), len(data))
    if at > len(data):
        raise argument_error(3, "initial position out of string")
    if direct is not None and (end := at + direct.size) <= len(data):
        return (*direct.unpack(data[at:end].encode("latin-1")), end + 1)
    values: list[Value] = []
    for field in fields:
        kind = field.kind
        at += -at % field.alignment
        piece = _take(data, at, field.size)
        at += field.size
        if kind is Kind.SIGNED or kind is Kind.UNSIGNED:
            values.append(_decode_integer(field, piece))
        elif kind is Kind.FLOAT:
            values += _as_struct(field).unpack(to_bytes(piece))
        elif kind is not Kind.PADDING:
            if kind is Kind.COUNTED_STRING:
                piece = _take(data, at, _decode_integer(field, piece) & UNSIGNED_MASK)
                at += len(piece)
            elif kind is Kind.TERMINATED_STRING:
                if (end := data.find("\0", at)) < 0:
                    raise argument_error(2, "unfinished string for format 'z'")
                piece, at = data[at:end], end + 1
            values.append(fn.vm.heap.new_string(piece))
    if len(values) >= MAX_RESULTS:
        raise library_error("stack overflow (too many results)")
    if flaw:
        raise flaw.for_lua()
    return (*values, at + 1) if values else at + 1


def _take(data: str, at: int, size: int) -> str:
    if at + size > len(data):
        raise argument_error(2, "data string too short")
    return data[at : at + size]


def _decode_integer(field: Field, piece: str) -> int:
    signed = field.kind is Kind.SIGNED
    integer = int.from_bytes(to_bytes(piece), field.order, signed=signed)
    if MIN_INTEGER <= integer <= MAX_INTEGER:
        return integer
    if signed or integer > UNSIGNED_MASK:
        raise library_error(f"{field.size}-byte integer does not fit into Lua Integer")
    return wrap(integer)
