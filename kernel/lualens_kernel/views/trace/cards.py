"""One step as a diagram: the usual cards, in four columns, with what the step is about stressed."""

from typing import Final

from lualens.messages import listed, message, template
from lualens.observe.model import Kind, Root, Stack
from lualens.observe.trace.events import EventKind, Step
from lualens_kernel.render.cards import Arrow, Card, Diagram, Region, Row, Span
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas
from lualens_kernel.views.parts import key_of

_MOST_UPVALUE_ROWS: Final = 6
_MOST_FIELDS: Final = 8
_LONGEST_LIST: Final = 30
# From left to right, which is the way that the arrows go.
_COLUMNS: Final = {
    Kind.CLOSURE: template("closures"),
    Kind.UPVALUE: template("upvalues"),
    Kind.COROUTINE: template("stack, growing downwards"),
    Kind.TABLE: template("tables"),
}
_STRESSING: Final = {
    *(EventKind.CLOSURE, EventKind.RESUME, EventKind.YIELD),
    *(EventKind.MARKED, EventKind.FINALIZER, EventKind.CLOSE),
}


def diagram_of(step: Step) -> Diagram:
    return _Step(step).diagram()


class _Step(Canvas):
    def __init__(self, step: Step) -> None:
        super().__init__(step.after, is_compact=True)
        self.events = step.events
        self.column = Kind.COROUTINE
        about = (one.upvalue or (one.kind in _STRESSING and one.subject.id) for one in self.events)
        self.subjects = set(map(key_of, filter(None, about)))

    def add(self, card: Card) -> None:
        is_stressed = card.key.removeprefix("stack_") in self.subjects
        super().add(card._replace(region=self.column, is_stressed=is_stressed))

    def diagram(self) -> Diagram:
        for stack in self.snapshot.stacks:
            self.add_stack(stack, first=[self.open_list(stack)], top_mark=self.top_mark(stack))
        self.column, globals_ = Kind.TABLE, self.snapshot.roots[Root.GLOBALS]
        if globals_.links:
            rows = tuple(self.field_rows(globals_, _MOST_FIELDS))
            self.add(Card("globals", "plain", message("globals"), "_ENV", rows))
        reused = {one.upvalue for one in self.events if one.kind is EventKind.REUSED}
        for thing in self.things.values():
            self.column = thing.kind
            if thing.kind is Kind.TABLE:
                self.add_table(thing, _MOST_FIELDS)
            elif thing.kind is Kind.CLOSURE:
                self.add_closure(
                    thing, [one for one in thing.links if one.value.family][:_MOST_UPVALUE_ROWS]
                )
            else:
                self.add_upvalue(thing)
            if thing.id in reused:
                self.add(self.cards[key_of(thing.id)]._replace(mark=message("reused")))
        partial = Span(message("More objects are in reach than fit in this picture."), "faint")
        return Diagram(
            "trace",
            "",
            "",
            tuple(self.cards.values()),
            tuple(
                self.stressed(one)
                for one in self.arrows()
                if self.cards[one.target].tone != "table"
            ),
            tuple(Region(kind, "plain", message(title)) for kind, title in _COLUMNS.items()),
            (partial,) * (not self.snapshot.is_complete),
        )

    def stressed(self, arrow: Arrow) -> Arrow:
        """The arrows of the running closure stand out, and those that the step is about."""
        stacks = (one for one in self.snapshot.stacks if one.status == "running")
        running = [key_of(c.function.id) for one in stacks for c in one.calls[-1:] if c.function]
        ends = self.cards[arrow.source], self.cards[arrow.target]
        is_active = arrow.source in running or any(card.is_stressed for card in ends)
        return arrow._replace(style="path") if is_active and arrow.style == "strong" else arrow

    def open_list(self, stack: Stack) -> Row:
        entries = [f"{self.words.name(one)} #{one}" for one in stack.open]
        if len(" → ".join(entries)) > _LONGEST_LIST:
            entries = [f"#{one}" for one in stack.open]
        if not entries:
            return parts.prose(message("open list: empty"))
        text = listed([" → ".join(entries)], 1, 1 + stack.open_count - len(entries))
        return parts.prose(message("open list: {entries}", entries=text))

    def top_mark(self, stack: Stack) -> str:
        if stack.status != "running" or not stack.calls:
            return ""
        kinds = {one.kind for one in self.events if one.subject == stack.calls[-1].function}
        if EventKind.CALL in kinds:
            return message("called")
        if EventKind.RETURN in kinds:
            return message("returning")
        return message("error") * any(one.kind is EventKind.ERROR for one in self.events)
