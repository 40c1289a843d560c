"""A traced run as facts. Notebooks store them, under the same rules as those of `model`."""

from enum import StrEnum

from lualens.compiler.sentences import Explanation
from lualens.observe.model import NIL, Fact, Observation, Place, Shown


class EventKind(StrEnum):
    """What can happen, and the fields of `Event` that say more about it."""

    START = "start"
    LINE = "line"  # how
    CALL = "call"  # subject, how; values: the arguments; name: the metamethod's
    RETURN = "return"  # subject; values: the results
    CLOSURE = "closure"  # subject
    OPENED = "opened"  # name, upvalue
    REUSED = "reused"  # name, upvalue
    PASSED = "passed"  # name, upvalue: a new closure took it from its parent's upvalues
    WRITTEN = "written"  # name, upvalue, how; values: the old and the new
    CLOSED = "closed"  # name, upvalue, how, cause; values: the one that moved
    JOINED = "joined"  # subject, name, upvalue: `debug.upvaluejoin`
    TO_CLOSE = "to close"  # name; subject: its value
    CLOSE = "__close"  # name, how; subject: its value; values: the error, if any
    FOR = "for"  # values: iterator, state, control and closing value
    ITERATOR = "iterator"  # subject, how; values: its two arguments, then its results
    LOOP = "loop"  # how; values: the counter of a numeric `for`
    RESUME = "resume"  # subject, values, how
    YIELD = "yield"  # subject, values, how
    ERROR = "error"  # subject: the error's value; values: the `pcall` or `xpcall` that catches it
    MARKED = "marked"  # subject: marked for finalization
    COLLECTION = "collection"  # cause: the kind of cycle; values: what it freed, of those seen
    QUEUED = "queued"  # values: the objects that wait for their finalizers
    FINALIZER = "finalizer"  # subject
    # subject: where the search ended; how; values: the key, then those that do not have it
    INDEX = "__index"
    NEWINDEX = "__newindex"
    METAMETHOD = "metamethod"  # subject, name, values: one of the library's, or any `__call`
    REHASH = "rehash"  # subject; values: the sizes of its array and hash parts, old and then new
    COLLECTOR = "collector"  # cause: a `StepKind`; subject; values: what turned gray
    RESULT = "result"  # values: what the cell gives
    END = "end"  # cause: the message that stopped it early, if any


class How(StrEnum):
    TEST = "test"
    JUMP = "jump"
    TAIL_CALL = "tail call"
    METAMETHOD = "metamethod"
    FOR_LOOP = "for loop"  # its iterator is called, or its closing value is closed
    HANDLER = "handler"
    HOOK = "hook"
    DEBUG = "debug"  # by the debug library
    START = "start"
    END = "end"  # of a loop, of a coroutine that returns, or of a search that finds no such key
    CALL = "call"  # of a value that is no function
    ERROR = "error"
    CLOSE = "close"  # a coroutine only closes its variables


class Event(Fact, frozen=True):
    kind: EventKind
    how: How | None = None
    subject: Shown = NIL
    values: tuple[Shown, ...] = ()
    value_count: int = 0
    upvalue: int = 0
    name: str = ""
    cause: str = ""

    @property
    def kinds(self) -> tuple[EventKind, ...]:
        """Those by which it is found."""
        is_metamethod = self.kind is EventKind.CALL and self.how is How.METAMETHOD
        return (self.kind, EventKind.METAMETHOD) if is_metamethod else (self.kind,)


class Gap(Fact, frozen=True):
    """Steps that ran and were left out."""

    steps: int
    counts: dict[EventKind, int]
    is_complete: bool = True  # False when more steps ran than were counted
    fields: int = 0  # at least so many fields of tables changed in them


class Step(Fact, frozen=True):
    events: tuple[Event, ...]
    after: Observation  # with the changes since the step before
    source: int = -1  # among the listings
    lines: tuple[int, int] = (0, 0)  # first and last; 0 when there is none
    next_line: int = 0
    printed: bytes = b""  # since the step before; only the end of a long text
    printed_size: int = 0
    own_size: int = 0  # how much of that was printed in this step, and not in the gap
    gap: Gap | None = None  # just before this step
    # In a trace of instructions: the function among the codes, and the numbers of the instruction
    # that has run and of the next one. They count from 1; 0 is none.
    code: int = -1
    instruction: int = 0
    next_instruction: int = 0


class Listing(Fact, frozen=True):
    name: str
    lines: tuple[tuple[int, str], ...]  # of a long source, only those near a step


class Code(Fact, frozen=True):
    """A function's instructions by number, with their operands as luac lists them."""

    site: Place
    instructions: dict[int, tuple[str, Explanation]]  # of a long one, only those near a step


class Recording(Fact, frozen=True):
    steps: tuple[Step, ...]
    listings: tuple[Listing, ...]  # the cell's is first
    codes: tuple[Code, ...] = ()
