"""`%diagrams auto`: the one picture that a cell has earned, if any, and whether it is open.

It is open if the cell made captured state, or used weak tables or finalizers. Lesser news gets a
line that opens on a click. What a required module does for itself is no news. Quick tests come
first, so that a cell which did nothing of interest costs no snapshot.
"""

from itertools import islice
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Op
from lualens.gc.heap import State
from lualens.gc.marking import weakness
from lualens.observe.baseline import MOST, WHOLLY_WATCHED, named_objects, object_count
from lualens.observe.model import Deed, Fact, Finalization, Kind, Snapshot
from lualens.observe.reachability import has_captured, is_users
from lualens.observe.values import is_made_by_module, module_of
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.upvalues import BORN_CLOSED, REDECLARED, UNDECLARED
from lualens_kernel.session.watch import Watch

_FATEFUL: Final = ("__gc", "__mode")
# The largest heaps, in objects, on which a line is worth its snapshot.
_LARGEST_FOR_HELPERS: Final = 500
_LARGEST_FOR_CHANGES: Final = 5000


class Choice(NamedTuple):
    view: str
    facts: Fact
    is_open: bool


class News:
    def __init__(self, watch: Watch, is_stepping: bool) -> None:
        self._watch = watch
        self._vm = vm = watch.vm
        self._before = before = watch.at_start()
        self._touched = [one for one in before.touched() if not module_of(vm, one)]
        self._tables = [one for one in self._touched if type(one) is Table]
        new = islice(before.new_objects(), WHOLLY_WATCHED)
        closures = [one for one in new if type(one) is Closure and not module_of(vm, one)]
        capturing = [one for one in closures if is_users(vm, one) and has_captured(vm, one)]
        self._stateful = [one for one in capturing if _has_state(vm, one)]
        self._uses_collector = self._uses_fates() or (is_stepping and self._has_fired_barrier())
        self._may_doom = self._may_have_let_go()
        size, journal = object_count(vm), watch.journal
        is_small = size <= _LARGEST_FOR_CHANGES
        self._has_collected = is_small and (journal.has_called_collector or journal.has_seen_fate)
        self._may_have_lesser_news = (is_small and self._has_changed_captured()) or (
            size <= _LARGEST_FOR_HELPERS and bool(capturing)
        )

    def may_be_open(self) -> bool:
        return bool(self._stateful) or self._uses_collector or self._may_doom

    def is_possible(self) -> bool:
        return self.may_be_open() or self._has_collected or self._may_have_lesser_news

    def choose(self) -> Choice | None:
        earlier, observer = self._watch.last_snapshot, self._watch.observer()
        has_made_state = any(one in observer.reachability.holders for one in self._stateful)
        reasons = (self._uses_collector, self._may_doom, self._has_collected)
        if not (has_made_state or self._may_have_lesser_news or any(reasons)):
            return None
        from lualens_kernel.views import census, collector, upvalues

        seen = observer.observe()
        has_doomed = self._may_doom and bool(_doomed(seen.snapshot) - _doomed(earlier))
        has_fates = self._uses_collector or has_doomed
        if has_fates or (self._has_collected and not has_made_state):
            seen = observer.observe(anchored=True)
            summary = census.take(observer, seen)
            return Choice("gc", collector.Facts(seen, only_news=True, summary=summary), has_fates)
        facts = upvalues.Facts(seen, only_news=True)
        is_news = has_made_state or upvalues.has_news(facts)
        return Choice("upvalues", facts, has_made_state) if is_news else None

    def _has_changed_captured(self) -> bool:
        if len(self._touched) > len(self._tables):
            return True
        held = (one.value for one in self._before.upvalues)
        return bool(self._tables) and not set(self._tables).isdisjoint(held)

    def _has_fired_barrier(self) -> bool:
        counts = self._watch.journal.counts
        return bool(counts[Deed.BACK_BARRIER] + counts[Deed.FORWARD_BARRIER])

    def _uses_fates(self) -> bool:
        """Weak tables and finalizers; not when a cycle that nobody asked for comes upon them."""
        vm, journal, before = self._vm, self._watch.journal, self._before
        if journal.has_set_fate or (journal.has_seen_fate and journal.has_called_collector):
            return True
        new = (one for one in islice(before.new_objects(), MOST) if type(one) is Table)
        # Unless a cycle has cleared some of its entries, the cell itself has changed a weak table.
        is_written = not journal.has_seen_fate
        return any(
            vm.metafield(one, "__gc") and not is_made_by_module(vm, one) for one in new
        ) or any(
            (is_written and any(weakness(table)))
            or not set(_FATEFUL).isdisjoint(before.touched_keys(table))
            for table in self._tables
            if not is_made_by_module(vm, table)
        )

    def _may_have_let_go(self) -> bool:
        """Whether anything has a finalizer or is weak, and some reference to an object changed."""
        tables = (one for one in self._before.copies if type(one) is Table)
        fated = (
            one for one in tables if one.meta and not one.meta.hash.keys().isdisjoint(_FATEFUL)
        )
        if all(is_made_by_module(self._vm, one) for one in fated):
            return False
        return bool(self._tables or self._before.variables.keys() - named_objects(self._vm).keys())


def _has_state(vm: State, closure: Closure) -> bool:
    """It has a variable that is not a top-level local, or assigns to one that is."""
    if is_made_by_module(vm, closure):
        return False
    return any(
        one.store is not vm.notebook.slots
        and one.closed_by not in (REDECLARED, UNDECLARED, BORN_CLOSED)
        for one in closure.upvalues
    ) or any(instruction.op is Op.SETUPVAL for instruction in closure.prototype.code)


def _doomed(snapshot: Snapshot | None) -> set[int]:
    """The garbage whose end a program can see: it has a finalizer, or a weak table has it."""
    things = [one for one in snapshot.objects.values() if not one.family.module] if snapshot else []
    weak = (t for t in things if (t.weak_keys or t.weak_values) and not t.family.is_garbage)
    ends = {end for table in weak for end in table.entry_ids()}
    return {
        one.id
        for one in things
        if one.family.is_garbage and one.family.kind is not Kind.USERDATA
        if one.id in ends or one.finalization is Finalization.MARKED
    }
