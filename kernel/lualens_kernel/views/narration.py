"""What the collector did and is about to do, in sentences."""

from collections.abc import Iterator, Sequence
from typing import Final

from lualens.gc.collector import PAUSE, PROPAGATE, SWEEP
from lualens.gc.stepping import StepKind
from lualens.messages import listed, message, plural, template
from lualens.observe.journal import Journal
from lualens.observe.model import Color, Deed, Entry, Fact, Finalization, Root, Shown, Thing
from lualens_kernel.render.cards import Row, Span
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas

_MOST_SENTENCES: Final = 3  # about one kind of event
STEPS: Final = {
    StepKind.START: template("A cycle began: the roots turned gray."),
    StepKind.VISIT: template("Visited {subject}: it turned black, and {found} turned gray."),
    StepKind.DEFER: template(
        "Visited {subject}, which stays gray until the atomic phase, and {found} turned gray."
    ),
    StepKind.LIBRARY: template(
        "Visited the whole library: it turned black, and {found} turned gray."
    ),
    StepKind.ATOMIC: template(
        "The atomic phase finished the marking: what is still white is dead."
    ),
    StepKind.KEEP: template("Swept {subject}: it is kept, and is white again for the next cycle."),
    StepKind.FREE: template("Swept {subject}: it was white, so it is freed."),
    StepKind.SWEPT: template("The sweep is over."),
    StepKind.FINALIZE: template("Called the finalizer of {subject}."),
    StepKind.FINISH: template("No finalizer is waiting, so the cycle is over."),
    StepKind.MINOR: template("A minor collection ran: it marked and swept only the young objects."),
    StepKind.MAJOR: template("A major collection ran: it marked and swept every object."),
    StepKind.PHASE: template("Ran the {phase} phase to its end."),
    StepKind.CYCLE: template("Ran a full collection."),
}
_FATES: Final = {
    Finalization.MARKED: template("marked for __gc, no. {order:,}"),
    Finalization.DISARMED: template("marked for __gc, no. {order:,},\nbut it has no __gc now"),
    Finalization.QUEUED: template("queued for __gc, no. {order:,}"),
    Finalization.RUNNING: template("its __gc is running"),
    Finalization.RESURRECTED: template("{ran}\nand it is resurrected"),
    Finalization.FINALIZED: template("{ran}\na later sweep frees it"),
    Finalization.LATE: template("__gc was set too late\nand will not run"),
}


class Deeds(Fact, frozen=True):
    """What a journal has recorded."""

    entries: tuple[Entry, ...]
    counts: dict[Deed, int]
    freed_bytes: int

    @staticmethod
    def of(journal: Journal) -> "Deeds":
        return Deeds(tuple(journal.entries), dict(+journal.counts), journal.freed_bytes)

    def among(self, *kinds: Deed) -> tuple[list[Entry], int]:
        found = [entry for entry in self.entries if entry.deed in kinds]
        return found, sum(self.counts.get(kind, 0) for kind in kinds)


class StepTaken(Fact, frozen=True):
    """A step of `gc.stepping`."""

    kind: StepKind
    subject: Shown | None = None
    found: tuple[Shown, ...] = ()  # the first of the user's objects that turned gray
    found_count: int = 0
    phase: str = ""  # in which it began
    deeds: Deeds | None = None
    earlier: Deeds | None = None  # of the first step that is told: all that came before it


def fate(thing: Thing, has_failed: bool = False) -> list[Row]:
    """How it stands with its finalizer."""
    if thing.finalization is None:
        return []
    ran = message("__gc failed") if has_failed else message("__gc has run")
    lines = message(_FATES[thing.finalization], order=thing.finalization_order, ran=ran).split("\n")
    if thing.finalization is Finalization.MARKED and thing.family.is_garbage:
        lines.append(message("__gc will run"))
    return [parts.prose(line, "finalizer") for line in lines]


