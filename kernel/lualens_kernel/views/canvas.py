"""The cards of closures, upvalues, tables and stacks, which are the same in every view and trace.

A view chooses what to add. Each card brings its arrows, and those whose two ends were both added
are drawn.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Final

from lualens.gc.references import Via
from lualens.messages import listed, message, plural, template
from lualens.observe.diff import link_key
from lualens.observe.model import (
    NIL,
    Call,
    Fact,
    Holder,
    Kind,
    Link,
    Observation,
    Role,
    Shown,
    Slot,
    Stack,
    Thing,
)
from lualens.observe.wording import SHORT_STRING, Wording, identity, scalar_text
from lualens_kernel.render.cards import Arrow, Card, Row
from lualens_kernel.views import internals, parts
from lualens_kernel.views.parts import key_of, prose, rest_row

MOST_UPVALUE_ROWS: Final = 10
_LONGEST_OLD_STRING: Final = 12
_HIDDEN_SLOTS: Final = {
    Role.TEMPORARY: template("(temporary)"),
    Role.ITERATOR: template("(iterator)"),
    Role.STATE: template("(state)"),
    Role.CONTROL: template("(control)"),
    Role.CLOSING_VALUE: template("(closing value)"),
    Role.LIMIT: template("(limit)"),
    Role.STEP: template("(step)"),
    Role.FREE: template("(free)"),
}


class MachineFacts(Fact, frozen=True):
    """What the main views draw from."""

    seen: Observation
    only_news: bool = False  # leave out what has not changed


def stack_key(stack: Stack) -> str:
    return f"stack_{key_of(stack.id)}"


def _other_slots(count: int) -> Row:
    return rest_row(plural("{count} other slot", "{count} other slots", count))


class Canvas:
    def __init__(self, seen: Observation, *, is_compact: bool = False) -> None:
        """Where it `is_compact`, strings are shorter, and a value's id has no name beside it."""
        self.snapshot, self.changes = seen.snapshot, seen.changes
        self.things = seen.snapshot.objects
        self.census = {tally.family: tally for tally in seen.snapshot.census}
        self.words = Wording(seen.snapshot.names, SHORT_STRING - 10 * is_compact)
        self.cards: dict[str, Card] = {}
        self._arrows: dict[Arrow, None] = {}
        self._is_compact = is_compact
        inside = self.things.values() if self.snapshot.has_internals else ()
        self._with_internals = {key_of(thing.id): thing for thing in inside}
        self._old = {
            (holder, link_key(change.link)): change.old
            for holder, changes in seen.changes.links.items()
            for change in changes
        }
        self._old_slots = {(one.thread, one.slot.number): one.old for one in seen.changes.slots}

    def add(self, card: Card) -> None:
        """With `internals:`, their rows go last, unless the card has them already."""
        if (rows := self.internal_rows(card.key)) and rows[0] not in card.rows:
            card = card._replace(rows=card.rows + rows)
        self.cards[card.key] = card

    def internal_rows(self, key: str) -> tuple[Row, ...]:
        thing = self._with_internals.get(key)
        return internals.rows_of(thing, self.words) if thing else ()

    def connect(self, arrow: Arrow) -> None:
        self._arrows[arrow] = None

    def arrows(self) -> tuple[Arrow, ...]:
        return tuple(one for one in self._arrows if {one.source, one.target} <= self.cards.keys())

    # What has changed.

    def is_new(self, thing: Thing) -> bool:
        return thing.id > self.changes.newer_than

    def is_changed(self, thing: Thing) -> bool:
        return thing.id in self.changes.links or thing.id in self.changes.closed

    def new_mark(self, thing: Thing) -> str:
        return message("new") if self.is_new(thing) else ""

    def link_mark(self, holder: int, link: Link) -> str:
        old = self._old.get((holder, link_key(link))) if holder in self.changes.links else None
        if old is None:
            return ""
        return self._was(None if old == NIL and link.via in (Via.FIELD, Via.METATABLE) else old)

    def _was(self, old: Shown | None) -> str:
        if old is None:
            return message("new")
        text = scalar_text(old, _LONGEST_OLD_STRING, with_size=False) or self.words.value(old)
        return message("was {old}", old=f"#{old.id}" if old.family else text)

    # Text.

    def thing_of(self, value: Shown | None) -> Thing | None:
        return self.things.get(value.id) if value and value.id else None

    def name_of(self, object_id: int) -> str:
        return self.words.name(object_id) or identity(Kind.CLOSURE, object_id)

    def value_text(self, value: Shown, label: str = "") -> str:
        """An object's name is added unless it only repeats the label that it stands beside."""
        text, name = self.words.value(value), self.snapshot.names.get(value.id or 0)
        if self._is_compact or not self.thing_of(value) or name is None or not name.is_path:
            return text
        spelled = self.words.name(value.id)
        return text if label and spelled.endswith(label) else f"{text} ({spelled})"

    def field_row(self, holder: int, link: Link) -> Row:
        label, mark = self.words.label(link), self.link_mark(holder, link)
        is_itself = link.value.id == holder
        value = message("(itself)") if is_itself else self.value_text(link.value, label)
        if link.via is Via.METATABLE:
            return Row(f"{label}: {value}", mark=mark, style="prose")
        return Row(f"{label} = {value}", mark=mark)

    def field_rows(self, table: Holder, most: int) -> list[Row]:
        def rank(link: Link) -> int:
            return 0 if self.link_mark(table.id, link) or link.via is Via.METATABLE else 1

        links = parts.keep_in_order(table.links, most, rank)
        rows = [self.field_row(table.id, link) for link in links]
        if (rest := table.link_count - sum(link.value != NIL for link in links)) > 0:
            fields = sum(link.via is Via.FIELD for link in links)
            rows.insert(fields, rest_row(parts.more_entries(rest)))
        return rows or [prose(message("empty"))]

    def heading(self, thing: Thing) -> Card:
        """A card with no rows yet."""
        key, name, mark = key_of(thing.id), self.words.name(thing.id), self.new_mark(thing)
        if thing.kind is not Kind.UPVALUE:
            detail = parts.commas(identity(thing.kind, thing.id), parts.weakness(thing))
            return Card(key, parts.tone_of(thing.kind), name, detail, mark=mark)
        sharing, count = "", thing.holder_count
        if self.snapshot.is_counted and count != 1:
            sharing = (
                message("shared by {count:,}", count=count) if count else message("in no closure")
            )
        if thing.closed_by:
            tone, state = "closed", message("closed #{id}", id=thing.id)
        else:
            tone, state = "open", message("open #{id}", id=thing.id)
        return Card(key, tone, name, parts.commas(state, sharing), mark=mark)

    # Cards.

    def add_closure(self, closure: Thing, links: Sequence[Link]) -> None:
        card = self.heading(closure)
        rows = [self.upvalue_row(card.key, closure.id, *entry) for entry in enumerate(links)]
        if rest := sum(bool(link.value.family) for link in closure.links if link not in links):
            rows.append(rest_row(parts.counted(Kind.UPVALUE, rest, is_rest=True)))
        if not rows:
            rows.append(prose(message("only _ENV") if closure.links else message("no upvalues")))
        self.add(card._replace(rows=tuple(rows)))

    def upvalue_row(self, key: str, closure: int, place: int, link: Link) -> Row:
        self.connect(Arrow(key, key_of(link.value.id), source_row=place))
        return Row(link.name, str(link.number), f"#{link.value.id}", self.link_mark(closure, link))

    def add_upvalue(self, upvalue: Thing, *more: Row) -> None:
        card, link = self.heading(upvalue), upvalue.links[0]
        if self.snapshot.has_internals and (upvalue.closed_by or upvalue.slot is not None):
            pointer, cell = self.internal_rows(card.key)
            rows = [
                pointer,
                cell._replace(mark=self.link_mark(upvalue.id, link) * bool(upvalue.closed_by)),
            ]
            self._connect_table(card.key, 1, link.value if upvalue.closed_by else NIL)
        elif upvalue.slot is not None:
            rows = [prose(message("points at slot {slot}", slot=upvalue.slot))]
        else:
            is_function = link.value.kind is Kind.CLOSURE  # a table has a card that names it
            value = self.value_text(link.value, card.title) if is_function else ""
            value = value or self.words.value(link.value)
            note = "" if upvalue.closed_by else message("in the stack")
            rows = [Row(value, note=note, mark=self.link_mark(upvalue.id, link))]
            self._connect_table(card.key, 0, link.value)
        if upvalue.closed_by and (upvalue.id in self.changes.closed or self.is_new(upvalue)):
            reason = message("closed: {reason}", reason=message(upvalue.closed_by))
            rows.append(prose(reason, "changed"))
        self.add(card._replace(rows=(*rows, *more)))

    def add_table(self, table: Thing, most: int) -> None:
        self.add(self.heading(table)._replace(rows=tuple(self.field_rows(table, most))))

    def _connect_table(self, key: str, row: int, value: Shown) -> None:
        if value.kind is Kind.TABLE:
            self.connect(Arrow(key, key_of(value.id), source_row=row))

    def thread_name(self, stack: Stack) -> str:
        return self.words.name(stack.id, or_former=True) or identity(Kind.COROUTINE, stack.id)

    def add_stack(
        self,
        stack: Stack,
        calls: Collection[int] | None = None,
        slots: Collection[Slot] | None = None,
        *,
        is_excerpt: bool = False,
        first: Sequence[Row] = (),
        top_mark: str = "",
    ) -> None:
        """It grows downwards. Of the `calls` and `slots` left out, an excerpt says nothing."""
        rows, skipped, key = list(first), 0, stack_key(stack)
        for place, call in enumerate(stack.calls):
            skipped += call.skipped
            if calls is not None and place not in calls:
                skipped += 1
                continue
            if skipped and not is_excerpt:
                rows.append(rest_row(parts.more_calls(skipped)))
            skipped = 0
            if not is_excerpt or len(stack.calls) > 1 or stack.id > 0 or call.base is not None:
                rows += self._call_rows(call, top_mark * (call is stack.calls[-1]))
            if call.hidden_slots and not is_excerpt:
                rows.append(_other_slots(call.hidden_slots))
            in_use = (slot for slot in call.slots if slot.value is not None)
            for is_kept, group in groupby(in_use, lambda slot: slots is None or slot in slots):
                run = list(group)
                if is_kept or (len(run) == 1 and not is_excerpt):
                    rows += [self._slot_row(stack, *entry) for entry in enumerate(run, len(rows))]
                elif not is_excerpt:
                    rows.append(_other_slots(len(run)))
            if not is_excerpt and call is stack.calls[-1]:  # a callee takes its caller's free ones
                rows += internals.free_registers(call)
        if not is_excerpt:
            rows += internals.to_close_rows(stack, self.words)
        state = parts.commas(
            message(stack.status), message("unreachable") * (not stack.is_reachable)
        )
        if stack.id > 0:
            title = self.words.name(stack.id, or_former=True)
            detail = parts.commas(identity(Kind.COROUTINE, stack.id), state)
        else:
            title, detail = self.thread_name(stack), state
        self.add(Card(key, "plain", title, detail, tuple(rows)))

    def _call_rows(self, call: Call, mark: str) -> Iterator[Row]:
        name = self.words.named(call.function) if call.function else self.words.function(call)
        idle = message("library") if call.function else message("top level")
        base = "" if call.base is None else message("base {slot}", slot=call.base)
        yield Row(name, "", parts.commas(str(call.place or idle), base), mark, "plain", "heading")
        if call.varargs:
            yield Row(
                f"... = {listed(list(map(self.words.value, call.varargs)), 3, call.vararg_count)}"
            )

    def _slot_row(self, stack: Stack, place: int, slot: Slot) -> Row:
        assert slot.value is not None
        name = message(_HIDDEN_SLOTS[slot.role]) if slot.role in _HIDDEN_SLOTS else slot.name
        mark = ""
        if (stack.id, slot.number) in self._old_slots:
            mark = self._was(self._old_slots[stack.id, slot.number])
        if slot.upvalue or self._is_compact:
            self._connect_table(stack_key(stack), place, slot.value)
        if slot.upvalue:
            self.connect(Arrow(key_of(slot.upvalue), stack_key(stack), "open", 0, place))
            if upvalue := self.things.get(slot.upvalue):
                mark = mark or self.link_mark(upvalue.id, upvalue.links[0])
        text = (
            name if slot.role is Role.FREE else f"{name} = {self.value_text(slot.value, slot.name)}"
        )
        return Row(
            text if slot.register is None else f"R{slot.register} {text}",
            str(slot.number),
            message("to be closed") * slot.must_close,
            mark,
            "open" if slot.upvalue else "",
        )
