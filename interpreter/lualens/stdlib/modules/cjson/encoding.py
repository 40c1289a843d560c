"""Lua values to JSON text."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final

from lualens.numbers import Number
from lualens.scalars import Boolean, Value
from lualens.stdlib.modules.cjson.settings import (
    ARRAY_METATABLE,
    EMPTY_ARRAY,
    EMPTY_ARRAY_METATABLE,
    LARGEST_INT,
    Settings,
)
from lualens.stdlib.scratch import BLOCK, Buffer, blocks
from lualens.vm.errors import LuaError
from lualens.vm.native import library_error
from lualens.vm.objects import NULL
from lualens.vm.table import Table
from lualens.vm.values import type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_SUPPORTED: Final = frozenset({type(None), Boolean, int, float, str, Table})
_quote: Final = json.JSONEncoder(ensure_ascii=False).encode


def _refusal(value: Value, problem: str) -> LuaError:
    return library_error(f"Cannot serialise {type_name(value)}: {problem}")


class Encoder:
    def __init__(self, vm: Machine, settings: Settings, kept: list[Value]) -> None:
        self._vm = vm
        self._settings = settings
        self._kept = kept  # what `__index` has made, and nothing else may hold
        self._text = Buffer(vm)

    def encode(self, value: Value) -> str:
        if not self._is_skipped(value):
            self._write(value, 1)
        return self._text.result()

    def _is_skipped(self, value: Value) -> bool:
        if type(value) in _SUPPORTED or value is NULL or value is EMPTY_ARRAY:
            return False
        if self._settings.encode_skip_unsupported_value_types:
            return True
        raise _refusal(value, "type not supported")

    def _write(self, value: Value, depth: int) -> None:
        kind = type(value)
        if kind is str:
            self._write_string(value)
        elif kind is int or kind is float:
            self._text.add(self._numeral(value))
        elif kind is Table:
            self._write_table(value, depth)
        elif kind is Boolean:
            self._text.add(repr(value))
        else:
            self._text.add("[]" if value is EMPTY_ARRAY else "null")

    def _write_string(self, string: str) -> None:
        if len(string) <= BLOCK:
            self._text.add(self._quoted(string))
            return
        self._text.add('"')
        for block in blocks(string):
            self._text.add(self._quoted(block)[1:-1])
        self._text.add('"')

    def _quoted(self, string: str) -> str:
        quoted = _quote(string).replace("\x7f", "\\u007f")
        return quoted.replace("/", "\\/") if self._settings.encode_escape_forward_slash else quoted

    def _numeral(self, number: Number) -> str:
        if type(number) is int:
            return str(number)
        if math.isfinite(number):
            return f"{number:.{self._settings.encode_number_precision}g}"
        if not (allowed := self._settings.encode_invalid_numbers):
            raise _refusal(number, "must not be NaN or Infinity")
        return "null" if allowed == "null" else json.dumps(number)

    def _write_table(self, table: Table, depth: int) -> None:
        if depth > self._settings.encode_max_depth:
            raise library_error(f"Cannot serialise, excessive nesting ({depth})")
        length = self._array_length(table)
        if length is None:
            self._write_entries("{}", table.items(), depth)
        else:
            self._write_entries("[]", self._elements(table, length), depth)

    def _elements(self, table: Table, length: int) -> Iterator[tuple[None, Value]]:
        for index in range(1, length + 1):
            if (value := table.get(index)) is None and table.meta is not None:
                self._kept.append(value := self._vm.index(table, index))
                yield None, value
                self._kept.pop()
            else:
                yield None, value

    def _write_entries(
        self, brackets: str, entries: Iterable[tuple[Value, Value]], depth: int
    ) -> None:
        """An array's entries have no key."""
        add, indent = self._text.add, self._settings.encode_indent
        add(brackets[0])
        is_empty = True
        for key, value in entries:
            if key is not None and type(key) not in (str, int, float):
                raise _refusal(key, "table key must be a number or string")
            if self._is_skipped(value):
                continue
            if not is_empty:
                add(",")
            is_empty = False
            if indent:
                self._start_line(depth)
            if key is not None:
                self._write_string(key if type(key) is str else self._numeral(key))
                add(": " if indent else ":")
            self._write(value, depth + 1)
        if indent and not is_empty:
            self._start_line(depth - 1)
        add(brackets[1])

    def _start_line(self, depth: int) -> None:
        self._text.add_joined(["\n", *[self._settings.encode_indent] * depth])

    def _array_length(self, table: Table) -> int | None:
        """None if the table is to be an object."""
        vm, settings, meta = self._vm, self._settings, table.meta
        if meta is not None:
            if meta is vm.registry.get(ARRAY_METATABLE):
                return vm.border(table)
            if meta.get("__len") is not None:
                length = vm.length(table)
                is_number = type(length) in (int, float) and math.isfinite(length)
                return int(length) if is_number else 0
        count = last = 0
        for key, _ in table.items():
            if type(key) is not int or not 0 < key <= LARGEST_INT:
                count = last = -1
                break
            count += 1
            last = max(last, key)
        ratio = settings.sparse_ratio
        if ratio and last > max(count * ratio, settings.sparse_safe_length):
            if not settings.sparse_becomes_object:
                raise _refusal(table, "excessively sparse array")
        elif last > 0 or (last == 0 and not settings.encode_empty_table_as_object):
            return last
        is_marked = meta is not None and meta is vm.registry.get(EMPTY_ARRAY_METATABLE)
        return 0 if is_marked else None
