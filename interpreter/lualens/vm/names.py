"""Finding what the program calls a value, for messages such as `(local 'x')`.

A register has no name unless it is a local. For any other, the instruction that last wrote it
tells where its value came from.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import BINARY_EVENTS, Instruction, Op, Prototype
from lualens.compiler.instructions import FORMS
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.errors import LuaError
from lualens.vm.table import Table
from lualens.vm.values import display_type_name

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Name = tuple[str, str]  # such as ("global", "print")

READS_TABLE: Final = {Op.GETTABUP, Op.GETTABLE, Op.GETI, Op.GETFIELD, Op.SELF}
WRITES_TABLE: Final = {Op.SETTABUP, Op.SETTABLE, Op.SETI, Op.SETFIELD}
_EVENTS: Final = {
    **dict.fromkeys(READS_TABLE, "index"),
    **dict.fromkeys(WRITES_TABLE, "newindex"),
    **dict.fromkeys((Op.LT, Op.LTI, Op.GTI), "lt"),
    **dict.fromkeys((Op.LE, Op.LEI, Op.GEI), "le"),
    **dict.fromkeys((Op.CLOSE, Op.RETURN), "close"),
    **{op: op.name.lower() for op in (Op.UNM, Op.BNOT, Op.LEN, Op.CONCAT, Op.EQ)},
}


def runtime_error(message: str) -> LuaError:
    """An error of the running instruction, with its position."""
    frame = next(frames.running(), None)
    return LuaError(frames.charged(error_position(frame) + message, frame))


def error_position(frame: frames.Frame | None) -> str:
    if frame is None or (prototype := frame.prototype) is None:
        return ""
    return frame.position or prototype.dialect.runtime.stripped_position


def operand_error(action: str, value: Value, operand: int | None = 0) -> LuaError:
    """`value` is the running instruction's operand number `operand`, if it is any."""
    return runtime_error(f"attempt to {action} a {display_type_name(value)} value{origin(operand)}")


def origin(operand: int | None) -> str:
    """Such as " (local 'x')"."""
    frame = next(frames.running(), None)
    if frame is None or operand is None or (prototype := frame.prototype) is None:
        return ""
    return _in_brackets(_operand_name(prototype, frame.pc, operand))


def call_error(value: Value) -> LuaError:
    frame = next(frames.running(), None)
    name = None if frame is None else callee_name(frame)
    return runtime_error(f"attempt to call a {display_type_name(value)} value{_in_brackets(name)}")


def called_as(frame: frames.Frame) -> Name | None:
    """The name by which the caller called this frame's function."""
    if frame.is_tail_call:
        return None
    if frame.called_by_machine is frames.CALLS_HOOK:
        return "hook", "?"
    if frame.called_by_machine is frames.CALLS_FINALIZER:
        return "metamethod", "__gc"
    return None if frame.caller is None else callee_name(frame.caller)


def global_name(vm: Machine, function: Value) -> str | None:
    """The function's name as a field of a loaded module, such as `string.rep`."""
    for module_name, module in vm.loaded.items():
        if type(module_name) is not str:
            continue
        if module is function:
            return module_name
        if type(module) is Table:
            for name, value in module.hash.items():
                if value is function and type(name) is str:
                    return name if module_name == "_G" else f"{module_name}.{name}"
    return None


def local_name(prototype: Prototype, pc: int, register: int) -> str | None:
    for local in prototype.locals:
        if local.register == register and local.start_pc <= pc < local.end_pc:
            return local.name
    return None


def _in_brackets(name: Name | None) -> str:
    if name is None:
        return ""
    spelling = name[1].partition("\0")[0]  # real Lua formats it as a C string
    return f" ({name[0]} '{spelling}')"


def callee_name(caller: frames.Frame) -> Name | None:
    prototype = caller.prototype
    if prototype is None:
        return None
    instruction = prototype.code[caller.pc]
    if instruction.op in (Op.CALL, Op.TAILCALL):
        return _register_name(prototype, caller.pc, instruction.a)
    if instruction.op is Op.TFORCALL:
        return "for iterator", "for iterator"
    if Op.ADDI <= instruction.op <= Op.SHR:
        return "metamethod", BINARY_EVENTS[prototype.code[caller.pc + 1].c][2:]
    return ("metamethod", _EVENTS[instruction.op]) if instruction.op in _EVENTS else None


