"""Whatever stopped a cell, in words: Lua's own message first, then the source, then a hint."""

from __future__ import annotations

import contextlib
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from lualens.messages import message as sentence
from lualens.scalars import from_text, to_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.literals import NEWLINE
from lualens.vm.errors import Interrupted, LuaError, LuaExit
from lualens.vm.events import Listener
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.session import hints, notes
from lualens_kernel.session.output import Content
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.session.tokens import code_tokens

if TYPE_CHECKING:
    from lualens.gc.heap import State
    from lualens.vm.tracebacks import TracebackEntry
    from lualens_kernel.session.session import Session
    from lualens_kernel.views import debug

MAX_MESSAGE = 10_000
EXCERPT_WIDTH = 120

_BOLD, _RED, _GREEN, _CYAN, _PLAIN = "\x1b[1m", "\x1b[31m", "\x1b[32m", "\x1b[36m", "\x1b[0m"
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), 127), "�")


@dataclass
class Failure:
    name: str
    value: str
    traceback: list[str]  # all that a frontend shows, with ANSI colours

    def content(self) -> Content:
        return {"ename": self.name, "evalue": self.value, "traceback": self.traceback}

    @property
    def text(self) -> str:
        return re.sub(r"\x1b\[\d+m", "", "\n".join(self.traceback))


class LastError(Listener):
    """Keeps what `%debug` shows. An error that is caught never comes here."""

    def __init__(self, vm: State) -> None:
        self._vm = vm
        self.facts: debug.Facts | None = None

    def failed(self, error: LuaError, is_caught: bool) -> None:
        if error.inner_tracebacks:
            return  # It was taken in the coroutine, and has the resuming calls too.
        earlier, self.facts = self.facts, None
        # The error may be that files or memory have run out, and it must still be reported.
        with contextlib.suppress(ImportError, OSError, MemoryError, RecursionError):
            from lualens_kernel.session import last_error

            is_slip = last_error.is_in_expression(self._vm)
            self.facts = earlier if is_slip else last_error.take(self._vm, error)


class SourceError(Exception):
    """A syntax error, with the source that its offset counts in."""

    def __init__(self, error: LuaSyntaxError, source: str) -> None:
        self.error = error
        self.source = source


@contextlib.contextmanager
def syntax_errors_in(text: str) -> Iterator[None]:
    try:
        yield
    except LuaSyntaxError as error:
        raise SourceError(error, from_text(text)) from None


def describe(problem: BaseException, session: Session) -> Failure:
    magics = {magic.spelling for magic in session.magics.all()}
    context = hints.Context(session.vm, session.notebook.variables(), magics)
    match problem:
        case SourceError(error=error, source=source):
            details = _excerpt_at(source, error.offset)
            hint = hints.for_syntax_error(error.fault_in(source), context)
            return _failure("SyntaxError", to_text(error.message), details, hint)
        case LuaSyntaxError():
            return _failure("SyntaxError", to_text(problem.message))
        case LuaError():
            message = to_text(problem.message[: MAX_MESSAGE + 1])
            innermost = (*problem.inner_tracebacks, problem.traceback)[0]
            details = _thrown_table(problem, session) + _tracebacks(problem, hints.culprit(message))
            hint = ""
            if (missing := hints.nil_variable(message)) and innermost:
                hint = notes.hint(session.notebook.top_level, *missing, innermost[0])
            hint = hint or hints.for_error(message, innermost, context)
            return _failure("LuaError", message, details, hint)
        case Interrupted():
            return _failure("Interrupted", "interrupted!", _traceback(problem.traceback, None))
        case KeyboardInterrupt():
            return _failure("Interrupted", "interrupted!")
        case LuaExit():
            return _failure(
                "Exit",
                sentence(
                    "os.exit ended this cell with status {status}. "
                    "The kernel and your variables are still here.",
                    status=problem.status,
                ),
            )
        case UsageError():
            return _failure("UsageError", str(problem))
        case MemoryError():
            return _failure("LuaError", "not enough memory")
    logging.getLogger(__name__).error("A cell met a fault in lualens", exc_info=problem)
    message = f"a fault in lualens stopped this ({type(problem).__name__}: {problem})"
    return _failure("InternalError", message, hint="Jupyter's log has the details for a report.")


