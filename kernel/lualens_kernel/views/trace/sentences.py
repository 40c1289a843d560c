"""What a step did, in words.

A sentence is a list of pieces, of which every second is code. While one is being put together, a
NUL stands between the pieces: `visible` lets none through from a program's own text.
"""

from collections.abc import Iterator, Sequence
from typing import Final

from lualens.messages import listed
from lualens.observe.events import NOTEBOOK, TAIL_CALL, Event, Gap, Kind, Shown, Slot, Step
from lualens.observe.events_slots import CLOSING_VALUE
from lualens.observe.naming import shorten
from lualens.vm import upvalues
from lualens_kernel.render.theme import counted, visible
from lualens_kernel.views.trace.changes import METATABLE, Change, Changes

_BETWEEN: Final = "\0"
_MOST_SENTENCES: Final = 7
_LONGEST_VALUE: Final = 48
_MOST_CHANGES: Final = 4

# These happen once the rest of their line has.
_AFTER_ASSIGNMENTS: Final = {
    *(Kind.CALL, Kind.RETURN, Kind.ERROR, Kind.RESULT),
    *(Kind.YIELD, Kind.TO_CLOSE, Kind.MARKED, Kind.FOR, Kind.END),
}

_WHY_CLOSED: Final = {
    upvalues.END_OF_BLOCK: "its block ended",
    upvalues.RETURN: "its function returned",
    TAIL_CALL: "its function ends with a tail call",
    upvalues.JUMP: "a break or goto left its block",
    upvalues.ERROR: "an error unwound the stack",
    upvalues.COROUTINE_CLOSED: "its coroutine was closed",
    upvalues.COROUTINE_COLLECTED: "its coroutine was collected",
    upvalues.REDECLARED: "a new top-level local took its name",
    upvalues.UNDECLARED: "its cell no longer declares it",
}
_GAP_NOUNS: Final = {
    Kind.ITERATOR: "iterator call",
    Kind.CALL: "call",
    Kind.CLOSURE: "new closure",
    Kind.OPENED: "opened upvalue",
    Kind.REUSED: "reused upvalue",
    Kind.WRITTEN: "upvalue write",
    Kind.CLOSED: "closed upvalue",
    Kind.CLOSE: "__close call",
    Kind.RESUME: "resume",
    Kind.ERROR: "error",
    Kind.COLLECTION: "collection",
    Kind.FINALIZER: "finalizer",
}


def describe(step: Step, changes: Changes) -> list[str]:
    sentences = list(dict.fromkeys(_Teller(step, changes).sentences()))
    if len(sentences) > _MOST_SENTENCES:
        sentences[_MOST_SENTENCES - 2 : -1] = ["(And so on.)"]
    return " ".join(sentences).split(_BETWEEN)


def describe_gap(gap: Gap) -> str:
    counts = dict(gap.counts)
    among = [counted(counts[kind], noun) for kind, noun in _GAP_NOUNS.items() if kind in counts]
    text = f"{counted(gap.steps, 'step')} folded" + (
        f", with {', '.join(among)}." if among else "."
    )
    if not gap.is_complete:
        text += " Then tracing stopped, and the rest of the cell ran unwatched."
    return text


def plain(pieces: Sequence[str]) -> str:
    return "`".join(pieces)


def _code(text: str) -> str:
    return f"{_BETWEEN}{visible(text)}{_BETWEEN}"


