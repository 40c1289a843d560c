"""`lfs`: the interface of LuaFileSystem 1.9, on Python's `os`.

An open directory and a directory's lock are userdata that the collector releases, as files are.
"""

from __future__ import annotations

import contextlib
import errno
import math
import os
import stat
import sys
import time
from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Final, TypeVar

from lualens.numbers import wrap
from lualens.scalars import TRUE, Value, is_truthy
from lualens.stdlib.files import File
from lualens.stdlib.io import any_file
from lualens.stdlib.system import failure, from_system, reason, spare_file, to_system
from lualens.stdlib.text import before_zero
from lualens.vm.interrupts import uninterruptible
from lualens.vm.memory import Overhead
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_integer,
    check_number,
    check_option,
    check_string,
    library_error,
    optional_integer,
    type_error,
)
from lualens.vm.objects import Userdata
from lualens.vm.table import Table

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

Payload = TypeVar("Payload")

library = Library()
directory_methods = Library()
lock_methods = Library()

_DIRECTORY: Final = "directory metatable"
_NEXT_NAME: Final = "directory iterator"
_LOCK: Final = "lock metatable"
_DIRECTORY_BYTES: Final = 32 << 10  # the system's buffer of entries
_LOCK_FILE: Final = "lockfile.lfs"
_NEVER_STALE: Final = 2**31 - 1

_MODES: Final = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "link",
    stat.S_IFSOCK: "socket",
    stat.S_IFIFO: "named pipe",
    stat.S_IFCHR: "char device",
    stat.S_IFBLK: "block device",
}
_ATTRIBUTES: Final[dict[str, Callable[[os.stat_result], Value]]] = {
    "mode": lambda status: _MODES.get(stat.S_IFMT(status.st_mode), "other"),
    "dev": lambda status: wrap(status.st_dev),
    "ino": lambda status: wrap(status.st_ino),
    "nlink": lambda status: status.st_nlink,
    "uid": lambda status: status.st_uid,
    "gid": lambda status: status.st_gid,
    "rdev": lambda status: getattr(status, "st_rdev", status.st_dev),
    "access": lambda status: status[stat.ST_ATIME],
    "modification": lambda status: status[stat.ST_MTIME],
    "change": lambda status: status[stat.ST_CTIME],
    "size": lambda status: status.st_size,
    "permissions": lambda status: stat.filemode(status.st_mode & 0o777)[1:],
    "blocks": lambda status: getattr(status, "st_blocks", None),
    "blksize": lambda status: getattr(status, "st_blksize", None),
}


def _path(value: Value, position: int = 1) -> str:
    return to_system(check_string(value, position))


def _outcome(action: Callable[..., object], *arguments: object) -> Value:
    """True, or nil, the reason and its code."""
    try:
        action(*arguments)
    except OSError as error:
        return failure(error)
    except OverflowError:
        return failure(OSError(errno.EINVAL, ""))
    return TRUE


# Attributes.


def _attributes(vm: Machine, name: Value, request: Value, *, follow_links: bool) -> Value:
    try:
        status = os.stat(_path(name), follow_symlinks=follow_links)
    except OSError as error:
        return failure(error, f"cannot obtain information from file '{check_string(name, 1)}'")
    if type(request) in (str, int, float):
        if (read := _ATTRIBUTES.get(request := check_string(request, 2))) is None:
            raise library_error(f"invalid attribute name '{request}'")
        return read(status)
    table = request if type(request) is Table else vm.heap.new_table(0, len(_ATTRIBUTES))
    for key, read in _ATTRIBUTES.items():
        table.set(vm.heap, key, read(status))
    return table


@library.function("attributes")
def attributes(fn: Native, name: Value = ABSENT, request: Value = None, *_: Value) -> Value:
    return _attributes(fn.vm, name, request, follow_links=True)


@library.function("symlinkattributes")
def link_attributes(fn: Native, name: Value = ABSENT, request: Value = None, *_: Value) -> Value:
    heap = fn.vm.heap
    target = None
    try:
        target = heap.new_string(from_system(os.readlink(_path(name))))
    except OSError as error:
        if request == "target":
            return failure(error, "could not obtain link target")
    if request == "target":
        return target
    result = _attributes(fn.vm, name, request, follow_links=False)
    if type(result) is Table:
        result.set(heap, "target", target)
    return result


