"""Dead values that Python's frames still hold. No Lua program can see any of this.

Real Lua forgets a temporary, a passed argument or a frame that a tail call replaced. Python keeps
each in some local until the frame ends, so a deep stack, or many, can hold any amount of garbage.
"""

from __future__ import annotations

import gc
import sys
from types import FrameType, GeneratorType
from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Op
from lualens.gc.marking import Marker
from lualens.scalars import Value
from lualens.vm import frames
from lualens.vm.generated_names import TRANSLATION
from lualens.vm.objects import Collectable

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

_CONTAINERS: Final = frozenset({tuple, list, dict, GeneratorType})


def release(vm: Machine, marker: Marker) -> int:
    """At the end of marking, drop those that can be dropped. Returns the bytes of the others."""
    vm.tail_credit = 0  # the next tail call ends the frames that earlier ones replaced
    size = 0
    seen: set[int] = set()
    for thread in vm.heap.threads:
        if marker.is_dead(thread):
            continue
        for frame in frames.of_thread(vm, thread):
            for register, value in enumerate(frame.leftovers(), frame.top()):
                if marker.is_dead(value):
                    frame.clear_unused(register)
        for python in frames.python_frames(vm, thread):
            if python.f_globals.get("__package__") != __package__:  # not the collector's own
                _clear_temporaries(python, marker)
                size += _dead_bytes(list(python.f_locals.values()), marker, seen)
    return size


def _clear_temporaries(python: FrameType, marker: Marker) -> None:
    """While a translated function is in a call, all that it will use again is marked."""
    translation = python.f_globals.get(TRANSLATION)
    if translation is None or frames.KEEPS_REPLACED_LOCALS:
        return
    pc = translation.pc_of(python)
    if pc < 0 or translation.prototype.code[pc].op in (Op.CALL, Op.TAILCALL):
        _closure, *others = python.f_locals.items()
        for name, value in others:
            if marker.is_dead(value):
                translation.set_local(python, name, None)


def _dead_bytes(pending: list[Value], marker: Marker, seen: set[int]) -> int:
    size = 0
    while pending:
        value = pending.pop()
        is_container = type(value) in _CONTAINERS
        if (is_container or marker.is_dead(value)) and id(value) not in seen:
            seen.add(id(value))
            pending += gc.get_referents(value)
            if not is_container:
                size += value.size if isinstance(value, Collectable) else sys.getsizeof(value)
    return size
