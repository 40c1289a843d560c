"""`%diagrams auto`: the views whose subject a cell has changed.

Quick tests come first, so that a cell which did nothing of interest costs no snapshot.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Final

from lualens.gc.marking import weakness
from lualens.observe.baseline import MOST, WHOLLY_WATCHED, named_objects
from lualens.observe.model import Deed, Fact, Finalization, Kind, Snapshot
from lualens.observe.reachability import is_users
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens_kernel.session.watch import Watch

_FATEFUL: Final = ("__gc", "__mode")


class News:
    def __init__(self, watch: Watch, is_stepping: bool) -> None:
        self._watch = watch
        self._vm = vm = watch.vm
        self._before = before = watch.at_start()
        self._touched = before.touched()
        self._tables = [one for one in self._touched if type(one) is Table]
        self._of_upvalues = self._may_concern_upvalues()
        self._of_lists = any(before.changed_lists({vm.main_thread, *vm.heap.threads[-MOST:]}))
        self._of_collector = self._concerns_collector(is_stepping)

    def is_possible(self) -> bool:
        return self._of_upvalues or self._of_lists or self._of_collector or self._may_have_let_go()

    def pictures(self) -> Iterator[tuple[str, Fact]]:
        from lualens_kernel.views import collector, open_list, upvalues

        earlier = self._watch.last_snapshot
        seen = self._watch.observer().observe()
        if self._of_upvalues and upvalues.has_news(facts := upvalues.Facts(seen, only_news=True)):
            yield "upvalues", facts
        if seen.changes.open_lists:
            yield "open", open_list.Facts(seen, only_news=True)
        if self._of_collector or _doomed(seen.snapshot) - _doomed(earlier):
            yield "gc", collector.Facts(seen, only_news=True)

    def _may_concern_upvalues(self) -> bool:
        if len(self._touched) > len(self._tables):
            return True
        if self._tables:
            held = (one.value for one in self._before.upvalues)
            if not set(self._tables).isdisjoint(held):
                return True
        new = islice(self._before.new_objects(), WHOLLY_WATCHED)
        captured = (upvalue for one in new if type(one) is Closure for upvalue in one.upvalues)
        return any(is_users(self._vm, upvalue) for upvalue in captured)

    def _concerns_collector(self, is_stepping: bool) -> bool:
        """Finalizers, weak entries or a call of `collectgarbage`; not an ordinary cycle."""
        journal, before = self._watch.journal, self._before
        # A barrier is news only in a cycle that the user is stepping through.
        barriers = journal.counts[Deed.BACK_BARRIER] + journal.counts[Deed.FORWARD_BARRIER]
        if journal.is_about_collector or (is_stepping and barriers):
            return True
        new = (one for one in islice(before.new_objects(), MOST) if type(one) is Table)
        return any(self._vm.metafield(one, "__gc") for one in new) or any(
            any(weakness(table)) or not set(_FATEFUL).isdisjoint(before.touched_keys(table))
            for table in self._tables
        )

    def _may_have_let_go(self) -> bool:
        """Whether anything has a finalizer or is weak, and some reference to an object changed."""
        metatables = (one.meta for one in self._before.copies if type(one) is Table and one.meta)
        if all(meta.hash.keys().isdisjoint(_FATEFUL) for meta in metatables):
            return False
        return bool(self._tables or self._before.variables.keys() - named_objects(self._vm).keys())


def _doomed(snapshot: Snapshot | None) -> set[int]:
    """The garbage whose end a program can see: it has a finalizer, or a weak table has it."""
    things = snapshot.objects.values() if snapshot else ()
    weak = (t for t in things if (t.weak_keys or t.weak_values) and not t.family.is_garbage)
    ends = {end for table in weak for end in table.entry_ids()}
    return {
        one.id
        for one in things
        if one.family.is_garbage and one.family.kind is not Kind.USERDATA
        if one.id in ends or one.finalization is Finalization.MARKED
    }
