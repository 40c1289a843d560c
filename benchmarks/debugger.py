"""The programs with a breakpoint that is never hit, beside real Lua under a debugger's hook."""

import statistics
from collections.abc import Mapping
from functools import partial

from engines import Timed, fresh_machine, on_lualens, run_chunk
from lupa import lua55
from report import Report, WrongResult, cpu_time, milliseconds
from speed import PROGRAMS, race, scaled, sources

from lualens.compiler.bytecode import Prototype
from lualens.debugging.debugger import Debugger, Resume, Stop
from lualens.vm.counting import counting

# A debugger must know the source as well as the line. Most ask for it first; the quickest way is to
# ask only on a line that has a breakpoint in some source.
LOOKUPS = {
    "source first": 'local lines = by_source[getinfo(2, "S").source] hit = lines and lines[line]',
    "line first": 'local names = by_line[line] hit = names and names[getinfo(2, "S").source]',
}
HOOK = """
local at = ...
local by_source, by_line = {["=benchmark"] = {[at] = true}}, {[at] = {["=benchmark"] = true}}
local getinfo, sethook = debug.getinfo, debug.sethook
local function hook(_, line) local hit LOOKUP if hit then error "the breakpoint was hit" end end
for _, name in ipairs{"create", "wrap"} do
  local make = coroutine[name]
  coroutine[name] = function(f) return make(function(...) sethook(hook, "l") return f(...) end) end
end
return function(source) sethook(hook, "l") return load(source, "=benchmark")() end
"""


class OneBreakpoint:
    lasts_one_run = False

    def __init__(self, line: int) -> None:
        self._lines = {line: ""}

    def breakpoints_in(self, prototype: Prototype) -> Mapping[int, str]:
        return self._lines if prototype.chunk_name == "=benchmark" else {}

    def stopped(self, stop: Stop) -> Resume:
        raise WrongResult("the breakpoint was hit")


def with_unreached_line(source: str) -> tuple[str, int]:
    """The program with such a line in the function that runs most instructions, and its number."""
    vm = fresh_machine()
    with counting(vm) as profile:
        run_chunk(vm, scaled(source, 0.05))
    own = (one for one in profile.counts.values() if one.prototype.chunk_name == "=benchmark")
    hottest = max(own, key=lambda one: sum(one.totals().instructions)).prototype
    # The smaller size has moved all that follows it.
    opening = hottest.span[0] + len(source) - len(hottest.chunk_text or "")
    start = source.index(")", opening) + 1 if hottest.line_defined else 0
    before = f"{source[:start]} if false then\n"
    return f"{before}local unreached\nend {source[start:]}", before.count("\n") + 1


def under_our_debugger(line: int, source: str) -> Timed:
    vm = fresh_machine()
    Debugger(vm).attach(OneBreakpoint(line))  # type: ignore[arg-type]
    return cpu_time(lambda: run_chunk(vm, source))


def under_a_hook(lookup: str, line: int, source: str) -> Timed:
    run = lua55.LuaRuntime().execute(HOOK.replace("LOOKUP", lookup), line)
    return cpu_time(lambda: run(source))


def breakpoints(report: Report) -> None:
    """The programs with a breakpoint in the hottest function, and real Lua under a hook"""
    costs = {}
    gains: dict[str, list[float]] = {name: [] for name in LOOKUPS}
    headings = "".join(f"{f'Lua, {name}':>19}" for name in LOOKUPS)
    print(f"{'':<14} {'plain':>10} {'debugged':>10} {'ratio':>7}{headings}")
    for name, original in sources(report, PROGRAMS).items():
        source, line = with_unreached_line(original)
        hooked = [partial(under_a_hook, lookup, line) for lookup in LOOKUPS.values()]
        engines = on_lualens, partial(under_our_debugger, line), *hooked
        plain, ours, *theirs = race(source, report.repeats, *engines)
        costs[name] = ours / plain
        for found, seconds in zip(gains.values(), theirs, strict=True):
            found.append(seconds / ours)
        times = f"{milliseconds(plain):>10} {milliseconds(ours):>10} {costs[name]:>6.2f}x"
        print(f"{name:<14} {times}{''.join(f'{milliseconds(one):>19}' for one in theirs)}")
    if costs:
        worst = max(costs, key=costs.__getitem__)
        report.at_most("debugger attached: worst", costs[worst], 1.2, "x", worst)
        for name, found in gains.items():
            mean = statistics.geometric_mean(found)
            report.at_least(f"gain on a hook, {name}: geometric mean", mean, 4, "x")
