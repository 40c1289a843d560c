"""A matcher for the patterns that `re` cannot express.

These have a `%b`, or a flaw, or enough choices to pass Lua's limit on nested attempts. It also
takes the very long ones, for which `re` would need far more memory, and keep it in its own cache.
It offers the few methods of `re.Pattern` and `re.Match` that the library uses.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Final

from lualens.stdlib.patterns import regex
from lualens.stdlib.patterns.items import (
    BackReference,
    Balanced,
    Capture,
    Close,
    End,
    Fault,
    Frontier,
    Item,
    Open,
    Single,
)
from lualens.vm.native import library_error

MAX_DEPTH: Final = 200
_LONGEST_TRANSLATED: Final = 250


def is_needed(items: Sequence[Item]) -> bool:
    if len(items) > _LONGEST_TRANSLATED:
        return True
    nesting = sum(
        type(item) in (Open, Close) or (type(item) is Single and item.repeat != "")
        for item in items
    )
    return nesting >= MAX_DEPTH or any(type(item) in (Balanced, Fault) for item in items)


class Matcher:
    def __init__(self, items: Sequence[Item], captures: Sequence[Capture]) -> None:
        self.items = items
        self.capture_count = len(captures)
        # `re` can still skip the places where not even the first few items match.
        prefix = list(takewhile(lambda item: not is_needed([item]), items[: MAX_DEPTH // 2]))
        if len(prefix) < len(items) and type(following := items[len(prefix)]) is Balanced:
            prefix.append(Single(frozenset(following.opener), ""))
        self.candidates = regex.translate(prefix, captures)

    def match(self, subject: str, start: int = 0) -> Match | None:
        attempt = Match(self, subject, start)
        return attempt if attempt.continues(0, start, 1) else None

    def search(self, subject: str, start: int = 0) -> Match | None:
        while start <= len(subject) and (candidate := self.candidates.search(subject, start)):
            if found := self.match(subject, candidate.start()):
                return found
            start = candidate.start() + 1
        return None


class Match:
    """One attempt at one place. Group 0 is the whole match."""

    __slots__ = ("ends", "items", "starts", "subject")

    def __init__(self, matcher: Matcher, subject: str, start: int) -> None:
        self.items = matcher.items
        self.subject = subject
        self.starts = [start] * (matcher.capture_count + 1)
        self.ends = self.starts.copy()

    def start(self, group: int = 0) -> int:
        return self.starts[group]

    def end(self, group: int = 0) -> int:
        return self.ends[group]

    def span(self) -> tuple[int, int]:
        return self.starts[0], self.ends[0]

    def __getitem__(self, group: int) -> str:
        return self.subject[self.starts[group] : self.ends[group]]

    def groups(self) -> tuple[str, ...]:
        return tuple([self[group] for group in range(1, len(self.starts))])

    def continues(self, first: int, at: int, depth: int) -> bool:
        """Whether the items from `first` on match at `at`. `depth` counts as real Lua does."""
        subject = self.subject
        for index in range(first, len(self.items)):
            if depth > MAX_DEPTH:
                break
            item = self.items[index]
            if type(item) is Single:
                if subject[at : at + 1] not in item.members:
                    if item.repeat in ("", "+"):
                        return False
                elif not item.repeat:
                    at += 1
                elif item.repeat != "?":
                    return self._after_run(item, index + 1, at, depth + 1)
                elif self.continues(index + 1, at + 1, depth + 1):
                    return True
            elif type(item) is Balanced:
                if (at := _past_balanced(subject, at, item)) < 0:
                    return False
            elif type(item) is Open:
                self.starts[item.capture] = at
                depth += 1
            elif type(item) is Close:
                self.ends[item.capture] = at
                depth += 1
            elif (at := self._past(item, at)) < 0:
                return False
        if depth > MAX_DEPTH:
            raise library_error("pattern too complex")
        self.ends[0] = at
        return True

    def _after_run(self, item: Single, following: int, start: int, depth: int) -> bool:
        subject, at = self.subject, start
        while subject[at : at + 1] in item.members:
            if item.repeat == "-" and self.continues(following, at, depth):
                return True
            at += 1
        shortest = {"-": at, "*": start, "+": start + 1}[item.repeat]
        for end in range(at, shortest - 1, -1):
            if self.continues(following, end, depth):
                return True
        return False

    def _past(self, item: Item, at: int) -> int:
        """Where an item that only checks the subject ends, or -1."""
        subject = self.subject
        match item:
            case BackReference(capture) if subject.startswith(self[capture], at):
                return at + len(self[capture])
            case Frontier(members):
                before, after = subject[at - 1] if at else "\0", subject[at : at + 1] or "\0"
                return at if before not in members and after in members else -1
            case End() if at == len(subject):
                return at
            case Fault(message):
                raise library_error(message)
        return -1


def _past_balanced(subject: str, at: int, item: Balanced) -> int:
    opener, closer = item
    if not subject.startswith(opener, at):
        return -1
    at += 1
    unclosed = 1
    while unclosed:
        end = subject.find(closer, at)
        if end < 0:
            return -1
        unclosed += subject.count(opener, at, end) - 1
        at = end + 1
    return at
