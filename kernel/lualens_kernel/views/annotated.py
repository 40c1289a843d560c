"""What the two views of source code share: its lines, and the names of its functions."""

from typing import Final, NamedTuple

from msgspec import Struct

from lualens.compiler.bytecode import Prototype
from lualens.compiler.explanations import short_name
from lualens.messages import message
from lualens.scalars import to_text
from lualens.syntax.literals import NEWLINE

LONGEST_LINE: Final = 160


class SourceLine(NamedTuple):
    """The offsets of as much of a line as is shown."""

    start: int
    end: int
    is_cut: bool


class FunctionName(Struct, frozen=True, omit_defaults=True):
    line: int  # 0 for a main function
    name: str = ""
    is_cell: bool = False

    @staticmethod
    def of(function: Prototype) -> "FunctionName":
        name = short_name(function.name or "")
        return FunctionName(function.line_defined, name, function.cell is not None)

    def __str__(self) -> str:
        if self.line == 0:
            return message("the cell") if self.is_cell else message("the main chunk")
        return self.name or message("function at line {number}", number=self.line)


def source_lines(source: str) -> list[SourceLine]:
    lines, start = [], 0
    for end, following in [*(mark.span() for mark in NEWLINE.finditer(source)), (len(source), 0)]:
        lines.append(SourceLine(start, min(end, start + LONGEST_LINE), end > start + LONGEST_LINE))
        start = following
    return lines


def readable(source: str) -> str:
    return to_text(source).replace("\t", "    ")
