"""The instructions for jumps and loops."""

from lualens.compiler.bytecode import Instruction, Op
from lualens.vm.execution.control import are_functions, take_results
from lualens.vm.execution.emitter import RESUMPTIONS, Emitter, defines
from lualens.vm.execution.feedback import IPAIRS, PAIRS, UNUSUAL, Notes
from lualens.vm.execution.static_types import ANY, INTEGER, NUMBER, SIZE, TABLE, Known, integers


@defines(Op.JMP)
def jump(out: Emitter, i: Instruction) -> None:
    out.next_pc += i.b


def _copies_variable(out: Emitter) -> bool:
    return out.prototype.dialect.language.loop_variable_is_copy


@defines(Op.FORPREP)
def prepare_numeric_for(out: Emitter, i: Instruction) -> None:
    """From start, limit and step, leave limit, step and control in the registers."""
    start, limit, step = bounds = [out.read(register) for register in range(i.a, i.a + 3)]
    out.release(i.a)
    seen = out.observe(*(f"{one}.__class__" for one in (start, limit, step)))
    loop_pc = out.pc + 1 + i.b
    state = ", ".join(map(out.place, range(i.a, i.a + 3)))
    prepared = f"{state} = prepare_numeric({start}, {limit}, {step})"
    if not out.is_translating:
        out.line(prepared)
        if _copies_variable(out):
            out.write(i.a + 3, out.place(i.a + 2))
        out.branch(f"not any(True for _ in numeric_values({state}))", loop_pc + 1)
        return
    if seen == {int}:  # `range` takes nothing else, nor a step of 0
        # The bounds of a mere number hold only once `range` has refused a float.
        is_plain = step.known == integers(1, 1)
        is_fixed = all(one.known == integers(one.known.low, one.known.low) for one in bounds)
        start, limit, step = (out.conclude(one, INTEGER) for one in bounds)
        past = {1: "1", -1: "-1", 0: f"(1 if {step} > 0 else -1)"}[_direction(step.known)]
        by = "" if is_plain else f", {step}"
        values = f"range({start}, {limit} + {past}{by})"
        if is_fixed and step.known.low:
            last = limit.known.low + _direction(step.known)
            values = out.constant(range(start.known.low, last, step.known.low))
        out.line(f"loop{i.a} = {values}")
        out.write(i.a, limit.text)
        out.write(i.a + 1, step.text)
    else:
        out.line(f"{prepared}; loop{i.a} = numeric_values({state})")
    out.learn(i.a, NUMBER)
    out.learn(i.a + 1, NUMBER)
    out.learn(i.a + 2, _control_range(start.known, limit.known, step.known))
    out.next_pc = loop_pc


def _direction(step: Known) -> int:
    return (step.low > 0) - (step.high < 0)


def _control_range(start: Known, limit: Known, step: Known) -> Known:
    if not (start.is_integer and step.is_integer):
        return NUMBER
    limit = limit if limit.is_integer else INTEGER
    low = start.low if _direction(step) > 0 else min(start.low, limit.low)
    high = start.high if _direction(step) < 0 else max(start.high, limit.high)
    return integers(low, high)


@defines(Op.FORLOOP)
def numeric_for(out: Emitter, i: Instruction) -> None:
    limit, step, control = (out.place(register) for register in range(i.a, i.a + 3))
    body = out.pc + 1 - i.b
    copy = ""
    if _copies_variable(out):
        copy = f"{out.place(i.a + 3)} = {control}"
        out.learn(i.a + 3, out.known(i.a + 2))
    if out.is_translating:
        out.iterate(i.a + 2, 1, f"loop{i.a}", body, copy)
    else:
        out.observe(f"{control}.__class__ is int and {control} >= 0 and {step} > 0")
        out.line(f"v = {control} + {step}\nc = v <= {limit} if {step} > 0 else v >= {limit}")
        out.line(f"if c: {control} = v; {copy}")
        out.branch("c", body)


def _resume_numeric_for(out: Emitter, i: Instruction) -> None:
    limit, step, control = out.read_all(i.a, 3)
    out.assume(f"{limit}.__class__ is {step}.__class__ is {control}.__class__ in NUMBERS", step)
    if out.observe() == {True}:
        out.assume(f"{control}.__class__ is int and {control} >= 0 and {step} > 0")
        out.learn(i.a + 2, INTEGER._replace(low=0))
    out.line(f"loop{i.a} = iter(numeric_values({limit}, {step}, {control})); next(loop{i.a}, None)")


def _generic_layout(out: Emitter, base: int) -> tuple[int, int, int]:
    """The registers of the control value, the closing value and the first variable."""
    if _copies_variable(out):
        return base + 2, base + 3, base + 4
    return base + 3, base + 2, base + 3


