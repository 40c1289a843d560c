"""One live object as a `Thing`. Fields are read raw, so no metamethod runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, count, islice
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from lualens.compiler.bytecode import Prototype
from lualens.gc.marking import weakness
from lualens.gc.references import references
from lualens.observe import naming
from lualens.observe.baseline import Baseline, differs
from lualens.observe.census import family_of
from lualens.observe.snapshot import Capture, Family, Link, Shown, Source, Thing
from lualens.observe.survey import Survey, is_users
from lualens.scalars import Value, to_text
from lualens.syntax import scan
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import COLOR_NAMES, WHITE, Collectable, Site, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.gc.heap import State

MOST_LINKS: Final = 48
_FIRST_ENTRIES: Final = 12
_MOST_HOLDERS: Final = 8
_WEAKNESS: Final = {
    (False, False): "",
    (True, False): "weak keys",
    (False, True): "weak values",
    (True, True): "weak keys and values",
}
_excerpts: WeakKeyDictionary[Prototype, str] = WeakKeyDictionary()


def excerpt(prototype: Prototype) -> str:
    """The start of a function's source, on one line and without its comments."""
    if prototype not in _excerpts:
        start, end = prototype.span
        text = (prototype.chunk_text or "")[start : min(end, start + 600)]
        line, last_end = "", 0
        for piece in scan(text):
            if piece.kind != "comment" and len(line) < 120:
                line += " " * (piece.start > last_end) + text[piece.start : piece.end]
                last_end = piece.end
        _excerpts[prototype] = naming.shorten(" ".join(to_text(line).split()), 120)
    return _excerpts[prototype]


