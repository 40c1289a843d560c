"""Each thread's list of open upvalues, highest slot first, beside the stack that it points into."""

from itertools import groupby, pairwise
from typing import Final

from lualens.messages import listed
from lualens.observe.snapshot import Call, Slot, Snapshot, Stack, Thing
from lualens_kernel.render.cards import Arrow, Card, Diagram, Region, Row, Span
from lualens_kernel.render.theme import counted
from lualens_kernel.views import parts
from lualens_kernel.views.parts import key_of

_MOST_THREADS: Final = 4
_MOST_ENTRIES: Final = 16  # over all lists
_MOST_SLOTS: Final = 14  # of one stack, besides those that entries point at
_MOST_CALLS: Final = 7
_MOST_CLOSED: Final = 4


def has_news(snapshot: Snapshot) -> bool:
    return any(stack.is_changed for stack in snapshot.stacks)


def draw(snapshot: Snapshot, *, only_news: bool = False) -> Diagram:
    return _Lists(snapshot).diagram(only_news)


class _Lists:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.things = snapshot.objects
        self.cards: list[Card] = []
        self.arrows: list[Arrow] = []

    def diagram(self, only_news: bool) -> Diagram:
        stacks = self.choose_stacks(only_news)
        with_entries = sum(bool(stack.open) for stack in stacks)
        most = _MOST_ENTRIES // max(with_entries, 2 if only_news else 1)
        for stack in stacks:
            self.add_thread(stack, most, only_news)
        closed = [one for one in self.things.values() if one.capture and one.capture.just_closed]
        for upvalue in closed[:_MOST_CLOSED]:
            self.add_closed(upvalue)
            self.arrows.append(Arrow(f"stack_{key_of(stacks[0].id)}", key_of(upvalue.id), "beside"))
        count = f"{_MOST_CLOSED} of those " * (len(closed) > _MOST_CLOSED)
        regions = (Region("closed", "plain", f"{count}just closed: off the list"),) * bool(closed)
        total = sum(tally.open for tally in self.snapshot.census.values())
        summary = f"{total:,} open; one list for each thread, highest slot first"
        cards, arrows = tuple(self.cards), tuple(self.arrows)
        return Diagram("open", "Open upvalues", summary, cards, arrows, regions, self.notes(stacks))

    def choose_stacks(self, only_news: bool) -> list[Stack]:
        def rank(stack: Stack) -> int:
            if stack.is_changed:
                return 0
            is_active = stack.status in ("running", "normal") and any(
                call.site != "top level" for call in stack.calls
            )
            return 1 if is_active else 2 if stack.open else 3 if stack.id > 0 and stack.calls else 4

        stacks = [one for one in self.snapshot.stacks if rank(one) <= (0 if only_news else 3)]
        return parts.keep_in_order(stacks, _MOST_THREADS - 1, rank) or [self.snapshot.stacks[0]]

    def notes(self, drawn: list[Stack]) -> tuple[Span, ...]:
        left_out = [stack for stack in self.snapshot.stacks if stack not in drawn]
        names = [
            f"{stack.name or f'coroutine #{stack.id}'} "
            f"({f'{len(stack.open):,} open' if stack.open else 'list empty'})"
            for stack in left_out
        ]
        total = self.snapshot.thread_count - len(drawn)
        return (Span(f"Not drawn: {listed(names, 3, total)}.", "faint"),) if total else ()

    def add_thread(self, stack: Stack, most: int, only_news: bool) -> None:
        key = key_of(stack.id)
        slotted = {slot.upvalue for call in stack.calls for slot in call.slots}
        known = [self.things[one] for one in stack.open if one in self.things and one in slotted]
        entries = parts.keep_in_order(known, most, lambda one: not (one.is_new or one.is_changed))
        shown = {one.id for one in entries}
        name = parts.thread_heading(stack)[0] or f"coroutine #{stack.id}"
        head = Card(f"head_{key}", "plain", name, "list head" if stack.open else "list is empty")
        chain = [head]
        for is_shown, run in groupby(stack.open, shown.__contains__):
            ids = list(run)
            if is_shown:
                chain += [self.entry(self.things[one]) for one in ids]
            else:
                text = parts.more(len(ids), "open upvalue")
                chain.append(Card(f"after_{key_of(ids[0])}", "open", "", text, is_folded=True))
        self.cards += chain
        self.arrows += [Arrow(one.key, after.key, "next") for one, after in pairwise(chain)]
        rows = self.stack_rows(stack, shown, _MOST_SLOTS // 2 if only_news else _MOST_SLOTS)
        self.cards.append(Card(f"stack_{key}", "plain", *parts.thread_heading(stack), rows))
        if not shown:
            self.arrows.append(Arrow(head.key, f"stack_{key}", "beside"))

    def entry(self, upvalue: Thing) -> Card:
        assert upvalue.capture is not None
        names = parts.holder_names(self.things, upvalue.capture.holders)
        most = 3 if sum(map(len, names[:3])) <= 30 else 1
        held = listed(names, most, upvalue.capture.holder_count) or "no reachable closure"
        rows = (Row(f"held by {held}", style="prose"),)
        mark = "new" * upvalue.is_new
        return Card(key_of(upvalue.id), "open", upvalue.name, f"open #{upvalue.id}", rows, mark)

    def add_closed(self, upvalue: Thing) -> None:
        assert upvalue.capture is not None
        link = upvalue.links[0]
        rows = (
            Row(parts.value_text(self.things, link.value, upvalue.name), mark=parts.was(link)),
            Row(f"closed: {upvalue.capture.closed_by}", style="prose", tone="changed"),
        )
        detail = f"closed #{upvalue.id}"
        self.cards.append(
            Card(key_of(upvalue.id), "closed", upvalue.name, detail, rows, region="closed")
        )

    def stack_rows(self, stack: Stack, shown: set[int], most: int) -> tuple[Row, ...]:
        def call_rank(place: int) -> int:
            if any(slot.upvalue in shown for slot in stack.calls[place].slots):
                return 0
            return 1 + min(place, 3 * (len(stack.calls) - 1 - place))

        places = range(len(stack.calls))
        most_calls = max(_MOST_CALLS, sum(call_rank(place) == 0 for place in places) + 2)
        kept = parts.keep_in_order(places, most_calls, call_rank)
        slots = [slot for place in kept for slot in stack.calls[place].slots]
        kept_slots = parts.keep_in_order(
            slots,
            most + len(shown),
            lambda slot: 0 if slot.upvalue in shown else 2 - bool(slot.role),
        )
        rows: list[Row] = []
        skipped = 0
        for place, call in enumerate(stack.calls):
            skipped += call.skipped + (place not in kept)
            if place in kept:
                if skipped:
                    rows.append(parts.more_row(skipped, "call"))
                skipped = 0
                self.add_call(rows, stack, call, set(kept_slots), shown)
        if not any(call.slots for call in stack.calls):
            rows.append(Row("no local variables", style="prose"))
        return tuple(rows)

    def add_call(
        self, rows: list[Row], stack: Stack, call: Call, kept: set[Slot], shown: set[int]
    ) -> None:
        rows.append(Row(call.name, note=call.site, tone="plain", style="heading"))
        for is_kept, run in groupby(call.slots, kept.__contains__):
            slots = list(run)
            if not is_kept and len(slots) > 1:
                rows.append(Row(f"… {counted(len(slots), 'slot')}", style="prose"))
                continue
            for slot in slots:
                if slot.upvalue in shown:
                    target = f"stack_{key_of(stack.id)}"
                    self.arrows.append(Arrow(key_of(slot.upvalue), target, "open", 0, len(rows)))
                rows.append(parts.slot_row(self.things, slot))
