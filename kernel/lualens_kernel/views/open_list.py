"""Each thread's list of open upvalues, beside the stack that it points into."""

from itertools import groupby, pairwise
from typing import Final

from lualens.messages import listed, message, plural
from lualens.observe.model import Stack, Thing
from lualens.observe.observer import Observer
from lualens_kernel.render.cards import Arrow, Card, Diagram, Region, Span
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas, MachineFacts, stack_key
from lualens_kernel.views.parts import key_of
from lualens_kernel.views.registry import Request

_MOST_THREADS: Final = 4
_MOST_ENTRIES: Final = 16  # over all lists
_MOST_SLOTS: Final = 14  # of one stack, besides those that entries point at
_MOST_REGISTERS: Final = 255
_MOST_CALLS: Final = 7
_MOST_CLOSED: Final = 4

Facts = MachineFacts


def look(observer: Observer, request: Request) -> Facts:
    """Draw each thread's list of open upvalues beside its stack."""
    return Facts(observer.observe())


def draw(facts: Facts) -> Diagram:
    return _Lists(facts.seen).diagram(facts.only_news)


class _Lists(Canvas):
    def diagram(self, only_news: bool) -> Diagram:
        stacks = self.choose_stacks(only_news)
        with_entries = sum(bool(stack.open) for stack in stacks)
        for stack in stacks:
            self.add_thread(stack, _MOST_ENTRIES // max(with_entries, 1 + only_news), only_news)
        closed = self.changes.closed
        for upvalue in closed[:_MOST_CLOSED]:
            self.add_upvalue(self.things[upvalue])
            self.add(self.cards[key_of(upvalue)]._replace(region="closed"))
            self.connect(Arrow(stack_key(stacks[0]), key_of(upvalue), "beside"))
        label = message("just closed: off the list")
        if len(closed) > _MOST_CLOSED:
            label = message("{count} of those just closed: off the list", count=_MOST_CLOSED)
        total = sum(tally.open for tally in self.census.values())
        return Diagram(
            "open",
            message("Open upvalues"),
            message("{count:,} open; one list for each thread, highest slot first", count=total),
            tuple(self.cards.values()),
            self.arrows(),
            (Region("closed", "plain", label),) * bool(closed),
            self.notes(stacks),
        )

    def choose_stacks(self, only_news: bool) -> list[Stack]:
        def rank(stack: Stack) -> int:
            if stack.id in self.changes.open_lists:
                return 0
            if stack.status in ("running", "normal") and any(call.place for call in stack.calls):
                return 1
            return 2 if stack.open else 3 if stack.id > 0 and stack.calls else 4

        stacks = [one for one in self.snapshot.stacks if rank(one) <= (0 if only_news else 3)]
        return parts.keep_in_order(stacks, _MOST_THREADS - 1, rank) or [self.snapshot.stacks[0]]

    def notes(self, drawn: list[Stack]) -> tuple[Span, ...]:
        names = [
            message("{thread} ({count:,} open)", thread=self.thread_name(one), count=one.open_count)
            if one.open_count
            else message("{thread} (list empty)", thread=self.thread_name(one))
            for one in self.snapshot.stacks
            if one not in drawn
        ]
        total = self.snapshot.thread_count - len(drawn)
        note = message("Not drawn: {what}.", what=listed(names, 3, total))
        return (Span(note, "faint"),) if total else ()

    def add_thread(self, stack: Stack, most: int, only_news: bool) -> None:
        slotted = {slot.upvalue for call in stack.calls for slot in call.slots}
        known = [self.things[one] for one in stack.open if one in self.things and one in slotted]
        entries = parts.keep_in_order(
            known, most, lambda u: not (self.is_new(u) or self.is_changed(u))
        )
        shown = {one.id for one in entries}
        state = message("list head") if stack.open else message("list is empty")
        chain = [f"head_{key_of(stack.id)}"]
        self.add(Card(chain[0], "plain", self.thread_name(stack), state))
        for is_shown, group in groupby(stack.open, shown.__contains__):
            run = list(group)
            if is_shown:
                chain += [self.add_entry(self.things[one]) for one in run]
            else:
                text = plural("{count} more open upvalue", "{count} more open upvalues", len(run))
                chain.append(f"after_{key_of(run[0])}")
                self.add(Card(chain[-1], "open", "", text, is_folded=True))
        for key, following in pairwise(chain):
            self.connect(Arrow(key, following, "next"))
        slots = _MOST_REGISTERS if self.snapshot.has_internals else _MOST_SLOTS
        self.add_pointed_at(stack, shown, slots // (1 + only_news))
        if not shown:
            self.connect(Arrow(chain[0], stack_key(stack), "beside"))

    def add_entry(self, upvalue: Thing) -> str:
        names = list(map(self.name_of, upvalue.holders))
        most = 3 if sum(map(len, names[:3])) <= 30 else 1
        held = message("held by {names}", names=listed(names, most, upvalue.holder_count))
        self.add_upvalue(upvalue, *[parts.prose(held)] * bool(names))
        return key_of(upvalue.id)

    def add_pointed_at(self, stack: Stack, shown: set[int], most: int) -> None:
        def call_rank(place: int) -> int:
            if any(slot.upvalue in shown for slot in stack.calls[place].slots):
                return 0
            return 1 + min(3 * place, len(stack.calls) - 1 - place)

        places = range(len(stack.calls))
        most_calls = max(_MOST_CALLS, sum(call_rank(place) == 0 for place in places) + 2)
        calls = parts.keep_in_order(places, most_calls, call_rank)
        newest_first = [slot for place in calls for slot in stack.calls[place].slots][::-1]
        slots = parts.keep_in_order(
            newest_first, most + len(shown), lambda s: 0 if s.upvalue in shown else 2 - s.must_close
        )
        self.add_stack(stack, calls, set(slots))
        if not slots:
            card = self.cards[stack_key(stack)]
            self.add(card._replace(rows=(*card.rows, parts.prose(message("no local variables")))))
