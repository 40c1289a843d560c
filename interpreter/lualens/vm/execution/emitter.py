"""What an instruction's definition writes its Python with.

The Python may use the names in `runtime.namespace`, and `closure`, `up` (its upvalues), `slots` and
a few one-letter temporaries. Nothing from the Lua source is ever spliced into it: strings and all
other constants go through `constant`, which gives a name.

In a translation, a failed `assert` is a miss. So is what Python itself raises for a missing key, a
wrong type and the like. A definition must have changed nothing by then that its instruction reads.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple, cast

from lualens.compiler.bytecode import Instruction, Op
from lualens.scalars import Value
from lualens.vm.execution.feedback import NO_GUESS, Notes
from lualens.vm.execution.static_types import ANY, CLASS_NAMES, Known, of_constant
from lualens.vm.generated_names import SLOTS

if TYPE_CHECKING:
    from lualens.vm.execution.routine import Routine


class Operand(NamedTuple):
    text: str
    known: Known
    register: int | None = None

    def __format__(self, _specification: str) -> str:
        return self.text


class Emitter(ABC):
    is_translating = False
    rest: str  # all results of the last open call, as `code` returns them
    varargs: str
    context: str  # while counting: the call's `Context`, and its caller's
    outer_context: str

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.prototype = routine.prototype
        self.code = routine.prototype.code
        self.probes = routine.probes
        self.pc = 0
        self.next_pc = 0

    def emit(self, pc: int) -> None:
        self.pc, self.next_pc = pc, pc + 1
        instruction = self.code[pc]
        DEFINITIONS[instruction.op](self, instruction)

    def take_next(self) -> Instruction:
        """The instruction after this one belongs to it."""
        self.next_pc += 1
        return self.code[self.pc + 1]

    def known(self, register: int) -> Known:
        return ANY

    def learn(self, register: int, known: Known) -> None:  # noqa: B027
        """Nothing to do where nothing is remembered."""

    def read(self, register: int) -> Operand:
        return Operand(self.place(register), self.known(register), register)

    def exact(self, operand: Operand) -> Operand:
        """An operand from `read_unwrapped`, wrapped after all."""
        is_done = operand.register is None or not operand.known.is_unwrapped
        return operand if is_done else self.read(cast(int, operand.register))

    def read_unwrapped(self, register: int, temporary: str) -> Operand:
        """Like `read_often`, for an operator that needs only an integer's lowest 64 bits."""
        return self.read_often(register, temporary)

    def may_stay_unwrapped(self, register: int) -> bool:
        """Whether such an operator is the next to read what is now written there."""
        return False

    def read_often(self, register: int, temporary: str) -> Operand:
        """Like `read`, for a value that the Python mentions more than once."""
        return self.read(register)

    def read_all(self, first: int, count: int) -> list[str]:
        return [self.read(register).text for register in range(first, first + count)]

    def literal(self, value: Value) -> Operand:
        return Operand(self.constant(value), of_constant(value))

    def write(self, register: int, expression: str, known: Known = ANY) -> None:
        if (place := self.place(register)) != expression:
            self.line(f"{place} = {expression}")
        self.learn(register, known)

    def move(self, register: int, source: int) -> None:
        self.write(register, self.read(source).text)

    def load(self, register: int, value: Value) -> None:
        self.write(register, self.constant(value), of_constant(value))

    def release(self, first: int) -> None:  # noqa: B027
        """The registers from this one up have been read for the last time."""

    def upvalue(self, position: int) -> tuple[str, str]:
        """The upvalue, and its variable, which must be evaluated first. Open or closed is alike."""
        return "u", f"(u := up[{self.constant(position)}]).store[u.position]"

    def remember(self, table: Operand, fact: str) -> None:  # noqa: B027
        """It holds until Lua code or the collector may have run, or until `forget`."""

    def recalls(self, table: Operand, fact: str) -> bool:
        return False

    def forget(self, keep: str = "") -> None:  # noqa: B027
        """All facts but that one."""

    def write_all(self, first: int, count: int, expression: str) -> None:
        registers = range(first, first + count)
        self.line(f"{', '.join(map(self.place, registers))}, = {expression}")
        for register in registers:
            self.learn(register, ANY)

    def observe(self, *facts: str) -> Notes:
        """Stepping adds these expressions to the instruction's notes. A translation gets them."""
        return self.observe_by("; ".join([f"{{notes}}.add({fact})" for fact in facts]))

    @abstractmethod
    def observe_by(self, statement: str) -> Notes:
        """The same, by a statement in which `{notes}` stands for the set."""

    def take_note(self, statement: str) -> None:
        notes = self.routine.notes.setdefault(self.pc, set())
        self.line(statement.replace("{notes}", self.constant(notes)))

    def notes_at(self, pc: int, if_not_run: Notes = NO_GUESS) -> Notes:
        return NO_GUESS

    def assume(self, *conditions: str) -> None:
        if any(conditions):
            self.line(f"assert {' and '.join(filter(None, conditions))}")

    def expect(self, operand: Operand, known: Known) -> Operand:
        """Assume that it is of that kind."""
        if operand.known.kind != known.kind:
            self.assume(f"{operand}.__class__ is {CLASS_NAMES[known.kind]}")
        return self.conclude(operand, known)

    def conclude(self, operand: Operand, known: Known) -> Operand:
        """The instruction misses unless the operand is of that kind."""
        before = operand.known
        if before.kind == known.kind or (known.kind == "number" and before.is_number):
            return operand
        if known.kind in ("integer", "number") and before.kind == "number":
            known = Known(known.kind, before.low, before.high)
        if operand.register is not None:
            self.learn(operand.register, known)
        return Operand(operand.text, known, operand.register)

    def scratch(self, register: int) -> str:
        """Where a result for that register can wait to be checked: there, if nobody could tell."""
        return "v"

    def write_checked(
        self, register: int, expression: str, check: str, known: Known = ANY, slow: str = ""
    ) -> None:
        """`{0}` in `check` is the result. If that fails, it is `slow` instead, or else a miss."""
        name, place = self.scratch(register), self.place(register)
        self.line(f"{name} = {expression}")
        keep = "" if name == place else f"{place} = {name}"
        if slow:
            self.line(
                f"if not ({check.format(name)}):\n {place} = {slow}\n {self.checkpoint()}"
                + (keep and f"\nelse: {keep}")
            )
        else:
            self.assume(check.format(name))
            self.line(keep)
        self.learn(register, known)

    def drop_open_results(self) -> None:
        """They are used up. There may be a million, and the frame may last."""
        self.line(f"{self.rest} = ()")

    def share(self, register: int, has_value: bool = True) -> None:  # noqa: B027
        """From here on the register must be in `slots`, where an upvalue can point at it."""

    def checkpoint(self, next_pc: str = "") -> str:
        """A statement for the end of an instruction that may have run Lua code.

        That code may have set a hook, or changed a register through the debug library. `next_pc`
        is an expression, for an instruction that may jump.
        """
        return ""

    def may_yield(self, call: str, condition: str = "True") -> str:
        """For a call after which real Lua, if it has yielded, runs one more instruction.

        It does so only if `condition` holds, in which `w` is the result.
        """
        if self.probes.counts is None:
            return call
        where = f"{self.context}.yields, {self.constant(self.pc)}"
        return f"count_yield(vm, {where}, vm.thread.resumes, (w := {call}), {condition})"

    def count_bytes(self) -> None:  # noqa: B027
        """For the end of an instruction that allocates, and has no checkpoint."""

    def returning(self, result: str) -> str:
        """Statements on one line that return what a tail call gives."""
        return f"return {result}"

    def write_slowly(self, register: int, expression: str, known: Known = ANY) -> None:
        """Write what a metamethod or a finalizer may have had a part in."""
        self.write(register, expression, known)
        self.line(self.checkpoint())

    def iterate(self, first: int, count: int, iterator: str, body: int, then: str) -> None:
        """Put the next values into registers, run `then` and go to `body`; or go on."""
        raise NotImplementedError

    @abstractmethod
    def place(self, register: int) -> str: ...

    @abstractmethod
    def constant(self, value: Value) -> str: ...

    @abstractmethod
    def line(self, text: str) -> None: ...

    @abstractmethod
    def branch(self, condition: str, target: int) -> None: ...

    @abstractmethod
    def finish(self, result: str) -> None:
        """Return from the Lua function."""

    @abstractmethod
    def mark_to_close(self, register: int) -> None: ...

    @abstractmethod
    def close(self, register: int, reason: str, is_return: bool = False) -> None:
        """Close the upvalues and variables from this register up."""

    def close_upvalues(self, register: int, reason: str, is_return: bool) -> None:
        keeps_top_level = is_return and self.prototype.cell is not None
        first = "vm.notebook.top" if keeps_top_level else self.constant(register)
        self.line(f"close_from(vm, {SLOTS}, {first}, {self.constant(reason)})")


Definition = Callable[[Emitter, Instruction], None]
DEFINITIONS: dict[Op, Definition] = {}


def defines(*ops: Op) -> Callable[[Definition], Definition]:
    def register(definition: Definition) -> Definition:
        DEFINITIONS.update(dict.fromkeys(ops, definition))
        return definition

    return register


# What a translated loop must set up, by its instruction, when stepping enters it halfway.
RESUMPTIONS: dict[Op, Definition] = {}


def compile_function(source: str) -> CodeType:
    module = compile(source, "<lua>", "exec", optimize=0)  # which keeps each `assert`
    return next(one for one in module.co_consts if isinstance(one, CodeType))


def truthy(value: Operand | str) -> str:
    return f"{value} is not None and {value} is not FALSE"


def joined(values: list[str], rest: str) -> str:
    """A tuple of these values and then all the open results."""
    head = as_tuple(values)
    several = f"{head} + {rest}" if values else rest
    return f"({several} if {rest}.__class__ is tuple else {as_tuple([*values, rest])})"


def as_tuple(items: list[str]) -> str:
    return f"({', '.join(items)},)" if items else "()"
