"""Running a function one instruction at a time, with all its registers in a list.

Each instruction becomes a small Python function. Registers and constants are passed in, so the
same hundred or so functions serve every program and seldom need compiling.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.scalars import Value, is_truthy
from lualens.vm import calls, frames, hooks, probes, stacks
from lualens.vm.execution.emitter import Emitter, compile_function, truthy
from lualens.vm.execution.feedback import NO_GUESS, Notes
from lualens.vm.execution.parts import Part
from lualens.vm.functions import Closure, Code, as_values
from lualens.vm.generated_names import SLOTS
from lualens.vm.interrupts import interruptible

if TYPE_CHECKING:
    from lualens.vm.counting import Context
    from lualens.vm.execution.routine import Routine
    from lualens.vm.machine import Machine

_FINISHED: Final = -1
_IN_LOOP: Final = -1  # in place of a pc: a translated loop now stands for this frame
# What a step and its notes count against the memory limit.
_STEP_BYTES: Final = 400
_BYTES_PER_CHARACTER: Final = 2


class Activation:
    """One call of a function that is being stepped, or of a native that is being watched."""

    __slots__ = (
        "contexts",
        "function",
        "is_paused",
        "is_tail",
        "loops",
        "pc",
        "rest",
        "result",
        "slots",
        "stands_for",
        "to_close",
        "transfer",
        "varargs",
    )

    def __init__(self, function: Value, slots: list[Value], pc: int) -> None:
        self.function = function
        self.slots = slots
        self.pc = pc
        self.varargs: tuple[Value, ...] = ()
        self.rest: Value = ()
        self.result: Value = ()
        self.to_close: list[int] = []  # the registers of the pending `<close>` variables
        self.is_paused = False  # between instructions, for a hook
        self.transfer = (0, 0)
        self.is_tail = False
        self.contexts: tuple[Context, Context] | None = None  # its caller's and its own, if counted
        self.stands_for: object = None  # the identity of the frame that it has taken over from
        # The loops that it is in, outermost first, each with the routine's work when it began.
        self.loops: list[tuple[Part, int]] = []

    @property
    def identity(self) -> object:
        return self.stands_for or self


# The function, which returns the pc to jump to if any; its constants; the next pc; and the loop
# that starts each turn here. A plain tuple unpacks fastest.
Step = tuple[Callable[..., int | None], tuple[Value, ...], int, Part | None]


class Resumption(NamedTuple):
    """Where stepping goes on after a translated loop."""

    pc: int
    previous: int | None


class _StepEmitter(Emitter):
    rest = "activation.rest"
    varargs = "activation.varargs"
    outer_context = "activation.contexts[0]"
    context = "activation.contexts[1]"

    def __init__(self, routine: Routine) -> None:
        super().__init__(routine)
        self.lines: list[str] = []
        self.constants: list[Value] = []

    def place(self, register: int) -> str:
        return f"{SLOTS}[{self.constant(register)}]"

    def constant(self, value: Value) -> str:
        self.constants.append(value)
        return f"K[{len(self.constants) - 1}]"

    def observe_by(self, statement: str) -> Notes:
        self.take_note(statement)
        return NO_GUESS

    def line(self, text: str) -> None:
        self.lines.append(text)

    def branch(self, condition: str, target: int) -> None:
        self.line(f"if {condition}: return {self.constant(target)}")

    def finish(self, result: str) -> None:
        self.line(f"activation.result = {result}")
        self.next_pc = _FINISHED

    def mark_to_close(self, register: int) -> None:
        value, number = self.place(register), self.constant(register)
        self.line(f"if {truthy(value)}:\n mark_to_close(vm, {value}, {number})")
        self.line(f" activation.to_close.append({number})")

    def close(self, register: int, reason: str, is_return: bool = False) -> None:
        self.close_upvalues(register, reason, is_return)
        self.line(f"while (v := activation.to_close) and v[-1] >= {self.constant(register)}:")
        self.line(f" v.pop(); {self.may_yield('close_last(vm)')}")


@functools.lru_cache(maxsize=2048)
def _compile_step(body: str) -> CodeType:
    indented = body.replace("\n", "\n ")
    return compile_function(f"def step(up, {SLOTS}, activation, K):\n pass\n {indented}")


def _make_step(routine: Routine, pc: int) -> Step:
    out = _StepEmitter(routine)
    out.emit(pc)
    body = "\n".join(out.lines)
    routine.overhead.add(_STEP_BYTES + _BYTES_PER_CHARACTER * len(body))
    run = FunctionType(_compile_step(body), routine.vm.runtime)
    routine.has_run.add(pc)
    step = routine.steps[pc] = run, tuple(out.constants), out.next_pc, routine.flow.loops.get(pc)
    return step


def call(vm: Machine, function: Value, arguments: tuple[Value, ...], is_tail: bool) -> Value:
    """Call a closure by stepping, or a native under the eyes of a hook or a listener."""
    if type(function) is not Closure:
        return _watch_native(vm, Activation(function, list(arguments), -1))
    prototype = function.prototype
    vm.stack_credit -= function.routine.stepped_bytes
    if vm.stack_credit < 0:
        stacks.check(vm, (function, *arguments))
    if prototype.cell is None:
        slots = list(arguments[: prototype.parameter_count])
        slots += [None] * (prototype.register_count - len(slots))
    else:
        slots = vm.notebook.enter()
    activation = Activation(function, slots, 0)
    if prototype.is_vararg:
        activation.varargs = arguments[prototype.parameter_count :]
    activation.is_tail = is_tail
    return run(vm, activation, 0, probes.ENTRY)


@interruptible
@frames.role(frames.STEPS, local="activation")
def run(vm: Machine, activation: Activation, pc: int, previous: int | None) -> Value:
    """`previous` is None if the edge that leads to `pc` has been dealt with."""
    routine = activation.function.routine
    steps, up, slots = routine.steps, activation.function.upvalues, activation.slots
    thread = vm.thread  # a coroutine that is discarded unwinds while another is running
    work = 0  # not yet added to the routine's
    try:
        while pc != _FINISHED:
            if vm.watching or routine.is_probed:
                if routine.probes.counts is not None:
                    _count(vm, activation, previous, pc)
                if previous is not None and (vm.watching or routine.probes.lines):
                    _before_instruction(vm, activation, previous, pc)
            activation.pc = pc
            step, constants, next_pc, loop = steps.get(pc) or _make_step(routine, pc)
            if loop is not None and previous is not None and not vm.watching:
                routine.work, work = routine.work + work, 0
                if code := _translation_of(loop, activation):
                    activation.pc, activation.rest = _IN_LOOP, ()
                    outcome = code(activation.function, activation)
                    if type(outcome) is not Resumption:
                        return outcome
                    pc, previous = outcome
                    continue
            work += 1
            previous = pc
            target = step(up, slots, activation, constants)
            pc = next_pc if target is None else target
    finally:
        routine.work += work
        if activation.contexts is not None:
            thread.context = activation.contexts[0]
    if activation.contexts is not None and activation.contexts[1].is_current:
        probes.count_bytes(vm.heap, activation.contexts[1].bytes, activation.pc)
    if vm.watching and activation.result is not calls.TAIL_CALL:
        _announce_return(vm, activation)
    return activation.result


def _translation_of(loop: Part, activation: Activation) -> Code | None:
    """A turn of the loop starts. Has this run of it lasted long enough to be translated?"""
    routine: Routine = activation.function.routine
    running = activation.loops
    while running and not running[-1][0].holds(loop):
        running.pop()
    if not running or running[-1][0] is not loop:
        running.append((loop, routine.work))
    if not routine.is_due(loop, routine.work - running[-1][1]):
        return None
    slots, to_close = activation.slots, tuple(activation.to_close)
    if not all(is_truthy(slots[one]) for one in to_close):  # a translation tells them by that
        return None
    loop.shared |= _shared_registers(routine.vm, slots)
    return routine.code_for(activation.function, loop, loop.shared, to_close)


def _shared_registers(vm: Machine, slots: list[Value]) -> int:
    kept = vm.notebook.top if slots is vm.notebook.slots else 0
    shared = (1 << kept) - 1
    for upvalue in reversed(vm.thread.open_upvalues):
        if upvalue.store is not slots or upvalue.position < kept:
            break
        shared |= 1 << upvalue.position
    return shared


@frames.role(frames.STEPS, local="activation")
def pause(vm: Machine, activation: Activation, previous: int, pc: int) -> None:
    activation.pc = pc
    _before_instruction(vm, activation, previous, pc)


def _count(vm: Machine, activation: Activation, previous: int | None, pc: int) -> None:
    if activation.contexts is None or not activation.contexts[1].is_current:
        assert vm.profile is not None
        is_new_call = previous == probes.ENTRY
        activation.contexts = vm.profile.enter(activation.function.prototype, is_new_call)
        vm.thread.context = activation.contexts[1]
    if previous is None:
        return
    outer, context = activation.contexts
    context.stepped[previous, pc] += 1
    if vm.heap.debt != vm.heap.counted_debt:
        if previous == probes.ENTRY:
            probes.count_callers_bytes(vm, outer)
        else:
            probes.count_bytes(vm.heap, context.bytes, previous)


@frames.role(frames.STEPS, local="activation")
def _watch_native(vm: Machine, activation: Activation) -> Value:
    native, arguments = activation.function, tuple(activation.slots)
    _announce_call(vm, activation, "call", len(arguments))
    activation.result = calls.call_code(vm, native, arguments)
    if vm.watching:
        _announce_return(vm, activation)
    return activation.result


def _before_instruction(vm: Machine, activation: Activation, previous: int, pc: int) -> None:
    routine = activation.function.routine
    prototype = routine.prototype
    code, lines = prototype.code, prototype.lines
    starts_line = probes.starts_line(prototype, previous, pc)
    activation.pc = pc
    if starts_line and lines and vm.line_listener and lines[pc] in (routine.probes.lines or ()):
        activation.is_paused = True
        vm.line_listener.reached_line(activation)
        activation.is_paused = False
    if not vm.watching or code[pc].op is probes.VARARGPREP:
        return
    if previous == probes.ENTRY or code[previous].op is probes.VARARGPREP:
        event = "tail call" if activation.is_tail else "call"
        _announce_call(vm, activation, event, prototype.parameter_count)
    for listener in vm.followers:
        activation.is_paused = True
        listener.before_instruction(activation, starts_line)
        activation.is_paused = False
    if vm.thread.hook is None:
        return
    hook = hooks.active_hook(vm)
    if hook is not None and hook.count and probes.is_fetched(prototype, previous, pc):
        hook.count_left -= 1
        if hook.count_left == 0:
            hook.count_left = hook.count
            _call_hook(vm, activation, "count")
    if starts_line and (hook := hooks.active_hook(vm)) is not None and "l" in hook.mask:
        _call_hook(vm, activation, "line", lines[pc] if lines else None)


def _announce_call(vm: Machine, activation: Activation, event: str, count: int) -> None:
    for listener in vm.followers:
        listener.called(activation, event != "call")
    if (hook := hooks.active_hook(vm)) is not None and "c" in hook.mask:
        activation.transfer = (1, count)
        _call_hook(vm, activation, event)


def _announce_return(vm: Machine, activation: Activation) -> None:
    results = as_values(activation.result)
    for listener in vm.followers:
        listener.returning(activation, results)
    if (hook := hooks.active_hook(vm)) is not None and "r" in hook.mask:
        # The hook reads the results as locals, so they go on top of the registers.
        size = len(activation.slots)
        activation.slots += results
        activation.transfer = (size + 1, len(results))
        try:
            _call_hook(vm, activation, "return")
        finally:
            del activation.slots[size:]


def _call_hook(vm: Machine, activation: Activation, event: str, line: int | None = None) -> None:
    activation.is_paused = True
    hooks.call_hook(vm, event, line)
    activation.is_paused = False
    activation.transfer = (0, 0)
