"""Loading a module again when its file has changed. Only a notebook does this."""

from __future__ import annotations

import contextlib
import os
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Final, Protocol

from lualens.editing.definitions import MODULE, Definitions, Step
from lualens.observe.baseline import newest_id
from lualens.scalars import FALSE, Value, is_truthy
from lualens.stdlib.loading import chunk_of_file, load_chunk
from lualens.stdlib.system import reason, to_system
from lualens.vm import entry, frames, protection
from lualens.vm.errors import LuaError
from lualens.vm.functions import Closure
from lualens.vm.interrupts import uninterruptible
from lualens.vm.objects import Collectable
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.gc.heap import State

# Some file systems keep time to two seconds. Until then, a second edit may leave no trace in it.
_COARSEST_CLOCK_NS: Final = 3 * 10**9


class WatchedFile:
    def __init__(self, name: str) -> None:
        self.name = name  # as `require` found it
        self.path = Path(os.fsdecode(to_system(name))).absolute()
        self._status: tuple[int, ...] | None = None
        self._content = b""

    def read(self) -> bytes:
        """Its content now, which costs only a `stat` once it has settled. Raises OSError."""
        found = self.path.stat()
        status = found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
        if status != self._status and self.path.is_file():
            has_settled = time.time_ns() - max(status[:2]) > _COARSEST_CLOCK_NS
            self._content = self.path.read_bytes()
            self._status = status if has_settled else None
        return self._content


@dataclass(eq=False)
class Module:
    name: str
    file: WatchedFile
    content: bytes  # of the version that is loaded
    definitions: Definitions
    value_id: int | None  # of what `package.loaded` was given, if that is an object
    noticed: bytes | None = None  # the last other content that the user was told of

    def edit(self) -> bytes | None:
        """The file's content, if it has changed. A file that has gone has not."""
        with contextlib.suppress(OSError):
            if (content := self.file.read()) != self.content:
                return content
        return None


class Listener(Protocol):
    def reloaded(self, module: Module) -> None: ...

    def not_reloaded(self, module: Module, error: str | None) -> None:
        """None for an error that is about to be raised."""


@dataclass
class _Load:
    """The objects that a running file makes have ids above `start`, and outside `foreign`."""

    start: int
    foreign: list[range] = field(default_factory=list)  # made by the modules that it requires

    def has_made(self, one: Collectable) -> bool:
        return one.id > self.start and not any(one.id in ids for ids in self.foreign)


