"""Reading a thread's stack.

A running Lua function is a running Python function, and Python's frame is its frame: registers are
Python locals, except captured ones, which are slots of a list that upvalues can point into. Nothing
is pushed or saved for a call, which is what makes calls fast. Whoever needs to look (the collector,
an error, the debug library, a picture) gets `Frame`s from here.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any, Final, Protocol, TypeAlias

from lualens.compiler.bytecode import LocalVariable, Op, Prototype
from lualens.numbers import wrap
from lualens.scalars import Value, is_truthy
from lualens.syntax.errors import short_source
from lualens.vm.functions import ABSENT, NATIVE_CODE, Closure, as_values
from lualens.vm.generated_names import (
    ACTIVATION,
    CLEARED,
    OPEN_RESULTS,
    SLOTS,
    TO_CLOSE,
    TRANSLATION,
    VARARGS,
)
from lualens.vm.objects import Collectable

if TYPE_CHECKING:
    from lualens.vm.execution.stepping import Activation
    from lualens.vm.execution.translation import Translation
    from lualens.vm.interrupts import Function
    from lualens.vm.machine import Machine
    from lualens.vm.memory import Memory
    from lualens.vm.thread import Thread

# Since Python 3.14, what a write to `f_locals` replaces stays in memory until the frame ends.
KEEPS_REPLACED_LOCALS: Final = sys.version_info >= (3, 14)

# A Python frame, or its entry in a traceback, which alone knows where the error passed.
_Place: TypeAlias = FrameType | TracebackType

# What a function of the machine means to someone reading the stack.
STEPS: Final = "steps"
RUNS_TAIL_CALLS: Final = "tail call"
CALLS_HOOK: Final = "hook"
CALLS_FINALIZER: Final = "__gc"
CALLS_HANDLER: Final = "handler"
CALLS_OBJECT: Final = "__call"
SPREADS: Final = "spreads"
# The roles that come with a local variable, and what it must hold.
_DETAILS: Final = {
    STEPS: "the activation that it runs",
    CALLS_HANDLER: "the error, whose frames still count as running",
    CALLS_OBJECT: "how many extra arguments it has put first",
    SPREADS: "the long list of arguments that it passes",
}
_ROLES: dict[int, tuple[str, str]] = {}  # the role and the local's name, by the id of the code


class _Decorator(Protocol):
    def __call__(self, function: Function, /) -> Function: ...


def role(name: str, local: str = "") -> _Decorator:
    """Declare a function's role. Naming a local that it does not have fails at import."""

    def register(function: Function) -> Function:
        code = function.__code__
        if name in _DETAILS and local not in code.co_varnames:
            raise TypeError(f"{code.co_name} has no local {local!r} for {_DETAILS[name]}")
        _ROLES[id(code)] = name, local
        return function

    return register


