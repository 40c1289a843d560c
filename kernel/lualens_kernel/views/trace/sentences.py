"""What a step did, in words.

A sentence is a list of pieces, of which every second is code. While one is being put together, a
NUL stands between the pieces: `visible` lets none through from a program's own text.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from lualens.gc.references import Via
from lualens.messages import listed, message, plural, plural_template, template, translated
from lualens.observe.model import NIL, Role, Root, Shown, SlotChange
from lualens.observe.model import Kind as ObjectKind
from lualens.observe.trace.events import Event, Gap, How, Step
from lualens.observe.trace.events import EventKind as Kind
from lualens.observe.values import LONGEST_STRING, shorten
from lualens.observe.wording import Wording, identity, joined, key_text, scalar_text
from lualens.vm import upvalues
from lualens_kernel.render.theme import visible

_BETWEEN: Final = "\0"
_MOST_SENTENCES: Final = 7
_LONGEST_VALUE: Final = 40
_MOST_CHANGES: Final = 4

# These happen once the rest of their line has.
_AFTER_ASSIGNMENTS: Final = {
    *(Kind.CALL, Kind.RETURN, Kind.ERROR, Kind.RESULT, Kind.LOOP),
    *(Kind.YIELD, Kind.TO_CLOSE, Kind.MARKED, Kind.FOR, Kind.END),
}
# By kind and manner. A second sentence is for an event with no values.
_SENTENCES: Final[dict[tuple[Kind, How | None], tuple[str, ...]]] = {
    (Kind.START, None): (template("The cell is about to run."),),
    (Kind.LINE, None): (template("Line {line} runs."),),
    (Kind.LINE, How.TEST): (template("The test on line {line} leads to line {next}."),),
    (Kind.LINE, How.JUMP): (template("Line {line} jumps to line {next}."),),
    (Kind.CALL, How.TAIL_CALL): (
        template("A tail call: {who} is called with {values}, and takes over its caller's frame."),
        template("A tail call: {who} is called, and takes over its caller's frame."),
    ),
    (Kind.CALL, How.FOR_LOOP): (template("The `for` calls its iterator {who} with {values}."),),
    (Kind.CALL, How.HANDLER): (
        template("The message handler, {who}, is called with {values}. Nothing has unwound yet."),
    ),
    (Kind.CALL, How.HOOK): (template("The debug hook, {who}, is called with {values}."),),
    (Kind.CALL, How.METAMETHOD): (template("The {name} metamethod is called with {values}."),),
    (Kind.RETURN, None): (template("{who} returns {values}."),),
    (Kind.OPENED, None): (
        template("It captures {name}: upvalue #{id} opens, pointing at {slot}."),
    ),
    (Kind.REUSED, None): (
        template("It captures {name}, which has open upvalue #{id} already: it is reused."),
    ),
    (Kind.PASSED, None): (
        template("It gets {name} from the function around it: the same upvalue, #{id}."),
    ),
    (Kind.JOINED, None): (template("`debug.upvaluejoin`: {name} of {who} is now upvalue #{id}."),),
    (Kind.CLOSE, None): (
        template("{name} leaves its scope: `__close` is called on {what}, with the error {error}."),
        template("{name} leaves its scope: `__close` is called on {what}, with no error."),
    ),
    (Kind.CLOSE, How.FOR_LOOP): (
        template("The `for` is left: `__close` is called on {what}, with the error {error}."),
        template("The `for` is left: `__close` is called on {what}, with no error."),
    ),
    (Kind.FOR, None): (
        template(
            "The `for` takes four values: iterator {each[0]}, state {each[1]}, control {each[2]}, "
            "closing value {each[3]}."
        ),
    ),
    (Kind.ITERATOR, None): (
        template(
            "The iterator, called with state {each[0]} and control {each[1]}, gave {results}."
        ),
    ),
    (Kind.ITERATOR, How.END): (
        template(
            "The iterator, called with state {each[0]} and control {each[1]}, gave `nil`: the loop "
            "ends."
        ),
    ),
    (Kind.LOOP, None): (template("A pass of the loop begins, with the counter at {values}."),),
    (Kind.LOOP, How.END): (template("The `for` loop ends."),),
    (Kind.RESUME, None): (
        template("Coroutine {thread} is resumed with {values}."),
        template("Coroutine {thread} is resumed."),
    ),
    (Kind.RESUME, How.START): (
        template("Coroutine {thread} starts, on a stack of its own, with {values}."),
        template("Coroutine {thread} starts, on a stack of its own."),
    ),
    (Kind.RESUME, How.CLOSE): (template("Coroutine {thread} is being closed."),),
    (Kind.YIELD, None): (
        template("Coroutine {thread} yields {values}. Its stack stays as it is."),
        template("Coroutine {thread} yields. Its stack stays as it is."),
    ),
    (Kind.YIELD, How.END): (
        template("Coroutine {thread} has ended with {values}, and is dead."),
        template("Coroutine {thread} has ended, and is dead."),
    ),
    (Kind.YIELD, How.ERROR): (
        template("Coroutine {thread} dies of the error {error}. Nothing is closed yet."),
    ),
    (Kind.YIELD, How.CLOSE): (
        template("Coroutine {thread} has closed its variables, and is dead."),
    ),
    (Kind.MARKED, None): (
        template("{named} is marked for finalization: its metatable has `__gc`."),
    ),
    (Kind.QUEUED, None): (template("Found unreachable, but kept for `__gc`: {values}."),),
    (Kind.FINALIZER, None): (template("The collector runs the finalizer of {what}."),),
    (Kind.RESULT, None): (template("The cell gives {values}."),),
}
_WHY_CLOSED: Final = {
    upvalues.END_OF_BLOCK: template("its block ended"),
    upvalues.RETURN: template("its function returned"),
    How.TAIL_CALL: template("its function ends with a tail call"),
    upvalues.JUMP: template("a break or goto left its block"),
    upvalues.ERROR: template("an error unwound the stack"),
    upvalues.COROUTINE_CLOSED: template("its coroutine was closed"),
    upvalues.COROUTINE_COLLECTED: template("its coroutine was collected"),
    upvalues.REDECLARED: template("a new top-level local took its name"),
    upvalues.UNDECLARED: template("its cell no longer declares it"),
}
_CYCLES: Final = {
    "incremental": template("The collector has marked and swept: one cycle."),
    "minor": template("The collector has marked and swept: one minor collection."),
    "major": template("The collector has marked and swept: one major collection."),
}
_IN_A_GAP: Final = {
    Kind.ITERATOR: plural_template("{count} iterator call", "{count} iterator calls"),
    Kind.CALL: plural_template("{count} call", "{count} calls"),
    Kind.CLOSURE: plural_template("{count} new closure", "{count} new closures"),
    Kind.OPENED: plural_template("{count} opened upvalue", "{count} opened upvalues"),
    Kind.REUSED: plural_template("{count} reused upvalue", "{count} reused upvalues"),
    Kind.WRITTEN: plural_template("{count} upvalue write", "{count} upvalue writes"),
    Kind.CLOSED: plural_template("{count} closed upvalue", "{count} closed upvalues"),
    Kind.CLOSE: plural_template("{count} __close call", "{count} __close calls"),
    Kind.RESUME: plural_template("{count} resume", "{count} resumes"),
    Kind.ERROR: plural_template("{count} error", "{count} errors"),
    Kind.COLLECTION: plural_template("{count} collection", "{count} collections"),
    Kind.FINALIZER: plural_template("{count} finalizer", "{count} finalizers"),
}


def describe(step: Step, cell_name: str) -> list[str]:
    sentences = list(dict.fromkeys(_Teller(step, cell_name).sentences()))
    if len(sentences) > _MOST_SENTENCES:
        sentences[_MOST_SENTENCES - 2 : -1] = [message("(And so on.)")]
    return " ".join(sentences).split(_BETWEEN)


def describe_gap(gap: Gap) -> str:
    among = [
        plural(*forms, gap.counts[kind]) for kind, forms in _IN_A_GAP.items() if kind in gap.counts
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


def _code(text: str) -> str:
    return f"{_BETWEEN}{visible(text)}{_BETWEEN}"


def _sentence(text: str, /, **parts: object) -> str:
    """Backticks in the template mark code."""
    return translated(text).replace("`", _BETWEEN).format(**parts)


class _Teller:
    def __init__(self, step: Step, cell_name: str) -> None:
        self.step = step
        self.cell_name = cell_name
        self.snapshot, self.changes = step.after.snapshot, step.after.changes
        self.words = Wording(self.snapshot.names, _LONGEST_VALUE)
        self.kinds = {event.kind for event in step.events}
        stacks = self.snapshot.stacks
        self.calls = next((one for one in stacks if one.status == "running"), stacks[0]).calls
        self.home: tuple[str, bool] | None = None  # where a new closure was put; in a new local?
        self.fresh: list[str] = []  # the variables of a loop's new pass
        self.captured: set[str] = set()  # tell of locals declared before the closure was made

    def sentences(self) -> Iterator[str]:
        effects = list(self._effects())
        comes_first = self.kinds & _AFTER_ASSIGNMENTS
        yield from (one for one in effects if comes_first or one in self.captured)
        if self.kinds != {Kind.LINE} or not effects:
            for event in self.step.events:
                yield from self._tell(event)
        yield from effects

    # Words for things.

    def _value(self, value: Shown) -> str:
        return _code(self.words.value(value))

    def _values(self, values: Sequence[Shown], total: int) -> str:
        return listed(list(map(self._value, values)), len(values), total)

    def _error(self, value: Shown) -> str:
        return _code(scalar_text(value, LONGEST_STRING) or self.words.value(value))

    def _name(self, value: Shown) -> str:
        name = self.snapshot.names.get(value.id or 0)
        return _code(self.words.name(value.id)) if name and name.is_path else self._value(value)

    # Events.

    def _tell(self, event: Event) -> Iterator[str]:
        values, name = event.values, self.words.name(event.subject.id)
        upvalue = self.snapshot.objects.get(event.upvalue)
        slot = upvalue and upvalue.slot
        parts = {
            "line": self.step.lines[0],
            "next": self.step.next_line,
            "id": event.upvalue,
            "name": _code(event.name) if event.name else message("A variable"),
            "slot": message("its slot") if slot is None else message("slot {slot}", slot=slot),
            "who": self._name(event.subject),
            "what": (what := self._value(event.subject)),
            "named": f"{_code(name)} ({self.words.value(event.subject)})" if name else what,
            "thread": _code(name) if name else f"#{event.subject.id}",
            "values": self._values(values, event.value_count) or message("nothing"),
            "results": self._values(values[2:], event.value_count - 2),
            "each": list(map(self._value, values)),
            "error": self._error(
                values[0] if values and event.kind is not Kind.ERROR else event.subject
            ),
            "why": (why := _WHY_CLOSED.get(event.how or event.cause)) and message(why),
            "cause": _code(event.cause),
            "home": self.home and self.home[0],
            "closure": event.subject.id,
            "caller": self._caller(),
        }
        yield from (_sentence(text, **parts) for text in self._templates(event))
        if event.how is None and (
            event.kind is Kind.ITERATOR or (event.kind is Kind.LOOP and self.fresh)
        ):
            yield self._pass()

    def _templates(self, event: Event) -> Iterator[str]:
        match event.kind:
            case Kind.LINE if not self.step.lines[0]:
                yield template("Code without line numbers runs.")
            case Kind.LINE if not self.step.next_line:
                yield _SENTENCES[Kind.LINE, None][0]
            case Kind.CALL if self.kinds & {Kind.CLOSE, Kind.FINALIZER}:
                return
            case Kind.CALL if Kind.RESUME in self.kinds:
                yield template("Its body is {who}.")
            case Kind.CALL if event.how is None:
                yield self._call(bool(event.values))
            case Kind.CLOSURE:
                if self.home is None:
                    yield template("Closure #{closure} is made.")
                elif self.home[1]:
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
            case Kind.LOOP if self.fresh and event.how is None:
                return
            case Kind.ERROR:
                yield template("An error is raised: {error}.")
                if event.values:
                    yield template("{values} catches it.")
            case Kind.COLLECTION:
                yield _CYCLES[event.cause]
                if event.values:
                    yield template("Freed, of the objects drawn so far: {values}.")
            case Kind.END if event.cause:
                yield template("The cell has stopped: {cause}.")
            case Kind.END:
                yield template("The cell has finished.")
            case _:
                yield _SENTENCES[event.kind, event.how][0 if event.values else -1]

    def _pass(self) -> str:
        if not self.fresh:
            return message("A pass of the loop begins.")
        return plural(
            "A pass of the loop begins, with a new local {locals}.",
            "A pass of the loop begins, with new locals {locals}.",
            len(self.fresh),
            locals=", ".join(self.fresh),
        )

    def _caller(self) -> str:
        caller = self.calls[-2] if len(self.calls) > 1 else None
        if caller is None or caller.place is None:
            return self._name(caller.function) if caller and caller.function else ""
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

    # What changed.

    def _effects(self) -> Iterator[str]:
        # After a gap, the differences are those of many steps, not of this one.
        effects = [] if self.step.gap else list(self._assignments())
        yield from effects[:_MOST_CHANGES]
        if effects and (rest := len(effects[_MOST_CHANGES:]) + self.changes.unlisted):
            yield plural("({count} more change.)", "({count} more changes.)", rest)
        if size := self.step.own_size:
            text = self.step.printed[-size:].decode(errors="replace").removesuffix("\n")
            text = shorten(text.replace("\t", "  ").replace("\n", "\\n"), 60)
            if size > len(self.step.printed):
                yield plural("{count} byte is printed.", "{count} bytes are printed.", size)
            else:
                yield (
                    message("Printed: {text}.", text=_code(text))
                    if text
                    else message("An empty line is printed.")
                )

    def _assignments(self) -> Iterator[str]:
        """Those that the sentence of an event tells of are kept for it."""
        made = {event.subject.id for event in self.step.events if event.kind is Kind.CLOSURE}
        for target, new, change in self._targets():
            value, upvalue = self._value(new), change and change.slot.upvalue
            is_declared = change is not None and change.old is None
            if new.id in made and not self.home:
                self.home = target, is_declared
            elif change and is_declared and change.slot.role is Role.LOOP_VARIABLE:
                self.fresh.append(f"{target} = {value}")
            elif is_declared:
                sentence = message("New local {name} = {value}.", name=target, value=value)
                if upvalue and made:
                    self.captured.add(sentence)
                yield sentence
            elif upvalue:
                text = template("{target} is now {value}, and open upvalue #{id} sees that.")
                yield message(text, target=target, value=value, id=upvalue)
            else:
                yield message(
                    "{target} is now {value}.", target=target[0].upper() + target[1:], value=value
                )

    def _targets(self) -> Iterator[tuple[str, Shown, SlotChange | None]]:
        told = {event.upvalue for event in self.step.events if event.kind is Kind.WRITTEN}
        parameters = self.calls[-1].slots if self.calls and Kind.CALL in self.kinds else ()
        for change in self.changes.slots:
            if change.slot not in parameters and change.slot.upvalue not in told:
                yield _code(change.slot.name), change.slot.value or NIL, change
        for holder, changes in self.changes.links.items():
            name = self.snapshot.names.get(holder)
            table = _code(self.words.name(holder) or identity(ObjectKind.TABLE, holder))
            for link in (one.link for one in changes):
                key = key_text(link.key) if link.key else ""
                if link.via is Via.METATABLE:
                    yield message("the metatable of {table}", table=table), link.value, None
                elif key and holder == self.snapshot.roots[Root.GLOBALS].id:
                    yield message("global {name}", name=_code(key)), link.value, None
                elif key and name and name.is_path:
                    yield _code(joined(self.words.name(holder), key)), link.value, None
                elif key:
                    yield (
                        message("field {key} of {table}", key=_code(key), table=table),
                        link.value,
                        None,
                    )
