"""One step's picture as cards of rows, before anything has a place."""

from collections.abc import Callable, Hashable, Iterator
from typing import Final, NamedTuple

from lualens.observe.events import (
    Call,
    ClosureState,
    Kind,
    Shown,
    Slot,
    Stack,
    Step,
    TableState,
    UpvalueState,
)
from lualens.observe.naming import shorten
from lualens.vm import upvalues
from lualens_kernel.render.theme import counted, visible
from lualens_kernel.views.trace.changes import METATABLE, Change, Changes

# From left to right, which is the way that the arrows go.
CLOSURES, UPVALUES, STACKS, TABLES = COLUMNS = range(4)
_LONGEST_ROW: Final = 30
_LONGEST_LIST: Final = 30
_CLOSED_BY: Final = {
    upvalues.RETURN: "by return",
    upvalues.ERROR: "by error",
    upvalues.JUMP: "by a jump",
    upvalues.COROUTINE_CLOSED: "by close",
    upvalues.COROUTINE_COLLECTED: "by collector",
}


class Row(NamedTuple):
    text: str
    style: str = "code"
    tail: str = ""
    mark: str = ""  # what has just changed; it takes the place of the tail
    tone: str = ""  # of its background
    lead: str | None = None  # a slot's number
    target: Hashable = None  # the `anchor` of the row that it points at
    anchor: Hashable = None


class Card(NamedTuple):
    key: Hashable
    column: int
    tone: str
    rows: tuple[Row, ...]  # the first is its heading
    is_subject: bool = False  # of what has just happened
    is_active: bool = False  # a closure whose arrows stand out


def cards_of(step: Step, changes: Changes) -> list[Card]:
    return list(_Dealer(step, changes).cards())


def _fit(text: str, most: int = _LONGEST_ROW) -> str:
    return shorten(visible(text), most)


def _entry(name: str, value: Shown) -> str:
    """An object's id is never what is cut off."""
    name = _fit(name, max(_LONGEST_ROW - 3 - len(value.text), 15))
    return f"{name} = {value.text if value.id else _fit(value.text, _LONGEST_ROW - 3 - len(name))}"


def _mark(change: Change | None, if_new: str = "new") -> str:
    if change is None:
        return ""
    if change.old is None:
        return if_new
    return f"was #{change.old.id}" if change.old.id else f"was {_fit(change.old.text, 9)}"


def _heading(name: str, tail: str, tone: str, anchor: Hashable = None) -> Row:
    return Row(_fit(name, 20), "title", tail, tone=tone, anchor=anchor)


