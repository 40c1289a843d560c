"""The checks of exercises. They are Lua: `runner.lua` runs one, and `lessonN.lua` are the course's.

Everything is loaded afresh for each check, so there is nothing for `%reset` to lose.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from lualens.messages import translated
from lualens.scalars import Value, from_text, is_truthy, to_text
from lualens.stdlib.loading import load_chunk
from lualens.syntax.lexer import scan
from lualens.syntax.literals import unescape
from lualens.vm.machine import Machine
from lualens.vm.native import Library, Native

FOLDER = Path(__file__).parent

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


def run(vm: Machine, arguments: tuple[Value, ...]) -> tuple[bool, str]:
    """Whether the answer is right, and what to tell the learner, as a Lua string."""
    runner = load_chunk(vm, _source(FOLDER / "runner.lua"), "=lualens.check")
    host = vm.heap.new_table()
    _host.open(vm, host)
    had_warnings, vm.warnings_on = vm.warnings_on, True  # or a slip in a `__gc` would be silent
    try:
        passed, report = vm.call(runner, (host, *arguments))
    finally:
        vm.warnings_on = had_warnings
    return is_truthy(passed), report


def messages() -> Iterator[tuple[Path, str]]:
    """For the catalogue: each `hint "..."` and `message "..."` in these files."""
    for path in sorted(FOLDER.glob("*.lua")):
        source = _source(path)
        for marker, text in pairwise(scan(source)):
            if source[marker.start : marker.end] in ("hint", "message") and text.kind == "string":
                yield path, to_text(unescape(source[text.start + 1 : text.end - 1]))
