"""Turning what was noted since the last step into a step.

Notes are cheap, and hold live values. Most of a long run's are only counted; those of a step that
is kept become events, with a bounded snapshot to go with them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Prototype
from lualens.gc.heap import State
from lualens.observe.baseline import Baseline
from lualens.observe.model import Family, Kind, Shown, Snapshot
from lualens.observe.names import upvalue_name
from lualens.observe.observer import Observer
from lualens.observe.reading import Reader
from lualens.observe.stacks import History, Run
from lualens.observe.trace.events import Event, EventKind, How, Listing, Recording, Step
from lualens.observe.trace.folding import PRINTED_KEPT, Folder, Likeness
from lualens.observe.values import shorten
from lualens.scalars import Value, to_text
from lualens.syntax import scan
from lualens.syntax.errors import short_source
from lualens.syntax.literals import NEWLINE
from lualens.vm import frames, names
from lualens.vm.errors import LuaError
from lualens.vm.objects import Collectable
from lualens.vm.upvalues import Upvalue

_MOST_VALUES: Final = 8
_MOST_EVENTS: Final = 40
_WHOLE_SOURCE_LINES: Final = 120
_CONTEXT_LINES: Final = 2
_LONGEST_LINE: Final = 160


class Note(NamedTuple):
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


class StepWriter:
    def __init__(self, vm: State, chunk_name: str, source: str, budget: int) -> None:
        self.folder = Folder(budget)
        self.own_size = 0  # printed since the last step, kept or not
        self._vm = vm
        self._chunk_name = chunk_name
        self._sources = {(chunk_name, source): 0}
        self._mentioned = {source[t.start : t.end] for t in scan(source) if t.kind == "name"}
        self._baseline: Baseline | None = None
        self._printed, self._printed_size = b"", 0
        self._seen: dict[int, Shown] = {}  # the objects that have been in a picture
        self._freed: list[Shown] = []

    def wrote(self, _stream: str, data: bytes) -> None:
        self._printed = (self._printed + data[-PRINTED_KEPT:])[-PRINTED_KEPT:]
        self._printed_size += len(data)
        self.own_size += len(data)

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
        run = Run(histories, self._mentioned, newest_birth, error)
        after, reader = Observer(vm, self._baseline).observe_around(subjects, run)
        stacks = after.snapshot.stacks
        self._baseline = Baseline(vm, [*reader.chosen, vm.globals], stacks, {}, newest_birth)
        self._mentioned.update(reader.keys[vm.globals])  # a function from elsewhere may set one
        drawn = after.snapshot.objects.values()
        self._seen.update((one.id, Shown("", one.kind, one.id, one.family)) for one in drawn)
        self._seen.update((one.id, _coroutine(one.id)) for one in stacks[1:])
        prototype, lines, next_line = position
        source = -1 if prototype is None else 0
        # A cell with magics in it runs as several chunks of one name.
        if prototype is not None and prototype.chunk_name != self._chunk_name:
            key = prototype.chunk_name or "=?", prototype.chunk_text or ""
            source = self._sources.setdefault(key, len(self._sources))
        events = tuple(self._event(reader, note) for note in notes)
        printed = self._printed, self._printed_size, self.own_size
        self._printed, self._printed_size = b"", 0
        self.folder.work += _work(after.snapshot) + len(reader.reach.holders) // 4
        self.folder.keep(Step(events, after, source, lines, next_line, *printed), likeness)

    def recording(self) -> Recording:
        steps = self.folder.steps()
        listings = (
            _listing(name, text, [step.lines[0] for step in steps if step.source == number])
            for (name, text), number in self._sources.items()
        )
        return Recording(tuple(steps), tuple(listings))

    def _event(self, reader: Reader, note: Note) -> Event:
        kind, how, cause, subject, live, upvalue, name = note
        values, count = list(map(reader.named, live[:_MOST_VALUES])), len(live)
        if kind is EventKind.COLLECTION:
            values, self._freed = sorted(self._freed, key=lambda one: one.id or 0), []
            count = len(values)
        elif kind is EventKind.CALL and how is None:
            how, name = _how_called()
        if upvalue is not None:
            name = name or upvalue_name(upvalue)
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


def _how_called() -> tuple[How | None, str]:
    """Nothing, for a call that the source spells out."""
    frame = frames.innermost()
    how, name = names.called_as(frame) or ("", "")  # as `debug.getinfo` gives them
    if how == "metamethod":
        return How.METAMETHOD, "__" + name.removeprefix("__")
    if frame.called_by_machine is frames.CALLS_HANDLER:
        return How.HANDLER, ""
    return {"for iterator": How.FOR_LOOP, "hook": How.HOOK}.get(how), ""


def _listing(chunk_name: str, text: str, visited: Sequence[int]) -> Listing:
    lines = NEWLINE.split(text)
    numbers: Iterable[int] = range(1, len(lines) + 1)
    if len(lines) > _WHOLE_SOURCE_LINES:
        near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        numbers = sorted({line + by for line in visited for by in near}.intersection(numbers))
    shown = [
        (number, shorten(to_text(lines[number - 1]).expandtabs(4).rstrip(), _LONGEST_LINE))
        for number in numbers
    ]
    filled = [place for place, (_, line) in enumerate(shown) if line] or [0, -1]
    return Listing(to_text(short_source(chunk_name)), tuple(shown[filled[0] : filled[-1] + 1]))
