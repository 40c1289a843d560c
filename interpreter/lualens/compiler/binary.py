"""Binary chunks, in Lua 5.5's own format, so that what `luac` 5.5 writes loads here and back.

The 5.4 dialect runs 5.5's instructions. Its chunks have 5.4's header, then a mark that tells them
from real 5.4's, then the same body.
"""

import struct
from collections.abc import Iterator
from sys import intern
from typing import NoReturn

from lualens.compiler.bytecode import Instruction, LocalVariable, Op, Prototype, UpvalueDescriptor
from lualens.compiler.emitter import MAX_OPERAND
from lualens.compiler.instructions import FORMS
from lualens.compiler.progress import MAX_NESTING
from lualens.compiler.verifier import first_fault
from lualens.dialect import Dialect
from lualens.scalars import FALSE, MAX_SHORT_STRING, TRUE, Value, from_bytes, to_bytes
from lualens.syntax.errors import LuaSyntaxError

SIGNATURE = "\x1bLua"

_HIDDEN_VARARGS, _VARARG_TABLE = 1, 2
_SINGLETON_TAGS = {None: 0, FALSE: 1, TRUE: 17}
_SINGLETONS = {tag: value for value, tag in _SINGLETON_TAGS.items()}
_INTEGER, _FLOAT, _SHORT_STRING, _LONG_STRING = 3, 19, 4, 20
# A line is stored as a step from the one before, or as this mark and an entry in a second list.
_ABSOLUTE_LINE = -128
_STEPS_BETWEEN_ABSOLUTE_LINES = 128
_WIDE_B = (Op.LOADI, Op.LOADF, Op.LOADK, Op.CLOSURE, Op.ERRNNIL)


def _bit_fields(op: Op) -> list[tuple[str, int, int, int]]:
    """Each operand's name, lowest bit, width, and the excess that makes it unsigned."""
    roles = FORMS[op].roles
    if op in (Op.JMP, Op.EXTRAARG):
        fields = [("b", 7, 25)]
    elif op in _WIDE_B or roles[1] in "<>":
        fields = [("a", 7, 8), ("b", 15, 17)]
    else:
        b_width = 6 if op in (Op.NEWTABLE, Op.SETLIST) else 8
        fields = [("a", 7, 8), ("b", 16, b_width), ("c", 16 + b_width, 16 - b_width), ("k", 15, 1)]
    signed = [name for name, role in zip("abc", roles, strict=True) if role in "sJ"]
    return [
        (name, bit, width, 2 ** (width - 1) - 1 if name in signed else 0)
        for name, bit, width in fields
    ]


_BIT_FIELDS = {op: _bit_fields(op) for op in map(Op, range(Op.KEEP))}


def dump(prototype: Prototype, strip: bool = False) -> str:
    """The function as a binary chunk. Raises ValueError for the main function of a cell."""
    if prototype.cell is not None:
        raise ValueError("a cell runs in the notebook's frame, which a binary chunk cannot hold")
    writer = _Writer(strip)
    for part, _ in _header(prototype.dialect):
        writer.data += part
    writer.data.append(len(prototype.upvalues))
    writer.function(prototype)
    return from_bytes(writer.data)


def undump(data: str, chunk_name: str, dialect: Dialect) -> Prototype:
    """The function in a binary chunk, checked. Raises LuaSyntaxError if the chunk is damaged."""
    reader = _Reader(to_bytes(data), chunk_name, dialect)
    for part, complaint in _header(dialect):
        if reader.take(len(part)) != part:
            reader.fail(complaint)
    upvalue_count = reader.byte()
    prototype = reader.function(1)
    if upvalue_count != len(prototype.upvalues):
        reader.fail("corrupted chunk")
    return prototype


def _header(dialect: Dialect) -> Iterator[tuple[bytes, str]]:
    yield to_bytes(SIGNATURE), "not a binary chunk"
    yield bytes([int(dialect.version.replace(".", ""), 16)]), "version mismatch"
    yield b"\0", "format mismatch"
    yield b"\x19\x93\r\n\x1a\n", "corrupted chunk"
    for layout, value, complaint in dialect.language.binary_header:
        yield struct.pack("<" + layout, value), complaint


