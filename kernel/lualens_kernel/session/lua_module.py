"""The Lua module `lualens`. This file is imported when a program first requires it."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from lualens.observe.values import literal
from lualens.scalars import FALSE, TRUE, Value, from_text, is_truthy, to_text
from lualens.vm.errors import LuaError
from lualens.vm.functions import FUNCTION_TYPES, Code
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_string,
    check_table,
    library_error,
)
from lualens.vm.objects import Collectable
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.session.bundles import Bundle, bundle_of, is_bundle
from lualens_kernel.session.pretty_print import MAX_ENTRIES, entries
from lualens_kernel.views.registry import VIEWS, read_request

if TYPE_CHECKING:
    from lualens.vm.memory import Memory
    from lualens_kernel.session.session import Session

SHORTHANDS = {
    "html": "text/html",
    "markdown": "text/markdown",
    "latex": "text/latex",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def library(session: Session) -> Library:
    module = Library()

    def show(bundle: Bundle, name: Value) -> None:
        session.output.display(bundle, None if name is None else check_string(name, 2))

    def show_forms(forms: dict[str, Value], name: Value) -> Value:
        try:
            show(bundle_of(forms), name)
        except UsageError as error:
            raise argument_error(1, from_text(str(error))) from None
        return ()

    def shorthand(mime: str) -> Code:
        def show_form(_: Native, form: Value = ABSENT, name: Value = None, *rest: Value) -> Value:
            return show_forms({mime: check_string(form, 1)}, name)

        return show_form

    for name, mime in SHORTHANDS.items():
        module.function(name)(shorthand(mime))

    @module.function("display")
    def display(_: Native, value: Value = ABSENT, name: Value = None, *rest: Value) -> Value:
        if is_bundle(check_any(value, 1)):
            return show_forms(dict(value.items()), name)
        held: list[Value] = []
        show(session.presenter.present((value,), held), name)
        return ()

    @module.function("table")
    def table(
        _: Native, rows: Value = ABSENT, options: Value = None, name: Value = None, *rest: Value
    ) -> Value:
        check_table(rows, 1)
        columns, most = _table_options(options)
        held: list[Value] = []
        try:
            bundle = session.presenter.tabulate(rows, columns, most, held)
        except UsageError as error:
            raise library_error(from_text(str(error))) from None
        session.output.display(bundle, None if name is None else check_string(name, 3))
        return ()

    @module.function("plot")
    def plot(_: Native, *arguments: Value) -> Value:
        from lualens_kernel.session.plot_arguments import read_plot

        try:
            if session.output.admit_display():
                session.pictures.draw("plot", read_plot(arguments))
        except UsageError as error:
            raise library_error(from_text(f"plot: {error}")) from None
        return ()

    @module.function("clear")
    def clear(_: Native, wait: Value = None, *rest: Value) -> Value:
        session.output.clear(wait=is_truthy(wait))
        return ()

    @module.function("draw")
    def draw(_: Native, view: Value = "upvalues", *values: Value) -> Value:
        views = [name for name in VIEWS if VIEWS[name].takes is not None]
        name, arguments = (to_text(view) if type(view) is str else "").partition(" ")[::2]
        if name not in views:
            raise argument_error(1, f"one of {', '.join(map(literal, views))} expected")
        try:
            request = read_request(name, arguments)._replace(values=values)
            if request.expressions:
                raise UsageError(f'values go after the view, as in draw("{name}", value)')
            if session.output.admit_display():
                session.pictures.draw(name, session.pictures.look(name, request))
        except UsageError as error:
            raise library_error(from_text(str(error))) from None
        return ()

    @module.function("snapshot")
    def snapshot(fn: Native, *values: Value) -> Value:
        from lualens.observe.json_form import as_document
        from lualens.observe.observer import Observer

        document = as_document(Observer(session.vm).observe(whole=True).snapshot)
        ids = [value.id if isinstance(value, Collectable) else None for value in values]
        held: list[Value] = []
        return _as_lua(fn.vm.heap, document, held), *ids

    @module.function("check")
    def check(fn: Native, *arguments: Value) -> Value:
        session.say(to_text(_judge(session, arguments)[1]))
        return ()

    @module.function("grade")
    def grade(fn: Native, *arguments: Value) -> Value:
        passed, report = _judge(session, arguments)
        if not passed:
            raise LuaError(fn.vm.heap.new_string(report))
        session.say(to_text(report))
        return ()

    @module.function("breakpoint")
    def stop_here(_: Native, *rest: Value) -> Value:
        from lualens_kernel.session import prompt

        def ask(text: str) -> str | None:
            with suppress(EOFError):
                return session.ask(text)
            return None

        console = prompt.Console(ask, session.say, session.pictures.show)
        return prompt.stop_here(session.debugger, console)

    return module


def _judge(session: Session, arguments: tuple[Value, ...]) -> tuple[bool, str]:
    from lualens_kernel import checks

    if not arguments or type(arguments[0]) not in (str, *FUNCTION_TYPES):
        raise argument_error(1, "the name of a check, or a function, expected")
    return checks.run(session.debugger, arguments)


def _as_lua(heap: Memory, data: object, held: list[Value]) -> Value:
    """JSON's data as Lua's. `held` keeps the unfinished tables from the collector."""
    if isinstance(data, bool):
        return TRUE if data else FALSE
    if isinstance(data, str):
        return heap.new_string(from_text(str(data)))
    if not isinstance(data, dict | list):
        return data
    held.append(table := heap.new_table())
    for key, value in data.items() if isinstance(data, dict) else enumerate(data, 1):
        table.set(heap, key, _as_lua(heap, value, held))
    return held.pop()


def _table_options(options: Value) -> tuple[list[Value] | None, int]:
    """The columns, if they are chosen, and how many rows to show."""
    given = {} if options is None else dict(check_table(options, 2).items())
    columns, limit = given.pop("columns", None), given.pop("limit", MAX_ENTRIES)
    if given or (columns is not None and type(columns) is not Table):
        raise argument_error(2, 'options such as {columns = {"name", "age"}, limit = 500} expected')
    if type(limit) not in (int, float) or not limit >= 1:
        raise argument_error(2, "limit must be a number of rows, 1 or more")
    chosen = None if columns is None else [column for _, column in entries(columns)]
    return chosen, int(min(limit, sys.maxsize))
