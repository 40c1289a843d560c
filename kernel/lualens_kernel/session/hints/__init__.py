"""A sentence of advice for the usual slips. Each is offered only when the evidence is plain.

A notebook and `lualens run` both ask here. The advice is imported at the first failure, and a
program that has used up the process's open files gets its error without any.
"""

import contextlib
from collections.abc import Sequence

from lualens.syntax.errors import Fault
from lualens.vm.tracebacks import TracebackEntry
from lualens_kernel.session.hints.blame import culprit, nil_variable
from lualens_kernel.session.hints.context import Context

__all__ = ["Context", "culprit", "for_error", "for_syntax_error", "nil_variable"]


def for_syntax_error(fault: Fault, context: Context) -> str:
    with contextlib.suppress(OSError):
        from lualens_kernel.session.hints import syntax

        return syntax.for_syntax_error(fault, context)
    return ""


def for_error(error: str, traceback: Sequence[TracebackEntry], context: Context) -> str:
    with contextlib.suppress(OSError):
        from lualens_kernel.session.hints import runtime

        return runtime.for_error(error, traceback, context)
    return ""
