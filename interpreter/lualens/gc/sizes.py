"""What real Lua counts for strings, code, stacks and the state itself.

An object on the heap's list carries its own `size`. So `collectgarbage("count")` is

    state_bytes + the size of each object + each string, once + each prototype

where garbage counts until it is swept. `heap.unlisted_bytes` is the last two together.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.dialect.runtime import Runtime
    from lualens.gc.heap import Heap
    from lualens.vm.thread import Thread

LONGEST_SHORT_STRING: Final = 40
SHORT_STRING_BYTES: Final = 25  # a header, and a zero after the text
STRING_TABLE_SLOT_BYTES: Final = 8
_SLOT_BYTES: Final = 16
_EXTRA_SLOTS: Final = 5  # beyond a stack's end, for calling a metamethod
_RECORD_BYTES: Final = 64


def string_identity(string: str) -> str | int:
    """Equal short strings are one string. Long ones never are, even when equal."""
    return string if len(string) <= LONGEST_SHORT_STRING else id(string)


def string_bytes(runtime: Runtime, string: str) -> int:
    is_short = len(string) <= LONGEST_SHORT_STRING
    return len(string) + (SHORT_STRING_BYTES if is_short else runtime.long_string_bytes)


def prototype_bytes(prototype: Prototype) -> int:
    """Without its children and its strings, which it keeps alive."""
    entries = len(prototype.constants) + len(prototype.locals) + len(prototype.upvalues)
    code = 4 * len(prototype.code) + len(prototype.lines)
    return 128 + code + 16 * entries + 8 * len(prototype.children)


def prototype_strings(prototype: Prototype) -> list[str]:
    """Its constants, and the names of its variables and its chunk."""
    names = [one.name for one in prototype.locals] + [one.name for one in prototype.upvalues]
    values = (*prototype.constants, *names, prototype.chunk_name)
    return [one for one in values if type(one) is str]


def thread_bytes(runtime: Runtime, thread: Thread) -> int:
    stack = _SLOT_BYTES * (thread.slots + _EXTRA_SLOTS) + _RECORD_BYTES * thread.records
    return runtime.thread_header_bytes + stack


def stack_bytes(runtime: Runtime, thread: Thread) -> int:
    """Its slots and call records. They are part of `thread.size`."""
    return thread.size - runtime.thread_header_bytes


def state_bytes(heap: Heap) -> int:
    """What belongs to no value: the global state, with the table of short strings."""
    return heap.runtime.global_state_bytes + STRING_TABLE_SLOT_BYTES * heap.strings.slots
