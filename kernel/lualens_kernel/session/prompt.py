"""The prompt that `lualens.breakpoint()` stops at: in a notebook's input box, or in a terminal."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.compiler.bytecode import Prototype
from lualens.debugging.debugger import Debugger, Reason, Resume, Stop
from lualens.debugging.stack import Level, Variable
from lualens.messages import message, template
from lualens.observe.values import chunk_label
from lualens.scalars import Value, from_text, to_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm.errors import Failure
from lualens.vm.interrupts import interruptible
from lualens_kernel.errors import UsageError
from lualens_kernel.session import inspecting
from lualens_kernel.session.pretty_print import PrettyPrinter

if TYPE_CHECKING:
    from lualens_kernel.views.picture import Picture

PROMPT: Final = "debug> "
_AROUND: Final = 5  # lines
_MOST_LISTED: Final = 20
_RESUMES: Final = {
    **dict.fromkeys(("c", "continue"), Resume.CONTINUE),
    **dict.fromkeys(("n", "next"), Resume.OVER),
    **dict.fromkeys(("s", "step"), Resume.INTO),
    **dict.fromkeys(("o", "out"), Resume.OUT),
}
_HELP: Final = template("""\
c, continue      go on                  w, where    list the calls
n, next          step over              u, up       choose the caller
s, step          step in                d, down     choose the callee
o, out           step out               l, list     show the source
q, quit          end the run            v, vars     show the variables
b, break LINE [if CONDITION]            clear LINE  remove that breakpoint
draw EXPR        draw values, or a function's upvalues
Anything else is Lua, run in the chosen call. For a variable named like a command, write =n.""")


class Console(NamedTuple):
    ask: Callable[[str], str | None]  # None when there is nobody to answer
    say: Callable[[str], None]
    show: Callable[[Picture], None]


class Prompt:
    lasts_one_run = True

    def __init__(self, console: Console) -> None:
        self._console = console
        self._breakpoints: dict[str | None, dict[int, str]] = {}  # by the chunk's name
        self._has_greeted = False
        self._has_ended = False

    def breakpoints_in(self, prototype: Prototype) -> Mapping[int, str]:
        return self._breakpoints.get(prototype.chunk_name, {})

    @interruptible
    def stopped(self, stop: Stop) -> Resume:
        if self._has_ended:
            return Resume.CONTINUE
        say = self._console.say
        if stop.faulty_condition:
            say(inspecting.faulty_condition(stop))
        self._say_where(stop)
        if not self._has_greeted:
            self._has_greeted = True
            say(message("Type Lua to run it here, c to continue, or h for the other commands."))
        while (line := self._console.ask(PROMPT)) is not None:
            if (resume := _RESUMES.get(line := line.strip())) is not None:
                return resume
            if line in ("q", "quit"):
                raise KeyboardInterrupt
            try:
                self._obey(stop, line)
            except (Failure, LuaSyntaxError) as error:
                say(to_text(error.message))
            except UsageError as error:
                say(str(error))
        self._has_ended = True
        return Resume.CONTINUE

    def _obey(self, stop: Stop, line: str) -> None:
        say, levels = self._console.say, stop.levels()
        level = levels[stop.chosen]
        match line.split(maxsplit=1):
            case []:
                pass
            case ["h" | "help" | "?"]:
                say(message(_HELP))
            case ["w" | "where"]:
                self._list_calls(stop, levels)
            case ["u" | "up"]:
                self._move(stop, levels, range(stop.chosen + 1, len(levels)))
            case ["d" | "down"]:
                self._move(stop, levels, range(stop.chosen - 1, -1, -1))
            case ["l" | "list"]:
                self._list_source(level, _AROUND)
            case ["v" | "vars"]:
                lines = [_variable_line(level, one) for one in (*level.locals, *level.own_upvalues)]
                say("\n".join(lines) or message("no variables"))
            case ["b" | "break" | "clear" as command, rest] if rest[0].isdecimal():
                self._set_breakpoint(stop.debugger, level, rest, is_wanted=command != "clear")
            case ["draw", rest] if not rest.startswith("="):
                values = stop.evaluate(level, from_text(rest))
                self._console.show(inspecting.picture(level.vm, values, rest))
            case _:
                if values := stop.evaluate(level, from_text(line.removeprefix("="))):
                    say(inspecting.results(level.vm, values))

    def _say_where(self, stop: Stop) -> None:
        level = stop.levels()[stop.chosen]
        self._console.say(_heading(level))
        self._list_source(level, 0)

    def _list_source(self, level: Level, around: int) -> None:
        here, lines = level.frame.line, inspecting.source_lines(level.prototype)
        for number in range(max(here - around, 1), min(here + around, len(lines)) + 1):
            self._console.say(f"{'->' * (number == here):2}{number:>4} | {lines[number - 1]}")

    def _list_calls(self, stop: Stop, levels: list[Level]) -> None:
        first = max(stop.chosen - _MOST_LISTED // 2, 0)
        for number, level in list(enumerate(levels))[first : first + _MOST_LISTED]:
            if number and level.thread is not levels[number - 1].thread:
                self._console.say("   " + message("(resumed from)"))
            self._console.say(f"{'->' * (number == stop.chosen):2} {_heading(level)}")
        if len(levels) > first + _MOST_LISTED:
            self._console.say("   " + message("(more calls below)"))

    def _move(self, stop: Stop, levels: list[Level], places: range) -> None:
        place = next((one for one in places if levels[one].prototype is not None), None)
        if place is None:
            raise UsageError(message("there is no further call in that direction"))
        stop.chosen = place
        self._say_where(stop)

    def _set_breakpoint(self, debugger: Debugger, level: Level, text: str, is_wanted: bool) -> None:
        assert level.prototype is not None
        number, _, condition = (part.strip() for part in text.partition(" if "))
        if not number.isdecimal() or len(number) > 9:
            raise UsageError(message("usage: break LINE [if CONDITION], or clear LINE"))
        source = level.prototype.chunk_text or ""
        lines = self._breakpoints.setdefault(level.prototype.chunk_name, {})
        line = inspecting.lines_with_code(source, level.vm.dialect, [int(number)])[0]
        if line is None:
            raise UsageError(message("there is no code at or after line {line}", line=number))
        place = f"{chunk_label(level.prototype.chunk_name)}:{line}"
        if is_wanted:
            lines[line] = from_text(condition)
            self._console.say(message("breakpoint at {place}", place=place))
        elif lines.pop(line, None) is None:
            raise UsageError(message("there is no breakpoint at {place}", place=place))
        debugger.refresh()


def stop_here(debugger: Debugger, console: Console) -> Value:
    """`lualens.breakpoint`. It stops in the front end that is attached, or else at a prompt."""
    if debugger.front is None:
        debugger.attach(Prompt(console))
    debugger.stop_now(Stop(debugger, Reason.BREAKPOINT))
    return ()


def _heading(level: Level) -> str:
    place = (
        "[C]"
        if level.prototype is None
        else f"{chunk_label(level.prototype.chunk_name)}:{level.frame.line}"
    )
    return message("{place}: in {function}", place=place, function=inspecting.call_name(level))


def _variable_line(level: Level, variable: Variable) -> str:
    text = f"{to_text(variable.name)} = {PrettyPrinter(level.vm).brief(variable.value)}"
    return f"{text}  ({inspecting.upvalue_state(variable)})" if variable.is_upvalue else text
