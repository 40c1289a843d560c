"""Where Lark keeps its tables between runs, since building them takes longer than a start may.

Lark's cache is a pickle, so it belongs in the user's own folder. Lark writes it in place and trusts
whatever unpickles. Each file therefore has a single writer, who ends it with a checksum, and Lark
is shown only a file whose checksum holds.
"""

import os
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import lark
import platformdirs

_CHECKSUM_SIZE = 4


def cached_lark(grammar: str, **options: Any) -> lark.Lark:
    """`Lark(grammar, **options)`, from the cache if there can be one."""
    try:
        folder = platformdirs.user_cache_path("lualens", appauthor=False)
        if folder.is_absolute():  # It is not for a user without a home.
            return _from_folder(folder, grammar, options)
    except (OSError, RuntimeError):
        pass
    return lark.Lark(grammar, **options)


def _from_folder(folder: Path, grammar: str, options: dict[str, Any]) -> lark.Lark:
    # Installations that would find each other's tables stale keep a file each.
    installation = ascii((grammar, lark.__version__, sys.version_info[:2], folder))
    prefix = f"parser-{_checksum(installation.encode()).hex()}-"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.iterdir():
        if path.name.startswith(prefix):
            with suppress(OSError):
                if _is_sound(path):
                    return lark.Lark(grammar, cache=str(path), **options)
                path.unlink()

    descriptor, name = tempfile.mkstemp(".pickle", prefix, folder)
    os.close(descriptor)
    parser = lark.Lark(grammar, cache=name, **options)
    with suppress(OSError), open(name, "r+b") as file:
        file.write(_checksum(file.read()))
    return parser


def _is_sound(path: Path) -> bool:
    if sys.platform != "win32" and path.stat().st_uid != os.geteuid():
        return False
    content = path.read_bytes()
    return content[-_CHECKSUM_SIZE:] == _checksum(content[:-_CHECKSUM_SIZE])


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_SIZE)
