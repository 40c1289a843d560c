"""The instructions for jumps, loops, calls and returns."""

from lualens.compiler.bytecode import Instruction, Op
from lualens.vm import stacks, upvalues
from lualens.vm.execution.emitter import Emitter, as_tuple, defines, joined
from lualens.vm.execution.static_types import ANY, INTEGER, NUMBER, Known


@defines(Op.JMP)
def jump(out: Emitter, i: Instruction) -> None:
    out.next_pc += i.b


def _copies_variable(out: Emitter) -> bool:
    return out.prototype.dialect.language.loop_variable_is_copy


@defines(Op.FORPREP)
def prepare_numeric_for(out: Emitter, i: Instruction) -> None:
    """From start, limit and step, leave limit, step and control in the registers."""
    start, limit, step = (out.read(register) for register in range(i.a, i.a + 3))
    loop_pc = out.pc + 1 + i.b
    prepared = f"prepare_numeric({start}, {limit}, {step})"
    state = ", ".join(map(out.place, range(i.a, i.a + 3)))
    if not out.loops_iterate:
        out.line(f"{state} = {prepared}")
        if _copies_variable(out):
            out.write(i.a + 3, out.place(i.a + 2))
        out.branch(f"not any(True for _ in numeric_values({state}))", loop_pc + 1)
        return
    general = f"{state} = {prepared}; loop{i.a} = numeric_values({state})"
    control = NUMBER
    if step.known.is_integer and (step.known.low > 0 or step.known.high < 0):
        ascends = step.known.low > 0
        by = "" if step.known == Known("integer", 1, 1) else f", {step}"
        values = f"range({start}, {limit} {'+' if ascends else '-'} 1{by})"
        fast = f"loop{i.a} = {values}; {start} = {limit}; {limit} = {step}"
        unsure = [f"{one}.__class__ is int" for one in (start, limit) if not one.known.is_integer]
        out.line(f"if {' and '.join(unsure)}: {fast}\nelse: {general}" if unsure else fast)
        if start.known.is_integer:
            first, last = start.known, limit.known if limit.known.is_integer else INTEGER
            low, high = (first.low, last.high) if ascends else (last.low, first.high)
            control = Known("integer", low, max(low, high))
    else:
        out.line(general)
    out.learn(i.a, NUMBER)
    out.learn(i.a + 1, NUMBER)
    out.learn(i.a + 2, control)
    out.next_pc = loop_pc


@defines(Op.FORLOOP)
def numeric_for(out: Emitter, i: Instruction) -> None:
    limit, step, control = (out.place(register) for register in range(i.a, i.a + 3))
    body = out.pc + 1 - i.b
    copy = ""
    if _copies_variable(out):
        copy = f"{out.place(i.a + 3)} = {control}"
        out.learn(i.a + 3, out.known(i.a + 2))
    if out.loops_iterate:
        out.iterate(i.a + 2, 1, f"loop{i.a}", body, copy)
    else:
        out.line(f"v = {control} + {step}\nc = v <= {limit} if {step} > 0 else v >= {limit}")
        out.line(f"if c: {control} = v; {copy}")
        out.branch("c", body)


def _generic_layout(out: Emitter, base: int) -> tuple[int, int, int]:
    """The registers of the control value, the closing value and the first variable."""
    if _copies_variable(out):
        return base + 2, base + 3, base + 4
    return base + 3, base + 2, base + 3


@defines(Op.TFORPREP)
def prepare_generic_for(out: Emitter, i: Instruction) -> None:
    control, closing, _ = _generic_layout(out, i.a)
    if closing < control:
        out.write_all(closing, 2, f"{out.read(control)}, {out.read(closing)}")
    out.mark_to_close(closing)
    out.next_pc += i.b
    if out.loops_iterate:
        arguments = ", ".join([*out.read_all(i.a, 2), out.read(control).text])
        values = f"generic_values(vm, {arguments}, {max(out.code[out.next_pc].c, 2)})"
        if out.probes.counts is not None:
            values = f"counting_yields(vm, {out.context}.yields, {out.next_pc}, {values})"
        out.line(f"loop{i.a} = {values}")


