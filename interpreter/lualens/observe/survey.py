"""What is reachable, by Lua's rules, and through what.

A breadth-first walk notes who first led to each object, which gives shortest paths. It goes in
three rounds, so that a path through names is preferred: from variables and the library, then from
the temporaries on stacks, and last from the objects that wait for their finalizer.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count, islice
from typing import TYPE_CHECKING, Final

from lualens.compiler.loops import LOOP_STATE
from lualens.gc.marking import roots, weakness
from lualens.gc.references import Reference, references
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.table import NO_ARRAY, Table
from lualens.vm.upvalues import BORN_CLOSED, Upvalue
from lualens.vm.values import OBJECT_TYPES

if TYPE_CHECKING:
    from lualens.gc.heap import State

_NEARBY: Final = 256  # array slots that are searched before a whole table is indexed


def is_users(vm: State, one: Value) -> bool:
    """Neither the library's, nor a cell's own closure, nor an `_ENV` that holds the globals."""
    if type(one) is Upvalue:
        return not (one.closed_by is BORN_CLOSED and one.value is vm.globals)
    if type(one) is Closure:
        return one.prototype.cell is None
    return type(one) in OBJECT_TYPES and one.id > 0 and one is not vm.loaded.hash.get("lualens")


class Survey:
    def __init__(self, vm: State, starts: Sequence[Value] | None = None) -> None:
        """With `starts`: only what they reach, not through the rest of the library or globals."""
        self._vm = vm
        self.holders: dict[Value, Value] = {}  # in the order found; a root's is None
        self.kept_for_finalizers: set[Collectable] = set()
        self._waiting: dict[Collectable, list[tuple[Collectable, Collectable]]] = {}
        self._temporaries: list[tuple[Value, Value]] = []
        self._places: dict[Collectable, dict[Value, Value]] = {}
        self._references: dict[Collectable, dict[Collectable, Reference]] = {}
        if starts is not None:
            if vm.globals not in starts:
                library = (one for one in vm.heap.objects() if one.id < 1)
                self.holders = {one: None for one in library if one not in starts}
            self._walk((one, None) for one in starts)
            self._walk_temporaries()
            return
        queue = vm.heap.finalizers.queue
        fixed = (vm.main_thread, vm.globals, vm.loaded, vm.registry, *vm.type_metatables.values())
        self._walk((root, None) for root in fixed)
        queued = set(queue)
        self._temporaries += [(root, None) for root in roots(vm) if root not in queued]
        self._walk_temporaries()
        if queue:
            known = len(self.holders)
            self._walk((one, None) for one in queue)
            self._walk_temporaries()
            self.kept_for_finalizers = set(islice(self.holders, known, None))

    def _walk_temporaries(self) -> None:
        while self._temporaries:
            found, self._temporaries = self._temporaries, []
            self._walk(found)

    def _walk(self, starts: Iterable[tuple[Value, Value]]) -> None:
        holders, waiting = self.holders, self._waiting
        pending: list[Value] = []

        def reach(target: Value, holder: Value) -> None:
            if target not in holders:
                holders[target] = holder
                pending.append(target)

        for start, holder in starts:
            if isinstance(start, Collectable):
                reach(start, holder)
        # The usual kinds are spelled out, since there may be millions of them.
        for current in pending:
            kind = type(current)
            if kind is Table and (current.meta is None or "__mode" not in current.meta.hash):
                if current.array is not NO_ARRAY:
                    for value in current.array:
                        if type(value) in OBJECT_TYPES:
                            reach(value, current)
                for key, value in current.hash.items():
                    if type(value) in OBJECT_TYPES:
                        reach(value, current)
                    if type(key) in OBJECT_TYPES and value is not None:
                        reach(key, current)
                if current.meta is not None:
                    reach(current.meta, current)
            elif kind is Closure:
                for upvalue in current.upvalues:
                    reach(upvalue, current)
            elif kind is Upvalue:
                if type(value := current.store[current.position]) in OBJECT_TYPES:
                    reach(value, current)
            else:
                for target, via, key, strength in references(self._vm, current):
                    if strength == "ephemeron" and key not in holders:
                        waiting.setdefault(key, []).append((target, current))
                    elif via == "stack" or (via == "local" and key == LOOP_STATE):
                        self._temporaries.append((target, current))
                    elif strength != "weak":
                        reach(target, current)
            if waiting and current in waiting:
                for target, holder in waiting.pop(current):
                    reach(target, holder)

    def path(self, target: Collectable) -> list[Collectable]:
        """From a root to a reachable object."""
        steps = [target]
        while (holder := self.holders[steps[-1]]) is not None:
            steps.append(holder)
        return steps[::-1]

    def reference(self, holder: Collectable, target: Collectable) -> Reference | None:
        """The strongest reference from one to the other."""
        if type(holder) is Table and not any(weakness(holder)):
            return self._strong_reference(holder, target)
        if holder not in self._references:
            strongest: dict[Collectable, Reference] = {}
            for one in references(self._vm, holder):
                known = strongest.setdefault(one.target, one)
                if known is not one and not self.keeps_alive(known):
                    strongest[one.target] = one
            self._references[holder] = strongest
        return self._references[holder].get(target)

    def _strong_reference(self, holder: Table, target: Collectable) -> Reference | None:
        if target in (first := holder.array[:_NEARBY]):
            return Reference(target, "field", first.index(target))
        if holder not in self._places:
            places = dict(zip(reversed(holder.hash.values()), reversed(holder.hash), strict=True))
            places.update(zip(reversed(holder.array), count(holder.array_size, -1)))
            self._places[holder] = places
        if target in self._places[holder]:
            return Reference(target, "field", self._places[holder][target])
        if holder.hash.get(target) is not None:
            return Reference(target, "key", holder.hash[target])
        return Reference(target, "metatable") if holder.meta is target else None

    def keeps_alive(self, reference: Reference) -> bool:
        if reference.strength == "ephemeron":
            return reference.label in self.holders
        return reference.strength == "strong"
