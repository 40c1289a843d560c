"""The checks of exercises. They are Lua: `runner.lua` runs one, and `lessonN.lua` are the course's.

Everything is loaded afresh for each check, so there is nothing for `%reset` to lose.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from lualens.debugging.aside import uncounted
from lualens.debugging.debugger import Debugger
from lualens.gc.heap import State
from lualens.messages import translated
from lualens.observe.journal import Journal
from lualens.observe.trace.recorder import Recorder
from lualens.scalars import Value, from_text, is_truthy, to_text
from lualens.stdlib.loading import load_chunk
from lualens.syntax.lexer import scan
from lualens.syntax.literals import unescape
from lualens.vm.native import Library, Native, library_error

FOLDER = Path(__file__).parent

_HOOKS = "_HOOKKEY"  # the table that `debug.sethook` leaves in the registry
_host = Library()


@_host.function("translate")
def _translate(fn: Native, text: Value, *rest: Value) -> Value:
    return fn.vm.heap.new_string(from_text(translated(to_text(text))))


@_host.function("course_file")
def _course_file(fn: Native, name: Value, *rest: Value) -> Value:
    files = {path.stem: path for path in FOLDER.glob("lesson*.lua")}
    return _source(files[name]) if name in files else None


def _source(path: Path) -> str:
    return from_text(path.read_text(encoding="utf-8"))


def run(debugger: Debugger, arguments: tuple[Value, ...]) -> tuple[bool, str]:
    """Whether the answer is right, and what to tell the learner, as a Lua string."""
    vm = debugger.vm
    with debugger.without_stops(), uncounted(vm), _unseen(vm):
        passed, report = _call_runner(vm, arguments)
    if passed is None:
        raise library_error(report)
    return is_truthy(passed), report


def _call_runner(vm: State, arguments: tuple[Value, ...]) -> tuple[Value, ...]:
    vm.thread.held.append(load_chunk(vm, _source(FOLDER / "runner.lua"), "=lualens.check"))
    host = _host.open(vm)  # which may run the collector
    runner = vm.thread.held.pop()
    had_warnings, vm.warnings_on = vm.warnings_on, True  # or a slip in a `__gc` would be silent
    try:
        return vm.call(runner, (host, *arguments))
    finally:
        vm.warnings_on = had_warnings


@contextmanager
def _unseen(vm: State) -> Iterator[None]:
    """A trace would show the check's lines and values, and a picture its garbage."""
    watchers = [one for one in vm.listeners if isinstance(one, Recorder | Journal)]
    had_hooks = vm.registry.get(_HOOKS) is not None
    for watcher in watchers:
        vm.remove_listener(watcher)
    try:
        yield
        if not had_hooks:
            vm.registry.set(vm.heap, _HOOKS, None)
        if vm.finalizing is None:
            vm.heap.collector.collect()
            vm.heap.collector.collect()  # for what finalizers were given
    finally:
        for watcher in watchers:
            vm.add_listener(watcher)


def messages() -> Iterator[tuple[Path, str]]:
    """For the catalogue: each `hint "..."` and `message "..."` in these files."""
    for path in sorted(FOLDER.glob("*.lua")):
        source = _source(path)
        for marker, text in pairwise(scan(source)):
            if source[marker.start : marker.end] in ("hint", "message") and text.kind == "string":
                yield path, to_text(unescape(source[text.start + 1 : text.end - 1]))
