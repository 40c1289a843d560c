"""The folder that a command writes into."""

import tempfile
from pathlib import Path

from lualens_kernel.magics.registry import UsageError


def make_folder(folder: Path) -> None:
    """Make it if it is missing, and refuse now, before any work, if it cannot be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise UsageError(f"cannot write to {folder}: it is a file, not a folder") from None
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from None
