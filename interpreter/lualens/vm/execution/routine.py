"""A prototype as one machine runs it: stepped while it is cold, translated once it is hot.

A function, or a loop, is translated once stepping it has cost a fixed share of what translating
will, and again once its misses have. So the time lost by either choice stays in proportion.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Prototype
from lualens.scalars import Value
from lualens.vm import calls, probes
from lualens.vm.execution import stepping
from lualens.vm.execution.parts import Entry, Flow, Part
from lualens.vm.functions import Closure, Code
from lualens.vm.interrupts import uninterruptible
from lualens.vm.memory import Overhead
from lualens.vm.objects import Site
from lualens.vm.stacks import FRAME_BYTES, large_frame_bytes

if TYPE_CHECKING:
    from lualens.vm.execution.translation import Translation
    from lualens.vm.machine import Machine

# Steps for each instruction that has run, before it is translated. That takes as long as about 100
# steps, but what has run 20 times mostly goes on.
PATIENCE: Final = 20
# What a stepped call and a hand-over cost, in steps.
_CALL_STEPS: Final = 8
_MISS_STEPS: Final = 30
_FIXED_COST: Final = 25  # of any translation, in instructions
_BACK_OFF: Final = 1.5  # for each translation that was given up
_MOST_PARTIAL: Final = 3  # translations that leave branches out
_SEVERAL: Final = 0  # no closure has this id
_LARGEST_TRANSLATED: Final = 20_000
_PROTOTYPE_OVERHEAD: Final = 800
_INSTRUCTION_OVERHEAD: Final = 48
_NAME_OVERHEAD: Final = 64


class Routine:
    def __init__(self, vm: Machine, prototype: Prototype, depth: int = 0) -> None:
        self.vm = vm
        self.prototype = prototype
        self.children = [Routine(vm, child, depth + 1) for child in prototype.children]
        self.site = Site(prototype, prototype.line_defined)
        self.closure_bytes = 32 + 8 * len(prototype.upvalues)
        # A stepped call takes several Python frames.
        self.stepped_bytes = 4 * FRAME_BYTES + large_frame_bytes(prototype.register_count)
        self.code: Code = _warm_up
        self.steps: dict[int, stepping.Step] = {}
        self.has_run: set[int] = set()
        self.notes: dict[int, set[object]] = {}  # by pc; see `feedback`
        self.missed: dict[int, int | None] = {}  # how many notes the guess that missed was made of
        # The id of the only closure that has been called. A nested function is likely to get more.
        self._only_closure = None if depth <= 1 else _SEVERAL
        self.work = 0  # in steps
        self.whole = Part(0, range(len(prototype.code)))
        self.overhead = Overhead(vm.heap)  # of its steps
        # Those with other probes may be wanted again, or still be running.
        self._translations: tuple[Translation, ...] = ()
        self.probes = probes.NO_PROBES
        self.is_probed = False
        vm.routines[id(self)] = self
        self.set_probes(probes.wanted_in(vm, prototype))

    def reserve_chunk(self) -> list[Prototype]:
        """Count what Python needs for the chunk of this main function. Returns its prototypes.

        Any of its prototypes keeps the source, and whatever a function has made keeps its
        prototype, so the overhead lasts until the last of them is gone.
        """
        prototypes, lengths = [self.prototype], [0]
        size = len(self.prototype.chunk_text or "") + len(self.prototype.chunk_name or "")
        for prototype in prototypes:
            prototypes += prototype.children
            self.vm.notice_constants(prototype)
            size += _PROTOTYPE_OVERHEAD + _INSTRUCTION_OVERHEAD * len(prototype.code)
            lengths += (len(one) for one in prototype.constants if type(one) is str)
            size += _NAME_OVERHEAD * (len(prototype.locals) + len(prototype.upvalues))
        heap = self.vm.heap
        size += sum(lengths)
        heap.reserve(size)
        overhead = Overhead(heap)
        overhead.add(size)
        self.vm.chunk_overheads.update(dict.fromkeys(prototypes, overhead))
        return prototypes

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.prototype.code)

    def count_call(self, closure: Closure) -> Code | None:
        """Called at each call until the function is translated. Then it gives that."""
        self.work += _CALL_STEPS
        if self._only_closure != closure.id:
            self._only_closure = closure.id if self._only_closure is None else _SEVERAL
        if self.vm.eager or (self.is_due(self.whole, self.work) and self.has_run):
            cell = self.prototype.cell
            return self.code_for(closure, self.whole, 0 if cell is None else (1 << cell.base) - 1)
        return None

    def is_due(self, part: Part, work: int) -> bool:
        if work >= part.due and not part.is_hot:
            part.due = self._cost(part)
        return part.is_hot or work >= part.due

    def takes_all_of(self, part: Part) -> bool:
        """Whether to translate even the branches that have never run. New ones keep turning up."""
        is_wanted = self.vm.eager or part.failures >= _MOST_PARTIAL
        return is_wanted and len(part.span) <= _LARGEST_TRANSLATED

    def _cost(self, part: Part) -> float:
        size = len(self.has_run if part is self.whole else self.has_run.intersection(part.span))
        size = len(part.span) if self.takes_all_of(part) else size
        if size > _LARGEST_TRANSLATED:
            return math.inf
        return self.vm.patience * (size + _FIXED_COST) * _BACK_OFF ** min(part.failures, 100)

    def code_for(
        self, closure: Closure, part: Part, in_slots: int, to_close: tuple[int, ...] = ()
    ) -> Code | None:
        """None if Python could not afford to translate it."""
        is_bound = closure.id == self._only_closure and closure.id > 0
        bound_to = closure.id if is_bound else None
        entry = Entry(part, part is not self.whole, in_slots, to_close, bound_to)
        self.work += _MISS_STEPS * entry.is_loop  # it will hand over at its end
        for one in self._translations:
            if one.entry == entry and one.probes == self.probes and not one.is_outdated:
                return one.function
        # A short script starts sooner without the translator.
        from lualens.vm.execution.translation import translate

        if part.due < math.inf:
            part.due = self._cost(part)
        made = None if part.due == math.inf else translate(closure, entry)
        part.is_hot = made is not None
        if made is None:
            part.due = math.inf
            return None
        if is_bound:
            self.vm.bound.add(closure)
        self._translations += (made,)
        self._choose_translation()  # another thread may have changed the probes meanwhile
        return made.function

    def count_miss(self, translation: Translation, pc: int) -> None:
        if pc in translation.entry.part.span and not translation.is_outdated:
            self.missed[pc] = translation.note_counts.get(pc)
            self._count_loss(translation, _MISS_STEPS)

    def count_untried(self, translation: Translation, pc: int) -> bool:
        """It is about to run an instruction that it knew nothing of. False if it should miss."""
        self.has_run.add(pc)
        return self._count_loss(translation, 1)

    def _count_loss(self, translation: Translation, steps: int) -> bool:
        """False each time that a new translation would have paid."""
        part = translation.entry.part
        self.work += steps
        if self.work - translation.work_before < part.due:
            return True
        translation.work_before = self.work
        if not translation.is_outdated:
            for one in self._translations:
                if one.is_outdated and one.entry.part is part:
                    self._give_up(one)
            translation.is_outdated = True
            part.failures += 1
            self._choose_translation()
        return False

    @uninterruptible
    def _give_up(self, translation: Translation) -> None:
        translation.entry.part.failures += not translation.is_outdated
        translation.retire()
        translation.function.__code__ = _look_again.__code__
        self._translations = tuple(one for one in self._translations if one is not translation)
        self._choose_translation()

    def deoptimize(self) -> None:
        """A register or an upvalue has been replaced, and a translation may rely on the old one."""
        for one in self._translations:
            one.entry.part.is_hot = False
            self._give_up(one)

    def unbind(self, closure: Closure) -> None:
        """The closure is garbage, or is about to get other upvalues or other code."""
        self.vm.bound.discard(closure)
        for one in self._translations:
            if one.entry.closure_id == closure.id:
                self._give_up(one)

    def set_probes(self, wanted: probes.Probes) -> None:
        if wanted == self.probes:
            return
        if wanted.counts is not self.probes.counts or wanted.depth != self.probes.depth:
            self.steps.clear()
            self.overhead = Overhead(self.vm.heap)
        self.probes, self.is_probed = wanted, bool(wanted.lines or wanted.counts)
        self._choose_translation()

    def _choose_translation(self) -> None:
        """Closures hold a translation's function, so one that is not in use sends them back."""
        wanted = self.probes
        self.code = _warm_up
        for one in self._translations:
            is_stale = one.probes.counts not in (None, wanted.counts)
            one.hand_over(is_stale or not one.probes.covers(wanted))
            is_in_use = one.probes == wanted and not one.is_outdated
            one.function.__code__ = one.code if is_in_use else _look_again.__code__
            if is_in_use and not one.entry.is_loop and one.entry.closure_id is None:
                self.code = one.function
        self._translations = tuple(
            one for one in self._translations if one.probes.counts in (None, wanted.counts)
        )

    def call_again(self, closure: Closure, arguments: tuple[Value, ...]) -> Value:
        closure.code = self.code
        return calls.call_code(self.vm, closure, arguments)


def _warm_up(closure: Closure, *arguments: Value) -> Value:
    routine = closure.routine
    code = routine.count_call(closure) if routine.code is _warm_up else routine.code
    if code is None:
        return stepping.call(routine.vm, closure, arguments, False)
    closure.code = code
    return calls.call_code(routine.vm, closure, arguments)


def _look_again(closure: Closure, *arguments: Value) -> Value:
    """This code runs with a translation's globals, so it uses none."""
    return closure.routine.call_again(closure, arguments)
