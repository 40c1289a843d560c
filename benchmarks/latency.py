"""How long a user waits: for the kernel, a cell, a picture and the command line."""

import statistics
import time

from engines import cache_python_bytecode, run_command
from kernels import EMPTY, LUALENS, Kernel, started
from report import Report, milliseconds

# NUMBER changes with each run, so that no cell is the same as an earlier one.
PLAIN_CELLS = {
    "assignment": "local x = NUMBER + 1",
    "table": "local point = {x = NUMBER, y = 2}",
    "print": 'print("hello", NUMBER)',
    "result": "math.max(NUMBER, 2)",
}

LESSON = """\
local function make_counter(step)
  local count = NUMBER
  local function increment() count = count + step end
  local function read() return count end
  return {increment = increment, read = read}
end
local apples, pears = make_counter(1), make_counter(10)
apples.increment()
apples.increment()
pears.increment()
print(apples.read(), pears.read())
"""

# What stands above the lesson's code, and how many pictures that gives.
PICTURE_CELLS = {
    "automatic": ("", 1),
    "upvalues": ("%%upvalues\n", 1),
    "open": ("%%open\n", 1),
    "gc": ("%%gc\n", 1),
    "three-pictures": ("%%upvalues\n%%open\n%%gc\n", 3),
}
PICTURE_TARGET = 3  # times an empty kernel's cell, for each picture
IDLE_SECONDS = 1


def heap_of(objects: int) -> str:
    """A cell that keeps this many objects alive: half tables, the rest closures and upvalues."""
    return f"""\
local records = {{}}
for i = 1, {objects // 4} do
  local visits = i
  records[i] = {{
    position = {{i, -i}},
    visit = function() visits = visits + 1 end,
  }}
end
"""


WHY = "%why records[#records].position"


def start(report: Report) -> None:
    """Kernel start, up to the answer to a first cell, and `lualens run` of one line"""
    cache_python_bytecode()
    times: dict[str, list[float]] = {"empty": [], "lualens": []}
    for _ in range(report.repeats):
        for name, arguments in ("empty", EMPTY), ("lualens", LUALENS):
            with started(arguments) as kernel:
                times[name].append(kernel.start_time)
    _compare(report, "kernel start", min(times["lualens"]), min(times["empty"]), 1.25)
    best = min(run_command('print("hello")').seconds for _ in range(3 * report.repeats))
    report.at_most("lualens run of one line", best, 0.12, " s")


def round_trip(report: Report) -> None:
    """A plain cell's round trip with default settings (median), against an empty kernel"""
    with started(EMPTY) as empty, started(LUALENS) as ours:
        for heap in "", ", a million live objects":
            if heap:
                seconds, _ = ours.run(heap_of(1_000_000))
                print(f"(the cell that made the objects took {seconds:.1f} s)")
            for name in report.chosen(PLAIN_CELLS):
                medians = _medians(ours, empty, PLAIN_CELLS[name], 0, 40 * report.repeats)
                _compare(report, f"plain cell, {name}{heap}", *medians, 1.5)


def pictures(report: Report) -> None:
    """A lesson-sized cell with pictures (median), and each view of a heap of 10,000 objects"""
    cache_python_bytecode()
    if report.chosen(["first"]):
        firsts, laters = zip(*(_first_and_later() for _ in range(report.repeats)), strict=True)
        _compare(report, "first picture after idling, over a later", min(firsts), min(laters), 2)
    with started(EMPTY) as empty, started(LUALENS) as ours:
        first = ours.draw(LESSON.replace("NUMBER", "0"))
        print(f"(a first picture with no time to idle took {milliseconds(first)})")
        for name in report.chosen(PICTURE_CELLS):
            magics, count = PICTURE_CELLS[name]
            # Running a cell again leaves garbage, which makes the collector's picture larger.
            for when, reset_every in ("first run", 1), ("run five times", 5):
                runs = 10 * report.repeats
                medians = _medians(ours, empty, magics + LESSON, count, runs, reset_every)
                _compare(report, f"lesson cell, {name}, {when}", *medians, PICTURE_TARGET * count)

        ours.run("%reset")
        ours.run("%diagrams off")
        ours.run(heap_of(10_000))
        for view in "%upvalues", "%open", "%gc", WHY:
            times = []
            for _ in range(report.repeats):
                ours.run("records[1].visit()")  # A changed heap has to be looked at afresh.
                times.append(ours.draw(view))
            report.at_most(f"{view.split()[0]} of 10,000 objects", min(times), 0.3, " s")


def _first_and_later() -> tuple[float, float]:
    """A new kernel's first picture once it has idled, and the median of the next five."""
    times = []
    with started(LUALENS) as ours:
        time.sleep(IDLE_SECONDS)
        for number in range(6):
            times.append(ours.draw(LESSON.replace("NUMBER", str(number))))
            ours.run("%reset")
    return times[0], statistics.median(times[1:])


def results(report: Report) -> None:
    """Showing a million entries, and plotting a million points"""
    with started(LUALENS) as ours:
        ours.run("%diagrams off")
        ours.run("local plot, list, map, records = require('lualens').plot, {}, {}, {}")
        ours.run(
            "for i = 1, 1000000 do list[i], map['k' .. i], records[i] = math.sin(i), i, {i} end"
        )
        for name in "list", "map", "records":
            best = min(ours.run(name)[0] for _ in range(report.repeats))
            report.at_most(f"a result of a million entries, {name}", best, 0.3, " s")
            best = min(ours.draw(f"%draw {name}") for _ in range(report.repeats))
            report.at_most(f"%draw of a million entries, {name}", best, 0.3, " s")
        print(f"(the first plot, with its imports, took {milliseconds(ours.draw('plot{1}'))})")
        for kind in "line", "points", "histogram":
            best = min(ours.draw(f"plot(list, {{kind = '{kind}'}})") for _ in range(report.repeats))
            report.at_most(f"a plot of a million values, {kind}", best, 1, " s")


def _medians(
    ours: Kernel, empty: Kernel, cell: str, pictures: int, runs: int, reset_every: int = 0
) -> tuple[float, float]:
    our_times, empty_times = [], []
    for number in range(runs):
        if reset_every and number % reset_every == 0:
            ours.run("%reset")
        code = cell.replace("NUMBER", str(number))
        our_times.append(ours.draw(code, pictures))
        empty_times.append(empty.draw(code, 0))
    return statistics.median(our_times), statistics.median(empty_times)


def _compare(report: Report, what: str, ours: float, empty: float, target: float) -> None:
    note = f"{milliseconds(ours)} against {milliseconds(empty)}"
    report.at_most(what, ours / empty, target, "x", note)
