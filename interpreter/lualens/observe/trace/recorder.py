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

from lualens.compiler.bytecode import Instruction, Op, Prototype
from lualens.compiler.instructions import TESTS
from lualens.compiler.loops import LOOP_STATE
from lualens.gc.heap import State
from lualens.observe.stacks import History
from lualens.observe.trace.events import EventKind, How, Recording
from lualens.observe.trace.folding import Likeness
from lualens.observe.trace.steps import Note, Position, StepWriter
from lualens.scalars import TRUE, Value, is_truthy
from lualens.vm import frames, names, protection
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

_RETURNS: Final = frozenset({Op.RETURN, Op.RETURN0, Op.RETURN1})
_ENDS_STATEMENT: Final = frozenset({Op.CLOSE, Op.JMP, Op.FORLOOP, Op.TFORCALL})
_MAY_BE_EVENT: Final = _ENDS_STATEMENT | _RETURNS | {Op.CALL, Op.TAILCALL, Op.CLOSURE, Op.SETUPVAL}
_NO_STEP_ALONE: Final = _RETURNS | {Op.CLOSE, Op.JMP, Op.KEEP}
_LOOPS_BACK: Final = frozenset({Op.FORLOOP, Op.TFORCALL})


class _Call:
    """What is remembered about one call in progress."""

    __slots__ = ("activation", "before", "births", "line", "pc", "prototype", "starts")

    def __init__(
        self, activation: Activation, prototype: Prototype, starts: dict[int, list[int]], line: int
    ) -> None:
        self.activation = activation
        self.prototype = prototype
        self.starts = starts  # the registers of the locals that come into scope at each pc
        self.line = line
        self.pc = -1  # of the last instruction that was announced
        self.before: Value = None  # what that instruction may have overwritten
        self.births: dict[int, int] = {}


