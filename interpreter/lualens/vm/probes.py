"""Probes: stopping at lines and counting what runs, at almost the speed of a plain run.

A hook is called for every line. A probe is compiled into the one place that needs it: a function's
translation is written again with its probes inside, and stepping honours the same ones. With none
set, the generated Python has no trace of them.

Probes sit on *edges*. An edge `(previous, pc)` is the way from one instruction to the next one that
runs, and `(ENTRY, 0)` is a call. Whether a line hook would fire depends on the edge alone
(`starts_line`), so the number of times that each edge was taken gives everything else.

Stopping
    `set_lines(vm, listener)` asks `listener.probed_lines(prototype)` of every function, now and
    whenever one is loaded. Where a line hook would report one of those lines, the machine calls
    `listener.reached_line(activation)`. Call `set_lines` again when the answers change; another
    thread may. A call in progress that lacks a probe goes on by stepping, from its next checkpoint.
    While a listener is set, every loop is a checkpoint too.

Counting
    See `counting`. The functions that generated code calls for it are at the end of this file.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.compiler.bytecode import Op, Prototype
from lualens.numbers import exact_integer
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.functions import FUNCTION_TYPES, Closure
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
    from lualens.vm.counting import Context, Counts
    from lualens.vm.events import Listener
    from lualens.vm.machine import Machine
    from lualens.vm.memory import Memory

Edge = tuple[int, int]
ENTRY: Final = -1  # in place of the previous pc, at a call
# Reaching a member of an enum is slow, and these are needed before every instruction.
VARARGPREP: Final = Op.VARARGPREP
_TFORPREP: Final = Op.TFORPREP


def starts_line(prototype: Prototype, previous: int, pc: int) -> bool:
    """Whether a line hook is called on this edge: at a new line, and at a jump back."""
    if previous == ENTRY:
        return is_fetched(prototype, previous, pc)
    if (op := prototype.code[previous].op) is _TFORPREP:
        return False
    lines = prototype.lines
    return pc <= previous or op is VARARGPREP or (bool(lines) and lines[pc] != lines[previous])


def is_fetched(prototype: Prototype, previous: int, pc: int) -> bool:
    """Whether hooks see the instruction. A generic `for` runs straight into its first call."""
    code = prototype.code
    return code[pc].op is not VARARGPREP and (
        previous == ENTRY or code[previous].op is not _TFORPREP
    )


class Probes(NamedTuple):
    """All that is compiled into one function."""

    lines: frozenset[int] | None  # None when no listener is set
    counts: Counts | None
    depth: bool = False  # calls keep count for `stack_sizes`; one in progress can do without

    def covers(self, wanted: Probes) -> bool:
        """Whether code with these probes may go on where those are wanted."""
        has_lines = wanted.lines is None or wanted.lines <= (self.lines or frozenset())
        return has_lines and wanted.counts in (None, self.counts)


NO_PROBES: Final = Probes(None, None)


def wanted_in(vm: Machine, prototype: Prototype) -> Probes:
    listener, profile = vm.line_listener, vm.profile
    return Probes(
        None if listener is None else listener.probed_lines(prototype),
        None if profile is None else profile.counts_of(prototype),
        vm.reads_count,
    )


@uninterruptible
def refresh(vm: Machine) -> None:
    for reference in vm.routines.valuerefs():  # a copy, which another thread cannot disturb
        if (routine := reference()) is not None:
            routine.set_probes(wanted_in(vm, routine.prototype))


def set_lines(vm: Machine, listener: Listener | None) -> None:
    vm.line_listener = listener
    refresh(vm)


# For generated code and for stepping.


def count_bytes(heap: Memory, by_pc: dict[int, int], pc: int) -> None:
    """All that was allocated since the last such call was this instruction's doing."""
    if (size := heap.debt - heap.counted_debt) > 0:
        by_pc[pc] += size
    heap.counted_debt = heap.debt


def count_callers_bytes(vm: Machine, outer: Context) -> None:
    """A function starts, and the native that calls it has allocated: `gsub`, say, or `require`."""
    callers = (frame for frame in frames.running() if frame.prototype is not None)
    next(callers)
    if caller := next((one for one in callers if one.prototype is outer.prototype), None):
        count_bytes(vm.heap, outer.bytes, caller.pc)
    vm.heap.counted_debt = vm.heap.debt


def count_metamethod(by_pc: dict[int, int], pc: int, is_bitwise: bool, a: Value, b: Value) -> None:
    """Real Lua runs the MMBIN after an operator only if the operands do not suit it."""
    for one in (a, b):
        kind = type(one)
        if kind is not int and (kind is not float or (is_bitwise and exact_integer(one) is None)):
            by_pc[pc] += 1
            return


def count_yield(
    vm: Machine, by_pc: dict[int, int], pc: int, resumes: int, result: Value, matters: bool
) -> Value:
    """`resumes` was read before the call that gave `result`."""
    if matters and vm.thread.resumes != resumes:
        by_pc[pc] += 1
    return result


def runs_on_top(vm: Machine, function: Value) -> bool:
    """Whether a tail call of this keeps its caller's frame, as that of a native does."""
    while function is not None and type(function) not in FUNCTION_TYPES:
        function = vm.metafield(function, "__call")
    return type(function) is not Closure
