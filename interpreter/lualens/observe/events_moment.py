"""Reading one picture's worth of the machine, in time that does not grow with the heap.

A snapshot describes everything, once a cell. A trace looks hundreds of times, so it starts from
what the step is about, then from the stack, innermost frame first, and stops when the picture is
full. Variables and globals from earlier cells are left out unless the cell has to do with them.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Final, NamedTuple

from lualens.observe.events import (
    NOTEBOOK,
    Call,
    ClosureState,
    Moment,
    Shown,
    Slot,
    Stack,
    TableState,
    UpvalueState,
)
from lualens.observe.events_slots import TEMPORARY, Register, registers_in_use, vacated_registers
from lualens.observe.events_viewer import Viewer, is_made_by_user
from lualens.observe.naming import upvalue_name
from lualens.scalars import Value, is_truthy, to_text
from lualens.vm import frames
from lualens.vm.errors import LuaError
from lualens.vm.execution.stepping import Activation
from lualens.vm.functions import Closure, Native, NativeClosure
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

MOST: Final[dict[type, int]] = {Closure: 10, Table: 6, Thread: 4, Upvalue: 14}
MOST_FIELDS: Final = 6
MOST_UPVALUES: Final = 6  # of one closure, and of one open list
MOST_GLOBALS: Final = 8
MOST_SLOTS: Final = 14
OUTER_FRAMES: Final = 2
INNER_FRAMES: Final = 4


class History(NamedTuple):
    """What the recorder knows about a frame that the frame does not."""

    previous_pc: int
    births: Mapping[int, int]  # by register


def read_moment(
    viewer: Viewer,
    subjects: Iterable[Value],
    histories: Mapping[Activation | None, History],
    newest_birth: int,
    error: LuaError | None,
) -> Moment:
    """`histories[None]` is for the notebook's frame while no cell runs in it."""
    return _Reading(viewer, histories, error).read(subjects, newest_birth)


class _Frame(NamedTuple):
    """A frame with its live values, before it is known which of them the picture has room for."""

    function: Value  # None for the notebook
    line: str
    base: int
    values: Sequence[Value]
    registers: list[Register]
    births: Mapping[int, int]
    varargs: tuple[Value, ...] = ()
    inherited: int = 0  # the registers below this are from earlier cells
    hidden_callers: int = 0


