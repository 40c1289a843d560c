"""What has happened since the last step, and what each instruction adds to that.

An instruction is announced just before it runs, so what it did is noted when the next one is.
"""

from collections.abc import Sequence
from typing import Final

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.instructions import FORMS
from lualens.compiler.loops import LOOP_STATE
from lualens.gc.heap import State
from lualens.observe.reachability import is_users
from lualens.observe.trace.calls import Call, Handler
from lualens.observe.trace.events import EventKind, How
from lualens.observe.trace.steps import MOST_ARGUMENTS, Note, StepWriter
from lualens.scalars import FALSE, TRUE, Value, is_truthy
from lualens.vm import frames, indexing, names
from lualens.vm.functions import FUNCTION_TYPES
from lualens.vm.objects import Userdata
from lualens.vm.table import Table

# Reaching a member of an enum is slow, and these are needed in every pass of a loop.
_LOOP: Final = EventKind.LOOP
_GETTABUP, _GETTABLE, _GETI = Op.GETTABUP, Op.GETTABLE, Op.GETI
_SETTABUP, _SETTABLE, _SETI = Op.SETTABUP, Op.SETTABLE, Op.SETI


class Notes:
    def __init__(self, vm: State, writer: StepWriter) -> None:
        self.vm = vm
        self.pending: list[Note] = []
        self.is_urgent = False  # they cannot wait for the end of the line
        self.closing_names: dict[tuple[int, int], str] = {}  # by thread and place in its list
        self.sizes: dict[Table, tuple[int, int]] = {}  # of tables that may be rehashed
        self._writer = writer

    def add_urgent(self, note: Note) -> None:
        self.pending.append(note)
        self.is_urgent = True

    def may_write(self, *tables: Value) -> None:
        """So that the change is told, even if the last picture did not have the table."""
        if self.sizes:
            self.note_rehashes()
        for table in tables:
            if type(table) is Table:
                self._writer.watch(table)
                if self._writer.options.internals:
                    self.sizes[table] = table.array_size, table.room

    def may_write_any(self, arguments: Sequence[Value]) -> None:
        """A library function may write to the tables that it is given, or through them."""
        if not self.sizes and Table not in map(type, arguments):
            return
        tables = [one for one in arguments[:MOST_ARGUMENTS] if type(one) is Table]
        for table in tables[:]:
            if table.meta is not None:
                tables += indexing.route(self.vm, table, None, "__newindex")[1:]
        self.may_write(*tables)

    def note_rehashes(self) -> None:
        for table, old in self.sizes.items():
            if old != (new := (table.array_size, table.room)):
                self.pending.append(Note(EventKind.REHASH, subject=table, values=(*old, *new)))
        self.sizes.clear()

    # Closures and upvalues.

    def _before_closure(self, call: Call, _: Instruction) -> None:
        call.saved = self.vm.thread.open_upvalues[-len(call.activation.slots) :]

    def _after_closure(self, call: Call, instruction: Instruction) -> None:
        closure = call.activation.slots[instruction.a]
        self.pending.append(Note(EventKind.CLOSURE, subject=closure))
        for upvalue, descriptor in zip(closure.upvalues, closure.prototype.upvalues, strict=True):
            if descriptor.in_stack:
                kind = EventKind.REUSED if upvalue in call.saved else EventKind.OPENED
                self.pending.append(Note(kind, upvalue=upvalue))
            elif descriptor.name != "_ENV" or upvalue.value is not self.vm.globals:
                name = descriptor.name or ""
                self.pending.append(Note(EventKind.PASSED, upvalue=upvalue, name=name))

    def _before_write(self, call: Call, instruction: Instruction) -> None:
        call.saved = call.activation.function.upvalues[instruction.b].value

    def _after_write(self, call: Call, instruction: Instruction) -> None:
        upvalue = call.activation.function.upvalues[instruction.b]
        name = call.prototype.upvalues[instruction.b].name or ""
        values = (call.saved, upvalue.value)
        self.pending.append(Note(EventKind.WRITTEN, values=values, upvalue=upvalue, name=name))

    # Tables and metamethods.

    def _before_get(self, call: Call, instruction: Instruction) -> None:
        activation, op = call.activation, instruction.op
        if op is _GETTABUP:
            container = activation.function.upvalues[instruction.b].value
        else:
            container = activation.slots[instruction.b]
        if type(container) is not Table or container.meta is not None:
            key = _key(call, instruction.c, op is _GETTABLE, op is _GETI)
            self._look_up(EventKind.INDEX, container, key)

    def _before_set(self, call: Call, instruction: Instruction) -> None:
        activation, op = call.activation, instruction.op
        if op is _SETTABUP:
            container = activation.function.upvalues[instruction.a].value
        else:
            container = activation.slots[instruction.a]
        if type(container) is not Table or container.meta is not None:
            key = _key(call, instruction.b, op is _SETTABLE, op is _SETI)
            container = self._look_up(EventKind.NEWINDEX, container, key)
        self.may_write(container)

    def _look_up(self, kind: EventKind, container: Value, key: Value) -> Value:
        """Returns where the search ends."""
        *passed, last = indexing.route(self.vm, container, key, kind)
        # Every method of a string or a file is found this way, which is not worth a step.
        if passed and not (type(container) in (str, Userdata) and not is_users(self.vm, last)):
            how = How.METAMETHOD if type(last) in FUNCTION_TYPES else How.END
            is_found = type(last) is Table and last.get(key) is not None
            self.pending.append(Note(kind, None if is_found else how, "", last, (key, *passed)))
        return last

    def _before_list(self, call: Call, instruction: Instruction) -> None:
        """A constructor gives its table the size that it needs, which is no rehash."""
        self.note_rehashes()
        self._writer.watch(call.activation.slots[instruction.a])

    def note_native_metamethod(self, native: Value, arguments: Sequence[Value]) -> None:
        """If it is one. It is about to start, and has no frame yet."""
        caller = next(frames.running(), None)
        how, name = (caller and names.callee_name(caller)) or ("", "")
        event, values = f"__{name}", tuple(arguments)
        if how == "metamethod" and any(self.vm.metafield(one, event) is native for one in values):
            self.pending.append(
                Note(EventKind.METAMETHOD, subject=native, values=values, name=event)
            )

    def _before_call(self, call: Call, instruction: Instruction) -> None:
        callee = call.activation.slots[instruction.a]
        if type(callee) not in FUNCTION_TYPES and (handler := self.vm.metafield(callee, "__call")):
            self.pending.append(Note(EventKind.METAMETHOD, How.CALL, "", handler, (callee,)))

    # Loops, and variables that are to be closed.

    def _after_to_close(self, call: Call, instruction: Instruction) -> None:
        name = names.local_name(call.prototype, call.point.pc, instruction.a) or "?"
        value = call.activation.slots[instruction.a]
        self.add_urgent(Note(EventKind.TO_CLOSE, subject=value, name=name))
        self._name_last_to_close(name, value)

    def _before_for(self, call: Call, instruction: Instruction) -> None:
        call.saved = tuple(call.activation.slots[instruction.a : instruction.a + 4])

    def _after_for(self, call: Call, _: Instruction) -> None:
        self.add_urgent(Note(EventKind.FOR, values=call.saved))
        self._name_last_to_close(LOOP_STATE, call.saved[3])

    def _name_last_to_close(self, name: str, value: Value) -> None:
        if is_truthy(value):
            thread = self.vm.thread
            self.closing_names[thread.id, len(thread.to_close) - 1] = name

    def _before_iterator(self, call: Call, instruction: Instruction) -> None:
        slots, base = call.activation.slots, instruction.a
        is_copy = call.prototype.dialect.language.loop_variable_is_copy
        call.saved = slots[base + 1], slots[base + (2 if is_copy else 3)]

    def _after_iterator(self, call: Call, instruction: Instruction) -> None:
        slots = call.activation.slots
        first = instruction.a + 3 + call.prototype.dialect.language.loop_variable_is_copy
        values = (*call.saved, *slots[first : first + instruction.c])
        how = How.END if slots[first] is None else None
        self.add_urgent(Note(EventKind.ITERATOR, how, "", slots[instruction.a], values))

    def _after_count(self, call: Call, instruction: Instruction) -> None:
        activation, point = call.activation, call.point
        if activation.pc <= point.pc if point.loops_back else activation.pc == point.pc + 1:
            register = instruction.a + 2 + call.prototype.dialect.language.loop_variable_is_copy
            self.pending.append(Note(_LOOP, None, "", None, (activation.slots[register],)))
        else:
            self.pending.append(Note(_LOOP, How.END))
        self.is_urgent = True


