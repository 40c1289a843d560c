"""The calls at the last error, each with its line and its variables, and the tables they hold."""

from itertools import groupby
from typing import Final

from lualens.messages import message, plural
from lualens.observe.model import Changes, Fact, Kind, Observation, Place, Shown, Snapshot
from lualens.observe.values import shorten
from lualens.observe.wording import identity
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.views.annotated import FunctionName
from lualens_kernel.views.canvas import Canvas
from lualens_kernel.views.parts import key_of, more_calls, prose, rest_row

_MOST_TABLES: Final = 5
_MOST_FIELDS: Final = 5
_SOURCE_WIDTH: Final = 56
_KEY: Final = "calls"
_NOTHING_SEEN: Final = Observation(Snapshot({}, {}, {}, (), 0), Changes(0))


class Variable(Fact, frozen=True):
    name: str
    value: Shown
    is_closed: bool = False  # of an upvalue


class Call(Fact, frozen=True):
    function: FunctionName
    place: Place
    source: str
    thread: int  # below 1 for the main thread
    locals: tuple[Variable, ...] = ()
    upvalues: tuple[Variable, ...] = ()
    other_variables: int = 0
    skipped: int = 0  # calls left out just after this one


class Facts(Fact, frozen=True):
    error: str
    calls: tuple[Call, ...]  # outermost first
    seen: Observation | None = None  # not of a very deep stack


def draw(facts: Facts) -> Diagram:
    return _Calls(facts.seen or _NOTHING_SEEN).diagram(facts)


class _Calls(Canvas):
    def diagram(self, facts: Facts) -> Diagram:
        rows: list[Row] = []
        held: list[tuple[int, Shown]] = []
        for place, (thread, calls) in enumerate(groupby(facts.calls, lambda call: call.thread)):
            if place or thread > 0:
                name = self.words.name(thread) or identity(Kind.COROUTINE, thread)
                rows.append(prose(message("resumes {coroutine}", coroutine=name)))
            for call in calls:
                self._add_call(call, rows, held, has_failed=call is facts.calls[-1])
        self.add(Card(_KEY, "plain", message("calls"), message("the latest last"), tuple(rows)))
        tables = {value.id: thing for _, value in reversed(held) if (thing := self.thing_of(value))}
        for table in reversed(list(tables.values())[:_MOST_TABLES]):
            self.add_table(table, _MOST_FIELDS)
        for row, value in held:
            self.connect(Arrow(_KEY, key_of(value.id), source_row=row))
        notes = [Span(facts.error, bold=True)]
        if len({value.id for _, value in held}) >= len(self.cards):
            notes.append(Span(message("Tables with no arrow are not drawn."), "faint"))
        return Diagram(
            "debug",
            message("The last error"),
            message("as things were before the stack unwound"),
            tuple(self.cards.values()),
            self.arrows(),
            notes=tuple(notes),
        )

    def _add_call(
        self, call: Call, rows: list[Row], held: list[tuple[int, Shown]], has_failed: bool
    ) -> None:
        mark = message("failed here") * has_failed
        rows.append(Row(str(call.function), "", str(call.place), mark, "plain", "heading"))
        if call.source:
            source = shorten(call.source, _SOURCE_WIDTH)
            rows.append(Row(source, str(call.place.line), tone="changed" * has_failed))
        for variables, is_upvalue in ((call.locals, False), (call.upvalues, True)):
            for one in variables:
                if one.value.kind is Kind.TABLE and one.value.family:
                    held.append((len(rows), one.value))
                tone = note = ""
                if is_upvalue:
                    tone = "closed" if one.is_closed else "open"
                    note = message("closed upvalue") if one.is_closed else message("open upvalue")
                text = f"{one.name} = {self.value_text(one.value, one.name)}"
                rows.append(Row(text, note=note, tone=tone))
        if count := call.other_variables:
            rows.append(
                rest_row(plural("{count} other variable", "{count} other variables", count))
            )
        if call.skipped:
            rows.append(rest_row(more_calls(call.skipped)))
