"""Translating a prototype, or one of its loops, into one Python function.

The program counter is never stored: each line of the Python belongs to one instruction.
"""

from __future__ import annotations

import marshal
import sys
from types import CodeType, FrameType, FunctionType, TracebackType
from typing import Any, Final, cast

from lualens.cache import CACHE
from lualens.scalars import Value
from lualens.vm import stacks
from lualens.vm.execution import probing
from lualens.vm.execution.blocks import HAND_OVER, BlockWriter
from lualens.vm.execution.emitter import compile_function
from lualens.vm.execution.feedback import UNUSUAL
from lualens.vm.execution.parts import Entry
from lualens.vm.execution.registers import Line
from lualens.vm.execution.structure import UnstructuredError, dispatch, indented, structured
from lualens.vm.functions import Closure
from lualens.vm.generated_names import ACTIVATION, SLOTS, TRANSLATION, VARARGS, register_name
from lualens.vm.memory import Overhead

_HANDED_OVER: Final = -1  # in place of a pc: a stepped frame now stands for this one
_SHORTEST_CACHED: Final = 1000
# What a translation counts against the memory limit.
_TRANSLATION_BYTES: Final = 2000
_LINE_BYTES: Final = 190
# What Python takes for a moment to compile it.
_COMPILING_BYTES_PER_CHARACTER: Final = 160
_MOST_COMPILING_BYTES: Final = 600 << 20


class Translation:
    """A prototype as a Python function, and what it takes to read its frames as Lua's."""

    def __init__(self, writer: BlockWriter, code: CodeType, pc_by_line: list[int]) -> None:
        self.prototype = writer.prototype
        self.probes = writer.probes
        self.entry = writer.entry
        self.work_before = writer.routine.work
        self.is_outdated = False  # it serves only the calls that are in progress
        self.note_counts = {pc: len(notes) for pc, notes in writer.notes_used.items()}
        self.code = code
        self.namespace: dict[str, Any] = {**writer.constants, TRANSLATION: self}
        self.namespace["__builtins__"] = writer.routine.vm.runtime
        defaults = () if self.entry.is_loop else (None,) * self.prototype.parameter_count
        self.function = FunctionType(code, self.namespace, None, defaults)
        # A cell's registers below its base are always in `slots`, and there may be thousands.
        self.base = base = self.prototype.cell.base if self.prototype.cell else 0
        self.register_names = list(map(register_name, range(base, self.prototype.register_count)))
        self.in_slots = writer.in_slots
        self.to_close = writer.to_close
        self.new_tables = {pc: found for pc, found in writer.new_tables.items() if found}
        self.has_unwrapped = writer.has_unwrapped
        self.copies_at = {pc: copies for pc, copies in writer.copies_at.items() if copies}
        self._bound = writer.bound
        self.pc_by_line = pc_by_line
        self._pc_by_offset: dict[int, int] = {}  # Python takes linear time to find a line
        self._overhead = Overhead(writer.routine.vm.heap)
        self._overhead.add(_TRANSLATION_BYTES + _LINE_BYTES * len(pc_by_line))

    def pc_of(self, frame: FrameType | TracebackType) -> int:
        """Of a frame in progress, or of one that an error has left."""
        if type(frame) is TracebackType:
            is_own = frame.tb_frame.f_code is self.code
            return self.pc_by_line[frame.tb_lineno - 1] if is_own else _HANDED_OVER
        assert type(frame) is FrameType
        if frame.f_code is not self.code:
            return _HANDED_OVER  # to another translation
        pc = self._pc_by_offset.get(frame.f_lasti)
        if pc is None:
            pc = self._pc_by_offset[frame.f_lasti] = self.pc_by_line[(frame.f_lineno or 1) - 1]
        return pc

    def hand_over(self, is_needed: bool) -> None:
        """Whether its calls in progress must go on by stepping, from their next checkpoint."""
        if is_needed:
            self.namespace["watching"] = True
        else:
            self.namespace.pop("watching", None)

    def retire(self) -> None:
        """Its calls in progress go on by stepping, and it keeps no upvalue in memory."""
        self.is_outdated = True
        self.hand_over(True)
        self.namespace.update(dict.fromkeys(self._bound))

    @staticmethod
    def set_local(frame: FrameType, name: str, value: Value) -> None:
        frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # where f_locals is only a copy
            import ctypes  # slow to import, and seldom needed

            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