def comparison(call: Call, next_pc: int) -> Note | None:
    """What the test that has just run compared, and found. Its registers are as they were."""
    instruction, pc, slots = call.point.instruction, call.point.pc, call.activation.slots
    roles, _, _, operator = FORMS[instruction.op]
    # Whether the jump after it was taken gives the result, unless that jump leads nowhere.
    if not operator or next_pc < 0 or not call.prototype.code[pc + 1].b:
        return None
    right = _key(call, instruction.b, roles[1] == "R", roles[1] == "s")
    values = slots[instruction.a], float(right) if roles[2] == "f" and instruction.c else right
    result = TRUE if (next_pc != pc + 2) == bool(instruction.k) else FALSE
    return Note(EventKind.LINE, How.TEST, subject=result, values=values, name=operator)


def _key(call: Call, operand: int, is_register: bool, is_immediate: bool) -> Value:
    if is_register:
        return call.activation.slots[operand]
    return operand if is_immediate else call.prototype.constants[operand]


BEFORE: Final[dict[Op, Handler]] = {
    **dict.fromkeys(names.READS_TABLE, Notes._before_get),
    **dict.fromkeys(names.WRITES_TABLE, Notes._before_set),
    Op.SETLIST: Notes._before_list,
    Op.CALL: Notes._before_call,
    Op.TAILCALL: Notes._before_call,
    Op.CLOSURE: Notes._before_closure,
    Op.SETUPVAL: Notes._before_write,
    Op.TFORPREP: Notes._before_for,
    Op.TFORCALL: Notes._before_iterator,
}
AFTER: Final[dict[Op, Handler]] = {
    Op.CLOSURE: Notes._after_closure,
    Op.SETUPVAL: Notes._after_write,
    Op.TBC: Notes._after_to_close,
    Op.TFORPREP: Notes._after_for,
    Op.TFORCALL: Notes._after_iterator,
    Op.FORPREP: Notes._after_count,
    Op.FORLOOP: Notes._after_count,
}