class _Writer:
    def __init__(self, strip: bool) -> None:
        self.data = bytearray()
        self._strip = strip
        self._strings: dict[str, int] = {}

    def _natural(self, number: int) -> None:
        """Seven bits a byte, highest first; the top bit says that more follow."""
        for shift in range((number.bit_length() - 1) // 7 * 7, 0, -7):
            self.data.append(number >> shift & 0x7F | 0x80)
        self.data.append(number & 0x7F)

    def _words(self, words: list[int]) -> None:
        self.data += bytes(-len(self.data) % 4) + struct.pack(f"<{len(words)}I", *words)

    def _string(self, string: str | None) -> None:
        if string is None or string in self._strings:
            self._natural(0)
            self._natural(0 if string is None else self._strings[string])
        else:
            self._natural(len(string) + 1)
            self.data += to_bytes(string) + b"\0"
            self._strings[string] = len(self._strings) + 1

    def _constant(self, value: Value) -> None:
        if type(value) is str:
            self.data.append(_SHORT_STRING if len(value) <= MAX_SHORT_STRING else _LONG_STRING)
            self._string(value)
        elif type(value) is int:
            self.data.append(_INTEGER)
            self._natural(2 * value if value >= 0 else 2 * ~value + 1)
        elif type(value) is float:
            self.data += struct.pack("<Bd", _FLOAT, value)
        else:
            self.data.append(_SINGLETON_TAGS[value])

    def function(self, prototype: Prototype) -> None:
        self._natural(prototype.line_defined)
        self._natural(prototype.last_line_defined)
        flags = _VARARG_TABLE if prototype.has_vararg_table else int(prototype.is_vararg)
        self.data += bytes([prototype.parameter_count, flags, prototype.register_count])
        self._natural(len(prototype.code))
        self._words(list(map(_encode, prototype.code)))
        self._natural(len(prototype.constants))
        for value in prototype.constants:
            self._constant(value)
        self._natural(len(prototype.upvalues))
        for _, in_stack, position in prototype.upvalues:
            # Only a notebook's registers go higher, and a loaded function gets fresh upvalues.
            self.data += bytes([in_stack, min(position, MAX_OPERAND), 0])
        self._natural(len(prototype.children))
        for child in prototype.children:
            self.function(child)
        if self._strip:
            self._string(None)
            self.data += bytes(4)
        else:
            self._string(prototype.chunk_name)
            self._lines(prototype)
            self._names(prototype)

    def _lines(self, prototype: Prototype) -> None:
        steps: list[int] = []
        absolute: list[int] = []
        previous, run = prototype.line_defined, 0
        for pc, line in enumerate(prototype.lines):
            if abs(line - previous) >= -_ABSOLUTE_LINE or run >= _STEPS_BETWEEN_ABSOLUTE_LINES:
                steps.append(_ABSOLUTE_LINE)
                absolute += (pc, line)
                run = 0
            else:
                steps.append(line - previous)
            previous, run = line, run + 1
        self._natural(len(steps))
        self.data += struct.pack(f"{len(steps)}b", *steps)
        self._natural(len(absolute) // 2)
        if absolute:
            self._words(absolute)

    def _names(self, prototype: Prototype) -> None:
        self._natural(len(prototype.locals))
        for local in prototype.locals:
            self._string(local.name)
            self._natural(local.start_pc)
            self._natural(local.end_pc)
        self._natural(len(prototype.upvalues))
        for upvalue in prototype.upvalues:
            self._string(upvalue.name)


def _encode(instruction: Instruction) -> int:
    word = int(instruction.op)
    for name, bit, _, excess in _BIT_FIELDS[instruction.op]:
        word |= getattr(instruction, name) + excess << bit
    return word


class _Reader:
    def __init__(self, data: bytes, chunk_name: str, dialect: Dialect) -> None:
        self._data = data
        self._offset = 0
        self._dialect = dialect
        self._strings: list[str] = []
        self._name = "binary string" if chunk_name.startswith(SIGNATURE[0]) else chunk_name
        if chunk_name.startswith(("@", "=")):
            self._name = chunk_name[1:]

    def fail(self, reason: str) -> NoReturn:
        raise LuaSyntaxError(f"{self._name}: bad binary format ({reason})")

    def take(self, size: int) -> bytes:
        self._offset += size
        if self._offset > len(self._data):
            self.fail("truncated chunk")
        return self._data[self._offset - size : self._offset]

    def byte(self) -> int:
        return self.take(1)[0]

    def _natural(self, bits: int = 31) -> int:
        number, byte = 0, 0x80
        while byte & 0x80:
            byte = self.byte()
            number = number << 7 | byte & 0x7F
            if number >> bits:
                self.fail("integer overflow")
        return number

    def _words(self, count: int) -> tuple[int, ...]:
        self.take(-self._offset % 4)
        data = self.take(4 * count)
        return struct.unpack(f"<{count}I", data)

    def _string(self) -> str | None:
        size = self._natural(63)
        if size:
            string = from_bytes(self.take(size)[:-1])
            self._strings.append(intern(string) if len(string) <= MAX_SHORT_STRING else string)
            return self._strings[-1]
        number = self._natural(64)
        if number > len(self._strings):
            self.fail("invalid string index")
        return self._strings[number - 1] if number else None

    def _constant(self) -> Value:
        tag = self.byte()
        if tag in (_SHORT_STRING, _LONG_STRING):
            string = self._string()
            return self.fail("bad format for constant string") if string is None else string
        if tag == _INTEGER:
            number = self._natural(64)
            return ~(number >> 1) if number & 1 else number >> 1
        if tag == _FLOAT:
            return struct.unpack("<d", self.take(8))[0]
        return _SINGLETONS[tag] if tag in _SINGLETONS else self.fail("invalid constant")

    def _instruction(self, word: int) -> Instruction:
        if word & 0x7F not in _BIT_FIELDS:
            self.fail("corrupted chunk: unknown opcode")
        instruction = Instruction(Op(word & 0x7F))
        for name, bit, width, excess in _BIT_FIELDS[instruction.op]:
            setattr(instruction, name, (word >> bit & (1 << width) - 1) - excess)
        return instruction

    def function(self, depth: int) -> Prototype:
        if depth > MAX_NESTING:
            self.fail("corrupted chunk: functions nested too deeply")
        prototype = Prototype(self._dialect, None, self._natural(), self._natural())
        prototype.parameter_count, flags, prototype.register_count = self.take(3)
        prototype.is_vararg = bool(flags & (_HIDDEN_VARARGS | _VARARG_TABLE))
        prototype.has_vararg_table = bool(flags & _VARARG_TABLE)
        prototype.code = [self._instruction(word) for word in self._words(self._natural())]
        prototype.constants = [self._constant() for _ in range(self._natural())]
        for _ in range(self._natural()):
            in_stack, position, _ = self.take(3)
            prototype.upvalues.append(UpvalueDescriptor(None, bool(in_stack), position))
        prototype.children = [self.function(depth + 1) for _ in range(self._natural())]
        prototype.chunk_name = self._string()
        self._lines(prototype)
        self._names(prototype)
        if fault := first_fault(prototype):
            self.fail(f"corrupted chunk: {fault}")
        return prototype

    def _lines(self, prototype: Prototype) -> None:
        steps = memoryview(self.take(self._natural())).cast("b")
        count = self._natural()
        words = self._words(2 * count) if count else ()
        absolute = dict(zip(words[::2], words[1::2], strict=True))
        line = prototype.line_defined
        for pc, step in enumerate(steps):
            line = absolute.get(pc, -1) if step == _ABSOLUTE_LINE else line + step
            prototype.lines.append(line)

    def _names(self, prototype: Prototype) -> None:
        # Registers are not stored: locals come and go as a stack, and a register is a depth in it.
        ends: list[int] = []
        for _ in range(self._natural()):
            name, start, end = self._string(), self._natural(), self._natural()
            while ends and ends[-1] <= start:
                ends.pop()
            prototype.locals.append(LocalVariable(name or "?", len(ends), start, end))
            ends.append(end)
        if self._natural():
            prototype.upvalues = [up._replace(name=self._string()) for up in prototype.upvalues]
