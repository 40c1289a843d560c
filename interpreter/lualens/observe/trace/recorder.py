"""Recording a run, as one of the machine's listeners.

It is told of each instruction just before it runs, so it learns what one did when the next
is announced. What happened is noted, and the notes are cut into steps:

- at the end of a line;
- at once after an event that has a picture of its own, such as a call or an upvalue closing;
- a little later for a closure that is made or an upvalue that is written: before the next
  instruction that could be an event itself. So `t.f = function() end` is one step, with `f` in `t`.

It only looks. It calls no Lua code and makes no Lua object, and the collector cannot see what it
holds.
"""

from collections.abc import Callable, Sequence
from typing import Final

from lualens.compiler.bytecode import Op, Prototype
from lualens.compiler.loops import LOOP_STATE
from lualens.gc.heap import State
from lualens.observe.reachability import is_drawn, is_users
from lualens.observe.stacks import History
from lualens.observe.trace.calls import Call, Point, Points
from lualens.observe.trace.events import EventKind, How, Recording
from lualens.observe.trace.folding import Likeness
from lualens.observe.trace.notes import AFTER, BEFORE, Notes, comparison
from lualens.observe.trace.steps import Note, Options, Position, StepWriter
from lualens.scalars import TRUE, Value
from lualens.vm import frames, protection
from lualens.vm.errors import LuaError
from lualens.vm.events import Cycle, Listener
from lualens.vm.execution.stepping import Activation
from lualens.vm.functions import Closure
from lualens.vm.interrupts import uninterruptible
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import RETURN, Upvalue

# Watching makes a program many times slower. After this many steps, the rest runs unwatched.
MAX_STEPS: Final = 1_200_000


