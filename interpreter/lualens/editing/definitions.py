"""What a module's file made, and how one version's objects become the next version's.

Objects correspond if the same names led to them when each version was loaded. Functions, their
variables and classes keep their identity and get the new contents. So does a table of data that is
as the file makes it. Any other data is replaced, and whoever holds the old table keeps it whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Final, TypeAlias

from lualens.editing import replacing
from lualens.gc.references import Via, references
from lualens.scalars import Value
from lualens.vm import upvalues
from lualens.vm.functions import Closure
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State

Step: TypeAlias = tuple[str, str | None]  # such as ("field", "new") or ("global", "Account")
MODULE: Final[Step] = ("module", None)


class Definitions:
    """Objects are known by id, so that none is kept alive."""

    def __init__(
        self, vm: State, roots: dict[Step, Value], is_own: Callable[[Collectable], bool]
    ) -> None:
        def is_defined(value: Value) -> bool:
            return isinstance(value, Table | Closure | Upvalue) and is_own(value)

        self.roots = {step: value.id for step, value in roots.items() if is_defined(value)}
        self.members: defaultdict[int, dict[Step, int]] = defaultdict(dict)
        found = list(dict.fromkeys(filter(is_defined, roots.values())))
        self.ids = {one.id for one in found}
        holders: defaultdict[Collectable, list[Table]] = defaultdict(list)
        for holder in found:
            for via, _, label, target in references(vm, holder):
                if not is_defined(target):
                    continue
                if type(holder) is Closure:
                    label = holder.prototype.upvalues[label - 1].name
                if label is None or (type(label) is str and via is not Via.KEY):
                    self.members[holder.id][via, label] = target.id
                if via is Via.FIELD:
                    holders[target].append(holder)
                if target.id not in self.ids:
                    self.ids.add(target.id)
                    found.append(target)
        self._name_variables(found)
        # A class has functions or metamethods, or holds a class. The module counts as one.
        pending = [one for one in found if _is_code(one) or one.id == self.roots.get(MODULE)]
        self.class_keys: dict[int, list[Value]] = {}
        for one in pending:
            if type(one) is Table and one.id not in self.class_keys:
                keys = (key for key, _ in one.items())
                self.class_keys[one.id] = [key for key in keys if not isinstance(key, Collectable)]
            pending += holders.pop(one, ())

    def _name_variables(self, found: list[Value]) -> None:
        """The file's own locals are found by name too, in case their functions are renamed."""
        named = defaultdict(list)
        for one in found:
            if type(one) is Upvalue and one.site and not one.site.prototype.line_defined:
                named[one.site.name].append(one.id)
        self.roots.update((("local", name), ids[0]) for name, ids in named.items() if len(ids) == 1)

    def _renumber(self, ids: dict[int, int]) -> None:
        def steps(old: dict[Step, int]) -> dict[Step, int]:
            return {step: ids.get(one, one) for step, one in old.items()}

        self.roots = steps(self.roots)
        self.ids = {ids.get(one, one) for one in self.ids}
        members = {ids.get(one, one): steps(held) for one, held in self.members.items()}
        self.members = defaultdict(dict, members)
        self.class_keys = {ids.get(one, one): keys for one, keys in self.class_keys.items()}

    def _pairs(self, old: Definitions) -> Iterator[tuple[int, int]]:
        """The ids of an object and of its old version. Each is in one pair at most."""
        pending = [(self.roots, old.roots)]
        paired: set[int] = set()
        for new_steps, old_steps in pending:
            for step, new_id in new_steps.items():
                old_id = old_steps.get(step)
                if old_id is not None and paired.isdisjoint((new_id, old_id)):
                    paired.update((new_id, old_id))
                    pending.append((self.members.get(new_id, {}), old.members.get(old_id, {})))
                    if new_id != old_id and old_id not in self.ids:
                        yield new_id, old_id

    def take_over(self, vm: State, old: Definitions) -> None:
        """Pour these objects into the old ones, which from now on stand for them everywhere."""
        everything = replacing.reachable(vm)
        by_id: dict[int, Value] = {one.id: one for one in everything}
        busy = replacing.in_mid_call(vm)
        same: dict[Value, Value] = {}
        for new_id, old_id in self._pairs(old):
            new, kept = by_id.get(new_id), by_id.get(old_id)
            if new is None or kept is None or type(new) is not type(kept):
                continue
            if type(new) is Upvalue:
                upvalues.set_value(vm, kept, new.value)
            elif type(new) is Closure:
                if kept in busy or kept.prototype.chunk_name != new.prototype.chunk_name:
                    continue
                replacing.set_code(vm, kept, new.routine, new.upvalues[:])
            elif new_id in self.class_keys and old_id in old.class_keys:
                _refill(vm, kept, new, old.class_keys[old_id])
            elif _entries(new) == _entries(kept):
                vm.set_metatable(kept, new.meta)
            elif new_id in self.class_keys and not any(kept.items()):  # it has its first method
                _refill(vm, kept, new, [])
            else:
                continue
            same[new] = kept
        replacing.redirect(vm, everything, same)
        self._renumber({new.id: kept.id for new, kept in same.items()})


def _is_code(one: Value) -> bool:
    if type(one) is Table:
        return any(type(key) is str and key.startswith("__") for key, _ in one.items())
    return type(one) is Closure


def _entries(table: Table) -> dict[Value, tuple[type, Value]]:
    return {key: (type(value), value) for key, value in table.items()}


def _refill(vm: State, kept: Table, new: Table, old_keys: list[Value]) -> None:
    """What the old file put there goes. What others have added stays."""
    for key in old_keys:
        if new.get(key) is None:
            kept.set(vm.heap, key, None)
    for key, value in new.items():
        kept.set(vm.heap, key, value)
    vm.set_metatable(kept, new.meta)
