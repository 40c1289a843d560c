"""The magics that show what the compiler decided."""

from lualens.scalars import from_text
from lualens.vm.functions import FUNCTION_TYPES, Closure
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import cell_magic, line_magic
from lualens_kernel.session.failures import syntax_errors_in
from lualens_kernel.session.session import Body, Session


def _should_run(spelling: str, arguments: str, body: Body) -> bool:
    if arguments not in ("", "run"):
        raise UsageError(f"usage: {spelling} [run]")
    # A magic further down the stack gets its turn, and decides for itself.
    return arguments == "run" or body.starts_with_cell_magic


@cell_magic("bytecode", usage="%%bytecode [run]")
def cell_bytecode(session: Session, arguments: str, body: Body) -> None:
    """Show the cell's bytecode beside its source.

    Each instruction is explained, with registers named. The cell is only compiled, unless you add
    `run`.
    """
    from lualens_kernel.views import bytecode

    should_run = _should_run("%%bytecode", arguments, body)
    session.pictures.draw("bytecode", bytecode.facts_of(body.compile()))
    if should_run:
        body.run()


@line_magic("bytecode", usage="%bytecode EXPR")
def function_bytecode(session: Session, arguments: str) -> None:
    """Show a function's bytecode beside its source."""
    from lualens_kernel.views import bytecode

    if not arguments:
        raise UsageError("name a function, as in %bytecode f. For a whole cell, use %%bytecode.")
    for value in session.evaluate(arguments) or (None,):
        if type(value) is Closure:
            session.pictures.draw("bytecode", bytecode.facts_of(value.prototype))
        elif type(value) in FUNCTION_TYPES:
            raise UsageError(f"{arguments} gives a library function, which has no bytecode")
        else:
            raise UsageError(f"{arguments} gives a {type_name(value)} value, not a function")


@cell_magic("scopes", usage="%%scopes [run]")
def scopes(session: Session, arguments: str, body: Body) -> None:
    """Show the cell with each name marked as local, upvalue, constant or global.

    The cell is only compiled, unless you add `run`.
    """
    from lualens.compiler.resolution import resolve_names
    from lualens_kernel.views import scopes

    should_run = _should_run("%%scopes", arguments, body)
    source = body.source
    inherited = session.notebook.top_level.scope()
    with syntax_errors_in(source):
        resolution = resolve_names(from_text(source), body.chunk_name, session.dialect, inherited)
    session.pictures.draw("scopes", scopes.facts_of(resolution))
    if should_run:
        body.run()
