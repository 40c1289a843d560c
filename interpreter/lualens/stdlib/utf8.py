"""The `utf8` library.

Lua's UTF-8 is the original one, with sequences of up to six bytes for numbers below 2^31. Unless
told to be lax, the functions that read it accept only Unicode's characters.
"""

from __future__ import annotations

import codecs
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from lualens.numbers import exact_integer
from lualens.scalars import Value, is_truthy, to_bytes
from lualens.stdlib.scratch import BLOCK
from lualens.syntax.literals import encode_utf8
from lualens.vm.functions import Code
from lualens.vm.native import (
    ABSENT,
    MAX_RESULTS,
    Library,
    Native,
    argument_error,
    check_integer,
    check_string,
    library_error,
    optional_integer,
)
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_INVALID: Final = "invalid UTF-8 code"
_INSIDE_CHARACTER: Final = "initial position is a continuation byte"
_CHARACTER_PATTERN: Final = "[\0-\x7f\xc2-\xfd][\x80-\xbf]*"
# By the number of continuation bytes: the first code that needs so many.
_SMALLEST_CODE: Final = (0, 0x80, 0x800, 0x10000, 0x200000, 0x4000000, 0x80000000)
_CONTINUATIONS: Final = re.compile("[\x80-\xbf]*")


def _decode(text: str, at: int, lax: bool) -> tuple[int, int] | None:
    """The code of the character at an offset, and the offset after it."""
    lead = ord(text[at])
    if lead < 0x80:
        return lead, at + 1
    end = at + 8 - (lead ^ 0xFF).bit_length()  # The leading ones count the bytes.
    code = _code_of(text[at:end], lax)
    return None if code is None or end > len(text) else (code, end)


@lru_cache(maxsize=8192)
def _code_of(sequence: str, lax: bool) -> int | None:
    count = len(sequence) - 1
    if not 1 <= count <= 5 or not _CONTINUATIONS.fullmatch(sequence, 1):
        return None
    code = ord(sequence[0]) & 0x3F >> count
    for byte in sequence[1:]:
        code = code << 6 | ord(byte) & 0x3F
    is_unicode = code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF
    return code if code >= _SMALLEST_CODE[count] and (lax or is_unicode) else None


_encode = lru_cache(maxsize=8192)(encode_utf8)


def _continues(text: str, at: int) -> bool:
    return "\x80" <= text[at : at + 1] <= "\xbf"


def _position(value: Value, argument: int, default: int, text: str) -> int:
    position = optional_integer(value, argument, default)
    return position if position >= 0 else max(0, len(text) + position + 1)


@library.function("char")
def characters(fn: Native, *values: Value) -> Value:
    pieces = []
    for position, value in enumerate(values, 1):
        code = check_integer(value, position)
        if not 0 <= code < _SMALLEST_CODE[-1]:
            raise argument_error(position, "value out of range")
        pieces.append(_encode(code))
    return fn.vm.heap.new_string("".join(pieces))


@library.function("len")
def length(
    fn: Native,
    text: Value = ABSENT,
    first: Value = None,
    last: Value = None,
    lax: Value = None,
    *_: Value,
) -> Value:
    text = check_string(text, 1)
    at, end = _position(first, 2, 1, text) - 1, _position(last, 3, -1, text)
    if not 0 <= at <= len(text):
        raise argument_error(2, "initial position out of bounds")
    if end > len(text):
        raise argument_error(3, "final position out of bounds")
    count = 0
    try:
        while end - at > BLOCK:
            characters, used = codecs.utf_8_decode(to_bytes(text[at : at + BLOCK]))
            count, at = count + len(characters), at + used
        return count + len(to_bytes(text[at:end]).decode())
    except UnicodeDecodeError:
        pass  # Lua allows more than Python does, and says where the flaw is.
    while at < end:
        decoded = _decode(text, at, is_truthy(lax))
        if decoded is None:
            return None, at + 1
        at = decoded[1]
        count += 1
    return count


@library.function("codepoint")
def code_points(
    fn: Native,
    text: Value = ABSENT,
    first: Value = None,
    last: Value = None,
    lax: Value = None,
    *_: Value,
) -> Value:
    text = check_string(text, 1)
    at = _position(first, 2, 1, text) - 1
    end = _position(last, 3, at + 1, text)
    if at < 0 or end > len(text):
        raise argument_error(2 if at < 0 else 3, "out of bounds")
    if end - at >= MAX_RESULTS:
        raise library_error("stack overflow (string slice too long)")
    codes = []
    while at < end:
        decoded = _decode(text, at, is_truthy(lax))
        if decoded is None:
            raise library_error(_INVALID)
        code, at = decoded
        codes.append(code)
    return codes[0] if len(codes) == 1 else tuple(codes)


@library.function("offset")
def offset(
    fn: Native, text: Value = ABSENT, count: Value = ABSENT, start: Value = None, *_: Value
) -> Value:
    text, count = check_string(text, 1), check_integer(count, 2)
    at = _position(start, 3, 1 if count >= 0 else len(text) + 1, text) - 1
    if not 0 <= at <= len(text):
        raise argument_error(3, "position out of bounds")
    if count == 0:
        at = _start_of_character(text, at)
    elif _continues(text, at):
        raise library_error(_INSIDE_CHARACTER)
    for _step in range(-count):
        if at == 0:
            return None
        at = _start_of_character(text, at - 1)
    for _step in range(count - 1):
        if at == len(text):
            return None
        at = _past_continuations(text, at + 1)
    if not fn.vm.dialect.library.offset_returns_end:
        return at + 1
    if _continues(text, at):
        raise library_error(_INSIDE_CHARACTER)
    return at + 1, _past_continuations(text, at + 1) if text[at : at + 1] >= "\x80" else at + 1


def _start_of_character(text: str, at: int) -> int:
    while at > 0 and _continues(text, at):
        at -= 1
    return at


def _past_continuations(text: str, at: int) -> int:
    while "\x80" <= text[at : at + 1] <= "\xbf":
        at += 1
    return at


def _code_iterator(lax: bool) -> Code:
    def next_code(fn: Native, text: Value = ABSENT, at: Value = None, *_: Value) -> Value:
        if type(text) is not str or type(at) is not int:
            text, at = check_string(text, 1), (exact_integer(at) or 0) if type(at) is float else 0
        if "\x80" <= text[at : at + 1] <= "\xbf" and at >= 0:
            at = _past_continuations(text, at)
        if not 0 <= at < len(text):
            return ()
        decoded = _decode(text, at, lax)
        if decoded is None or "\x80" <= text[decoded[1] : decoded[1] + 1] <= "\xbf":
            raise library_error(_INVALID)
        return at + 1, decoded[0]

    return next_code


def open_library(vm: Machine) -> Table:
    heap = vm.heap
    iterators = {
        lax: heap.new_native("codes iterator", _code_iterator(lax)) for lax in (False, True)
    }

    def codes(fn: Native, text: Value = ABSENT, lax: Value = None, *_: Value) -> Value:
        text = check_string(text, 1)
        if _continues(text, 0):
            raise argument_error(1, _INVALID)
        return iterators[is_truthy(lax)], text, 0

    table = library.open(vm)
    table.set(heap, "codes", heap.new_native("codes", codes))
    table.set(heap, "charpattern", _CHARACTER_PATTERN)
    return table
