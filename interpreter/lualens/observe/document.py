"""A snapshot as JSON data. Other programs read it, so keys may be added but never changed."""

from typing import Any, Final

from lualens.observe.snapshot import Snapshot, Stack, Thing

VERSION: Final = 1
_LUA_TYPES: Final = {"closure": "function", "native": "function", "coroutine": "thread"}


def as_document(snapshot: Snapshot) -> dict[str, Any]:
    things = sorted(snapshot.objects.values(), key=lambda thing: thing.id)
    alive = [thing for thing in things if not thing.family.is_garbage]
    closures = [thing for thing in alive if thing.source is not None]
    on_lists = {upvalue for stack in snapshot.stacks for upvalue in stack.open}
    upvalues = {
        thing.id: _upvalue(thing)
        for thing in things
        if thing.capture is not None and (thing.id in on_lists or not thing.family.is_garbage)
    }
    # A closure's `_ENV` is not among the user's objects while it holds the globals.
    for link in (link for closure in closures for link in closure.links):
        if link.value.family is None and link.value.id is not None:
            entry = {"id": link.value.id, "name": link.label, "state": "closed", "value": "_G"}
            upvalues[link.value.id] = entry
    collector = snapshot.collector
    return {
        "version": VERSION,
        "complete": snapshot.is_complete and not snapshot.focus,
        "closures": list(map(_closure, closures)),
        "upvalues": [upvalues[key] for key in sorted(upvalues)],
        "threads": list(map(_thread, snapshot.stacks)),
        "gc": {
            "mode": collector.mode,
            "phase": collector.phase,
            "bytes": collector.bytes,
            "objects": list(map(_object, things)),
        },
    }


def _closure(thing: Thing) -> dict[str, Any]:
    assert thing.source is not None
    upvalues = [link.value.id for link in thing.links]
    return {"id": thing.id, "name": thing.name, "prototype": thing.source.key, "upvalues": upvalues}


def _upvalue(thing: Thing) -> dict[str, Any]:
    assert thing.capture is not None
    closed_by, value = thing.capture.closed_by, thing.links[0].value
    entry = {
        "id": thing.id,
        "name": thing.name,
        "state": "open" if closed_by is None else "closed",
        "value": value.text,
    }
    return entry | _present(closed_by=closed_by, value_id=value.family and value.id)


def _thread(stack: Stack) -> dict[str, Any]:
    slots = [
        {"slot": slot.number, "name": slot.name, "function": call.name}
        | _present(value=slot.value and slot.value.text, upvalue=slot.upvalue)
        for call in stack.calls
        for slot in call.slots
    ]
    return {
        "id": stack.id,
        "name": stack.name,
        "status": stack.status,
        "open": list(stack.open),
        "slots": slots,
    }


def _object(thing: Thing) -> dict[str, Any]:
    kind = thing.family.kind
    return {
        "id": thing.id,
        "type": _LUA_TYPES.get(kind, kind),
        "color": thing.color,
        "reachable": not thing.family.is_garbage,
    } | _present(
        name=thing.name,
        site=thing.family.site,
        age=thing.age,
        weakness=thing.weakness,
        finalization=thing.finalization,
    )


def _present(**entries: object) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}
