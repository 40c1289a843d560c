"""What a step did, in words."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from lualens.compiler.sentences import sentence
from lualens.gc.stepping import StepKind
from lualens.messages import listed, message, plural, plural_template, template
from lualens.observe.model import Root, Shown
from lualens.observe.trace.events import Event, Gap, How, Recording, Step
from lualens.observe.trace.events import EventKind as Kind
from lualens.observe.wording import key_text
from lualens_kernel.render.theme import visible
from lualens_kernel.views.narration import STEPS
from lualens_kernel.views.trace.effects import Effects
from lualens_kernel.views.trace.phrases import BETWEEN, Phrases, code, marked_up
from lualens_kernel.views.trace.templates import CYCLES, IN_A_GAP, SENTENCES, WHY_CLOSED

_MOST_SENTENCES: Final = 6  # about events

# These happen once the rest of their line has.
_AFTER_ASSIGNMENTS: Final = {
    *(Kind.CALL, Kind.RETURN, Kind.ERROR, Kind.RESULT, Kind.LOOP),
    *(Kind.YIELD, Kind.TO_CLOSE, Kind.MARKED, Kind.FOR, Kind.END, Kind.REHASH),
}


class Account(NamedTuple):
    pieces: list[str]
    named: set[int | None]  # the ids of the objects that it speaks of


def describe(step: Step, recording: Recording) -> Account:
    teller = _Teller(step, recording.listings[0].name)
    told = teller.sentences()
    if step.instruction:
        operands, explanation = recording.codes[step.code].instructions[step.instruction]
        instruction = code(f"{explanation.opcode} {operands}".strip())
        action = visible(sentence(explanation))
        told.insert(0, message("{instruction}: {action}.", instruction=instruction, action=action))
    return Account(" ".join(told).split(BETWEEN), teller.say.named - {None})


def describe_gap(gap: Gap) -> str:
    among = [
        plural(*forms, gap.counts[kind]) for kind, forms in IN_A_GAP.items() if kind in gap.counts
    ]
    text = plural("{count} step folded.", "{count} steps folded.", gap.steps)
    if among:
        forms = plural_template(
            "{count} step folded, with {what}.", "{count} steps folded, with {what}."
        )
        text = plural(*forms, gap.steps, what=", ".join(among))
    if not gap.is_complete:
        text += " " + message("Then tracing stopped, and the rest of the cell ran unwatched.")
    return text


class _Parts(dict[str, Callable[[], object]]):
    """A part is worked out only if the sentence has it, since that counts as naming an object."""

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name)()


class _Teller:
    def __init__(self, step: Step, cell_name: str) -> None:
        self.step = step
        self.cell_name = cell_name
        self.snapshot = step.after.snapshot
        self.say = Phrases(self.snapshot)
        self.kinds = {event.kind for event in step.events}
        self.calls = self.snapshot.running.calls
        self.effects = Effects(step, self.say)

    def sentences(self) -> list[str]:
        captured, effects = self.effects.captured, self.effects.sentences()
        is_plain = self.kinds == {Kind.LINE} and not self.step.events[0].values
        if is_plain and (effects or self.step.instruction):
            return effects
        events = list(dict.fromkeys(one for event in self.step.events for one in self._tell(event)))
        if len(events) > _MOST_SENTENCES:
            events[_MOST_SENTENCES - 2 : -1] = [message("(And so on.)")]
        if self.kinds & _AFTER_ASSIGNMENTS and not self.step.gap:
            return [*captured, *effects, *events]
        return [*captured, *events, *effects]

    def _tell(self, event: Event) -> Iterator[str]:
        say, subject, values, count = self.say, event.subject, event.values, event.value_count
        parts = _Parts(
            line=lambda: self.step.lines[0],
            next=lambda: self.step.next_line,
            id=lambda: say.number(event.upvalue),
            closure=lambda: say.number(subject.id),
            name=lambda: code(event.name) if event.name else message("A variable"),
            slot=lambda: self._slot_of(event.upvalue),
            who=lambda: say.name(subject),
            what=lambda: say.value(subject),
            named=lambda: say.name_and_id(subject),
            thread=lambda: self._thread(subject),
            values=lambda: say.values(values, count) or message("nothing"),
            results=lambda: say.values(values[2:], count - 2),
            each=lambda: list(map(say.value, values)),
            error=lambda: say.error(
                values[0] if values and event.kind is not Kind.ERROR else subject
            ),
            why=lambda: message(WHY_CLOSED[event.how or event.cause]),
            cause=lambda: code(event.cause),
            home=lambda: self.effects.home and self.effects.home[0],
            caller=self._caller,
            comparison=lambda: code(f" {event.name} ".join(map(say.words.value, values))),
            callee=lambda: say.name(values[0]),
            key=lambda: code(key_text(values[0])),
            misses=lambda: self._misses(values[1:], count - 1),
            subject=lambda: self._collected(subject),
            found=lambda: (
                listed(list(map(self._collected, values)), len(values), count)
                or message("nothing of yours")
            ),
        )
        yield from (marked_up(text).format_map(parts) for text in self._templates(event))
        is_pass = event.kind is Kind.ITERATOR or (event.kind is Kind.LOOP and self.effects.fresh)
        if is_pass and event.how is None:
            yield self._pass()

    def _slot_of(self, upvalue: int) -> str:
        slot = (thing := self.snapshot.objects.get(upvalue)) and thing.slot
        return message("its slot") if slot is None else message("slot {slot}", slot=slot)

    def _thread(self, thread: Shown) -> str:
        name = self.say.words.name(self.say.number(thread.id))
        return code(name) if name else f"#{thread.id}"

    def _misses(self, places: Sequence[Shown], total: int) -> str:
        misses = [message("not in {table}", table=self.say.name(one)) for one in places]
        if rest := total - len(places):
            misses.append(plural("not in {count} more", "not in {count} more", rest))
        return ", ".join(misses)

    def _collected(self, one: Shown) -> str:
        if self.say.number(one.id) == self.snapshot.roots[Root.GLOBALS].id:
            return message("the globals table")
        is_main = one.id == self.snapshot.stacks[0].id
        return message("the main thread") if is_main else code(self.say.words.named(one))

    def _templates(self, event: Event) -> Iterator[str]:
        match event.kind:
            case Kind.LINE if not self.step.lines[0] and not self.step.instruction:
                yield template("Code without line numbers runs.")
            case Kind.LINE if not self.step.next_line and not self.step.instruction:
                yield SENTENCES[Kind.LINE, None][0]
            case Kind.LINE if event.values:
                if not self.step.instruction:
                    yield SENTENCES[Kind.LINE, How.TEST][0]
                yield template("{comparison} is {what}.")
            case Kind.REHASH:
                yield template("{who} had no room for a new key, and was rehashed.")
                if event.values[0] != event.values[2]:
                    yield template("Its array part's size goes from {each[0]} to {each[2]}.")
                if event.values[1] != event.values[3]:
                    yield template("Its hash part's size goes from {each[1]} to {each[3]}.")
            case Kind.CALL if self.kinds & {Kind.CLOSE, Kind.FINALIZER}:
                return
            case Kind.CALL if Kind.RESUME in self.kinds:
                yield template("Its body is {who}.")
            case Kind.CALL if event.how is How.METAMETHOD and not event.values:
                yield template("The {name} metamethod is called.")
            case Kind.CALL if event.how is None:
                yield self._call(bool(event.values))
            case Kind.CLOSURE:
                if self.effects.home is None:
                    yield template("Closure #{closure} is made.")
                elif self.effects.home[1]:
                    yield template("Closure #{closure} is made and put in new local {home}.")
                else:
                    yield template("Closure #{closure} is made and put in {home}.")
                if not self.kinds & {Kind.OPENED, Kind.REUSED, Kind.PASSED}:
                    yield template("It captures no local.")
            case Kind.WRITTEN:
                yield self._written(event)
            case Kind.CLOSED:
                yield template("{name} is closed: {why}, so {values} moves into upvalue #{id}.")
            case Kind.TO_CLOSE if event.subject.kind is None and event.subject.text in (
                "nil",
                "false",
            ):
                yield template("{name} is {what}, so there will be nothing to close.")
            case Kind.TO_CLOSE:
                yield template("{name} is to be closed when it leaves its scope.")
            case Kind.LOOP if self.effects.fresh and event.how is None:
                return
            case Kind.ERROR:
                yield template("An error is raised: {error}.")
                if event.values:
                    yield template("{values} catches it.")
            case Kind.COLLECTION:
                yield CYCLES[event.cause]
                if event.values:
                    yield template("Freed, of the objects drawn so far: {values}.")
            case Kind.COLLECTOR:
                yield STEPS[StepKind(event.cause)]
            case Kind.END if event.cause:
                yield template("The cell has stopped: {cause}.")
            case Kind.END:
                yield template("The cell has finished.")
            case _:
                yield SENTENCES[event.kind, event.how][0 if event.values else -1]

    def _pass(self) -> str:
        if not self.effects.fresh:
            return message("A pass of the loop begins.")
        return plural(
            "A pass of the loop begins, with a new local {locals}.",
            "A pass of the loop begins, with new locals {locals}.",
            len(self.effects.fresh),
            locals=", ".join(self.effects.fresh),
        )

    def _caller(self) -> str:
        caller = self.calls[-2] if len(self.calls) > 1 else None
        if caller is None or caller.place is None:
            return self.say.name(caller.function) if caller and caller.function else ""
        is_in_cell = caller.place.chunk == self.cell_name
        line = message("line {number}", number=caller.place.line)
        return line if is_in_cell else visible(str(caller.place))

    def _call(self, has_values: bool) -> str:
        callers = self.calls[:-1]
        if callers and callers[-1].place:
            given = template("{who} is called from {caller} with {values}.")
            return given if has_values else template("{who} is called from {caller}.")
        if len(callers) == 2 and not callers[0].function and not callers[0].place:
            # No Lua code is running below: the kernel has made this call.
            return template("{who} is called with {values}, to show the cell's result.")
        if callers and callers[-1].function:
            given = template("{who} is called by {caller} with {values}.")
            return given if has_values else template("{who} is called by {caller}.")
        return (
            template("{who} is called with {values}.")
            if has_values
            else template("{who} is called.")
        )

    def _written(self, event: Event) -> str:
        upvalue = self.snapshot.objects.get(event.upvalue)
        if event.how is How.DEBUG:
            return template("`debug.setupvalue` sets {name} to {each[1]}, through upvalue #{id}.")
        if upvalue is None:
            return template("{name} goes from {each[0]} to {each[1]}, through upvalue #{id}.")
        if upvalue.closed_by:
            return template("{name} goes from {each[0]} to {each[1]}, inside closed upvalue #{id}.")
        return template(
            "{name} goes from {each[0]} to {each[1]}: open upvalue #{id} writes it to {slot}."
        )
