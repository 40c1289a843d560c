"""What the two views of source code share: its lines, and the names of its functions."""

from typing import Final, NamedTuple

from lualens.compiler.bytecode import Prototype
from lualens.scalars import to_text
from lualens.syntax.literals import NEWLINE

LONGEST_LINE: Final = 160
LONGEST_NAME: Final = 40


class SourceLine(NamedTuple):
    """The offsets of as much of a line as is shown."""

    start: int
    end: int
    is_cut: bool


def source_lines(source: str) -> list[SourceLine]:
    lines, start = [], 0
    for end, following in [*(mark.span() for mark in NEWLINE.finditer(source)), (len(source), 0)]:
        lines.append(SourceLine(start, min(end, start + LONGEST_LINE), end > start + LONGEST_LINE))
        start = following
    return lines


def readable(source: str) -> str:
    return to_text(source).replace("\t", "    ")


def short_name(name: str) -> str:
    return to_text(name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "...")


def function_name(function: Prototype) -> str:
    if function.line_defined == 0:
        return "the main chunk" if function.cell is None else "the cell"
    return (
        short_name(function.name) if function.name else f"function at line {function.line_defined}"
    )