class Frame:
    """One call in progress. It is true only until the thread runs on."""

    function: Value
    prototype: Prototype | None = None  # None for a native
    pc = -1  # of the instruction in progress; -1 in a native
    caller: Frame | None = None
    is_tail_call = False
    called_by_machine: str | None = None  # CALLS_HOOK, CALLS_FINALIZER or CALLS_HANDLER
    extra_arguments = 0
    transfer = (0, 0)  # in a call or return hook: the first value moved, and how many

    @property
    def line(self) -> int:
        prototype = self.prototype
        return prototype.lines[self.pc] if prototype is not None and prototype.lines else -1

    @property
    def position(self) -> str:
        """`chunk:line: ` for a message, if the line is known."""
        prototype = self.prototype
        if prototype is None or not prototype.lines:
            return ""
        return f"{short_source(prototype.chunk_name)}:{prototype.lines[self.pc]}: "

    @property
    def identity(self) -> object:
        """The same for as long as the call lasts, and for no other call."""
        raise NotImplementedError

    def registers(self) -> list[Value]:
        raise NotImplementedError

    def set_register(self, register: int, value: Value) -> None:
        raise NotImplementedError

    def expose(self, register: int) -> Value:
        """A register's value for the debug library, which may do anything with it."""
        return self.registers()[register]

    def registers_to_close(self) -> list[int]:
        """Those of the pending `<close>` variables, lowest first."""
        return []

    def slots(self) -> list[Value] | None:
        """The list that this frame's open upvalues point into."""
        return None

    def varargs(self) -> tuple[Value, ...]:
        return ()

    def set_varargs(self, values: tuple[Value, ...]) -> None:
        raise NotImplementedError

    def open_results(self) -> tuple[Value, ...]:
        """The values of a call or `...` that the next instruction takes all of."""
        return ()

    def active_locals(self) -> list[LocalVariable]:
        prototype, pc = self.prototype, self.pc
        if prototype is None:
            return []
        return [local for local in prototype.locals if local.start_pc <= pc < local.end_pc]

    def top(self) -> int:
        """How many registers are in use. Above a call or a new object, none is."""
        prototype = self.prototype
        if prototype is None:
            return len(self.registers())
        instruction = prototype.code[self.pc]
        op = instruction.op
        if op is Op.CALL or op is Op.NEWTABLE or op is Op.CLOSURE or op is Op.TAILCALL:
            return instruction.a
        if op is Op.TFORCALL:
            return instruction.a + 4
        if op is Op.CONCAT:
            return instruction.a + instruction.b
        return prototype.parameter_count if op is Op.VARARGPREP else prototype.register_count

    def slot_count(self) -> int:
        """What it takes of real Lua's stack. A vararg function is copied above its arguments."""
        prototype = self.prototype
        if prototype is None:
            return 1 + self.top()
        copy = len(self.varargs()) + prototype.parameter_count + 1 if prototype.is_vararg else 0
        return 1 + self.top() + copy

    def live_values(self) -> list[Value]:
        """What this frame keeps alive."""
        return [
            self.function,
            *self.registers()[: self.top()],
            *self.varargs(),
            *self.pending_values(),
        ]

    def leftovers(self) -> list[Value]:
        """What the registers above `top` still hold."""
        return [] if self.prototype is None else self.registers()[self.top() :]

    def clear_unused(self, register: int) -> None:
        self.set_register(register, None)

    def pending_values(self) -> tuple[Value, ...]:
        """The open results, if the instruction in progress still needs them."""
        prototype = self.prototype
        if prototype is None:
            return ()
        instruction = prototype.code[self.pc]
        takes_all = instruction.op in (Op.RETURN, Op.SETLIST) and instruction.b == 0
        return self.open_results() if takes_all else ()


class _PythonFrame(Frame):
    """Python gathers a frame's locals at some cost, so that waits until they are needed."""

    _python: FrameType
    _gathered: Mapping[str, Any] | None = None

    @property
    def _locals(self) -> Mapping[str, Any]:
        if self._gathered is None:
            self._gathered = self._python.f_locals
        return self._gathered

    @property
    def identity(self) -> object:
        return self._python

    @property
    def function(self) -> Value:
        return self._locals[self._python.f_code.co_varnames[0]]


class TranslatedFrame(_PythonFrame):
    def __init__(self, python: FrameType, translation: Translation, pc: int) -> None:
        self._python = python
        self._translation = translation
        self.prototype = translation.prototype
        self.pc = pc

    @property
    def identity(self) -> object:
        is_loop = self._translation.entry.is_loop
        return self._locals[ACTIVATION].identity if is_loop else self._python

    def registers(self) -> list[Value]:
        values = list(map(self._locals.get, self._translation.register_names))
        if self._translation.has_unwrapped:
            values = [wrap(value) if type(value) is int else value for value in values]
        if KEEPS_REPLACED_LOCALS and (cleared := self._locals.get(CLEARED)):
            for place, dead_id in cleared.items():
                if isinstance(values[place], Collectable) and values[place].id == dead_id:
                    values[place] = None
        if in_slots := self._translation.in_slots[self.pc]:
            slots, base = self._locals.get(SLOTS, ()), self._translation.base
            values[:0] = slots[:base] or [None] * base
            for register, value in enumerate(slots[base:], base):
                if in_slots >> register & 1:
                    values[register] = value
        return values

    def set_register(self, register: int, value: Value) -> None:
        # The translation tells which variables are pending by their values.
        if register in self._translation.to_close[self.pc]:
            self._python.f_locals[TO_CLOSE] = self.registers_to_close()
            self.function.routine.deoptimize()
        self._store(register, value)
        if not self._translation.in_slots[self.pc] >> register & 1:
            # It may rely on the type that this register had.
            self.function.routine.deoptimize()

    def expose(self, register: int) -> Value:
        if register in self._translation.new_tables.get(self.pc, ()):
            self.function.routine.deoptimize()  # it relies on being the only user
        return super().expose(register)

    def registers_to_close(self) -> list[int]:
        if TO_CLOSE in self._locals:
            return list(self._locals[TO_CLOSE])
        registers = self.registers()
        return [one for one in self._translation.to_close[self.pc] if is_truthy(registers[one])]

    def clear_unused(self, register: int) -> None:
        if not KEEPS_REPLACED_LOCALS or self._translation.in_slots[self.pc] >> register & 1:
            self._store(register, None)
        elif isinstance(dead := self.registers()[register], Collectable):
            cleared = self._python.f_locals.setdefault(CLEARED, {})
            cleared[register - self._translation.base] = dead.id

    def _store(self, register: int, value: Value) -> None:
        if self._translation.in_slots[self.pc] >> register & 1:
            self._locals[SLOTS][register] = value
        else:
            name = self._translation.register_names[register - self._translation.base]
            self._translation.set_local(self._python, name, value)

    def slots(self) -> list[Value] | None:
        return self._locals.get(SLOTS)

    def varargs(self) -> tuple[Value, ...]:
        return self._locals.get(VARARGS) or ()

    def set_varargs(self, values: tuple[Value, ...]) -> None:
        self._translation.set_local(self._python, VARARGS, values)

    def open_results(self) -> tuple[Value, ...]:
        return as_values(self._locals.get(OPEN_RESULTS, ()))


