"""Running a function one instruction at a time, with all its registers in a list.

Each instruction becomes a small Python function. Registers and constants are passed in, so the
same hundred or so functions serve every program and seldom need compiling.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from operator import is_
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.scalars import Value
from lualens.vm import calls, frames, hooks, probes, stacks
from lualens.vm.execution.emitter import Emitter, truthy
from lualens.vm.functions import Closure, as_values
from lualens.vm.generated_names import CONTEXT, OUTER_CONTEXT, SLOTS, TRANSLATION
from lualens.vm.interrupts import interruptible

if TYPE_CHECKING:
    from lualens.vm.counting import Context
    from lualens.vm.execution.routine import Routine
    from lualens.vm.machine import Machine

GO_ON: Final[Value] = object()
_FINISHED: Final = -1
# What a step counts against the memory limit.
_STEP_BYTES: Final = 200
_BYTES_PER_CHARACTER: Final = 2


class Activation:
    """One call of a function that is being stepped, or of a native that is being watched."""

    __slots__ = (
        "contexts",
        "function",
        "is_paused",
        "is_tail",
        "pc",
        "rest",
        "result",
        "slots",
        "to_close",
        "transfer",
        "translated",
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
        self.translated: FrameType | None = None  # the frame that this one stands for

    @property
    def identity(self) -> object:
        return self.translated or self


class Step(NamedTuple):
    run: Callable[..., int | None]  # returns the pc to jump to, if any
    constants: tuple[Value, ...]
    next_pc: int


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

    def line(self, text: str) -> None:
        self.lines.append(text)

    def branch(self, condition: str, target: int) -> None:
        self.line(f"if {condition}: return {self.constant(target)}")

    def finish(self, result: str) -> None:
        self.line(f"activation.result = {result}")
        self.next_pc = _FINISHED

    def mark_to_close(self, register: int) -> None:
        value = self.place(register)
        self.line(f"if {truthy(value)}:\n mark_to_close(vm, {value}, {register})")
        self.line(f" activation.to_close.append({register})")

    def close(self, register: int, reason: str, is_return: bool = False) -> None:
        self.close_upvalues(register, reason, is_return)
        self.line(f"while (v := activation.to_close) and v[-1] >= {register}:")
        self.line(f" v.pop(); {self.may_yield('close_last(vm)')}")


@functools.lru_cache(maxsize=2048)
def _compile_step(body: str) -> CodeType:
    source = f"def step(up, {SLOTS}, activation, K):\n pass\n " + body.replace("\n", "\n ")
    return next(c for c in compile(source, "<lua>", "exec").co_consts if isinstance(c, CodeType))


def _make_step(routine: Routine, pc: int) -> Step:
    out = _StepEmitter(routine)
    out.emit(pc)
    body = "\n".join(out.lines)
    routine.overhead.add(_STEP_BYTES + _BYTES_PER_CHARACTER * len(body))
    run = FunctionType(_compile_step(body), routine.vm.runtime)
    return Step(run, tuple(out.constants), out.next_pc)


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
    return _run(vm, activation, 0, probes.ENTRY)


def take_over(pc: int, next_pc: int, closed: int | None = None) -> Value:
    """Go on from `next_pc` with the translated function that calls this.

    Its instruction at `pc` has ended, or has closed the variable in register `closed` and may have
    more to do.
    """
    python = sys._getframe(1)
    activation = _activation_of(python, pc)
    if closed is not None:
        activation.to_close = [one for one in activation.to_close if one < closed]
    _cut_block(python, pc, 1)
    return _go_on(activation, next_pc, None if closed is not None else pc)


def arrive(previous: int, pc: int) -> Value:
    """The translated function that calls this is at a probe, or at a loop's checkpoint.

    A stepped frame stands for it meanwhile. Returns GO_ON if it can go on as it is, and otherwise
    the results of the rest of the call.
    """
    python = sys._getframe(1)
    activation = _activation_of(python, ~pc)
    vm, registers, varargs = activation.function.routine.vm, activation.slots[:], activation.varargs
    _cut_block(python, pc, 1)
    _pause(vm, activation, previous, pc)
    is_unchanged = varargs is activation.varargs and all(map(is_, registers, activation.slots))
    if is_unchanged and not vm.watching and "watching" not in python.f_globals:
        _cut_block(python, pc, -1)
        return GO_ON
    del registers, varargs
    return _go_on(activation, pc, None)


def _activation_of(python: FrameType, pc: int) -> Activation:
    frame = frames.TranslatedFrame(python, python.f_globals[TRANSLATION], pc)
    pending = frame.registers_to_close()
    slots = frame.slots() or []
    slots[:] = frame.registers()
    activation = Activation(frame.function, slots, pc)
    activation.varargs = frame.varargs()
    activation.rest = frame.open_results()
    activation.to_close = pending
    activation.translated = python
    if CONTEXT in (names := python.f_locals):
        activation.contexts = names[OUTER_CONTEXT], names[CONTEXT]
    return activation


def _cut_block(python: FrameType, pc: int, change: int) -> None:
    if python.f_globals[TRANSLATION].probes.counts is not None:
        python.f_locals[CONTEXT].cuts[pc] += change


def _go_on(activation: Activation, pc: int, previous: int | None) -> Value:
    routine = activation.function.routine
    in_flight = (activation.function, *activation.slots, *activation.varargs)
    stacks.spend(routine.vm, routine.stepped_bytes, (*in_flight, *as_values(activation.rest)))
    del in_flight
    return _run(routine.vm, activation, pc, previous)


@interruptible
@frames.role(frames.STEPS, local="activation")
def _run(vm: Machine, activation: Activation, pc: int, previous: int | None) -> Value:
    """`previous` is None if the edge that leads to `pc` has been dealt with."""
    routine = activation.function.routine
    steps, up, slots = routine.steps, activation.function.upvalues, activation.slots
    thread = vm.thread  # a coroutine that is discarded unwinds while another is running
    try:
        while pc != _FINISHED:
            if vm.watching or routine.is_probed:
                if routine.probes.counts is not None:
                    _count(vm, activation, previous, pc)
                if previous is not None and (vm.watching or routine.probes.lines):
                    _before_instruction(vm, activation, previous, pc)
            activation.pc = previous = pc
            if (step := steps.get(pc)) is None:
                step = steps[pc] = _make_step(routine, pc)
            target = step.run(up, slots, activation, step.constants)
            pc = step.next_pc if target is None else target
    finally:
        if activation.contexts is not None:
            thread.context = activation.contexts[0]
    if activation.contexts is not None and activation.contexts[1].is_current:
        probes.count_bytes(vm.heap, activation.contexts[1].bytes, activation.pc)
    if vm.watching and activation.result is not calls.TAIL_CALL:
        _announce_return(vm, activation)
    return activation.result


@frames.role(frames.STEPS, local="activation")
def _pause(vm: Machine, activation: Activation, previous: int, pc: int) -> None:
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
