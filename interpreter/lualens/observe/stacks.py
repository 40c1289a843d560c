"""A thread's stack as plain data: its frames, their named slots, and its open upvalues."""

from __future__ import annotations

from collections import defaultdict
from typing import Final

from lualens.compiler.bytecode import LocalVariable, Op, Prototype
from lualens.compiler.loops import LOOP_STATE
from lualens.observe.describing import Describer
from lualens.observe.events_slots import vacated_registers
from lualens.observe.naming import position_text, variable_name
from lualens.observe.snapshot import Call, Slot, Stack
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_FRAMES_AT_EACH_END: Final = 12


def describe_stack(describer: Describer, thread: Thread) -> Stack:
    vm, baseline = describer.vm, describer.baseline
    open_in: dict[int, list[Upvalue]] = defaultdict(list)
    for upvalue in thread.open_upvalues:
        open_in[id(upvalue.store)].append(upvalue)
    placed = frames.with_bases(vm, thread)
    if thread is vm.thread and placed and getattr(placed[-1][0].function, "name", "") == "draw":
        placed.pop()  # the call that asks for this picture
    calls: list[Call] = []
    skipped = 0
    for depth, (frame, base) in enumerate(reversed(placed)):
        upvalues = open_in.get(id(frame.slots()), [])
        is_near_end = min(depth, len(placed) - 1 - depth) < _FRAMES_AT_EACH_END
        if is_near_end or not describer.chosen.isdisjoint(upvalues):
            calls.append(_call(describer, thread, frame, base, upvalues)._replace(skipped=skipped))
            skipped = 0
        else:
            skipped += 1
    if thread is vm.main_thread and not any(_is_cell(frame) for frame, _ in placed):
        slots = _with_upvalues(describer, _top_level(describer), 0, open_in[id(vm.notebook.slots)])
        calls.append(Call("notebook", "top level", slots))
    return Stack(
        thread.id,
        describer.namer.name(thread) or describer.former_name(thread.id),
        thread.status,
        thread in describer.survey.holders,
        tuple(calls),
        tuple(upvalue.id for upvalue in reversed(thread.open_upvalues)),
        baseline is not None and baseline.open_list_changed(thread),
    )


def _is_cell(frame: frames.Frame) -> bool:
    return frame.prototype is not None and frame.prototype.cell is not None


def _top_level(describer: Describer) -> dict[int, Slot]:
    notebook = describer.vm.notebook
    return {
        register: Slot(register, variable_name(name), describer.shown(notebook.slots[register]))
        for name, register, _, _ in notebook.variables()
        if register is not None
    }


def _call(
    describer: Describer, thread: Thread, frame: frames.Frame, base: int, upvalues: list[Upvalue]
) -> Call:
    prototype = frame.prototype
    if prototype is None:
        return Call(frame.function.name, "library", ())
    slots = _top_level(describer) if _is_cell(frame) else {}
    registers, vacated = frame.registers(), vacated_registers(describer.vm, prototype)
    for local in frame.active_locals():
        if local.register in vacated:
            continue
        value = registers[local.register]
        role = _role(thread, prototype, local, value)
        shown = None if role == "numeric loop" else describer.shown(value)
        slot = Slot(base + local.register, variable_name(local.name), shown, role=role)
        slots[local.register] = slot
    if _is_cell(frame):
        name = "notebook"
    elif prototype.name:
        name = variable_name(prototype.name)
    else:
        anonymous = "function" if prototype.line_defined else "main chunk"
        name = describer.namer.name(frame.function) or anonymous
    site = position_text(prototype.chunk_name, frame.line)
    return Call(name, site, _with_upvalues(describer, slots, base, upvalues))


def _role(thread: Thread, prototype: Prototype, local: LocalVariable, value: Value) -> str:
    """The instruction at which a variable comes into scope says what it is for."""
    first = prototype.code[local.start_pc]
    is_pending = any(value is one for one in thread.to_close)
    if local.name == LOOP_STATE:
        if first.op is Op.FORPREP:
            return "numeric loop"
        if (offset := local.register - first.a) < 2:
            return ("iterator", "state")[offset]
        return "to be closed" if is_pending else ""
    return "to be closed" if is_pending and first.op is Op.TBC and first.a == local.register else ""


def _with_upvalues(
    describer: Describer, slots: dict[int, Slot], base: int, upvalues: list[Upvalue]
) -> tuple[Slot, ...]:
    for upvalue in upvalues:
        # A variable is captured just before its scope starts, and closed just after it ends.
        unscoped = Slot(base + upvalue.position, describer.namer.name(upvalue), None)
        slots[upvalue.position] = slots.get(upvalue.position, unscoped)._replace(
            value=describer.shown(upvalue.value), upvalue=upvalue.id
        )
    return tuple(slots[register] for register in sorted(slots, reverse=True))