class SteppedFrame(Frame):
    def __init__(self, activation: Activation) -> None:
        self.activation = activation
        self.function = activation.function
        self.prototype = self.function.prototype if type(self.function) is Closure else None
        self.pc = activation.pc
        self.transfer = activation.transfer

    @property
    def identity(self) -> object:
        return self.activation.identity

    def registers(self) -> list[Value]:
        return self.activation.slots

    def set_register(self, register: int, value: Value) -> None:
        self.activation.slots[register] = value

    def registers_to_close(self) -> list[int]:
        return self.activation.to_close

    def slots(self) -> list[Value] | None:
        return self.activation.slots

    def varargs(self) -> tuple[Value, ...]:
        return self.activation.varargs

    def set_varargs(self, values: tuple[Value, ...]) -> None:
        self.activation.varargs = values

    def open_results(self) -> tuple[Value, ...]:
        return as_values(self.activation.rest)

    def top(self) -> int:
        return len(self.activation.slots) if self.activation.is_paused else super().top()

    def pending_values(self) -> tuple[Value, ...]:
        return self.open_results() if self.activation.is_paused else super().pending_values()


class NativeFrame(_PythonFrame):
    def __init__(self, python: FrameType) -> None:
        self._python = python
        self._code = python.f_code

    def registers(self) -> list[Value]:
        """The arguments."""
        if not NATIVE_CODE[id(self._code)]:
            return []
        names = self._code.co_varnames[1 : self._code.co_argcount + 1]
        *fixed, others = map(self._locals.get, names)
        return [*(value for value in fixed if value is not ABSENT), *as_values(others)]

    def set_register(self, register: int, value: Value) -> None:
        """A native has read its arguments already."""

    def live_values(self) -> list[Value]:
        values = [self.function]
        if NATIVE_CODE[id(self._code)]:
            for value in self._locals.values():
                values += value if type(value) in (list, tuple) else (value,)
        return values


def _outwards(python: FrameType | None) -> Iterator[FrameType]:
    while python is not None:
        yield python
        python = python.f_back


def _unwound(traceback: TracebackType | None) -> Iterator[TracebackType]:
    """The frames that an exception has left, innermost first. They keep their locals."""
    passed = []
    while traceback is not None:
        passed.append(traceback)
        traceback = traceback.tb_next
    return reversed(passed)


def _frame_of(place: _Place) -> FrameType:
    return place.tb_frame if isinstance(place, TracebackType) else place


def _read(stack: Iterator[_Place]) -> Iterator[Frame]:
    """Pick out Lua's frames. Each is held back until its caller is known."""
    callee: Frame | None = None
    while (place := next(stack, None)) is not None:
        frame: Frame
        python = _frame_of(place)
        code = python.f_code
        if (translation := python.f_globals.get(TRANSLATION)) is not None:
            pc = translation.pc_of(place)
            if pc < 0:
                continue  # it has handed over to a stepped frame
            frame = TranslatedFrame(python, translation, pc)
        elif id(code) in NATIVE_CODE:
            frame = NativeFrame(python)
        elif (declared := _ROLES.get(id(code))) is None:
            continue
        elif declared[0] is STEPS:
            activation = python.f_locals[declared[1]]
            if activation.pc < 0 and not activation.is_paused:
                continue  # a watched native or a translated loop has a frame of its own
            frame = SteppedFrame(activation)
        else:
            meaning, local = declared
            if meaning is CALLS_HANDLER:
                unwound = _unwound(python.f_locals[local].__traceback__)
                stack = chain(unwound, stack)
            if callee is None or meaning is SPREADS:
                continue
            if meaning is RUNS_TAIL_CALLS:
                callee.is_tail_call = True
            elif meaning is CALLS_OBJECT:
                callee.extra_arguments += python.f_locals.get(local, 0)
            else:
                callee.called_by_machine = meaning
            continue
        if callee is not None:
            if callee.pc >= 0 and not callee.called_by_machine and _is_tail_calling(frame):
                callee.is_tail_call = True
                continue
            callee.caller = frame
            yield callee
        callee = frame
    if callee is not None:
        yield callee