@defines(Op.TFORCALL)
def generic_for(out: Emitter, i: Instruction) -> None:
    """With the TFORLOOP that follows."""
    control, _, first = _generic_layout(out, i.a)
    body = out.pc + 2 - out.take_next().b
    copy = "" if first == control else f"{out.place(control)} = {out.place(first)}"
    if out.loops_iterate:
        for register in (control, *range(first, first + max(i.c, 2))):
            out.learn(register, ANY)
        then = f"{copy}\n{out.checkpoint(str(body))}"
        out.iterate(first, max(i.c, 2), f"loop{i.a}", body, then, out.checkpoint())
        return
    iterator, state = out.read_all(i.a, 2)
    results = out.may_yield(f"call_nested(vm, {iterator}, ({state}, {out.read(control)}))")
    out.write_all(first, i.c, f"adjusted(vm, {results}, {i.c})")
    out.line(copy)
    out.branch(f"{out.read(first)} is not None", body)


def _operands(out: Emitter, first: int, count: int) -> list[str]:
    """A count of -1 stands for all registers up to the open results of the last instruction."""
    return out.read_all(first, out.code[out.pc - 1].a - first if count < 0 else count)


def _general_call(out: Emitter, i: Instruction, caller: str) -> str:
    arguments = _operands(out, i.a + 1, i.b - 1)
    values = as_tuple(arguments) if i.b else joined(arguments, out.rest)
    return f"{caller}(vm, {out.read(i.a)}, {values})"


def _direct_call(out: Emitter, i: Instruction) -> str:
    """Right unless there are open results and they are not just one value."""
    function = out.read(i.a)
    out.line(f"try: f = {function}.code or call_object\nexcept AttributeError: f = call_object")
    arguments = _operands(out, i.a + 1, i.b - 1) + [out.rest] * (i.b == 0)
    return f"f({', '.join([function.text, *arguments])})"


def _enter_call(out: Emitter, i: Instruction) -> str:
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
    out.line(f"if {no_record} or {few_slots}: enter_call(vm, {out.read(i.a)}, {spread})")
    return slots


@defines(Op.CALL)
def call(out: Emitter, i: Instruction) -> None:
    slots = _enter_call(out, i) if out.probes.depth else None
    result = _general_call(out, i, "start_call")
    if out.is_hot:
        direct = _direct_call(out, i)
        result = direct if i.b else f"{result} if {out.rest}.__class__ is tuple else {direct}"
    count = i.c - 1
    if count < 0:
        out.line(f"{out.rest} = {result}")
        out.line(f"if {out.rest} is TAIL_CALL: {out.rest} = finish_tail_calls(vm)")
    elif count == 0:
        out.line(f"if ({result}) is TAIL_CALL: finish_tail_calls(vm)")
    elif count == 1:
        out.write(i.a, result)
        place = out.place(i.a)
        out.line(f"if {place}.__class__ is tuple: {place} = first_result(vm, {place})")
    else:
        fits = f"(v := {result}).__class__ is tuple and len(v) == {count}"
        out.write_all(i.a, count, f"v if {fits} else (v := adjusted(vm, v, {count}))")
    if slots:
        out.line(f"thread.calls -= 1; thread.top -= {slots}")
    if i.b == 0 and count >= 0:
        out.drop_open_results()
    out.line(out.checkpoint())


@defines(Op.TAILCALL)
def tail_call(out: Emitter, i: Instruction) -> None:
    if i.k:
        out.close(0, upvalues.RETURN, is_return=True)
    is_native = f"runs_on_top(vm, {out.read(i.a)})"
    if out.probes.counts is not None:
        is_native = f"{out.read(i.a)}.__class__ is not Closure and {is_native}"
        out.line(f"if not ({is_native}): vm.thread.context = {out.outer_context}")
    if out.is_hot:
        direct = out.may_yield(_direct_call(out, i), is_native)
        may_nest = "(c := vm.tail_credit)" + f" and {out.rest}.__class__ is not tuple" * (i.b == 0)
        out.line(f"if {may_nest}: vm.tail_credit = c - 1; {out.returning(direct)}")
    out.finish(out.may_yield(_general_call(out, i, "tail_call"), is_native))


@defines(Op.RETURN, Op.RETURN0, Op.RETURN1)
def return_(out: Emitter, i: Instruction) -> None:
    count = i.b - 1 if i.op is Op.RETURN else int(i.op is Op.RETURN1)
    values = _operands(out, i.a, count)
    if count < 0:
        result = joined(values, out.rest) if values else out.rest
    else:
        result = values[0] if count == 1 else as_tuple(values)
    if i.op is Op.RETURN and i.k:
        if count < 0:  # they stay on the stack while a `__close` runs
            size = f"len({out.rest}) * {stacks.VALUE_BYTES}"
            out.line(f"if {out.rest}.__class__ is tuple: spend(vm, {size})")
        out.close(0, upvalues.RETURN, is_return=True)
    out.finish(result)
