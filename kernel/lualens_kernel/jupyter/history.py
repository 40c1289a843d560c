"""The cells run since the kernel started, as a console's history requests want them."""

from fnmatch import fnmatchcase
from typing import NamedTuple

SESSION_NUMBER = 1


class Entry(NamedTuple):
    number: int
    code: str
    result: str | None

    def row(self, with_result: bool) -> tuple[int, int, str | tuple[str, str | None]]:
        return SESSION_NUMBER, self.number, (self.code, self.result) if with_result else self.code


class History:
    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def add(self, count: int, code: str, result: str | None) -> None:
        self._entries.append(Entry(count, code, result))

    def between(self, session: int | None, start: int | None, stop: int | None) -> list[Entry]:
        if session not in (None, 0, SESSION_NUMBER):  # 0 means the current one.
            return []
        return [
            entry
            for entry in self._entries
            if entry.number >= (start or 0) and (stop is None or entry.number < stop)
        ]

    def latest(self, number: int | None, pattern: str = "*", unique: bool = False) -> list[Entry]:
        found = [entry for entry in self._entries if fnmatchcase(entry.code, pattern)]
        if unique:
            last_runs = {entry.code: entry for entry in found}
            found = [entry for entry in found if last_runs[entry.code] is entry]
        return found if number is None else found[max(len(found) - number, 0) :]
