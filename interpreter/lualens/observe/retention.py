"""Why an object is alive: a shortest strong path to it, and whoever else refers to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.gc.references import Reference, references
from lualens.observe.baseline import Baseline
from lualens.observe.describing import Describer
from lualens.observe.naming import variable_name
from lualens.observe.snapshot import Shown, Thing
from lualens.observe.survey import Survey, is_users
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State

_HOPS_AT_EACH_END: Final = 3
_LONGEST_WHOLE_PATH: Final = 10
_MOST_OTHERS: Final = 4
_MOST_COUNTED: Final = 1000
_SMALL_TABLE: Final = 500


class Hop(NamedTuple):
    """One reference. `via` is as in `gc.references`, or "global"."""

    holder: Shown
    via: str
    label: str
    target: Shown
    strength: str = (
        "strong"  # or "weak", "ephemeron", or "dead key": an ephemeron that holds nothing
    )
    key_id: int | None = None  # when a field's key is an object
    skipped: int = 0  # references left out before this one


class Retention(NamedTuple):
    subject: Shown
    verdict: str  # "reachable", "finalizer" (only the queue for `__gc` reaches it) or "unreachable"
    path: tuple[Hop, ...]
    length: int
    others: tuple[Hop, ...]  # the first of the other references to it
    other_count: int
    is_count_exact: bool
    weak_count: int  # how many of those could not keep it alive
    things: Mapping[int, Thing]  # the user's objects among all these
    garbage: frozenset[int]  # the unreachable ones, a cell's own closure and `_ENV` included


def find_object(vm: State, object_id: int) -> Collectable | None:
    return next((one for one in vm.heap.newest_first() if one.id == object_id), None)


def explain(vm: State, subject: Collectable, since: Baseline | None = None) -> Retention:
    with without_python_collector():
        survey = Survey(vm)
        path = survey.path(subject) if subject in survey.holders else [subject]
        pairs = list(pairwise(path))
        skipped = len(pairs) - 2 * _HOPS_AT_EACH_END if len(pairs) > _LONGEST_WHOLE_PATH else 0
        del pairs[_HOPS_AT_EACH_END : _HOPS_AT_EACH_END + skipped]
        steps = [(holder, survey.reference(holder, target)) for holder, target in pairs]
        others, is_exact = _others(vm, survey, subject, steps[-1:])
        others.sort(key=lambda one: (one[0] not in survey.holders, not survey.keeps_alive(one[1])))

        involved = [subject, *(one for pair in pairs for one in pair)]
        involved += [holder for holder, _ in others[:_MOST_OTHERS]]
        describer = Describer(vm, survey, since)
        hops = [_hop(describer, holder, reference) for holder, reference in steps if reference]
        if skipped:
            hops[_HOPS_AT_EACH_END] = hops[_HOPS_AT_EACH_END]._replace(skipped=skipped)
        things = {
            one.id: describer.thing(one) for one in dict.fromkeys(involved) if is_users(vm, one)
        }
        verdict = "reachable" if subject in survey.holders else "unreachable"
        return Retention(
            describer.named(subject),
            "finalizer" if subject in survey.kept_for_finalizers else verdict,
            tuple(hops),
            len(path) - 1,
            tuple(_hop(describer, *other) for other in others[:_MOST_OTHERS]),
            len(others),
            is_exact,
            sum(not survey.keeps_alive(reference) for _, reference in others),
            MappingProxyType(things),
            frozenset(one.id for one in involved if one not in survey.holders),
        )


def _others(
    vm: State, survey: Survey, subject: Collectable, known: Sequence[object]
) -> tuple[list[tuple[Collectable, Reference]], bool]:
    """The references to it, and whether they are all: many strong ones end the search."""
    others, strong = [], 0
    for found in _referrers(vm, survey, subject):
        if found not in known:
            others.append(found)
            strong += found[0] in survey.holders and survey.keeps_alive(found[1])
            if strong == _MOST_COUNTED:
                return others, False
    return others, True


def _referrers(
    vm: State, survey: Survey, subject: Collectable
) -> Iterator[tuple[Collectable, Reference]]:
    holder: Value
    for holder in vm.heap.objects():
        if holder is subject:
            continue
        if type(holder) is Table:
            entries = holder.hash
            if not (
                subject in holder.array
                or subject in entries
                or subject in entries.values()
                or subject is holder.meta
            ):
                continue
            if holder.array_size + len(entries) > _SMALL_TABLE:
                if (reference := survey.reference(holder, subject)) is not None:
                    yield holder, reference
                continue
        elif type(holder) is Closure:
            if subject not in holder.upvalues:
                continue
        elif type(holder) is Upvalue and (holder.value is not subject or not is_users(vm, holder)):
            continue
        # A temporary here is often just the argument of the call that asks.
        yield from (
            (holder, reference)
            for reference in references(vm, holder)
            if reference.target is subject
            and not (reference.via == "stack" and holder is vm.thread)
        )


def _hop(describer: Describer, holder: Collectable, reference: Reference) -> Hop:
    target, via, key, strength = reference
    label = ""
    if via == "field":
        label = describer.namer.key_text(key)
        via = "global" if holder is describer.vm.globals else via
    elif via == "local" or (via == "upvalue" and type(holder) is Closure):
        label = variable_name(key)
    if strength == "ephemeron" and not describer.survey.keeps_alive(reference):
        strength = "dead key"
    key_id = key.id if via == "field" and isinstance(key, Collectable) else None
    return Hop(describer.named(holder), via, label, describer.named(target), strength, key_id)
