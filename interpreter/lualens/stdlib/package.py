"""`require` and the `package` library.

The searchers are real Lua's four, so that a missing module gets the usual list of places. Those for
C libraries still look for the file, and say that it cannot be used when they find one. The modules
that are built in are found where their C originals would be: after the user's own.
"""

from __future__ import annotations

import os
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Final

from lualens.scalars import TRUE, Value, is_truthy
from lualens.stdlib.loading import load_file
from lualens.stdlib.scratch import joined
from lualens.stdlib.system import environment_variable, to_system
from lualens.stdlib.text import before_zero
from lualens.vm.errors import LuaError
from lualens.vm.functions import FUNCTION_TYPES
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    check_string,
    library_error,
    optional_string,
)
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

library = Library()

_NO_C_MODULES: Final = "lualens cannot load C modules, only modules written in Lua"
_STRING_TYPES: Final = (str, int, float)
_CANDIDATE_BYTES: Final = 40


def _default_paths(version: str) -> dict[str, str]:
    """Where a stock Lua looks, which is also where LuaRocks installs."""
    here = "." + os.sep
    if os.name == "nt":
        return {"path": rf"{here}?.lua;{here}?\init.lua", "cpath": f"{here}?.dll"}
    shared, compiled = f"/usr/local/share/lua/{version}/", f"/usr/local/lib/lua/{version}/"
    return {
        "path": ";".join(
            f"{folder}?.lua;{folder}?/init.lua" for folder in (shared, compiled, here)
        ),
        "cpath": f"{compiled}?.so;{compiled}loadall.so;{here}?.so",
    }


def lua_variable(vm: Machine, name: str) -> tuple[str, str] | None:
    """The name and value of an environment variable, such as LUA_PATH_5_5 or else LUA_PATH."""
    for candidate in (f"{name}_{vm.dialect.version.replace('.', '_')}", name):
        if (value := environment_variable(candidate)) is not None:
            return candidate, value
    return None


def set_paths(vm: Machine, package: Table, from_environment: bool = True) -> None:
    for field, path in _default_paths(vm.dialect.version).items():
        if from_environment and (variable := lua_variable(vm, f"LUA_{field.upper()}")):
            before, wants_default, after = variable[1].partition(";;")
            path = ";".join(filter(None, (before, path, after))) if wants_default else before
        package.set(vm.heap, field, path)


def _search(
    vm: Machine, name: str, path: str, separator: str = ".", replacement: str = os.sep
) -> Value:
    """The first file that can be read, or nil and the list of those tried."""
    longest_name = len(name) + name.count(separator) * len(replacement)
    vm.heap.reserve(longest_name * (path.count("?") + 1) + _CANDIDATE_BYTES * path.count(";"))
    if separator:
        name = name.replace(separator, replacement)
    candidates = before_zero(path).replace("?", before_zero(name)).split(";")
    for candidate in candidates:
        if os.access(to_system(candidate), os.R_OK):
            return vm.heap.new_string(candidate)
    return None, joined(vm.heap, [f"no file '{candidate}'" for candidate in candidates], "\n\t")


@library.function("searchpath")
def search_path(
    fn: Native,
    name: Value = ABSENT,
    path: Value = ABSENT,
    separator: Value = None,
    replacement: Value = None,
    *_: Value,
) -> Value:
    name, path = check_string(name, 1), check_string(path, 2)
    separator = optional_string(separator, 3, ".")
    replacement = optional_string(replacement, 4, os.sep)
    return _search(fn.vm, name, path, separator, replacement)


@library.function("loadlib")
def load_library(fn: Native, path: Value = ABSENT, symbol: Value = ABSENT, *_: Value) -> Value:
    check_string(path, 1)
    check_string(symbol, 2)
    return None, _NO_C_MODULES, "absent"


# `require` and the searchers have the `package` table as their upvalue.


def _search_field(fn: Native, name: str, field: str) -> Value:
    path = fn.vm.index(fn.upvalues[0], field)
    if type(path) not in _STRING_TYPES:
        raise library_error(f"'package.{field}' must be a string")
    return _search(fn.vm, name, check_string(path, 1))


def _unusable(name: str, file_name: str, problem: str) -> LuaError:
    return library_error(f"error loading module '{name}' from file '{file_name}':\n\t{problem}")


def _search_preloaded(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    name = check_string(name, 1)
    loader = fn.vm.index(fn.vm.registry.get("_PRELOAD"), name)
    return f"no field package.preload['{name}']" if loader is None else (loader, ":preload:")


def _search_lua(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    name = check_string(name, 1)
    found = _search_field(fn, name, "path")
    if type(found) is tuple:
        return found[1]
    try:
        return load_file(fn.vm, found), found
    except LuaError as error:
        raise _unusable(name, found, error.value) from None


def _refuse_c_library(fn: Native, name: str, library_name: str) -> Value:
    found = _search_field(fn, library_name, "cpath")
    if type(found) is tuple:
        return found[1]
    raise _unusable(name, found, _NO_C_MODULES)


def _search_c(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    from lualens.stdlib import modules

    name = check_string(name, 1)
    if name in modules.BUILT_IN:
        return fn.vm.heap.new_native(name, modules.opener(name)), ":built-in:"
    return _refuse_c_library(fn, name, name)


def _search_c_root(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    name = check_string(name, 1)
    root, is_submodule, _rest = name.partition(".")
    return _refuse_c_library(fn, name, root) if is_submodule else ()


def require(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    vm = fn.vm
    name = before_zero(check_string(name, 1))
    if vm.module_watcher is not None:
        vm.module_watcher.before_require(name)
    loaded = vm.registry.get("_LOADED")
    module = vm.index(loaded, name)
    if is_truthy(module):
        return module
    searchers = vm.index(fn.upvalues[0], "searchers")
    if type(searchers) is not Table:
        raise library_error("'package.searchers' must be a table")
    report = f"module '{name}' not found:"
    for index in count(1):
        if (searcher := searchers.get(index)) is None:
            raise library_error(report)
        loader, origin = (*vm.call(searcher, (name,)), None, None)[:2]
        if type(loader) in FUNCTION_TYPES:
            break
        if type(loader) in _STRING_TYPES:
            report = joined(vm.heap, [report, check_string(loader, 1)], "\n\t")
    run = partial(_load, vm, loaded, name, loader, origin)
    if vm.module_watcher is None:
        run()
    else:
        is_lua_file = getattr(searcher, "code", None) is _search_lua
        vm.module_watcher.load(name, origin if is_lua_file else None, run)
    return vm.index(loaded, name), origin


def _load(vm: Machine, loaded: Value, name: str, loader: Value, origin: Value) -> None:
    module = vm.call_for_value(loader, (name, origin))
    if module is not None or vm.index(loaded, name) is None:
        vm.assign(loaded, name, TRUE if module is None else module)


def open_library(vm: Machine) -> Table:
    heap = vm.heap
    package = library.open(vm)
    searchers = [
        heap.new_native_closure("searcher", code, [package])
        for code in (_search_preloaded, _search_lua, _search_c, _search_c_root)
    ]
    preload = heap.new_table()
    vm.registry.set(heap, "_PRELOAD", preload)
    package.set(heap, "searchers", heap.new_sequence(searchers))
    package.set(heap, "preload", preload)
    package.set(heap, "loaded", vm.loaded)
    package.set(heap, "config", f"{os.sep}\n;\n?\n!\n-\n")
    set_paths(vm, package)
    vm.globals.set(heap, "require", heap.new_native_closure("require", require, [package]))
    return package
