"""The instructions for calls and returns."""

from typing import Final

from lualens.compiler.bytecode import Instruction, Op
from lualens.vm import stacks, upvalues
from lualens.vm.execution.emitter import Emitter, Operand, as_tuple, defines, joined
from lualens.vm.execution.feedback import UNUSUAL, Notes
from lualens.vm.execution.shortcuts import SHORTCUTS, Shortcut, Use
from lualens.vm.execution.static_types import ANY
from lualens.vm.functions import FUNCTION_TYPES, Closure, LightNative

_MOST_SPREAD: Final = 4  # more count against the stack


def _operands(out: Emitter, first: int, count: int) -> list[Operand]:
    """A count of -1 stands for all registers up to the open results of the last instruction."""
    end = out.code[out.pc - 1].a if count < 0 else first + count
    return [out.read(register) for register in range(first, end)]


def are_functions(callees: Notes) -> bool:
    return all(one in FUNCTION_TYPES or type(one) is LightNative for one in callees)


class _Call:
    """The function and arguments of a CALL or TAILCALL, and what has been guessed of them."""

    def __init__(self, out: Emitter, i: Instruction) -> None:
        self.out = out
        self.function = out.read(i.a)
        self.arguments = _operands(out, i.a + 1, i.b - 1)
        out.release(i.a)
        self.is_open = i.b == 0  # open results follow the arguments
        facts = [f"kind_of_callee({self.function})"]
        if self.is_open:
            facts.append(f"len({out.rest}) if {out.rest}.__class__ is tuple else 1")
        seen = out.observe(*facts)
        counts = [one for one in seen if type(one) is int] if self.is_open else ()
        self._callees = seen - set(counts) if counts else seen
        if UNUSUAL not in seen and len(counts) == 1 and counts[0] <= _MOST_SPREAD:
            self._spread(counts[0])

    def _spread(self, count: int) -> None:
        rest, self.is_open = self.out.rest, False
        if count == 1:
            self.out.line(f"if {rest}.__class__ is tuple: {rest}, = {rest}")
            self.arguments.append(Operand(rest, ANY))
        else:
            self.out.assume(f"{rest}.__class__ is tuple", f"len({rest}) == {count}")
            self.arguments += [Operand(f"{rest}[{place}]", ANY) for place in range(count)]

    def take_shortcut(self, wanted: int) -> Shortcut | None:
        """Do the work of a library function in place, if that is all that was called here."""
        native, out = next(iter(self._callees), None), self.out
        if len(self._callees) != 1 or type(native) is not LightNative or out.probes.depth:
            return None
        write = SHORTCUTS.get(native.code)
        if found := write and write(
            Use(self.arguments, out.rest if self.is_open else None, wanted)
        ):
            out.assume(f"{self.function} is {out.constant(native)}", found.condition)
            out.line(found.effect)
        return found

    def general(self, caller: str) -> str:
        arguments = [one.text for one in self.arguments]
        values = joined(arguments, self.out.rest) if self.is_open else as_tuple(arguments)
        return f"{caller}(vm, {self.function}, {values})"

    def direct(self) -> str | None:
        """None if the number of arguments is not known."""
        out, function = self.out, self.function
        if not out.is_translating:
            return None
        arguments = ", ".join(one.text for one in (function, *self.arguments))
        # A call that counts has changed something by the time it would miss.
        may_guess = are_functions(self._callees) and not out.probes.depth and not out.probes.counts
        if may_guess and not self.is_open:
            return f"{function}.code({arguments})"
        if may_guess and Closure not in self._callees:  # see `calls` for why not a closure
            out.line(f"if {out.rest}.__class__ is not tuple: {out.rest} = ({out.rest},)")
            out.assume(
                f"{function}.__class__ is not Closure", f"len({out.rest}) <= {stacks.SMALL_FRAME}"
            )
            return f"{function}.code({arguments}, *{out.rest})"
        if self.is_open:
            return None
        out.line(f"try: f = {function}.code or call_object\nexcept AttributeError: f = call_object")
        return f"f({arguments})"