def _thrown_table(error: LuaError, session: Session) -> list[str]:
    """Lua's message says only that it is a table."""
    if type(error.value) is not Table or session.vm.metafield(error.value, "__tostring"):
        return []
    return PrettyPrinter(session.vm).result(error.value).translate(_CONTROLS).split("\n")


def _tracebacks(error: LuaError, culprit: str | None) -> list[str]:
    innermost, *resumers = *error.inner_tracebacks, error.traceback
    lines = _traceback(innermost, culprit)
    for entries in resumers:
        lines += _traceback(entries, None, sentence("that coroutine was resumed from:"))
    return lines


def _failure(name: str, message: str, details: Sequence[str] = (), hint: str = "") -> Failure:
    if len(message) > MAX_MESSAGE:
        message = message[:MAX_MESSAGE] + "..."
    message = message.encode(errors="replace").decode()
    lines = [f"{_BOLD}{message.translate(_CONTROLS)}{_PLAIN}", *details]
    if hint:
        lines.append(f"{_GREEN}hint:{_PLAIN} {hint}")
    return Failure(name, message, lines)


def _columns(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _excerpt(number: int, line: str, column: int = 0, width: int = 0) -> list[str]:
    """A numbered line, given as a Lua string, with `width` carets from byte `column`."""

    def readable(part: str) -> str:
        return to_text(part).replace("\t", "    ").translate(_CONTROLS)

    before = readable(line[max(column - 4 * EXCERPT_WIDTH, 0) : column])
    after = readable(line[column : column + 4 * EXCERPT_WIDTH])
    if len(before) > EXCERPT_WIDTH:
        before = "..." + before[-EXCERPT_WIDTH // 2 :]
    if len(after) > EXCERPT_WIDTH:
        after = after[:EXCERPT_WIDTH] + "..."
    gutter = f"{number:>5} | "
    lines = [gutter + before + after]
    if width:
        margin = " " * (len(gutter) - 2) + "| " + " " * _columns(before)
        lines.append(f"{margin}{_RED}{'^' * min(width, EXCERPT_WIDTH)}{_PLAIN}")
    return lines


def _excerpt_at(source: str, offset: int) -> list[str]:
    # An error at the end of the chunk is shown after its last word, not on an empty line.
    offset = min(offset, len(source.rstrip(" \t\r\n")))
    earlier = NEWLINE.split(source[:offset])
    rest = NEWLINE.split(source[offset:], maxsplit=1)[0]
    return _excerpt(len(earlier), earlier[-1] + rest, len(earlier[-1]), 1)


def _line_of(entry: TracebackEntry) -> str:
    lines = NEWLINE.split(entry.chunk_text or "", maxsplit=max(entry.line, 1))
    return lines[entry.line - 1] if 0 < entry.line <= len(lines) else ""


def _source_of(entry: TracebackEntry, culprit: str | None) -> list[str]:
    line = _line_of(entry)
    if not line:
        return []
    uses = [token for token in code_tokens(line[:10_000]) if token.text == culprit]
    if len(uses) == 1:  # With more, the message does not say which one is to blame.
        return _excerpt(entry.line, line, uses[0].start, len(uses[0].text))
    return _excerpt(entry.line, line)


def _traceback(
    entries: Sequence[TracebackEntry], culprit: str | None, heading: str = "stack traceback:"
) -> list[str]:
    lines = [heading] if entries else []
    for entry, run in groupby(entries):
        if entry.skipped_before:
            lines.append(f"  ... ({entry.skipped_before:,} more calls)")
        place = to_text(entry.short_source) + (f":{entry.line}" if entry.line > 0 else "")
        repeats = f" ({times} times)" if (times := len(list(run))) > 1 else ""
        description = to_text(entry.description[:EXCERPT_WIDTH]).translate(_CONTROLS)
        lines.append(f"  {_CYAN}{place.translate(_CONTROLS)}{_PLAIN}: in {description}{repeats}")
        lines += _source_of(entry, culprit)
        if entry.is_tail_call:
            lines.append("  (...tail calls...)")
        culprit = None
    return lines
