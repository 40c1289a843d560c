"""The ways in which a Lua program stops early."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.scalars import Value

if TYPE_CHECKING:
    from lualens.vm.tracebacks import TracebackEntry


class Failure(BaseException):
    """What `Machine.protect` raises, with the three fields filled in for people to read."""

    message: str = ""  # a Lua string
    traceback: tuple[TracebackEntry, ...] = ()
    traceback_text: str = ""  # from "stack traceback:" on, as real Lua prints it


class LuaError(Failure, Exception):
    """An error that `pcall` can catch. Any Lua value can be thrown."""

    # Lua gives running out of memory, and an error in error handling, to no message handler.
    skips_handler = False
    has_left_coroutine = False  # `coroutine.wrap` has raised it again
    # If nothing catches it: the traceback of each coroutine that it has left, innermost first.
    inner_tracebacks: tuple[tuple[TracebackEntry, ...], ...] = ()

    @property
    def value(self) -> Value:
        return self.args[0]


class OutOfMemoryError(LuaError):
    skips_handler = True

    def __init__(self) -> None:
        super().__init__("not enough memory")


class HandlingError(LuaError):
    skips_handler = True

    def __init__(self) -> None:
        super().__init__("error in error handling")


class StackOverflowError(LuaError):
    pass


class OutOfSlotsError(RecursionError):
    """Real Lua's stack would be full. Whoever catches this makes it a StackOverflowError."""


class Interrupted(Failure):
    """The user stopped the program. No `pcall` catches this, but `<close>` variables run."""

    message = "interrupted!"


class LuaExit(BaseException):
    """`os.exit`. With `close`, pending `<close>` variables of the main thread run first."""

    def __init__(self, status: int, close: bool = False) -> None:
        super().__init__(status)
        self.status = status
        self.close = close
