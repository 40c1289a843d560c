"""The `io` library, and the methods of files.

A Lua file is a userdata around a `files.File`. Its metatable has one release behind both `__gc` and
`__close`. As in real Lua, the registry holds that metatable and the default input and output.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final

from lualens.numbers import MAX_INTEGER, format_number
from lualens.scalars import TRUE, Value
from lualens.stdlib.files import BUFFER_BYTES, File, StandardFile, open_file, open_temporary_file
from lualens.stdlib.scratch import BLOCK, blocks
from lualens.stdlib.system import failure, reason, spare_file
from lualens.stdlib.text import before_zero
from lualens.vm.errors import OutOfMemoryError
from lualens.vm.functions import Code
from lualens.vm.memory import Overhead
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_integer,
    check_option,
    check_string,
    library_error,
    optional_integer,
    optional_string,
    type_error,
)
from lualens.vm.objects import Userdata
from lualens.vm.table import Table
from lualens.vm.values import address

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()
methods = Library()
metamethods = Library()

_TYPE_NAME: Final = "FILE*"
_INPUT: Final = "_IO_input"
_OUTPUT: Final = "_IO_output"
_MOST_LINE_FORMATS: Final = 250
_FILE_BYTES: Final = BUFFER_BYTES + 1024
_SEEK_ORIGINS: Final = {"set": os.SEEK_SET, "cur": os.SEEK_CUR, "end": os.SEEK_END}


def _new_handle(vm: Machine, file: File) -> Userdata:
    return vm.heap.new_userdata(file, vm.registry.get(_TYPE_NAME))


def _opened(vm: Machine, open_it: Callable[..., File], *arguments: Value) -> Userdata:
    """C keeps a file's buffer outside Lua's count, but it must still fit within the limit."""
    vm.heap.reserve(_FILE_BYTES)
    with spare_file():
        file = open_it(*arguments)
    handle = _new_handle(vm, file)
    file.overhead = Overhead(vm.heap)
    file.overhead.add(_FILE_BYTES)
    return handle


def _is_handle(value: Value) -> bool:
    return type(value) is Userdata and isinstance(value.payload, File)


def any_file(handle: Value) -> File:
    if type(handle) is Userdata and isinstance(file := handle.payload, File):
        return file
    raise type_error(handle, 1, _TYPE_NAME)


def _open_file(handle: Value) -> File:
    if type(handle) is Userdata and isinstance(file := handle.payload, File) and file.is_open:
        return file
    any_file(handle)
    raise library_error("attempt to use a closed file")


def _default_handle(vm: Machine, key: str) -> Value:
    handle = vm.registry.hash.get(key)
    if type(handle) is Userdata and isinstance(handle.payload, File) and handle.payload.is_open:
        return handle
    raise library_error(f"default {key.removeprefix('_IO_')} file is closed")


# Opening and closing.


@library.function("open")
def open_by_name(fn: Native, name: Value = ABSENT, mode: Value = None, *_: Value) -> Value:
    name, mode = check_string(name, 1), before_zero(optional_string(mode, 2, "r"))
    if not re.fullmatch(r"[rwa]\+?b*", mode):
        raise argument_error(2, "invalid mode")
    try:
        return _opened(fn.vm, open_file, name, mode)
    except OSError as error:
        return failure(error, name)


def _open_or_raise(vm: Machine, name: str, mode: str) -> Userdata:
    try:
        return _opened(vm, open_file, name, mode)
    except OSError as error:
        raise library_error(f"cannot open file '{before_zero(name)}' ({reason(error)})") from None


@library.function("popen")
def open_pipe(fn: Native, command: Value = ABSENT, mode: Value = None, *_: Value) -> Value:
    from lualens.stdlib.processes import Pipe

    command, mode = check_string(command, 1), optional_string(mode, 2, "r")
    if mode not in ("r", "w"):
        raise argument_error(2, "invalid mode")
    try:
        return _opened(fn.vm, Pipe, fn.vm.host, command, mode)
    except OSError as error:
        return failure(error, command)


@library.function("tmpfile")
def open_temporary(fn: Native, *_: Value) -> Value:
    try:
        return _opened(fn.vm, open_temporary_file)
    except OSError as error:
        return failure(error)


def _close(handle: Value) -> Value:
    try:
        return _open_file(handle).close()
    except OSError as error:
        return failure(error)


@methods.function("close")
def close(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    return _close(handle)


@library.function("close")
def close_output(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    return _close(fn.vm.registry.get(_OUTPUT) if handle is ABSENT else handle)


@metamethods.function("__gc")
def release(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    if (file := any_file(handle)).is_open:
        with contextlib.suppress(OSError):
            file.release()
    return ()


@metamethods.function("__tostring")
def describe(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    return f"file ({address(handle)})" if any_file(handle).is_open else "file (closed)"


@library.function("type")
def file_type(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    if not _is_handle(check_any(value, 1)):
        return None
    return "file" if value.payload.is_open else "closed file"


def _choose_default(vm: Machine, key: str, choice: Value, mode: str) -> Value:
    if type(choice) in (str, int, float):
        choice = _open_or_raise(vm, check_string(choice, 1), mode)
    if choice is not None:
        _open_file(choice)
        vm.registry.set(vm.heap, key, choice)
    return vm.registry.get(key)


@library.function("input")
def default_input(fn: Native, choice: Value = None, *_: Value) -> Value:
    return _choose_default(fn.vm, _INPUT, choice, "r")


@library.function("output")
def default_output(fn: Native, choice: Value = None, *_: Value) -> Value:
    return _choose_default(fn.vm, _OUTPUT, choice, "w")


# Reading.


def _read(vm: Machine, file: File, formats: Sequence[Value], position: int) -> Value:
    """A result for each format, up to and including the first nil."""
    if len(formats) <= 1:
        return _read_one(vm, file, formats[0] if formats else "l", position)
    values: list[Value] = []
    size = 0
    for format in formats:
        values.append(value := _read_one(vm, file, format, position + len(values)))
        if value is None:
            break
        if type(value) is str:
            vm.heap.reserve(size := size + len(value))  # The collector does not see this list.
    return tuple(values) if len(values) > 1 else None


def _read_one(vm: Machine, file: File, format: Value, position: int) -> Value:
    if format == "l":
        return file.read_line(vm, without=b"\n")
    if type(format) is int or type(format) is float:
        count = check_integer(format, position)
        if count < 0:
            raise OutOfMemoryError  # C takes it for a huge size.
        if count == 0:
            return "" if file.peek() else None
        return file.read(vm, count) or None
    match check_string(format, position).removeprefix("*")[:1]:
        case "l":
            return _read_one(vm, file, "l", position)
        case "L":
            return file.read_line(vm, without=b"")
        case "n":
            return file.read_number()
        case "a":
            return file.read(vm, MAX_INTEGER)
    raise argument_error(position, "invalid format")


@methods.function("read")
def read(fn: Native, handle: Value = ABSENT, *formats: Value) -> Value:
    try:
        return _read(fn.vm, _open_file(handle), formats, 2)
    except OSError as error:
        return failure(error)


@library.function("read")
def read_input(fn: Native, *formats: Value) -> Value:
    try:
        return _read(fn.vm, _default_handle(fn.vm, _INPUT).payload, formats, 1)
    except OSError as error:
        return failure(error)


def _line_iterator(vm: Machine, handle: Value, formats: Sequence[Value], owns_file: bool) -> Value:
    _open_file(handle)
    if len(formats) > _MOST_LINE_FORMATS:
        raise argument_error(_MOST_LINE_FORMATS + 2, "too many arguments")
    code = _next_line_or_close if owns_file else _next_line
    return vm.heap.new_native_closure("lines iterator", code, [handle, *formats])


def _line_step(owns_file: bool) -> Code:
    def next_line(fn: Native, *_: Value) -> Value:
        file = any_file(fn.upvalues[0])
        if not file.is_open:
            raise library_error("file is already closed")
        try:
            results = _read(fn.vm, file, fn.upvalues[1:], 2)
        except OSError as error:
            raise library_error(reason(error)) from None
        if results is not None:
            return results
        if owns_file:
            with contextlib.suppress(OSError):
                file.close()
        return ()

    return next_line


_next_line, _next_line_or_close = _line_step(owns_file=False), _line_step(owns_file=True)


@methods.function("lines")
def lines(fn: Native, handle: Value = ABSENT, *formats: Value) -> Value:
    return _line_iterator(fn.vm, handle, formats, owns_file=False)


@library.function("lines")
def lines_by_name(fn: Native, name: Value = None, *formats: Value) -> Value:
    vm = fn.vm
    if name is None:
        return _line_iterator(vm, vm.registry.get(_INPUT), formats, owns_file=False)
    handle = _open_or_raise(vm, check_string(name, 1), "r")
    # As the fourth value of a `for`, the file is closed however the loop ends.
    return _line_iterator(vm, handle, formats, owns_file=True), None, None, handle


# Writing.


def _write(vm: Machine, handle: Value, values: Sequence[Value], position: int) -> Value:
    file: File = handle.payload
    written = 0
    try:
        for value in values:
            if type(value) is not str:
                value = str(value) if type(value) is int else _as_written(vm, value, position)
            if len(value) <= BLOCK:
                file.write(value.encode("latin-1"))
            else:
                for block in blocks(value):
                    file.write(block.encode("latin-1"))
            written += len(value)
            position += 1
    except OSError as error:
        if vm.dialect.library.failed_write_counts_bytes:
            return (*failure(error), written)
        return failure(error)
    return handle


def _as_written(vm: Machine, value: Value, position: int) -> str:
    if type(value) is not float:
        return check_string(value, position)
    text = format_number(value, vm.dialect)
    return text if vm.dialect.library.write_marks_floats else text.removesuffix(".0")


@methods.function("write")
def write(fn: Native, handle: Value = ABSENT, *values: Value) -> Value:
    _open_file(handle)
    return _write(fn.vm, handle, values, 2)


@library.function("write")
def write_output(fn: Native, *values: Value) -> Value:
    return _write(fn.vm, _default_handle(fn.vm, _OUTPUT), values, 1)


def _flush(file: File) -> Value:
    try:
        file.flush()
    except OSError as error:
        return failure(error)
    return TRUE


@methods.function("flush")
def flush(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    return _flush(_open_file(handle))


@library.function("flush")
def flush_output(fn: Native, *_: Value) -> Value:
    return _flush(_default_handle(fn.vm, _OUTPUT).payload)


@methods.function("seek")
def seek(
    fn: Native, handle: Value = ABSENT, origin: Value = None, offset: Value = None, *_: Value
) -> Value:
    file = _open_file(handle)
    whence = _SEEK_ORIGINS[check_option(origin, 2, _SEEK_ORIGINS, "cur")]
    try:
        return file.seek(optional_integer(offset, 3, 0), whence)
    except OSError as error:
        return failure(error)


@methods.function("setvbuf")
def set_buffering(
    fn: Native, handle: Value = ABSENT, mode: Value = ABSENT, size: Value = None, *_: Value
) -> Value:
    file = _open_file(handle)
    mode = check_option(mode, 2, ("no", "full", "line"))
    optional_integer(size, 3, 0)
    file.buffering = mode
    return _flush(file)


def open_library(vm: Machine) -> Table:
    heap = vm.heap
    meta = metamethods.open(vm)
    meta.set(heap, "__close", meta.get("__gc"))
    meta.set(heap, "__name", _TYPE_NAME)
    meta.set(heap, "__index", methods.open(vm))
    vm.registry.set(heap, _TYPE_NAME, meta)
    table = library.open(vm)
    for name in ("stdin", "stdout", "stderr"):
        table.set(heap, name, _new_handle(vm, StandardFile(getattr(vm.host, name))))
    table.get("stderr").payload.buffering = "no"
    if vm.host.stdout.isatty():
        table.get("stdout").payload.buffering = "no"  # A prompt has no line end.
    vm.registry.set(heap, _INPUT, table.get("stdin"))
    vm.registry.set(heap, _OUTPUT, table.get("stdout"))
    return table
