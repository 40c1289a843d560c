"""The sentence for each kind of event. `sentences` says what their parts stand for."""

from typing import Final

from lualens.messages import plural_template, template
from lualens.observe.trace.events import EventKind as Kind
from lualens.observe.trace.events import How
from lualens.vm import upvalues

# By kind and manner. A second sentence is for an event with no values.
SENTENCES: Final[dict[tuple[Kind, How | None], tuple[str, ...]]] = {
    (Kind.START, None): (template("The cell is about to run."),),
    (Kind.LINE, None): (template("Line {line} runs."),),
    (Kind.LINE, How.TEST): (template("The test on line {line} leads to line {next}."),),
    (Kind.LINE, How.JUMP): (template("Line {line} jumps to line {next}."),),
    (Kind.CALL, How.TAIL_CALL): (
        template("A tail call: {who} is called with {values}, and takes over its caller's frame."),
        template("A tail call: {who} is called, and takes over its caller's frame."),
    ),
    (Kind.CALL, How.FOR_LOOP): (
        template("The `for` calls its iterator {who} with {values}."),
        template("The `for` calls its iterator {who}."),
    ),
    (Kind.CALL, How.HANDLER): (
        template("The message handler, {who}, is called with {values}. Nothing has unwound yet."),
        template("The message handler, {who}, is called. Nothing has unwound yet."),
    ),
    (Kind.CALL, How.HOOK): (
        template("The debug hook, {who}, is called with {values}."),
        template("The debug hook, {who}, is called."),
    ),
    (Kind.CALL, How.METAMETHOD): (template("The {name} metamethod is called with {values}."),),
    (Kind.RETURN, None): (template("{who} returns {values}."), template("{who} returns nothing.")),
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
    (Kind.INDEX, None): (template("{key} is read through `__index`: {misses}, found in {who}."),),
    (Kind.INDEX, How.END): (
        template("{key} is read through `__index`: {misses}, and not in {who} either."),
    ),
    (Kind.INDEX, How.METAMETHOD): (
        template("{key} is read through `__index`: {misses}, so a function is asked."),
    ),
    (Kind.NEWINDEX, None): (
        template("{key} is written through `__newindex`: {misses}, found in {who}."),
    ),
    (Kind.NEWINDEX, How.END): (
        template("{key} is written through `__newindex`: {misses}, so it goes to {who}."),
    ),
    (Kind.NEWINDEX, How.METAMETHOD): (
        template("{key} is written through `__newindex`: {misses}, so a function gets the value."),
    ),
    (Kind.METAMETHOD, None): (template("The {name} metamethod, {who}, is called with {values}."),),
    (Kind.METAMETHOD, How.CALL): (
        template("{callee} is no function, so it is passed to its `__call` metamethod, {who}."),
    ),
    (Kind.RESULT, None): (template("The cell gives {values}."),),
}
WHY_CLOSED: Final = {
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
CYCLES: Final = {
    "incremental": template("The collector has marked and swept: one cycle."),
    "minor": template("The collector has marked and swept: one minor collection."),
    "major": template("The collector has marked and swept: one major collection."),
}
IN_A_GAP: Final = {
    Kind.ITERATOR: plural_template("{count} iterator call", "{count} iterator calls"),
    Kind.CALL: plural_template("{count} call", "{count} calls"),
    Kind.CLOSURE: plural_template("{count} new closure", "{count} new closures"),
    Kind.OPENED: plural_template("{count} opened upvalue", "{count} opened upvalues"),
    Kind.REUSED: plural_template("{count} reused upvalue", "{count} reused upvalues"),
    Kind.WRITTEN: plural_template("{count} upvalue write", "{count} upvalue writes"),
    Kind.CLOSED: plural_template("{count} closed upvalue", "{count} closed upvalues"),
    Kind.CLOSE: plural_template("{count} __close call", "{count} __close calls"),
    Kind.INDEX: plural_template("{count} read through __index", "{count} reads through __index"),
    Kind.REHASH: plural_template("{count} rehash", "{count} rehashes"),
    Kind.RESUME: plural_template("{count} resume", "{count} resumes"),
    Kind.ERROR: plural_template("{count} error", "{count} errors"),
    Kind.COLLECTION: plural_template("{count} collection", "{count} collections"),
    Kind.FINALIZER: plural_template("{count} finalizer", "{count} finalizers"),
}
