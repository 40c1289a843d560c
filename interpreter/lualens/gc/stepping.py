"""The collector slowed down to one readable unit of work at a time."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from lualens.gc.collector import ATOMIC, FINALIZE, PAUSE, PROPAGATE, SWEEP
from lualens.vm import entry
from lualens.vm.objects import GRAY, WHITE, Collectable

if TYPE_CHECKING:
    from lualens.gc.heap import State


class StepKind(StrEnum):
    """What a step did, with its subject, and what it found."""

    START = "start"  # found: the roots, now gray
    VISIT = "visit"  # the object, now black; found: what it turned gray
    DEFER = "defer"  # likewise, but the object stays gray until the atomic phase
    LIBRARY = "library"  # found: the user's objects that the library's turned gray
    ATOMIC = "atomic"
    KEEP = "keep"  # the object, white again
    FREE = "free"  # the object
    SWEPT = "swept"  # only the library was left
    FINALIZE = "finalize"  # the object
    FINISH = "finish"
    MINOR = "minor"  # a whole collection
    MAJOR = "major"
    PHASE = "phase"  # the rest of one
    CYCLE = "cycle"  # a whole one, from the start


class Step(NamedTuple):
    """Listeners are told what it freed, cleared and queued."""

    kind: StepKind
    subject: Collectable | None = None
    found: tuple[Collectable, ...] = ()


def take_step(vm: State) -> Step:
    """Advance by one of the user's objects. Finalizers may run, so this raises as `protect`."""
    step = entry.run_for_host(vm, lambda: _take_step(vm))
    collector = vm.heap.collector
    if collector.phase is not PAUSE:
        vm.heap.allow(collector.parameters["stepsize"])
    return _announced(vm, step)


def _announced(vm: State, step: Step) -> Step:
    for listener in vm.followers:
        listener.collector_stepped(*step)
    return step


def finish_phase(vm: State) -> Step:
    """Run to the start of the next phase."""
    collector = vm.heap.collector
    phase = collector.phase
    first = take_step(vm)
    if phase is PAUSE or phase is ATOMIC:  # these are one step long
        return first
    while collector.phase is phase:
        if vm.followers:
            take_step(vm)
        else:
            entry.run_for_host(vm, lambda: collector.advance(10_000))
    return Step(StepKind.PHASE)


def collect(vm: State) -> Step:
    """While someone follows, an incremental cycle goes object by object."""
    collector = vm.heap.collector
    if not vm.followers or collector.is_generational:
        entry.run_for_host(vm, collector.collect)
        return _announced(vm, Step(StepKind.CYCLE))
    entry.run_for_host(vm, collector.abandon_cycle)
    take_step(vm)
    while collector.phase is not PAUSE:
        take_step(vm)
    return Step(StepKind.CYCLE)


def _is_library(vm: State, one: Collectable) -> bool:
    return one.id < 1 and one is not vm.main_thread and one is not vm.globals


def _take_step(vm: State) -> Step:
    collector = vm.heap.collector
    if collector.is_generational:
        return Step(StepKind.MAJOR if collector.step() else StepKind.MINOR)
    phase = collector.phase
    if phase is PROPAGATE and collector.marker.gray:
        return _visit(vm)
    if phase is SWEEP:
        return _sweep(vm)
    queue = vm.heap.finalizers.queue
    subject = queue[0] if phase is FINALIZE and queue else None
    collector.advance(1)
    if phase is PAUSE:
        return Step(StepKind.START, found=tuple(collector.marker.gray))
    if phase is ATOMIC:
        return Step(StepKind.ATOMIC)
    return Step(StepKind.FINISH) if subject is None else Step(StepKind.FINALIZE, subject)


def _visit(vm: State) -> Step:
    collector = vm.heap.collector
    gray = collector.marker.gray
    # The order of the gray list is free, so the library waits until last and goes in one step.
    for place in reversed(range(len(gray))):
        if not _is_library(vm, subject := gray[place]):
            gray.append(gray.pop(place))
            waiting = len(gray) - 1
            collector.advance(1)
            return Step(
                StepKind.DEFER if subject.color == GRAY else StepKind.VISIT,
                subject,
                tuple(gray[waiting:]),
            )
    while library := [place for place, one in enumerate(gray) if _is_library(vm, one)]:
        gray.append(gray.pop(library[-1]))
        collector.advance(1)
    return Step(StepKind.LIBRARY, found=tuple(gray))


def _sweep(vm: State) -> Step:
    collector = vm.heap.collector
    while collector.phase is SWEEP:
        subject = collector.unswept[collector.swept_count]
        kind = StepKind.FREE if subject.color == WHITE else StepKind.KEEP
        collector.advance(1)
        if subject.id > 0:
            return Step(kind, subject)
    return Step(StepKind.SWEPT)
