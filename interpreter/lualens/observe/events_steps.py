"""Turning what was noted since the last step into a step.

Notes are cheap, and hold live values. Most of a long run's are only counted; those of a step that
is kept become events, with a moment to go with them.
"""

from collections.abc import Hashable, Mapping
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Prototype
from lualens.observe.events import Event, Kind, Shown, Source, Step
from lualens.observe.events_folding import PRINTED_KEPT, Folder, Likeness
from lualens.observe.events_moment import History, read_moment
from lualens.observe.events_viewer import Viewer
from lualens.observe.naming import upvalue_name
from lualens.scalars import Value, to_text
from lualens.syntax.errors import short_source
from lualens.vm import frames, names
from lualens.vm.errors import LuaError
from lualens.vm.execution.stepping import Activation
from lualens.vm.upvalues import Upvalue

MOST_VALUES: Final = 8
MOST_EVENTS: Final = 40


class Note(NamedTuple):
    """An `Event` whose values are still alive."""

    kind: Kind
    reason: str = ""
    subject: Value = None
    values: tuple[Value, ...] = ()
    upvalue: Upvalue | None = None
    name: str = ""


class Position(NamedTuple):
    prototype: Prototype | None = None
    lines: tuple[int, int] = (0, 0)
    next_line: int = 0


class StepWriter:
    def __init__(self, viewer: Viewer, budget: int) -> None:
        self.folder = Folder(budget)
        self._viewer = viewer
        self._printed = b""
        self._printed_size = 0
        self.own_size = 0  # printed since the last step, kept or not
        self._seen: dict[int, Shown] = {}  # the objects that have been in a picture

    def wrote(self, _stream: str, data: bytes) -> None:
        self._printed = (self._printed + data[-PRINTED_KEPT:])[-PRINTED_KEPT:]
        self._printed_size += len(data)
        self.own_size += len(data)

    @staticmethod
    def likeness(place: Hashable, notes: list[Note]) -> Likeness:
        return place, tuple([note[:2] for note in notes])

    def write(
        self,
        notes: list[Note],
        likeness: Likeness,
        position: Position,
        histories: Mapping[Activation | None, History],
        newest_birth: int,
        error: LuaError | None,
    ) -> None:
        viewer = self._viewer
        if len(notes) > MOST_EVENTS:  # such as an error that closes a thousand upvalues
            notes = [*notes[: MOST_EVENTS - 1], notes[-1]]
        events = [self._event(note) for note in notes]
        subjects = [
            one
            for note in notes[:MOST_VALUES]
            for one in (note.subject, note.upvalue, *note.values[:MOST_VALUES])
        ]
        moment = read_moment(viewer, subjects, histories, newest_birth, error)
        for kind, states in (
            ("closure", moment.closures),
            ("upvalue", moment.upvalues),
            ("table", moment.tables),
            ("coroutine", moment.stacks[1:]),
        ):
            self._seen.update((one.id, Shown(f"{kind} #{one.id}", one.id)) for one in states)
        prototype, lines, next_line = position
        source = None
        if prototype is not None:
            source = Source(to_text(short_source(prototype.chunk_name)), prototype.chunk_text)
        printed = self._printed, self._printed_size, self.own_size
        step = Step(tuple(events), moment, source, lines, next_line, *printed)
        self._printed, self._printed_size = b"", 0
        self.folder.work += viewer.frames_read
        viewer.frames_read = 0
        self.folder.keep(step, likeness)

    def _event(self, note: Note) -> Event:
        show, upvalue = self._viewer.show, note.upvalue
        values = [show(one) for one in note.values[:MOST_VALUES]]
        count = len(note.values)
        reason = note.reason
        if note.kind is Kind.COLLECTION:
            values = self._freed()
            count = len(values)
        elif note.kind is Kind.CALL:
            reason = reason or _how_called()
        return Event(
            note.kind,
            note.name or ("" if upvalue is None else upvalue_name(upvalue)),
            0 if upvalue is None else upvalue.id,
            reason,
            show(note.subject),
            tuple(values[:MOST_VALUES]),
            max(count - MOST_VALUES, 0),
        )

    def _freed(self) -> list[Shown]:
        alive = {one.id for one in self._viewer.vm.heap.objects()}
        self.folder.work += len(alive) // 10
        return [self._seen.pop(id_) for id_ in sorted(self._seen.keys() - alive)]


def _how_called() -> str:
    """Such as "for iterator" or "__index". Nothing, for a call that the source spells out."""
    frame = next(frames.running(), None)
    how, name = (frame and names.called_as(frame)) or ("", "")
    if how == "metamethod":
        return "__" + name.removeprefix("__")
    if frame is not None and frame.called_by_machine is frames.CALLS_HANDLER:
        return "handler"
    return how if how in ("for iterator", "hook") else ""
