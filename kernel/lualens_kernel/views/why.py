"""Why an object is alive: a shortest strong path from a root, and the other references to it."""

from collections.abc import Iterator
from typing import Final

from lualens.gc.references import Strength, Via
from lualens.messages import listed, message, plural, template
from lualens.observe.model import Changes, Kind, Observation, Shown
from lualens.observe.observer import Observer
from lualens.observe.retention import Hold, Hop, Retention, Verdict, explain
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import narration, parts
from lualens_kernel.views.canvas import Canvas
from lualens_kernel.views.memory import phrases
from lualens_kernel.views.parts import key_of, prose
from lualens_kernel.views.registry import Request

_ROLES: Final = {
    Via.LOCAL: template("local"),
    Via.FIELD: template("field"),
    Via.UPVALUE: template("upvalue"),
}
_UNLABELLED: Final = {
    Via.METATABLE: template("its metatable"),
    Via.KEY: template("one of its keys"),
    Via.VALUE: template("its value"),
    Via.STACK: template("a temporary or a running function"),
    Via.OPEN_LIST: template("its list of open upvalues"),
    Via.CODE: template("a constant or a name in its code"),
}
_VERDICTS: Final = {
    Verdict.REACHABLE: template("it is reachable"),
    Verdict.FINALIZER: template("it is kept only for a finalizer"),
    Verdict.UNREACHABLE: template("nothing keeps it alive"),
}
_HOLDS: Final = {
    Hold.ONE: template("Cutting this reference, the last of the path, frees it: {size} in all."),
    Hold.SEVERAL: template(
        "Several paths hold it, so it outlives any one reference. Cutting them all frees {size}."
    ),
    Hold.DOOMED: template("Only an entry with a dead weak value leads to it, so it will be freed."),
}

Facts = Retention


def look(observer: Observer, request: Request) -> Facts:
    """Draw the shortest strong path from a root to an object, or say that there is none.

    It says whether cutting one reference would free it. It also takes a string, a line such as
    In[2]:4 or game.lua:17 for what that line made, or an id as the pictures show it.
    """
    return explain(observer, request.values[0])


def draw(facts: Facts) -> Diagram:
    return _Path(facts).diagram()


