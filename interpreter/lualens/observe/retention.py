"""Why an object is alive: a shortest strong path to it, and whoever else refers to it."""

import heapq
from collections.abc import Iterator
from enum import StrEnum
from itertools import pairwise
from typing import Final

from lualens.gc.references import Reference, Via, holdings
from lualens.observe.baseline import newest_id
from lualens.observe.model import Fact, Link, Shown, Snapshot
from lualens.observe.observer import Observer
from lualens.observe.reachability import Reachability, is_users
from lualens.observe.reading import Detail, Reader
from lualens.python_gc import without_python_collector
from lualens.vm.objects import Collectable
from lualens.vm.upvalues import Upvalue

_HOPS_AT_EACH_END: Final = 3
_LONGEST_WHOLE_PATH: Final = 10
_MOST_OTHERS: Final = 4
_DETAIL: Final = Detail(whole_table=0, first_entries=3, first_held=0, leading=0)


class Verdict(StrEnum):
    REACHABLE = "reachable"
    FINALIZER = "finalizer"  # only the queue for `__gc` reaches it
    UNREACHABLE = "unreachable"


class Hop(Fact, frozen=True):
    """One reference."""

    holder: Shown
    link: Link
    keeps_alive: bool  # it is strong, or an ephemeron whose key lives
    skipped: int = 0  # references left out before this one


class Retention(Fact, frozen=True):
    snapshot: Snapshot  # bounded to the objects of these hops
    subject: Shown
    verdict: Verdict
    path: tuple[Hop, ...]
    length: int
    others: tuple[Hop, ...]  # the first of the other references to it
    other_count: int
    weak_count: int  # how many of those could not keep it alive
    garbage: tuple[int, ...]  # the unreachable objects, a cell's own closure and `_ENV` included
    globals_id: int


@without_python_collector()
def explain(observer: Observer, subject: Collectable) -> Retention:
    vm = observer.vm
    reader = observer.reader(reach := Reachability(vm), _DETAIL)
    path = reach.path(subject) if subject in reach.holders else [subject]
    pairs = list(pairwise(path))
    skipped = len(pairs) - 2 * _HOPS_AT_EACH_END if len(pairs) > _LONGEST_WHOLE_PATH else 0
    del pairs[_HOPS_AT_EACH_END : _HOPS_AT_EACH_END + skipped]
    steps = [(holder, reach.reference(holder, target)) for holder, target in pairs]
    others = [found for found in _referrers(reader, subject) if found not in steps[-1:]]
    drawn = heapq.nsmallest(
        _MOST_OTHERS, others, lambda one: (reach.is_garbage(one[0]), not reach.keeps_alive(one[1]))
    )

    def hop(holder: Collectable, reference: Reference, skipped: int = 0) -> Hop:
        link = reader.link(holder, reference)
        return Hop(reader.named(holder), link, reach.keeps_alive(reference), skipped)

    involved = [subject, *(one for pair in pairs for one in pair), *(one for one, _ in drawn)]
    reader.chosen = dict.fromkeys(one for one in involved if is_users(vm, one))
    verdict = Verdict.UNREACHABLE if reach.is_garbage(subject) else Verdict.REACHABLE
    return Retention(
        Snapshot(reader.things(), reader.names, {}, (), newest_id(vm)),
        reader.named(subject),
        Verdict.FINALIZER if subject in reach.kept_for_finalizers else verdict,
        tuple(hop(*step, skipped * (n == _HOPS_AT_EACH_END)) for n, step in enumerate(steps)),
        len(path) - 1,
        tuple(hop(*other) for other in drawn),
        len(others),
        sum(not reach.keeps_alive(reference) for _, reference in others),
        tuple(one.id for one in involved if reach.is_garbage(one)),
        vm.globals.id,
    )


def _referrers(reader: Reader, subject: Collectable) -> Iterator[tuple[Collectable, Reference]]:
    vm = reader.vm
    for holder in vm.heap.objects():
        for via, strength, labels, values in holdings(vm, holder):
            if subject not in values or holder is subject:
                continue
            # A temporary here is often just the argument of the call that asks.
            is_asking = via is Via.STACK and holder is vm.thread
            if not is_asking and (type(holder) is not Upvalue or is_users(vm, holder)):
                for label, value in zip(labels, values, strict=True):
                    if value is subject:
                        yield holder, Reference(via, strength, label, value)