def _operand_name(prototype: Prototype, pc: int, operand: int) -> Name | None:
    instruction = prototype.code[pc]
    op = instruction.op
    if op is Op.GETTABUP or op is Op.SETTABUP:
        return _upvalue_name(prototype, instruction.b if op is Op.GETTABUP else instruction.a)
    if Op.ADDI <= op <= Op.SHR:
        fallback = prototype.code[pc + 1]
        if fallback.op is Op.MMBIN:
            register = fallback.b if operand else fallback.a
        elif operand == fallback.k:
            register = fallback.a
        else:
            return None
    elif op is Op.CONCAT:
        register = instruction.a + operand
    else:
        register = instruction.a if op in WRITES_TABLE else instruction.b
    return _register_name(prototype, pc, register)


def _upvalue_name(prototype: Prototype, position: int) -> Name:
    return "upvalue", prototype.upvalues[position].name or "?"


def _writes(instruction: Instruction, register: int) -> bool:
    above = register - instruction.a
    match instruction.op:
        case Op.CALL | Op.TAILCALL:
            return above >= 0
        case Op.TFORCALL:
            return above >= 2
        case Op.LOADNIL:
            return 0 <= above <= instruction.b
    return above == 0 and FORMS[instruction.op].roles[0] == "D"


def _last_write(prototype: Prototype, pc: int, register: int) -> int | None:
    """The instruction before `pc` that set the register, unless a jump may have passed it by."""
    code = prototype.code
    write = next((at for at in reversed(range(pc)) if _writes(code[at], register)), None)
    if write is None:
        return None
    landings = (at + 1 + jump.b for at, jump in enumerate(code[:write]) if jump.op is Op.JMP)
    return None if any(write < landing <= pc for landing in landings) else write


def _register_name(
    prototype: Prototype, pc: int, register: int, follows_fields: bool = True
) -> Name | None:
    """Follow the value back through its copies, to a local or to whatever fetched it."""
    while (name := local_name(prototype, pc, register)) is None:
        if (write := _last_write(prototype, pc, register)) is None:
            return None
        source = prototype.code[write]
        if source.op is not Op.MOVE or source.b >= source.a:
            return _fetched_name(prototype, write, follows_fields)
        pc, register = write, source.b
    return "local", name


def _fetched_name(prototype: Prototype, pc: int, follows_fields: bool) -> Name | None:
    op = prototype.code[pc].op
    if op in READS_TABLE:
        return _field_name(prototype, pc) if follows_fields else None
    position = prototype.code[pc + (op is Op.LOADKX)].b
    if op in (Op.LOADK, Op.LOADKX) and type(constant := prototype.constants[position]) is str:
        return "constant", constant
    return _upvalue_name(prototype, position) if op is Op.GETUPVAL else None


def _is_spelled_out_method(prototype: Prototype, pc: int) -> bool:
    """A method whose name does not fit in SELF is fetched by MOVE and GETTABLE."""
    move, read = prototype.code[pc - 1 : pc + 1] if pc else prototype.code[:1] * 2
    is_pair = (move.op, read.op) == (Op.MOVE, Op.GETTABLE) and move.b == read.b
    return is_pair and read.c == read.a + 2 and prototype.dialect.runtime.names_every_method


def _field_name(prototype: Prototype, pc: int) -> Name:
    read = prototype.code[pc]
    if read.op is Op.GETI:
        return "field", "integer index"
    if read.op is Op.GETTABLE:
        kind, key = _register_name(prototype, pc, read.c, False) or ("", "")
        key = key if kind == "constant" else "?"
    else:
        key = prototype.constants[read.c]
    if read.op is Op.SELF or _is_spelled_out_method(prototype, pc):
        return "method", key
    if read.op is Op.GETTABUP:
        table: Name | None = _upvalue_name(prototype, read.b)
    else:
        table = _register_name(prototype, pc, read.b, False)
    return "global" if table in (("local", "_ENV"), ("upvalue", "_ENV")) else "field", key
