"""Compiling a file once: its prototypes wait in the cache, under its text and its dialect.

A binary chunk would not do, since it lacks what pictures need and takes long to check. This form
is plain data, and most of it is lists that a prototype takes over as they are.
"""

import marshal
from collections import defaultdict
from itertools import count, starmap
from typing import Any, Final

from lualens import compiler
from lualens.cache import CACHE
from lualens.compiler.bytecode import (
    Instruction,
    LocalVariable,
    Op,
    Prototype,
    UpvalueDescriptor,
    all_functions,
)
from lualens.dialect import Dialect
from lualens.python_gc import without_python_collector
from lualens.scalars import Boolean, boolean, to_bytes

_OPS: Final = tuple(Op)
# The other fields of a prototype are plain data already.
_CONVERTED: Final = {"code", "constants", "upvalues", "children", "locals"}
_GIVEN: Final = {"dialect", "chunk_name", "chunk_text", "__weakref__"}
_PLAIN: Final = [name for name in Prototype.__slots__ if name not in _CONVERTED | _GIVEN]


@without_python_collector()
def compile_file(source: str, chunk_name: str, dialect: Dialect) -> Prototype:
    """As `compile_chunk`, but equal instructions may be one object."""
    key = to_bytes(f"Lua {dialect.version} chunk {source}")
    if (stored := CACHE.read(key)) is not None:
        return _restored(marshal.loads(stored), source, chunk_name, dialect)
    main = compiler.compile_chunk(source, chunk_name, dialect)
    if CACHE.folder is not None:
        CACHE.write(key, marshal.dumps(_flattened(main)))
    return main


def _flattened(main: Prototype) -> Any:
    """The different instructions, and the functions in the order in which they start."""
    numbers: defaultdict[tuple[int, ...], int] = defaultdict(count().__next__)
    functions = [
        (
            [getattr(one, name) for name in _PLAIN],
            [numbers[i.op, i.a, i.b, i.c, i.k] for i in one.code],
            [bool(value) if type(value) is Boolean else value for value in one.constants],
            list(map(tuple, one.upvalues)),
            [(local.name, local.register, local.start_pc, local.end_pc) for local in one.locals],
            len(one.children),
        )
        for one in all_functions(main)
    ]
    return [(int(op), a, b, c, k) for op, a, b, c, k in numbers], functions


def _restored(flattened: Any, source: str, chunk_name: str, dialect: Dialect) -> Prototype:
    different, functions = flattened
    instructions = [Instruction(_OPS[op], a, b, c, k) for op, a, b, c, k in different]
    orphans: list[Prototype] = []
    for plain, code, constants, upvalues, variables, child_count in reversed(functions):
        prototype = Prototype(
            dialect,
            chunk_name,
            code=[instructions[number] for number in code],
            constants=[boolean(value) if type(value) is bool else value for value in constants],
            upvalues=list(map(UpvalueDescriptor._make, upvalues)),
            children=[orphans.pop() for _ in range(child_count)],
            locals=list(starmap(LocalVariable, variables)),
            chunk_text=source,
            **dict(zip(_PLAIN, plain, strict=True)),
        )
        orphans.append(prototype)
    return orphans.pop()
