"""How a stopped program reads, in the debugger's panel, at its prompt and in `%debug` alike."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING

from lualens.compiler import compile_cell
from lualens.compiler.bytecode import CellScope, Op, Prototype, all_functions
from lualens.debugging.debugger import Stop
from lualens.debugging.stack import Level, Variable
from lualens.dialect import Dialect
from lualens.gc.heap import State
from lualens.messages import message
from lualens.scalars import Value, to_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.literals import NEWLINE
from lualens.vm import names
from lualens.vm.functions import Closure
from lualens_kernel.errors import UsageError
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.views import annotated
from lualens_kernel.views.annotated import FunctionName
from lualens_kernel.views.registry import VIEWS, Request

if TYPE_CHECKING:
    from lualens_kernel.views.picture import Picture

_MOST_RESULTS = 20


def function_name(level: Level) -> FunctionName:
    """A native has no line."""
    if level.prototype is None:
        function = level.frame.function
        return FunctionName(-1, to_text(names.global_name(level.vm, function) or function.name))
    return FunctionName.of(level.prototype)


def call_name(level: Level) -> str:
    return str(function_name(level))


def source_lines(prototype: Prototype | None) -> list[str]:
    text = prototype and prototype.chunk_text
    lines = NEWLINE.split(text) if text else []
    return [annotated.readable(line[: annotated.LONGEST_LINE]) for line in lines]


def upvalue_state(variable: Variable) -> str:
    if not variable.is_upvalue or variable.upvalue is None:
        return ""
    return message("closed upvalue") if variable.upvalue.closed_by else message("open upvalue")


def faulty_condition(stop: Stop) -> str:
    problem = to_text(stop.faulty_condition)
    return message("The breakpoint's condition failed: {problem}", problem=problem)


def results(vm: State, values: tuple[Value, ...]) -> str:
    """Strings are quoted, and no `__tostring` runs."""
    printer = PrettyPrinter(vm)
    texts = [
        printer.brief(one, 300) if type(one) is str else printer.result(one)
        for one in values[:_MOST_RESULTS]
    ]
    return "\t".join(texts + ["..."] * (len(values) > _MOST_RESULTS))


def picture(vm: State, values: tuple[Value, ...], expressions: str) -> Picture:
    """A function's upvalues, or else the values as a data structure."""
    from lualens.observe.observer import Observer
    from lualens_kernel.views.picture import Picture

    if not values:
        raise UsageError(message("that gives no value to draw"))
    view = "upvalues" if all(type(one) is Closure for one in values) else "draw"
    request = Request(values, expressions=expressions)
    return Picture.of(view, VIEWS[view].module.look(Observer(vm), request))


def lines_with_code(source: str, dialect: Dialect, wanted: list[int]) -> list[int | None]:
    """For each line, the first from there on that a program can stop at."""
    try:
        main = compile_cell(source, "=?", dialect, CellScope.of(()))
    except LuaSyntaxError:  # it is still being typed
        return list(wanted)
    found = set()
    for one in all_functions(main):
        pairs = zip(one.code, one.lines, strict=True)
        found |= {line for instruction, line in pairs if instruction.op is not Op.VARARGPREP}
    lines: list[int | None] = [*sorted(found), None]
    return [lines[bisect_left(sorted(found), line)] for line in wanted]
