"""Translating a whole prototype into one Python function.

The program counter is never stored: each line of the Python belongs to one instruction.
"""

from __future__ import annotations

import re
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING

from lualens.vm.execution.blocks import BlockWriter, Line
from lualens.vm.execution.structure import TangledError, dispatch, structured
from lualens.vm.functions import Code

if TYPE_CHECKING:
    from lualens.vm.execution.routine import Routine


class Translation:
    """What it takes to read a Python frame of a translated function as a Lua frame."""

    def __init__(self, writer: BlockWriter, pc_by_line: list[int]) -> None:
        self.register_names = [f"r{one}" for one in range(writer.prototype.register_count)]
        self.in_slots = writer.in_slots
        self.to_close = writer.to_close
        self._pc_by_line = pc_by_line
        self._pc_by_offset: dict[int, int] = {}  # Python takes linear time to find a line

    def pc_of(self, frame: FrameType) -> int:
        pc = self._pc_by_offset.get(frame.f_lasti)
        if pc is None:
            pc = self._pc_by_offset[frame.f_lasti] = self._pc_by_line[(frame.f_lineno or 1) - 1]
        return pc


def translate(routine: Routine, is_hot: bool) -> Code:
    """Unless the function `is_hot`, only its loops get fast paths."""
    name = "hot" if is_hot else "warm"
    writer = BlockWriter(routine, is_hot, name[0])
    writer.write_blocks()
    try:
        code, pc_by_line = _compile(name, writer, is_hot, structured(writer.blocks))
    except (TangledError, SyntaxError, MemoryError):  # or nested more deeply than Python allows
        code, pc_by_line = _compile(name, writer, is_hot, dispatch(writer.blocks))
    routine.namespace.update(writer.constants)
    routine.namespace["translations"][name] = Translation(writer, pc_by_line)
    defaults = (None,) * routine.prototype.parameter_count
    return FunctionType(code, routine.namespace, name, defaults)


def _compile(
    name: str, writer: BlockWriter, is_hot: bool, body: list[Line]
) -> tuple[CodeType, list[int]]:
    prototype = writer.prototype
    parameters = "".join(f"r{register}, " for register in range(prototype.parameter_count))
    texts = [f"def {name}(closure, {parameters}*{'varargs' if prototype.is_vararg else '_'}):"]
    pc_by_line = [0]
    for pc, text, depth in _prologue(writer, is_hot, body) + body:
        for part in text.split("\n"):
            if part.strip():
                texts.append(" " * (depth + 1) + part)
                pc_by_line.append(pc)
    module = compile("\n".join(texts), "<lua>", "exec")
    return next(one for one in module.co_consts if isinstance(one, CodeType)), pc_by_line


def _prologue(writer: BlockWriter, is_hot: bool, body: list[Line]) -> list[Line]:
    prototype = writer.prototype
    used = set(re.findall(r"\b(?:up|slots)\b", "\n".join(line.text for line in body)))
    texts = [] if is_hot else ["closure.routine.count_call(closure)"]
    if "up" in used:
        texts.append("up = closure.upvalues")
    if prototype.cell is not None:
        texts.append("slots = vm.notebook.slots")
    elif "slots" in used:
        texts.append(f"slots = [None] * {prototype.register_count}")
    unset = sorted(one for one in writer.needs_value if one >= prototype.parameter_count)
    return [Line(0, text) for text in texts + [f"r{register} = None" for register in unset]]
