"""The functions of `string` that take a pattern: find, match, gmatch and gsub."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Final

from lualens.numbers import MAX_INTEGER, format_number
from lualens.scalars import FALSE, Value
from lualens.stdlib.patterns import Match, Pattern, compile_pattern
from lualens.stdlib.text import joined, start_offset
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
# `re` builds a result in one piece, so it gets only those that cannot be larger than this.
_UNCHECKED_SIZE: Final = 1 << 24


def _arguments(subject: Value, source: Value, position: Value) -> tuple[str, str, int]:
    """The subject, the pattern and the offset at which to start."""
    subject, source = check_string(subject, 1), check_string(source, 2)
    return subject, source, start_offset(optional_integer(position, 3, 1), len(subject))


def _captures(heap: Memory, pattern: Pattern, match: Match) -> tuple[Value, ...]:
    captures = match.groups() if pattern.only_text else pattern.all_captures(match)
    for capture in captures:
        if type(capture) is str:
            heap.new_string(capture)
    return captures


def _results(heap: Memory, pattern: Pattern, match: Match) -> Value:
    """What a match returns: its captures, or else all of it."""
    count = len(pattern.captures)
    if count <= 1 and pattern.only_text:
        return heap.new_string(match[count])
    captures = _captures(heap, pattern, match)
    return captures if count > 1 else captures[0]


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
    pattern = compile_pattern(source)
    if start > len(subject) or (match := pattern.search(subject, start)) is None:
        return None
    start, end = match.span()
    if pattern.captures:
        return (start + 1, end, *_captures(fn.vm.heap, pattern, match))
    return start + 1, end


@library.function("match")
def first_match(
    fn: Native, subject: Value = ABSENT, source: Value = ABSENT, start: Value = 1, *_: Value
) -> Value:
    if type(subject) is str and type(source) is str and type(start) is int and start > 0:
        start -= 1
    else:
        subject, source, start = _arguments(subject, source, start)
    pattern = compile_pattern(source)
    if start > len(subject) or (match := pattern.search(subject, start)) is None:
        return None
    return _results(fn.vm.heap, pattern, match)


@library.function("gmatch")
def each_match(
    fn: Native, subject: Value = ABSENT, source: Value = ABSENT, start: Value = 1, *_: Value
) -> Value:
    subject, source, start = _arguments(subject, source, start)
    # An anchor would stop the iteration, so here a leading "^" is an ordinary character.
    pattern = compile_pattern("%" + source if source.startswith("^") else source)
    matches = pattern.matches(subject, start)
    heap = fn.vm.heap

    def next_match(fn: Native, *_: Value) -> Value:
        for match in matches:
            return _results(heap, pattern, match)
        return ()

    return heap.new_native_closure("gmatch iterator", next_match, [subject, source])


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
    pattern = compile_pattern(source)
    kind = type(replacement)
    if kind is int or kind is float:
        replacement, kind = check_string(replacement, 3), str
    if kind is str:
        if pattern.repeatable and limit > 0 and len(subject) * len(replacement) < _UNCHECKED_SIZE:
            template = _python_template(pattern, replacement)
            if template is not None:
                result, count = pattern.repeatable.subn(template, subject, limit)
                return (vm.heap.new_string(result) if count else subject), count
        replace = _from_template(vm.heap, pattern, replacement)
    elif kind is Table:
        replace = _from_table(vm, pattern, replacement)
    elif kind in FUNCTION_TYPES:
        replace = _from_function(vm, pattern, replacement)
    else:
        raise type_error(replacement, 3, "string/function/table")

    pieces: list[str] = []
    copied = count = 0
    for match in islice(pattern.matches(subject, 0), limit if limit > 0 else 0):
        count += 1
        value = replace(match)
        if type(value) is not str:
            if value is None or value is FALSE:
                continue
            if type(value) is not int and type(value) is not float:
                raise library_error(f"invalid replacement value (a {type_name(value)})")
            value = format_number(value, vm.dialect)
        start, end = match.span()
        pieces += subject[copied:start], value
        copied = end
    if not pieces:
        return subject, count
    pieces.append(subject[copied:])
    return joined(vm.heap, pieces), count


def _from_function(vm: Machine, pattern: Pattern, function: Value) -> Callable[[Match], Value]:
    def replace(match: Match) -> Value:
        if pattern.captures:
            results = vm.call(function, _captures(vm.heap, pattern, match))
        else:
            results = vm.call(function, (vm.heap.new_string(match[0]),))
        return results[0] if results else None

    return replace


def _from_table(vm: Machine, pattern: Pattern, table: Table) -> Callable[[Match], Value]:
    return lambda match: vm.index(table, pattern.capture(match, 1))


def _from_template(heap: Memory, pattern: Pattern, template: str) -> Callable[[Match], Value]:
    if "%" not in template:
        return lambda _: template
    first, *rest = _split_template(template)

    def replace(match: Match) -> str:
        if len(template) == 2 and "1" <= template[1] <= "9":
            return heap.new_string(str(pattern.capture(match, int(template[1]))))
        pieces = [first]
        for escape, text in zip(rest[::2], rest[1::2], strict=True):
            if "1" <= escape <= "9":
                pieces += str(pattern.capture(match, int(escape))), text
            elif escape in ("0", "%"):
                pieces += match[0] if escape == "0" else "%", text
            else:
                raise library_error("invalid use of '%' in replacement string")
        return joined(heap, pieces)

    return replace


@lru_cache(maxsize=512)
def _split_template(template: str) -> tuple[str, ...]:
    """Plain text, and between each two the character that follows a `%`."""
    return tuple(re.split("(?s)%(.?)", template))


@lru_cache(maxsize=512)
def _python_template(pattern: Pattern, template: str) -> str | None:
    """The replacement as `re` writes it, unless it needs positions or is in error."""
    count = len(pattern.captures)
    escapes = {str(number): rf"\g<{number}>" for number in range(count + 1)}
    escapes.setdefault("1", escapes["0"])
    escapes["%"] = "%"
    pieces = list(_split_template(template.replace("\\", "\\\\")))
    if not pattern.only_text or not escapes.keys() >= set(pieces[1::2]):
        return None
    pieces[1::2] = [escapes[escape] for escape in pieces[1::2]]
    return "".join(pieces)
