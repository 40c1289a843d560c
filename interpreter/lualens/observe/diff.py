"""What differs between two snapshots of one machine."""

from collections.abc import Hashable, Iterator
from typing import Final

from msgspec.structs import replace

from lualens.gc.references import Via
from lualens.observe.model import (
    NIL,
    Changes,
    Holder,
    Link,
    LinkChange,
    Shown,
    Slot,
    SlotChange,
    Snapshot,
    Thing,
)

_PLACED: Final = (Via.FIELD, Via.METATABLE, Via.UPVALUE, Via.VALUE)


def diff(before: Snapshot, after: Snapshot) -> Changes:
    """Nothing is said of what either of them leaves out."""
    earlier = {one.id: one for one in (*before.roots.values(), *before.objects.values())}
    holders = (*after.roots.values(), *after.objects.values())
    pairs = [(earlier[one.id], one) for one in holders if earlier.get(one.id, one) is not one]
    lists = {stack.id: stack for stack in before.stacks}
    return Changes(
        before.newest_id,
        {new.id: found for old, new in pairs if (found := tuple(_link_changes(old, new)))},
        slots=tuple(_slot_changes(before, after)),
        closed=tuple(
            new.id
            for old, new in pairs
            if isinstance(old, Thing) and isinstance(new, Thing) and new.closed_by != old.closed_by
        ),
        colors={new.id: old.color for old, new in pairs if new.color is not old.color},
        open_lists=tuple(
            stack.id
            for stack in after.stacks
            if (stack.id > before.newest_id and stack.open_count)
            or (
                (old_list := lists.get(stack.id, stack)).open_count != stack.open_count
                or any(a != b for a, b in zip(old_list.open, stack.open, strict=False))
            )
        ),
    )


def link_key(link: Link) -> Hashable:
    """What tells a holder's links apart."""
    return link.via, link.number, link.key and _identity(link.key), link.owner and link.owner.id


def _identity(value: Shown) -> Hashable:
    """An object stays the same one when it becomes garbage."""
    return value if value.id is None else value.id


def _link_changes(old: Holder, new: Holder) -> Iterator[LinkChange]:
    # What a stack holds has no fixed place, and is compared slot by slot.
    was, now = (
        {link_key(one): one for one in holder.links if one.via in _PLACED} for holder in (old, new)
    )
    for place, link in {**was, **now}.items():
        if _is_known(old, place in was, link) and _is_known(new, place in now, link):
            old_value = was[place].value if place in was else NIL
            link = link if place in now else replace(link, value=NIL)
            if _identity(old_value) != _identity(link.value):
                yield LinkChange(link, old_value)


def _is_known(holder: Holder, is_listed: bool, link: Link) -> bool:
    return is_listed or link.via is Via.METATABLE or (isinstance(holder, Thing) and holder.is_whole)


def _variables(snapshot: Snapshot) -> dict[Hashable, tuple[int, Slot]]:
    return {
        slot.birth or (stack.id, slot.number, slot.name): (stack.id, slot)
        for stack in snapshot.stacks
        for call in stack.calls
        for slot in call.slots
        if slot.is_variable or slot.register is not None
    }


def _slot_changes(before: Snapshot, after: Snapshot) -> Iterator[SlotChange]:
    earlier = _variables(before)
    for key, (thread, slot) in _variables(after).items():
        old = earlier[key][1].value if key in earlier else None
        is_assigned = old and slot.value and _identity(old) != _identity(slot.value)
        if slot.is_variable:
            is_new = slot.birth > before.newest_birth
        else:
            is_new = old is None and any(stack.calls for stack in before.stacks)
        if is_assigned or is_new:
            yield SlotChange(thread, slot, old)
