"""Why something is alive: a shortest strong path, who else refers to it, and what would free it."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import chain, pairwise
from pathlib import PurePath
from typing import Final, TypeAlias

from msgspec.structs import replace

from lualens.gc.heap import State
from lualens.gc.marking import weakness
from lualens.gc.references import Reference, Strength, Via, all_held, holdings
from lualens.observe.baseline import newest_id
from lualens.observe.memory.families import Families, Part
from lualens.observe.memory.graph import ROOT, UNREACHED, HeapGraph
from lualens.observe.memory.piles import PileSearch
from lualens.observe.memory.subjects import DETAIL, Describer, Subject
from lualens.observe.memory.summary import Share
from lualens.observe.model import Fact, Link, Place, Shown, Snapshot
from lualens.observe.observer import Observer
from lualens.observe.reachability import is_users
from lualens.observe.reading import Reader
from lualens.observe.values import place_of
from lualens.python_gc import without_python_collector
from lualens.scalars import Value, to_text
from lualens.vm import frames
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable, Site
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

_Referrer: TypeAlias = tuple[Collectable, Reference]

_HOPS_AT_EACH_END: Final = 3
_LONGEST_WHOLE_PATH: Final = 10
_MOST_OTHERS: Final = 4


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


class Hold(StrEnum):
    """How firmly a reachable thing is held."""

    ONE = "one"  # cutting the last reference of its path frees it
    SEVERAL = "several"
    DOOMED = "doomed"  # only by an entry of a weak table that a collection will clear


class Made(Fact, frozen=True):
    """The objects of one line that are in the heap."""

    site: Place
    alive: tuple[Share, ...]  # by kind
    garbage_count: int
    retained: int  # by them all
    holder: Subject | None = None  # of the most weight
    held_count: int = 0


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
    hold: Hold | None = None  # not of a root
    retained: int = 0
    finalizers: int = 0  # among what it retains
    copies: int = 0  # of a long string: the equal ones in the heap
    made: Made | None = None  # if a line was asked about; the subject is one of its objects


class NothingMadeError(Exception):
    """No object in the heap is from that line."""


@without_python_collector()
def explain(observer: Observer, subject: Value) -> Retention:
    """Of an object or a string."""
    return _explain(observer, HeapGraph(observer.vm, observer.reachability), subject)


@without_python_collector()
def explain_line(observer: Observer, chunk: str, line: int) -> Retention:
    """Of the object that stands best for those which a line has made."""
    vm, reach = observer.vm, observer.reachability
    sites = {one.site for one in vm.heap.objects()}
    asked = _sites_at(filter(None, sites), chunk, line)
    made: list[Value] = [
        one for one in vm.heap.objects() if one.site in asked and is_users(vm, one)
    ]
    if not made:
        raise NothingMadeError
    graph, site = HeapGraph(vm, reach), place_of(made[0].site.prototype.chunk_name, line)
    alive = list(filter(None, map(graph.numbers.get, made)))
    if not alive:
        subject = next((one for one in made if one in reach.holders), made[-1])
        facts = _explain(observer, graph, subject)
        return replace(facts, made=Made(site, (), len(made), 0))
    families, freed = Families(graph), graph.freed_by(alive)
    search, is_asked = PileSearch(families, freed, {}), set(alive).__contains__
    pile = next(pile for pile in search.piles() if any(map(is_asked, pile.members)))
    held = list(filter(is_asked, pile.members))
    describer = Describer(observer, families)
    shares = (
        Share(Part.OBJECTS, len(nodes), graph.weigh(nodes), "", families.family(number))
        for number, nodes in families.sort(alive).items()
    )
    holder = describer.subject(pile.holder) if len(held) > 1 else None
    about = Made(site, tuple(shares), len(made) - len(alive), graph.weigh(freed), holder, len(held))
    subject = graph.nodes[max(held, key=search.weights.__getitem__)]
    return replace(_explain(observer, graph, subject, describer.reader), made=about)


def _sites_at(sites: Iterable[Site], chunk: str, line: int) -> set[Site]:
    """A chunk is known by the name in the pictures, or else by the end of its path."""
    on_line = {site: site.prototype.chunk_name or "" for site in sites if site.line == line}
    exact = {site for site, name in on_line.items() if place_of(name, line).chunk == chunk}
    ending = PurePath(chunk).parts
    return exact or {
        site
        for site, name in on_line.items()
        if PurePath(to_text(name[1:])).parts[-len(ending) :] == ending
    }


def _explain(
    observer: Observer, graph: HeapGraph, subject: Value, reader: Reader | None = None
) -> Retention:
    vm, reach, node = observer.vm, observer.reachability, graph.find(subject)
    if node:
        subject, reach = graph.nodes[node], graph.reach
    reader = reader or observer.reader(reach, DETAIL)
    is_string = type(subject) is str
    pairs = (
        list(pairwise(reach.path(subject))) if not is_string and subject in reach.holders else []
    )
    last = []
    if is_string and node:
        holder, reference = graph.last_reference(node)
        pairs = list(pairwise(reach.path(graph.nodes[holder])))
        last = [(graph.nodes[holder], reference)]
    length = len(pairs) + len(last)
    skipped = length - 2 * _HOPS_AT_EACH_END if length > _LONGEST_WHOLE_PATH else 0
    del pairs[_HOPS_AT_EACH_END : _HOPS_AT_EACH_END + skipped]
    steps = [(holder, reach.reference(holder, target)) for holder, target in pairs] + last
    referrers = list(_holders_of_string(graph, node) if is_string else _referrers(vm, subject))
    referrers += _unlisted_slots(vm, referrers, subject)
    others = referrers[:]
    if steps and steps[-1] in others:
        others.remove(steps[-1])
    drawn = heapq.nsmallest(
        _MOST_OTHERS, others, lambda one: (reach.is_garbage(one[0]), not reach.keeps_alive(one[1]))
    )

    def hop(holder: Collectable, reference: Reference, skipped: int = 0) -> Hop:
        link = reader.link(holder, reference)
        return Hop(reader.named(holder), link, reach.keeps_alive(reference), skipped)

    ends = (one for holder, reference in steps for one in (holder, reference.target))
    involved = [one for one in (subject, *ends, *(one for one, _ in drawn)) if type(one) is not str]
    reader.chosen = dict.fromkeys(one for one in involved if is_users(vm, one))
    is_garbage = not node if is_string else reach.is_garbage(subject)
    verdict = Verdict.UNREACHABLE if is_garbage else Verdict.REACHABLE
    if not is_string and subject in reach.kept_for_finalizers:
        verdict = Verdict.FINALIZER
    hold, freed = Hold.DOOMED if verdict is Verdict.REACHABLE and not node else None, []
    if node and node not in graph.successors[ROOT]:
        hold, freed = _hold(graph, node, referrers), graph.freed_by((node,))
    return Retention(
        Snapshot(reader.things(), reader.names, {}, (), newest_id(vm)),
        reader.named(subject),
        verdict,
        tuple(hop(*step, skipped * (n == _HOPS_AT_EACH_END)) for n, step in enumerate(steps)),
        length,
        tuple(hop(*other) for other in drawn),
        len(others),
        sum(not reach.keeps_alive(reference) for _, reference in others),
        tuple(one.id for one in involved if reach.is_garbage(one)),
        vm.globals.id,
        hold,
        graph.weigh(freed),
        graph.finalizers_among(freed),
        len(graph.copies_of(subject)) if is_string else 0,
    )


def _hold(graph: HeapGraph, node: int, referrers: list[_Referrer]) -> Hold:
    """A reference counts if its holder is reachable without the thing itself."""
    vm, holders = graph.vm, graph.mark((node,), graph.weak_values)

    def lives(one: Value) -> bool:
        return one in graph.numbers and holders[graph.numbers[one]] != UNREACHED

    def keeps(holder: Collectable, reference: Reference) -> bool:
        via, strength, label, _ = reference
        weak_keys, weak_values = weakness(holder) if type(holder) is Table else (False, False)
        if via is Via.FIELD and weak_keys and isinstance(label, Collectable) and not lives(label):
            return False
        if via is Via.KEY and weak_values and isinstance(label, Collectable):
            return strength is Strength.STRONG and label in graph.numbers
        return strength is not Strength.WEAK

    # A variable and its open upvalue are one reference.
    threads = list(filter(lives, vm.heap.threads))
    in_slots = {upvalue for thread in threads for upvalue in thread.open_upvalues}
    counted = [
        one for one, ref in referrers if lives(one) and keeps(one, ref) and one not in in_slots
    ]
    return Hold.SEVERAL if len(counted) > 1 else Hold.ONE


def _referrers(vm: State, subject: Collectable) -> Iterator[_Referrer]:
    for holder in vm.heap.objects():
        if (held := all_held(holder)) is not None and subject not in held:
            continue
        for via, strength, labels, values in holdings(vm, holder):
            if subject in values and holder is not subject and _is_told(vm, holder, via):
                for label, value in zip(labels, values, strict=True):
                    if value is subject:
                        yield holder, Reference(via, strength, label, value)


def _unlisted_slots(vm: State, referrers: list[_Referrer], subject: Value) -> list[_Referrer]:
    """A value that has a name is listed only under it, but a loop's state may have it too."""
    listed = Counter(
        holder
        for holder, reference in referrers
        if reference.via in (Via.LOCAL, Via.STACK) and holder not in (vm.main_thread, vm.thread)
    )

    def slots(thread: Value) -> int:
        values = chain(*(frame.live_values() for frame in frames.of_thread(vm, thread)))
        return sum(one is subject for one in values)

    reference = Reference(Via.STACK, Strength.STRONG, None, subject)
    return [(thread, reference) for thread, count in listed.items() if slots(thread) > count]


def _is_told(vm: State, holder: Collectable, via: Via) -> bool:
    # A temporary here is often just the argument of the call that asks.
    is_asking = via is Via.STACK and holder is vm.thread
    return not is_asking and (type(holder) is not Upvalue or is_users(vm, holder))


def _holders_of_string(graph: HeapGraph, node: int | None) -> Iterator[_Referrer]:
    """Only the reachable ones. A closure holds the strings in its code, inner functions' too."""
    if node is None:
        return
    string, code = graph.nodes[node], {node}
    unlisted = range(graph.first_unlisted, len(graph.nodes))
    prototypes = [one for one in unlisted if graph.successors[one]]
    while outer := {n for n in prototypes if not code.isdisjoint(graph.successors[n])} - code:
        code |= outer
    tables = {entry.table for entry in graph.ephemerons if entry.strong_end == node}
    for number, holder in enumerate(graph.nodes[1 : graph.first_unlisted], 1):
        if type(holder) is Closure and graph.numbers[holder.routine] in code:
            yield holder, Reference(Via.CODE, Strength.STRONG, None, string)
        elif node in graph.successors[number] or number in tables:
            for reference in graph.string_references(holder, string):
                if _is_told(graph.vm, holder, reference.via):
                    yield holder, reference
