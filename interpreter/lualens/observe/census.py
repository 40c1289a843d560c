"""Counting the user's objects by family, and choosing the ones that a snapshot describes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Final

from lualens.observe.naming import KINDS, site_text, variable_name
from lualens.observe.snapshot import Family, Tally
from lualens.observe.survey import Survey, is_users
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.objects import BLACK, GRAY, WHITE, Collectable, Site
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State

SMALL_HEAP: Final = 250  # every object of one is described
_NEAREST: Final = 60
_OF_EACH_FAMILY: Final = 5
_FAMILIES: Final = 40
_MOST_DESCRIBED: Final = 1500


def family_of(kind: type, site: Site | None, is_garbage: bool) -> Family:
    variable = variable_name(site.name) if site is not None and kind is Upvalue else ""
    return Family(KINDS[kind], site_text(site), variable, is_garbage)


class Census:
    def __init__(self, vm: State, survey: Survey, within: Survey | None = None) -> None:
        """Of the whole heap, or only of what `within` found."""
        self._vm = vm
        self._reachable = reachable = survey.holders
        garbage = (one for one in vm.heap.objects() if one not in reachable)
        # Only what has no line of its own can be the library's or a cell's.
        self.objects: list[Value] = [
            one
            for one in (chain(reachable, garbage) if within is None else within.holders)
            if (one.site is not None and one.site.line) or is_users(vm, one)
        ]
        by_site: dict[tuple[type, Site | None, bool], list[Value]] = defaultdict(list)
        for one in self.objects:
            by_site[type(one), one.site, one not in reachable].append(one)
        self.families: dict[Family, list[Value]] = defaultdict(list)
        for key, members in by_site.items():
            self.families[family_of(*key)] += members
        self.closures_with: dict[Value, list[Closure]] = defaultdict(list)
        for one in reachable:
            if type(one) is Closure and one.routine.prototype.cell is None:
                for upvalue in one.upvalues:
                    self.closures_with[upvalue].append(one)

    def tallies(self) -> dict[Family, Tally]:
        tallies = {}
        for family, members in self.families.items():
            colors = list(map(attrgetter("color"), members))
            is_upvalue = family.kind == "upvalue"
            tallies[family] = Tally(
                len(members),
                sum(map(attrgetter("size"), members)),
                (colors.count(WHITE), colors.count(GRAY), colors.count(BLACK)),
                list(map(attrgetter("closed_by"), members)).count(None) if is_upvalue else 0,
            )
        return tallies

    def choose(self, notable: Iterable[Value]) -> list[Collectable]:
        """What is notable, near a root or typical, with enough around it to make sense."""
        if len(self.objects) <= SMALL_HEAP:
            return self.objects
        largest = sorted(self.families.values(), key=len, reverse=True)[:_FAMILIES]
        closures = (one for one in self.objects if type(one) is Closure)
        capturing = (one for one in closures if any(is_users(self._vm, u) for u in one.upvalues))
        weak = (
            one
            for one in self.objects
            if type(one) is Table and one.meta is not None and "__mode" in one.meta.hash
        )
        chosen = dict.fromkeys(
            chain(
                notable,
                self.objects[:_NEAREST],
                islice(capturing, _NEAREST),
                islice(weak, _OF_EACH_FAMILY),
                *(members[:_OF_EACH_FAMILY] for members in largest),
            )
        )
        for _ in range(3):
            for one in list(chosen):
                if len(chosen) < _MOST_DESCRIBED:
                    chosen.update(dict.fromkeys(self._neighbours(one)))
        return [one for one in self.objects if one in chosen]

    def _neighbours(self, one: Value) -> list[Value]:
        if type(one) is Closure:
            return [*one.upvalues, self._reachable.get(one)]
        if type(one) is Upvalue:
            value = one.value if isinstance(one.value, Collectable) else None
            return [value, *self.closures_with.get(one, ())[:4]]
        return [self._reachable.get(one)]
