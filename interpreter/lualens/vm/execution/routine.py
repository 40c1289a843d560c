"""A prototype as one machine runs it: stepped while it is cold, translated once it is hot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Op, Prototype
from lualens.scalars import Value
from lualens.vm import calls, probes
from lualens.vm.execution import stepping
from lualens.vm.functions import Closure, Code
from lualens.vm.memory import Overhead
from lualens.vm.objects import Site
from lualens.vm.stacks import FRAME_BYTES, large_frame_bytes

if TYPE_CHECKING:
    from lualens.vm.execution.translation import Translation
    from lualens.vm.machine import Machine

# Translating an instruction takes about as long as stepping it a hundred times.
HOT_CALLS: Final = 100
_LARGEST_TRANSLATED: Final = 20_000
_PROTOTYPE_OVERHEAD: Final = 800
_INSTRUCTION_OVERHEAD: Final = 48
_NAME_OVERHEAD: Final = 64


class Routine:
    def __init__(self, vm: Machine, prototype: Prototype) -> None:
        self.vm = vm
        self.prototype = prototype
        self.children = [Routine(vm, child) for child in prototype.children]
        self.site = Site(prototype, prototype.line_defined)
        self.closure_bytes = 32 + 8 * len(prototype.upvalues)
        # A stepped call takes several Python frames.
        self.stepped_bytes = 4 * FRAME_BYTES + large_frame_bytes(prototype.register_count)
        self.code: Code = _warm_up
        self.steps: dict[int, stepping.Step] = {}
        self.calls = 0
        self.overhead = Overhead(vm.heap)  # its steps and its translation
        # One is in use. Those with other probes may be wanted again, or still be running.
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

    def count_call(self, closure: Closure) -> None:
        """Called at each call until the function is translated."""
        self.calls += 1
        is_due = self.calls == HOT_CALLS or self.vm.eager or (self.calls == 1 and self._has_loop())
        if is_due and len(self.prototype.code) <= _LARGEST_TRANSLATED:
            # A short script starts sooner without the translator.
            from lualens.vm.execution.translation import translate

            # A chunk's main function seldom runs twice, so only its loops get fast paths.
            runs_once = self.prototype.line_defined == 0 and self.calls == 1 and not self.vm.eager
            if made := translate(closure, all_hot=not runs_once):
                self._translations += (made,)
                self._choose_translation()

    def set_probes(self, wanted: probes.Probes) -> None:
        if wanted == self.probes:
            return
        if wanted.counts is not self.probes.counts or wanted.depth != self.probes.depth:
            self.steps.clear()
        self.probes, self.is_probed = wanted, bool(wanted.lines or wanted.counts)
        self._choose_translation()

    def _choose_translation(self) -> None:
        """Closures hold a translation's function, so one that is not in use sends them back."""
        wanted = self.probes
        self.code = _warm_up
        if self._translations:
            self.calls = HOT_CALLS - 1  # if none suits, the next call translates it
        for one in self._translations:
            is_stale = one.probes.counts not in (None, wanted.counts)
            one.hand_over(is_stale or not one.probes.covers(wanted))
            one.function.__code__ = one.code if one.probes == wanted else _look_again.__code__
            if one.probes == wanted:
                self.code = one.function
        self._translations = tuple(
            one for one in self._translations if one.probes.counts in (None, wanted.counts)
        )

    def deoptimize(self) -> None:
        """Someone has changed a register from outside: from now on, calls hand over to stepping."""
        for one in self._translations:
            one.is_deoptimized = True
            one.hand_over(True)

    def translate_again(self) -> None:
        """After `deoptimize`, so that only the calls in progress are slow."""
        for one in self._translations:
            one.function.__code__ = _look_again.__code__
        self.deoptimize()
        self._translations, self.code, self.calls = (), _warm_up, 0

    def call_again(self, closure: Closure, arguments: tuple[Value, ...]) -> Value:
        closure.code = self.code
        return calls.call_code(self.vm, closure, arguments)

    def _has_loop(self) -> bool:
        return any(
            (one.op is Op.JMP and one.b < 0) or one.op is Op.FORLOOP or one.op is Op.TFORLOOP
            for one in self.prototype.code
        )


def _warm_up(closure: Closure, *arguments: Value) -> Value:
    routine = closure.routine
    if routine.code is _warm_up:
        routine.count_call(closure)
        if routine.code is _warm_up:
            return stepping.call(routine.vm, closure, arguments, False)
    closure.code = routine.code
    return calls.call_code(routine.vm, closure, arguments)


def _look_again(closure: Closure, *arguments: Value) -> Value:
    """This code runs with a translation's globals, so it uses none."""
    return closure.routine.call_again(closure, arguments)
