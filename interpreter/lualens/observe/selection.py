"""Which objects a snapshot describes: all of them, a sample, or those near some given ones."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import chain, filterfalse, groupby, islice
from typing import Final

from msgspec.structs import replace

from lualens.gc.heap import State
from lualens.gc.references import Via
from lualens.observe.collector import NEAR_ROOTS
from lualens.observe.model import Captures, Family, Kind, Tally
from lualens.observe.reachability import Reachability, has_captured, is_users
from lualens.observe.reading import Reader
from lualens.observe.stacks import LiveCall, Run, read_calls
from lualens.observe.values import family_of
from lualens.scalars import Value
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import BLACK, GRAY, WHITE, Collectable, Site
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

SMALL_HEAP: Final = 250  # every object of one is described
_NEAREST: Final = 60
_OF_EACH_FAMILY: Final = 5
_FAMILIES: Final = 40
_MOST_TALLIES: Final = 300
_MOST_DESCRIBED: Final = 1500
_MOST_NEARBY: Final[dict[type, int]] = {Closure: 10, Table: 16, Thread: 4, Upvalue: 14}
_FOLLOWED: Final = {*_MOST_NEARBY, NativeClosure}
_UPVALUES_OF_ONE: Final = 6


class Census:
    """Every one of the user's objects, or those that `within` found, by family."""

    def __init__(self, reader: Reader, within: Reachability | None = None) -> None:
        self._reader = reader
        vm, reachable = reader.vm, reader.reach.holders
        is_reachable = reachable.__contains__
        if within is None:
            garbage = list(filterfalse(is_reachable, vm.heap.objects()))
            runs = [(False, _users(vm, reachable)), (True, _users(vm, garbage))]
        else:
            parts = groupby(_users(vm, within.holders), is_reachable)
            runs = [(not is_alive, list(run)) for is_alive, run in parts]
        self.objects: list[Value] = []
        by_site: dict[tuple[type, Site | None, bool], list[Value]] = defaultdict(list)
        for is_garbage, run in runs:
            self.objects += run
            # A site is slow to hash, and many objects share one.
            lists: dict[type, dict[int, list[Value]]] = defaultdict(dict)
            for one in run:
                if (alike := lists[type(one)].get(id(one.site))) is None:
                    alike = lists[type(one)][id(one.site)] = by_site[
                        type(one), one.site, is_garbage
                    ]
                alike.append(one)
        self._outside_modules = self.objects
        self._families: dict[tuple[type, bool, Hashable, str], list[Value]] = defaultdict(list)
        modules = vm.module_watcher
        inside: set[Value] = set()
        for (kind, site, is_garbage), members in by_site.items():
            line = site and (site.prototype.chunk_name, site.line, kind is Upvalue and site.name)
            if modules is None or (site and not modules.is_module_code(site.prototype.chunk_name)):
                self._families[kind, is_garbage, line, ""] += members
                continue
            for one in members:
                self._families[kind, is_garbage, line, maker := modules.maker_of(one.id)].append(
                    one
                )
                if maker:
                    inside.add(one)
        if inside:
            self._outside_modules = [one for one in self.objects if one not in inside]

    @cached_property
    def _tallied(self) -> dict[Family, list[Value]]:
        """Of very many families, those that are small and have no member described are mixed."""
        reader, groups = self._reader, list(self._families.values())
        largest = set(map(id, heapq.nlargest(_MOST_TALLIES, groups, key=len)))
        families: dict[Family, list[Value]] = defaultdict(list)
        mixed: dict[Hashable, list[Value]] = defaultdict(list)
        for (kind, is_garbage, _, module), members in self._families.items():
            if id(members) in largest or not reader.chosen.keys().isdisjoint(members):
                families[family_of(reader.vm, members[0], is_garbage)] += members
            else:
                mixed[kind, is_garbage, module] += members
        for members in mixed.values():
            first = family_of(reader.vm, members[0], members[0] not in reader.reach.holders)
            families[replace(first, site=None, variable="", is_mixed=True)] = members
        return families

    def tallies(self) -> tuple[Tally, ...]:
        return tuple(
            replace(_tally(family, members), captures=self._captures(family, members))
            for family, members in self._tallied.items()
        )

    def _captures(self, family: Family, members: list[Value]) -> tuple[Captures, ...]:
        reader = self._reader
        if family.kind is not Kind.CLOSURE or family.is_mixed:
            return ()
        is_chosen = reader.chosen.__contains__
        counts = Counter([up for one in filterfalse(is_chosen, members) for up in one.upvalues])
        by_site: dict[int, list[Upvalue]] = defaultdict(list)
        for upvalue in counts:
            by_site[id(upvalue.site)].append(upvalue)
        by_family: dict[Family, list[Upvalue]] = defaultdict(list)
        for upvalues in by_site.values():
            if own := _users(reader.vm, upvalues):
                by_family[family_of(reader.vm, own[0], reader.reach.is_garbage(own[0]))] += own
        found = []
        for held, upvalues in by_family.items():
            others = list(filterfalse(is_chosen, upvalues))
            holders = {one.id: counts[one] for one in filter(is_chosen, upvalues)}
            found.append(Captures(held, holders, len(others), _open_count(others)))
        return tuple(found)

    def anchors(self) -> tuple[dict[int, int], dict[int, tuple[Tally, ...]]]:
        """A snapshot's `anchors` and `beyond`."""
        vm, holders, chosen = self._reader.vm, self._reader.reach.holders, self._reader.chosen
        # The anchor of what each object holds. As a root, the registry stands for the library.
        own: dict[Value, int | None] = {None: None, **{one: one.id for one in chosen}}
        for one in islice(holders, NEAR_ROOTS):
            if one.id < 1 and type(one) is Table:
                own[one] = vm.registry.id
        own |= {root: root.id for root in (vm.main_thread, vm.globals)}
        below = holders | own  # A copy is filled much faster than a dictionary that has to grow.
        for one, holder in holders.items():
            if one not in own:
                below[one] = below[holder]
        anchors = {
            one.id: anchor
            for one in chosen
            if (anchor := below[holders.get(one)]) is not None and anchor != holders[one].id
        }
        of_types = (one for one in vm.type_metatables.values() if one and one in chosen)
        anchors |= {one.id: vm.registry.id for one in of_types}
        beyond: dict[int, list[Tally]] = defaultdict(list)
        for family, members in self._tallied.items():
            groups: dict[int | None, list[Value]] = defaultdict(list)
            omitted = filterfalse(chosen.__contains__, () if family.is_garbage else members)
            for anchor, run in groupby(omitted, below.__getitem__):
                groups[anchor] += run
            for anchor, group in groups.items():
                if anchor is not None:
                    beyond[anchor].append(_tally(family, group))
        return anchors, {anchor: tuple(tallies) for anchor, tallies in beyond.items()}

    def sample(self, notable: Iterable[Value]) -> list[Collectable]:
        """What is notable, near a root or typical, with enough around it to make sense.

        What required modules are made of does not crowd out the rest.
        """
        vm, own = self._reader.vm, self._outside_modules
        largest = heapq.nlargest(_FAMILIES, self._families.values(), key=len)
        closures = (one for one in chain(own, self.objects) if type(one) is Closure)
        capturing = (one for one in closures if has_captured(vm, one))
        tables: list[Value] = [one for one in own if type(one) is Table and one.meta is not None]
        weak = (one for one in tables if "__mode" in one.meta.hash)
        chosen = dict.fromkeys(
            chain(
                notable,
                self.objects[:_NEAREST],
                own if len(own) <= SMALL_HEAP else own[:_NEAREST],
                islice(capturing, _NEAREST),
                islice(weak, _OF_EACH_FAMILY),
                *(members[:_OF_EACH_FAMILY] for members in largest),
            )
        )
        for _ in range(3):
            for one in list(chosen):
                if len(chosen) < _MOST_DESCRIBED:
                    chosen.update(dict.fromkeys(self._neighbours(one)))
        # So an upvalue that is not described has no holder that is.
        captured = {up for one in chosen if type(one) is Closure for up in one.upvalues}
        return list(filter(captured.union(chosen).__contains__, self.objects))

    def _neighbours(self, one: Value) -> list[Value]:
        reader = self._reader
        is_capture = type(one) in (Closure, Upvalue)
        held = [found.target for found in reader.references(one)[0]] if is_capture else []
        if type(one) is Upvalue:
            return [*held, *reader.closures_with.get(one, ())[:4]]
        return [*held, reader.reach.holders.get(one)]