class Describer:
    def __init__(
        self,
        vm: State,
        survey: Survey,
        baseline: Baseline | None = None,
        chosen: Sequence[Collectable] = (),
        closures_with: Mapping[Value, list[Closure]] | None = None,
        longest_string: int = naming.LONGEST_STRING,
    ) -> None:
        self.vm = vm
        self.survey = survey
        self.baseline = baseline
        self.namer = naming.Namer(vm, survey, longest_string)
        self.chosen: set[Value] = set(chosen)
        self._closures_with = closures_with or {}
        self._families: dict[tuple[type, Site | None, bool], Family] = {}
        self._sources: dict[Prototype, Source] = {}
        self._sites: Counter[str] = Counter()
        for one in sorted((one for one in chosen if type(one) is Closure), key=lambda one: one.id):
            self._source(one.prototype)

    def shown(self, value: Value) -> Shown:
        if not isinstance(value, Collectable):
            return Shown(self.namer.text(value))
        if is_users(self.vm, value):
            return Shown(self.namer.text(value), value.id, self._family(value))
        if type(value) is Upvalue:
            return Shown("_G", value.id)
        if type(value) is Closure:
            return Shown("main chunk", value.id)
        return Shown(self.namer.text(value) if value.id < 1 else "lualens module", value.id)

    def named(self, value: Value) -> Shown:
        """With its name in place of its kind, if it has or had one."""
        shown = self.shown(value)
        if type(value) in (Upvalue, Closure) and shown.family is None:
            kind = "_ENV" if type(value) is Upvalue else shown.text
            return shown._replace(text=f"{kind} #{value.id}")
        name = shown.family and (self.namer.name(value) or self.former_name(value.id))
        return shown._replace(text=f"{name} #{value.id}") if name else shown

    def former_name(self, object_id: int) -> str:
        if self.baseline is None:
            return ""
        if object_id in self.baseline.names:
            return naming.variable_name(self.baseline.names[object_id])
        return self.baseline.earlier_names.get(object_id, "")

    def old_color(self, one: Collectable) -> str | None:
        old = None if self.baseline is None else self.baseline.colors.get(one)
        return None if old is None or old == one.color else COLOR_NAMES[old]

    def thing(self, one: Collectable) -> Thing:
        name = self.namer.name(one)
        holder = self.survey.holders.get(one)
        links, link_count = self._links(one)
        finalization, order = self._finalization(one)
        return Thing(
            one.id,
            self._family(one),
            naming.noun(one),
            name,
            "" if name else self.former_name(one.id),
            None if holder is None else self.shown(holder),
            COLOR_NAMES[one.color],
            self.old_color(one),
            self._age(one),
            one.size,
            self.baseline is not None and one.id > self.baseline.last_id,
            one in self.survey.kept_for_finalizers,
            links,
            link_count,
            _WEAKNESS[weakness(one)] if type(one) is Table else "",
            finalization,
            order,
            _status(one),
            self._source(one.prototype) if type(one) is Closure else None,
            self._capture(one) if type(one) is Upvalue else None,
        )

    def _family(self, one: Collectable) -> Family:
        key = type(one), one.site, one not in self.survey.holders
        if key not in self._families:
            self._families[key] = family_of(*key)
        return self._families[key]

    def _source(self, prototype: Prototype) -> Source:
        if prototype not in self._sources:
            site = naming.position_text(prototype.chunk_name, prototype.line_defined)
            self._sites[site] += 1
            key = site if self._sites[site] == 1 else f"{site}/{self._sites[site]}"
            name = naming.variable_name(prototype.name) if prototype.name else ""
            self._sources[prototype] = Source(key, site, name, excerpt(prototype))
        return self._sources[prototype]

    def _capture(self, upvalue: Upvalue) -> Capture:
        before = self.baseline.upvalues.get(upvalue) if self.baseline else None
        just_closed = before is not None and before[0] is None and upvalue.closed_by is not None
        holders = self._closures_with.get(upvalue, ())
        first = tuple(closure.id for closure in holders[:_MOST_HOLDERS])
        return Capture(upvalue.closed_by, just_closed, first, len(holders))

    # What an object holds.

    def _links(self, one: Collectable) -> tuple[tuple[Link, ...], int]:
        links: list[Link] = []
        more = 0
        if type(one) is Table:
            links = list(self._fields(one))
            more = naming.entry_count(one) - sum(link.value.text != "nil" for link in links)
        elif type(one) is Closure:
            before = self.baseline.closures.get(one) if self.baseline else None
            for place, upvalue in enumerate(one.upvalues):
                old = before[place] if before and place < len(before) else upvalue
                name = naming.variable_name(one.prototype.upvalues[place].name)
                was = None if old is upvalue else f"#{old.id}"
                links.append(Link("upvalue", name, self.shown(upvalue), was=was))
        elif type(one) is Upvalue:
            watched = self.baseline is not None and one in self.baseline.upvalues
            old = self.baseline.upvalues[one][1] if self.baseline and watched else one.value
            links.append(Link("value", "", self.shown(one.value), was=self._was(old, one.value)))
        elif type(one) is not Userdata:
            return self.held_by(one)
        if isinstance(one, Table | Userdata) and one.meta is not None:
            links.append(Link("metatable", "metatable", self.shown(one.meta)))
        return tuple(links), len(links) + more

    def _was(self, old: Value, new: Value) -> str | None:
        return self.shown(old).text if differs(old, new) else None

    def held_by(self, holder: Collectable) -> tuple[tuple[Link, ...], int]:
        """The user's objects that a thread or a native function holds, and how many they are."""
        held = [one for one in references(self.vm, holder) if is_users(self.vm, one.target)]
        links = (
            Link(via, naming.variable_name(label) if via == "local" else "", self.shown(target))
            for place, (target, via, label, _) in enumerate(held)
            if place < _FIRST_ENTRIES or target in self.chosen
        )
        return tuple(islice(links, 8 * MOST_LINKS)), len(held)

    def entries(self, table: Table) -> Iterator[tuple[Value, Value]]:
        """All of a small table; of a large one the first, and those that lead to the chosen."""
        if table.array_size + len(table.hash) <= 3 * MOST_LINKS:
            return table.items()
        is_chosen, array, others = self.chosen.__contains__, table.array, table.hash
        leading = chain(
            compress(enumerate(array), map(is_chosen, array)),
            compress(others.items(), map(is_chosen, others.values())),
            compress(others.items(), map(is_chosen, others)),
        )
        first = islice(table.items(), _FIRST_ENTRIES)
        live = (entry for entry in leading if entry[1] is not None)
        return iter(dict(chain(first, islice(live, 8 * MOST_LINKS))).items())

    def field(self, table: Table, key: Value, value: Value) -> Link:
        weak_keys, weak_values = weakness(table)
        key_is_object = type(key) in OBJECT_TYPES
        strength = (
            "weak" if weak_values else "ephemeron" if weak_keys and key_is_object else "strong"
        )
        was = None
        if self.baseline is not None and table in self.baseline.tables:
            was = self._was(self.baseline.old_field(table, key), value)
        shown_key = self.shown(key) if key_is_object else None
        return Link("field", self.namer.key_text(key), self.shown(value), strength, shown_key, was)

    def _fields(self, table: Table) -> Iterator[Link]:
        for key, value in self.entries(table):
            yield self.field(table, key, value)
        if self.baseline is not None and table in self.baseline.tables:
            array, entries = self.baseline.tables[table]
            for key, old in (*enumerate(array), *entries.items()):
                if old is not None and table.get(key) is None:
                    yield self.field(table, key, None)._replace(key=None, strength="strong")

    # What the collector knows of it.

    def _finalization(self, one: Collectable) -> tuple[str, int]:
        finalizers = self.vm.heap.finalizers
        has_gc = isinstance(one, Table | Userdata) and self.vm.metafield(one, "__gc") is not None
        if one in self._queued:
            return "queued", self._queued[one]
        if one is finalizers.current:
            return "running", 0
        if one in finalizers.marked:
            return ("marked" if has_gc else "disarmed"), self._marked[one]
        if one in finalizers.finalized and has_gc:
            return ("resurrected" if one in self.survey.holders else "finalized"), 0
        # Once an object is found dead, the collector forgets that it was finalized.
        is_condemned = one.color == WHITE and one not in self.survey.holders and self._is_sweeping
        return ("late" if has_gc and not is_condemned else ""), 0

    @property
    def _is_sweeping(self) -> bool:
        return bool(self.vm.heap.collector.unswept)

    @cached_property
    def _queued(self) -> dict[Collectable, int]:
        return dict(zip(self.vm.heap.finalizers.queue, count(1)))

    @cached_property
    def _marked(self) -> dict[Collectable, int]:
        return dict(zip((one for one in self.vm.heap.finalizers.marked if one.id > 0), count(1)))

    def _age(self, one: Collectable) -> str:
        return self._ages.get(one, "old") if self.vm.heap.collector.is_generational else ""

    @cached_property
    def _ages(self) -> dict[Collectable, str]:
        heap = self.vm.heap
        return {
            **dict.fromkeys(heap.young, "young"),
            **dict.fromkeys(heap.survivors, "survivor"),
            **dict.fromkeys((*heap.collector.touched, *heap.collector.touched_earlier), "touched"),
        }


def _status(one: Collectable) -> str:
    if type(one) is Thread:
        return one.status
    if type(one) is NativeClosure:
        return one.name
    if type(one) is Userdata and hasattr(one.payload, "is_open"):
        return "open" if one.payload.is_open else "closed"
    return ""
