"""What is reachable, by Lua's rules, and through what.

A breadth-first walk notes who first led to each object, which gives shortest paths. It goes in
three rounds, so that a path through names is preferred: from variables and the library, then from
the temporaries on stacks, and last from the objects that wait for their finalizer.
"""

import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Final

from lualens.gc.heap import State
from lualens.gc.marking import roots
from lualens.gc.references import Holding, Reference, Strength, Via, all_held, holdings
from lualens.scalars import Value
from lualens.vm.errors import LuaError
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.thread import Thread
from lualens.vm.upvalues import BORN_CLOSED, Upvalue
from lualens.vm.values import OBJECT_TYPES

COLLECTABLE: Final = OBJECT_TYPES | {Upvalue}
_NEARBY: Final = 64  # values that are searched before all of a holder's are indexed


def is_users(vm: State, one: Value) -> bool:
    """Neither the library's, nor a cell's own closure, nor an `_ENV` that holds the globals."""
    if type(one) is Upvalue:
        return not (one.closed_by is BORN_CLOSED and one.value is vm.globals)
    if type(one) is Closure:
        return one.prototype.cell is None
    return type(one) in OBJECT_TYPES and one.id > 0 and one is not vm.loaded.hash.get("lualens")


def has_captured(vm: State, closure: Closure) -> bool:
    """It has an upvalue other than an `_ENV` that holds the globals."""
    return any(is_users(vm, one) for one in closure.upvalues)


def is_drawn(vm: State, one: Value) -> bool:
    """It has a card of its own in a picture of the collector."""
    return is_users(vm, one) or one in (vm.main_thread, vm.globals)


class Reachability:
    def __init__(
        self,
        vm: State,
        starts: Sequence[Value] | None = None,
        budget: int = sys.maxsize,
        error: LuaError | None = None,
        excluded: Collection[Value] = (),
    ) -> None:
        """With `starts`: only what they reach, not through the rest of the library or globals.

        Apart from variables, it looks at no more than `budget` values. The `excluded` objects
        count as unreachable.
        """
        self._vm = vm
        self._error = error
        self._budget, self._is_unbounded = budget, budget == sys.maxsize
        self._excluded = excluded
        self.is_complete = True
        self.holders: dict[Value, Value] = {}  # in the order found; a root's is None
        self.kept_for_finalizers: set[Collectable] = set()
        self._waiting: dict[Collectable, list[tuple[Collectable, Collectable]]] = {}
        self._temporaries: list[tuple[Value, Value]] = []
        self._stacks: dict[Thread, list[Holding]] = {}
        self._labels: dict[tuple[Collectable, int], dict[Value, Value]] = {}
        if starts is not None:
            if vm.globals not in starts:
                library = (one for one in vm.heap.objects() if one.id < 1)
                self.holders = {one: None for one in library if one not in starts}
            self._walk_all((one, None) for one in starts)
            return
        self.holders = dict.fromkeys(excluded)
        queue = vm.heap.finalizers.queue
        queued = set(queue)
        self._temporaries += [(root, None) for root in roots(vm) if root not in queued]
        fixed = (vm.globals, vm.main_thread, vm.loaded, vm.registry, *vm.type_metatables.values())
        top_level = ((value, vm.main_thread) for _, value in vm.notebook.named_values())
        self._walk_all([*((root, None) for root in fixed), *top_level])
        known = len(self.holders)
        self._walk_all((one, None) for one in queue)
        if queue and self.is_complete:
            self.kept_for_finalizers = set(islice(self.holders, known, None))
        for one in excluded:
            del self.holders[one]

    def holdings(self, holder: Value) -> list[Holding]:
        if type(holder) is not Thread:
            return holdings(self._vm, holder)
        if holder not in self._stacks:  # a stack is dear to read
            self._stacks[holder] = holdings(self._vm, holder, self._error)
        return self._stacks[holder]

    def _walk_all(self, starts: Iterable[tuple[Value, Value]]) -> None:
        self._walk(starts)
        while self._temporaries:
            found, self._temporaries = self._temporaries, []
            self._walk(found)

    def _walk(self, starts: Iterable[tuple[Value, Value]]) -> None:
        vm, holders, waiting, budget = self._vm, self.holders, self._waiting, self._budget
        strong, on_stack = Strength.STRONG, Via.STACK
        pending: list[Value] = []

        def reach(pairs: Iterable[tuple[Value, Value]]) -> None:
            for target, holder in pairs:
                if type(target) in COLLECTABLE and target not in holders:
                    holders[target] = holder
                    pending.append(target)

        reach(starts)
        is_unbounded = self._is_unbounded
        for current in pending:
            if is_unbounded and (held := all_held(current)) is not None:
                for value in held:  # as `reach` does, but there may be millions
                    if type(value) in COLLECTABLE and value not in holders:
                        holders[value] = current
                        pending.append(value)
                if waiting and current in waiting:
                    reach(waiting.pop(current))
                continue
            is_thread = type(current) is Thread
            found = self.holdings(current) if is_thread else holdings(vm, current)
            for via, strength, labels, values in found:
                if len(values) > budget and not is_thread and current is not vm.globals:
                    self.is_complete = False
                    continue
                budget -= len(values)
                if via is on_stack:
                    self._temporaries += [(value, current) for value in values]
                elif strength is strong:
                    for value in values:
                        if type(value) in COLLECTABLE and value not in holders:
                            holders[value] = current
                            pending.append(value)
                elif strength is Strength.EPHEMERON:
                    for key, value in zip(labels, values, strict=True):
                        if key in holders and key not in self._excluded:
                            reach([(value, current)])
                        else:
                            waiting.setdefault(key, []).append((value, current))
            if waiting and current in waiting:
                reach(waiting.pop(current))
        self._budget = budget

    def is_garbage(self, one: Collectable) -> bool:
        return self.is_complete and one not in self.holders

    def keeps_alive(self, reference: Reference) -> bool:
        if reference.strength is Strength.EPHEMERON:
            return reference.label in self.holders
        return reference.strength is Strength.STRONG

    def path(self, target: Collectable) -> list[Collectable]:
        """From a root to a reachable object."""
        steps = [target]
        while (holder := self.holders[steps[-1]]) is not None:
            steps.append(holder)
        return steps[::-1]

    def reference(self, holder: Collectable, target: Collectable) -> Reference:
        """How one step of a path keeps the next alive."""
        for place, (via, strength, labels, values) in enumerate(self.holdings(holder)):
            if strength is Strength.WEAK:
                continue
            for label, value in islice(zip(labels, values, strict=True), _NEARBY):
                if value is target and self.keeps_alive(Reference(via, strength, label, value)):
                    return Reference(via, strength, label, target)
            if len(values) > _NEARBY:
                if (holder, place) not in self._labels:
                    self._labels[holder, place] = self._first_labels(strength, labels, values)
                if target in (index := self._labels[holder, place]):
                    return Reference(via, strength, index[target], target)
        raise LookupError("a path goes through a reference that is not there")

    def _first_labels(self, strength: Strength, labels: Value, values: Value) -> dict[Value, Value]:
        backwards = zip(reversed(values), reversed(labels), strict=True)
        if strength is Strength.EPHEMERON:
            return {value: key for value, key in backwards if key in self.holders}
        return dict(backwards)
