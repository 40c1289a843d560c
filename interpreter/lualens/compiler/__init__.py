"""From a syntax tree to the register bytecode that `luac` 5.5 would make.

chunks.py       the entry points              bytecode.py    what comes out
functions.py    statements.py  loops.py  assignments.py  expressions.py    walk the tree
scopes.py       names, blocks and upvalues    jumps.py       goto and break
operands.py     where a value is              conditions.py  operators.py   combine values
emitter.py      code, constants, registers    progress.py    lines and errors
cells.py        a notebook cell's top-level locals    stored.py   files, kept in the cache

For whoever wants to look: instructions.py (every opcode's operands), listing.py, explanations.py
and resolution.py (what each name meant). For `string.dump` and `load`: binary.py and verifier.py.
"""

from typing import TYPE_CHECKING

__all__ = ["compile_cell", "compile_chunk"]

if TYPE_CHECKING:
    from lualens.compiler.chunks import compile_cell, compile_chunk
else:

    def __getattr__(name: str) -> object:
        """A program whose files are all in the cache starts sooner without the compiler."""
        if name not in __all__:
            raise AttributeError(name)
        from lualens.compiler import chunks

        return getattr(chunks, name)
