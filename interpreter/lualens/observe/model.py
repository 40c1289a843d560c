"""A machine at one instant, as immutable facts: kinds, ids, key paths and enums, never English.

Notebooks store these as keyed JSON. So a field may be added, with a default, but no field or enum
value is ever renamed or given another meaning. All strings are text, not Lua strings.
"""

from enum import StrEnum
from typing import Final

from msgspec import Struct

from lualens.gc.references import Strength, Via


class Fact(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Kind(StrEnum):
    TABLE = "table"
    CLOSURE = "closure"
    UPVALUE = "upvalue"
    COROUTINE = "coroutine"
    USERDATA = "userdata"
    FILE = "file"
    NATIVE = "native"  # a function of the library
    POINTER = "pointer"  # a light userdata


class Color(StrEnum):
    """In the order of the collector's numbers for them."""

    WHITE = "white"
    GRAY = "gray"
    BLACK = "black"


COLORS: Final = tuple(Color)


class Place(Fact, frozen=True):
    chunk: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.chunk}:{self.line}" if self.line > 0 else self.chunk


class Family(Fact, frozen=True):
    """Objects that are alike enough to be folded together. A file counts as a userdata."""

    kind: Kind
    site: Place | None = None  # where they were made, unless the library made them
    variable: str = ""  # an upvalue's
    is_garbage: bool = False
    is_mixed: bool = False  # it stands for many small families of one kind
    module: str = ""  # the required file that made them while it loaded


class Captures(Fact, frozen=True):
    """The upvalues of one family that the closures of another hold, where a sample omits those."""

    family: Family
    holders: dict[int, int] = {}  # of each upvalue that is described, how many of them hold it
    others: int = 0  # upvalues that are not described
    open: int = 0  # of those others


class Tally(Fact, frozen=True):
    family: Family
    objects: int
    bytes: int
    colors: tuple[int, int, int]  # white, gray, black
    open: int = 0  # of upvalues
    captures: tuple[Captures, ...] = ()  # of closures


class Shown(Fact, frozen=True):
    """A value. Only the user's own objects have a family."""

    text: str = ""  # a scalar as it would be typed
    kind: Kind | None = None
    id: int | None = None
    family: Family | None = None
    length: int = 0  # of a string that `text` has only the start of
    digest: int = 0  # tells such strings apart


NIL: Final = Shown("nil")


class Relation(StrEnum):
    """What an object is to the path in its name."""

    ITSELF = "itself"
    DEEP = "deep"  # the path is only the end of a long one
    METATABLE = "metatable"
    BODY = "body"  # of a coroutine
    TYPE_METATABLE = "type metatable"  # the path is the type's name
    # These have no path.
    MAIN_THREAD = "main thread"
    REGISTRY = "registry"
    CHUNK = "chunk"


class Name(Fact, frozen=True):
    path: tuple[str, ...] = ()  # a variable, then keys: "account", "log", "[2]"
    relation: Relation = Relation.ITSELF
    is_former: bool = False  # it led to the object once, and nothing does now

    @property
    def is_variable(self) -> bool:
        return len(self.path) == 1 and self.relation is Relation.ITSELF

    @property
    def is_path(self) -> bool:
        return self.relation in (Relation.ITSELF, Relation.DEEP) and not self.is_former


class Link(Fact, frozen=True):
    """One thing that an object holds."""

    via: Via
    value: Shown
    key: Shown | None = None  # of a field
    name: str = ""  # of a variable, or of the type whose metatable it is
    number: int = 0  # of a closure's upvalue, from 1
    strength: Strength = Strength.STRONG
    owner: Shown | None = None  # among the roots: the library's table that has it


class Holder(Fact, frozen=True):
    """Of a large table, `links` has only some. A field that has just been removed holds nil."""

    id: int
    color: Color
    links: tuple[Link, ...]
    link_count: int

    @property
    def is_whole(self) -> bool:
        """No link is left out, so a field that is not listed is nil."""
        return self.link_count == sum(link.value != NIL for link in self.links)

    @property
    def metatable(self) -> Link | None:
        found = (link for link in self.links if link.via is Via.METATABLE and link.value != NIL)
        return next(found, None)


