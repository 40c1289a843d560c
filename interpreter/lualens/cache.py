"""Bytes by key, kept between runs in the user's cache folder.

Any entry may be missing, so a caller can always make it again. An entry holds its whole key and a
checksum: what `read` returns is what `write` was given, by this user, for this very installation.
"""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

import platformdirs

MOST_BYTES: Final = 64 << 20
_LEAST_CHARGE: Final = 32 << 10  # for an entry, which bounds their number too
_SUFFIX: Final = ".lualens-cache"  # Nothing else in the folder is ever deleted.
_CHECKSUM_SIZE: Final = 4


def _folder() -> str | None:
    if (chosen := os.environ.get("LUALENS_CACHE")) is not None:
        return os.path.abspath(chosen) if chosen else None
    usual = platformdirs.user_cache_dir("lualens", appauthor=False)
    return usual if os.path.isabs(usual) else None  # It is not for a user without a home.


def _sources(folder: str) -> Iterator[tuple[str, int, int]]:
    """What Python itself goes by to tell that a source file has changed."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                status = entry.stat()
                yield entry.path, status.st_size, status.st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _sources(entry.path)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_SIZE)


class Cache:
    """Without a folder it keeps nothing."""

    def __init__(self, folder: str | None, version: bytes = b"") -> None:
        self.folder = folder
        self._version = version
        self._room = 0  # what may be written before the folder is measured again

    def read(self, key: bytes) -> bytes | None:
        if self.folder is None:
            return None
        path, heading = self._place(self.folder, key)
        try:
            with open(path, "rb") as file:
                if sys.platform != "win32" and os.fstat(file.fileno()).st_uid != os.geteuid():
                    return None
                if file.read(len(heading)) != heading:
                    return None
                checksum, data = file.read(_CHECKSUM_SIZE), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # The entries that were used last are the last to go.
        return data if checksum == _checksum(data) else None

    def write(self, key: bytes, data: bytes) -> None:
        charge = max(len(key) + len(data), _LEAST_CHARGE)
        if self.folder is None or charge > MOST_BYTES // 4:
            return
        path, heading = self._place(self.folder, key)
        draft = f"{path}.{os.urandom(6).hex()}{_SUFFIX}"
        with suppress(OSError):
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            if charge > self._room:
                _trim(self.folder, MOST_BYTES * 3 // 4)
                self._room = MOST_BYTES // 4
            self._room -= charge
            try:
                with open(draft, "xb", opener=lambda name, how: os.open(name, how, 0o600)) as file:
                    file.writelines((heading, _checksum(data), data))
                os.replace(draft, path)
            except BaseException:
                with suppress(OSError):
                    os.unlink(draft)
                raise

    def _place(self, folder: str, key: bytes) -> tuple[str, bytes]:
        """An entry's path, and the bytes that it starts with."""
        heading = b"%b %d %b" % (self._version, len(key), key)
        return os.path.join(folder, _checksum(heading).hex() + _SUFFIX), heading


def _trim(folder: str, allowance: int) -> None:
    found = []
    for name in os.listdir(folder):
        if name.endswith(_SUFFIX):
            with suppress(FileNotFoundError):  # Another process may be trimming too.
                status = os.lstat(path := os.path.join(folder, name))
                found.append((status.st_mtime_ns, max(status.st_size, _LEAST_CHARGE), path))
    for _, charge, path in sorted(found, reverse=True):
        allowance -= charge
        if allowance < 0:
            with suppress(OSError):
                os.unlink(path)


def _of_this_installation() -> Cache:
    try:
        sources = ascii(sorted(_sources(os.path.dirname(__file__)))).encode()
        sums = f"{sys.version} {zlib.crc32(sources)} {zlib.adler32(sources)}"
        return Cache(_folder(), sums.encode())
    except (OSError, RuntimeError):
        return Cache(None)


CACHE: Final = _of_this_installation()
