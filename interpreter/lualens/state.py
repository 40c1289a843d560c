"""A new Lua state: a machine, its heap and the whole standard library."""

from lualens.dialect import Dialect
from lualens.gc.heap import State
from lualens.stdlib import (
    base,
    coroutine,
    debug,
    io,
    loading,
    math,
    os,
    package,
    shortcuts,
    string,
    table,
    utf8,
)
from lualens.vm.host import Host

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
shortcuts.offer()


def new_machine(dialect: Dialect, host: Host) -> State:
    vm = State(dialect, host)
    for name, open_library in LIBRARIES.items():
        library = open_library(vm)
        vm.globals.set(vm.heap, name, library)
        vm.loaded.set(vm.heap, name, library)
    loading.library.open(vm, vm.globals)
    vm.heap.start()
    return vm
