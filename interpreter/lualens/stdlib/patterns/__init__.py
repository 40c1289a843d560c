"""Lua's patterns.

A pattern is read once into items, which become a regular expression (`regex`) or, when `re` cannot
express them, drive a matcher of our own (`backtracking`). Both give matches of the same shape.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final, TypeAlias

from lualens.scalars import Value
from lualens.stdlib.patterns import backtracking, regex
from lualens.stdlib.patterns.items import Capture, Single, read_items
from lualens.stdlib.scratch import TextCache
from lualens.vm.native import library_error

Match: TypeAlias = re.Match[str] | backtracking.Match

_TEXT, _POSITION = Capture.TEXT, Capture.POSITION
_BYTES_PER_ITEM: Final = 100
_BYTES_PER_SET: Final = 9000


class Pattern:
    __slots__ = (
        "anchored",
        "captures",
        "numbered",
        "only_text",
        "repeatable",
        "search",
        "sole_text",
    )

    def __init__(self, source: str) -> None:
        self.anchored = source.startswith("^")
        items, self.captures = read_items(source[self.anchored :])
        # The captures are the groups of a match, just as they are.
        self.only_text = all(kind is _TEXT for kind in self.captures)
        self.numbered = list(enumerate(self.captures, 1))
        # The group whose text is all that a match returns, as it is for most patterns.
        self.sole_text = len(self.captures) if self.only_text and len(self.captures) <= 1 else None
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
        if (kind := self.captures[number - 1]) is _TEXT:
            return match[number]
        if kind is not _POSITION:
            raise library_error("unfinished capture")
        return match.start(number) + 1


def _weigh(source: str) -> int:
    return _BYTES_PER_ITEM * len(source) + _BYTES_PER_SET * source.count("[")


PATTERNS: Final = TextCache(Pattern, _weigh)


_PLAIN_TEXT: Final = re.compile(r"(?:[^$%()*+\-.?[^]|%[^0-9A-Za-z])++")
_ESCAPE: Final = re.compile("%(.)", re.DOTALL)
_LONGEST_PLAIN_TEXT: Final = 1000


def _plain_text(source: str) -> str:
    if len(source) > _LONGEST_PLAIN_TEXT or not _PLAIN_TEXT.fullmatch(source):
        return ""
    return "".join(_ESCAPE.split(source))


# The one text that a pattern matches, or "". Programs make many such patterns and use each once,
# and reading one takes as long as a hundred searches.
PLAIN_TEXTS: Final = TextCache(_plain_text, lambda source: 2 * len(source))
