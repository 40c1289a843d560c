"""The parts that a step's sentences are made of.

A sentence is a list of pieces, of which every second is code. While one is being put together, a
NUL stands between the pieces: `visible` lets none through from a program's own text.
"""

from collections.abc import Sequence
from typing import Final

from lualens.messages import listed, translated
from lualens.observe.model import Shown, Snapshot
from lualens.observe.values import LONGEST_STRING
from lualens.observe.wording import Wording, scalar_text
from lualens_kernel.render.theme import visible

BETWEEN: Final = "\0"
_LONGEST_VALUE: Final = 40


def code(text: str) -> str:
    return f"{BETWEEN}{visible(text)}{BETWEEN}"


def marked_up(text: str) -> str:
    """A message, in which backticks mark code, ready for its parts."""
    return translated(text).replace("`", BETWEEN)


class Phrases:
    """It remembers the objects that it has spoken of, so that the picture can point them out."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.words = Wording(snapshot.names, _LONGEST_VALUE)
        self.named: set[int | None] = set()
        self._names = snapshot.names

    def number(self, object_id: int | None) -> int | None:
        self.named.add(object_id)
        return object_id

    def value(self, value: Shown) -> str:
        self.named.add(value.id)
        return code(self.words.value(value))

    def values(self, values: Sequence[Shown], total: int) -> str:
        return listed(list(map(self.value, values)), len(values), total)

    def error(self, value: Shown) -> str:
        return code(scalar_text(value, LONGEST_STRING)) if value.kind is None else self.value(value)

    def name(self, value: Shown) -> str:
        """The path that leads to it, or else its id."""
        name = self._names.get(self.number(value.id) or 0)
        return code(self.words.name(value.id)) if name and name.is_path else self.value(value)

    def name_and_id(self, value: Shown) -> str:
        name = self.words.name(self.number(value.id))
        return f"{code(name)} ({self.words.value(value)})" if name else self.value(value)
