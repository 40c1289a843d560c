"""Counting what runs, by instruction and by the calls that led to it.

    with counting(vm) as profile:
        ...  # run Lua
    for one in profile.counts.values():  # a `Counts` for each prototype that existed, run or not
        one.totals()  # by pc: instructions, line events, bytes
    for one in profile.contexts:  # the tree of calls, each after its parent
        one.instructions

Line events equal those of real Lua's line hook, and instructions those of its count hook. A
translation adds to one counter for each edge between basic blocks (see `probes`). An error, or a
hand-over to stepping, notes where it left its block, and the rest is worked out at the end.

Bytes are what `collectgarbage("count")` grew by. They go to the instruction that allocated them,
or that called the native which did. An error's message goes to whoever catches it.

The counters belong to a *context*: one function, with one chain of callers on its thread's stack.
A call takes its context from `thread.context`, and puts that back when it returns, fails or makes a
tail call. So a switch of coroutines needs no care. A profile keeps only prototypes alive.
"""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from operator import mul
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.compiler.bytecode import Op, Prototype
from lualens.vm import frames, probes
from lualens.vm.generated_names import CONTEXT, TRANSLATION
from lualens.vm.interrupts import uninterruptible
from lualens.vm.probes import ENTRY, Edge, is_fetched, starts_line

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# Past either, a function that is called in a new way is counted under `Profile.overflow`.
MOST_CONTEXTS: Final = 10_000
DEEPEST_CONTEXT: Final = 100
_KEEP: Final = Op.KEEP


class Context:
    """What a function did when called by way of `parent`. A root has no function."""

    __slots__ = (
        "bytes",
        "callees",
        "counters",
        "cuts",
        "instructions",
        "is_current",
        "metamethods",
        "parent",
        "prototype",
        "stepped",
        "yields",
    )

    def __init__(self, prototype: Prototype | None = None, parent: Context | None = None) -> None:
        self.prototype, self.parent = prototype, parent
        self.callees: dict[Prototype, Context] = {}
        self.is_current = True  # a suspended call may outlast its profile
        self.stepped: dict[Edge, int] = defaultdict(int)
        self.counters: list[int] = []  # for translations: one for each edge that leads to a block
        # By pc: how often a block was left there, an operator went on to its MMBIN, and an
        # instruction was finished after a yield.
        self.cuts: dict[int, int] = defaultdict(int)
        self.metamethods: dict[int, int] = defaultdict(int)
        self.yields: dict[int, int] = defaultdict(int)
        self.bytes: dict[int, int] = defaultdict(int)
        self.instructions = 0  # known when counting ends

    def chain(self) -> Iterator[Context]:
        """Itself, its callers, and last its root."""
        one: Context | None = self
        while one is not None:
            yield one
            one = one.parent


class Totals(NamedTuple):
    """Each list has an entry for each pc."""

    instructions: list[int]
    line_events: list[int]
    bytes: list[int]


class Counts:
    """What one prototype's calls have done. Read it after `counting` has ended."""

    def __init__(self, prototype: Prototype) -> None:
        self.prototype = prototype
        self.contexts: list[Context] = []
        self.next_in_block: dict[int, int] = {}
        self._counter_of: dict[Edge, int] = {}

    def counter(self, edge: Edge) -> int:
        if edge not in self._counter_of:
            self._counter_of[edge] = len(self._counter_of)
            for context in self.contexts:
                context.counters.append(0)
        return self._counter_of[edge]

    def new_context(self, parent: Context) -> Context:
        context = Context(self.prototype, parent)
        context.counters = [0] * len(self._counter_of)
        self.contexts.append(context)
        return context

    def _is_instruction(self, previous: int, pc: int) -> bool:
        return is_fetched(self.prototype, previous, pc) and self.prototype.code[pc].op is not _KEEP

    @cached_property
    def _edges_in_blocks(self) -> list[Edge]:
        """In the order in which they are taken."""
        edges = []
        for pc in self.next_in_block.keys() - self.next_in_block.values():
            while pc in self.next_in_block:
                edges.append((pc, pc := self.next_in_block[pc]))
        return edges

    def _single_edges(self, context: Context) -> Iterator[tuple[Edge, int]]:
        """Those that do not stand for the rest of a block."""
        yield from context.stepped.items()
        # After a yield, real Lua runs these again, and what belongs to any other on its own.
        for pc, count in context.yields.items():
            yield (pc, pc + (self.prototype.code[pc].op not in (Op.CLOSE, Op.RETURN))), count

    def count_instructions(self) -> None:
        """For each context, in time that depends on its blocks and not on their lengths."""
        after: dict[int, int] = defaultdict(int)  # how many instructions follow a pc in its block
        for previous, pc in reversed(self._edges_in_blocks):
            after[previous] = self._is_instruction(previous, pc) + after[pc]
        weights = [self._is_instruction(*edge) + after[edge[1]] for edge in self._counter_of]
        for one in self.contexts:
            one.instructions = (
                sum(map(mul, weights, one.counters))
                - sum(after[pc] * count for pc, count in one.cuts.items())
                + sum(one.metamethods.values())
                + sum(n for edge, n in self._single_edges(one) if self._is_instruction(*edge))
            )

    def edges(self) -> Counter[Edge]:
        """How often each edge was taken."""
        counters = map(sum, zip(*(one.counters for one in self.contexts), strict=True))
        edges = Counter(dict(zip(self._counter_of, counters, strict=False)))
        going_on: dict[int, int] = defaultdict(int)
        for (_, pc), count in edges.items():
            going_on[pc] += count
        for context in self.contexts:
            for pc, count in context.cuts.items():
                going_on[pc] -= count
        for previous, pc in self._edges_in_blocks:
            edges[previous, pc] += going_on[previous]
            going_on[pc] += going_on[previous]
        for context in self.contexts:
            for edge, count in self._single_edges(context):
                edges[edge] += count
        return edges

    @property
    def calls(self) -> int:
        entry = self._counter_of.get((ENTRY, 0))
        return sum(
            one.stepped.get((ENTRY, 0), 0) + (0 if entry is None else one.counters[entry])
            for one in self.contexts
        )

    def totals(self) -> Totals:
        prototype, edges = self.prototype, self.edges()
        instructions, line_events, sizes = ([0] * len(prototype.code) for _ in range(3))
        for (previous, pc), count in edges.items():
            if count and self._is_instruction(previous, pc):
                instructions[pc] += count
            if count and (previous == ENTRY or prototype.code[previous].op is not _KEEP):
                while prototype.code[pc].op is _KEEP:  # a file has no such instruction
                    pc += 1
                line_events[pc] += count * starts_line(prototype, previous, pc)
        for context in self.contexts:
            for by_pc, found in (instructions, context.metamethods), (sizes, context.bytes):
                for pc, count in found.items():
                    by_pc[pc] += count
        return Totals(instructions, line_events, sizes)