class Recorder(Listener):
    follows_instructions = True

    def __init__(self, vm: State, chunk_name: str, source: str, budget: int) -> None:
        """Of the cell with that name and source, which is a Lua string."""
        self._vm = vm
        self._chunk_name = chunk_name
        self._writer = StepWriter(vm, chunk_name, source, budget)
        self.wrote = self._writer.wrote
        self._stacks: dict[Thread, list[_Call]] = {}
        self._call: _Call | None = None  # the Lua function that ran last
        self._cell: _Call | None = None
        self._starts: dict[Prototype, dict[int, list[int]]] = {}
        self._births = 0
        self._notes: list[Note] = []
        self._is_urgent = False  # the notes cannot wait for the end of the line
        self._has_run = False  # something has, since the last step
        self._has_returned = False
        self._last_return = 0  # the number of the last step that went back to a caller
        self._closing: set[Thread] = set()  # resumed only to close their variables
        self._closing_names: dict[tuple[int, int], str] = {}  # by thread and place in its list

    def begin(self) -> None:
        self._notes.append(Note(EventKind.START))
        self._cut()
        self._vm.add_listener(self)

    @uninterruptible
    def stop(self) -> None:
        self._vm.remove_listener(self)

    def finish(self, failure: str) -> Recording:
        """Call `stop` first. `failure` says why the run ended early, if it did."""
        self._call = self._cell = None
        self._stacks.clear()
        notes = [*self._notes, Note(EventKind.END, cause=failure)]
        self._write(notes, (None, ()), Position(), None)
        return self._writer.recording()

    # Cutting steps.

    def _note(self, note: Note) -> None:
        self._notes.append(note)
        self._is_urgent = True

    def _cut(self, next_line: int = 0, error: LuaError | None = None) -> None:
        call, notes, writer = self._call, self._notes, self._writer
        if not notes:
            op = call.prototype.code[call.pc].op if call and call.pc >= 0 else None
            how = How.TEST if op in TESTS else How.JUMP if op is Op.JMP else None
            notes.append(Note(EventKind.LINE, how))
        self._notes = []
        self._is_urgent = self._has_run = False
        place = call and (call.prototype, call.pc, self._cell and self._cell.pc)
        likeness = place, tuple([note[:3] for note in notes])
        if writer.folder.wants(likeness):
            position = Position()
            if call is not None:
                made = (one.subject.prototype for one in notes if one.kind is EventKind.CLOSURE)
                last = max((one.last_line_defined for one in made), default=call.line)
                position = Position(call.prototype, (call.line, max(last, call.line)), next_line)
            self._write(notes, likeness, position, error)
        elif writer.folder.count >= MAX_STEPS:
            writer.folder.is_complete = False
            self.stop()
        writer.own_size = 0

    @uninterruptible
    def _write(
        self, notes: list[Note], likeness: Likeness, position: Position, error: LuaError | None
    ) -> None:
        histories: dict[object, History] = {
            call.activation: History(call.pc, call.births)
            for stack in self._stacks.values()
            for call in stack
        }
        self._writer.folder.work += len(histories) // 10
        histories[None] = History(-1, self._cell.births if self._cell else {})
        self._writer.write(notes, likeness, position, histories, self._births, error)

    # Following calls.

    def _enter(self, activation: Activation, line: int) -> _Call:
        prototype = activation.function.prototype
        if (starts := self._starts.get(prototype)) is None:
            starts, cell = self._starts.setdefault(prototype, {}), prototype.cell
            # A declaration that runs again after an edit makes no new variable.
            again = {cell.declared[place].register for place in cell.again} if cell else ()
            for local in prototype.locals:
                if cell is None or (local.start_pc and local.register not in again):
                    starts.setdefault(local.start_pc, []).append(local.register)
        call = self._call = _Call(activation, prototype, starts, line)
        self._stacks.setdefault(self._vm.thread, []).append(call)
        return call

    def _return_to(self, activation: Activation) -> _Call:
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
            if self._notes:
                is_closing = self._notes[-1].kind is EventKind.CLOSE
                self._cut()
                self._last_return = self._writer.folder.count * is_closing
            return
        if is_tail and (stack := self._stacks.get(self._vm.thread)):
            stack.pop()
        prototype = function.prototype
        self._has_returned = False
        if prototype.cell is not None:
            if self._notes:
                self._cut()
            self._cell = self._enter(activation, 0)
            return
        self._enter(activation, prototype.line_defined if prototype.lines else 0)
        arguments = (*activation.slots[: prototype.parameter_count], *activation.varargs)
        how = How.TAIL_CALL if is_tail else None
        self._note(Note(EventKind.CALL, how, subject=function, values=arguments))

    def returning(self, activation: Activation, results: tuple[Value, ...]) -> None:
        if type(activation.function) is not Closure:
            self._native_returning(activation)
            return
        call = self._return_to(activation)
        if call.prototype.cell is None:
            self._notes.insert(
                0, Note(EventKind.RETURN, subject=activation.function, values=results)
            )
        elif call.prototype.chunk_name != self._chunk_name:
            self._has_run = False  # an expression that a magic has evaluated
        elif results:
            self._note(Note(EventKind.RESULT, values=results))
        if self._notes or self._has_run:
            self._cut()
        stack = self._stacks[self._vm.thread]
        stack.pop()
        self._call = stack[-1] if stack else call
        self._last_return = self._writer.folder.count
        self._has_returned = True

    def _native_returning(self, activation: Activation) -> None:
        # When it has had a step of its own, there is more to tell only if its results are used, or
        # if it may have gone on to change the table that it works on.
        writer, has_table = self._writer, type(next(iter(activation.slots), None)) is Table
        is_told = self._last_return == writer.folder.count
        self._has_returned = is_told and not writer.own_size and not has_table
        self._has_run, self._last_return = True, 0
        if self._is_urgent:
            caller = next((one for one in frames.running() if one.pc >= 0), None)
            if isinstance(caller, frames.SteppedFrame):
                self._return_to(caller.activation)
                self._cut()
                self._has_returned = True

    # Following instructions.

    def before_instruction(self, activation: Activation, starts_line: bool) -> None:
        call = self._call
        if call is None or call.activation is not activation:
            call = self._return_to(activation)
        prototype, pc, previous_pc = call.prototype, activation.pc, call.pc
        instruction = prototype.code[pc]
        op = instruction.op
        previous = prototype.code[max(previous_pc, 0)]
        if self._has_returned:
            self._has_returned = False
            takes_nothing = previous.op is Op.CLOSE or (previous.op is Op.CALL and previous.c == 1)
            self._has_run = not takes_nothing
        if previous_pc >= 0 and (after := _AFTER.get(previous.op)) is not None:
            after(self, call, previous)
        if pc in call.starts or previous_pc < 0:
            self._declare(call, previous)

        line = call.line
        if starts_line and prototype.lines:
            # A function's CLOSURE is on the line of its `end`, but belongs to where it begins.
            is_closure = op is Op.CLOSURE
            line = prototype.children[instruction.b].line_defined if is_closure else 0
            line = line or prototype.lines[pc]
        is_new_line = starts_line and (line != call.line or pc <= previous_pc)
        if op is Op.CLOSE:
            line = prototype.block_ends.get(pc, line)
        if op is Op.JMP and previous_pc in prototype.jump_closes:
            pass  # the variables that a `break` or `goto` has closed are gone once it has jumped
        elif self._is_urgent:
            self._cut(line)
        elif self._notes:
            if is_new_line or op in _MAY_BE_EVENT:
                self._cut(line)
        elif self._has_run and (
            is_new_line
            or (op in _ENDS_STATEMENT and previous.op not in TESTS and previous.op is not Op.CLOSE)
        ):
            self._cut(line)

        call.line, call.pc = line, pc
        if op not in _NO_STEP_ALONE:
            self._has_run = True
            if (before := _BEFORE.get(op)) is not None:
                call.before = before(self, call, instruction)
        elif is_new_line and Op.JMP in (op, prototype.code[pc + (op is Op.CLOSE)].op):
            self._has_run = True  # a `break` or `goto` on a line of its own

    def _declare(self, call: _Call, previous: Instruction) -> None:
        """Each time a declaration runs there is a new variable, though its slot is the same."""
        pc = call.activation.pc
        if call.pc < 0:
            is_entry = pc <= call.prototype.is_vararg
            registers = [one for at in range(pc + 1) for one in call.starts.get(at, ())] * is_entry
        else:
            registers = call.starts[pc] * (call.pc < pc or previous.op in _LOOPS_BACK)
        for register in registers:
            self._births += 1
            call.births[register] = self._births

    def _before_closure(self, call: _Call, _: Instruction) -> Value:
        """The upvalues that this frame had open."""
        slots = call.activation.slots
        return self._vm.thread.open_upvalues[-len(slots) :]

    def _after_closure(self, call: _Call, instruction: Instruction) -> None:
        closure = call.activation.slots[instruction.a]
        self._notes.append(Note(EventKind.CLOSURE, subject=closure))
        for upvalue, descriptor in zip(closure.upvalues, closure.prototype.upvalues, strict=True):
            if descriptor.in_stack:
                kind = EventKind.REUSED if upvalue in call.before else EventKind.OPENED
                self._notes.append(Note(kind, upvalue=upvalue))
            elif descriptor.name != "_ENV" or upvalue.value is not self._vm.globals:
                self._notes.append(
                    Note(EventKind.PASSED, upvalue=upvalue, name=descriptor.name or "")
                )

    def _before_write(self, call: _Call, instruction: Instruction) -> Value:
        return call.activation.function.upvalues[instruction.b].value

    def _after_write(self, call: _Call, instruction: Instruction) -> None:
        upvalue = call.activation.function.upvalues[instruction.b]
        name = call.prototype.upvalues[instruction.b].name or ""
        values = (call.before, upvalue.value)
        self._notes.append(Note(EventKind.WRITTEN, values=values, upvalue=upvalue, name=name))

    def _after_to_close(self, call: _Call, instruction: Instruction) -> None:
        name = names.local_name(call.prototype, call.pc, instruction.a) or "?"
        value = call.activation.slots[instruction.a]
        self._note(Note(EventKind.TO_CLOSE, subject=value, name=name))
        self._name_last_to_close(name, value)

    def _before_for(self, call: _Call, instruction: Instruction) -> Value:
        return tuple(call.activation.slots[instruction.a : instruction.a + 4])

    def _after_for(self, call: _Call, _: Instruction) -> None:
        self._note(Note(EventKind.FOR, values=call.before))
        self._name_last_to_close(LOOP_STATE, call.before[3])

    def _name_last_to_close(self, name: str, value: Value) -> None:
        if is_truthy(value):
            thread = self._vm.thread
            self._closing_names[thread.id, len(thread.to_close) - 1] = name

    def _before_iterator(self, call: _Call, instruction: Instruction) -> Value:
        slots, base = call.activation.slots, instruction.a
        is_copy = call.prototype.dialect.language.loop_variable_is_copy
        return slots[base + 1], slots[base + (2 if is_copy else 3)]

    def _after_iterator(self, call: _Call, instruction: Instruction) -> None:
        slots = call.activation.slots
        first = instruction.a + 3 + call.prototype.dialect.language.loop_variable_is_copy
        values = (*call.before, *slots[first : first + instruction.c])
        how = How.END if slots[first] is None else None
        self._note(Note(EventKind.ITERATOR, how, subject=slots[instruction.a], values=values))

    def _after_count(self, call: _Call, instruction: Instruction) -> None:
        pc, prototype = call.activation.pc, call.prototype
        if pc == call.pc + 1 if instruction.op is Op.FORPREP else pc <= call.pc:
            register = instruction.a + 2 + prototype.dialect.language.loop_variable_is_copy
            self._note(Note(EventKind.LOOP, values=(call.activation.slots[register],)))
        else:
            self._note(Note(EventKind.LOOP, How.END))

    # What the machine announces.

    def upvalue_closed(self, upvalue: Upvalue) -> None:
        cause, call = upvalue.closed_by or "", self._call
        is_tail = cause == RETURN and call and call.prototype.code[call.pc].op is Op.TAILCALL
        how = How.TAIL_CALL if is_tail else None
        self._note(Note(EventKind.CLOSED, how, cause, values=(upvalue.value,), upvalue=upvalue))

    def upvalue_set(self, upvalue: Upvalue, old_value: Value) -> None:
        values = (old_value, upvalue.value)
        self._notes.append(Note(EventKind.WRITTEN, How.DEBUG, values=values, upvalue=upvalue))

    def upvalue_joined(self, closure: Closure, position: int) -> None:
        upvalue, name = closure.upvalues[position], closure.prototype.upvalues[position].name or "?"
        self._notes.append(Note(EventKind.JOINED, subject=closure, upvalue=upvalue, name=name))

    def closing_variable(self, value: Value, error: tuple[Value, ...]) -> None:
        if self._notes:
            self._cut()
        thread = self._vm.thread
        name = self._closing_names.pop((thread.id, len(thread.to_close)), "")
        how = How.FOR_LOOP if name == LOOP_STATE else None
        self._note(Note(EventKind.CLOSE, how, subject=value, values=error, name=name))

    def caught(self, error: LuaError, is_protected: bool) -> None:
        catcher = (frames.innermost().function,) if is_protected else ()
        value = protection.thrown_value(self._vm, error)
        stack = self._stacks.get(self._vm.thread)
        if stack and self._call not in stack:  # `coroutine.wrap` raises it again, in its caller
            self._call = stack[-1]
        self._note(Note(EventKind.ERROR, subject=value, values=catcher))
        self._cut(error=error)

    def resumed(self, thread: Thread, arguments: tuple[Value, ...], is_closing: bool) -> None:
        """The stacks have not been switched yet, so the step must wait."""
        if is_closing:
            self._closing.add(thread)
        how = How.CLOSE if is_closing else None if thread.body is None else How.START
        self._note(Note(EventKind.RESUME, how, subject=thread, values=arguments))

    def left(self, thread: Thread, outcome: tuple[Value, ...]) -> None:
        if not outcome:  # an interrupt is passing through
            return
        how = How.ERROR if outcome[0] is not TRUE else How.END if thread.status == "dead" else None
        if thread in self._closing:
            self._closing.remove(thread)
            how = How.CLOSE
        self._note(Note(EventKind.YIELD, how, subject=thread, values=outcome[1:]))
        self._cut()
        self._last_return = self._writer.folder.count
        if thread.status == "dead":
            self._stacks.pop(thread, None)

    def marked_for_finalization(self, subject: Collectable) -> None:
        if type(subject) is Table:
            self._notes.append(Note(EventKind.MARKED, subject=subject))

    def freed(self, objects: Sequence[Collectable], size: int) -> None:
        self._writer.freed(objects)

    def collected(self, cycle: Cycle) -> None:
        self._note(Note(EventKind.COLLECTION, cause=cycle.kind))
        if queue := self._vm.heap.finalizers.queue:
            self._note(Note(EventKind.QUEUED, values=tuple(queue)))

    def finalizing(self, subject: Collectable) -> None:
        if self._notes:
            self._cut()
        self._note(Note(EventKind.FINALIZER, subject=subject))


_Handler = Callable[[Recorder, _Call, Instruction], Value]
_BEFORE: Final[dict[Op, _Handler]] = {
    Op.CLOSURE: Recorder._before_closure,
    Op.SETUPVAL: Recorder._before_write,
    Op.TFORPREP: Recorder._before_for,
    Op.TFORCALL: Recorder._before_iterator,
}
_AFTER: Final[dict[Op, _Handler]] = {
    Op.CLOSURE: Recorder._after_closure,
    Op.SETUPVAL: Recorder._after_write,
    Op.TBC: Recorder._after_to_close,
    Op.TFORPREP: Recorder._after_for,
    Op.TFORCALL: Recorder._after_iterator,
    Op.FORPREP: Recorder._after_count,
    Op.FORLOOP: Recorder._after_count,
}
