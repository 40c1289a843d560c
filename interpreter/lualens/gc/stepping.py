"""The collector slowed down to one readable unit of work at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from lualens.gc.collector import ATOMIC, FINALIZE, PAUSE, PROPAGATE, SWEEP
from lualens.vm import entry
from lualens.vm.objects import WHITE, Collectable

if TYPE_CHECKING:
    from lualens.gc.heap import State


class Step(NamedTuple):
    """What one step did. The heap's journal has what it freed, cleared and queued.

    kind      subject                       found
    start                                   the roots, now gray
    visit     the object visited            what it turned gray
    library                                 the user's objects that the library's turned gray
    atomic
    keep      the object, white again
    free      the object
    swept     (only the library was left)
    finalize  the object
    finish
    minor     (a whole minor collection)
    major     (a whole major collection)
    """

    kind: str
    subject: Collectable | None = None
    found: tuple[Collectable, ...] = ()


def take_step(vm: State) -> Step:
    """Advance by one of the user's objects. Finalizers may run, so this raises as `protect`."""
    step = entry.run_for_host(vm, lambda: _take_step(vm))
    collector = vm.heap.collector
    if collector.phase is not PAUSE:
        vm.heap.allow(collector.parameters["stepsize"])
    return step


def finish_phase(vm: State) -> list[Step]:
    """Run to the start of the next phase; returns the first steps taken."""
    collector = vm.heap.collector
    phase = collector.phase
    steps = [take_step(vm)]
    while collector.phase is phase and phase is not PAUSE:
        if len(steps) < 200:
            steps.append(take_step(vm))
        else:
            entry.run_for_host(vm, lambda: collector.advance(10_000))
    return steps


def collect(vm: State) -> None:
    entry.run_for_host(vm, vm.heap.collector.collect)


def _is_library(vm: State, one: Collectable) -> bool:
    return one.id < 1 and one is not vm.main_thread and one is not vm.globals


def _take_step(vm: State) -> Step:
    collector = vm.heap.collector
    if collector.is_generational:
        return Step("major" if collector.step() else "minor")
    phase = collector.phase
    if phase is PROPAGATE and collector.marker.gray:
        return _visit(vm)
    if phase is SWEEP:
        return _sweep(vm)
    queue = vm.heap.finalizers.queue
    subject = queue[0] if phase is FINALIZE and queue else None
    collector.advance(1)
    if phase is PAUSE:
        return Step("start", found=tuple(collector.marker.gray))
    if phase is ATOMIC:
        return Step("atomic")
    return Step("finish") if subject is None else Step("finalize", subject)


def _visit(vm: State) -> Step:
    collector = vm.heap.collector
    gray = collector.marker.gray
    # The order of the gray list is free, so the library waits until last and goes in one step.
    for place in reversed(range(len(gray))):
        if not _is_library(vm, subject := gray[place]):
            gray.append(gray.pop(place))
            waiting = len(gray) - 1
            collector.advance(1)
            return Step("visit", subject, tuple(gray[waiting:]))
    while library := [place for place, one in enumerate(gray) if _is_library(vm, one)]:
        gray.append(gray.pop(library[-1]))
        collector.advance(1)
    return Step("library", found=tuple(gray))


def _sweep(vm: State) -> Step:
    collector = vm.heap.collector
    while collector.phase is SWEEP:
        subject = collector.unswept[collector.swept_count]
        kind = "free" if subject.color == WHITE else "keep"
        collector.advance(1)
        if subject.id > 0:
            return Step(kind, subject)
    return Step("swept")
