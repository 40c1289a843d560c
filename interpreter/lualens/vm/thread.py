"""A thread: one stack, with its own open upvalues and to-be-closed variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, Protocol

from lualens.scalars import Value
from lualens.vm.objects import Collectable

if TYPE_CHECKING:
    from lualens.vm.counting import Context
    from lualens.vm.errors import LuaError
    from lualens.vm.hooks import Hook
    from lualens.vm.upvalues import Upvalue

# How deep calls may nest through metamethods, library functions and coroutines, as in real Lua.
MAX_NESTING: Final = 200
# A yield empties real Lua's C stack, so each resume allows that many again. A runner keeps its C
# stack, which this bounds.
MAX_NESTING_ACROSS_YIELDS: Final = 2000
# What a runner counts against the memory limit pays for this many Python frames.
FREE_FRAMES: Final = 16
# The slots that real Lua keeps free for a library function. A new stack has twice as many.
NATIVE_SLOTS: Final = 20


class Runner(Protocol):
    """A Python stack of its own. `greenlets` makes them."""

    def switch(self) -> object:
        """Run it, until something switches back to the stack that is running now."""


class Thread(Collectable):
    """Its frames are those of its runner; `frames.of_thread` reads them."""

    __slots__ = (
        "body",
        "boundaries",
        "calls",
        "context",
        "failure",
        "free_frames",
        "held",
        "hook",
        "in_hook",
        "is_weighed",
        "nesting",
        "nesting_limit",
        "open_upvalues",
        "passed",
        "records",
        "resumer",
        "resumes",
        "runner",
        "slots",
        "spread_slots",
        "status",
        "to_close",
        "top",
        "weighed_depth",
        "weight",
    )

    def __init__(self, body: Value) -> None:
        self.status = "suspended"  # as `coroutine.status` says it
        self.body = body  # the function to run, until it starts
        self.runner: Runner | None = None
        self.resumer: Thread | None = None
        self.resumes = 0  # tells `probes` that a call has yielded
        self.context: Context | None = None  # of its innermost call, while `counting`
        self.passed: tuple[Value, ...] = ()  # on their way in or out, during a switch
        self.open_upvalues: list[Upvalue] = []  # lowest slot first
        self.to_close: list[Value] = []  # the values of the pending `<close>` variables
        self.held: list[Value] = []  # what the machine itself needs kept, such as message handlers
        # A coroutine that died of an error keeps its stack, in the error's traceback.
        self.failure: LuaError | None = None
        self.nesting = 0  # how many of the running calls are nested in that way
        self.nesting_limit = MAX_NESTING - 1
        self.spread_slots = 0  # taken by the running calls that have many arguments
        self.boundaries = 0  # how many of the running calls cannot be yielded across
        self.hook: Hook | None = None
        self.in_hook = False
        # See `stack_sizes`: the size of real Lua's stack, and how far the running calls reach.
        self.slots, self.records = 2 * NATIVE_SLOTS, 0
        self.top = self.calls = 1
        self.weight = 0  # what its stack counts against the memory limit; see `stacks`
        self.free_frames = FREE_FRAMES  # it may wait with this many, without being looked at
        self.weighed_depth = 0  # Python's depth when a deeper one was last weighed
        self.is_weighed = True  # it has not run since

    @property
    def nesting_room(self) -> int:
        return self.nesting_limit - self.nesting