class Profile:
    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self.counts: dict[Prototype, Counts] = {}
        self.main, self.coroutines, self.overflow = Context(), Context(), Context()
        self.contexts = [self.main, self.coroutines, self.overflow]
        self._of_earlier_calls: dict[object, Context] = {}  # by their frames' identities

    def counts_of(self, prototype: Prototype) -> Counts:
        if prototype not in self.counts:
            self.counts[prototype] = Counts(prototype)
        return self.counts[prototype]

    @uninterruptible
    def enter(self, prototype: Prototype, is_new_call: bool = True) -> tuple[Context, Context]:
        """The contexts of the running function's caller, and of that function."""
        outer = self._vm.thread.context or self.coroutines
        if not (is_new_call and outer.is_current):
            outer = self._from_the_stack()
        return outer, self._callee(outer, prototype)

    def _from_the_stack(self) -> Context:
        """The caller's context, in a thread whose calls began before this profile did."""
        context = self.main if self._vm.thread is self._vm.main_thread else self.coroutines
        unknown = []
        for frame in islice((one for one in frames.running() if one.prototype), 1, None):
            if frame.identity in self._of_earlier_calls:
                context = self._of_earlier_calls[frame.identity]
                break
            unknown.append(frame)
        for frame in reversed(unknown):
            context = self._callee(context, frame.function.prototype)
            self._of_earlier_calls[frame.identity] = context
        return context

    def _callee(self, outer: Context, prototype: Prototype) -> Context:
        if prototype not in outer.callees:
            outer.callees[prototype] = self._choose_context(outer, prototype)
        return outer.callees[prototype]

    def _choose_context(self, outer: Context, prototype: Prototype) -> Context:
        chain = list(outer.chain())
        for one in chain:
            if one.prototype is prototype:  # a recursive call counts with the outermost one
                return one
        is_full = len(self.contexts) >= MOST_CONTEXTS or len(chain) > DEEPEST_CONTEXT
        if outer is not self.overflow and (is_full or chain[-1] is self.overflow):
            return self._callee(self.overflow, prototype)
        self.contexts.append(self.counts_of(prototype).new_context(outer))
        return self.contexts[-1]

    @uninterruptible
    def start(self) -> None:
        vm, unknown = self._vm, Context()
        unknown.is_current = False
        for thread in vm.heap.threads:
            thread.context = unknown
        vm.profile, vm.heap.counted_debt = self, vm.heap.debt
        probes.refresh(vm)

    @uninterruptible
    def stop(self) -> None:
        vm = self._vm
        vm.profile = None
        for thread in vm.heap.threads:  # a call that is still in progress has not ended its block
            thread.context = None
            for python in frames.python_frames(vm, thread) if thread.status != "dead" else ():
                translation = python.f_globals.get(TRANSLATION)
                if translation is not None and (context := python.f_locals.get(CONTEXT)):
                    context.cuts[translation.pc_of(python)] += 1
        self._of_earlier_calls.clear()
        # Such a call goes on adding to the context that it knows, so the results are copies.
        copies: dict[Context, Context] = {}
        for one in self.contexts:
            copies[one] = _retire(one, one.parent and copies[one.parent])
        self.contexts = list(copies.values())
        self.main, self.coroutines, self.overflow = self.contexts[:3]
        for counts in self.counts.values():
            if counts.contexts:
                counts.contexts = [copies[one] for one in counts.contexts]
                counts.count_instructions()
        probes.refresh(vm)


def _retire(context: Context, parent: Context | None) -> Context:
    context.is_current, context.callees = False, {}
    copy = Context(context.prototype, parent)
    copy.counters, copy.stepped = context.counters[:], dict(context.stepped)
    copy.cuts, copy.metamethods = dict(context.cuts), dict(context.metamethods)
    copy.yields, copy.bytes = dict(context.yields), dict(context.bytes)
    return copy


@contextlib.contextmanager
def counting(vm: Machine) -> Iterator[Profile]:
    if vm.profile is not None:
        raise RuntimeError("the machine is counting already")
    profile = Profile(vm)
    try:
        profile.start()
        yield profile
    finally:
        profile.stop()