class Modules:
    """The modules that `require` has loaded from Lua files."""

    def __init__(self, vm: State, listener: Listener) -> None:
        self._vm = vm
        self._listener = listener
        self._modules: dict[str, Module] = {}  # each after those that it first required
        self._loads: list[_Load] = []
        self._due: dict[str, Module] = {}
        self._failed: dict[Module, str] = {}
        # From each of these ids until the next, objects were made by the module of that name.
        self._first_ids, self._makers = [0], [""]
        self._chunk_names: set[str] = set()

    def find(self, name: str) -> Module | None:
        module = self._modules.get(name)
        return module if module and self._is_in_place(module) else None

    def loaded(self) -> list[Module]:
        return [module for module in self._modules.values() if self._is_in_place(module)]

    def files(self) -> list[tuple[str, Path]]:
        """Each module's name and file. Another thread may ask."""
        return [(one.name, one.file.path) for one in list(self._modules.values())]

    def changed(self) -> list[Module]:
        return [module for module in self.loaded() if module.edit() is not None]

    def maker_of(self, object_id: int) -> str:
        return self._makers[bisect_right(self._first_ids, object_id) - 1]

    def is_module_code(self, chunk_name: str | None) -> bool:
        return chunk_name in self._chunk_names

    def _is_in_place(self, module: Module) -> bool:
        """Not if the program has cleared its entry in `package.loaded`, or put another there."""
        value = self._vm.loaded.get(module.name)
        return is_truthy(value) and _id_of(value) == module.value_id

    # What `require` calls

    def before_require(self, name: str) -> None:
        if name in self._due:  # a file that is being reloaded needs this one first
            self._reload_or_raise(self._due.pop(name))
        elif self._modules and not self._loads and _is_at_top_of_cell():
            self.reload(self.changed(), lambda module: module.name == name)

    def load(self, name: str, file_name: str | None, run: Callable[[], object]) -> None:
        """`run` loads a module, from the Lua file if there is one, into `package.loaded`."""
        file, content = None, None
        if file_name is not None:
            with contextlib.suppress(OSError):
                file = WatchedFile(file_name)
                content = file.read()
        before = dict(self._vm.globals.items())
        with self._loading(name, file_name) as load:
            run()
        self._modules.pop(name, None)
        if file is not None and content is not None:
            value = self._vm.loaded.get(name)
            definitions = Definitions(self._vm, self._roots(value, before), load.has_made)
            self._modules[name] = Module(name, file, content, definitions, _id_of(value))

    @contextlib.contextmanager
    def _loading(self, name: str, file_name: str | None) -> Iterator[_Load]:
        load, outer = _Load(newest_id(self._vm)), self._makers[-1]
        self._loads.append(load)
        if file_name is not None:
            self._chunk_names.add(f"@{file_name}")
            # `require` has just compiled the file, and its main function is the module's too.
            newest = islice(self._vm.heap.newest_first(), 2)
            closures = (one for one in newest if type(one) is Closure)
            mains = (one.id for one in closures if one.prototype.chunk_name == f"@{file_name}")
            self._now_making(name, next(mains, load.start + 1))
        try:
            yield load
        finally:
            self._loads.pop()
            self._now_making(outer, newest_id(self._vm) + 1)
            if self._loads:
                self._loads[-1].foreign.append(range(load.start + 1, newest_id(self._vm) + 1))

    def _now_making(self, name: str, first_id: int) -> None:
        if name != self._makers[-1]:
            # The newest objects may have been freed, but their ids are never used again.
            self._first_ids.append(max(first_id, self._first_ids[-1]))
            self._makers.append(name)

    def _roots(self, value: Value, before: dict[Value, Value]) -> dict[Step, Value]:
        roots: dict[Step, Value] = {MODULE: value}
        for name, now in self._vm.globals.items():
            if type(name) is str and now is not before.get(name):
                roots["global", name] = now
        return roots

    # Reloading

    def reload(self, modules: list[Module], is_wanted: Callable[[Module], bool]) -> None:
        """A file that fails leaves its module as it was. The error of a wanted one is raised."""
        self._due = {module.name: module for module in modules}
        try:
            while self._due:
                with contextlib.suppress(LuaError):
                    self._reload_or_raise(self._due.pop(next(iter(self._due))))
        finally:
            failed, self._failed, self._due = self._failed, {}, {}
        wanted = next(filter(is_wanted, failed), None)
        for module, message in failed.items():
            self._listener.not_reloaded(module, None if module is wanted else message)
        if wanted is not None:
            raise LuaError(failed[wanted])

    def _reload_or_raise(self, module: Module) -> None:
        try:
            self._reload(module)
        except LuaError as error:
            self._failed[module] = entry.message_of(self._vm, error.value)
            raise
        self._listener.reloaded(module)

    @uninterruptible
    def _reload(self, module: Module) -> None:
        vm, name, file = self._vm, module.name, module.file
        try:
            module.noticed = content = file.read()
        except OSError as error:
            raise LuaError(f"cannot read {file.name}: {reason(error)}") from None
        old, before, held = vm.loaded.get(name), dict(vm.globals.items()), vm.thread.held
        level = len(held)
        held += (old, *before.values())
        try:
            with self._loading(name, file.name) as load:
                value = self._run(module, content, old)
        except BaseException:
            self._restore(name, old, before)
            raise
        else:
            held.append(value)
            self._replace(module, content, load, value, before)
        finally:
            del held[level:]

    def _run(self, module: Module, content: bytes, old: Value) -> Value:
        vm, name, file_name = self._vm, module.name, module.file.name
        main = load_chunk(vm, chunk_of_file(content.decode("latin-1")), f"@{file_name}")
        status, value, *_ = *protection.try_call(vm, main, (name, file_name)), None
        if status is FALSE:
            raise LuaError(value)
        if value is None and vm.loaded.get(name) is old and module.value_id is not None:
            raise LuaError(f"{file_name} no longer returns the module")
        return vm.loaded.get(name) if value is None else value

    def _restore(self, name: str, old: Value, before: dict[Value, Value]) -> None:
        vm = self._vm
        vm.loaded.set(vm.heap, name, old)
        for key, value in before.items():
            vm.globals.set(vm.heap, key, value)

    def _replace(
        self, module: Module, content: bytes, load: _Load, value: Value, before: dict[Value, Value]
    ) -> None:
        vm, old = self._vm, module.definitions
        vm.loaded.set(vm.heap, module.name, value)
        roots = self._roots(value, before)
        for step, old_id in old.roots.items():
            kind, name = step
            if kind == "global" and step not in roots and _id_of(vm.globals.get(name)) == old_id:
                if type(vm.globals.get(name)) is Table:  # `Account = Account or {}`
                    roots[step] = vm.globals.get(name)
                elif type(vm.globals.get(name)) is Closure:
                    vm.globals.set(vm.heap, name, None)
        new = Definitions(vm, roots, lambda one: load.has_made(one) or one.id in old.ids)
        new.take_over(vm, old)
        module.definitions, module.content, module.noticed = new, content, None
        module.value_id = _id_of(vm.loaded.get(module.name))


def _id_of(value: Value) -> int | None:
    return value.id if isinstance(value, Collectable) else None


def _is_at_top_of_cell() -> bool:
    """Also through `pcall`."""
    caller = next((frame.prototype for frame in frames.running() if frame.prototype), None)
    return caller is not None and caller.cell is not None
