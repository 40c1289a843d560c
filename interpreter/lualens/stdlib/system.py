"""Where Lua's strings and results meet the operating system's."""

import errno
import os
from io import FileIO

from lualens.scalars import Value, from_bytes, from_text, to_bytes
from lualens.stdlib.scratch import reserve_scratch
from lualens.stdlib.text import before_zero
from lualens.vm import frames

_COPIES_OF_A_NAME = 12  # on its way to the system, in bytes for each of its own


def to_system(string: str) -> str:
    """A Lua string as a file name, a command or the name of an environment variable."""
    reserve_scratch(_COPIES_OF_A_NAME * len(string))
    return os.fsdecode(to_bytes(before_zero(string)))


def from_system(text: str) -> str:
    return from_bytes(os.fsencode(text))


def spare_file() -> FileIO:
    """To hold while opening what a program may keep open, so that it never takes the last file.

    The compiler, the translator, greenlet and more are imported only once they are needed.
    """
    return FileIO(os.devnull)


def environment_variable(name: str) -> str | None:
    value = os.environ.get(to_system(name))
    return None if value is None else from_system(value)


def error_code(error: OSError) -> int:
    # Python refuses to read a file that is open for writing itself, and gives no code.
    return error.errno or errno.EBADF


def reason(error: OSError) -> str:
    return from_text(os.strerror(error_code(error)))


def failure(error: OSError, file_name: str | None = None) -> tuple[Value, ...]:
    """The three results by which `io` and `os` report that something did not work."""
    about = "" if file_name is None else f"{before_zero(file_name)}: "
    return None, frames.charged(about + reason(error), frames.innermost()), error_code(error)
