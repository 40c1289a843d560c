"""A traced run as plain data: steps, each with what just happened and the machine afterwards.

Nothing here refers to a live object. Objects are known by their ids, and values by their text.
"""

from enum import StrEnum
from typing import Final, NamedTuple

NOTEBOOK: Final = "notebook"  # the name of the frame in which cells run
TAIL_CALL: Final = "tail call"  # a reason for a call, and for closing the caller's upvalues


class Kind(StrEnum):
    """What can happen, and the fields of `Event` that say more about it."""

    START = "start"
    LINE = "line"  # reason: "test", "jump" or none
    CALL = "call"  # subject; values: the arguments; reason: how it was called, if not plainly
    RETURN = "return"  # subject; values: the results
    CLOSURE = "closure"  # subject
    OPENED = "opened"  # name, upvalue
    REUSED = "reused"  # name, upvalue
    PASSED = "passed"  # name, upvalue: a new closure took it from its parent's upvalues
    WRITTEN = "written"  # name, upvalue; values: the old and the new
    CLOSED = "closed"  # name, upvalue, reason; values: the one that moved
    JOINED = "joined"  # subject, name, upvalue: `debug.upvaluejoin`
    TO_CLOSE = "to close"  # name; subject: its value
    CLOSE = "__close"  # name; subject: its value; values: the error, if any
    FOR = "for"  # values: iterator, state, control and closing value
    ITERATOR = "iterator"  # subject; values: its two arguments, then its results; reason: "end"
    LOOP = "loop"  # values: the counter of a numeric `for`; reason: "end"
    RESUME = "resume"  # subject, values; reason: "start", "close" or none
    YIELD = "yield"  # subject, values; reason: "return", "error", "close" or none
    ERROR = "error"  # subject: the error's value; name: who catches it
    MARKED = "marked"  # subject: marked for finalization
    COLLECTION = "collection"  # reason: the kind of cycle; values: what it freed, of those seen
    QUEUED = "queued"  # values: the objects that wait for their finalizers
    FINALIZER = "finalizer"  # subject
    RESULT = "result"  # values: what the cell gives
    END = "end"  # reason: why it stopped early, if it did


class Shown(NamedTuple):
    """A value. `id` is that of an object that the user's code made, and otherwise 0."""

    text: str
    id: int = 0


class Event(NamedTuple):
    kind: Kind
    name: str = ""
    upvalue: int = 0
    reason: str = ""
    subject: Shown = Shown("nil")
    values: tuple[Shown, ...] = ()
    more_values: int = 0


class Slot(NamedTuple):
    number: int | None  # None for `...`
    name: str  # in brackets when the program has no name for it
    value: Shown
    # Tells apart variables that had the same name and slot. It is 0 for those from before the run.
    birth: int = 0
    upvalue: int = 0  # the open upvalue that points here
    must_close: bool = False


class Call(NamedTuple):
    """A frame. The main thread's first is always the notebook's."""

    name: str
    closure: int
    line: str  # where it has got to; empty in a library function
    slots: tuple[Slot, ...]
    hidden_slots: int = 0
    hidden_callers: int = 0  # frames left out just before this one


class Stack(NamedTuple):
    id: int  # 0 for the main thread
    name: str
    status: str
    calls: tuple[Call, ...]  # outermost first
    open_list: tuple[tuple[int, str], ...]  # id and name, from the head
    open_count: int


class ClosureState(NamedTuple):
    id: int
    name: str
    line: str
    upvalues: tuple[tuple[int, str], ...]  # id and name, without the usual `_ENV`
    hidden_upvalues: int


class UpvalueState(NamedTuple):
    id: int
    name: str
    value: Shown
    closed_by: str | None
    slot: int | None  # None once closed, or if its thread is not among the stacks


class TableState(NamedTuple):
    id: int
    name: str
    fields: tuple[tuple[str, Shown], ...]
    has_more: bool
    metatable: Shown | None
    latest: str = ""  # the field assigned last, which is among `fields` however many there are


class Moment(NamedTuple):
    """As much of the machine as fits one picture."""

    stacks: tuple[Stack, ...]
    closures: tuple[ClosureState, ...]
    upvalues: tuple[UpvalueState, ...]
    tables: tuple[TableState, ...]
    globals: TableState  # only those that the cell has to do with
    is_partial: bool  # more objects were in reach than are listed
    newest_id: int
    newest_birth: int


class Source(NamedTuple):
    name: str
    text: str | None  # a Lua string; None for a binary chunk


class Gap(NamedTuple):
    """Steps that ran and were left out."""

    steps: int
    counts: tuple[tuple[Kind, int], ...]
    is_complete: bool = True  # False when more steps ran than were counted


class Step(NamedTuple):
    events: tuple[Event, ...]
    moment: Moment
    source: Source | None
    lines: tuple[int, int]  # first and last; 0 when there is none
    next_line: int = 0
    printed: bytes = b""  # since the step before; only the end of a long text
    printed_size: int = 0
    own_size: int = 0  # how much of that was printed in this step, and not in the gap
    gap: Gap | None = None  # just before this step
