"""What the program around the machine lends it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from lualens.scalars import to_bytes


class Host(NamedTuple):
    """The standard streams, as binary file objects."""

    stdin: Any
    stdout: Any
    stderr: Any
    # The streams are not the process's own, so a child's output must be copied into them.
    pipes_children: bool = False


def say(stream: Any, string: str) -> None:
    """Write at once. As in real Lua's `print`, a failed write is no error."""
    try:
        stream.write(to_bytes(string))
        stream.flush()
    except OSError:
        pass


class ModuleWatcher(Protocol):
    """A host that reloads edited modules hears of each `require`."""

    def before_require(self, name: str) -> None: ...

    def load(self, name: str, file_name: str | None, run: Callable[[], object]) -> None:
        """Call `run`, which loads the module. `file_name` is given if that is a Lua file."""

    def maker_of(self, object_id: int) -> str:
        """The name of the module whose file was loading when that object was made, or ""."""

    def is_module_code(self, chunk_name: str | None) -> bool: ...
