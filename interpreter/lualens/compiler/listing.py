"""Bytecode as text, in the form that `luac -l -p` prints."""

from collections.abc import Iterator

from lualens.compiler.bytecode import BINARY_EVENTS, LIST_COUNT_UNIT, Op, Prototype, all_functions
from lualens.compiler.explanations import explain, value_text
from lualens.compiler.instructions import (
    FORMS,
    Flag,
    input_run,
    is_constant,
    jump_target,
    output_run,
)

__all__ = ["explain", "listing", "operands"]

_CONSTANT_TYPES = {type(None): "N", int: "I", float: "F", str: "S"}


def listing(prototype: Prototype, *, full: bool = False) -> str:
    """The listing as a Lua string; `full` adds the tables that `luac -l -l` does.

    Where `luac` prints a function's address, this numbers the functions, so that listings repeat.
    """
    functions = all_functions(prototype)
    addresses = {function: f"0x{number:08x}" for number, function in enumerate(functions, 1)}
    rows: list[str] = []
    for function, address in addresses.items():
        rows += ["", *_heading(function, address)]
        for pc, instruction in enumerate(function.code):
            line = function.lines[pc] if function.lines else "-"
            comment = _comment(function, pc, addresses)
            row = f"\t{pc + 1}\t[{line}]\t{instruction.op.name:<9}\t{operands(function, pc)}"
            rows.append(f"{row}\t; {comment}" if comment else row)
        if full:
            rows += _tables(function, address)
    return "\n".join(rows) + "\n"


def operands(prototype: Prototype, pc: int) -> str:
    instruction = prototype.code[pc]
    roles, flag, *_ = FORMS[instruction.op]
    values = zip(roles, (instruction.a, instruction.b, instruction.c), strict=True)
    text = " ".join(str(value) for role, value in values if role not in "-f")
    if flag is Flag.OPERAND:
        return f"{text} {instruction.k}"
    return text + "k" if flag is Flag.SUFFIX and instruction.k else text


def _constant(function: Prototype, position: int) -> str:
    value, dialect = function.constants[position], function.dialect
    if type(value) is float:
        # Unlike `tostring`, `luac` does not try more digits when the first lose something.
        value = float(f"{value:.{dialect.runtime.float_digits[0]}g}")
    return value_text(value, dialect)


def _heading(function: Prototype, address: str) -> list[str]:
    def counted(count: int, noun: str) -> str:
        return f"{count} {noun}" if count == 1 else f"{count} {noun}s"

    name = function.chunk_name or "=?"
    name = name[1:] if name[0] in "@=" else "(bstring)" if name[0] == "\x1b" else "(string)"
    kind = "function" if function.line_defined else "main"
    place = f"<{name}:{function.line_defined},{function.last_line_defined}>"
    parameters = counted(function.parameter_count, "param")
    sizes = [
        parameters.replace(" ", "+ ") if function.is_vararg else parameters,
        counted(function.register_count, "slot"),
        counted(len(function.upvalues), "upvalue"),
        counted(len(function.locals), "local"),
        counted(len(function.constants), "constant"),
        counted(len(function.children), "function"),
    ]
    size = counted(len(function.code), "instruction")
    return [f"{kind} {place} ({size} at {address})", ", ".join(sizes)]


def _comment(function: Prototype, pc: int, addresses: dict[Prototype, str]) -> str:
    instruction = function.code[pc]
    op = instruction.op
    if op is Op.SELF:
        return ""
    words = []
    values = (instruction.a, instruction.b, instruction.c)
    for role, value in zip(FORMS[op].roles, values, strict=True):
        if is_constant(role, instruction):
            words.append(_constant(function, value))
        elif role == "U":
            words.append(function.upvalues[value].name or "-")
        elif role == "P":
            words.append(addresses[function.children[value]])
        elif role == "e":
            words = [BINARY_EVENTS[value], *words, *["flip"] * instruction.k]
    if (target := jump_target(instruction, pc)) is not None:
        return f"{'exit to' if op is Op.FORPREP else 'to'} {target + 1}"
    if op is Op.LOADKX:
        return _constant(function, function.code[pc + 1].b)
    if op is Op.ERRNNIL:
        return _constant(function, instruction.b - 1) if instruction.b else "?"
    if op is Op.NEWTABLE or (op is Op.SETLIST and instruction.k):
        return str(instruction.c + function.code[pc + 1].b * LIST_COUNT_UNIT)
    if op is Op.TAILCALL:
        return f"{instruction.b - 1} in"
    if op in (Op.CALL, Op.RETURN, Op.VARARG, Op.LOADNIL):
        runs = [(input_run(instruction), "out" if op is Op.RETURN else "in")]
        runs.append((output_run(instruction), "out"))
        words = [f"{'all' if run[1] is None else run[1]} {way}" for run, way in runs if run]
    return " ".join(words)


def _tables(function: Prototype, address: str) -> Iterator[str]:
    yield f"constants ({len(function.constants)}) for {address}:"
    for position, value in enumerate(function.constants):
        letter = _CONSTANT_TYPES.get(type(value), "B")
        yield f"\t{position}\t{letter}\t{_constant(function, position)}"
    yield f"locals ({len(function.locals)}) for {address}:"
    for position, local in enumerate(function.locals):
        yield f"\t{position}\t{local.name}\t{local.start_pc + 1}\t{local.end_pc + 1}"
    yield f"upvalues ({len(function.upvalues)}) for {address}:"
    for position, upvalue in enumerate(function.upvalues):
        yield f"\t{position}\t{upvalue.name or '-'}\t{int(upvalue.in_stack)}\t{upvalue.position}"