class Descriptor(Fact, frozen=True):
    """Where a new closure finds one upvalue, as `luac -l -l` lists it."""

    name: str
    in_stack: bool  # or else among the upvalues of the function that makes it
    index: int  # from 0


class TableParts(Fact, frozen=True):
    array_capacity: int
    array_used: int
    hash_capacity: int
    hash_used: int
    removed: int = 0  # keys that take a node until the next rehash
    has_zero: bool = False  # key 0 has a place of its own, before the array part


class Source(Fact, frozen=True):
    """A prototype."""

    site: Place
    text: str  # the start of it, on one line
    number: int = 1  # among those in the snapshot that start on one line
    descriptors: tuple[Descriptor, ...] = ()  # with internals


class Age(StrEnum):
    YOUNG = "young"
    SURVIVOR = "survivor"
    OLD = "old"
    TOUCHED = "touched"


class Finalization(StrEnum):
    MARKED = "marked"
    DISARMED = "disarmed"  # marked, but its `__gc` was removed
    QUEUED = "queued"
    RUNNING = "running"
    FINALIZED = "finalized"
    RESURRECTED = "resurrected"  # finalized, and reachable
    LATE = "late"  # its metatable got `__gc` after `setmetatable`


class Thing(Holder, frozen=True):
    """One of the user's objects."""

    kind: Kind
    family: Family
    bytes: int
    holder: Shown | None = None  # the step before it on a shortest path from a root
    age: Age | None = None  # in generational mode
    weak_keys: bool = False
    weak_values: bool = False
    finalization: Finalization | None = None
    finalization_order: int = 0  # from 1, among the marked or the queued
    is_held_for_finalizer: bool = False  # only the queue for `__gc` leads to it
    status: str = ""  # a coroutine's, or a file's: open or closed; a native's name
    source: Source | None = None
    # Of an upvalue:
    closed_by: str | None = None  # a reason from `vm.upvalues`
    slot: int | None = None  # while it is open, if its thread's stack was read
    holders: tuple[int, ...] = ()  # the first of the reachable closures that have it
    holder_count: int = 0
    # With internals:
    register: int | None = None  # that an open upvalue points at
    parts: TableParts | None = None

    @property
    def shown(self) -> Shown:
        return Shown("", self.kind, self.id, self.family)

    def entry_ids(self) -> set[int | None]:
        """Of the objects among a table's keys and values."""
        return {end.id for link in self.links if link.key for end in (link.key, link.value)}


class Role(StrEnum):
    LOCAL = "local"
    LOOP_VARIABLE = "loop variable"
    TEMPORARY = "temporary"  # an object that an unfinished expression holds
    NUMERIC_LOOP = "numeric loop"
    ITERATOR = "iterator"
    STATE = "state"
    CONTROL = "control"
    CLOSING_VALUE = "closing value"
    # With internals, a numeric loop's state is these two and its control:
    LIMIT = "limit"
    STEP = "step"
    FREE = "free"  # no variable of the notebook has it now


class Slot(Fact, frozen=True):
    number: int
    name: str  # as `debug.getlocal` gives it
    value: Shown | None  # None where a numeric loop keeps its state
    role: Role = Role.LOCAL
    upvalue: int | None = None  # the open one that points here
    must_close: bool = False
    birth: int = 0  # in a trace, tells apart the variables that have had this slot
    register: int | None = None  # with internals

    @property
    def is_variable(self) -> bool:
        return self.role in (Role.LOCAL, Role.LOOP_VARIABLE)


class Call(Fact, frozen=True):
    """A stack frame. The notebook's has no function, and a native's has no place."""

    function: Shown | None
    place: Place | None
    slots: tuple[Slot, ...] = ()  # lowest first
    hidden_slots: int = 0
    varargs: tuple[Shown, ...] = ()
    vararg_count: int = 0
    skipped: int = 0  # frames left out just before this one
    # With internals:
    base: int | None = None  # the slot of its register 0
    register_count: int = 0
    free_count: int = 0  # the last of them