class _Reading:
    def __init__(
        self, viewer: Viewer, histories: Mapping[Activation | None, History], error: LuaError | None
    ) -> None:
        self.viewer = viewer
        self.vm = viewer.vm
        self.show = viewer.show
        self.histories = histories
        self.error = error
        self.found: dict[type, dict[Value, None]] = {kind: {} for kind in MOST}
        self.waiting: deque[Value] = deque()
        self.is_partial = False
        self.frames: dict[Thread, list[_Frame]] = {}
        self.bases: dict[int, int] = {}  # by the id of a frame's list of slots
        self.names: dict[int, str] = {}

    def read(self, subjects: Iterable[Value], newest_birth: int) -> Moment:
        vm = self.vm
        globals_, _ = self._entries(vm.globals)
        self._add(vm.main_thread)
        for roots in ([vm.thread, *subjects], [value for _, value in globals_]):
            for root in roots:
                self._add(root)
            while self.waiting:
                self._follow(self.waiting.popleft())
        self._name_objects(globals_)
        closures, tables, threads, upvalues = (
            sorted(self.found[kind], key=lambda one: one.id) for kind in MOST
        )
        return Moment(
            tuple(map(self._stack, threads)),
            tuple(map(self._closure, closures)),
            tuple(map(self._upvalue, upvalues)),
            tuple(map(self._table, tables)),
            self._table(vm.globals),
            self.is_partial,
            next(vm.heap.newest_first()).id,
            newest_birth,
        )

    def _entries(self, table: Table) -> tuple[list[tuple[Value, Value]], bool]:
        """The first few and the one assigned last, and whether there are others."""
        pairs, most = table.items(), MOST_FIELDS
        if table is self.vm.globals:
            most = MOST_GLOBALS
            pairs = (
                (name, value)
                for name, value in pairs
                if name in self.viewer.mentioned
                and (is_made_by_user(value) or not hasattr(value, "id"))
            )
            self.viewer.frames_read += len(table.hash) // 10
        entries = list(islice(pairs, most + 1))
        if len(entries) <= most:
            return entries, False
        del entries[most:]
        key = self.viewer.latest_keys.get(table)
        if (value := table.get(key)) is not None and all(key != shown for shown, _ in entries):
            entries[-1] = key, value
        return entries, True

    # Finding what to show.

    def _add(self, value: Value) -> None:
        if type(value) is NativeClosure:  # `coroutine.wrap` keeps its coroutine here
            value = next((one for one in value.upvalues if type(one) is Thread), None)
        kind = type(value)
        if kind not in MOST or value in self.found[kind]:
            return
        if value.id <= 0 and value is not self.vm.main_thread:
            return
        if len(self.found[kind]) == MOST[kind]:
            self.is_partial = True
            return
        self.found[kind][value] = None
        if kind is Closure:  # at once, so that the closures that matter most have their upvalues
            for upvalue, _ in self._upvalues_of(value)[:MOST_UPVALUES]:
                self._add(upvalue)
        else:
            self.waiting.append(value)

    def _follow(self, holder: Value) -> None:
        if type(holder) is Table:
            for key, value in self._entries(holder)[0]:
                self._add(key)
                self._add(value)
            self._add(holder.meta)
        elif type(holder) is Upvalue:
            self._add(holder.value)
            if holder.closed_by is None and holder.store is not self.vm.notebook.slots:
                self._add(self._owner(holder))
        else:
            self._add(holder.body)
            self.frames[holder] = self._frames_of(holder)
            for frame in reversed(self.frames[holder]):
                self._add(frame.function)
                for register in reversed(frame.registers):
                    if self._concerns_cell(frame, register):
                        self._add(frame.values[register.number])
                for value in frame.varargs[:MOST_FIELDS]:
                    self._add(value)
            for upvalue in holder.open_upvalues[-MOST_UPVALUES:]:
                if upvalue.store is not self.vm.notebook.slots or self._is_mentioned(upvalue):
                    self._add(upvalue)

    def _owner(self, upvalue: Upvalue) -> Thread | None:
        if id(upvalue.store) in self.bases:
            return None
        self.viewer.frames_read += len(self.vm.heap.threads)
        return next((one for one in self.vm.heap.threads if upvalue in one.open_upvalues), None)

    def _is_mentioned(self, upvalue: Upvalue) -> bool:
        return upvalue.site is not None and upvalue.site.name in self.viewer.mentioned

    def _concerns_cell(self, frame: _Frame, register: Register) -> bool:
        return register.number >= frame.inherited or register.name in self.viewer.mentioned

    def _upvalues_of(self, closure: Closure) -> list[tuple[Upvalue, str]]:
        return [
            (upvalue, descriptor.name or "?")
            for upvalue, descriptor in zip(
                closure.upvalues, closure.prototype.upvalues, strict=False
            )
            if descriptor.name not in ("_ENV", None) or upvalue.value is not self.vm.globals
        ]

    def _frames_of(self, thread: Thread) -> list[_Frame]:
        vm = self.vm
        placed = frames.with_bases(vm, thread, self.error if thread is vm.thread else None)
        self.viewer.frames_read += len(placed)
        self.bases.update((id(frame.slots()), base) for frame, base in placed)
        hidden = len(placed) - OUTER_FRAMES - INNER_FRAMES
        if hidden > 1:
            del placed[OUTER_FRAMES:-INNER_FRAMES]
        read = [self._frame(frame, base) for frame, base in placed]
        if hidden > 1:
            read[OUTER_FRAMES] = read[OUTER_FRAMES]._replace(hidden_callers=hidden)
        if thread is vm.main_thread and not (read and read[0].function is None):
            notebook = vm.notebook
            kept = [(one.register, one.name) for one in notebook.variables()]
            registers = [Register(number, name) for number, name in kept if number is not None]
            births = self.histories[None].births
            self.bases[id(notebook.slots)] = 0
            read.insert(0, _Frame(None, "", 0, notebook.slots, registers, births, (), notebook.top))
        return read

    def _frame(self, frame: frames.Frame, base: int) -> _Frame:
        prototype = frame.prototype
        if prototype is None:
            return _Frame(frame.function, "", base, (), [], {})
        activation = frame.activation if isinstance(frame, frames.SteppedFrame) else None
        history = (activation and self.histories.get(activation)) or History(-1, {})
        values = frame.registers()
        registers = [
            one
            for one in registers_in_use(frame, history.previous_pc)
            if one.name != TEMPORARY or is_made_by_user(values[one.number])
        ]
        line = self.viewer.place(prototype, frame.line)
        if prototype.cell is None:
            return _Frame(
                frame.function, line, base, values, registers, history.births, frame.varargs()
            )
        first, vacated = prototype.cell.base, vacated_registers(self.vm, prototype)
        registers = [one for one in registers if one.number not in vacated]
        named = {one.number for one in registers}
        kept = self.vm.notebook.owners.items()
        registers += [Register(n, one.variable.name) for n, one in kept if n not in named]
        registers.sort()
        return _Frame(None, line, base, values, registers, history.births, inherited=first)

    def _name_objects(self, globals_: list[tuple[str, Value]]) -> None:
        """The first name wins: top-level variables, a function's own name, then any other."""

        def offer(name: str, value: Value) -> None:
            if is_made_by_user(value) and not name.startswith("(") and name != "_":
                self.names.setdefault(value.id, name)
                if type(value) is NativeClosure:
                    for held in value.upvalues:
                        if type(held) is Thread:
                            offer(name, held)

        notebook, *others = (frame for one in self.frames.values() for frame in one)
        for register in notebook.registers:
            offer(register.name, notebook.values[register.number])
        for name, value in globals_:
            offer(self.viewer.key_text(name), value)
        for closure in self.found[Closure]:
            offer(to_text(closure.prototype.name or "("), closure)
        for frame in others:
            for register in frame.registers:
                offer(register.name, frame.values[register.number])
        for upvalue in self.found[Upvalue]:
            offer(upvalue_name(upvalue), upvalue.value)
        for table in self.found[Table]:
            for key, value in self._entries(table)[0]:
                text, owner = self.viewer.key_text(key), self.names.get(table.id, "")
                if owner or not text.startswith("["):
                    offer(owner + "." * (owner != "" and text[0] != "[") + text, value)

    # Describing it.

    def _stack(self, thread: Thread) -> Stack:
        is_main = thread is self.vm.main_thread
        pointed_at = {(id(one.store), one.position): one for one in thread.open_upvalues}
        self.viewer.frames_read += len(pointed_at)
        listed = reversed(thread.open_upvalues[-MOST_UPVALUES:])
        return Stack(
            0 if is_main else thread.id,
            "main thread" if is_main else self.names.get(thread.id, ""),
            thread.status,
            tuple(self._call(frame, pointed_at) for frame in self.frames[thread]),
            tuple((one.id, upvalue_name(one)) for one in listed),
            len(thread.open_upvalues),
        )

    def _call(self, frame: _Frame, pointed_at: Mapping[tuple[int, int], Upvalue]) -> Call:
        drawn = self.found[Upvalue]
        # A translated frame's values are a copy, so its upvalues are found by their slot numbers.
        upvalues = {
            position: upvalue
            for (store, position), upvalue in pointed_at.items()
            if self.bases.get(store) == frame.base
        }
        wanted = [
            one
            for one in frame.registers
            if self._concerns_cell(frame, one) or upvalues.get(one.number) in drawn
        ]
        wanted.sort(key=lambda one: (upvalues.get(one.number) in drawn, one.number))
        slots = [
            Slot(
                frame.base + number,
                name,
                self.show(frame.values[number]),
                0 if name == TEMPORARY else frame.births.get(number, 0),
                upvalues[number].id if number in upvalues else 0,
                must_close and is_truthy(frame.values[number]),
            )
            for number, name, must_close in sorted(wanted[-MOST_SLOTS:])
        ]
        hidden = len(frame.registers) - len(slots)
        if frame.varargs:
            texts = [self.show(one).text for one in frame.varargs[:MOST_FIELDS]]
            more = ", …" * (len(frame.varargs) > MOST_FIELDS)
            slots.insert(0, Slot(None, "...", Shown(", ".join(texts) + more)))
        function = frame.function
        if function is None:
            name = NOTEBOOK
        elif isinstance(function, Native) and not is_made_by_user(function):
            name = self.show(function).text
        else:
            name = self._function_name(function)
        closure = function.id if type(function) is Closure else 0
        return Call(name, closure, frame.line, tuple(slots), hidden, frame.hidden_callers)

    def _function_name(self, function: Value) -> str:
        if function.id in self.names:
            return self.names[function.id]
        if type(function) is not Closure:
            return to_text(function.name)
        prototype = function.prototype
        return to_text(prototype.name or ("" if prototype.line_defined else "chunk"))

    def _closure(self, closure: Closure) -> ClosureState:
        upvalues = [(upvalue.id, name) for upvalue, name in self._upvalues_of(closure)]
        return ClosureState(
            closure.id,
            self._function_name(closure),
            self.viewer.place(closure.prototype, closure.prototype.line_defined),
            tuple(upvalues[:MOST_UPVALUES]),
            max(len(upvalues) - MOST_UPVALUES, 0),
        )

    def _upvalue(self, upvalue: Upvalue) -> UpvalueState:
        base = None if upvalue.closed_by else self.bases.get(id(upvalue.store))
        slot = None if base is None else base + upvalue.position
        value = self.show(upvalue.value)
        return UpvalueState(upvalue.id, upvalue_name(upvalue), value, upvalue.closed_by, slot)

    def _table(self, table: Table) -> TableState:
        entries, has_more = self._entries(table)
        latest = self.viewer.latest_keys.get(table)
        return TableState(
            table.id,
            self.names.get(table.id, ""),
            tuple((self.viewer.key_text(k), self.show(v)) for k, v in entries),
            has_more,
            None if table.meta is None else self.show(table.meta),
            "" if latest is None else self.viewer.key_text(latest),
        )