def _enter_call(out: Emitter, i: Instruction, function: Operand) -> str:
    """Count a call for `stack_sizes`. Returns how far above its caller it sits."""
    prototype = out.prototype
    slots = out.constant(i.a + 1)
    if prototype.is_vararg and not prototype.has_vararg_table:
        slots += f" + {out.constant(prototype.parameter_count + 1)} + len({out.varargs})"
    out.line(f"thread = vm.thread; thread.calls += 1; thread.top += {slots}")
    likely_frame = out.constant(prototype.register_count + 2)  # right when it calls itself
    no_record = "thread.calls + thread.nesting > thread.records"
    spread = "0" if i.b else f"(len({out.rest}) if {out.rest}.__class__ is tuple else 0)"
    few_slots = f"thread.top + ({spread} + {likely_frame}) > thread.slots"
    out.line(f"if {no_record} or {few_slots}: enter_call(vm, {function}, {spread})")
    return slots


def take_results(out: Emitter, first: int, count: int, result: str) -> None:
    """Put what a function's `code` returns into registers. A count of -1 leaves it open."""
    if count < 0:
        out.line(f"{out.rest} = {result}")
        out.line(f"if {out.rest} is TAIL_CALL: {out.rest} = finish_tail_calls(vm)")
    elif count == 0:
        out.line(f"if ({result}) is TAIL_CALL: finish_tail_calls(vm)")
    elif count == 1:
        out.write(first, result)
        place = out.place(first)
        out.line(f"if {place}.__class__ is tuple: {place} = first_result(vm, {place})")
    else:
        fits = f"(v := {result}).__class__ is tuple and len(v) == {count}"
        out.write_all(first, count, f"v if {fits} else (v := adjusted(vm, v, {count}))")


def _packed(values: list[str]) -> str:
    return values[0] if len(values) == 1 else as_tuple(values)


@defines(Op.CALL)
def call(out: Emitter, i: Instruction) -> None:
    site, count = _Call(out, i), i.c - 1
    if shortcut := site.take_shortcut(count):
        _take_known_results(out, i.a, count, shortcut)
    else:
        slots = _enter_call(out, i, site.function) if out.probes.depth else None
        take_results(out, i.a, count, site.direct() or site.general("start_call"))
        if slots:
            out.line(f"thread.calls -= 1; thread.top -= {slots}")
    if site.is_open and count >= 0:
        out.drop_open_results()
    if not shortcut:
        out.line(out.checkpoint())


def _take_known_results(out: Emitter, first: int, count: int, shortcut: Shortcut) -> None:
    """Even a result that nobody wants is worked out: that may be what misses."""
    results = shortcut.results + ["None"] * (count - len(shortcut.results))
    if count < 0:
        out.line(f"{out.rest} = {_packed(results)}")
    elif len(results) == count == 1:
        out.write(first, results[0], shortcut.known)
    else:
        places = [out.place(first + one) if one < count else "v" for one in range(len(results))]
        out.line(f"{', '.join(places)}, = {as_tuple(results)}")
        for register in range(first, first + count):
            out.learn(register, ANY)


@defines(Op.TAILCALL)
def tail_call(out: Emitter, i: Instruction) -> None:
    site = _Call(out, i)
    if shortcut := site.take_shortcut(-1):
        out.line(f"w = {_packed(shortcut.results)}")
    if i.k:  # a miss after this finds nothing left to close
        out.close(0, upvalues.RETURN, is_return=True)
    if shortcut:
        out.finish("w")
        return
    is_native = f"runs_on_top(vm, {site.function})"
    if out.probes.counts is not None:
        is_native = f"{site.function}.__class__ is not Closure and {is_native}"
        out.line(f"if not ({is_native}): vm.thread.context = {out.outer_context}")
    if direct := site.direct():
        direct = out.may_yield(direct, is_native)
        out.line(f"if (c := vm.tail_credit): vm.tail_credit = c - 1; {out.returning(direct)}")
    out.finish(out.may_yield(site.general("tail_call"), is_native))


@defines(Op.RETURN, Op.RETURN0, Op.RETURN1)
def return_(out: Emitter, i: Instruction) -> None:
    count = i.b - 1 if i.op is Op.RETURN else int(i.op is Op.RETURN1)
    values = [one.text for one in _operands(out, i.a, count)]
    if count < 0:
        result = joined(values, out.rest) if values else out.rest
    else:
        result = _packed(values)
    if i.op is Op.RETURN and i.k:
        if count < 0:  # they stay on the stack while a `__close` runs
            size = f"len({out.rest}) * {stacks.VALUE_BYTES}"
            out.line(f"if {out.rest}.__class__ is tuple: spend(vm, {size})")
        out.close(0, upvalues.RETURN, is_return=True)
    out.finish(result)
