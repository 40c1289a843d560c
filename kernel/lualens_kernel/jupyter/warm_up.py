"""Getting ready for the first picture while the kernel has nothing else to do.

Graphviz is not safe for threads, so this runs on the main one, in steps of a few milliseconds
between which a request goes first. It draws on a machine of its own.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Final

from lualens.dialect import Dialect
from lualens_kernel.render.errors import DrawingError

_QUIET_SECONDS: Final = 0.25  # since the last request
_PAUSE_SECONDS: Final = 0.002  # between steps
_MODULES: Final = (
    "lark",
    "lualens.syntax.lalr",
    "lualens.observe.observer",
    "lualens_kernel.views.picture",
    "lualens_kernel.views.collector",
    "lualens_kernel.views.upvalues",
    "lualens_kernel.render.dot",
    "lualens_kernel.render.engine",
    "lualens_kernel.render.raster",
    "PIL.PngImagePlugin",
)
_SAMPLE: Final = """
local function account(rate)
  local balance = 0
  return {pay = function(sum) balance = balance + sum * rate end, rate = function() return rate end}
end
local one, other = account(1), account(2)
one.pay(10)
print(other.rate())
"""
_CELLS: Final = (f"%diagrams off{_SAMPLE}", "%open", "%gc", f"%diagrams auto{_SAMPLE}")


class WarmUp:
    def __init__(self, dialect: Dialect, call_later: Callable[..., object]) -> None:
        self._steps = _steps(dialect)
        self._call_later = call_later
        self.put_off()
        call_later(_QUIET_SECONDS, self._go_on)

    def put_off(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS

    def _go_on(self) -> None:
        wait = self._due - time.monotonic()
        # Whatever is missing is told when a cell needs it.
        with suppress(StopIteration, ImportError, OSError, DrawingError):
            if wait <= 0:
                next(self._steps)
            self._call_later(max(wait, _PAUSE_SECONDS), self._go_on)


def _steps(dialect: Dialect) -> Iterator[object]:
    yield from map(import_module, _MODULES)
    from lualens_kernel.recording import Recorder
    from lualens_kernel.render.engine import has_fonts

    yield has_fonts()
    yield from map(Recorder(dialect).run, _CELLS)
