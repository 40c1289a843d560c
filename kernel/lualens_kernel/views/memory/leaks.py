"""What a cell left behind: who holds it, which lines made it, and which tables grew."""

from collections.abc import Iterator
from typing import Final

from lualens.messages import listed, message, plural, template
from lualens.observe.memory.captures import Capture
from lualens.observe.memory.leaks import Growth, Holder, Leaks, Outcome
from lualens.observe.memory.subjects import Route, Subject
from lualens.observe.model import Kind
from lualens.observe.wording import joined, key_text
from lualens_kernel.render.cards import Card, Diagram, Page, Row, Span
from lualens_kernel.render.theme import size_text
from lualens_kernel.views.memory import outline, phrases
from lualens_kernel.views.memory.outline import Line, Outline

_OUTCOMES: Final = {
    Outcome.NOTHING: template("no leak: nothing new is reachable"),
    Outcome.REPLACED: template("no leak: {size} is new, and {released} was let go"),
    Outcome.DEFINITIONS: template("no leak shows: the new {size} is what the cell defines"),
    Outcome.GREW: template("{size} is reachable that was not before"),
}
_OPEN_FROM: Final = 0.2  # of all that is new
_NOTABLE_BYTES: Final = 1024

Facts = Leaks


def draw(facts: Facts) -> Page:
    return _Report(facts).page()


class _Report:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.phrases = phrases.Phrases(facts.names)
        self.total = max(facts.bytes, 1)

    def page(self) -> Page:
        facts, has_grown = self.facts, self.facts.outcome is Outcome.GREW
        holders = list(map(self.holder, facts.holders))
        if others := facts.others:
            text = plural("{count} more holder", "{count} more holders", others.count)
            holders.append(Line("", text, (size_text(others.bytes),), others.handle))
        grown = plural("{count} table has grown", "{count} tables have grown", facts.grown_count)
        outlines = [
            Outline(message("Who holds it"), (message("new"),), holders, has_grown),
            Outline(grown, (message("new"),), list(map(self.growth, facts.grown)), has_grown),
        ]
        size, released = size_text(facts.bytes), size_text(facts.released_bytes)
        diagram = Diagram(
            "leaks",
            message("Leaks"),
            message(_OUTCOMES[facts.outcome], size=size, released=released),
            tuple(map(self.card, range(len(holders)), holders)),
            notes=tuple(map(Span, self.notes())),
        )
        return outline.page(diagram, outlines)._replace(sheet=outline.sheet(diagram, outlines))

    def name(self, subject: Subject, route: Route) -> str:
        """A name that starts at an upvalue says whose; else the whole path is the best name."""
        return (subject.owner and self.phrases.name(subject)) or self.phrases.route(route)

    def holder(self, holder: Holder) -> Line:
        name, what = (
            self.name(holder.subject, holder.route),
            self.phrases.what(holder.subject.value),
        )
        if name == what:
            is_thread = holder.subject.value.kind is Kind.COROUTINE
            what = message("root") if is_thread else message("built in")
        if holder.entries:
            what = plural(
                "{what}, with {count} more entry",
                "{what}, with {count} more entries",
                holder.entries,
                what=what,
            )
        groups = [
            Line(
                "",
                phrases.share_text(group.share),
                (size_text(group.share.bytes),),
                group.share.handle,
                group.share.bytes / self.total,
                below=self.phrases.route(group.route),
            )
            for group in holder.groups
        ]
        weight = holder.bytes / self.total
        figures = (size_text(holder.bytes),)
        return Line(
            name, what, figures, holder.subject.handle, weight, groups, weight >= _OPEN_FROM
        )

    def growth(self, growth: Growth) -> Line:
        text = plural(
            "from {before:,} to {count} entry",
            "from {before:,} to {count} entries",
            growth.entries,
            before=growth.entries_before,
        )
        if growth.count > 1:
            text = message(
                "and {count:,} like it, in all {change}", count=growth.count - 1, change=text
            )
        name = self.name(growth.subject, growth.route)
        return Line(name, text, (size_text(growth.bytes),), growth.subject.handle)

    def card(self, place: int, line: Line) -> Card:
        rows = []
        for group in line.children:
            rows += [Row(group.text, note=group.figures[0], style="plain"), Row(group.below)]
        detail = f"{line.text}; {line.figures[0]}"
        return Card(f"holder{place}", "plain", line.name, detail, tuple(rows))

    def notes(self) -> Iterator[str]:
        facts = self.facts
        yield from map(_capture_text, facts.captures)
        if facts.outcome is Outcome.GREW and facts.released_bytes >= _NOTABLE_BYTES:
            yield message("The cell also let go of {size}.", size=size_text(facts.released_bytes))
        if facts.spare_bytes >= _NOTABLE_BYTES:
            yield message(
                "Stacks, and tables with no more entries than before, have {size} more room. "
                "Lua uses it again.",
                size=size_text(facts.spare_bytes),
            )
        if facts.outcome is Outcome.DEFINITIONS:
            yield message("To test that code, call it from another cell under %%leaks.")


def _capture_text(capture: Capture) -> str:
    used = [joined(capture.variable, key_text(key)) for key in capture.keys]
    return plural(
        "The function at {site} uses only {used}, but its upvalue {name} holds the whole table: "
        "{size} more. See %why {handle}.",
        "The function at {site} uses only {used}, but its upvalue {name} holds the whole table: "
        "{size} more, in {count} upvalues. See %why {handle}.",
        capture.count,
        site=capture.function,
        used=listed(used, total=capture.key_count) or f"#{capture.variable}",
        name=capture.variable,
        size=size_text(capture.unused_bytes),
        handle=capture.handle,
    )