def _seconds(value: Value, position: int, default: int) -> int:
    if value is None:
        return default
    number = check_number(value, position)
    return check_integer(math.trunc(number) if abs(number) < 2**63 else number, position)


@library.function("touch")
def touch(fn: Native, name: Value = ABSENT, *times: Value) -> Value:
    path = _path(name)
    access, modification = (*times, None, None)[:2]
    if access is None and modification is None:
        return _outcome(os.utime, path)
    access = _seconds(access, 2, int(time.time()))
    return _outcome(os.utime, path, (access, _seconds(modification, 3, access)))


@library.function("link")
def link(
    fn: Native, old: Value = ABSENT, new: Value = ABSENT, is_symbolic: Value = None, *_: Value
) -> Value:
    return _outcome(os.symlink if is_truthy(is_symbolic) else os.link, _path(old), _path(new, 2))


# Directories.


@library.function("currentdir")
def current_directory(fn: Native, *_: Value) -> Value:
    try:
        return fn.vm.heap.new_string(from_system(os.getcwd()))
    except OSError as error:
        return failure(error)


@library.function("chdir")
def change_directory(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    name = before_zero(check_string(name, 1))
    try:
        os.chdir(_path(name))
    except OSError as error:
        problem = f"Unable to change working directory to '{name}'\n{reason(error)}\n"
        return None, fn.vm.heap.new_string(problem)
    return TRUE


@library.function("mkdir")
def make_directory(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    return _outcome(os.mkdir, _path(name), 0o775)


@library.function("rmdir")
def remove_directory(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    return _outcome(os.rmdir, _path(name))


class _Listing:
    """An open directory. Its names are read as they are asked for."""

    def __init__(self, vm: Machine, path: str) -> None:
        vm.heap.reserve(_DIRECTORY_BYTES)
        with spare_file():
            self._entries = os.scandir(path)
        self.names = chain((os.curdir, os.pardir), map(attrgetter("name"), self._entries))
        self.overhead: Overhead | None = Overhead(vm.heap)  # for as long as it is open
        self.overhead.add(_DIRECTORY_BYTES)

    def close(self) -> None:
        self.overhead = None
        self._entries.close()


def _payload(handle: Value, kind: type[Payload], name: str) -> Payload:
    if type(handle) is Userdata and isinstance(handle.payload, kind):
        return handle.payload
    raise type_error(handle, 1, name)


@library.function("dir")
def list_directory(fn: Native, name: Value = ABSENT, *_: Value) -> Value:
    vm = fn.vm
    try:
        listing = _Listing(vm, _path(name))
    except OSError as error:
        shown = before_zero(check_string(name, 1))
        raise library_error(f"cannot open {shown}: {reason(error)}") from None
    meta = vm.registry.get(_DIRECTORY)
    handle = vm.heap.new_userdata(listing, meta)
    # As the fourth value of a `for`, the directory is closed however the loop ends.
    return vm.registry.get(_NEXT_NAME), handle, None, handle


@directory_methods.function("next")
def next_name(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    listing = _payload(handle, _Listing, _DIRECTORY)
    if listing.overhead is None:
        raise argument_error(1, "closed directory")
    with contextlib.suppress(StopIteration, OSError):
        return fn.vm.heap.new_string(from_system(next(listing.names)))
    listing.close()
    return ()


@directory_methods.function("close")
def close_directory(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    _payload(handle, _Listing, _DIRECTORY).close()
    return ()


# Locks.


class _DirectoryLock:
    """Held by whoever made the lock file."""

    def __init__(self, path: str, stale_after: int) -> None:
        with contextlib.suppress(FileNotFoundError):
            if time.time() - os.lstat(path).st_mtime > stale_after:
                os.remove(path)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o666))
        self._path: str | None = os.path.abspath(path)  # The working directory may change.

    def free(self) -> None:
        path, self._path = self._path, None
        if path is not None:
            with contextlib.suppress(OSError):
                os.remove(path)


@library.function("lock_dir")
@uninterruptible
def lock_directory(fn: Native, name: Value = ABSENT, stale_after: Value = None, *_: Value) -> Value:
    vm = fn.vm
    path, stale_after = f"{_path(name)}/{_LOCK_FILE}", _seconds(stale_after, 2, _NEVER_STALE)
    # The userdata comes first: if there is no memory for it, no lock is left behind.
    handle = vm.heap.new_userdata(None, None)
    try:
        handle.payload = _DirectoryLock(path, stale_after)
    except OSError as error:
        return failure(error)[:2]
    vm.set_metatable(handle, vm.registry.get(_LOCK))
    return handle


@lock_methods.function("free")
@uninterruptible
def free_directory(fn: Native, handle: Value = ABSENT, *_: Value) -> Value:
    _payload(handle, _DirectoryLock, _LOCK).free()
    return ()


def _open_file(fn: Native, handle: Value) -> File:
    if not (file := any_file(handle)).is_open:
        raise library_error(f"{fn.name}: closed file")
    return file


def _set_lock(file: File, mode: str, start: int, length: int) -> None:
    """The mode is "r", "w" or "u" to unlock. A length of 0 reaches to the end. It never waits."""
    descriptor = file.stream.fileno()
    if sys.platform == "win32":
        import msvcrt

        length = length or os.fstat(descriptor).st_size
        file.seek(start, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK if mode == "u" else msvcrt.LK_NBLCK, length)
    else:
        import fcntl

        shared, exclusive = fcntl.LOCK_SH | fcntl.LOCK_NB, fcntl.LOCK_EX | fcntl.LOCK_NB
        operation = {"r": shared, "w": exclusive, "u": fcntl.LOCK_UN}[mode]
        fcntl.lockf(descriptor, operation, length, start)


def _lock_part(file: File, mode: str, start: Value, length: Value, position: int) -> Value:
    part = optional_integer(start, position, 0), optional_integer(length, position + 1, 0)
    outcome = _outcome(_set_lock, file, mode, *part)
    return outcome if outcome is TRUE else outcome[:2]


@library.function("lock")
def lock(
    fn: Native,
    handle: Value = ABSENT,
    mode: Value = ABSENT,
    start: Value = None,
    length: Value = None,
    *_: Value,
) -> Value:
    file, mode = _open_file(fn, handle), check_string(mode, 2)[:1]
    if mode not in ("r", "w", "u"):
        raise library_error("lock: invalid mode")
    return _lock_part(file, mode, start, length, 3)


@library.function("unlock")
def unlock(
    fn: Native, handle: Value = ABSENT, start: Value = None, length: Value = None, *_: Value
) -> Value:
    return _lock_part(_open_file(fn, handle), "u", start, length, 2)


@library.function("setmode")
def set_mode(fn: Native, handle: Value = ABSENT, mode: Value = ABSENT, *_: Value) -> Value:
    _open_file(fn, handle)
    check_option(mode, 2, ("binary", "text"))
    return TRUE, "binary"  # Line ends are never translated.


def _register_type(
    vm: Machine, name: str, methods: Library, release: str, events: tuple[str, ...]
) -> Table:
    """Put a userdata's metatable in the registry, and return its methods."""
    heap = vm.heap
    meta = heap.new_table()
    vm.registry.set(heap, name, meta)
    index = methods.open(vm)
    meta.set(heap, "__name", name)
    meta.set(heap, "__index", index)
    for event in events:
        meta.set(heap, event, index.get(release))
    return index


def open_module(fn: Native, *_: Value) -> Value:
    vm, heap = fn.vm, fn.vm.heap
    methods = _register_type(vm, _DIRECTORY, directory_methods, "close", ("__gc", "__close"))
    vm.registry.set(heap, _NEXT_NAME, methods.get("next"))
    _register_type(vm, _LOCK, lock_methods, "free", ("__gc",))
    module = library.open(vm)
    module.set(heap, "_VERSION", "LuaFileSystem 1.9.0")
    module.set(heap, "_DESCRIPTION", "Files and directories, as built into lualens")
    vm.assign(vm.globals, "lfs", module)  # The C module does so, and programs rely on it.
    return module
