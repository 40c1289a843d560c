"""From a translated frame to a stepped one, in the middle of a call.

Generated code calls these, and returns what they return: the results of the rest of the call, or,
from a translated loop, a `Resumption` for the stepping that entered it.
"""

from __future__ import annotations

import sys
from operator import is_
from types import FrameType
from typing import Final

from lualens.scalars import Value
from lualens.vm import frames, stacks
from lualens.vm.execution import stepping
from lualens.vm.execution.stepping import Activation, Resumption
from lualens.vm.functions import as_values
from lualens.vm.generated_names import ACTIVATION, CONTEXT, OUTER_CONTEXT, TRANSLATION
from lualens.vm.table import Table

GO_ON: Final[Value] = object()
MISSES: Final = (
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    ArithmeticError,
)


def line_of_miss() -> int:
    """One of MISSES is being handled. From any deeper frame it is a fault of lualens's."""
    traceback = sys.exc_info()[2]
    if traceback is None or traceback.tb_next is not None:
        raise
    return traceback.tb_lineno


def take_over_at_miss(line: int) -> Value:
    """Step the instruction of that line, which has done nothing yet."""
    python = sys._getframe(1)
    translation = python.f_globals[TRANSLATION]
    pc = translation.pc_by_line[line - 1]
    activation = _activation_of(python, ~pc)
    for register, name in translation.copies_at.get(pc, {}).items():
        activation.slots[register] = python.f_globals.get(name, python.f_locals.get(name))
    for register in translation.new_tables.get(pc, ()):
        # The fields that it was promised may never come. An unused register may hold anything.
        if type(table := activation.slots[register]) is Table:
            table.forget([name for name, value in table.hash.items() if value is None])
    activation.function.routine.count_miss(translation, pc)
    _cut_block(python, pc, 1)
    return _go_on(python, activation, pc, None)


def take_over(pc: int, next_pc: int, closed: int | None = None) -> Value:
    """Go on from `next_pc`.

    The instruction at `pc` has ended, or has closed the variable in register `closed` and may have
    more to do.
    """
    python = sys._getframe(1)
    activation = _activation_of(python, pc)
    if closed is not None:
        activation.to_close = [one for one in activation.to_close if one < closed]
    _cut_block(python, pc, 1)
    return _go_on(python, activation, next_pc, None if closed is not None else pc)


def arrive(previous: int, pc: int) -> Value:
    """The translated function is at a probe, or at a loop's checkpoint.

    A stepped frame stands for it meanwhile. Returns GO_ON if it can go on as it is.
    """
    python = sys._getframe(1)
    activation = _activation_of(python, ~pc)
    vm, registers, varargs = activation.function.routine.vm, activation.slots[:], activation.varargs
    _cut_block(python, pc, 1)
    stepping.pause(vm, activation, previous, pc)
    is_unchanged = varargs is activation.varargs and all(map(is_, registers, activation.slots))
    if is_unchanged and not vm.watching and "watching" not in python.f_globals:
        _cut_block(python, pc, -1)
        return GO_ON
    del registers, varargs
    return _go_on(python, activation, pc, None)


def _activation_of(python: FrameType, pc: int) -> Activation:
    frame = frames.TranslatedFrame(python, python.f_globals[TRANSLATION], pc)
    pending = frame.registers_to_close()
    slots = frame.slots() or []
    slots[:] = frame.registers()
    activation = Activation(frame.function, slots, pc)
    activation.varargs = frame.varargs()
    activation.rest = frame.open_results()
    activation.to_close = pending
    activation.stands_for = frame.identity
    if python.f_globals[TRANSLATION].probes.counts is not None:
        names = python.f_locals
        activation.contexts = names[OUTER_CONTEXT], names[CONTEXT]
    return activation


def _cut_block(python: FrameType, pc: int, change: int) -> None:
    if python.f_globals[TRANSLATION].probes.counts is not None:
        python.f_locals[CONTEXT].cuts[pc] += change


def _go_on(python: FrameType, activation: Activation, pc: int, previous: int | None) -> Value:
    if python.f_globals[TRANSLATION].entry.is_loop:
        outer = python.f_locals[ACTIVATION]
        outer.varargs, outer.rest = activation.varargs, activation.rest
        outer.to_close = activation.to_close
        return Resumption(pc, previous)
    routine = activation.function.routine
    in_flight = (activation.function, *activation.slots, *activation.varargs)
    stacks.spend(routine.vm, routine.stepped_bytes, (*in_flight, *as_values(activation.rest)))
    del in_flight
    return stepping.run(routine.vm, activation, pc, previous)
