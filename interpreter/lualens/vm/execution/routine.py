"""A prototype as one machine runs it: stepped while it is cold, translated once it is hot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from lualens.compiler.bytecode import Op, Prototype
from lualens.scalars import Value
from lualens.vm import calls
from lualens.vm.execution import stepping
from lualens.vm.functions import Closure, Code
from lualens.vm.memory import Overhead
from lualens.vm.objects import Site
from lualens.vm.stacks import FRAME_BYTES, large_frame_bytes

if TYPE_CHECKING:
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
        self.namespace: dict[str, Any] = {}  # the globals of its translation

    def count_chunk(self) -> None:
        """Count the chunk that this is the main function of, and what Python needs for it.

        Any of its prototypes keeps the source, and whatever a function has made keeps its
        prototype, so the overhead lasts until the last of them is gone.
        """
        prototypes, lengths = [self.prototype], [0]
        size = len(self.prototype.chunk_text or "") + len(self.prototype.chunk_name or "")
        for prototype in prototypes:
            prototypes += prototype.children
            size += _PROTOTYPE_OVERHEAD + _INSTRUCTION_OVERHEAD * len(prototype.code)
            lengths += (len(one) for one in prototype.constants if type(one) is str)
            size += _NAME_OVERHEAD * (len(prototype.locals) + len(prototype.upvalues))
        heap = self.vm.heap
        size += sum(lengths)
        heap.reserve(size)
        heap.count_code(prototypes)
        overhead = Overhead(heap)
        overhead.add(size)
        self.vm.chunk_overheads.update(dict.fromkeys(prototypes, overhead))

    def count_call(self, closure: Closure) -> None:
        """Called at each call until the function is translated."""
        self.calls += 1
        is_due = self.calls == HOT_CALLS or self.vm.eager or (self.calls == 1 and self._has_loop())
        if is_due and len(self.prototype.code) <= _LARGEST_TRANSLATED:
            # A short script starts sooner without the translator.
            from lualens.vm.execution.translation import translate

            # A chunk's main function seldom runs twice, so only its loops get fast paths.
            runs_once = self.prototype.line_defined == 0 and self.calls == 1 and not self.vm.eager
            self.code = translate(closure, all_hot=not runs_once) or _warm_up

    def deoptimize(self) -> None:
        """Someone has changed a register from outside: from now on, calls hand over to stepping."""
        self.namespace["watching"] = True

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
