"""Translating a whole prototype into one Python function.

The program counter is never stored: each line of the Python belongs to one instruction.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType, FunctionType
from typing import Any, Final

from lualens.scalars import Value
from lualens.vm import stacks
from lualens.vm.execution import probing
from lualens.vm.execution.blocks import HAND_OVER, BlockWriter, Line
from lualens.vm.execution.structure import UnstructuredError, dispatch, structured
from lualens.vm.functions import Closure
from lualens.vm.generated_names import LEFT_AT, SLOTS, TRANSLATION, VARARGS, register_name

_HANDED_OVER: Final = -1  # in place of a pc: a stepped frame now stands for this one
_LEFT: Final = -2  # an error has left it, at the pc in LEFT_AT
# What a translation counts against the memory limit.
_TRANSLATION_BYTES: Final = 2000
_LINE_BYTES: Final = 120
# What Python takes for a moment to compile it.
_COMPILING_BYTES_PER_CHARACTER: Final = 160
_MOST_COMPILING_BYTES: Final = 600 << 20


class Translation:
    """A prototype as a Python function, and what it takes to read its frames as Lua's."""

    def __init__(self, writer: BlockWriter, code: CodeType, pc_by_line: list[int]) -> None:
        self.prototype = writer.prototype
        self.probes = writer.probes
        self.code = code
        self.namespace: dict[str, Any] = {**writer.constants, TRANSLATION: self}
        self.namespace["__builtins__"] = writer.routine.vm.runtime
        defaults = (None,) * self.prototype.parameter_count
        self.function = FunctionType(code, self.namespace, None, defaults)
        self.is_deoptimized = False
        # A cell's registers below its base are always in `slots`, and there may be thousands.
        self.base = base = self.prototype.cell.base if self.prototype.cell else 0
        self.register_names = list(map(register_name, range(base, self.prototype.register_count)))
        self.in_slots = writer.in_slots
        self.to_close = writer.to_close
        self.new_tables = writer.new_tables
        self.pc_by_line = pc_by_line
        self._pc_by_offset: dict[int, int] = {}  # Python takes linear time to find a line

    def pc_of(self, frame: FrameType) -> int:
        if frame.f_code is not self.code:
            return _HANDED_OVER  # to another translation
        pc = self._pc_by_offset.get(frame.f_lasti)
        if pc is None:
            pc = self._pc_by_offset[frame.f_lasti] = self.pc_by_line[(frame.f_lineno or 1) - 1]
        return frame.f_locals.get(LEFT_AT, _HANDED_OVER) if pc == _LEFT else pc

    def hand_over(self, is_needed: bool) -> None:
        """Whether its calls in progress must go on by stepping, from their next checkpoint."""
        if is_needed or self.is_deoptimized:
            self.namespace["watching"] = True
        else:
            self.namespace.pop("watching", None)

    @staticmethod
    def set_local(frame: FrameType, name: str, value: Value) -> None:
        frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # where f_locals is only a copy
            import ctypes  # slow to import, and seldom needed

            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


def translate(sample: Closure, all_hot: bool) -> Translation | None:
    """One serves all closures of this one's prototype, unless Python could not afford it."""
    routine = sample.routine
    writer = BlockWriter(sample, all_hot)
    writer.write_blocks()
    length = sum(len(line.text) for block in writer.blocks.values() for line in block.lines)
    affordable = min(3 * routine.vm.heap.limit, _MOST_COMPILING_BYTES)
    if length * _COMPILING_BYTES_PER_CHARACTER > affordable:
        return None
    try:
        code, pc_by_line = _compile(writer, structured(writer.blocks))
    except (UnstructuredError, SyntaxError, MemoryError):  # the last two are Python's other limits
        code, pc_by_line = _compile(writer, dispatch(writer.blocks))
    routine.overhead.add(_TRANSLATION_BYTES + _LINE_BYTES * len(pc_by_line))
    return Translation(writer, code, pc_by_line)


def _compile(writer: BlockWriter, body: list[Line]) -> tuple[CodeType, list[int]]:
    prototype = writer.prototype
    parameters = "".join(
        f"{register_name(register)}, " for register in range(prototype.parameter_count)
    )
    texts = [f"def lua(closure, {parameters}*{VARARGS if prototype.is_vararg else '_'}):"]
    pc_by_line = [0]
    body = [Line(0, writer.entry), *body]
    prologue = _prologue(writer, body)
    if writer.probes.counts is not None:
        indented = [Line(pc, text, depth + 1) for pc, text, depth in body]
        body = [Line(0, probing.on_entry(writer)), *indented, Line(_LEFT, probing.on_exit())]
    for pc, text, depth in prologue + body:
        for part in text.split("\n"):
            if part.strip():
                texts.append(" " * (depth + 1) + part)
                is_stepped = HAND_OVER in part or probing.ARRIVE in part
                pc_by_line.append(_HANDED_OVER if is_stepped else pc)
    module = compile("\n".join(texts), "<lua>", "exec")
    return next(one for one in module.co_consts if isinstance(one, CodeType)), pc_by_line


def _prologue(writer: BlockWriter, body: list[Line]) -> list[Line]:
    prototype = writer.prototype
    source = "".join([line.text for line in body])
    texts = ["up = closure.upvalues"] if "up[" in source else []
    if prototype.cell is not None:
        texts.append(f"{SLOTS} = vm.notebook.enter()")
    elif SLOTS in source:
        texts.append(f"{SLOTS} = [None] * {prototype.register_count}")
    if size := stacks.large_frame_bytes(prototype.register_count):
        texts.append(f"vm.stack_credit -= {size}\nif vm.stack_credit < 0: check_stack(vm)")
    unset = sorted(one for one in writer.needs_value if one >= prototype.parameter_count)
    return [
        Line(0, text)
        for text in texts + [f"{register_name(register)} = None" for register in unset]
    ]
