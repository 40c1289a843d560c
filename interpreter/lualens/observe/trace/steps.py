"""Turning what was noted since the last step into a step.

Notes are cheap, and hold live values. Most of a long run's are only counted; those of a step that
is kept become events, with a bounded snapshot to go with them.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Final, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from lualens.compiler.bytecode import Prototype
from lualens.compiler.explanations import Explainer
from lualens.compiler.listing import operands
from lualens.gc.heap import State
from lualens.observe.baseline import Baseline, named_objects
from lualens.observe.model import Family, Kind, Shown, Snapshot
from lualens.observe.names import upvalue_name
from lualens.observe.observer import Observer
from lualens.observe.reading import Reader
from lualens.observe.stacks import History, Run
from lualens.observe.trace.events import Code, Event, EventKind, How, Listing, Recording, Step
from lualens.observe.trace.folding import DEFAULT_BUDGET, PRINTED_KEPT, Folder, Likeness
from lualens.observe.values import chunk_label, place_of, shorten
from lualens.scalars import Value, to_text
from lualens.syntax import scan
from lualens.syntax.literals import NEWLINE
from lualens.vm import frames, names
from lualens.vm.errors import LuaError
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

MOST_ARGUMENTS: Final = 5  # in which a library function takes a table to write to
_MOST_VALUES: Final = 8
_MOST_EVENTS: Final = 40
_WHOLE_SOURCE_LINES: Final = 120
_CONTEXT_LINES: Final = 2
_LONGEST_LINE: Final = 1000
_MOST_COLLECTED: Final = 200  # objects, from which a picture of the collector's work is filled
_INNER_FRAMES: Final = 4
_USED_BY_LIBRARY: Final = ("__index", "__newindex", "__len", "__lt", "__pairs", "__tostring")


class Options(NamedTuple):
    budget: int = DEFAULT_BUDGET  # of steps
    instructions: bool = False  # a step for each
    internals: bool = False


class Note(Struct, gc=False):
    """An `Event` whose values are still alive."""

    kind: EventKind
    how: How | None = None
    cause: str = ""
    subject: Value = None
    values: tuple[Value, ...] = ()
    upvalue: Upvalue | None = None
    name: str = ""


class Position(NamedTuple):
    prototype: Prototype | None = None
    lines: tuple[int, int] = (0, 0)
    next_line: int = 0
    pc: int = -1
    next_pc: int = -1


class StepWriter:
    def __init__(self, vm: State, chunk_name: str, source: str, options: Options) -> None:
        self.options = options
        self.folder = Folder(options.budget)
        self.own_size = 0  # printed since the last step, kept or not
        self._vm = vm
        self._chunk_name = chunk_name
        self._sources = {(chunk_name, source): 0}
        self._codes: dict[Prototype, int] = {}
        self._mentioned = {source[t.start : t.end] for t in scan(source) if t.kind == "name"}
        self._baseline: Baseline | None = None
        self._reader: Reader | None = None  # of the last step
        self._printed, self._printed_size = b"", 0
        self._seen: dict[int, Shown] = {}  # the objects that have been in a picture
        self._freed: list[Shown] = []

    def wrote(self, _stream: str, data: bytes) -> None:
        self._printed = (self._printed + data[-PRINTED_KEPT:])[-PRINTED_KEPT:]
        self._printed_size += len(data)
        self.own_size += len(data)

    def watch(self, table: Table, removed: tuple[Value, Value] | None = None) -> None:
        if self._baseline is not None:
            self._baseline.watch(table, removed)

    def freed(self, objects: Iterable[Collectable]) -> None:
        self._freed += [self._seen.pop(one.id) for one in objects if one.id in self._seen]

    def write(
        self,
        notes: list[Note],
        likeness: Likeness,
        position: Position,
        histories: Mapping[object, History],
        newest_birth: int,
        error: LuaError | None,
    ) -> None:
        vm = self._vm
        if len(notes) > _MOST_EVENTS:  # such as an error that closes a thousand upvalues
            notes = [*notes[: _MOST_EVENTS - 1], notes[-1]]
        subjects = [
            one
            for note in notes[:_MOST_VALUES]
            for one in (note.subject, note.upvalue, *note.values[:_MOST_VALUES])
        ]
        is_collector = notes[0].kind is EventKind.COLLECTOR
        if is_collector:  # it is about everything, also garbage and what the cell does not name
            self._mentioned.update(named_objects(vm).values())
            subjects += islice(vm.heap.newest_first(), _MOST_COLLECTED)
        run = Run(histories, self._mentioned, newest_birth, error)
        observer = Observer(vm, self._baseline)
        if self.options.internals:
            observer = observer.with_internals()
        after, reader = observer.observe_around(subjects, run, self._reader)
        self._reader = reader
        stacks = after.snapshot.stacks
        # A library function that is calling Lua may go on to write to the tables that it was given.
        natives = (one for one in islice(frames.running(), _INNER_FRAMES) if one.pc < 0)
        given = (value for one in natives for value in one.registers()[:MOST_ARGUMENTS])
        watched = [*reader.chosen, vm.globals, vm.loaded, *(v for v in given if type(v) is Table)]
        self._baseline = Baseline(vm, watched, stacks, {}, newest_birth)
        self._mentioned.update(reader.keys[vm.globals])  # a function from elsewhere may set one
        drawn = after.snapshot.objects.values()
        self._seen.update((one.id, one.shown) for one in drawn)
        self._seen.update((one.id, _coroutine(one.id)) for one in stacks[1:])
        prototype, lines, next_line, pc, next_pc = position
        source = 0 if prototype or is_collector else -1
        # A cell with magics in it runs as several chunks of one name.
        if prototype is not None and prototype.chunk_name != self._chunk_name:
            key = prototype.chunk_name or "=?", prototype.chunk_text or ""
            source = self._sources.setdefault(key, len(self._sources))
        events = tuple(self._event(reader, note) for note in notes)
        printed = self._printed, self._printed_size, self.own_size
        self._printed, self._printed_size = b"", 0
        self.folder.work += _work(after.snapshot) + len(reader.reach.holders) // 4
        step = Step(events, after, source, lines, next_line, *printed)
        if prototype is not None and self.options.instructions:
            code = self._codes.setdefault(prototype, len(self._codes))
            step = replace(step, code=code, instruction=pc + 1, next_instruction=next_pc + 1)
        self.folder.keep(step, likeness)

    def recording(self) -> Recording:
        steps = self.folder.steps()
        listings = (
            _listing(name, text, [step.lines[0] for step in steps if step.source == number])
            for (name, text), number in self._sources.items()
        )
        codes = (
            _code(prototype, [step.instruction for step in steps if step.code == number])
            for prototype, number in self._codes.items()
        )
        return Recording(tuple(steps), tuple(listings), tuple(codes))

    def _event(self, reader: Reader, note: Note) -> Event:
        kind, how, cause, subject, live, upvalue, name = astuple(note)
        values, count = list(map(reader.named, live[:_MOST_VALUES])), len(live)
        if kind is EventKind.COLLECTION:
            values, self._freed = sorted(self._freed, key=lambda one: one.id or 0), []
            count = len(values)
        elif kind is EventKind.CALL and how is None:
            how, name = _how_called(self._vm)
        if upvalue is not None:
            name = name or upvalue_name(upvalue)
        cause = str(cause)
        shown, number = tuple(values[:_MOST_VALUES]), upvalue.id if upvalue else 0
        return Event(kind, how, reader.named(subject), shown, count, number, to_text(name), cause)


def _coroutine(thread_id: int) -> Shown:
    return Shown("", Kind.COROUTINE, thread_id, Family(Kind.COROUTINE))


def _work(snapshot: Snapshot) -> int:
    """What it cost to read, in frames."""
    calls = (call for stack in snapshot.stacks for call in stack.calls)
    return (
        sum(2 + 2 * call.skipped + call.hidden_slots for call in calls)
        + sum(stack.open_count for stack in snapshot.stacks)
        + sum(thing.link_count for thing in snapshot.objects.values()) // 40
    )


def _how_called(vm: State) -> tuple[How | None, str]:
    """Of the innermost call. Nothing, for one that the source spells out."""
    frame = frames.innermost()
    if frame.called_by_machine is frames.CALLS_HANDLER:  # Lua names it after what has failed
        return How.HANDLER, ""
    how, name = names.called_as(frame) or ("", "")  # as `debug.getinfo` gives them
    if how == "metamethod":
        return How.METAMETHOD, "__" + name.removeprefix("__")
    if not how and (caller := frame.caller) and caller.pc < 0:
        # The library calls a function that it is given, or else one that it finds in a metatable.
        function, given = frame.function, [*frame.registers()[:2], *caller.registers()[:1]]
        found = {
            event
            for event in _USED_BY_LIBRARY
            for operand in given
            if vm.metafield(operand, event) is function and function not in caller.registers()
        }
        if len(found) == 1:
            return How.METAMETHOD, found.pop()
    return {"for iterator": How.FOR_LOOP, "hook": How.HOOK}.get(how), ""


def _near(visited: Iterable[int], count: int) -> Sequence[int]:
    """Which of so many lines to list."""
    numbers = range(1, count + 1)
    if count <= _WHOLE_SOURCE_LINES:
        return numbers
    near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    return sorted({line + by for line in visited for by in near}.intersection(numbers))


def _listing(chunk_name: str, text: str, visited: Sequence[int]) -> Listing:
    lines = NEWLINE.split(text)
    shown = [
        (number, shorten(to_text(lines[number - 1]).expandtabs(4).rstrip(), _LONGEST_LINE))
        for number in _near(visited, len(lines))
    ]
    filled = [place for place, (_, line) in enumerate(shown) if line] or [0, -1]
    return Listing(chunk_label(chunk_name), tuple(shown[filled[0] : filled[-1] + 1]))


def _code(prototype: Prototype, visited: Sequence[int]) -> Code:
    explainer = Explainer(prototype)
    return Code(
        place_of(prototype.chunk_name, prototype.line_defined),
        {
            number: (operands(prototype, number - 1), explainer.explain(number - 1))
            for number in _near(visited, len(prototype.code))
        },
    )
