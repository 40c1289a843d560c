"""A new Lua state with the whole standard library in it."""

from lualens.dialect import Dialect
from lualens.stdlib import (
    base,
    coroutine,
    debug,
    io,
    loading,
    math,
    os,
    package,
    string,
    table,
    utf8,
)
from lualens.vm.host import Host
from lualens.vm.machine import Machine

LIBRARIES = {
    "_G": base.open_library,
    "package": package.open_library,
    "coroutine": coroutine.open_library,
    "debug": debug.open_library,
    "io": io.open_library,
    "math": math.open_library,
    "os": os.open_library,
    "string": string.open_library,
    "table": table.open_library,
    "utf8": utf8.open_library,
}


def new_machine(dialect: Dialect, host: Host) -> Machine:
    vm = Machine(dialect, host)
    for name, open_library in LIBRARIES.items():
        library = open_library(vm)
        vm.globals.set(vm.heap, name, library)
        vm.loaded.set(vm.heap, name, library)
    loading.library.open(vm, vm.globals)
    vm.heap.start()
    return vm