class _Teller:
    def __init__(self, step: Step, changes: Changes) -> None:
        self.step = step
        self.changes = changes
        self.moment = moment = step.moment
        self.kinds = {event.kind for event in step.events}
        self.names = {one.id: one.name for one in moment.closures}
        self.names |= {one.id: one.name for one in moment.tables}
        self.names |= {one.id: one.name for one in moment.stacks[1:]}
        self.upvalues = {one.id: one for one in moment.upvalues}
        running = next((one for one in moment.stacks if one.status == "running"), moment.stacks[0])
        self.calls = running.calls
        self.home = ""  # where a closure that this step made was put
        self.fresh: list[str] = []  # the variables of a loop's new pass
        self.captured: set[str] = set()  # tell of locals declared before the closure was made

    def sentences(self) -> Iterator[str]:
        step = self.step
        effects = list(self._effects())
        if self.kinds == {Kind.LINE} and effects:
            yield from effects
            return
        comes_first = self.kinds & _AFTER_ASSIGNMENTS
        yield from (one for one in effects if comes_first or one in self.captured)
        for event in step.events:
            if sentence := self._sentence(event):
                yield sentence
        if not comes_first:
            yield from (one for one in effects if one not in self.captured)

    # Words for things.

    def _value(self, value: Shown) -> str:
        text = value.text
        if len(text) > _LONGEST_VALUE and text.startswith('"'):
            text = text[: _LONGEST_VALUE - 8] + "…" + text[text.rindex('"') :]
        return _code(text)

    def _values(self, values: Sequence[Shown], more: int = 0) -> str:
        return listed([self._value(one) for one in values], len(values), len(values) + more)

    def _named(self, value: Shown) -> str:
        name = self.names.get(value.id)
        return f"{_code(name)} ({visible(value.text)})" if name else self._value(value)

    def _function(self, value: Shown) -> str:
        return _code(self.names.get(value.id) or value.text)

    # Events.

    def _sentence(self, event: Event) -> str:
        name, number, values = _code(event.name), f"#{event.upvalue}", event.values
        all_values = self._values(values, event.more_values)
        match event.kind:
            case Kind.START:
                return "The cell is about to run."
            case Kind.LINE:
                return self._line(event.reason)
            case Kind.CALL:
                return self._call(event)
            case Kind.RETURN:
                return f"{self._function(event.subject)} returns {all_values or 'nothing'}."
            case Kind.CLOSURE:
                captures = self.kinds & {Kind.OPENED, Kind.REUSED, Kind.PASSED}
                ending = "" if captures else "; it captures no local"
                return f"Closure #{event.subject.id} is made{self.home}{ending}."
            case Kind.OPENED:
                state = self.upvalues.get(event.upvalue)
                slot = "its slot" if state is None or state.slot is None else f"slot {state.slot}"
                return f"It captures {name}: upvalue {number} opens, pointing at {slot}."
            case Kind.REUSED:
                return f"It captures {name}, which has open upvalue {number} already: it is reused."
            case Kind.PASSED:
                return f"It gets {name} from the function around it: the same upvalue, {number}."
            case Kind.WRITTEN:
                return self._written(event)
            case Kind.CLOSED:
                why = _WHY_CLOSED.get(event.reason, event.reason)
                return f"{name} is closed: {why}, so {all_values} moves into upvalue {number}."
            case Kind.JOINED:
                closure = self._function(event.subject)
                return f"{_code('debug.upvaluejoin')}: {name} of {closure} is now upvalue {number}."
            case Kind.TO_CLOSE if event.subject.text in ("nil", "false"):
                return f"{name} is {self._value(event.subject)}, so there will be nothing to close."
            case Kind.TO_CLOSE:
                return f"{name} is to be closed when it leaves its scope."
            case Kind.CLOSE:
                return self._close(event)
            case Kind.FOR:
                roles = ("iterator", "state", "control", "closing value")
                four = (
                    f"{role} {self._value(one)}" for role, one in zip(roles, values, strict=True)
                )
                return f"The {_code('for')} takes four values: {', '.join(four)}."
            case Kind.ITERATOR:
                given = f"state {self._value(values[0])} and control {self._value(values[1])}"
                asked = f"The iterator, called with {given}, gave"
                if event.reason:
                    return f"{asked} {_code('nil')}: the loop ends."
                return f"{asked} {self._values(values[2:], event.more_values)}. {self._pass()}"
            case Kind.LOOP if values and not self.fresh:
                return f"A pass of the loop begins, with the counter at {all_values}."
            case Kind.LOOP:
                return f"The {_code('for')} loop ends." if event.reason else self._pass()
            case Kind.RESUME | Kind.YIELD:
                return self._switch(event, all_values)
            case Kind.ERROR:
                catcher = f" {name} catches it." if event.name else ""
                return f"An error is raised: {_code(event.subject.text)}.{catcher}"
            case Kind.MARKED:
                subject = self._named(event.subject)
                return f"{subject} is marked for finalization: its metatable has {_code('__gc')}."
            case Kind.COLLECTION:
                cycle = "cycle" if event.reason == "incremental" else f"{event.reason} collection"
                gone = f" Freed, of the objects drawn so far: {all_values}." if values else ""
                return f"The collector has marked and swept: one {cycle}.{gone}"
            case Kind.QUEUED:
                return f"Found unreachable, but kept for {_code('__gc')}: {all_values}."
            case Kind.FINALIZER:
                return f"The collector runs the finalizer of {self._value(event.subject)}."
            case Kind.RESULT:
                return f"The cell gives {all_values}." if values else ""
            case Kind.END:
                if event.reason:
                    return f"The cell has stopped: {_code(event.reason)}."
                return "The cell has finished."

    def _line(self, reason: str) -> str:
        line, following = self.step.lines[0], self.step.next_line
        if not line:
            return "Code without line numbers runs."
        if reason and following:
            verb = "The test on line {} leads" if reason == "test" else "Line {} jumps"
            return f"{verb.format(line)} to line {following}."
        return f"Line {line} runs."

    def _pass(self) -> str:
        if not self.fresh:
            return "A pass of the loop begins."
        locals_ = "a new local" if len(self.fresh) == 1 else "new locals"
        return f"A pass of the loop begins, with {locals_} {', '.join(self.fresh)}."

    def _call(self, event: Event) -> str:
        if self.kinds & {Kind.CLOSE, Kind.FINALIZER}:
            return ""
        function = self._function(event.subject)
        given = f" with {self._values(event.values, event.more_values)}" if event.values else ""
        if Kind.RESUME in self.kinds:
            return f"Its body is {function}."
        if event.reason == TAIL_CALL:
            return f"A tail call: {function} is called{given}, and takes over its caller's frame."
        match event.reason:
            case "":
                caller = self.calls[-2] if len(self.calls) > 1 else None
                origin = ""
                if caller and caller.line:
                    origin = f" from {visible(caller.line)}"
                elif caller and caller.name == "show" and not self.calls[0].line:
                    origin = " to show the cell's result"
                elif caller and not caller.closure and caller.name != NOTEBOOK:
                    origin = f" by {_code(caller.name)}"
                return f"{function} is called{origin}{given}."
            case "for iterator":
                return f"The {_code('for')} calls its iterator {function}{given}."
            case "handler":
                return (
                    f"The message handler, {function}, is called{given}. Nothing has unwound yet."
                )
            case "hook":
                return f"The debug hook, {function}, is called{given}."
        return f"The {_code(event.reason)} metamethod is called{given}."

    def _written(self, event: Event) -> str:
        state = self.upvalues.get(event.upvalue)
        new = self._value(event.values[-1])
        if event.reason:
            start = f"{_code('debug.setupvalue')} sets {_code(event.name)} to {new}"
        else:
            start = f"{_code(event.name)} goes from {self._value(event.values[0])} to {new}"
        if state is None:
            return f"{start}, through upvalue #{event.upvalue}."
        if state.closed_by:
            return f"{start}, inside closed upvalue #{event.upvalue}."
        slot = "the stack" if state.slot is None else f"slot {state.slot}"
        return f"{start}: open upvalue #{event.upvalue} writes it to {slot}."

    def _close(self, event: Event) -> str:
        if event.name == CLOSING_VALUE:
            start = f"The {_code('for')} is left, so its closing value is closed"
        else:
            start = f"{_code(event.name) if event.name else 'A variable'} leaves its scope"
        error = f"the error {_code(event.values[0].text)}" if event.values else "no error"
        return (
            f"{start}: {_code('__close')} is called on {self._value(event.subject)}, with {error}."
        )

    def _switch(self, event: Event, values: str) -> str:
        name = self.names.get(event.subject.id)
        who = f"Coroutine {_code(name) if name else f'#{event.subject.id}'}"
        given = f" with {values}" if values else ""
        if event.kind is Kind.RESUME:
            verb = {"start": "starts, on a stack of its own,", "": "is resumed"}.get(event.reason)
            return f"{who} {verb}{given}".rstrip(",") + "." if verb else f"{who} is being closed."
        match event.reason:
            case "return":
                return f"{who} has ended{given}, and is dead."
            case "error":
                return (
                    f"{who} dies of the error {_code(event.values[0].text)}. Nothing is closed yet."
                )
            case "close":
                return f"{who} has closed its variables, and is dead."
        return f"{who} yields{f' {values}' if values else ''}. Its stack stays as it is."

    # What changed.

    def _effects(self) -> Iterator[str]:
        # After a gap, the differences are those of many steps, not of this one.
        effects = [] if self.step.gap else list(self._assignments())
        yield from effects[:_MOST_CHANGES]
        if len(effects) > _MOST_CHANGES:
            yield f"({counted(len(effects) - _MOST_CHANGES, 'more change')}.)"
        if size := self.step.own_size:
            text = self.step.printed[-size:].decode(errors="replace").removesuffix("\n")
            is_whole = size <= len(self.step.printed)
            text = shorten(text.replace("\t", "  ").replace("\n", "\\n"), 60)
            yield f"Printed: {_code(text) if is_whole and text else counted(size, 'byte')}."

    def _assignments(self) -> Iterator[str]:
        """Those that the sentence of an event tells of are kept for it."""
        made = {event.subject for event in self.step.events if event.kind is Kind.CLOSURE}
        for target, change, slot in self._targets():
            value = self._value(change.new)
            is_declared = slot is not None and change.old is None
            seen = f", and open upvalue #{slot.upvalue} sees that" if slot and slot.upvalue else ""
            if change.new in made and not self.home:
                self.home = f" and put in {'new local ' * is_declared}{target}"
            elif is_declared and self.kinds & {Kind.LOOP, Kind.ITERATOR}:
                self.fresh.append(f"{target} = {value}")
            elif is_declared:
                sentence = f"New local {target} = {value}."
                if slot and slot.upvalue and made:
                    self.captured.add(sentence)
                yield sentence
            else:
                yield f"{target[0].upper()}{target[1:]} is now {value}{seen}."

    def _targets(self) -> Iterator[tuple[str, Change, Slot | None]]:
        changes = self.changes
        told = {event.upvalue for event in self.step.events if event.kind is Kind.WRITTEN}
        parameters = self.calls[-1].slots if self.calls and Kind.CALL in self.kinds else ()
        for (_, slot), change in changes.slots.items():
            if slot not in parameters and slot.upvalue not in told:
                yield _code(slot.name), change, slot
        for name, change in changes.globals.items():
            yield f"global {_code(name)}", change, None
        for (table, key), change in changes.fields.items():
            owner = self.names.get(table)
            if key == METATABLE:
                yield f"the metatable of {_code(owner or f'table #{table}')}", change, None
            elif owner:
                yield _code(owner + "." * (key[0] != "[") + key), change, None
            else:
                yield f"field {_code(key)} of {_code(f'table #{table}')}", change, None
