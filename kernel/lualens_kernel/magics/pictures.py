"""The magics that draw the machine, and `require("lualens").draw`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from lualens.scalars import Value
from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import LineFunction, cell_magic, line_magic
from lualens_kernel.session.pictures import MAIN_VIEWS, Settings, Studio

if TYPE_CHECKING:
    from lualens_kernel.session.session import Body, Session
    from lualens_kernel.views.picture import Picture


def show(session: Session, picture: Picture) -> None:
    """Display a picture and keep it for `%export`. `auto` adds none to a cell that shows one."""
    session.state(Studio).show(session, picture)


def _values(session: Session, expressions: str) -> tuple[Value, ...]:
    from lualens_kernel.magics.lookup import values_of

    if not expressions:
        return ()
    session.state(Studio).machine_may_change()
    return values_of(session, expressions)


@line_magic("upvalues", usage="%upvalues [env:] [EXPR, ...]")
def upvalues(session: Session, arguments: str) -> None:
    """Draw the closures, their upvalues and their prototypes.

    With values, or ids such as #12, only what they reach is drawn. Each closure's _ENV is left out
    while it holds the globals; `%upvalues env:` draws it too.
    """
    with_env = arguments == "env:" or arguments.startswith("env: ")
    values = _values(session, arguments.removeprefix("env:").strip() if with_env else arguments)
    session.state(Studio).draw(session, "upvalues", values, with_env=with_env)


@line_magic("open", usage="%open")
def open_lists(session: Session, arguments: str) -> None:
    """Draw each thread's list of open upvalues beside its stack."""
    if arguments:
        raise UsageError("%open takes no arguments")
    session.state(Studio).draw(session, "open")


@line_magic("gc", usage="%gc [step [N] | phase | collect]")
def collector(session: Session, arguments: str) -> None:
    """Draw the collector's state and the heap, or advance the collector and draw.

    `step` visits or sweeps one of your objects, `phase` runs to the next phase, and `collect` runs
    a full cycle. In generational mode a step is a whole minor or major collection.
    """
    if arguments:
        from lualens_kernel.magics.steps import advance

        advance(session, arguments.split())
    else:
        session.state(Studio).draw(session, "gc")


@line_magic("why", usage="%why EXPR | #ID")
def why(session: Session, arguments: str) -> None:
    """Draw the shortest strong path from a root to an object, or say that there is none.

    An id, as the pictures show it, names an object that no variable reaches.
    """
    session.state(Studio).draw(session, "why", _values(session, arguments))


def _run_then(draw: LineFunction, session: Session, arguments: str, body: Body) -> None:
    """Stacked magics nest, so the outermost draws for them all, in the order written."""
    studio = session.state(Studio)
    waiting = studio.waiting
    is_outermost = not waiting
    waiting.append(partial(draw, session, arguments))
    body.run()
    with studio.at_one_instant():
        while is_outermost and waiting:
            session.attempt(waiting.pop(0))


@cell_magic("upvalues", usage="%%upvalues [env:] [EXPR, ...]")
def cell_upvalues(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then draw as %upvalues does, also after an error."""
    _run_then(upvalues, session, arguments, body)


@cell_magic("open", usage="%%open")
def cell_open_lists(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then draw as %open does, also after an error."""
    if arguments:
        raise UsageError("%%open takes no arguments")
    _run_then(open_lists, session, arguments, body)


@cell_magic("gc", usage="%%gc [step [N] | phase | collect]")
def cell_collector(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then do as %gc does, also after an error."""
    if arguments:
        from lualens_kernel.magics.steps import step_count

        step_count(arguments.split())  # a mistake is refused before the cell runs
    _run_then(collector, session, arguments, body)


@cell_magic("why", usage="%%why EXPR | #ID")
def cell_why(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then draw as %why does, also after an error."""
    _run_then(why, session, arguments, body)


@line_magic("diagrams", usage="%diagrams [auto | off | VIEW...]")
def diagrams(session: Session, arguments: str) -> None:
    """Choose the pictures that follow every cell.

    `auto`, the default, draws a view when the cell changed what it is about: captured variables,
    an open list, or finalizers, weak entries and collector calls. The views are upvalues, open and
    gc. With no argument it says what is chosen.
    """
    settings, words = session.state(Settings), arguments.replace(",", " ").split()
    if not words:
        chosen = settings.after_each_cell
        session.say(f"%diagrams {'auto' if chosen is None else ' '.join(chosen) or 'off'}")
    elif words in (["auto"], ["off"]):
        settings.after_each_cell = None if words == ["auto"] else ()
    elif set(words) <= set(MAIN_VIEWS):
        settings.after_each_cell = tuple(dict.fromkeys(words))
    else:
        raise UsageError(f"%diagrams takes auto, off, or any of: {', '.join(MAIN_VIEWS)}")


@line_magic("export", usage="%export FILE [VIEW] [dark] [transparent] [scale=N] [frames]")
def export(session: Session, arguments: str) -> None:
    """Write the last picture to a file, or a view as it is now.

    The file's extension chooses the format: .svg, .png, .pdf, .dot, .html or .txt; .gif for a
    trace; .json for the whole snapshot. VIEW is upvalues, open or gc, drawn afresh, or why, trace,
    bytecode or scopes for the last of those. `scale` is for PNG, 2 unless given. `frames` writes a
    trace as numbered files.
    """
    from lualens_kernel.magics.export import export_from_session

    export_from_session(session, session.split_words(arguments))
