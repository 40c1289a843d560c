"""Live objects as `Thing`s. Everything is read raw, so no metamethod runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, compress, count, islice
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

from lualens.compiler.bytecode import Prototype
from lualens.gc.heap import State
from lualens.gc.marking import weakness
from lualens.gc.references import Holding, Reference, Strength, Via
from lualens.observe import internals
from lualens.observe.model import (
    COLORS,
    Age,
    Finalization,
    Holder,
    Link,
    Name,
    Shown,
    Source,
    Thing,
)
from lualens.observe.names import Namer
from lualens.observe.reachability import COLLECTABLE, Reachability, is_users
from lualens.observe.values import (
    LONGEST_STRING,
    entry_count,
    place_of,
    shorten,
    show,
    variable_name,
)
from lualens.scalars import Value, to_text
from lualens.syntax import scan
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.objects import WHITE, Collectable, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_MOST_HOLDERS: Final = 8
_excerpts: WeakKeyDictionary[Prototype, str] = WeakKeyDictionary()


class Detail(NamedTuple):
    """How much a snapshot tells of anything large."""

    whole_table: int = 144  # slots. Of a larger holder:
    first_entries: int = 12  # if it is one of the user's tables,
    first_held: int = 48  # or else of the user's objects in it,
    leading: int = 400  # and the links to chosen objects
    outer_calls: int = 12
    inner_calls: int = 12
    slots: int = 255  # of one call
    open_list: int | None = None
    string: int = LONGEST_STRING


def _excerpt(prototype: Prototype) -> str:
    """The start of a function's source, on one line and without its comments."""
    if prototype not in _excerpts:
        start, end = prototype.span
        text = (prototype.chunk_text or "")[start : min(end, start + 600)]
        line, last_end = "", 0
        for piece in scan(text):
            if piece.kind != "comment" and len(line) < 120:
                line += " " * (piece.start > last_end) + text[piece.start : piece.end]
                last_end = piece.end
        _excerpts[prototype] = shorten(" ".join(to_text(line).split()), 120)
    return _excerpts[prototype]


