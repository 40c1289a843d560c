"""Stack tracebacks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.syntax.errors import short_source
from lualens.vm import names
from lualens.vm.frames import Frame

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_INNERMOST: Final = 10
_OUTERMOST: Final = 11


class TracebackEntry(NamedTuple):
    """One level. Its strings are Lua strings."""

    chunk_name: str | None
    short_source: str
    line: int  # -1 in a native or a stripped chunk
    chunk_text: str | None
    description: str  # such as "local 'f'" or "main chunk"
    is_tail_call: bool
    skipped_before: int  # how many levels are left out above this one


def entries(vm: Machine, stack: Iterator[Frame]) -> tuple[TracebackEntry, ...]:
    """The levels that a traceback shows: of a deep stack, only both ends."""
    shown = [_entry(vm, frame, 0) for frame in islice(stack, _INNERMOST)]
    last: deque[Frame] = deque(maxlen=_OUTERMOST + 1)
    count = 0
    for frame in stack:
        last.append(frame)
        count += 1
    skipped = 0
    if count > _OUTERMOST + 1:
        last.popleft()
        skipped = count - _OUTERMOST - 1
    for frame in last:
        shown.append(_entry(vm, frame, skipped))
        skipped = 0
    return tuple(shown)


def text(levels: tuple[TracebackEntry, ...]) -> str:
    lines = ["stack traceback:"]
    for level in levels:
        if level.skipped_before:
            lines.append(f"...\t(skipping {level.skipped_before} levels)")
        line = f"{level.line}:" if level.line > 0 else ""
        lines.append(f"{level.short_source}:{line} in {level.description}")
        if level.is_tail_call:
            lines.append("(...tail calls...)")
    return "\n\t".join(lines)


def _entry(vm: Machine, frame: Frame, skipped: int) -> TracebackEntry:
    description = _describe(vm, frame)
    prototype = frame.prototype
    if prototype is None:
        return TracebackEntry(None, "[C]", -1, None, description, False, skipped)
    name, chunk = prototype.chunk_name, prototype.chunk_text
    return TracebackEntry(
        name, short_source(name), frame.line, chunk, description, frame.is_tail_call, skipped
    )


def _describe(vm: Machine, frame: Frame) -> str:
    prototype = frame.prototype
    called_as = names.called_as(frame)
    is_main = prototype is not None and prototype.line_defined == 0
    if vm.dialect.runtime.traceback_prefers_global_names or not (called_as or is_main):
        if (name := names.global_name(vm, frame.function)) is not None:
            return f"function '{name}'"
    if called_as is not None:
        return f"{called_as[0]} '{called_as[1]}'"
    if prototype is None:
        return "?"
    if is_main:
        return "main chunk"
    return f"function <{short_source(prototype.chunk_name)}:{prototype.line_defined}>"
