"""The magics that draw the machine: a `%` and a `%%` form for each such view in the registry."""

import re
from collections.abc import Callable
from functools import partial
from typing import Final, TypeAlias

from lualens.observe.paths import NeedsLuaError, NoSuchObjectError
from lualens.scalars import Value
from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import MAGICS, cell_magic, line_magic, require_code
from lualens_kernel.session.magic_table import Magic
from lualens_kernel.session.session import Body, Session
from lualens_kernel.views.registry import VIEWS, Takes, is_number_in, main_views, read_request

# Checks the arguments, and gives what draws. So a mistake is refused before a cell runs.
Prepare: TypeAlias = Callable[[Session, str], Callable[[], None]]

MOST_STEPS: Final = 100_000


class _Stacked(list[Callable[[], None]]):
    """What the `%%` magics of the running cell will draw."""


def _define(name: str, usage: str, prepare: Prepare) -> None:
    def draw_now(session: Session, arguments: str) -> None:
        prepare(session, arguments)()

    def run_then_draw(session: Session, arguments: str, body: Body) -> None:
        # Stacked magics nest, so the outermost draws for them all, in the order written.
        waiting = session.state(_Stacked)
        is_outermost = not waiting
        waiting.append(prepare(session, arguments))
        try:
            body.run()
            with session.pictures.watch.at_one_instant():
                while is_outermost and waiting:
                    session.attempt(waiting.pop(0))
        finally:
            if is_outermost:
                waiting.clear()

    run_then_draw.__doc__ = f"Run the cell, then do as %{name} does, also after an error."
    MAGICS.add(
        Magic(f"%{name}", f"%{name} {usage}".rstrip(), draw_now, lambda: VIEWS[name].module.look)
    )
    MAGICS.add(Magic(f"%%{name}", f"%%{name} {usage}".rstrip(), run_then_draw))


def _prepare_view(name: str, session: Session, arguments: str) -> Callable[[], None]:
    request, takes = read_request(name, arguments), VIEWS[name].takes
    if request.expressions and takes is Takes.NOTHING:
        raise UsageError(f"%{name} takes no arguments")
    if not request.expressions and takes is Takes.VALUES:
        raise UsageError(f"%{name} needs a value, as in %{name} list")

    def draw() -> None:
        values = _values(session, request.expressions)
        session.pictures.draw(name, session.pictures.look(name, request._replace(values=values)))

    return draw


def _values(session: Session, expressions: str) -> tuple[Value, ...]:
    """Only what is more than a path is run."""
    try:
        return session.paths.read(expressions) if expressions else ()
    except NoSuchObjectError as error:
        raise UsageError(f"there is no object #{error}: it has been freed, or never was") from None
    except NeedsLuaError:
        session.pictures.watch.machine_may_change()
    return session.evaluate(expressions)


def _prepare_why(session: Session, arguments: str) -> Callable[[], None]:
    """No expression ends in a colon and a number."""
    if not (place := re.fullmatch(r"(.+):([0-9]{1,9})", arguments)):
        return _prepare_view("why", session, arguments)

    def draw() -> None:
        from lualens.observe.retention import NothingMadeError, explain_line

        try:
            facts = explain_line(session.pictures.watch.observer("why"), place[1], int(place[2]))
        except NothingMadeError:
            raise UsageError(
                f"no table, closure or upvalue in the heap was made at {arguments[-200:]}. "
                "Strings have no line: ask about one, or its holder. %heap lists the lines"
            ) from None
        session.pictures.draw("why", facts)

    return draw


def _prepare_collector(session: Session, arguments: str) -> Callable[[], None]:
    from lualens.gc import stepping
    from lualens_kernel.session import collector_steps

    count, request = "1", read_request("gc", arguments)
    match request.expressions.split():
        case []:
            return _prepare_view("gc", session, arguments)
        case ["phase"]:
            move = stepping.finish_phase
        case ["collect"]:
            move = stepping.collect
        case ["step"] | ["step", _] as words:
            move, count = collector_steps.visible_step, [*words, count][1]
        case _:
            raise UsageError("%gc takes nothing, or one of: step, step N, phase, collect")
    if not is_number_in(count, 1, MOST_STEPS):
        raise UsageError(f"the number of steps must be from 1 to {MOST_STEPS:,}, not {count[:20]}")
    return lambda: collector_steps.advance(session.pictures, move, int(count), request)


