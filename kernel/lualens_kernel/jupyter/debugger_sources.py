"""The paths by which the panel knows sources, and the breakpoints in each.

A file goes by its path, from the notebook's folder if it is in there. Anything else, such as a
cell, goes by a hash of its text, which the front end works out too. So an edited cell has a new
path, and the functions that its earlier text made keep the old one.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from ipykernel.compiler import murmur2_x86

from lualens.compiler.bytecode import Prototype
from lualens.messages import message
from lualens.scalars import from_text, to_bytes, to_text
from lualens.stdlib.loading import chunk_of_file
from lualens_kernel.errors import UsageError
from lualens_kernel.session import cell_parser
from lualens_kernel.session.output import Content

HASH_SEED: Final = 0xC70F6907
PREFIX: Final = "ipykernel_lualens/"  # by its start, JupyterLab knows to show "Cell [3]" instead
SUFFIX: Final = ".lua"
_MOST_REMEMBERED: Final = 4096  # chunks; a program may `load` new ones without end


class Sources:
    def __init__(self, cells: Mapping[str, list[str]]) -> None:
        """`cells` has the texts that have run under each chunk name."""
        self._cells = cells
        self._folder = Path(os.path.realpath(os.curdir))
        self._told: set[str] = set()  # the texts whose breakpoints the front end has sent
        self._texts: dict[str, str] = {}
        self._paths: dict[tuple[str | None, str | None], tuple[str, ...]] = {}
        self._lines: dict[str, dict[int, str]] = {}
        self.breakpoints: dict[str, list[Content]] = {}  # as the front end is told of them

    def add(self, text: str) -> str:
        hashed = murmur2_x86(text.encode(errors="replace").decode(), HASH_SEED)
        self._texts[path := f"{PREFIX}{hashed}{SUFFIX}"] = text
        return path

    def name_of(self, file: Path) -> str:
        file = Path(os.path.realpath(file))
        return str(file.relative_to(self._folder) if file.is_relative_to(self._folder) else file)

    def text(self, path: str) -> str:
        if path in self._texts:
            return self._texts[path]
        try:
            if (file := self._folder / path).is_file():
                return file.read_bytes().decode("utf-8-sig", "replace")
        except (OSError, ValueError):
            pass
        raise UsageError(message("the source {path} cannot be read", path=path))

    def lua_in(self, path: str) -> str:
        """As a Lua string, on the same lines."""
        text = cell_parser.normalize(self.text(path))
        if path in self._texts:
            return from_text(cell_parser.without_magics(text))
        return chunk_of_file(from_text(text))

    def paths_of(self, prototype: Prototype) -> tuple[str, ...]:
        """The first is the one to show. A file that is open in an editor also goes by its hash."""
        key = name, text = prototype.chunk_name, prototype.chunk_text
        if (paths := self._paths.get(key)) is None:
            if len(self._paths) >= _MOST_REMEMBERED:
                self._paths = {}
                self._texts = {p: one for p, one in self._texts.copy().items() if one in self._told}
            paths = self._paths[key] = self._find(name or "", to_text(text or ""))
        return paths

    def _find(self, name: str, text: str) -> tuple[str, ...]:
        file = os.fsdecode(to_bytes(name[1:]))
        if name.startswith("@") and os.path.isfile(file):
            path = self.name_of(Path(file))
            return (path, self.add(text)) if text else (path,)
        if runs := self._cells.get(name):  # silent requests share a cell's number
            own = (run for run in reversed(runs) if text.strip() in cell_parser.normalize(run))
            return (self.add(next(own, runs[-1])),)
        return (self.add(text) if text else "",)

    def set_breakpoints(self, path: str, conditions: dict[int, str]) -> None:
        key = path if path.startswith(PREFIX) else self.name_of(self._folder / path)
        self._lines = {**self._lines, key: {n: from_text(one) for n, one in conditions.items()}}
        self.breakpoints[path] = [
            {"line": line, **({"condition": one} if one else {})}
            for line, one in conditions.items()
        ]
        if not conditions:
            del self._lines[key], self.breakpoints[path]

    def note_told(self, path: str) -> None:
        self._told.add(self._texts.get(path, ""))

    def awaits_breakpoints(self, code: str) -> bool:
        """Whether this looks like a cell that has some, edited since they were sent."""
        if code in self._told:
            return False
        lines = set(code.splitlines())
        earlier = (set(self._texts.get(path, "").splitlines()) for path in list(self._lines))
        return any(2 * len(lines & one) >= len(one) > 0 for one in earlier)

    def clear_breakpoints(self) -> None:
        self._lines, self.breakpoints = {}, {}

    def breakpoints_in(self, prototype: Prototype) -> Mapping[int, str]:
        found: dict[int, str] = {}
        for path in self.paths_of(prototype) if (lines := self._lines) else ():
            found |= lines.get(path, {})
        return found
