"""What the collector did and is about to do, in sentences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from lualens.messages import listed
from lualens.observe.snapshot import CollectorState, Event, Shown, Snapshot, Thing
from lualens_kernel.render.cards import Row, Span
from lualens_kernel.render.theme import counted, size_text

_MOST_SENTENCES: Final = 3  # about one kind of event
_MOST_STEPS_TOLD: Final = 5


class StepTaken(NamedTuple):
    """A step of `gc.stepping`, by the ids of the user's objects."""

    kind: str
    subject: int | None
    found: tuple[int, ...]  # the first of them
    found_count: int
    stays_gray: bool


def tell_steps(steps: Sequence[StepTaken], total: int, snapshot: Snapshot) -> list[str]:
    """`steps` are the last of `total`, and their objects are the snapshot's notable ones."""
    names = {one.id: _name(one) for one in snapshot.notable}
    told = [_tell(step, names) for step in steps[-_MOST_STEPS_TOLD:]]
    if total == 1:
        return told
    first = total - len(told) + 1
    return [f"Step {number:,}: {sentence}" for number, sentence in enumerate(told, first)]


def _tell(step: StepTaken, names: Mapping[int | None, str]) -> str:
    subject = names.get(step.subject, "")
    found = listed([names[one] for one in step.found], total=step.found_count)
    turned = f"{found} turned gray" if found else "nothing of yours turned gray"
    if step.stays_gray:
        return f"Visited {subject}, which stays gray until the atomic phase, and {turned}."
    return {
        "start": "A cycle began: the roots turned gray.",
        "visit": f"Visited {subject}: it turned black, and {turned}.",
        "library": f"Visited the whole library: it turned black, and {turned}.",
        "atomic": "The atomic phase finished the marking: what is still white is dead.",
        "keep": f"Swept {subject}: it is kept, and is white again for the next cycle.",
        "free": f"Swept {subject}: it was white, so it is freed.",
        "swept": "The sweep is over.",
        "finalize": f"Called the finalizer of {subject}.",
        "finish": "No finalizer is waiting, so the cycle is over.",
        "minor": "A minor collection ran: it marked and swept only the young objects.",
        "major": "A major collection ran: it marked and swept every object.",
    }[step.kind]


def _name(value: Shown) -> str:
    return {"_G": "the globals", "main thread": "the main thread"}.get(value.text, value.text)


def _names(values: Sequence[Shown], total: int) -> str:
    return listed(list(map(_name, values)), 5, total)


def ordinal(number: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"} if number % 100 not in (11, 12, 13) else {}
    return f"{number:,}{endings.get(number % 10, 'th')}"


def fate(thing: Thing, snapshot: Snapshot | None = None) -> list[Row]:
    """How it stands with its finalizer."""
    order = ordinal(thing.finalization_order)
    events = () if snapshot is None else snapshot.collector.events
    failed = any(one.kind == "finalizer failed" and one.subject.id == thing.id for one in events)
    ran = "__gc failed" if failed else "__gc has run"
    lines = {
        "marked": [f"marked {order} for __gc", "__gc will run" * thing.family.is_garbage],
        "disarmed": [f"marked {order} for __gc", "but it has no __gc now"],
        "queued": [f"queued {order} for __gc"],
        "running": ["its __gc is running"],
        "resurrected": [ran, "and it is resurrected"],
        "finalized": [ran, "a later sweep frees it"],
        "late": ["__gc was set too late", "and will not run"],
    }.get(thing.finalization, [])
    return [Row(line, style="prose", tone="finalizer") for line in lines if line]


def notes(snapshot: Snapshot) -> Iterator[Span]:
    state = snapshot.collector
    yield from (Span(sentence, "changed") for sentence in events(state))
    waiting = [_names(state.gray, state.gray_count)] if state.gray else []
    library_is_gray = any(root.key == "library" and root.color == "gray" for root in snapshot.roots)
    if state.phase == "propagate" and library_is_gray:
        waiting.append("the library")
    if waiting:
        yield Span(f"Gray list, next first: {', then '.join(waiting)}.")
    if state.gray_again:
        names = _names(state.gray_again, state.gray_again_count)
        yield Span(f"To visit again in the atomic phase: {names}.")
    if state.phase == "sweep":
        yield Span(f"Left to sweep: {counted(state.unswept_count, 'object')}.")
    if state.marked_count > 1:
        names = _names(state.marked, state.marked_count)
        yield Span(f"Marked for finalization, in order: {names}. Finalizers run in reverse.")


def events(state: CollectorState) -> Iterator[str]:
    counts = state.event_counts

    def of(*kinds: str) -> tuple[list[Event], int]:
        found = [event for event in state.events if event.kind in kinds]
        return found, sum(counts.get(kind, 0) for kind in kinds)

    barriers, count = of("back barrier", "forward barrier")
    yield from (_barrier(event, state) for event in barriers[:_MOST_SENTENCES])
    if count > _MOST_SENTENCES:
        yield f"The barrier fired {count:,} times in all."
    for kind in ("weak value", "weak key"):
        cleared, count = of(f"{kind} cleared")
        if count:
            entries = [f"{_bare(one.subject)}[{one.details[0].text}]" for one in cleared]
            yield f"Cleared, for a dead {kind}: {listed(entries, 3, count)}."
    for kind, opening in (("queued", "Queued for __gc"), ("finalized", "Finalized, in order")):
        found, count = of(kind)
        if count and (kind == "finalized" or count > counts.get("finalized", 0)):
            yield f"{opening}: {_names([one.subject for one in found], count)}."
    failures, count = of("finalizer failed")
    for event in failures[:_MOST_SENTENCES]:
        yield f"Error in the __gc of {event.subject.text}: {event.details[0].text}"
    if count > _MOST_SENTENCES:
        yield f"{count:,} finalizers failed in all."
    freed, count = of("freed")
    if count:
        size = f" ({size_text(counts['freed bytes'])})" if count > 20 else ""
        yield f"Freed{size}: {_names([one.subject for one in freed], count)}."


def _bare(value: Shown) -> str:
    name = value.text.rpartition(" #")[0]
    return name if name and name != "table" else f"({value.text})"


def _barrier(event: Event, state: CollectorState) -> str:
    holder, value = _name(event.subject), event.details[0].text
    if event.kind == "forward barrier":
        return f"Barrier: {holder} was black and was given white {value}, which turned gray."
    if state.mode == "generational":
        return f"Barrier: {holder} is old and was given young {value}, so it is touched."
    return f"Barrier: {holder} was black and was given white {value}, so it turned gray again."
