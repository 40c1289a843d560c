"""`%%leaks`: compare what is reachable before and after a cell."""

from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import cell_magic
from lualens_kernel.session.session import Body, Session


@cell_magic("leaks", usage="%%leaks")
def leaks(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then report what is reachable that was not before, and who holds it.

    Garbage is never reported, and no collection is run. Put the setup in an earlier cell, and here
    only the work that ought to leave nothing behind.
    """
    from lualens.observe.memory.leaks import Before, find_leaks

    if arguments:
        raise UsageError("%%leaks takes no arguments: the code goes on the lines below")
    if not body.text.strip():
        raise UsageError("%%leaks needs Lua code on the lines below it")
    vm, before = session.vm, Before(session.vm)
    has_ended = body.run()
    if session.vm is not vm:
        raise UsageError("%%leaks compares one machine: put %reset above it")
    facts = find_leaks(session.pictures.watch.observer("leaks"), before)
    if has_ended or facts.holders:  # after a syntax error, "no leak" would mislead
        session.pictures.draw("leaks", facts)
