"""How a magic is defined.

    @line_magic("who", usage="%who")
    def who(session: Session, arguments: str) -> None:
        "The docstring is what %help shows. Its first line is the summary."

A magic refuses bad input by raising `UsageError`; Lua's errors may pass through it too, and the
session reports both. Magics are loaded with the kernel, so they import anything heavy inside their
functions.
"""

from collections.abc import Callable
from typing import Final, TypeAlias, TypeVar

from lualens_kernel.errors import UsageError
from lualens_kernel.session.magic_table import Magic, MagicTable
from lualens_kernel.session.session import Body, Session

LineFunction: TypeAlias = Callable[[Session, str], None]
CellFunction: TypeAlias = Callable[[Session, str, Body], None]
Function = TypeVar("Function", LineFunction, CellFunction)


def _explain(session: Session, subject: str, *, in_full: bool) -> str:
    from lualens_kernel.assist.inspection import explain

    return explain(session, subject, in_full=in_full)


MAGICS: Final = MagicTable(_explain)


def _add(spelling: str, usage: str, function: Function) -> Function:
    MAGICS.add(Magic(spelling, usage, function))
    return function


def line_magic(name: str, *, usage: str) -> Callable[[LineFunction], LineFunction]:
    """Define `%name`. It is given the rest of its line, stripped, less any Lua comment."""
    return lambda function: _add(f"%{name}", usage, function)


def cell_magic(name: str, *, usage: str) -> Callable[[CellFunction], CellFunction]:
    """Define `%%name`. It is also given the rest of the cell, which it may run."""
    return lambda function: _add(f"%%{name}", usage, function)


def require_code(spelling: str, code: str) -> None:
    if not code.strip():
        where = "on the lines below it" if spelling.startswith("%%") else "after it"
        raise UsageError(f"{spelling} needs Lua code {where}")
