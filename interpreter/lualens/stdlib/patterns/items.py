"""Reading a pattern into a flat list of items.

Real Lua has no such step. It reads a pattern while it matches, so `("x"):find("y[")` is just nil:
the match never gets as far as the bracket. A flaw therefore becomes an item too, `Fault`, which is
an error only for the match that reaches it.
"""

from __future__ import annotations

from enum import Enum
from typing import Final, NamedTuple, TypeAlias

MAX_CAPTURES: Final = 32

CharacterSet: TypeAlias = frozenset[str]


def _between(first: str, last: str) -> CharacterSet:
    return frozenset(map(chr, range(ord(first), ord(last) + 1)))


ANY: Final = _between("\0", "\xff")
_ONLY: Final = {character: frozenset(character) for character in ANY}
_DIGITS: Final = _between("0", "9")
_LETTERS: Final = _between("a", "z") | _between("A", "Z")
_CLASSES: Final = {
    "a": _LETTERS,
    "c": _between("\0", "\x1f") | {"\x7f"},
    "d": _DIGITS,
    "g": _between("!", "~"),
    "l": _between("a", "z"),
    "p": _between("!", "~") - _LETTERS - _DIGITS,
    "s": frozenset(" \t\n\v\f\r"),
    "u": _between("A", "Z"),
    "w": _LETTERS | _DIGITS,
    "x": _DIGITS | frozenset("abcdefABCDEF"),
    "z": frozenset("\0"),
}
_CLASSES.update({letter.upper(): ANY - members for letter, members in _CLASSES.items()})


class Capture(Enum):
    TEXT = "(...)"
    POSITION = "()"
    UNFINISHED = "(..."


class Single(NamedTuple):
    """One character of a set, and how often: "" for once, or one of `* + - ?`."""

    members: CharacterSet
    repeat: str


class Open(NamedTuple):
    capture: int  # counted from 1


class Close(NamedTuple):
    capture: int


class BackReference(NamedTuple):
    """`%1`"""

    capture: int


class Balanced(NamedTuple):
    """`%b()`"""

    opener: str
    closer: str


class Frontier(NamedTuple):
    """`%f[set]`"""

    members: CharacterSet


class End(NamedTuple):
    """A final `$`"""


class Fault(NamedTuple):
    message: str


Item: TypeAlias = Single | Open | Close | BackReference | Balanced | Frontier | End | Fault


class _MalformedError(Exception):
    pass


def read_items(pattern: str) -> tuple[list[Item], list[Capture]]:
    """The items of a pattern without its `^`, and the kind of each capture."""
    reader = _Reader(pattern)
    try:
        while reader.at < len(pattern):
            reader.read_item()
    except _MalformedError as error:
        reader.items.append(Fault(str(error)))
    return reader.items, reader.captures


class _Reader:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.at = 0
        self.items: list[Item] = []
        self.captures: list[Capture] = []

    def take(self, choices: str) -> str:
        """Pass the next character and return it, if it is one of these."""
        character = self.pattern[self.at : self.at + 1]
        if character not in choices:
            return ""
        self.at += len(character)
        return character

    def take_any(self, missing: str) -> str:
        if self.at == len(self.pattern):
            raise _MalformedError(f"malformed pattern ({missing})")
        self.at += 1
        return self.pattern[self.at - 1]

    def read_item(self) -> None:
        character = self.take_any("")
        if character == "(":
            self.open_capture()
        elif character == ")":
            self.close_capture()
        elif character == "$" and self.at == len(self.pattern):
            self.items.append(End())
        elif character == "%" and (letter := self.take("bf0123456789")):
            self.items.append(self.special(letter))
        else:
            self.items.append(Single(self.members(character), self.take("*+-?")))

    def open_capture(self) -> None:
        if len(self.captures) == MAX_CAPTURES:
            raise _MalformedError("too many captures")
        self.captures.append(Capture.POSITION if self.take(")") else Capture.UNFINISHED)
        self.items.append(Open(len(self.captures)))

    def close_capture(self) -> None:
        for index in reversed(range(len(self.captures))):
            if self.captures[index] is Capture.UNFINISHED:
                self.captures[index] = Capture.TEXT
                self.items.append(Close(index + 1))
                return
        raise _MalformedError("invalid pattern capture")

    def special(self, letter: str) -> Item:
        if letter == "b":
            missing = "missing arguments to '%b'"
            return Balanced(self.take_any(missing), self.take_any(missing))
        if letter == "f":
            if not self.take("["):
                raise _MalformedError("missing '[' after '%f' in pattern")
            return Frontier(self.bracketed())
        number = int(letter)
        if not 0 < number <= len(self.captures) or self.captures[number - 1] is Capture.UNFINISHED:
            raise _MalformedError(f"invalid capture index %{number}")
        if self.captures[number - 1] is Capture.POSITION:
            return Single(frozenset(), "")  # A position is no text, and nothing equals it.
        return BackReference(number)

    def members(self, character: str) -> CharacterSet:
        if character == "%":
            return _escaped(self.take_any("ends with '%'"))
        if character == "[":
            return self.bracketed()
        return ANY if character == "." else _ONLY[character]

    def bracketed(self) -> CharacterSet:
        """The set that follows a `[`, whose first member may be `]`."""
        negated = self.take("^")
        start = self.at
        while self.at == start or not self.take("]"):
            if self.take_any("missing ']'") == "%":
                self.take_any("missing ']'")
        members = _listed(self.pattern[start : self.at])
        return ANY - members if negated else members


def _escaped(character: str) -> CharacterSet:
    return _CLASSES.get(character) or _ONLY[character]


def _listed(listing: str) -> CharacterSet:
    """The members that the inside of a set names. `listing` ends with the closing bracket."""
    members: set[str] = set()
    at, end = 0, len(listing) - 1
    while at < end:
        if listing[at] == "%":
            members |= _escaped(listing[at + 1])
            at += 2
        elif listing[at + 1] == "-" and at + 2 < end:
            members |= _between(listing[at], listing[at + 2])
            at += 3
        else:
            members.add(listing[at])
            at += 1
    return frozenset(members)