class Narrator:
    def __init__(self, canvas: Canvas) -> None:
        assert canvas.snapshot.collector is not None
        self._state = canvas.snapshot.collector
        self._roots = canvas.snapshot.roots
        self._words = canvas.words
        self._census = canvas.snapshot.census

    def caption(self, steps: Sequence[StepTaken], total: int) -> Iterator[Span]:
        """`steps` are the last of `total`."""
        state = self._state
        if state.cell and state.entries:
            yield Span(message("In cell {number}:", number=state.cell), bold=True)
        yield from self._steps(steps, total)
        if not (steps and steps[0].deeds):
            yield from self._told(Deeds(state.entries, state.counts, state.freed_bytes))
        if state.is_generational:
            yield from map(
                Span, self._generations(bool(steps) and steps[-1].kind is StepKind.MINOR)
            )
        yield from self._lists()

    def _steps(self, steps: Sequence[StepTaken], total: int) -> Iterator[Span]:
        if steps and (earlier := list(self._told(steps[0].earlier))):
            first = total - len(steps) + 1
            text = template("Before step {number:,}:") if total > 1 else template("Earlier:")
            yield from (Span(message(text, number=first)), *earlier)
        for number, step in enumerate(steps, total - len(steps) + 1):
            text = message(
                STEPS[step.kind],
                subject=step.subject and self._name(step.subject),
                found=self._names(step.found, step.found_count, 4) or message("nothing of yours"),
                phase=step.phase and message(step.phase),
            )
            if total > 1:
                text = message("Step {number:,}: {sentence}", number=number, sentence=text)
            yield Span(text, bold=number == total)
            yield from self._told(step.deeds)

    def _told(self, deeds: Deeds | None) -> Iterator[Span]:
        return (Span(sentence, "changed") for sentence in (self._deeds(deeds) if deeds else ()))

    def _generations(self, was_minor: bool) -> Iterator[str]:
        """Between collections, what is not white is old."""
        old = sum(sum(tally.colors[1:]) for tally in self._census if tally.family.is_garbage)
        if old and self._state.phase == PAUSE:
            yield plural(
                "{count} unreachable object is old, so no minor collection can free it, or what "
                "it refers to.",
                "{count} unreachable objects are old, so no minor collection can free them, or "
                "what they refer to.",
                old,
            )
        elif was_minor:
            yield message("A minor collection cannot free an old object, or what one refers to.")
        else:
            return
        yield message("%gc collect or collectgarbage() runs a major one, which can.")

    def _lists(self) -> Iterator[Span]:
        state = self._state
        gray = self._names(state.gray.first, state.gray.count)
        if state.phase == PROPAGATE and self._roots[Root.LIBRARY].color is Color.GRAY:
            gray = (
                message("{names}, then the library", names=gray) if gray else message("the library")
            )
        if gray:
            yield Span(message("Gray list, next first: {names}.", names=gray))
        if names := self._names(state.gray_again.first, state.gray_again.count):
            yield Span(message("To visit again in the atomic phase: {names}.", names=names))
        if state.phase == SWEEP:
            yield Span(message("Left to sweep: {what}.", what=parts.objects(state.unswept_count)))
        if state.marked.count > 1:
            text = template(
                "Marked for finalization, in order: {names}. Finalizers run in reverse."
            )
            yield Span(message(text, names=self._names(state.marked.first, state.marked.count)))

    def _name(self, value: Shown) -> str:
        if value.id == self._roots[Root.GLOBALS].id:
            return message("the globals table")
        is_main = value.id == self._roots[Root.STACK].id
        return message("the main thread") if is_main else self._words.named(value)

    def _names(self, values: Sequence[Shown], total: int, most: int = 5) -> str:
        return listed(list(map(self._name, values)), most, total)

    def _subjects(self, deeds: Deeds, deed: Deed) -> str:
        entries, count = deeds.among(deed)
        return self._names([entry.subject for entry in entries], count)

    def _deeds(self, deeds: Deeds) -> Iterator[str]:
        counts = deeds.counts
        barriers, count = deeds.among(Deed.BACK_BARRIER, Deed.FORWARD_BARRIER)
        yield from map(self._barrier, barriers[:_MOST_SENTENCES])
        if count > _MOST_SENTENCES:
            yield message("The barrier fired {count:,} times in all.", count=count)
        for deed, text in (
            (Deed.WEAK_VALUE_CLEARED, template("Cleared, for a dead weak value: {entries}.")),
            (Deed.WEAK_KEY_CLEARED, template("Cleared, for a dead weak key: {entries}.")),
        ):
            cleared, count = deeds.among(deed)
            if count:
                yield message(text, entries=listed(list(map(self._entry, cleared)), 3, count))
        if counts.get(Deed.QUEUED, 0) > counts.get(Deed.FINALIZED, 0):
            yield message("Queued for __gc: {names}.", names=self._subjects(deeds, Deed.QUEUED))
        if names := self._subjects(deeds, Deed.FINALIZED):
            yield message("Finalized, in order: {names}.", names=names)
        failures, count = deeds.among(Deed.FINALIZER_FAILED)
        for entry in failures[:_MOST_SENTENCES]:
            name, error = self._name(entry.subject), entry.details[0].text
            yield message("Error in the __gc of {name}: {error}", name=name, error=error)
        if count > _MOST_SENTENCES:
            yield plural(
                "{count} finalizer failed in all.", "{count} finalizers failed in all.", count
            )
        names, size = self._subjects(deeds, Deed.FREED), size_text(deeds.freed_bytes)
        if counts.get(Deed.FREED, 0) > 20:
            yield message("Freed ({size}): {names}.", size=size, names=names)
        elif names:
            yield message("Freed: {names}.", names=names)

    def _entry(self, entry: Entry) -> str:
        table = self._words.name(entry.subject.id, or_former=True)
        table = table or f"({self._words.value(entry.subject)})"
        return f"{table}[{self._words.named(entry.details[0])}]"

    def _barrier(self, entry: Entry) -> str:
        if entry.deed is Deed.FORWARD_BARRIER:
            text = template(
                "Barrier: {holder} was black and was given white {value}, which turned gray."
            )
        elif self._state.is_generational:
            text = template(
                "Barrier: {holder} is old and was given young {value}, so it is touched."
            )
        else:
            text = template(
                "Barrier: {holder} was black and was given white {value}, so it turned gray again."
            )
        return message(text, holder=self._name(entry.subject), value=self._name(entry.details[0]))
