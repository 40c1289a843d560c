"""What the program around the machine lends it."""

from typing import Any, NamedTuple


class Host(NamedTuple):
    """The standard streams, as binary file objects."""

    stdin: Any
    stdout: Any
    stderr: Any
    # The streams are not the process's own, so a child's output must be copied into them.
    pipes_children: bool = False
