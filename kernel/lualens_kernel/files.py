"""Writing files so that none is ever left half written."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lualens_kernel.errors import UsageError


def make_folder(folder: Path) -> None:
    """Make it if it is missing, and refuse now, before any work, if it cannot be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise UsageError(f"cannot write to {folder}: it is a file, not a folder") from None
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from None


def check_destination(path: Path) -> None:
    """Refuse early, before the work of drawing, what `write_files` would refuse."""
    try:
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist")
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise UsageError(f"cannot write {path}: it is {kind}")
        if path.exists() and not os.access(path, os.W_OK):
            raise UsageError(f"cannot write {path}: it is read-only")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def write_files(files: Iterable[tuple[Path, bytes]]) -> list[Path]:
    """Each is written beside its place, and all are renamed only once all are complete."""
    drafts: dict[Path, Path] = {}
    path = Path()
    try:
        for path, data in files:
            check_destination(path)
            drafts[path] = path.resolve().with_name(f".lualens-{secrets.token_hex(6)}.part")
            drafts[path].write_bytes(data)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()
    return list(drafts)