class _Dealer:
    def __init__(self, step: Step, changes: Changes) -> None:
        self.step = step
        self.changes = changes
        self.events = {
            (event.kind, event.upvalue or event.subject.id): event for event in step.events
        }
        self.drawn = {one.id for one in step.moment.upvalues}
        stacks = (one for one in step.moment.stacks if one.status == "running")
        self.running = {call.closure for stack in stacks for call in stack.calls[-1:]}

    def _happened(self, object_id: int, *kinds: Kind) -> bool:
        return any((kind, object_id) in self.events for kind in kinds)

    def _is_about(self, upvalue_id: int) -> bool:
        return any(event.upvalue == upvalue_id for event in self.step.events)

    def cards(self) -> Iterator[Card]:
        moment = self.step.moment
        yield from map(self._stack, moment.stacks)
        yield from map(self._upvalue, moment.upvalues)
        yield from map(self._closure, moment.closures)
        if moment.globals.fields:
            rows = self._fields(moment.globals, self.changes.globals.get, "set")
            yield Card("globals", TABLES, "plain", (_heading("globals", "_ENV", "plain"), *rows))
        yield from map(self._table, moment.tables)

    def _stack(self, stack: Stack) -> Card:
        tail = f"coroutine #{stack.id}, {stack.status}" if stack.id else stack.status
        if not stack.id and stack.status == "normal":
            tail = "waiting"
        rows = [_heading(stack.name or "coroutine", tail, "plain"), self._open_list(stack)]
        for call in stack.calls:
            is_top = stack.status == "running" and call is stack.calls[-1]
            rows += self._frame(stack, call, is_top)
        is_subject = bool(stack.id) and self._happened(stack.id, Kind.RESUME, Kind.YIELD)
        return Card(stack.id, STACKS, "plain", tuple(rows), is_subject)

    def _open_list(self, stack: Stack) -> Row:
        entries = [f"{_fit(name, 12)} #{id_}" for id_, name in stack.open_list]
        if len(" → ".join(entries)) > _LONGEST_LIST:
            entries = [f"#{id_}" for id_, _ in stack.open_list]
        if stack.open_count > len(entries):
            entries.append(f"{stack.open_count - len(entries):,} more")
        return Row(f"open list: {' → '.join(entries) or 'empty'}", "note")

    def _frame(self, stack: Stack, call: Call, is_top: bool) -> Iterator[Row]:
        if call.hidden_callers:
            yield Row(f"… {counted(call.hidden_callers, 'more frame')}", "note")
        mark = ""
        if is_top and call.closure and self._happened(call.closure, Kind.CALL):
            mark = "called"
        elif is_top and call.closure and self._happened(call.closure, Kind.RETURN):
            mark = "returning"
        elif is_top and any(event.kind is Kind.ERROR for event in self.step.events):
            mark = "error"
        tail = f"closure #{call.closure}" if call.closure else "library"
        if call is stack.calls[0] and not stack.id:
            tail = f"at {call.line}" if call.line and not is_top else ""
        yield _heading(call.name or "function", tail, "plain")._replace(mark=mark)
        if call.hidden_slots:
            yield Row(f"… {counted(call.hidden_slots, 'other local')}", "note", lead="")
        for slot in call.slots:
            yield self._slot(stack, slot)

    def _slot(self, stack: Stack, slot: Slot) -> Row:
        mark = _mark(self.changes.slots.get((stack.id, slot)))
        return Row(
            _entry(slot.name, slot.value),
            tail="to close" * slot.must_close,
            mark="to close" if mark and slot.must_close else mark,
            tone="open" if slot.upvalue else "",
            lead="" if slot.number is None else str(slot.number),
            anchor=("slot", slot.upvalue) if slot.upvalue else None,
        )

    def _upvalue(self, upvalue: UpvalueState) -> Card:
        id_ = upvalue.id
        if upvalue.closed_by is None:
            tone = "open"
            where = "a stack" if upvalue.slot is None else f"slot {upvalue.slot}"
            mark = "reused" if self._happened(id_, Kind.REUSED) else ""
            mark = "new" if self.changes.is_new(id_) else mark
            row = Row(f"points at {where}", "note", mark=mark, target=("slot", id_))
        else:
            tone = "closed"
            mark = _mark(self.changes.upvalues.get(id_))
            if self._happened(id_, Kind.CLOSED):
                mark = _CLOSED_BY.get(upvalue.closed_by, upvalue.closed_by)
            row = Row(_fit(upvalue.value.text, 18), mark=mark)
        heading = _heading(upvalue.name, f"{tone} #{id_}", tone, anchor=id_)
        return Card(id_, UPVALUES, tone, (heading, row), self._is_about(id_))

    def _closure(self, closure: ClosureState) -> Card:
        rows = [_heading(closure.name or "function", f"closure #{closure.id}", "closure")]
        for id_, name in closure.upvalues:
            tail = "" if id_ in self.drawn else f"upvalue #{id_}"
            rows.append(Row(_fit(name, 18), tail=tail, target=id_))
        if closure.hidden_upvalues:
            rows.append(Row(f"… {counted(closure.hidden_upvalues, 'more upvalue')}", "note"))
        origin = f"made at {_fit(closure.line)}" if closure.line else "a chunk"
        rows.append(Row(origin, "note", mark="new" * self.changes.is_new(closure.id)))
        is_subject = self._happened(closure.id, Kind.CLOSURE)
        is_active = is_subject or closure.id in self.running
        is_active |= any(self._is_about(id_) for id_, _ in closure.upvalues)
        return Card(closure.id, CLOSURES, "closure", tuple(rows), is_subject, is_active)

    def _table(self, table: TableState) -> Card:
        heading = _heading(table.name or "table", f"table #{table.id}", "table")
        changes, if_new = self.changes.fields, "set" if table.has_more else "new"
        rows = self._fields(table, lambda key: changes.get((table.id, key)), if_new)
        is_subject = self._happened(table.id, Kind.MARKED, Kind.FINALIZER, Kind.CLOSE)
        return Card(table.id, TABLES, "table", (heading, *rows), is_subject)

    @staticmethod
    def _fields(
        table: TableState, change_of: Callable[[str], Change | None], if_new: str
    ) -> Iterator[Row]:
        for key, value in table.fields:
            yield Row(_entry(key, value), mark=_mark(change_of(key), if_new))
        if table.has_more or not table.fields:
            yield Row("… and more" if table.has_more else "empty", "note")
        if table.metatable:
            yield Row(_entry(METATABLE, table.metatable), mark=_mark(change_of(METATABLE)))