def translate(closure: Closure, entry: Entry) -> Translation | None:
    """None if Python could not afford it."""
    routine = closure.routine
    for pc, count in routine.missed.items():
        if pc in routine.notes and len(routine.notes[pc]) == count:  # or it would miss again
            routine.notes[pc].add(UNUSUAL)
    routine.missed.clear()
    writer = BlockWriter(closure, entry)
    writer.write_blocks()
    length = sum(len(line.text) for block in writer.blocks.values() for line in block.lines)
    affordable = min(3 * routine.vm.heap.limit, _MOST_COMPILING_BYTES)
    if length * _COMPILING_BYTES_PER_CHARACTER > affordable:
        return None
    try:
        code, pc_by_line = _compile(writer, structured(writer.blocks))
    except (UnstructuredError, SyntaxError, MemoryError):  # the last two are Python's other limits
        code, pc_by_line = _compile(writer, dispatch(writer.blocks))
    return Translation(writer, code, pc_by_line)


def _compile(writer: BlockWriter, body: list[Line]) -> tuple[CodeType, list[int]]:
    head = writer.entry.part.head
    first = _loop_prologue(writer) if writer.entry.is_loop else _call_prologue(writer, body)
    if writer.names_upvalues:
        names = "".join(f"u{position}, " for position in range(len(writer.prototype.upvalues)))
        first.append(f"{names}= closure.upvalues")
    if any("up[" in line.text or ", up)" in line.text for line in body):
        first.append("up = closure.upvalues")
    body = [
        Line(head, "try:"),
        *indented([Line(one.pc, one.text) for one in writer.opening] + body),
        Line(_HANDED_OVER, "except MISSES: v = line_of_miss()\nreturn take_over_at_miss(v)"),
    ]
    if writer.probes.counts is not None:
        opening, closing = probing.around_all(writer)
        body = [Line(head, opening), *indented(body), Line(_HANDED_OVER, closing)]
    texts, pc_by_line = [f"def lua(closure, {_parameters(writer)}):"], [head]
    for line in [Line(head, text) for text in first] + body:
        margin = " " * (line.depth + 1)
        for part in line.text.split("\n"):
            texts.append(margin + part)
            is_stepped = HAND_OVER in part or probing.ARRIVE in part
            pc_by_line.append(_HANDED_OVER if is_stepped else line.pc)
    return _code_of("\n".join(texts)), pc_by_line


def _code_of(source: str) -> CodeType:
    """A program that runs again gives the same Python again, and compiling that is slow."""
    key = b"python " + source.encode() if len(source) >= _SHORTEST_CACHED else None
    if key and (kept := CACHE.read(key)):
        return cast(CodeType, marshal.loads(kept))
    code = compile_function(source)
    if key:
        CACHE.write(key, marshal.dumps(code))
    return code


def _parameters(writer: BlockWriter) -> str:
    prototype = writer.prototype
    if writer.entry.is_loop:
        return ACTIVATION
    named = map(register_name, range(prototype.parameter_count))
    return ", ".join([*named, f"*{VARARGS if prototype.is_vararg else '_'}"])


def _call_prologue(writer: BlockWriter, body: list[Line]) -> list[str]:
    prototype, texts = writer.prototype, []
    if prototype.cell is not None:
        texts.append(f"{SLOTS} = vm.notebook.enter()")
    elif any(SLOTS in line.text for line in writer.opening + body):
        texts.append(f"{SLOTS} = [None] * {prototype.register_count}")
    if size := stacks.large_frame_bytes(prototype.register_count):
        texts.append(f"vm.stack_credit -= {size}\nif vm.stack_credit < 0: check_stack(vm)")
    unset = sorted(one for one in writer.needs_value if one >= prototype.parameter_count)
    return texts + [f"{register_name(register)} = None" for register in unset]


def _loop_prologue(writer: BlockWriter) -> list[str]:
    """The registers move out of the stepped frame's list, where they would keep garbage."""
    prototype, in_slots = writer.prototype, writer.entry.in_slots
    base = prototype.cell.base if prototype.cell else 0
    own = [one for one in range(base, prototype.register_count) if not in_slots >> one & 1]
    return [
        f"{SLOTS} = {ACTIVATION}.slots; {VARARGS} = {ACTIVATION}.varargs",
        *(f"{register_name(one)} = {SLOTS}[{one}]" for one in own),
        "".join(f"{SLOTS}[{one}] = " for one in own) + "None",
    ]
