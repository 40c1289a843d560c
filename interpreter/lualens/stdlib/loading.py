"""Making functions of chunks: `load`, `loadfile` and `dofile`."""

from __future__ import annotations

import gc
from itertools import islice
from typing import TYPE_CHECKING, Final

from lualens import compiler
from lualens.compiler.stored import compile_file
from lualens.numbers import MAX_INTEGER
from lualens.scalars import FALSE, Value
from lualens.stdlib.files import StandardFile, open_file
from lualens.stdlib.scratch import BATCH, Buffer, has_scratch_room, reserve_scratch
from lualens.stdlib.system import reason
from lualens.stdlib.text import before_zero
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import scan
from lualens.vm import calls, protection, upvalues
from lualens.vm.errors import LuaError
from lualens.vm.functions import Closure
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_function,
    check_string,
    library_error,
    optional_string,
)

if TYPE_CHECKING:
    from lualens.vm.machine import Machine
    from lualens.vm.memory import Memory

library = Library()

_BINARY_MARK: Final = "\x1b"
_BYTE_ORDER_MARK: Final = "\xef\xbb\xbf"
# What compiling takes at its peak, in bytes of Python's objects.
_BYTES_PER_TOKEN: Final = 480
_BYTES_PER_ESCAPE: Final = 80  # and per line of a long string
_BYTES_PER_CHARACTER: Final = 4
_BYTES_PER_BINARY_BYTE: Final = 80


def _reserve_for_compiling(heap: Memory, source: str) -> None:
    if has_scratch_room(heap, len(source) * _BYTES_PER_TOKEN):
        return
    # Not if each character is a token. But most are not, so count them.
    size = len(source) * _BYTES_PER_CHARACTER
    size += sum(map(source.count, "\\\n\r")) * _BYTES_PER_ESCAPE
    pieces = scan(source)
    while batch := list(islice(pieces, BATCH)):
        size += sum(piece.kind != "comment" for piece in batch) * _BYTES_PER_TOKEN
        reserve_scratch(size, heap)


def load_chunk(
    vm: Machine, chunk: str, chunk_name: str, mode: str = "bt", is_file: bool = False
) -> Closure:
    """The main function of source or of a binary chunk. Raises LuaError."""
    kind = "binary" if chunk.startswith(_BINARY_MARK) else "text"
    if kind[0] not in mode:
        raise LuaError(vm.heap.new_string(f"attempt to load a {kind} chunk (mode is '{mode}')"))
    try:
        if kind == "text":
            _reserve_for_compiling(vm.heap, chunk)
            compile_text = compile_file if is_file else compiler.compile_chunk
            return vm.instantiate(compile_text(chunk, chunk_name, vm.dialect))
        from lualens.compiler.binary import undump

        reserve_scratch(len(chunk) * _BYTES_PER_BINARY_BYTE, vm.heap)
        return vm.instantiate(undump(chunk, chunk_name, vm.dialect))
    except LuaSyntaxError as error:
        message = error.message
        vm.last_fault = error.fault_in(chunk) if kind == "text" else None
    # A compiler that stops halfway leaves its scopes, and so its tokens, in Python's cycles.
    gc.collect(0)
    raise LuaError(vm.heap.new_string(message))


def load_file(vm: Machine, name: str | None, mode: str = "bt") -> Closure:
    """The main function of a file, or without a name of standard input. Raises LuaError."""
    shown = "stdin" if name is None else before_zero(name)
    action = "open"
    try:
        file = StandardFile(vm.host.stdin) if name is None else open_file(name, "r")
        action = "read"
        try:
            content = file.read(vm, MAX_INTEGER)
        finally:
            if name is not None:
                file.close()
    except OSError as error:
        raise LuaError(vm.heap.new_string(f"cannot {action} {shown}: {reason(error)}")) from None
    chunk_name = ("=" if name is None else "@") + shown
    return load_chunk(vm, chunk_of_file(content), chunk_name, mode, is_file=name is not None)


def chunk_of_file(content: str) -> str:
    """The content without a byte-order mark and a first line such as `#!/usr/bin/env lua`."""
    content = content.removeprefix(_BYTE_ORDER_MARK)
    if not content.startswith("#"):
        return content
    rest = content.partition("\n")[2]
    return rest if rest.startswith(_BINARY_MARK) else "\n" + rest


def _check_mode(vm: Machine, value: Value, position: int) -> str:
    mode = before_zero(optional_string(value, position, "bt"))
    if "B" in mode and vm.dialect.library.load_refuses_fixed_mode:
        raise argument_error(position, "invalid mode")
    return mode


def _with_environment(vm: Machine, function: Closure, environment: Value) -> Closure:
    if environment is not ABSENT and function.upvalues:
        upvalues.set_value(vm, function.upvalues[0], environment)
    return function


def _read_pieces(vm: Machine, reader: Value) -> str:
    with Buffer(vm) as source:
        while True:
            status, *results = protection.try_call(vm, reader, ())
            piece = results[0] if results else None
            if status is FALSE:
                raise LuaError(piece)
            if piece is None or piece == "":
                return source.result()
            if type(piece) not in (str, int, float):
                raise library_error("reader function must return a string")
            source.add(check_string(piece, 1))


@library.function("load")
def load(
    fn: Native,
    chunk: Value = ABSENT,
    chunk_name: Value = None,
    mode: Value = None,
    environment: Value = ABSENT,
    *_: Value,
) -> Value:
    vm = fn.vm
    mode = _check_mode(vm, mode, 3)
    if type(chunk) in (str, int, float):
        chunk = check_string(chunk, 1)
        chunk_name = optional_string(chunk_name, 2, chunk)
    else:
        chunk_name = optional_string(chunk_name, 2, "=(load)")
        check_function(chunk, 1)
    try:
        source = chunk if type(chunk) is str else _read_pieces(vm, chunk)
        function = load_chunk(vm, source, before_zero(chunk_name), mode)
    except LuaError as error:
        return None, error.value
    return _with_environment(vm, function, environment)


@library.function("loadfile")
def load_by_name(
    fn: Native, name: Value = None, mode: Value = None, environment: Value = ABSENT, *_: Value
) -> Value:
    name = None if name is None else check_string(name, 1)
    mode = _check_mode(fn.vm, mode, 2)
    try:
        function = load_file(fn.vm, name, mode)
    except LuaError as error:
        return None, error.value
    return _with_environment(fn.vm, function, environment)


@library.function("dofile")
def run_file(fn: Native, name: Value = None, *_: Value) -> Value:
    function = load_file(fn.vm, None if name is None else check_string(name, 1))
    results = calls.call_nested(fn.vm, function, ())
    return results[0] if len(results) == 1 else results