def _users(vm: State, objects: Iterable[Value]) -> list[Value]:
    """Only what has no line of its own can be the library's or a cell's."""
    return [one for one in objects if (one.site is not None and one.site.line) or is_users(vm, one)]


def _open_count(upvalues: list[Upvalue]) -> int:
    return [one.closed_by for one in upvalues].count(None)


def _tally(family: Family, members: list[Value]) -> Tally:
    colors = [one.color for one in members]
    by_color = colors.count(WHITE), colors.count(GRAY), colors.count(BLACK)
    opened = _open_count(members) if family.kind is Kind.UPVALUE else 0
    return Tally(family, len(members), sum([one.size for one in members]), by_color, opened)


class Neighbourhood:
    """One picture's worth of a running machine, found in time that does not grow with the heap.

    It starts from the subjects and the running thread, innermost frame first, and stops when the
    picture is full. What earlier cells left is passed over unless the run has to do with it.
    """

    def __init__(self, reader: Reader, subjects: Iterable[Value], run: Run) -> None:
        self._reader = reader
        self._run = run
        self._counts: Counter[type] = Counter()
        self._found: dict[Value, None] = {}
        self._waiting: deque[Value] = deque()
        self.calls: dict[Thread, list[LiveCall]] = {}
        self.is_complete = True
        vm = reader.vm
        for start in (vm.main_thread, vm.thread, *subjects):
            self._add(start)
        self._waiting.append(vm.globals)
        while self._waiting:
            self._follow(self._waiting.popleft())
        self.objects = [one for one in self._found if type(one) is not Thread]

    def _add(self, value: Value, holder: Value = None) -> None:
        reader, kind = self._reader, type(value)
        if kind not in _FOLLOWED or not (is_users(reader.vm, value) or kind is Thread):
            return
        if holder in reader.reach.holders:  # on a large heap, this may be the only path known
            reader.reach.holders.setdefault(value, holder)
        if kind is NativeClosure:  # `coroutine.wrap` keeps its coroutine here
            for held in value.upvalues:
                self._add(held if type(held) is Thread else None, value)
        if kind not in _MOST_NEARBY or value in self._found:
            return
        if self._counts[kind] == _MOST_NEARBY[kind]:
            self.is_complete = False
            return
        self._counts[kind] += 1
        self._found[value] = None
        if kind is Closure:  # at once, so that the closures that matter most have their upvalues
            for upvalue in value.upvalues[: _UPVALUES_OF_ONE + 1]:
                self._add(upvalue, value)
        else:
            self._waiting.append(value)

    def _follow(self, holder: Value) -> None:
        reader = self._reader
        if type(holder) is Thread:
            self._add(holder.body)
            self.calls[holder] = read_calls(reader, holder, self._run)
            for call in reversed(self.calls[holder]):
                for value in call.values():
                    self._add(value)
                for number, upvalue in list(call.upvalues.items())[-_UPVALUES_OF_ONE:]:
                    self._add(None if call.registers[number].is_idle else upvalue)
            return
        if type(holder) is not Upvalue:
            for reference in reader.references(holder)[0]:
                self._add(reference.label if reference.via is Via.FIELD else None)
                self._add(reference.target, holder if reader.reach.keeps_alive(reference) else None)
            return
        self._add(holder.value, holder)
        if not holder.closed_by and id(holder.store) not in reader.bases:
            threads = reader.vm.heap.threads
            self._add(next((one for one in threads if holder in one.open_upvalues), None))
