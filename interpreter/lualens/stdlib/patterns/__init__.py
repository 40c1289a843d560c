"""Lua's patterns.

A pattern is read once into items, which become a regular expression (`regex`) or, when `re` cannot
express them, drive a matcher of our own (`backtracking`). Both give matches of the same shape.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Final, TypeAlias

from lualens.scalars import Value
from lualens.stdlib.patterns import backtracking, regex
from lualens.stdlib.patterns.items import Capture, Single, read_items
from lualens.stdlib.scratch import TextCache
from lualens.vm.native import library_error

Match: TypeAlias = re.Match[str] | backtracking.Match

_POSITION = Capture.POSITION
_BYTES_PER_ITEM: Final = 100
_BYTES_PER_SET: Final = 9000


class Pattern:
    __slots__ = ("anchored", "captures", "not_text", "only_text", "repeatable", "search")

    def __init__(self, source: str) -> None:
        self.anchored = source.startswith("^")
        items, self.captures = read_items(source[self.anchored :])
        self.not_text = [n for n, kind in enumerate(self.captures) if kind is not Capture.TEXT]
        # The captures are the groups of a match, just as they are.
        self.only_text = not self.not_text
        engine: re.Pattern[str] | backtracking.Matcher
        if backtracking.is_needed(items):
            engine = backtracking.Matcher(items, self.captures)
        else:
            engine = regex.translate(items, self.captures)
        # The first match in a subject from an offset on.
        self.search: Callable[[str, int], Match | None]
        self.search = engine.match if self.anchored else engine.search
        # Python and Lua disagree on what may follow an empty match. Where there can be none,
        # `re` may also find the later matches.
        self.repeatable: re.Pattern[str] | None = None
        if isinstance(engine, re.Pattern) and not self.anchored:
            if any(type(item) is Single and item.repeat in ("", "+") for item in items):
                self.repeatable = engine

    def matches(self, subject: str) -> Iterator[Match]:
        if self.repeatable is not None:
            return self.repeatable.finditer(subject)
        return self._one_by_one(subject)

    def _one_by_one(self, subject: str) -> Iterator[Match]:
        start, previous_end = 0, -1
        while match := self.following(subject, start, previous_end):
            yield match
            if self.anchored:
                return
            start = previous_end = match.end()

    def following(self, subject: str, start: int, previous_end: int) -> Match | None:
        """The next of a series of matches. None may end where the one before it did."""
        while start <= len(subject) and (match := self.search(subject, start)):
            if match.end() != previous_end:
                return match
            start += 1
        return None

    def capture(self, match: Match, number: int) -> Value:
        """One capture, counted from 1. A pattern without any captures the whole match."""
        if number > len(self.captures):
            if number > 1:
                raise library_error(f"invalid capture index %{number}")
            return match[0]
        if number - 1 not in self.not_text:
            return match[number]
        if self.captures[number - 1] is not _POSITION:
            raise library_error("unfinished capture")
        return match.start(number) + 1

    def all_captures(self, match: Match) -> tuple[Value, ...]:
        values: list[Value] = [*match.groups()]
        for index in self.not_text:
            values[index] = self.capture(match, index + 1)
        return tuple(values)


def _weigh(source: str) -> int:
    return _BYTES_PER_ITEM * len(source) + _BYTES_PER_SET * source.count("[")


PATTERNS: Final = TextCache(Pattern, _weigh)
