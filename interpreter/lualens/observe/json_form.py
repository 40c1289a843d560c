"""A snapshot as `%export` writes it. Programs read it, so keys may be added, never changed."""

from typing import Any, Final

from lualens.observe.model import Kind, Role, Snapshot, Stack, Thing
from lualens.observe.wording import Wording

VERSION: Final = 1
_LONGEST_STRING: Final = 1000
_TYPES: Final = {Kind.CLOSURE: "function", Kind.NATIVE: "function", Kind.COROUTINE: "thread"}
_WEAKNESS: Final = ("", "weak keys", "weak values", "weak keys and values")


def as_document(snapshot: Snapshot) -> dict[str, Any]:
    assert snapshot.collector is not None
    words = Wording(snapshot.names, _LONGEST_STRING)
    things = sorted(snapshot.objects.values(), key=lambda thing: thing.id)
    closures = [one for one in things if one.source and not one.family.is_garbage]
    on_lists = {upvalue for stack in snapshot.stacks for upvalue in stack.open}
    upvalues = {
        one.id: _upvalue(words, one)
        for one in things
        if one.kind is Kind.UPVALUE and (one.id in on_lists or not one.family.is_garbage)
    }
    # A closure's `_ENV` is not among the user's objects while it holds the globals.
    for link in (link for closure in closures for link in closure.links):
        if link.value.family is None and link.value.id is not None:
            entry = {"id": link.value.id, "name": link.name, "state": "closed", "value": "_G"}
            upvalues[link.value.id] = entry
    return {
        "version": VERSION,
        "complete": snapshot.is_complete and not snapshot.focus,
        "closures": [_closure(words, one) for one in closures],
        "upvalues": [upvalues[key] for key in sorted(upvalues)],
        "threads": [_thread(words, one) for one in snapshot.stacks],
        "gc": {
            "mode": "generational" if snapshot.collector.is_generational else "incremental",
            "phase": snapshot.collector.phase,
            "bytes": snapshot.collector.bytes,
            "objects": [_object(words, one) for one in things],
        },
    }


def _closure(words: Wording, thing: Thing) -> dict[str, Any]:
    assert thing.source is not None
    site, number = thing.source.site, thing.source.number
    return {
        "id": thing.id,
        "name": words.name(thing.id),
        "prototype": f"{site}/{number}" if number > 1 else str(site),
        "upvalues": [link.value.id for link in thing.links],
    }


def _upvalue(words: Wording, thing: Thing) -> dict[str, Any]:
    value = thing.links[0].value
    return {
        "id": thing.id,
        "name": words.name(thing.id),
        "state": "closed" if thing.closed_by else "open",
        "value": words.value(value),
    } | _present(closed_by=thing.closed_by, value_id=value.family and value.id)


def _thread(words: Wording, stack: Stack) -> dict[str, Any]:
    slots = [
        {"slot": slot.number, "name": slot.name, "function": words.function(call)}
        | _present(value=slot.value and words.value(slot.value), upvalue=slot.upvalue)
        for call in reversed(stack.calls)
        for slot in reversed(call.slots)
        if slot.role is not Role.TEMPORARY
    ]
    return {
        "id": stack.id,
        "name": words.name(stack.id, or_former=True),
        "status": stack.status,
        "open": list(stack.open),
        "slots": slots,
    }


def _object(words: Wording, thing: Thing) -> dict[str, Any]:
    family = thing.family
    return {
        "id": thing.id,
        "type": _TYPES.get(family.kind, family.kind),
        "color": thing.color,
        "reachable": not family.is_garbage,
        **({"held_by": thing.holder.id} if thing.holder else {}),
    } | _present(
        name=words.name(thing.id),
        site=family.site and str(family.site),
        age=thing.age,
        weakness=_WEAKNESS[thing.weak_keys + 2 * thing.weak_values],
        finalization=thing.finalization,
    )


def _present(**entries: object) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
