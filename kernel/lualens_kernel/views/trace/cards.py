"""One step as a diagram: the usual cards, in four columns, with what the step is about stressed."""

from collections.abc import Collection, Sequence
from typing import Final

from msgspec.structs import replace

from lualens.gc.stepping import StepKind
from lualens.messages import listed, message, template
from lualens.observe.model import Color, Holder, Kind, Link, Root, Stack, Thing
from lualens.observe.trace.events import EventKind, Step
from lualens_kernel.render.cards import Arrow, Card, Diagram, Region, Row, Span
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas, stack_key
from lualens_kernel.views.parts import key_of
from lualens_kernel.views.trace.titles import with_steady_names

_MOST_UPVALUE_ROWS: Final = 6
_MOST_FIELDS: Final = 12
_LONGEST_LIST: Final = 30
_GLOBALS: Final = "globals"
# From left to right, which is the way that the arrows go.
_COLUMNS: Final = {
    Kind.CLOSURE: template("closures"),
    Kind.UPVALUE: template("upvalues"),
    Kind.COROUTINE: template("stack, growing downwards"),
    Kind.TABLE: template("tables"),
}
# Most cards are the same for many steps. By key: what one was made from, itself and its arrows.
_Made = dict[str, tuple[object, Card, list[Arrow]]]


def diagrams_of(steps: Sequence[Step], named: Sequence[Collection[int | None]]) -> list[Diagram]:
    """`named` has, for each step, the objects that its sentence speaks of."""
    snapshots = with_steady_names([step.after.snapshot for step in steps])
    made: _Made = {}
    return [
        _Step(replace(step, after=replace(step.after, snapshot=snapshot)), ids, made).diagram()
        for step, snapshot, ids in zip(steps, snapshots, named, strict=True)
    ]


class _Step(Canvas):
    def __init__(self, step: Step, named: Collection[int | None], made: _Made) -> None:
        super().__init__(step.after, is_compact=True)
        self.made = made
        self.leaving: list[Arrow] = []
        self.events = step.events
        self.column = Kind.COROUTINE
        self.subjects = set(map(key_of, named))
        if self.snapshot.roots[Root.GLOBALS].id in named:
            self.subjects.add(_GLOBALS)
        self.tables_in: dict[Row, str] = {}

    def add(self, card: Card) -> None:
        is_stressed = card.key.removeprefix("stack_") in self.subjects
        super().add(card._replace(region=self.column, is_stressed=is_stressed))
        for place, row in enumerate(card.rows if self.tables_in else ()):
            if row in self.tables_in:
                self.connect(Arrow(card.key, self.tables_in.pop(row), source_row=place))

    def connect(self, arrow: Arrow) -> None:
        self.leaving.append(arrow)
        super().connect(arrow)

    def add_thing(self, thing: Thing) -> None:
        key, self.column, self.leaving = key_of(thing.id), thing.kind, []
        is_quiet = not (self.is_new(thing) or self.is_changed(thing) or key in self.subjects)
        facts = thing, self.snapshot.names.get(thing.id), self.snapshot.is_counted
        if is_quiet and key in self.made and self.made[key][0] == facts:
            _, self.cards[key], arrows = self.made[key]
            for arrow in arrows:
                super().connect(arrow)
            return
        if thing.kind is Kind.TABLE:
            self.add_table(thing, _MOST_FIELDS)
        elif thing.kind is Kind.CLOSURE:
            links = [one for one in thing.links if one.value.family]
            self.add_closure(thing, links[:_MOST_UPVALUE_ROWS])
        else:
            self.add_upvalue(thing)
        if is_quiet:
            self.made[key] = facts, self.cards[key], self.leaving

    def field_row(self, holder: int, link: Link) -> Row:
        row = super().field_row(holder, link)
        if link.value.kind is Kind.TABLE and link.value.id != holder:
            self.tables_in[row] = key_of(link.value.id)
        return row

    def diagram(self) -> Diagram:
        for stack in self.snapshot.stacks:
            self.add_stack(stack, first=[self.open_list(stack)], top_mark=self.top_mark(stack))
        globals_, first = self.snapshot.roots[Root.GLOBALS], self.events[0]
        if globals_.links or first.kind is EventKind.COLLECTOR:
            rows = tuple(self.field_rows(globals_, _MOST_FIELDS)) if globals_.links else ()
            self.add(Card(_GLOBALS, "plain", message("globals"), "_ENV", rows))
        reused = {one.upvalue for one in self.events if one.kind is EventKind.REUSED}
        for thing in self.things.values():
            self.add_thing(thing)
            if thing.id in reused:
                self.add(self.cards[key_of(thing.id)]._replace(mark=message("reused")))
        if first.kind is EventKind.COLLECTOR:
            self.paint_all(globals_, first.subject.id if first.cause == StepKind.FREE else None)
        partial = Span(message("More objects are in reach than fit in this picture."), "faint")
        running = [
            key_of(one.function.id) for one in self.snapshot.running.calls[-1:] if one.function
        ]
        return Diagram(
            "trace",
            "",
            "",
            tuple(self.cards.values()),
            tuple(self.stressed(one, running) for one in self.arrows()),
            tuple(Region(kind, "plain", message(title)) for kind, title in _COLUMNS.items()),
            (partial,) * (not self.snapshot.is_complete),
        )

    def stressed(self, arrow: Arrow, running: Collection[str]) -> Arrow:
        """The arrows of the running closure stand out, and those that the step is about."""
        ends = self.cards[arrow.source], self.cards[arrow.target]
        is_active = arrow.source in running or ends[0].is_stressed or ends[1].is_stressed
        return arrow._replace(style="path") if is_active and arrow.style == "strong" else arrow

    def paint_all(self, globals_: Holder, freed: int | None) -> None:
        """In the collector's steps, the cards have its colours."""
        self.paint(_GLOBALS, globals_.color)
        for stack in self.snapshot.stacks:
            self.paint(stack_key(stack), stack.color or Color.WHITE, not stack.is_reachable)
        for thing in self.things.values():
            self.paint(key_of(thing.id), thing.color, thing.family.is_garbage, thing.id == freed)

    def paint(
        self, key: str, color: Color, is_garbage: bool = False, is_freed: bool = False
    ) -> None:
        card = self.cards[key]
        text = parts.commas(message(color), message("unreachable") * is_garbage)
        row = Row(text, mark=message("freed") * is_freed, tone=color.value, style="plain")
        self.cards[key] = card._replace(tone=color.value, rows=(*card.rows, row))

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