class _Path(Canvas):
    def __init__(self, facts: Facts) -> None:
        super().__init__(Observation(facts.snapshot, Changes(facts.snapshot.newest_id)))
        self.facts = facts
        self.start = facts.path[0].holder if facts.path else facts.subject

    def diagram(self) -> Diagram:
        facts, previous = self.facts, ""
        if facts.verdict is Verdict.FINALIZER:
            rows = (prose(message("waiting")),)
            self.add(Card("queue", "finalizer", message("__gc queue"), message("root"), rows))
            self.connect(Arrow("queue", self.add_rows(self.start), "path", 0, 0))
        for number, hop in enumerate((*facts.path, *facts.others)):
            if hop.skipped:
                self.add(
                    Card("gap", "plain", "", parts.more_objects(hop.skipped - 1), is_folded=True)
                )
                self.add(self.cards[previous]._replace(rows=(prose("…"),)))
                self.connect(Arrow(previous, "gap", "path", 0))
                self.connect(Arrow("gap", key_of(hop.holder.id), "path"))
            source, previous = (
                self.add_rows(hop.holder, self.row(hop)),
                self.add_rows(hop.link.value),
            )
            row, strength = len(self.cards[source].rows) - 1, hop.link.strength
            if number < len(facts.path):
                style = "path" if strength is Strength.STRONG else "keyed path"
                self.connect(Arrow(source, previous, style, row, 0))
            else:
                self.connect(Arrow(source, previous, strength.value, row))
        self.add_rows(facts.subject, *self.contents())
        title = message("Why {object}?", object=self.words.named(facts.subject))
        summary = message(_VERDICTS[facts.verdict])
        notes = (*map(Span, self.line_notes()), *map(Span, _notes(facts)), *_freeing(facts))
        return Diagram("why", title, summary, (*self.cards.values(),), self.arrows(), (), notes)

    def line_notes(self) -> Iterator[str]:
        if (made := self.facts.made) is None:
            return
        counts = [parts.counted(one.family.kind, one.count) for one in made.alive if one.family]
        if counts:
            yield message(
                "Still alive from {site}: {objects}. That retains {size}.",
                site=made.site,
                objects=listed(counts),
                size=size_text(made.retained),
            )
        if made.garbage_count:
            garbage = parts.objects(made.garbage_count)
            yield message("Garbage from {site}: {objects}.", site=made.site, objects=garbage)
        if made.holder:
            names = phrases.Phrases(self.snapshot.names)
            yield message(
                "{holder} leads to {count:,} of them. The heaviest of those is drawn.",
                holder=names.name(made.holder) or names.what(made.holder.value),
                count=made.held_count,
            )

    def add_rows(self, value: Shown, *rows: Row) -> str:
        card = self.cards.get(key_of(value.id)) or self.bare_card(value)
        self.add(card._replace(rows=card.rows + rows))
        return card.key

    def bare_card(self, value: Shown) -> Card:
        if value.kind is None:
            return Card(key_of(None), "plain", "", self.words.value(value))
        if thing := self.thing_of(value):
            card = self.heading(thing)._replace(title=self.words.name(thing.id, or_former=True))
        else:
            is_globals = value.id == self.facts.globals_id
            title = message("globals") if is_globals else self.words.named(value)
            is_root = is_globals or value == self.start or value.kind is Kind.COROUTINE
            detail = message("root") if is_root else message("built in")
            card = Card(key_of(value.id), "plain", title, detail)
        if value.id not in self.facts.garbage:
            return card
        detail = parts.commas(card.detail * bool(thing), message("unreachable"))
        return card._replace(tone="garbage", detail=detail)

    def row(self, hop: Hop) -> Row:
        note = message("weak") * (hop.link.strength is Strength.WEAK)
        if hop.link.strength is Strength.EPHEMERON:
            note = message("while its key lives") if hop.keeps_alive else message("its key is dead")
        if hop.link.via in _UNLABELLED:
            return Row(message(_UNLABELLED[hop.link.via]), note=note, style="prose")
        is_global = hop.holder.id == self.facts.globals_id
        role = message("global") if is_global else message(_ROLES[hop.link.via])
        return Row(self.words.label(hop.link), note=note or role)

    def contents(self) -> list[Row]:
        """Enough of the object itself to know it by."""
        rows = []
        if thing := self.thing_of(self.facts.subject):
            rows = self.field_rows(thing, 3) if thing.kind is Kind.TABLE else []
            if thing.family.site:
                rows.append(prose(message("made at {site}", site=thing.family.site)))
            rows += narration.fate(thing)
        is_string = self.facts.subject.kind is None
        return rows or [prose(message("this string") if is_string else message("this object"))]


def _freeing(facts: Facts) -> Iterator[Span]:
    if facts.hold is not None:
        yield Span(message(_HOLDS[facts.hold], size=size_text(facts.retained)), bold=True)
    if facts.finalizers:
        yield Span(phrases.finalizers_note(facts.finalizers))
    if facts.copies > 1:
        text = template("This is one of {count:,} equal strings: long strings are not shared.")
        yield Span(message(text, count=facts.copies))


def _notes(facts: Facts) -> Iterator[str]:
    count, weak = facts.other_count, facts.weak_count
    if facts.verdict is Verdict.FINALIZER:
        yield message("Only the queue of objects that wait for __gc leads to it.")
    elif facts.verdict is Verdict.UNREACHABLE and facts.subject.kind is None:
        yield message("No reachable object holds this string.")
    elif facts.verdict is Verdict.UNREACHABLE:
        if not count:
            yield message("No other object refers to it.")
        elif weak == count:
            yield message("Only weak references remain.")
        elif weak:
            yield message("Only weak references remain, besides those of other garbage.")
        else:
            yield message("Only unreachable objects refer to it.")
        yield message("It is garbage that has not been collected yet.")
    elif not facts.path:
        yield message("It is a root.")
    else:
        yield plural(
            "In bold, a shortest strong path from a root: {count} reference.",
            "In bold, a shortest strong path from a root: {count} references.",
            facts.length,
        )
        keys = [hop.link.key for hop in facts.path if hop.link.strength is Strength.EPHEMERON]
        for key in filter(None, keys[:2]):
            yield message(
                "The dashed one holds only while its key is reachable: see %why #{id}.", id=key.id
            )
        if not count:
            yield message("Nothing else refers to it.")
        elif weak == count:
            yield message("Every other reference to it is weak.")
        else:
            yield plural(
                "It has {count} other reference too.", "It has {count} other references too.", count
            )
    if count > len(facts.others):
        yield message("Only {count} of the other references are drawn.", count=len(facts.others))
