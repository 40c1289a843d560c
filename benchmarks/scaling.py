"""Whether time grows in step with size: everyday operations, the compiler, and notebooks.

Ten times the size takes ten times as long if the work is linear, and a hundred if it is quadratic.
Caches and noise blur the first figure, so a target allows half as much again.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

import psutil
from engines import on_lualens, on_real_lua
from report import Report, WrongResult, cpu_time, milliseconds
from speed import PROGRAMS

from lualens.compiler import compile_chunk
from lualens.dialect import LUA_55
from lualens_kernel.recording import Recorder

LINEAR = 10
ALLOWANCE = 1.5

# The cell, its steps and the target in seconds.
TRACES = {
    "kept": (
        "t = {}\nfor i = 1, 70 do\nlocal x = i\nt[i] = function() return x end\nend",
        284,
        0.3,
    ),
    "folded": ("local s = 0\nfor i = 1, 500000 do\ns = s + i\nend", 1_000_004, 1.5),
    "calls": (
        "local function add(a, b)\nreturn a + b\nend\n"
        "local s = 0\nfor i = 1, 250000 do\ns = add(s, i)\nend",
        1_000_005,
        1.5,
    ),
}


class Operation(NamedTuple):
    """Lua code over a size `n`, a table `t` and an integer `sum`. Only `work` is timed."""

    setup: str
    work: str
    size: int = 20_000


LIST = "for i = 1, n do t[i] = i end"
WORDS = "for i = 1, n do t[i] = 'word' .. i end"
KEYS = "for i = 1, n do t['key' .. i] = i end"
TEXT = "local s = ('some words, '):rep(n)"
DRAIN = "while next(t) do local k, v = next(t); t[k] = nil; sum = sum + v end"

OPERATIONS = {
    "length": Operation("", "for i = 1, n do t[#t + 1] = i; sum = sum + #t end"),
    "length-shrinking": Operation(LIST, "while #t > 0 do sum = sum + t[#t]; t[#t] = nil end"),
    "length-with-hole": Operation(
        LIST + " t[n // 2] = nil", "for i = 1, n do sum = sum + (#t > 0 and 1 or 0) end"
    ),
    "insert": Operation("", "for i = 1, n do table.insert(t, i) end sum = #t"),
    "remove": Operation(LIST, "for i = 1, n do sum = sum + table.remove(t) end"),
    "insert-front": Operation("", "for i = 1, n do table.insert(t, 1, i) end sum = #t", 500),
    "remove-front": Operation(LIST, "for i = 1, n do sum = sum + table.remove(t, 1) end", 500),
    "queue": Operation(
        LIST, "for head = 1, 3 * n do t[head + n] = head; sum = sum + t[head]; t[head] = nil end"
    ),
    "clear-list": Operation(LIST, "for k, v in pairs(t) do t[k] = nil; sum = sum + v end"),
    "clear-by-next": Operation(
        KEYS, "local k, v = next(t) while k do t[k] = nil; sum = sum + v; k, v = next(t, k) end"
    ),
    "is-empty": Operation(KEYS, "for i = 1, n do if next(t) then sum = sum + 1 end end"),
    "is-empty-growing": Operation(
        "", "for i = 1, n do t['key' .. i] = i; if next(t) then sum = sum + 1 end end"
    ),
    "is-empty-draining": Operation(KEYS, DRAIN, 1000),
    "is-empty-draining-list": Operation(LIST, DRAIN, 1000),
    "fill-backwards": Operation("", "for i = n, 1, -1 do t[i] = i end sum = #t"),
    "sub": Operation(TEXT, "for i = 1, #s, 12 do sum = sum + #s:sub(i, i + 3) end"),
    "find-plain": Operation(TEXT, "for i = 1, n do sum = s:find(',', sum + 1, true) end"),
    "find-pattern": Operation(TEXT, "for i = 1, n do sum = s:find('%a%p', sum + 1) end"),
    "find-anchored": Operation(
        TEXT, "for i = 1, #s, 12 do sum = sum + select(2, s:find('^%a+', i)) end"
    ),
    "find-balanced": Operation(TEXT, "for i = 1, n do sum = s:find('%bw,', sum + 1) end"),
    "concat": Operation(WORDS, "for i = 1, 5 do sum = sum + #table.concat(t, ' ') end"),
}


def operation_source(operation: Operation, size: int) -> str:
    """A chunk that returns its own time and its checksum, as one string."""
    return f"""
        local n, t, sum = {size}, {{}}, 0
        {operation.setup}
        collectgarbage()
        local start = os.clock()
        {operation.work}
        return (os.clock() - start) .. " " .. sum
    """


def _best_times(source: str, repeats: int) -> tuple[float, float]:
    real, ours = (
        [str(engine(source)[1]).split() for _ in range(repeats)]
        for engine in (on_real_lua, on_lualens)
    )
    if len({checksum for _, checksum in real + ours}) > 1:
        raise WrongResult(f"the checksums differ: {real} and {ours}")
    return min(float(time) for time, _ in real), min(float(time) for time, _ in ours)


def growth(report: Report) -> None:
    """Everyday operations: the time at ten times the size, over the time at the size"""
    for name in report.chosen(OPERATIONS):
        operation = OPERATIONS[name]
        (real_small, our_small), (real_large, our_large) = (
            _best_times(operation_source(operation, size), report.repeats)
            for size in (operation.size, 10 * operation.size)
        )
        real_growth = real_large / real_small
        note = (
            f"real Lua {real_growth:.1f}x; at {10 * operation.size:,}: "
            f"{milliseconds(our_large)} against {milliseconds(real_large)}"
        )
        target = round(ALLOWANCE * max(real_growth, LINEAR))
        report.at_most(name, our_large / our_small, target, "x", note)


JSON_SETUP = """local json = require "cjson"
    for i = 1, n do t[i] = {id = i, name = "user " .. i, score = i / 7, tags = {"a", "b"}} end
    local text = json.encode(t)"""
JSON_OPERATIONS = {
    "encode": Operation(JSON_SETUP, "sum = #json.encode(t)", 5000),
    "decode": Operation(JSON_SETUP, "json.decode(text) sum = #text", 5000),
}


def json(report: Report) -> None:
    """The built-in cjson: the time for ten times the records, over the time for 5,000"""
    for name in report.chosen(JSON_OPERATIONS):
        operation = JSON_OPERATIONS[name]
        (small, _), (large, length) = (
            min(
                tuple(map(float, str(on_lualens(operation_source(operation, size))[1]).split()))
                for _ in range(report.repeats)
            )
            for size in (operation.size, 10 * operation.size)
        )
        note = f"{length / large / 1e6:.1f} MB a second"
        report.at_most(name, large / small, ALLOWANCE * LINEAR, "x", note)


def _many_functions(lines: int) -> str:
    programs = (path.read_text(encoding="utf-8") for path in sorted(PROGRAMS.glob("*.lua")))
    once = "".join(f"run(function()\n{program}end)\n" for program in programs)
    return once * round(lines / once.count("\n"))


def _one_function(lines: int) -> str:
    return "local total = 0\n" + "".join(
        f"if score{i} > {i} then\n  total = total + f(score{i}, 'case {i}')\nend\n"
        for i in range(lines // 3)
    )


def _data(lines: int) -> str:
    rows = "".join(f"  {{id = {i}, name = 'row {i}'}},\n" for i in range(lines))
    return f"return {{\n{rows}}}\n"


SHAPES = {"programs": _many_functions, "one-function": _one_function, "data": _data}


def compiler(report: Report) -> None:
    """Parsing and compiling: the benchmark programs, one long function, and a table of data"""
    for name in report.chosen(SHAPES):
        rates = []
        for lines in 4000, 40_000:
            source = SHAPES[name](lines)
            work = partial(compile_chunk, source, "=benchmark", LUA_55)
            rates.append(source.count("\n") / min(cpu_time(work)[0] for _ in range(report.repeats)))
        small, large = rates
        report.at_least(f"compile {name}: lines a second", large, 20_000, "", "at 40,000 lines")
        what = f"compile {name}: time at ten times the size"
        report.at_most(what, LINEAR * small / large, ALLOWANCE * LINEAR, "x")


def traces(report: Report) -> None:
    """`%%trace`: a run whose steps are all kept, and two of a million steps that are folded"""
    for name in report.chosen(TRACES):
        source, steps, target = TRACES[name]
        seconds, ran = min(
            (
                cpu_time(partial(Recorder().run, f"%%trace\n{source}"))
                for _ in range(report.repeats)
            ),
            key=lambda result: result[0],
        )
        if f"{steps:,} steps" not in ran.pictures[0]["data"]["text/plain"]:
            raise WrongResult(f"the trace does not have {steps:,} steps")
        report.at_most(f"a trace of {steps:,} steps, {name}", seconds, target, " s")


def many_cells(count: int, diagrams: str) -> tuple[float, float, float]:
    """A cell's usual time in the first and last twentieth, and the process's megabytes."""
    notebook, times = Recorder(), []
    notebook.run(f"%diagrams {diagrams}")
    for n in range(count):
        source = f"local v{n} = {n}; local function f{n}() return v0 + v{n} end; return f{n}()"
        start = time.process_time()
        result = notebook.run(source, cell_id=str(n)).result
        times.append(time.process_time() - start)
        if result != str(n):
            raise WrongResult(f"cell {n} gave {result}")
    part = count // 20
    return median(times[:part]), median(times[-part:]), psutil.Process().memory_info().rss / 1e6


def magic_lines(count: int) -> float:
    """The time of one cell in which that many magics alternate with Lua."""
    source = "local n = 0\n" + "n = n + 1\n%diagrams off\n" * count + "n"
    seconds, transcript = cpu_time(partial(Recorder().run, source))
    if transcript.result != str(count):
        raise WrongResult(f"the cell gave {transcript.result}")
    return seconds


def notebooks(report: Report) -> None:
    """2,000 cells that each declare a local and a closure, and a cell with 5,000 magic lines"""
    # Under `auto` the first cells also draw a line each, which would hide growth in the rest.
    for diagrams in ("auto", "off") if report.chosen(["many-cells"]) else ():
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
            first, last, megabytes = fresh_process.submit(many_cells, 2000, diagrams).result()
        what, note = (
            f"2,000 cells, {diagrams}",
            f"{milliseconds(last)} against {milliseconds(first)}",
        )
        report.at_most(f"{what}: the last over the first", last / first, ALLOWANCE, "x", note)
        report.at_most(f"{what}: memory", megabytes, 120, " MB")
    if report.chosen(["magic-lines"]):
        few, many = (min(magic_lines(n) for _ in range(report.repeats)) for n in (500, 5000))
        note = f"{milliseconds(many)} against {milliseconds(few)}"
        report.at_most("5,000 magic lines over 500", many / few, ALLOWANCE * LINEAR, "x", note)