def define_view(name: str) -> None:
    if (view := VIEWS[name]).takes is not None:
        _define(name, view.usage, partial(_prepare_view, name))


for _name in VIEWS:
    define_view(_name)
_define("why", VIEWS["why"].usage, _prepare_why)
_define("gc", "[modules:] [internals:] [step [N] | phase | collect]", _prepare_collector)


@cell_magic("leaks", usage="%%leaks")
def leaks(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then report what is reachable that was not before, and who holds it.

    Garbage is never reported, and no collection is run. Put the setup in an earlier cell, and here
    only the work that ought to leave nothing behind.
    """
    from lualens.observe.memory.leaks import Before, find_leaks

    if arguments:
        raise UsageError("%%leaks takes no arguments: the code goes on the lines below")
    require_code("%%leaks", body.text)
    vm, before = session.vm, Before(session.vm)
    has_ended = body.run()
    if session.vm is not vm:
        raise UsageError("%%leaks compares one machine: put %reset above it")
    if has_ended and not session.notebook.top_level.runs[-1].reached_end:
        raise UsageError("%%leaks has nothing to report: the magic below it did not run the code")
    facts = find_leaks(session.pictures.watch.observer("leaks"), before)
    if has_ended or facts.holders:  # after a syntax error, "no leak" would mislead
        session.pictures.draw("leaks", facts)


@line_magic("diagrams", usage="%diagrams [auto | off | VIEW...]")
def diagrams(session: Session, arguments: str) -> None:
    """Choose the pictures that follow every cell.

    `auto`, the default, draws one picture when a cell makes captured state, or uses weak tables or
    finalizers. Lesser news gets a line that opens on a click. The views are upvalues, open, gc
    and heap. With no argument it says what is chosen.
    """
    settings, words = session.pictures.settings, arguments.replace(",", " ").split()
    if not words:
        chosen = settings.after_each_cell
        session.say(f"%diagrams {'auto' if chosen is None else ' '.join(chosen) or 'off'}")
    elif words in (["auto"], ["off"]):
        settings.after_each_cell = None if words == ["auto"] else ()
    elif set(words) <= set(main_views()):
        settings.after_each_cell = tuple(dict.fromkeys(words))
    else:
        raise UsageError(f"%diagrams takes auto, off, or any of: {', '.join(main_views())}")


@line_magic("debug", usage="%debug")
def debug(session: Session, arguments: str) -> None:
    """Draw the calls at the last error, each with its line, its locals and its upvalues.

    This is a snapshot from the moment of the error, so nothing can be run in it. For that, put
    `require("lualens").breakpoint()` in the code, or use JupyterLab's debugger.
    """
    if arguments:
        raise UsageError("%debug takes no arguments")
    if (facts := session.last_error.facts) is None or not facts.calls:
        raise UsageError("there is no error to look at: %debug follows one in running Lua code")
    session.pictures.draw("debug", facts)


@line_magic(
    "export", usage="%export FILE [VIEW] [dark] [transparent] [scale=N] [frames] [language=es]"
)
def export(session: Session, arguments: str) -> None:
    """Write the last picture to a file, or a view as it is now.

    The file's extension chooses the format: .svg, .png, .pdf, .dot, .html or .txt; .gif for a
    trace; .json for the whole snapshot; .folded for a profile; .heapsnapshot for Chrome's DevTools.
    VIEW is upvalues, open, gc or heap, drawn afresh, or draw, why, leaks, debug, trace, bytecode,
    scopes, plot or profile for the last of those. `scale` is for PNG, 2 unless given. Of a trace,
    `step=N` writes one step, and `frames` every step as numbered files.
    `language` is that of the file, if not the session's.
    """
    from lualens_kernel.export import request

    request.export(session, arguments)
