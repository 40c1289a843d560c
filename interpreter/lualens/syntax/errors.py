"""The error that every stage of the front end raises, and how it names a chunk."""

from typing import NamedTuple

_NEARBY = 400
_NAME_ROOM = 59
_TEXT_ROOM = _NAME_ROOM - len('[string "..."]')


class Fault(NamedTuple):
    """A syntax error and the source around it: little enough to keep, and enough for a hint."""

    message: str
    before: str
    after: str  # up to the end of the line
    loop_variable: str | None


class LuaSyntaxError(Exception):
    """A chunk that does not compile or load.

    message        the whole Lua string, as `load` returns it
    line, offset   where the fault is in the source (0 in a binary chunk)
    incomplete     more input could mend it
    loop_variable  the name, if the fault is an assignment to the variable of a `for`
    """

    def __init__(
        self,
        message: str,
        line: int = 0,
        offset: int = 0,
        *,
        incomplete: bool = False,
        loop_variable: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.offset = offset
        self.incomplete = incomplete
        self.loop_variable = loop_variable

    def fault_in(self, source: str) -> Fault:
        before = source[max(self.offset - _NEARBY, 0) : self.offset]
        if self.offset > _NEARBY and "\n" in before:
            before = before.partition("\n")[2]  # It might begin inside a string or a comment.
        after = source[self.offset : self.offset + _NEARBY].partition("\n")[0].rstrip("\r")
        name = self.loop_variable and self.loop_variable[:_NEARBY]
        return Fault(self.message[:_NEARBY], before, after, name)


def short_source(chunk_name: str | None) -> str:
    """A chunk's name as messages show it: `=name`, `@file`, or else the source text itself."""
    if chunk_name is None:
        return "?"
    name = chunk_name.partition("\0")[0]
    if name.startswith("="):
        return name[1 : _NAME_ROOM + 1]
    if name.startswith("@"):
        return name[1:] if len(name) <= _NAME_ROOM + 1 else "..." + name[3 - _NAME_ROOM :]
    if len(name) < _TEXT_ROOM and "\n" not in name:
        return f'[string "{name}"]'
    first_line = name[:_TEXT_ROOM].partition("\n")[0]
    return f'[string "{first_line}..."]'
