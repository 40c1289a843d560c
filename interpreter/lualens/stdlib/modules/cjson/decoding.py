"""JSON text to Lua values.

Python's `json` reads the strings. It cannot read the rest: cjson also takes comments and C's
numerals, names the token at which it stops, and must fail as soon as the tables pass the limit.
"""

from __future__ import annotations

import json
import re
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Final

from lualens.numbers import parse_number
from lualens.scalars import FALSE, TRUE, Value, from_text, to_bytes
from lualens.stdlib.modules.cjson.settings import ARRAY_METATABLE, Settings
from lualens.stdlib.scratch import reserve_scratch
from lualens.vm.errors import LuaError
from lualens.vm.native import library_error
from lualens.vm.objects import NULL
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_COPIES_OF_A_STRING: Final = 12  # while its escapes are read, in bytes for each of its own
_unquote: Final = json.JSONDecoder(strict=False).decode

_NOTHING: Final = "(?!)"
_COMMENT_START: Final = r"/\*[^\0]*+"
_SPACE: Final = r"[ \t\r\n]*+"
_SPACE_AND_COMMENTS: Final = r"(?: [ \t\r\n]++ | //[^\n\0]*+ | /\*[^\0]*?\*/ )*+"
# A \u escape is a character, or both halves of a surrogate pair.
_STRING_START: Final = r"""
    " (?: [^"\\\0]++ | \\["\\/bfnrt]
        | \\u(?i: (?!d[89a-f])[\da-f]{4} | d[89ab][\da-f]{2} (?-i:\\u) d[c-f][\da-f]{2} ) )*+"""
_NOT_IN_JSON: Final = r"\+ | -?(?:0[\dx] | inf | nan)"
_NUMBERS: Final = r"""
    (?P<T_INTEGER> [-+]?\d++ (?![.]|(?i:e[-+]?\d|(?<=0)(?<!\d\d)x\.?[\da-f])) )
  | (?P<T_NUMBER> (?!\.) [-+]? (?i:
        0x (?:[\da-f]++\.?[\da-f]*+ | \.[\da-f]++) (?:p[-+]?\d++)?
      | (?:\d++\.?\d*+ | \.\d++) (?:e[-+]?\d++)?
      | inf(?:inity)? | nan ) )"""
_PROBLEMS: Final = {
    "bad_number": "invalid number",
    "bad_unicode": "invalid unicode escape code",
    "bad_escape": "invalid escape code",
    "unfinished_string": "unexpected end of string",
    "unfinished_comment": "unclosed multi-line comment",
    "stray": "invalid token",
}


@cache
def _token_pattern(comments: bool, invalid_numbers: bool) -> re.Pattern[str]:
    """It matches anywhere. A group has the name that messages give its token, or is a problem."""
    refused = _NOTHING if invalid_numbers else _NOT_IN_JSON
    return re.compile(
        rf"""{_SPACE_AND_COMMENTS if comments else _SPACE} (?:
            (?P<T_COMMA>,) | (?P<T_COLON>:) | (?P<T_STRING>{_STRING_START}")
          | (?P<T_OBJ_BEGIN>\{{) | (?P<T_OBJ_END>\}}) | (?P<T_ARR_BEGIN>\[) | (?P<T_ARR_END>\])
          | (?!(?i:{refused})) (?:{_NUMBERS})
          | (?P<T_BOOLEAN>true|false) | (?P<T_NULL>null) | (?P<T_END>\0|\Z)
          | {_STRING_START} (?: (?P<bad_unicode>\\u) | (?P<bad_escape>\\) | (?P<unfinished_string>))
          | {_COMMENT_START if comments else _NOTHING} (?P<unfinished_comment>)
          | (?P<bad_number>[-\d{"+" if invalid_numbers else ""}])
          | (?P<stray>.) )""",
        re.VERBOSE | re.ASCII | re.DOTALL,
    )


