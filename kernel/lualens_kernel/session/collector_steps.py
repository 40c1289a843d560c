"""Advancing the collector by hand, and drawing what it did."""

from collections import deque
from collections.abc import Callable
from typing import Final

from lualens.gc.heap import State
from lualens.gc.stepping import Step, take_step
from lualens.observe.reachability import is_drawn, is_users
from lualens.observe.values import show
from lualens.scalars import Value
from lualens_kernel.session.pictures import Pictures
from lualens_kernel.views.collector import Facts
from lualens_kernel.views.narration import StepTaken
from lualens_kernel.views.registry import Request

_REMEMBERED: Final = 5  # steps, and objects found by each


def advance(
    pictures: Pictures, move: Callable[[State], Step], count: int, request: Request
) -> None:
    watch, vm = pictures.watch, pictures.watch.vm
    watch.machine_may_change()
    watch.forget_untold()
    steps: deque[StepTaken] = deque(maxlen=_REMEMBERED)
    notable: deque[list[Value]] = deque(maxlen=_REMEMBERED)
    for _ in range(count):
        phase = vm.heap.collector.phase
        kind, subject, found = move(vm)
        users = [one for one in found if is_users(vm, one)]
        first = tuple(show(vm, one) for one in users[:_REMEMBERED])
        steps.append(
            StepTaken(kind, show(vm, subject) if subject else None, first, len(users), phase)
        )
        notable.appendleft([*filter(None, [subject]), *users[:_REMEMBERED]])
    pictures.is_stepping = True
    seen = pictures.observer("gc", request).observe(
        notable=[one for some in notable for one in some], anchored=True
    )
    pictures.draw("gc", Facts(seen, False, tuple(steps), count, "modules" in request.flags))


def visible_step(vm: State) -> Step:
    """Steps on objects that no picture shows, such as a cell's own closure, go by uncounted."""
    while True:
        step = take_step(vm)
        if step.subject is None or is_drawn(vm, step.subject):
            return step