def _is_tail_calling(frame: Frame) -> bool:
    return frame.prototype is not None and frame.prototype.code[frame.pc].op is Op.TAILCALL


def running() -> Iterator[Frame]:
    """The running thread's frames, innermost first."""
    return _read(_outwards(sys._getframe(1)))


def of_error(error: BaseException) -> Iterator[Frame]:
    """The frames between where `error` was raised and where it was caught."""
    return _read(_unwound(error.__traceback__))


def of_thread(vm: Machine, thread: Thread) -> Iterator[Frame]:
    """A thread's frames, innermost first."""
    return running() if thread is vm.thread else _read(_at_rest(vm, thread))


def _at_rest(vm: Machine, thread: Thread) -> Iterator[_Place]:
    if thread.failure is not None:
        return _unwound(thread.failure.__traceback__)
    if thread.runner is None or vm.runners is None:
        return iter(())
    return _outwards(vm.runners.top_frame(thread.runner))


def python_frames(vm: Machine, thread: Thread) -> Iterator[FrameType]:
    """All that a thread's stack consists of, the machine's own functions too."""
    places = _outwards(sys._getframe(1)) if thread is vm.thread else _at_rest(vm, thread)
    for python in map(_frame_of, places):
        if python is vm.entry_frame:
            return
        yield python
        if (declared := _ROLES.get(id(python.f_code))) and declared[0] is CALLS_HANDLER:
            yield from map(_frame_of, _unwound(python.f_locals[declared[1]].__traceback__))


def python_load(vm: Machine, thread: Thread) -> tuple[int, int]:
    """How many Python frames a thread has, and how many values in long lists of arguments."""
    count = values = 0
    for python in python_frames(vm, thread):
        count += 1
        if (declared := _ROLES.get(id(python.f_code))) and declared[0] is SPREADS:
            values += len(python.f_locals[declared[1]])
    return count, values


def innermost() -> Frame:
    return next(running())


def heap_of(frame: Frame | None) -> Memory | None:
    """For code that seldom needs the heap, and is not handed it."""
    if frame is None:
        return None
    function = frame.function
    heap: Memory = (function if frame.prototype is None else function.routine).vm.heap
    return heap


def charged(message: str, frame: Frame | None) -> str:
    """A message of this frame's is a new string like any other: a program can keep it."""
    heap = heap_of(frame)
    return message if heap is None else heap.new_string(message)


def position_at_level(level: int) -> str:
    """Level 0 is the running function, level 1 its caller."""
    if level == 1:  # the usual case; a frame knows its caller before the caller's caller is read
        frame = next(running(), None)
        frame = frame and frame.caller
    else:
        frame = next(islice(running(), level, None), None)
    return "" if frame is None else frame.position


def with_bases(
    vm: Machine, thread: Thread, error: BaseException | None = None
) -> list[tuple[Frame, int]]:
    """The frames, outermost first, each with the stack slot of its register 0.

    As in real Lua, a called function sits in the caller's first free slot, with its registers
    above it. A cell's main function shares the notebook's frame, which starts at slot 0.
    The frames that `error` has just left go on top.
    """
    placed = []
    free = vm.notebook.top if thread is vm.main_thread else 0
    for frame in reversed([*(() if error is None else of_error(error)), *of_thread(vm, thread)]):
        prototype = frame.prototype
        base = 0 if prototype is not None and prototype.cell is not None else free + 1
        placed.append((frame, base))
        free = base + frame.top()
    return placed


def values_outside_frames(vm: Machine, thread: Thread) -> list[Value]:
    """What a thread keeps alive apart from its frames and open upvalues."""
    values = [thread.body, *thread.held, *thread.to_close]
    if thread.failure is not None:
        values.append(thread.failure.value)
    if thread is vm.main_thread:
        values += vm.notebook.slots[: vm.notebook.top]
    return values
