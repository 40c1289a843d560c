"""The snapshot for `%debug`, taken at an error that ends a cell. Its size is bounded."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Final

from lualens.debugging.stack import Level, Variable, levels
from lualens.gc.heap import State
from lualens.notebook import EXPRESSION
from lualens.observe.observer import Observer
from lualens.observe.stacks import Run
from lualens.observe.values import place_of, show, variable_name
from lualens.scalars import Value, to_text
from lualens.vm.errors import LuaError
from lualens.vm.table import Table
from lualens_kernel.session import inspecting
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.views import debug

_INNERMOST: Final = 5
_OUTERMOST: Final = 1
_MOST_LOCALS: Final = 10
_MOST_UPVALUES: Final = 6
_DEEPEST_OBSERVED: Final = 2000  # an observer reads every call
_LONGEST_MESSAGE: Final = 300


def is_in_expression(vm: State) -> bool:
    """What has failed is a magic's own argument, and no function of the program."""
    innermost = next(levels(vm), None)
    return bool(innermost and innermost.prototype and innermost.prototype.chunk_name == EXPRESSION)


def take(vm: State, error: LuaError) -> debug.Facts:
    stack: Iterator[Level] = (one for one in levels(vm) if one.prototype is not None)
    chosen = list(islice(stack, _INNERMOST))
    outer = deque(enumerate(stack, 1), maxlen=_OUTERMOST + 1)
    skipped = max(outer[-1][0] - _OUTERMOST, 0) if outer else 0
    if skipped > 1:
        outer.popleft()
    else:
        skipped = 0
    subjects: list[Value] = [error.value]
    calls = [_call(one, subjects, 0) for one in chosen]
    calls += [_call(one, subjects, skipped) for _, one in outer]
    seen = None
    if skipped < _DEEPEST_OBSERVED:
        seen = Observer(vm).observe_around(subjects, Run({}, (), 0, None))[0]
    text = error.value if type(error.value) is str else PrettyPrinter(vm).brief(error.value)
    if type(error.value) is str:
        text = to_text(text[:_LONGEST_MESSAGE]) + "…" * (len(text) > _LONGEST_MESSAGE)
    return debug.Facts(text, tuple(reversed(calls)), seen)


def _call(level: Level, subjects: list[Value], skipped: int) -> debug.Call:
    prototype, line = level.prototype, level.frame.line
    assert prototype is not None
    own, captured = level.locals, level.own_upvalues
    if prototype.cell is not None:  # of the notebook's variables, those that this cell mentions
        mentioned = {one.name for one in prototype.locals}
        mentioned.update(one.name for one in prototype.cell.declared)
        own = [one for one in own if one.name in mentioned]
    listed = own[-_MOST_LOCALS:], captured[:_MOST_UPVALUES]
    subjects += (one.value for group in listed for one in group if type(one.value) is Table)
    lines = inspecting.source_lines(prototype)
    return debug.Call(
        inspecting.function_name(level),
        place_of(prototype.chunk_name, line),
        lines[line - 1].strip() if 0 < line <= len(lines) else "",
        level.thread.id,
        tuple(_variable(level.vm, one) for one in listed[0]),
        tuple(_variable(level.vm, one) for one in listed[1]),
        len(level.locals) + len(captured) - sum(map(len, listed)),
        skipped,
    )


def _variable(vm: State, variable: Variable) -> debug.Variable:
    upvalue = variable.upvalue
    is_closed = upvalue is not None and upvalue.closed_by is not None
    return debug.Variable(variable_name(variable.name), show(vm, variable.value), is_closed)