class Queue(Fact, frozen=True):
    """One of the machine's lists."""

    first: tuple[Shown, ...] = ()
    count: int = 0


class Stack(Fact, frozen=True):
    id: int  # below 1 for the main thread
    status: str
    open: tuple[int, ...]  # its list of open upvalues, from the head; perhaps only the start
    open_count: int
    calls: tuple[Call, ...] = ()  # outermost first
    is_reachable: bool = True
    to_close: Queue | None = None  # with internals; the next to be closed first
    color: Color | None = None  # in a trace


class Root(StrEnum):
    """Where marking starts."""

    STACK = "stack"
    GLOBALS = "globals"
    LIBRARY = "library"


class Deed(StrEnum):
    """What the collector does to an `Entry`'s subject, and the details that go with it."""

    FREED = "freed"
    WEAK_KEY_CLEARED = "weak key cleared"  # the key and the value
    WEAK_VALUE_CLEARED = "weak value cleared"
    QUEUED = "queued"
    FINALIZED = "finalized"
    FINALIZER_FAILED = "finalizer failed"  # the message
    BACK_BARRIER = "back barrier"  # the white value; the subject turned gray again
    FORWARD_BARRIER = "forward barrier"  # the white value, which turned gray


class Entry(Fact, frozen=True):
    deed: Deed
    subject: Shown
    details: tuple[Shown, ...] = ()


class CollectorState(Fact, frozen=True):
    is_generational: bool
    phase: str  # from `gc.collector`
    is_running: bool
    bytes: int
    history: tuple[tuple[int, int], ...]  # the bytes before and after each cycle
    gray: Queue  # in the order of their visits
    gray_again: Queue
    marked: Queue  # for finalization, in order of marking
    queued: Queue
    unswept_count: int
    entries: tuple[Entry, ...]  # the first of each kind in the journal
    counts: dict[Deed, int]
    freed_bytes: int
    cell: int = 0  # the journal's, if that is an earlier one


class Snapshot(Fact, frozen=True):
    """Whole or sampled, its census counts every one of the user's objects.

    A bounded one has only what is near some given objects, and no census or collector.
    """

    objects: dict[int, Thing]  # the reachable ones nearest a root first, then the garbage
    names: dict[int, Name]
    roots: dict[Root, Holder]
    stacks: tuple[Stack, ...]  # the main thread's first
    newest_id: int
    census: tuple[Tally, ...] = ()
    collector: CollectorState | None = None
    thread_count: int = 0
    focus: tuple[Shown, ...] = ()  # if any, the objects are only what these values reach
    is_complete: bool = True  # no object that it is about is left out
    is_counted: bool = True  # the whole heap was walked, so garbage and holders are known
    newest_birth: int = 0
    has_internals: bool = False
    # An object's anchor is the last root or described object before it on its shortest path.
    anchors: dict[int, int] = {}  # of the described objects, where that is not their holder
    beyond: dict[int, tuple[Tally, ...]] = {}  # by their anchor, the objects not described

    @property
    def running(self) -> Stack:
        return next((one for one in self.stacks if one.status == "running"), self.stacks[0])


class LinkChange(Fact, frozen=True):
    link: Link  # as it is now
    old: Shown


class SlotChange(Fact, frozen=True):
    thread: int
    slot: Slot
    old: Shown | None  # None for a new variable


class Changes(Fact, frozen=True):
    """How a snapshot differs from an earlier one."""

    newer_than: int  # objects with higher ids are new
    links: dict[int, tuple[LinkChange, ...]] = {}  # by holder
    unlisted: int = 0  # further changes to the fields of large tables
    slots: tuple[SlotChange, ...] = ()
    closed: tuple[int, ...] = ()
    colors: dict[int, Color] = {}  # the old ones
    open_lists: tuple[int, ...] = ()  # by thread


class Observation(Fact, frozen=True):
    snapshot: Snapshot
    changes: Changes
