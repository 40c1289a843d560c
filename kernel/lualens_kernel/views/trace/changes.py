"""What differs between one step's moment and the one before."""

from collections.abc import Hashable
from typing import NamedTuple

from lualens.observe.events import Kind, Moment, Shown, Slot, Stack, Step, TableState


class Change(NamedTuple):
    old: Shown | None  # None for something new
    new: Shown


class Changes(NamedTuple):
    slots: dict[tuple[int, Slot], Change]  # by thread
    upvalues: dict[int, Change]  # their values
    fields: dict[tuple[int, str], Change]  # by table
    globals: dict[str, Change]
    newer_than: int  # objects with higher ids are new

    def is_new(self, object_id: int) -> bool:
        return object_id > self.newer_than


NIL = Shown("nil")
METATABLE = "(metatable)"


def changes_in(step: Step, before: Moment | None) -> Changes:
    now = step.moment
    changes = Changes({}, {}, {}, {}, (before or now).newest_id)
    if before is None:
        return changes
    # When a cell ends, the notebook's variables may move down, and are not told apart any more.
    if step.events[-1].kind is not Kind.END:
        old_slots = {_identity(stack, slot): slot.value for stack, slot in _variables(before)}
        for stack, slot in _variables(now):
            old = old_slots.get(_identity(stack, slot))
            if slot.birth > before.newest_birth or old not in (None, slot.value):
                changes.slots[stack.id, slot] = Change(old, slot.value)
    old_values = {one.id: one.value for one in before.upvalues}
    for upvalue in now.upvalues:
        if old_values.get(upvalue.id, upvalue.value) != upvalue.value:
            changes.upvalues[upvalue.id] = Change(old_values[upvalue.id], upvalue.value)
    old_tables = {one.id: one for one in before.tables}
    for table in now.tables:
        if table.id in old_tables:
            for key, change in _field_changes(old_tables[table.id], table).items():
                changes.fields[table.id, key] = change
    changes.globals.update(_field_changes(before.globals, now.globals))
    return changes


def _variables(moment: Moment) -> list[tuple[Stack, Slot]]:
    return [
        (stack, slot)
        for stack in moment.stacks
        for call in stack.calls
        for slot in call.slots
        if not slot.name.startswith(("(", "."))
    ]


def _identity(stack: Stack, slot: Slot) -> Hashable:
    return slot.birth or (stack.id, slot.number, slot.name)


def _field_changes(old: TableState, new: TableState) -> dict[str, Change]:
    before, now = dict(old.fields), dict(new.fields)
    keys = list({**now, **before})
    if old.has_more or new.has_more:
        # A key that only one of them lists may just have been out of sight.
        keys = [key for key in now if key in before or key == new.latest != old.latest]
    changes = {
        key: Change(before.get(key), now.get(key, NIL))
        for key in keys
        if before.get(key) != now.get(key)
    }
    if old.metatable != new.metatable:
        changes[METATABLE] = Change(old.metatable, new.metatable or NIL)
    return changes
