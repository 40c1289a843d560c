"""What the machine tells its listeners: a journal, a trace, a debugger.

Give one to `vm.add_listener`. It must only look. While none follows instructions and no hook is
set, code runs translated, and the events of execution cost nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from lualens.scalars import Value

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.vm.errors import LuaError
    from lualens.vm.execution.stepping import Activation
    from lualens.vm.functions import Closure
    from lualens.vm.objects import Collectable
    from lualens.vm.table import Table
    from lualens.vm.thread import Thread
    from lualens.vm.upvalues import Upvalue


class Cycle(NamedTuple):
    """The heap's size when a collection had marked, and when it had swept."""

    number: int
    kind: str  # "incremental", "major" or "minor"
    bytes_before: int
    bytes_after: int


class Listener:
    follows_instructions: ClassVar[bool] = False

    # Execution. Only a listener that follows instructions is told of these.

    def before_instruction(self, activation: Activation, starts_line: bool) -> None:
        """`activation.pc` is about to run. `starts_line` is when a line hook would be called."""

    def called(self, activation: Activation, is_tail: bool) -> None:
        """A Lua function or a native starts. A native's slots are its arguments."""

    def returning(self, activation: Activation, results: tuple[Value, ...]) -> None:
        """Its upvalues and variables are closed already."""

    def upvalue_closed(self, upvalue: Upvalue) -> None: ...

    def closing_variable(self, value: Value, error: tuple[Value, ...]) -> None:
        """`__close` is about to be called."""

    def caught(self, error: LuaError, is_protected: bool) -> None:
        """Before anything is closed. `frames.of_error` has the frames that it left.

        `is_protected` is when a `pcall` or an `xpcall` catches it, and not the machine or its host.
        """

    def resumed(self, thread: Thread, arguments: tuple[Value, ...], is_closing: bool) -> None:
        """Before the stacks are switched. `is_closing` is when it only closes its variables."""

    def left(self, thread: Thread, outcome: tuple[Value, ...]) -> None:
        """It yielded or ended. `outcome` is what `coroutine.resume` returns."""

    def failed(self, error: LuaError, is_caught: bool) -> None:
        """Before anything is closed: `frames.running` still has the calls that the error left.

        Every listener hears of an error that will reach the host, once in each thread that it ends.
        Only the listener given to `probes.set_lines` hears of the others.
        """

    # Probes. Only the listener given to `probes.set_lines` is asked and told.

    def probed_lines(self, prototype: Prototype) -> frozenset[int]:
        return frozenset()

    def reached_line(self, activation: Activation) -> None:
        """`activation.pc` is about to run, and starts a probed line."""

    # The debug library, after the change.

    def upvalue_set(self, upvalue: Upvalue, old_value: Value) -> None: ...

    def upvalue_joined(self, closure: Closure, position: int) -> None:
        """`closure.upvalues[position]` is now another closure's upvalue."""

    # The collector.

    def collector_called(self) -> None:
        """`collectgarbage` is about to collect, step or set the mode."""

    def collector_stepped(
        self, kind: str, subject: Collectable | None, found: Sequence[Collectable]
    ) -> None:
        """The host has taken a step of `gc.stepping`. Only for one that follows instructions."""

    def barrier_fired(self, holder: Collectable, value: Collectable, is_forward: bool) -> None:
        """A black holder got a white value. Forward, the value turned gray; else the holder did."""

    def made_weak(self, table: Table) -> None:
        """It is being given a metatable that has `__mode`."""

    def weak_entry_cleared(self, table: Table, key: Value, value: Value, key_is_dead: bool) -> None:
        """The key was dead, or else the value was."""

    def marked_for_finalization(self, subject: Collectable) -> None: ...

    def queued(self, subject: Collectable) -> None:
        """It was found unreachable, and waits for its finalizer."""

    def finalizing(self, subject: Collectable) -> None:
        """Its `__gc` is about to be called."""

    def finalizer_failed(self, subject: Collectable, message: str) -> None: ...

    def freed(self, objects: Sequence[Collectable], size: int) -> None:
        """A sweep took these off the heap's list. `size` is their bytes together."""

    def collected(self, cycle: Cycle) -> None:
        """A sweep has ended. The cycle's finalizers have not run yet."""