class Decoder:
    def __init__(self, vm: Machine, settings: Settings, tables: list[Value], text: str) -> None:
        if len(text) > 1 and "\0" in text[:2]:
            raise library_error("JSON parser does not support UTF-16 or UTF-32")
        self._vm = vm
        self._heap = vm.heap
        self._settings = settings
        self._tables = tables  # those that are being read, outermost first
        pattern = _token_pattern(settings.decode_allow_comment, settings.decode_invalid_numbers)
        self._next = pattern.finditer(text).__next__

    def decode(self) -> Value:
        value = self._value(self._next())
        if (token := self._next()).lastgroup != "T_END":
            raise _unexpected(token, "the end")
        return value

    def _value(self, token: re.Match[str]) -> Value:
        match token.lastgroup:
            case "T_STRING":
                return self._string(token["T_STRING"])
            case "T_INTEGER":
                return parse_number(token["T_INTEGER"])
            case "T_NUMBER":
                return _float(token["T_NUMBER"])
            case "T_OBJ_BEGIN":
                return self._object(self._open_table(token))
            case "T_ARR_BEGIN":
                return self._array(self._open_table(token))
            case "T_BOOLEAN":
                return TRUE if token["T_BOOLEAN"] == "true" else FALSE
            case "T_NULL":
                return NULL
        raise _unexpected(token, "value")

    def _string(self, quoted: str) -> str:
        if "\\" not in quoted:
            return self._heap.new_string(quoted[1:-1])
        reserve_scratch(_COPIES_OF_A_STRING * len(quoted), self._heap)
        # Bytes outside ASCII pass through unchanged, and only the escapes become UTF-8.
        text = _unquote(to_bytes(quoted).decode("ascii", "surrogateescape"))
        return self._heap.new_string(from_text(text))

    def _open_table(self, token: re.Match[str]) -> Table:
        if (depth := len(self._tables) + 1) > self._settings.decode_max_depth:
            raise library_error(
                f"Found too many nested data structures ({depth}) at character {token.end()}"
            )
        self._tables.append(table := self._heap.new_table())
        return table

    def _store(self, table: Table, key: Value, token: re.Match[str]) -> None:
        depth = len(self._tables)
        table.set(self._heap, key, self._value(token))
        del self._tables[depth:]  # Only now is an inner table safe from the collector.

    def _array(self, table: Table) -> Table:
        if self._settings.decode_array_with_array_mt:
            self._vm.set_metatable(table, self._vm.registry.get(ARRAY_METATABLE))
        if (token := self._next()).lastgroup == "T_ARR_END":
            return table
        for index in count(1):
            self._store(table, index, token)
            if (token := self._next()).lastgroup != "T_COMMA":
                break
            token = self._next()
        if token.lastgroup != "T_ARR_END":
            raise _unexpected(token, "comma or array end")
        return table

    def _object(self, table: Table) -> Table:
        if (token := self._next()).lastgroup == "T_OBJ_END":
            return table
        while True:
            if token.lastgroup != "T_STRING":
                raise _unexpected(token, "object key string")
            key = self._string(token["T_STRING"])
            if (token := self._next()).lastgroup != "T_COLON":
                raise _unexpected(token, "colon")
            self._store(table, key, self._next())
            if (token := self._next()).lastgroup == "T_OBJ_END":
                return table
            if token.lastgroup != "T_COMMA":
                raise _unexpected(token, "comma or object end")
            token = self._next()


def _float(numeral: str) -> float:
    if "x" not in numeral and "X" not in numeral:
        return float(numeral)
    # With an exponent, Lua too reads a hexadecimal numeral as a float.
    return float(parse_number(numeral if "p" in numeral.lower() else numeral + "p0") or 0)


def _unexpected(token: re.Match[str], wanted: str) -> LuaError:
    kind = token.lastgroup or ""
    found, position = _PROBLEMS.get(kind, kind), token.start(kind) + 1
    return library_error(f"Expected {wanted} but found {found} at character {position}")
