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
    with counting(vm) as counts:
        ...  # run Lua
    for one in counts.values():  # a `Counts` for each prototype that existed, run or not
        one.calls, one.totals()  # by pc: instructions, line events, bytes

    Line events equal those of real Lua's line hook, and instructions those of its count hook. A
    translation adds to one counter for each edge between basic blocks. An error, or a hand-over to
    stepping, notes where it left its block, and the rest is worked out at the end.

    Bytes are what `collectgarbage("count")` grew by. They go to the instruction that allocated
    them, or that called the native which did. An error's message goes to whoever catches it.
    A `Counts` keeps its prototype, and nothing else, alive.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.compiler.bytecode import Op, Prototype
from lualens.numbers import exact_integer
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.functions import FUNCTION_TYPES, Closure
from lualens.vm.generated_names import TRANSLATION
from lualens.vm.interrupts import uninterruptible

if TYPE_CHECKING:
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


class Totals(NamedTuple):
    """Each list has an entry for each pc."""

    instructions: list[int]
    line_events: list[int]
    bytes: list[int]


class Counts:
    """What one prototype's calls have done. Read it after `counting` has ended."""

    def __init__(self, prototype: Prototype) -> None:
        self.prototype = prototype
        size = len(prototype.code)
        self.stepped: Counter[Edge] = Counter()
        # For translations: a counter for each edge that leads to a block, ...
        self.counters: list[int] = []
        self._counter_of: dict[Edge, int] = {}
        self.next_in_block: dict[int, int] = {}
        self.cuts = [0] * (size + 1)  # ... and how often a block was left at a pc. [-1] is spare.
        self.metamethods = [0] * size  # how often an operator went on to its MMBIN
        self.yields = [0] * size  # how often an instruction was finished after a yield
        self.bytes = [0] * size

    def counter(self, edge: Edge) -> int:
        if edge not in self._counter_of:
            self._counter_of[edge] = len(self.counters)
            self.counters.append(0)
        return self._counter_of[edge]

    def edges(self) -> Counter[Edge]:
        """How often each edge was taken."""
        edges = Counter({edge: self.counters[one] for edge, one in self._counter_of.items()})
        arrivals: Counter[int] = Counter()
        for (_, pc), count in edges.items():
            arrivals[pc] += count
        for pc in self._in_order_of_running():
            following, count = self.next_in_block[pc], arrivals[pc] - self.cuts[pc]
            edges[pc, following] += count
            arrivals[following] += count
        # After a yield, real Lua runs these again, and what belongs to any other on its own.
        for pc, count in enumerate(self.yields):
            if count:
                edges[pc, pc + (self.prototype.code[pc].op not in (Op.CLOSE, Op.RETURN))] += count
        return edges + self.stepped

    def _in_order_of_running(self) -> Iterator[int]:
        for pc in self.next_in_block.keys() - self.next_in_block.values():
            while pc in self.next_in_block:
                yield pc
                pc = self.next_in_block[pc]

    @property
    def calls(self) -> int:
        return self.edges()[ENTRY, 0]

    def totals(self) -> Totals:
        prototype = self.prototype
        instructions, line_events = self.metamethods[:], [0] * len(prototype.code)
        for (previous, pc), count in self.edges().items():
            if is_fetched(prototype, previous, pc) and prototype.code[pc].op is not Op.KEEP:
                instructions[pc] += count
            if starts_line(prototype, previous, pc):
                line_events[pc] += count
        return Totals(instructions, line_events, self.bytes[:])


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
    listener, counts = vm.line_listener, vm.counts
    if counts is not None and prototype not in counts:
        counts[prototype] = Counts(prototype)
    return Probes(
        None if listener is None else listener.probed_lines(prototype),
        None if counts is None else counts[prototype],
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


@contextlib.contextmanager
def counting(vm: Machine) -> Iterator[dict[Prototype, Counts]]:
    if vm.counts is not None:
        raise RuntimeError("the machine is counting already")
    counts: dict[Prototype, Counts] = {}
    try:
        vm.counts = counts
        vm.heap.counted_debt = vm.heap.debt
        refresh(vm)
        yield counts
    finally:
        _stop_counting(vm)


@uninterruptible
def _stop_counting(vm: Machine) -> None:
    counts, vm.counts = vm.counts or {}, None
    for thread in vm.heap.threads:  # a call that is still in progress has not ended its block
        for python in frames.python_frames(vm, thread) if thread.status != "dead" else ():
            if (translation := python.f_globals.get(TRANSLATION)) is None:
                continue
            own: Counts | None = translation.probes.counts
            if own is not None and counts.get(own.prototype) is own:
                own.cuts[translation.pc_of(python)] += 1
    for one in counts.values():  # such a call goes on adding to the lists that it knows
        one.counters, one.cuts, one.yields = one.counters[:], one.cuts[:], one.yields[:]
        one.metamethods, one.bytes = one.metamethods[:], one.bytes[:]
    refresh(vm)


# For generated code and for stepping.


def count_bytes(heap: Memory, by_pc: list[int], pc: int) -> None:
    """All that was allocated since the last such call was this instruction's doing."""
    if (size := heap.debt - heap.counted_debt) > 0:
        by_pc[pc] += size
    heap.counted_debt = heap.debt


def count_callers_bytes(vm: Machine) -> None:
    """A function starts, and the native that calls it has allocated: `gsub`, say, or `require`."""
    callers = (frame for frame in frames.running() if frame.prototype is not None)
    next(callers)
    caller = next(callers, None)
    counts = caller and (vm.counts or {}).get(caller.function.prototype)
    if caller and counts:
        count_bytes(vm.heap, counts.bytes, caller.pc)
    vm.heap.counted_debt = vm.heap.debt


def count_metamethod(by_pc: list[int], pc: int, is_bitwise: bool, a: Value, b: Value) -> None:
    """Real Lua runs the MMBIN after an operator only if the operands do not suit it."""
    for one in (a, b):
        kind = type(one)
        if kind is not int and (kind is not float or (is_bitwise and exact_integer(one) is None)):
            by_pc[pc] += 1
            return


def count_yield(
    vm: Machine, by_pc: list[int], pc: int, resumes: int, result: Value, matters: bool
) -> Value:
    """`resumes` was read before the call that gave `result`."""
    if matters and vm.thread.resumes != resumes:
        by_pc[pc] += 1
    return result


def counting_yields(
    vm: Machine, by_pc: list[int], pc: int, values: Iterator[Value]
) -> Iterator[Value]:
    """The turns of a generic `for`, whose iterator may yield in any of them."""
    thread = vm.thread

    def turns() -> Iterator[Value]:
        resumes = thread.resumes
        for one in values:
            if thread.resumes != resumes:
                by_pc[pc] += 1
            yield one
            resumes = thread.resumes
        by_pc[pc] += thread.resumes != resumes

    return values if thread is vm.main_thread else turns()


def runs_on_top(vm: Machine, function: Value) -> bool:
    """Whether a tail call of this keeps its caller's frame, as that of a native does."""
    while function is not None and type(function) not in FUNCTION_TYPES:
        function = vm.metafield(function, "__call")
    return type(function) is not Closure
