"""The magics that a session is given. It runs them by name, and knows none of them."""

from collections.abc import Callable
from inspect import cleandoc
from typing import NamedTuple

from lualens_kernel.errors import UsageError


class Magic(NamedTuple):
    spelling: str  # with its percent signs
    usage: str
    function: Callable[..., None]  # of the session, the arguments and, after `%%`, the body
    documented: Callable[[], object] | None = None  # loads what has its help, if not the function

    @property
    def description(self) -> str:
        return cleandoc((self.documented() if self.documented else self.function).__doc__ or "")


class MagicTable:
    def __init__(self, explain: Callable[..., str]) -> None:
        """`explain(session, name, in_full=...)` answers `name?`."""
        self.explain = explain
        self._magics: dict[str, Magic] = {}

    def add(self, magic: Magic) -> None:
        self._magics[magic.spelling] = magic

    def __getitem__(self, spelling: str) -> Magic:
        if spelling not in self._magics:
            raise self.unknown(spelling)
        return self._magics[spelling]

    def unknown(self, spelling: str) -> UsageError:
        from difflib import get_close_matches

        known = [magic.spelling for magic in self.all()]
        namesakes = [other for other in known if other.lstrip("%") == spelling.lstrip("%")]
        for nearest in namesakes or get_close_matches(spelling[:40].lower(), known, 1):
            return UsageError(f"there is no magic {spelling}. The nearest is {nearest}; see %help.")
        return UsageError(f"there is no magic {spelling}; %help lists those that there are.")

    def all(self) -> list[Magic]:
        magics = self._magics.values()
        return sorted(magics, key=lambda magic: (magic.spelling.lstrip("%"), len(magic.spelling)))
