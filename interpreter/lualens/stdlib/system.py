"""Where Lua's strings and results meet the operating system's."""

import errno
import os

from lualens.scalars import Value, from_bytes, from_text, to_bytes
from lualens.stdlib.text import before_zero


def to_system(string: str) -> str:
    """A Lua string as a file name, a command or the name of an environment variable."""
    return os.fsdecode(to_bytes(before_zero(string)))


def from_system(text: str) -> str:
    return from_bytes(os.fsencode(text))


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
    return None, about + reason(error), error_code(error)
