"""A prototype as one machine runs it: stepped while it is cold, translated once it is hot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from lualens.compiler.bytecode import Op, Prototype
from lualens.scalars import Value
from lualens.vm import calls
from lualens.vm.execution import stepping
from lualens.vm.functions import Closure, Code
from lualens.vm.objects import Site

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# Translating an instruction takes about as long as stepping it a hundred times.
HOT_CALLS: Final = 40
_LARGEST_TRANSLATED: Final = 50_000


class Routine:
    def __init__(self, vm: Machine, prototype: Prototype) -> None:
        self.vm = vm
        self.prototype = prototype
        self.children = [Routine(vm, child) for child in prototype.children]
        self.site = Site(prototype, prototype.line_defined)
        self.closure_bytes = 32 + 8 * len(prototype.upvalues)
        self.own_bytes = _prototype_bytes(prototype)
        self.code: Code = _warm_up
        self.steps: dict[int, stepping.Step] = {}
        self.calls = 0
        # The globals of its translations.
        self.namespace: dict[str, Any] = {"__builtins__": vm.runtime, "translations": {}}

    def total_bytes(self) -> int:
        return self.own_bytes + sum([child.total_bytes() for child in self.children])

    def count_call(self, closure: Closure) -> None:
        """Called at the start of every call until the function is hot."""
        self.calls += 1
        is_hot = self.calls == HOT_CALLS or self.vm.eager
        if (is_hot or (self.calls == 1 and self._has_loop())) and self._is_worth_translating():
            from lualens.vm.execution.translation import translate

            self.code = translate(self, is_hot)
        closure.code = self.code

    def distrust_types(self) -> None:
        """Someone has changed a register from outside: running translations hand over."""
        self.namespace["watching"] = True

    def _has_loop(self) -> bool:
        return any(
            (one.op is Op.JMP and one.b < 0) or one.op is Op.FORLOOP or one.op is Op.TFORLOOP
            for one in self.prototype.code
        )

    def _is_worth_translating(self) -> bool:
        return len(self.prototype.code) <= _LARGEST_TRANSLATED


def _warm_up(closure: Closure, *arguments: Value) -> Value:
    routine = closure.routine
    if routine.code is _warm_up:
        routine.count_call(closure)
        if routine.code is _warm_up:
            return stepping.call(routine.vm, closure, arguments, False)
    closure.code = routine.code
    return calls.call_code(routine.vm, closure, arguments)


def _prototype_bytes(prototype: Prototype) -> int:
    entries = len(prototype.constants) + len(prototype.locals) + len(prototype.upvalues)
    return 128 + 5 * len(prototype.code) + 16 * entries + 8 * len(prototype.children)
