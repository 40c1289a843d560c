"""`%%profile` and `%timeit`: what code costs."""

import re
from typing import Final

from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import cell_magic, line_magic, require_code
from lualens_kernel.session import cell_parser
from lualens_kernel.session.session import Body, Session
from lualens_kernel.views.registry import is_number_in

_MOST_LINES: Final = 5000
_MOST_REPEATS: Final = {"n": 10**9, "r": 1000}


@cell_magic("profile", usage="%%profile [bytes] [lines=N]")
def profile(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, and show the calls, instructions and bytes of each function and line.

    The counts are exact. `bytes` ranks and shades by the bytes allocated.
    Up to 80 lines of source are shown, or `lines=N`. %export saves the profile as a
    picture, as .folded stacks or as .json.
    """
    from lualens.observe.costs import USUAL_LINES, Measure, read_costs
    from lualens.scalars import from_text
    from lualens.vm.counting import counting

    measure, most_lines = Measure.INSTRUCTIONS, USUAL_LINES
    for word in arguments.split():
        if word in tuple(Measure):
            measure = Measure(word)
        elif word.startswith("lines="):
            most_lines = _number("lines=", word.removeprefix("lines="), _MOST_LINES)
        else:
            raise UsageError(
                f"%%profile does not know '{word[:40]}'. It takes bytes and lines=N. "
                "The code goes on the lines below."
            )
    _check("%%profile", session, body.text)
    if body.has_reset:
        raise UsageError("a profile follows one machine: put %reset above %%profile")
    vm = session.vm
    with counting(vm) as counted:
        has_finished = body.run()
    if has_finished or any(one.contexts for one in counted.counts.values()):
        cells = {
            name: from_text(cell_parser.normalize(texts[0]))
            for name, texts in session.cell_texts.items()
            if len(texts) == 1
        }
        session.pictures.draw("profile", read_costs(vm, counted, measure, most_lines, cells))


@line_magic("timeit", usage="%timeit [-n RUNS] [-r ROUNDS] STATEMENT")
def time_line(session: Session, arguments: str) -> None:
    """Run a statement or expression many times, and give its time, instructions and bytes.

    It runs as the body of a function, so its locals are its own. The time is the best of 5 rounds,
    or of `-r ROUNDS`, each of enough runs to take 0.1 s, or of `-n RUNS`. Instructions and bytes
    are counted in runs of their own, before those.
    """
    from lualens_kernel.session.timing import measure

    options, statement = _repeats(arguments)
    _check("%timeit", session, statement)
    measure(session, session.magic_line, "", statement, options.get("n"), options.get("r"))


@cell_magic("timeit", usage="%%timeit [-n RUNS] [-r ROUNDS] [SETUP]")
def time_cell(session: Session, arguments: str, body: Body) -> None:
    """Like %timeit, for the rest of the cell.

    A statement on the magic's own line runs once, unmeasured, and the cell sees its locals.
    """
    from lualens_kernel.session.timing import measure

    options, setup = _repeats(arguments)
    _check("%%timeit", session, body.text)
    if cell_parser.without_magics(body.text) != body.text:
        raise UsageError("%%timeit repeats only Lua: put other magics above it")
    code = f"\n{body.text}"
    measure(session, body.first_line - 1, setup, code, options.get("n"), options.get("r"))
    session.reach_end()


def _check(spelling: str, session: Session, code: str) -> None:
    if session.vm.profile is not None:
        raise UsageError(f"this cell is being profiled already: put {spelling} in another")
    if session.vm.followers and spelling != "%%profile":
        raise UsageError(f"a trace would slow what {spelling} times: put it in another cell")
    require_code(spelling, code)


def _repeats(arguments: str) -> tuple[dict[str, int], str]:
    options = {}
    while option := re.match(r"-([nr])\s*([0-9]\S*)\s*", arguments):
        options[option[1]] = _number(f"-{option[1]}", option[2], _MOST_REPEATS[option[1]])
        arguments = arguments[option.end() :]
    return options, arguments


def _number(option: str, text: str, most: int) -> int:
    if not is_number_in(text, 1, most):
        raise UsageError(f"{option} takes a whole number from 1 to {most:,}")
    return int(text)
