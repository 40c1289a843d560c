"""`%%trace`: run a cell under the recorder, and show its steps."""

from typing import TYPE_CHECKING, Final, NamedTuple

from lualens_kernel.errors import UsageError
from lualens_kernel.magics.registry import cell_magic, require_code
from lualens_kernel.session.session import Body, Session
from lualens_kernel.views.registry import is_number_in

if TYPE_CHECKING:
    from lualens.observe.trace.events import EventKind as Kind

_RANGES: Final = {"steps": (10, 1000), "pictures": (1, 24)}


class _Request(NamedTuple):
    kinds: "set[Kind]"
    flags: set[str]
    numbers: dict[str, int]


@cell_magic("trace", usage="%%trace [internals:] [instructions] [EVENT ...] [pictures=N] [steps=N]")
def trace(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, then step through it: the stack, closures, upvalues and tables, line by line.

    `instructions` makes a step of each instruction, beside the listing. It implies `internals:`,
    which adds every register, an upvalue's pointer, a table's two parts, and rehashes. With
    `%gc step N`, `%gc phase` or `%gc collect` in the cell, there is a step for each object that
    the collector visits or sweeps.

    Where scripts do not run, the output is a storyboard of the key steps, with up to 6 pictures
    or `pictures=N`. Name events to choose them: line, call, return, closure, opened, reused,
    passed, written, closed, joined, __close, for, iterator, loop, resume, yield, error,
    collection, finalizer, __index, __newindex, metamethod, rehash, collector, end.

    A run of more than 300 steps, or `steps=N`, has its repeats folded. %export saves the trace
    as .html, as .gif or as pictures.
    """
    from lualens.observe.trace.folding import DEFAULT_BUDGET
    from lualens.observe.trace.steps import Options
    from lualens_kernel.session.tracing import record
    from lualens_kernel.views.picture import Picture
    from lualens_kernel.views.trace.key_steps import DEFAULT_PANELS
    from lualens_kernel.views.trace.view import Facts, fitted

    kinds, flags, numbers = _read_options(arguments)
    if session.vm.followers:
        raise UsageError("this cell is being traced already: one %%trace is enough")
    require_code("%%trace", body.text)
    if body.has_reset:
        raise UsageError("a trace follows one machine: put %reset above %%trace")
    budget = numbers.get("steps", DEFAULT_BUDGET)
    recording = record(body, Options(budget, "instructions" in flags, bool(flags)))
    if len(recording.steps) == 2 and session.failure is not None:
        return  # nothing ran, as after a syntax error
    facts = Facts(recording, numbers.get("pictures", DEFAULT_PANELS), tuple(sorted(kinds)))
    session.pictures.show(Picture("trace", *fitted(facts)))


def _read_options(arguments: str) -> _Request:
    from lualens.observe.trace.events import EventKind as Kind

    internal = (Kind.START, Kind.TO_CLOSE, Kind.MARKED, Kind.QUEUED, Kind.RESULT)
    events = {kind.value: kind for kind in Kind if kind not in internal}
    options = _Request(set(), set(), {})
    for word in arguments.replace(",", " ").split():
        name, _, number = word.partition("=")
        if word in events:
            options.kinds.add(events[word])
        elif word in ("internals:", "instructions"):
            options.flags.add(word)
        elif name in _RANGES:
            low, high = _RANGES[name]
            if not is_number_in(number, low, high):
                raise UsageError(f"%%trace: {name}=N takes a whole number from {low} to {high:,}")
            options.numbers[name] = int(number)
        else:
            raise UsageError(
                f"%%trace does not know '{word[:40]}'. It takes internals:, instructions, "
                f"pictures=N, steps=N and the events {', '.join(events)}. "
                "The code goes on the lines below."
            )
    return options
