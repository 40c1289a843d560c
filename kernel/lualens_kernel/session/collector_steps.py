"""Advancing the collector by hand, and drawing what it did."""

from collections.abc import Callable
from typing import Final

from lualens.gc.heap import State
from lualens.gc.stepping import Step, take_step
from lualens.observe.journal import Journal
from lualens.observe.reachability import is_drawn, is_users
from lualens.observe.values import show
from lualens.scalars import Value
from lualens_kernel.session.pictures import Pictures
from lualens_kernel.views import census
from lualens_kernel.views.collector import Facts
from lualens_kernel.views.narration import Deeds, StepTaken
from lualens_kernel.views.registry import Request

_REMEMBERED: Final = 5  # steps, and objects found by each


def advance(
    pictures: Pictures, move: Callable[[State], Step], count: int, request: Request
) -> None:
    watch, vm = pictures.watch, pictures.watch.vm
    watch.machine_may_change()
    watch.forget_untold()
    for _ in range(count - _REMEMBERED):
        move(vm)
    steps: list[StepTaken] = []
    notable: list[Value] = []
    earlier: Deeds | None = Deeds.of(watch.journal)
    for _ in range(min(count, _REMEMBERED)):
        phase, journal = vm.heap.collector.phase, Journal(vm)
        vm.add_listener(journal)
        try:
            kind, subject, found = move(vm)
        finally:
            vm.remove_listener(journal)
        users = [one for one in found if is_users(vm, one)]
        first = tuple(show(vm, one) for one in users[:_REMEMBERED])
        shown = show(vm, subject) if subject else None
        steps.append(StepTaken(kind, shown, first, len(users), phase, Deeds.of(journal), earlier))
        notable[:0], earlier = [*filter(None, [subject]), *users[:_REMEMBERED]], None
    pictures.is_stepping = True
    observer = pictures.observer("gc", request)
    seen = observer.observe(notable=notable, anchored=True)
    summary = census.take(observer, seen)
    pictures.draw(
        "gc", Facts(seen, False, tuple(steps), count, "modules" in request.flags, summary)
    )


def visible_step(vm: State) -> Step:
    """Steps on objects that no picture shows, such as a cell's own closure, go by uncounted."""
    while True:
        step = take_step(vm)
        if step.subject is None or is_drawn(vm, step.subject):
            return step