class Recorder(Listener):
    follows_instructions = True

    def __init__(
        self, vm: State, chunk_name: str, source: str, options: Options, line: Callable[[], int]
    ) -> None:
        """Of the cell with that name and source, which is a Lua string.

        `line` tells where in the cell the host is, when it runs the collector.
        """
        self._vm = vm
        self._chunk_name = chunk_name
        self._host_line = line
        self._by_instruction = options.instructions
        self._writer = StepWriter(vm, chunk_name, source, options)
        self._folder = self._writer.folder
        self.wrote = self._writer.wrote
        self._notes = Notes(vm, self._writer)
        self._stacks: dict[Thread, list[Call]] = {}
        self._call: Call | None = None  # the Lua function that ran last
        self._cell: Call | None = None
        self._points: dict[Prototype, Points] = {}
        self._births = 0
        self._has_run = False  # something has, since the last step
        self._has_returned = False
        self._last_return = 0  # the number of the last step that went back to a caller
        self._closing: set[Thread] = set()  # resumed only to close their variables

    def begin(self) -> None:
        self._notes.pending.append(Note(EventKind.START))
        self._cut()
        self._vm.add_listener(self)

    @uninterruptible
    def stop(self) -> None:
        self._vm.remove_listener(self)

    def finish(self, failure: str) -> Recording:
        """Call `stop` first. `failure` says why the run ended early, if it did."""
        self._call = self._cell = None
        self._stacks.clear()
        self._write([*self._notes.pending, Note(EventKind.END, cause=failure)], (), 0, 0, None)
        return self._writer.recording()

    # Cutting steps.

    def _cut(self, next_line: int = 0, next_pc: int = -1, error: LuaError | None = None) -> None:
        call, cell, notes = self._call, self._cell, self._notes
        if notes.sizes:
            notes.note_rehashes()
        if noted := notes.pending:
            notes.pending, notes.is_urgent = [], False
        else:
            noted = call.point.if_uneventful if call else [Note(EventKind.LINE)]
        self._has_run = False
        traits: list[object] = [call and call.point, cell and cell.point]
        for note in noted:
            traits += note.kind, note.how, note.cause
        if self._folder.wants(likeness := tuple(traits)):
            self._write(noted, likeness, next_line, next_pc, error)
        elif self._folder.count >= MAX_STEPS:
            self._folder.is_complete = False
            self.stop()
        self._writer.own_size = 0

    @uninterruptible
    def _write(
        self,
        notes: list[Note],
        likeness: Likeness,
        next_line: int,
        next_pc: int,
        error: LuaError | None,
    ) -> None:
        position = Position()
        if notes[0].kind is EventKind.COLLECTOR:
            position = Position(None, (self._host_line(),) * 2)
        elif call := self._call:
            made = (one.subject.prototype for one in notes if one.kind is EventKind.CLOSURE)
            lines = call.line, max([call.line, *(one.last_line_defined for one in made)])
            position = Position(call.prototype, lines, next_line, call.point.pc, next_pc)
            if notes[0].how is How.TEST:
                notes = [comparison(call, next_pc) or notes[0]]
        histories: dict[object, History] = {
            call.activation: History(call.point.pc, call.births)
            for stack in self._stacks.values()
            for call in stack
        }
        self._folder.work += len(histories) // 10
        histories[None] = History(-1, self._cell.births if self._cell else {})
        self._writer.write(notes, likeness, position, histories, self._births, error)

    # Following calls.

    def _enter(self, activation: Activation, line: int) -> Call:
        prototype = activation.function.prototype
        if (points := self._points.get(prototype)) is None:
            points = self._points[prototype] = Points(prototype, BEFORE, AFTER)
        call = self._call = Call(activation, points, line)
        self._stacks.setdefault(self._vm.thread, []).append(call)
        return call

    def _return_to(self, activation: Activation) -> Call:
        """Calls above this one have ended, by returning or by an error."""
        stack = self._stacks.get(self._vm.thread, [])
        while stack and stack[-1].activation is not activation:
            stack.pop()
        if not stack:  # it began before the trace did, in a coroutine
            lines = activation.function.prototype.lines
            self._has_run = True
            return self._enter(activation, lines[max(activation.pc - 1, 0)] if lines else 0)
        self._call = stack[-1]
        return stack[-1]

    def called(self, activation: Activation, is_tail: bool) -> None:
        function = activation.function
        if type(function) is not Closure:
            self._native_called(activation)
            return
        if is_tail and (stack := self._stacks.get(self._vm.thread)):
            stack.pop()
        prototype = function.prototype
        self._has_returned = False
        if prototype.cell is not None:
            if self._notes.pending:
                self._cut()
            self._cell = self._enter(activation, 0)
            return
        arguments = self._call.arguments_to(function) if self._call else None
        if arguments is None:
            arguments = (*activation.slots[: prototype.parameter_count], *activation.varargs)
        self._enter(activation, prototype.line_defined if prototype.lines else 0)
        how = How.TAIL_CALL if is_tail else None
        self._notes.add_urgent(Note(EventKind.CALL, how, "", function, arguments))

    def _native_called(self, activation: Activation) -> None:
        notes, call, arguments = self._notes, self._call, activation.slots
        last = notes.pending[-1].kind if notes.pending else None
        if last is not None:
            self._cut()
            self._last_return = self._folder.count * (last is EventKind.CLOSE)
        if call and not call.point.is_call and last not in (EventKind.CLOSE, EventKind.FINALIZER):
            notes.note_native_metamethod(activation.function, arguments)
        notes.may_write_any(arguments)

    def returning(self, activation: Activation, results: tuple[Value, ...]) -> None:
        if type(activation.function) is not Closure:
            self._native_returning(activation)
            return
        call, notes = self._return_to(activation), self._notes
        if call.prototype.cell is None:
            notes.pending.insert(0, Note(EventKind.RETURN, None, "", activation.function, results))
        elif call.prototype.chunk_name != self._chunk_name:
            self._has_run = False  # an expression that a magic has evaluated
        elif results:
            notes.add_urgent(Note(EventKind.RESULT, values=results))
        if notes.pending or self._has_run:
            self._cut()
        stack = self._stacks[self._vm.thread]
        stack.pop()
        self._call = stack[-1] if stack else call
        self._last_return = self._folder.count
        self._has_returned = True

    def _native_returning(self, activation: Activation) -> None:
        # When it has had a step of its own, there is more to tell only if its results are used, or
        # if it may have gone on to change the table that it works on.
        has_table = type(next(iter(activation.slots), None)) is Table
        is_told = self._last_return == self._folder.count
        self._has_returned = is_told and not self._writer.own_size and not has_table
        self._has_run, self._last_return = True, 0
        if self._notes.is_urgent:
            caller = next((one for one in frames.running() if one.pc >= 0), None)
            if isinstance(caller, frames.SteppedFrame):
                self._return_to(caller.activation)
                self._cut()
                self._has_returned = True

    # Following instructions.

    def before_instruction(self, activation: Activation, starts_line: bool) -> None:
        call, notes, pc = self._call, self._notes, activation.pc
        if call is None or call.activation is not activation:
            call = self._return_to(activation)
        point, previous = call.points[pc], call.point
        if self._has_returned:
            self._has_returned = False
            self._has_run = self._by_instruction or not previous.takes_nothing
        if previous.after is not None:
            previous.after(notes, call, previous.instruction)
        if point.declared or previous.pc < 0:
            self._declare(call, point, previous)

        line = point.line if starts_line else call.line
        is_new_line = starts_line and (line != call.line or pc <= previous.pc)
        line = point.block_end or line
        if self._by_instruction:
            is_over = self._has_run or bool(notes.pending)
        elif point.is_jump and previous.closes_for_jump:
            is_over = False  # what a `break` or `goto` has closed is gone once it has jumped
        elif notes.pending:
            is_over = notes.is_urgent or is_new_line or point.may_be_event
        else:
            is_over = self._has_run and (
                is_new_line or (point.ends_statement and not previous.leads_on)
            )
        if is_over:
            self._cut(line, pc)

        call.line, call.point = line, point
        if point.is_work or self._by_instruction or (is_new_line and point.is_goto):
            self._has_run = True
            if point.before is not None:
                point.before(notes, call, point.instruction)

    def _declare(self, call: Call, point: Point, previous: Point) -> None:
        """Each time a declaration runs there is a new variable, though its slot is the same."""
        registers = point.declared
        if previous.pc < 0:
            if point.pc > call.prototype.is_vararg:
                return
            registers = [one for pc in range(point.pc + 1) for one in call.points[pc].declared]
        elif previous.pc >= point.pc and not previous.loops_back:
            return
        for register in registers:
            call.births[register] = self._births = self._births + 1

    # What the machine announces.

    def upvalue_closed(self, upvalue: Upvalue) -> None:
        cause, call = upvalue.closed_by or "", self._call
        how = How.TAIL_CALL if cause == RETURN and call and call.point.op is Op.TAILCALL else None
        self._notes.add_urgent(
            Note(EventKind.CLOSED, how, cause, values=(upvalue.value,), upvalue=upvalue)
        )

    def upvalue_set(self, upvalue: Upvalue, old_value: Value) -> None:
        values = (old_value, upvalue.value)
        self._notes.pending.append(
            Note(EventKind.WRITTEN, How.DEBUG, values=values, upvalue=upvalue)
        )

    def upvalue_joined(self, closure: Closure, position: int) -> None:
        upvalue, name = closure.upvalues[position], closure.prototype.upvalues[position].name or "?"
        self._notes.pending.append(
            Note(EventKind.JOINED, subject=closure, upvalue=upvalue, name=name)
        )

    def closing_variable(self, value: Value, error: tuple[Value, ...]) -> None:
        if self._notes.pending:
            self._cut()
        thread = self._vm.thread
        name = self._notes.closing_names.pop((thread.id, len(thread.to_close)), "")
        how = How.FOR_LOOP if name == LOOP_STATE else None
        self._notes.add_urgent(Note(EventKind.CLOSE, how, subject=value, values=error, name=name))

    def caught(self, error: LuaError, is_protected: bool) -> None:
        catcher = (frames.innermost().function,) if is_protected else ()
        value = protection.thrown_value(self._vm, error)
        stack = self._stacks.get(self._vm.thread)
        if stack and self._call not in stack:  # `coroutine.wrap` raises it again, in its caller
            self._call = stack[-1]
        self._notes.add_urgent(Note(EventKind.ERROR, subject=value, values=catcher))
        self._cut(error=error)

    def resumed(self, thread: Thread, arguments: tuple[Value, ...], is_closing: bool) -> None:
        """The stacks have not been switched yet, so the step must wait."""
        if is_closing:
            self._closing.add(thread)
        how = How.CLOSE if is_closing else None if thread.body is None else How.START
        self._notes.add_urgent(Note(EventKind.RESUME, how, subject=thread, values=arguments))

    def left(self, thread: Thread, outcome: tuple[Value, ...]) -> None:
        if not outcome:  # an interrupt is passing through
            return
        how = How.ERROR if outcome[0] is not TRUE else How.END if thread.status == "dead" else None
        if thread in self._closing:
            self._closing.remove(thread)
            how = How.CLOSE
        self._notes.add_urgent(Note(EventKind.YIELD, how, subject=thread, values=outcome[1:]))
        self._cut()
        self._last_return = self._folder.count
        if thread.status == "dead":
            self._stacks.pop(thread, None)

    def marked_for_finalization(self, subject: Collectable) -> None:
        if type(subject) is Table:
            self._notes.pending.append(Note(EventKind.MARKED, subject=subject))

    def collector_stepped(
        self, kind: str, subject: Collectable | None, found: Sequence[Collectable]
    ) -> None:
        vm, self._call = self._vm, None
        if subject is None or is_drawn(vm, subject):
            turned = tuple(one for one in found if is_users(vm, one))
            self._notes.pending.insert(0, Note(EventKind.COLLECTOR, None, kind, subject, turned))
            self._cut()

    def weak_entry_cleared(self, table: Table, key: Value, value: Value, key_is_dead: bool) -> None:
        self._writer.watch(table, (key, value))

    def freed(self, objects: Sequence[Collectable], size: int) -> None:
        self._writer.freed(objects)

    def collected(self, cycle: Cycle) -> None:
        self._notes.add_urgent(Note(EventKind.COLLECTION, cause=cycle.kind))
        if queue := self._vm.heap.finalizers.queue:
            self._notes.add_urgent(Note(EventKind.QUEUED, values=tuple(queue)))

    def finalizing(self, subject: Collectable) -> None:
        if self._notes.pending:
            self._cut()
        self._notes.add_urgent(Note(EventKind.FINALIZER, subject=subject))
