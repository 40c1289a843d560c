"""The rows that `internals:` adds: the implementation's own fields, in the lessons' words."""

from collections.abc import Iterator
from typing import Final

from lualens.messages import message, plural, template
from lualens.observe.model import Call, Kind, Queue, Snapshot, Stack, TableParts, Thing
from lualens.observe.wording import Wording
from lualens_kernel.render.cards import Card, Row
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import parts
from lualens_kernel.views.parts import prose, rest_row

_MOST_DESCRIPTORS: Final = 12
_FROM_STACK: Final = template("from the stack, index {index}")
_FROM_PARENT: Final = template("from the parent's upvalues, index {index}")
_IN_SLOT: Final = template("slot {slot}, R{register}")
_IN_SOME_FRAME: Final = template("R{register} of a frame")


def _field(name: str, value: str = "") -> Row:
    return Row(name, note=value, tone="plain", style="plain")


def rows_of(thing: Thing, words: Wording) -> tuple[Row, ...]:
    """They go under the card's own rows."""
    if thing.parts is not None:
        return tuple(_table_rows(thing.parts, thing.bytes))
    if thing.kind is Kind.CLOSURE:
        return tuple(_descriptor_rows(thing))
    return _pointer_rows(thing, words) if thing.kind is Kind.UPVALUE else ()


def _table_rows(table: TableParts, size: int) -> Iterator[Row]:
    def use(used: int, capacity: int) -> str:
        text = message("{used:,} of {capacity:,} used", used=used, capacity=capacity)
        return text if capacity else message("none")

    removed = plural("{count} removed", "{count} removed", table.removed) * bool(table.removed)
    array = use(table.array_used, table.array_capacity)
    yield _field(message("array part"), parts.commas(array, message("and key 0") * table.has_zero))
    yield _field(
        message("hash part"), parts.commas(use(table.hash_used, table.hash_capacity), removed)
    )
    yield _field(message("size"), size_text(size))


def _descriptor_rows(closure: Thing) -> Iterator[Row]:
    if closure.source and (descriptors := closure.source.descriptors):
        yield _field(message("descriptors"), message("prototype {site}", site=closure.source.site))
        for one in descriptors[:_MOST_DESCRIPTORS]:
            origin = message(_FROM_STACK if one.in_stack else _FROM_PARENT, index=one.index)
            yield Row(one.name, note=origin, tone="plain")
        if rest := len(descriptors[_MOST_DESCRIPTORS:]):
            yield rest_row(parts.counted(Kind.UPVALUE, rest, is_rest=True))


def _pointer_rows(upvalue: Thing, words: Wording) -> tuple[Row, Row]:
    """An upvalue gets its cell when it closes."""
    if upvalue.closed_by:
        target, cell = message("its own cell ↓"), words.value(upvalue.links[0].value)
    else:
        where = _IN_SOME_FRAME if upvalue.slot is None else _IN_SLOT
        target = message(where, slot=upvalue.slot, register=upvalue.register)
        cell = message("none while open")
    return _field(message("pointer"), target), _field(message("cell"), cell)


def free_registers(call: Call) -> Iterator[Row]:
    first, last = call.register_count - call.free_count, call.register_count - 1
    if first == last:
        yield prose(message("R{register} is free", register=first))
    elif first < last:
        yield prose(message("R{first} to R{last} are free", first=first, last=last))


def to_close_rows(stack: Stack, words: Wording) -> Iterator[Row]:
    """The thread lists values. Each is named by the variable that has it."""
    if stack.to_close is None:
        return
    waiting = stack.to_close
    yield _field(
        message("to be closed"), message("next first") if waiting.count else message("none")
    )
    slots = [slot for call in stack.calls for slot in call.slots if slot.must_close]
    is_each_drawn = len(slots) == waiting.count
    for value, slot in zip(
        waiting.first, [*slots[::-1], *[None] * len(waiting.first)], strict=False
    ):
        where = message("slot {slot}", slot=slot.number) if slot and is_each_drawn else ""
        yield Row(words.named(value), note=where, tone="plain")
    if rest := waiting.count - len(waiting.first):
        yield rest_row(parts.more_objects(rest))


def finalizer_lists(snapshot: Snapshot, words: Wording) -> tuple[Card, ...]:
    if not (snapshot.has_internals and (state := snapshot.collector)):
        return ()

    def card(key: str, title: str, order: str, queue: Queue) -> Card:
        rows = [Row(words.named(one), str(place)) for place, one in enumerate(queue.first, 1)]
        if rest := queue.count - len(rows):
            rows.append(rest_row(parts.more_objects(rest)))
        return Card(key, "finalizer", title, order, tuple(rows or [prose(message("empty"))]))

    return (
        card("marked", message("Marked for finalization"), message("oldest first"), state.marked),
        card("awaiting", message("Awaiting finalization"), message("next first"), state.queued),
    )
