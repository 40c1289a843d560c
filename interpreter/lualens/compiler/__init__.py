"""From a syntax tree to the register bytecode that `luac` 5.5 would make.

chunks.py       the entry points              bytecode.py    what comes out
functions.py    statements.py  loops.py  assignments.py  expressions.py    walk the tree
scopes.py       names, blocks and upvalues    jumps.py       goto and break
operands.py     where a value is              conditions.py  operators.py   combine values
emitter.py      code, constants, registers    progress.py    lines and errors
cells.py        a notebook cell's top-level locals

For whoever wants to look: instructions.py (every opcode's operands), listing.py, explanations.py
and resolution.py (what each name meant). For `string.dump` and `load`: binary.py and verifier.py.
"""

from lualens.compiler.chunks import compile_cell, compile_chunk

__all__ = ["compile_cell", "compile_chunk"]
