"""`cjson` and `cjson.safe`: the interface of OpenResty's Lua CJSON 2.1.

Each copy of the module has its own `Settings`, in a userdata that is its functions' upvalue.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from lualens.scalars import FALSE, TRUE, Value, boolean
from lualens.stdlib.modules.cjson.decoding import Decoder
from lualens.stdlib.modules.cjson.encoding import Encoder
from lualens.stdlib.modules.cjson.settings import (
    ARRAY_METATABLE,
    EMPTY_ARRAY,
    EMPTY_ARRAY_METATABLE,
    LARGEST_INT,
    Settings,
)
from lualens.vm import protection
from lualens.vm.functions import Code
from lualens.vm.memory import Overhead
from lualens.vm.native import (
    Native,
    argument_error,
    check_integer,
    check_option,
    check_string,
    library_error,
)
from lualens.vm.objects import NULL, Userdata
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# Checks an argument at a position, and gives the setting's new value.
Reader = Callable[[Value, int], object]


def _settings(fn: Native) -> Settings:
    holder = fn.upvalues[0]
    if type(holder) is Userdata and isinstance(holder.payload, Settings):
        return holder.payload
    raise library_error("the settings of cjson have been replaced")


def _only(arguments: tuple[Value, ...]) -> Value:
    if len(arguments) != 1:
        raise argument_error(1, "expected 1 argument")
    return arguments[0]


def encode(fn: Native, *arguments: Value) -> Value:
    kept: list[Value] = []  # The collector sees a native's local list.
    return Encoder(fn.vm, _settings(fn), kept).encode(_only(arguments))


def decode(fn: Native, *arguments: Value) -> Value:
    text = check_string(_only(arguments), 1)
    tables: list[Value] = []  # The collector sees a native's local list.
    return Decoder(fn.vm, _settings(fn), tables, text).decode()


def _without_raising(fn: Native, *arguments: Value) -> Value:
    status, result = protection.try_call(fn.vm, fn.upvalues[0], (_only(arguments),))
    return result if status is TRUE else (None, result)


def _switch(*other_words: str) -> Reader:
    def read(value: Value, position: int) -> object:
        if value is TRUE or value is FALSE:
            return value is TRUE
        word = check_option(value, position, ("on", "off", *other_words))
        return word if word in other_words else word == "on"

    return read


def _integer(least: int, most: int = LARGEST_INT) -> Reader:
    def read(value: Value, position: int) -> object:
        if not least <= (integer := check_integer(value, position)) <= most:
            raise argument_error(position, f"expected integer between {least} and {most}")
        return integer

    return read


_READERS: Final[dict[str, Reader]] = {
    "decode_allow_comment": _switch(),
    "decode_array_with_array_mt": _switch(),
    "decode_invalid_numbers": _switch(),
    "decode_max_depth": _integer(1),
    "encode_empty_table_as_object": _switch(),
    "encode_escape_forward_slash": _switch(),
    "encode_indent": check_string,
    "encode_invalid_numbers": _switch("null"),
    "encode_keep_buffer": _switch(),
    "encode_max_depth": _integer(1),
    "encode_number_precision": _integer(1, 16),
    "encode_skip_unsupported_value_types": _switch(),
}


def _accessor(**readers: Reader) -> Code:
    """A function with an argument for each of these settings. It returns them all."""

    def access(fn: Native, *arguments: Value) -> Value:
        settings = _settings(fn)
        if len(arguments) > len(readers):
            raise argument_error(len(readers) + 1, "found too many arguments")
        indent = settings.encode_indent
        for position, (name, value) in enumerate(zip(readers, arguments, strict=False), 1):
            if value is not None:
                setattr(settings, name, readers[name](value, position))
        settings.overhead.add(len(settings.encode_indent) - len(indent))
        present = [getattr(settings, name) for name in readers]
        results = tuple(boolean(one) if type(one) is bool else one for one in present)
        return results if len(results) > 1 else results[0]

    return access


_FUNCTIONS: Final[dict[str, Code]] = {
    "encode": encode,
    "decode": decode,
    **{name: _accessor(**{name: reader}) for name, reader in _READERS.items()},
    "encode_sparse_array": _accessor(
        sparse_becomes_object=_switch(), sparse_ratio=_integer(0), sparse_safe_length=_integer(0)
    ),
}


def _fill(vm: Machine, module: Table, new: Code) -> None:
    heap = vm.heap
    settings = heap.new_userdata(Settings(Overhead(heap)), None)
    module.set(heap, "new", settings)  # a place where the collector sees it meanwhile
    for name, code in _FUNCTIONS.items():
        module.set(heap, name, heap.new_native_closure(name, code, [settings]))
    module.set(heap, "new", heap.new_native("new", new))
    for name, key in ("array_mt", ARRAY_METATABLE), ("empty_array_mt", EMPTY_ARRAY_METATABLE):
        if vm.registry.get(key) is None:
            module.set(heap, name, heap.new_table())
            vm.registry.set(heap, key, module.get(name))
        module.set(heap, name, vm.registry.get(key))
    module.set(heap, "null", NULL)
    module.set(heap, "empty_array", EMPTY_ARRAY)
    module.set(heap, "_NAME", "cjson")
    module.set(heap, "_VERSION", "2.1.0.11")


def open_module(fn: Native, *_: Value) -> Value:
    module = fn.vm.heap.new_table(0, 2 * len(_FUNCTIONS))
    _fill(fn.vm, module, open_module)
    return module


def open_safe_module(fn: Native, *_: Value) -> Value:
    heap = fn.vm.heap
    module = heap.new_table(0, 2 * len(_FUNCTIONS))
    _fill(fn.vm, module, open_safe_module)
    for name in ("encode", "decode"):
        module.set(heap, name, heap.new_native_closure(name, _without_raising, [module.get(name)]))
    return module