class Reader:
    """Describes the parts of one snapshot, and gathers the names that they need."""

    def __init__(
        self,
        vm: State,
        reach: Reachability,
        detail: Detail,
        former: Mapping[int, Name],
        has_internals: bool = False,
    ) -> None:
        self.vm = vm
        self.reach = reach
        self.detail = detail
        self.has_internals = has_internals
        self.chosen: dict[Value, None] = {}  # the objects to describe
        self.keys: dict[Value, list[Value]] = {}  # of large tables: the fields not to miss
        self.bases: dict[int, int] = {}  # the first slot of each frame read, by its list's id
        self.names: dict[int, Name] = {}
        self._former = former
        self.namer = Namer(vm, reach)
        self._shown: dict[Value, Shown] = {}
        self._sources: dict[Prototype, Source] = {}
        self._sites: Counter[object] = Counter()
        self._links: dict[Value, tuple[Link, ...]] = {}  # of closures and upvalues

    def reuse(self, earlier: "Reader", touched: Collection[Value]) -> None:
        """Most of a trace's step is as in the one before. Of its objects, these have changed."""
        is_garbage = self.reach.is_garbage
        for one in earlier.chosen:
            if not (is_garbage(one) or earlier.reach.is_garbage(one)):
                self._shown[one] = earlier._shown[one]
                if one in earlier._links and one not in touched:
                    self._links[one] = earlier._links[one]

    def shown(self, value: Value) -> Shown:
        if not hasattr(value, "id"):
            return show(self.vm, value, longest=self.detail.string)
        if (shown := self._shown.get(value)) is None:
            shown = self._shown[value] = show(self.vm, value, self.reach.is_garbage(value))
            if shown.family is None:
                self.named(value)
        return shown

    def named(self, value: Value) -> Shown:
        shown = self.shown(value)
        if shown.id is not None:
            if name := self.namer.name(value):
                self.names[shown.id] = name
            else:
                self.recall(shown.id)
        return shown

    def recall(self, object_id: int) -> None:
        if name := self._former.get(object_id):
            self.names.setdefault(object_id, Name(name.path, name.relation, is_former=True))

    def things(self) -> dict[int, Thing]:
        closures = (one for one in self.chosen if type(one) is Closure)
        for closure in sorted(closures, key=lambda one: one.id):
            self._source(closure.prototype)
        return {one.id: self._thing(one) for one in self.chosen}

    def _thing(self, one: Value) -> Thing:
        shown, holder = self.named(one), self.reach.holders.get(one)
        assert shown.kind is not None and shown.family is not None
        sharers = self.closures_with.get(one, ())
        is_upvalue = type(one) is Upvalue
        base = self.bases.get(id(one.store)) if is_upvalue else None
        return Thing(
            one.id,
            COLORS[one.color],
            *self.links(one),
            shown.kind,
            shown.family,
            one.size,
            None if holder is None else self.shown(holder),
            self._ages.get(one, Age.OLD) if self.vm.heap.collector.is_generational else None,
            *(weakness(one) if type(one) is Table else (False, False)),
            *self._finalization(one),
            one in self.reach.kept_for_finalizers,
            _status(one),
            self._source(one.prototype) if type(one) is Closure else None,
            one.closed_by if is_upvalue else None,
            None if base is None else base + one.position,
            tuple(closure.id for closure in sharers[:_MOST_HOLDERS]),
            len(sharers),
            register=one.position
            if self.has_internals and is_upvalue and not one.closed_by
            else None,
            parts=internals.parts_of(one) if self.has_internals and type(one) is Table else None,
        )

    def _source(self, prototype: Prototype) -> Source:
        if prototype not in self._sources:
            site = place_of(prototype.chunk_name, prototype.line_defined)
            self._sites[site] += 1
            descriptors = internals.descriptors_of(prototype) if self.has_internals else ()
            number = self._sites[site]
            self._sources[prototype] = Source(site, _excerpt(prototype), number, descriptors)
        return self._sources[prototype]

    @cached_property
    def closures_with(self) -> dict[Value, list[Closure]]:
        """The user's reachable closures, by upvalue."""
        found = defaultdict(list)
        for one in self.reach.holders:
            if type(one) is Closure and is_users(self.vm, one):
                for upvalue in one.upvalues:
                    found[upvalue].append(one)
        return found

    # What an object holds.

    def root(self, one: Value) -> Holder:
        return Holder(one.id, COLORS[one.color], *self.links(one))

    def links(self, one: Value, state: Value = None) -> tuple[tuple[Link, ...], int]:
        """And how many there are in all. `state` is a copy of `one` as it was."""
        if state is None and (links := self._links.get(one)) is not None:
            return links, len(links)
        references, total = self.references(one, state)
        links = tuple([self.link(one, reference) for reference in references])
        # The library's objects must be named again in each snapshot.
        is_own = all(link.value.family or link.value.id is None for link in links)
        if state is None and is_own and type(one) in (Closure, Upvalue):
            self._links[one] = links
        return links, total

    def link(self, holder: Value, reference: Reference) -> Link:
        via, strength, label, target = reference
        if via is Via.FIELD:
            return Link(via, self.shown(target), self.shown(label), strength=strength)
        if via is Via.UPVALUE:
            name = variable_name(holder.prototype.upvalues[label - 1].name)
            return Link(via, self.shown(target), None, name, label)
        name = variable_name(label) if via is Via.LOCAL else ""
        return Link(via, self.shown(target), None, name, strength=strength)

    def references(self, one: Value, state: Value = None) -> tuple[list[Reference], int]:
        """All of a small object's. Of a large one: the first, the wanted and those to the chosen.

        Of a thread, a native and the library's tables, only those to the user's objects count.
        """
        vm, detail, state = self.vm, self.detail, one if state is None else state
        parts = [part for part in self.reach.holdings(state) if part[0] is not Via.KEY]
        if type(one) in (Closure, Upvalue):
            found = list(_references(parts, with_nil=True))
            return found, len(found)
        wanted = [self._field(state, key) for key in self.keys.get(one, ())]
        if type(one) is Table and is_users(vm, one):
            every, most = _references(parts), detail.first_entries
            size, total = state.array_size + len(state.hash), entry_count(state)
            if state.meta is not None:
                wanted += _references(parts[-1:])
                total += 1
        else:
            # Most of the library's tables have no object in them.
            with_objects = [
                (via, strength, labels, values)
                for via, strength, labels, values in parts
                if not COLLECTABLE.isdisjoint(map(type, chain(values, labels)))
            ]
            found_in = _references(with_objects)
            held = [r for r in found_in if is_users(vm, r[2]) or is_users(vm, r[3])]
            every, most, size, total = iter(held), detail.first_held, len(held), len(held)
            if one in self.keys and state.meta is not None:
                wanted += _references(parts[-1:])
        if size > detail.whole_table:
            every = chain(islice(every, most), islice(self._leading(parts), detail.leading))
        return list(dict.fromkeys(chain(every, wanted))), total

    def _leading(self, parts: Iterable[Holding]) -> Iterator[Reference]:
        for via, strength, labels, values in parts:
            for ends in (values, labels) if type(labels) is dict else (values,):
                pairs = zip(labels, values, strict=True)
                for label, value in compress(pairs, map(self.chosen.__contains__, ends)):
                    yield Reference(via, strength, label, value)

    def _field(self, table: Table, key: Value) -> Reference:
        value, (weak_keys, weak_values) = table.get(key), weakness(table)
        is_ephemeron = weak_keys and isinstance(key, Collectable)
        strength = Strength.EPHEMERON if is_ephemeron else Strength.STRONG
        return Reference(Via.FIELD, Strength.WEAK if weak_values else strength, key, value)

    # What the collector knows of it.

    def _finalization(self, one: Collectable) -> tuple[Finalization | None, int]:
        heap, finalizers = self.vm.heap, self.vm.heap.finalizers
        if not isinstance(one, Table | Userdata):
            return None, 0
        has_gc = self.vm.metafield(one, "__gc") is not None
        if one is finalizers.current:
            return Finalization.RUNNING, 0
        if finalizers.queue and one in self._queued:
            return Finalization.QUEUED, self._queued[one]
        if one in finalizers.marked:
            return Finalization.MARKED if has_gc else Finalization.DISARMED, self._marked[one]
        is_garbage = self.reach.is_garbage(one)
        if one in finalizers.finalized and has_gc:
            return Finalization.FINALIZED if is_garbage else Finalization.RESURRECTED, 0
        # Once an object is found dead, the collector forgets that it was finalized.
        is_condemned = one.color == WHITE and is_garbage and bool(heap.collector.unswept)
        return Finalization.LATE if has_gc and not is_condemned else None, 0

    @cached_property
    def _queued(self) -> dict[Collectable, int]:
        return dict(zip(self.vm.heap.finalizers.queue, count(1)))

    @cached_property
    def _marked(self) -> dict[Collectable, int]:
        return dict(zip((one for one in self.vm.heap.finalizers.marked if one.id > 0), count(1)))

    @cached_property
    def _ages(self) -> dict[Collectable, Age]:
        heap, collector = self.vm.heap, self.vm.heap.collector
        return {
            **dict.fromkeys(heap.young, Age.YOUNG),
            **dict.fromkeys(heap.survivors, Age.SURVIVOR),
            **dict.fromkeys(chain(collector.touched, collector.touched_earlier), Age.TOUCHED),
        }


def _references(parts: Iterable[Holding], with_nil: bool = False) -> Iterator[Reference]:
    for via, strength, labels, values in parts:
        for label, value in zip(labels, values, strict=True):
            if with_nil or value is not None:
                yield Reference(via, strength, label, value)


def _status(one: Collectable) -> str:
    if type(one) is Thread:
        return one.status
    if type(one) is NativeClosure:
        return one.name
    if type(one) is Userdata and hasattr(one.payload, "is_open"):
        return "open" if one.payload.is_open else "closed"
    return ""