@defines(Op.TFORPREP)
def prepare_generic_for(out: Emitter, i: Instruction) -> None:
    control, closing, _ = _generic_layout(out, i.a)
    out.observe(f"kind_of_walk(vm, {', '.join(out.read_all(i.a, 4))})")
    out.next_pc += i.b
    seen = _walks(out, out.next_pc)
    if UNUSUAL not in seen:
        out.assume(f"{out.read(i.a + 3)} is None")
    known = _start_walk(out, i.a, i.a + 2, seen)
    if closing < control:
        out.write_all(closing, 2, f"{out.read(control)}, {out.read(closing)}")
    out.learn(control, known)
    if UNUSUAL in seen:
        out.mark_to_close(closing)


def _walks(out: Emitter, call_pc: int) -> Notes:
    """The notes of the loop that has this TFORCALL."""
    prepare_pc = call_pc + 1 - out.code[call_pc + 1].b
    return out.notes_at(prepare_pc) | out.notes_at(call_pc, if_not_run=frozenset())


def _start_walk(out: Emitter, base: int, control: int, seen: Notes) -> Known:
    """`pairs` and `ipairs` need not really call their iterators. Returns the control's type."""
    iterator, state, key = out.read(base), out.read(base + 1), out.read(control)
    if seen == {PAIRS}:
        out.assume(f"{iterator} is vm.next_function")
        out.expect(state, TABLE)
        is_resumed = out.code[out.pc].op is Op.TFORCALL
        out.assume("" if is_resumed else f"{key} is None")
        out.line(f"loop{base} = {state}.items({key if is_resumed else ''})")
    elif seen == {IPAIRS}:
        out.assume(f"{iterator} is vm.ipairs_step", f"{key}.__class__ is int")
        out.assume(f"{key} >= 0", f"{key} < {SIZE.high // 2}")
        out.expect(state, TABLE)
        return SIZE
    return ANY


def _resume_generic_for(out: Emitter, i: Instruction) -> None:
    control = _generic_layout(out, i.a)[0]
    out.learn(control, _start_walk(out, i.a, control, _walks(out, out.pc)))


RESUMPTIONS.update({Op.FORLOOP: _resume_numeric_for, Op.TFORCALL: _resume_generic_for})


@defines(Op.TFORCALL)
def generic_for(out: Emitter, i: Instruction) -> None:
    """With the TFORLOOP that follows."""
    control, _, first = _generic_layout(out, i.a)
    seen, body = _walks(out, out.pc), out.pc + 2 - out.take_next().b
    iterator, state, key = out.read(i.a), out.read(i.a + 1), out.read(control)
    copy = "" if first == control else f"{out.place(control)} = {out.place(first)}"
    beyond_two = "".join(f"\n{out.place(first + one)} = None" for one in range(2, i.c))
    for register in (control, *range(first, first + max(i.c, 2))):
        out.learn(register, ANY)
    if seen == {PAIRS}:
        out.iterate(first, 2, f"loop{i.a}", body, copy + beyond_two)
        return
    if seen == {IPAIRS}:
        out.assume("" if key.known == SIZE else f"{key}.__class__ is int and {key} >= 0")
        out.write(control, f"{key} + 1", SIZE)
        out.write(first, key.text, SIZE)
        value = out.place(first + 1)
        goes_on = f"{value} is not None"
        out.line(
            f"{beyond_two}\n"
            f"{value} = {state}.array[{key}] if {key} <= {state}.array_size else None\n"
            f"if {value} is None and ({state}.hash or {state}.meta is not None):\n"
            f" {value} = item_beyond_array(vm, {state}, {key})\n"
            f" {out.checkpoint(f'{body} if {goes_on} else {out.next_pc}')}"
        )
        out.branch(goes_on, body)
        return
    if are_functions(seen - {PAIRS, IPAIRS}) and out.probes.counts is None:
        out.line(f"thread = vm.thread; f = {iterator}.code")
        out.assume("f is not None", "thread.nesting < thread.nesting_limit")
        out.line(f"thread.nesting += 1\nv = f({iterator}, {state}, {key})")
        out.line("if v is TAIL_CALL: v = finish_tail_calls(vm)\nthread.nesting -= 1")
        take_results(out, first, i.c, "v")
    else:
        results = out.may_yield(f"call_nested(vm, {iterator}, ({state}, {key}))")
        out.write_all(first, i.c, f"adjusted(vm, {results}, {i.c})")
    goes_on = f"{out.place(first)} is not None"
    out.line(f"{copy}\n{out.checkpoint(f'{body} if {goes_on} else {out.next_pc}')}")
    out.branch(goes_on, body)
