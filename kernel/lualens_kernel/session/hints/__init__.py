"""A sentence of advice for the usual slips. Each is offered only when the evidence is plain.

A notebook and `lualens run` both ask here, and only once something has failed.
"""

from lualens_kernel.session.hints.context import Context
from lualens_kernel.session.hints.runtime import culprit, for_error, nil_variable
from lualens_kernel.session.hints.syntax import for_syntax_error

__all__ = ["Context", "culprit", "for_error", "for_syntax_error", "nil_variable"]
