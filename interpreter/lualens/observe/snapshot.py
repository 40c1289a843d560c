"""A machine at one instant, as plain immutable data. All its strings are text, not Lua strings.

The census counts every one of the user's objects. On a large heap only some of them are described
in `objects`: those near the roots, those that changed, and a few of each family.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Family(NamedTuple):
    """Objects that are alike enough to be folded together."""

    kind: str  # table, closure, upvalue, coroutine, userdata or native
    site: str  # where they were made, such as "In[2]:4"; empty if the library made them
    variable: str  # an upvalue's
    is_garbage: bool


class Tally(NamedTuple):
    objects: int
    bytes: int
    colors: tuple[int, int, int]  # white, gray, black
    open: int  # of upvalues


class Shown(NamedTuple):
    """A value. Only the user's own objects have a family; the library's are just text."""

    text: str
    id: int | None = None
    family: Family | None = None


class Link(NamedTuple):
    """One thing that an object holds."""

    via: str  # field, metatable, upvalue, value, local or stack
    label: str  # `x`, `[1]`, a variable's name
    value: Shown
    strength: str = "strong"  # or "weak", or "ephemeron"
    key: Shown | None = None  # when a field's key is an object
    was: str | None = None  # what it held at the baseline, if that differs


class Source(NamedTuple):
    """A prototype."""

    key: str  # its site, numbered if another in the snapshot has the same
    site: str
    name: str
    text: str  # the start of it, on one line


class Capture(NamedTuple):
    """What is particular to an upvalue."""

    closed_by: str | None  # None while open
    just_closed: bool
    holders: tuple[int, ...]  # the first of the reachable closures that have it
    holder_count: int


class Thing(NamedTuple):
    """One object."""

    id: int
    family: Family
    noun: str  # its kind, or something more exact, such as "file"
    name: str  # empty if no name leads to it
    former_name: str
    holder: Shown | None  # the step before it on a shortest path from a root
    color: str
    old_color: str | None  # at the baseline, if that differs
    age: str  # in generational mode: young, survivor, old or touched
    bytes: int
    is_new: bool
    is_held_for_finalizer: bool  # only the queue for `__gc` leads to it
    links: tuple[Link, ...]
    link_count: int  # of a large table, `links` has only some
    weakness: str = ""  # "weak keys", "weak values" or "weak keys and values"
    # marked, disarmed (marked, but its `__gc` was removed), queued, running, finalized,
    # resurrected (finalized and reachable), or late
    finalization: str = ""
    finalization_order: int = 0  # from 1, among the marked or the queued
    status: str = ""  # of a coroutine or a file; for a function of the library, what it is
    source: Source | None = None
    capture: Capture | None = None

    @property
    def is_changed(self) -> bool:
        just_closed = self.capture is not None and self.capture.just_closed
        return just_closed or any(link.was is not None for link in self.links)


class Slot(NamedTuple):
    number: int
    name: str
    value: Shown | None  # None where a numeric loop keeps its state
    upvalue: int | None = None  # the open one that points here
    role: str = ""  # "to be closed", "numeric loop", or a generic loop's "iterator" or "state"


class Call(NamedTuple):
    """A stack frame."""

    name: str
    site: str
    slots: tuple[Slot, ...]  # highest first
    skipped: int = 0  # frames left out between this one and the one above it


class Stack(NamedTuple):
    id: int
    name: str
    status: str
    is_reachable: bool
    calls: tuple[Call, ...]  # innermost first
    open: tuple[int, ...]  # the whole list of open upvalues, highest slot first
    is_changed: bool  # that list is not what it was


class Root(NamedTuple):
    """Where marking starts. Its links are to the user's objects only."""

    key: str  # "stack", "globals" or "library"
    id: int
    color: str
    old_color: str | None
    links: tuple[Link, ...]
    link_count: int


class Event(NamedTuple):
    """Something that the collector did; the kinds are those of `gc.journal`."""

    kind: str
    subject: Shown
    details: tuple[Shown, ...]


class CollectorState(NamedTuple):
    mode: str
    phase: str
    is_running: bool
    bytes: int
    history: tuple[tuple[str, int, int], ...]  # each cycle's kind, and bytes before and after
    gray: tuple[Shown, ...]  # the first to be visited, in order
    gray_count: int
    gray_again: tuple[Shown, ...]
    gray_again_count: int
    marked: tuple[Shown, ...]  # for finalization, in order of marking
    marked_count: int
    queue: tuple[Shown, ...]
    queue_count: int
    unswept_count: int
    events: tuple[Event, ...]
    event_counts: Mapping[str, int]


class Snapshot(NamedTuple):
    objects: Mapping[int, Thing]  # the reachable ones nearest a root first, then the garbage
    census: Mapping[Family, Tally]
    roots: tuple[Root, ...]
    stacks: tuple[Stack, ...]  # the main thread's first
    thread_count: int
    collector: CollectorState
    focus: tuple[Shown, ...] = ()  # if any, the objects are only what these values reach
    notable: tuple[Shown, ...] = ()  # the objects that whoever took it asked about, by name

    @property
    def is_complete(self) -> bool:
        return len(self.objects) == sum(tally.objects for tally in self.census.values())
