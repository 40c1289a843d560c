"""The functions of `string` that take a pattern: find, match, gmatch and gsub."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from lualens.numbers import MAX_INTEGER, format_number
from lualens.scalars import FALSE, Value
from lualens.stdlib.patterns import PATTERNS, PLAIN_TEXTS, Match, Pattern
from lualens.stdlib.patterns.items import Capture
from lualens.stdlib.scratch import (
    BATCH,
    BLOCK,
    Buffer,
    TextCache,
    checked_join,
    has_scratch_room,
    joined,
)
from lualens.stdlib.text import start_offset
from lualens.vm.functions import FUNCTION_TYPES
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    check_string,
    library_error,
    optional_integer,
    type_error,
)
from lualens.vm.table import Table
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.memory import Memory

library = Library()

_SPECIAL: Final = frozenset("^$*+?.([%-")
_TEXT, _POSITION = Capture.TEXT, Capture.POSITION
_known_pattern: Final = PATTERNS.get  # in half the time of a subscript
_SHORT_SUBJECT: Final = 80
# `re` keeps the replacements that it is given in a cache of its own.
_LONGEST_PYTHON_TEMPLATE: Final = 200
# What `re.sub` holds for each byte of a subject that is full of matches, replacements apart.
_BYTES_PER_SUBJECT_BYTE: Final = 80
_BYTES_PER_ESCAPE: Final = 160
_MATCH_STATE_BYTES: Final = 608  # real Lua's iterator has room for 32 captures


def _arguments(subject: Value, source: Value, position: Value) -> tuple[str, str, int]:
    """The subject, the pattern and the offset at which to start."""
    subject, source = check_string(subject, 1), check_string(source, 2)
    return subject, source, start_offset(optional_integer(position, 3, 1), len(subject))


def _captures(heap: Memory, pattern: Pattern, match: Match) -> tuple[Value, ...]:
    if heap.has_huge_string:  # Nested captures each copy the same text.
        _reserve_captures(heap, pattern, match)
    new_string = heap.new_string
    values: tuple[Value, ...] = ()
    for number, kind in pattern.numbered:
        if kind is _TEXT:
            values += (new_string(match[number]),)
        elif kind is _POSITION:
            values += (match.start(number) + 1,)
        else:
            raise library_error("unfinished capture")
    return values


def _reserve_captures(heap: Memory, pattern: Pattern, match: Match) -> None:
    numbers = range(1, len(pattern.captures) + 1)
    heap.reserve(sum(max(0, match.end(number) - match.start(number)) for number in numbers))


@library.function("find")
def find(
    fn: Native,
    subject: Value = ABSENT,
    source: Value = ABSENT,
    start: Value = 1,
    plain: Value = None,
    *_: Value,
) -> Value:
    if type(subject) is str and type(source) is str and type(start) is int and start > 0:
        start -= 1
    else:
        subject, source, start = _arguments(subject, source, start)
    if (plain is not None and plain is not FALSE) or _SPECIAL.isdisjoint(source):
        start = subject.find(source, start)
        return None if start < 0 else (start + 1, start + len(source))
    pattern = _known_pattern(source) or PATTERNS[source]
    if start > len(subject) or (match := pattern.search(subject, start)) is None:
        return None
    start, end = match.span()
    if pattern.captures:
        return (start + 1, end) + _captures(fn.vm.heap, pattern, match)  # noqa: RUF005
    return start + 1, end


@library.function("match")
def first_match(
    fn: Native, subject: Value = ABSENT, source: Value = ABSENT, start: Value = 1, *_: Value
) -> Value:
    if type(subject) is str and type(source) is str and type(start) is int and start > 0:
        start -= 1
    else:
        subject, source, start = _arguments(subject, source, start)
    pattern = _known_pattern(source) or PATTERNS[source]
    if start > len(subject) or (match := pattern.search(subject, start)) is None:
        return None
    if (group := pattern.sole_text) is not None:
        return fn.vm.heap.new_string(match[group])
    values = _captures(fn.vm.heap, pattern, match)
    return values if len(values) > 1 else values[0]


@library.function("gmatch")
def each_match(
    fn: Native, subject: Value = ABSENT, source: Value = ABSENT, start: Value = 1, *_: Value
) -> Value:
    if type(subject) is str and type(source) is str and type(start) is int and start > 0:
        start -= 1
    else:
        subject, source, start = _arguments(subject, source, start)
    heap = fn.vm.heap
    if source[:1] == "^":  # An anchor would stop the iteration: here it is a character.
        source = heap.new_string("%" + source)
    upvalues = [subject, source, ~start]
    state_bytes = _MATCH_STATE_BYTES if fn.vm.reads_count else 0
    return heap.new_native_closure("gmatch iterator", _next_match, upvalues, state_bytes)


def _next_match(fn: Native, *_: Value) -> Value:
    """All that the iterator keeps is in its upvalues, where the collector weighs it.

    The third is where the last match ended. Before the first, it is `~start`, which is negative.
    """
    subject, source, place = upvalues = fn.upvalues
    try:
        pattern = _known_pattern(source) or PATTERNS[source]
        if pattern.repeatable is not None:  # None of its matches is empty.
            match = pattern.search(subject, place if place >= 0 else ~place)
        else:
            match = pattern.following(subject, place if place >= 0 else ~place, place)
    except TypeError:  # `debug.setupvalue` can do that
        raise library_error("the iterator's upvalues have been replaced") from None
    if match is None:
        return ()
    upvalues[2] = match.end()
    if (group := pattern.sole_text) is not None:
        return fn.vm.heap.new_string(match[group])
    values = _captures(fn.vm.heap, pattern, match)
    return values if len(values) > 1 else values[0]


@library.function("gsub")
def substitute(
    fn: Native,
    subject: Value = ABSENT,
    source: Value = ABSENT,
    replacement: Value = ABSENT,
    limit: Value = MAX_INTEGER,
    *_: Value,
) -> Value:
    if type(subject) is not str or type(source) is not str or type(limit) is not int:
        subject, source = check_string(subject, 1), check_string(source, 2)
        limit = optional_integer(limit, 4, MAX_INTEGER)
    vm = fn.vm
    kind = type(replacement)
    if kind is int or kind is float:
        replacement, kind = check_string(replacement, 3), str
    elif kind is not str and kind is not Table and kind not in FUNCTION_TYPES:
        raise type_error(replacement, 3, "string/function/table")
    if limit <= 0:
        return subject, 0
    if kind is str and (text := PLAIN_TEXTS[source]) and "%" not in replacement:
        if text not in subject:
            return subject, 0
        return _replace_text(vm.heap, subject, text, replacement, limit)
    pattern = _known_pattern(source) or PATTERNS[source]
    if kind is str and pattern.repeatable:
        # Most subjects have no match. A long one is not worth searching twice to find that out.
        if len(subject) < _SHORT_SUBJECT and pattern.search(subject, 0) is None:
            return subject, 0
        if (template := _unchecked_template(vm.heap, pattern, subject, replacement)) is not None:
            result, count = pattern.repeatable.subn(template, subject, limit)
            return (vm.heap.new_string(result) if count else subject), count
    if (match := pattern.search(subject, 0)) is None:
        return subject, 0
    if kind is str:
        template = _unchecked_template(vm.heap, pattern, subject, replacement)
        if template is not None and pattern.anchored:
            text = template if isinstance(template, str) else template(match)
            return vm.heap.new_string(text + subject[match.end() :]), 1
        replace = _from_template(vm.heap, pattern, replacement)
    else:
        replace = (_from_table if kind is Table else _from_function)(vm, pattern, replacement)

    _in_use = PATTERNS.count_use(vm.heap, source)
    output: Buffer | None = None  # only for a result of many pieces
    pieces: list[str] = []
    later = pattern.repeatable and pattern.repeatable.finditer(subject, match.end())
    copied = count = 0
    while match is not None:
        count += 1
        if len(pieces) > BATCH:
            output = output or Buffer(vm)
            output.add_joined(pieces)
            pieces.clear()
        start, end = match.span()
        value = replace(match)
        if value is not None and value is not FALSE:
            if type(value) is not str:
                if type(value) is not int and type(value) is not float:
                    raise library_error(f"invalid replacement value (a {type_name(value)})")
                value = format_number(value, vm.dialect)
            pieces += subject[copied:start], value
            copied = end
        if count == limit or pattern.anchored:
            break
        match = pattern.following(subject, end, end) if later is None else next(later, None)
    if output is None:
        return joined(vm.heap, [*pieces, subject[copied:]]) if pieces else subject, count
    output.add_joined([*pieces, subject[copied:]])
    return output.result(), count


def _replace_text(heap: Memory, subject: str, text: str, replacement: str, limit: int) -> Value:
    if (count := subject.count(text)) > limit:
        count = limit
    if (size := len(subject) + count * (len(replacement) - len(text))) > BLOCK:
        heap.reserve(size)
    return heap.new_string(subject.replace(text, replacement, count)), count


def _from_function(vm: Machine, pattern: Pattern, function: Value) -> Callable[[Match], Value]:
    def replace(match: Match) -> Value:
        if (group := pattern.sole_text) is not None:
            results = vm.call(function, (vm.heap.new_string(match[group]),))
        else:
            results = vm.call(function, _captures(vm.heap, pattern, match))
        return results[0] if results else None

    return replace


def _from_table(vm: Machine, pattern: Pattern, table: Table) -> Callable[[Match], Value]:
    def replace(match: Match) -> Value:
        key = pattern.capture(match, 1) if pattern.sole_text is None else match[pattern.sole_text]
        if type(key) is not str:
            return vm.index(table, key)
        key = vm.heap.new_string(key)
        return table.hash.get(key) if table.meta is None else vm.index(table, key)

    return replace


def _unchecked_template(
    heap: Memory, pattern: Pattern, subject: str, replacement: str
) -> str | Callable[[Match], str] | None:
    """The replacement for Python to fill in with no look at the limit, if the worst would fit."""
    if pattern.only_text and len(replacement) <= _LONGEST_PYTHON_TEMPLATE:
        worst = len(subject) * (_BYTES_PER_SUBJECT_BYTE + 4 * len(replacement))
        if worst < 16 * BLOCK or has_scratch_room(heap, worst):
            return _python_template(len(pattern.captures), replacement)
    return None


def _from_template(heap: Memory, pattern: Pattern, template: str) -> Callable[[Match], Value]:
    if "%" not in template:
        return lambda _: template
    escapes = _TEMPLATES[template]

    def replace(match: Match) -> str:
        if len(template) == 2 and "1" <= template[1] <= "9":
            return str(pattern.capture(match, int(template[1])))
        meanings = {"%": "%"}  # A capture is copied once, however often it is used.
        pieces = [escapes[0]]
        for index in range(1, len(escapes), 2):
            if (escape := escapes[index]) not in meanings:
                if not "0" <= escape <= "9":
                    raise library_error("invalid use of '%' in replacement string")
                text = match[0] if escape == "0" else str(pattern.capture(match, int(escape)))
                meanings[escape] = text
                if len(text) > BLOCK:
                    heap.reserve(sum(map(len, meanings.values())))
            pieces += meanings[escape], escapes[index + 1]
        return checked_join(heap, pieces)

    return replace


def _split_template(template: str) -> list[str]:
    """Plain text, and between each two the character that follows a `%`."""
    return re.split("(?s)%(.?)", template)


_TEMPLATES: Final = TextCache(
    _split_template, lambda template: 2 * len(template) + _BYTES_PER_ESCAPE * template.count("%")
)


@lru_cache(maxsize=512)
def _python_template(capture_count: int, template: str) -> str | Callable[[Match], str] | None:
    """The replacement as `re` takes it, unless it is in error.

    Python 3.11 fills in a format three times as fast as one of `re`'s own templates.
    """
    if "%" not in template and "\\" not in template:
        return template
    escapes = {str(number): f"{{0[{number}]}}" for number in range(capture_count + 1)}
    escapes.setdefault("1", escapes["0"])
    escapes["%"] = "%"
    pieces = _split_template(template.replace("{", "{{").replace("}", "}}"))
    if not escapes.keys() >= set(pieces[1::2]):
        return None
    pieces[1::2] = [escapes[escape] for escape in pieces[1::2]]
    return "".join(pieces).format
