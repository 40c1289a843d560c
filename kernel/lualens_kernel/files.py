"""Writing files so that a failure or an interrupt leaves the old ones as they were.

The new content goes to a draft beside the file, which then takes the file's name in one step. That
is wrong or impossible for a file with hard links, with an owner or attributes that a draft cannot
be given, or in a folder that is closed to us. Such a file is changed in place, and put back if the
change fails. So is one that is appended to.
"""

import contextlib
import errno
import io
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lualens.vm.interrupts import uninterruptible
from lualens_kernel.errors import UsageError


class _Draft(NamedTuple):
    path: Path  # as the user named it
    target: Path  # where its symbolic links lead
    file: Path


class _Edit(NamedTuple):
    path: Path
    data: bytes
    appends: bool = False


def make_folder(folder: Path) -> None:
    """Make it if it is missing, and refuse now, before any work, if it cannot be written to."""
    with _failure_named(f"to {folder}"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            folder.stat()  # A broken link has a cause of its own.
            raise OSError("it is a file, not a folder") from None
        tempfile.TemporaryFile(dir=folder).close()


def check_destination(path: Path) -> os.stat_result | None:
    """Refuse what cannot be written, before any work. Gives the status of the file, if any."""
    with _failure_named(path):
        try:
            status = path.stat()
        except FileNotFoundError:
            for folder in path.parent, Path(os.path.realpath(path)).parent:
                if not folder.is_dir():
                    raise OSError(f"the folder {folder} does not exist") from None
            return None
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
            raise OSError(f"it is {kind}")
        try:
            os.close(os.open(path, os.O_WRONLY))
        except PermissionError:
            raise OSError("it is read-only") from None
        return status


def write_files(
    files: Iterable[tuple[Path, bytes]], *, append: bool = False, keep_links: bool = True
) -> list[Path]:
    """None is changed until the content of all is ready.

    Without `keep_links`, a link gives way to a new file, and what it led to is left alone.
    """
    changes: dict[Path, _Draft | _Edit] = {}
    with contextlib.ExitStack() as cleanup, _failure_named("the files"):
        for path, data in files:
            unlinks = not keep_links and _is_link(path)
            old = None if unlinks else check_destination(path)
            with _failure_named(path):
                target = path if unlinks else Path(os.path.realpath(path))
                draft = target.with_name(f".lualens-{secrets.token_hex(6)}.part")
                cleanup.callback(_discard, draft)
                if old is None:
                    draft.write_bytes(data)
                elif append or not _write_replacement(draft, data, target, old):
                    changes[path] = _Edit(path, data, append)
                    continue
                changes[path] = _Draft(path, target, draft)
        _commit(list(changes.values()))
    return list(changes)


@contextlib.contextmanager
def _failure_named(place: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot write {place}: {cause}") from None


def _is_link(path: Path) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and path.stat().st_nlink > 1)


@uninterruptible
def _discard(draft: Path) -> None:
    with contextlib.suppress(OSError):
        draft.unlink()


def _write_replacement(draft: Path, data: bytes, target: Path, old: os.stat_result) -> bool:
    """False if no draft can stand for the old file. Until it does, it is empty and private."""
    if old.st_nlink > 1 or sys.platform == "win32":  # Python cannot copy Windows's access lists.
        return False
    try:
        file = open(draft, "xb", opener=lambda name, how: os.open(name, how, old.st_mode & 0o600))
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return False
        raise
    with file:
        if not _copy_access(target, old, draft):
            return False
        file.write(data)
        file.flush()
        os.utime(file.fileno())
        os.fsync(file.fileno())  # Or a power cut could leave the name on an empty file.
    return True


def _copy_access(target: Path, old: os.stat_result, draft: Path) -> bool:
    try:
        os.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(target, draft)
        # Linux keeps an access list as an attribute, and the draft may have its folder's.
        return sys.platform != "linux" or set(os.listxattr(draft)) == set(os.listxattr(target))
    except OSError:
        return False


@uninterruptible
def _commit(changes: list[_Draft | _Edit]) -> None:
    """Edits come first: they can run out of room, and they can be undone."""
    with contextlib.ExitStack() as edits:
        for change in changes:
            if isinstance(change, _Edit):
                edits.enter_context(_edited(change))
        for change in changes:
            if isinstance(change, _Draft):
                with _failure_named(change.path):
                    try:
                        change.file.replace(change.target)
                    except OSError as error:
                        if error.errno != errno.EBUSY:  # A file mounted in a container is busy.
                            raise
                        edits.enter_context(_edited(_Edit(change.path, change.file.read_bytes())))


@contextlib.contextmanager
def _edited(edit: _Edit) -> Iterator[None]:
    """Write in place, and undo it if that fails or the block does."""
    path, data, appends = edit
    with _failure_named(path), path.open("ab" if appends else "r+b", buffering=0) as file:
        old_size = file.seek(0, os.SEEK_END)
        covered = b""
        try:
            # What goes past the old end comes first, so a full disk shows before a byte is covered.
            overlap = 0 if appends else min(old_size, len(data))
            _write_at(file, old_size, data[overlap:])
            if overlap:
                file.seek(0)
                covered = file.read(overlap)
                _write_at(file, 0, data[:overlap])
            os.fsync(file.fileno())
            yield
        except BaseException:
            reached = file.tell()
            file.truncate(old_size)
            _write_at(file, 0, covered[:reached])
            raise
        if not appends:
            file.truncate(len(data))


def _write_at(file: io.FileIO, position: int, data: bytes) -> None:
    file.seek(position)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
