"""The size of the heap, and the collector under load. Memory is a whole process's, at its peak."""

from engines import on_lualens, run_command
from kernels import LUALENS, started
from latency import WHY, heap_of
from report import Report, milliseconds
from scaling import ALLOWANCE, LINEAR

SMALL_TABLES = {"empty": "{}", "list": "{i, i + 1}", "record": "{x = i, y = i + 1}"}

# The collector's mode, and the body of a loop.
GARBAGE = {
    "tables": ("incremental", "local t = {i}"),
    "closures": ("incremental", "local f = function() return i end"),
    "table-cycles": ("incremental", "local t = {false} t[1] = t"),
    "closure-cycles": ("incremental", "local function f() return f end"),
    "generational": ("generational", "local function f() return f end"),
}

# Code that builds a chain of `n` links from `first`, and the step along it.
CHAINS = {
    "chain": ("for i = 1, n do first = {first} end", "link[1]"),
    # The entries are made in a random order, so that no one pass over the table follows the chain.
    "ephemerons": (
        """
        local keys, order = {}, {}
        for i = 1, n do keys[i], order[i] = {}, i end
        math.randomseed(1)
        for i = n, 1, -1 do
          local j = math.random(i)
          order[i], order[j] = order[j], order[i]
          weak[keys[order[i]]] = keys[order[i] + 1]
        end
        first = keys[1]
        """,
        "weak[link]",
    ),
}


def memory(report: Report) -> None:
    """A million small tables, under `lualens run`"""
    for name in report.chosen(SMALL_TABLES):
        table = SMALL_TABLES[name]
        run = run_command(
            f"local all = {{}} for i = 1, 1000000 do all[i] = {table} end", watch=True
        )
        report.at_most(f"a million of {table}", run.megabytes, 400, " MB")


def collector(report: Report) -> None:
    """Flat memory under garbage, linear marking, and views of a million live objects"""
    for name in report.chosen(GARBAGE):
        mode, body = GARBAGE[name]
        few, many = (
            run_command(f"collectgarbage('{mode}') for i = 1, {count} do {body} end", watch=True)
            for count in (1_000_000, 10_000_000)
        )
        note = f"{many.megabytes:.0f} MB against {few.megabytes:.0f} MB; {many.seconds:.1f} s"
        what = f"{name}: peak memory, 10 million over 1"
        report.at_most(what, many.megabytes / few.megabytes, 1.25, "x", note)

    for name in report.chosen(CHAINS):
        # A shorter chain fits in the processor's cache, and is three times quicker a link.
        short, long = (
            collection_time(*CHAINS[name], length, report.repeats)
            for length in (100_000, 1_000_000)
        )
        note = f"{milliseconds(long)} against {milliseconds(short)}"
        what = f"{name}: collecting a million over 100,000"
        report.at_most(what, long / short, ALLOWANCE * LINEAR, "x", note)

    if report.chosen(["views"]):
        with started(LUALENS) as kernel:
            kernel.run("%diagrams off")
            kernel.run(heap_of(1_000_000))
            for view, target in ("%gc", 1), (WHY, 5):
                kernel.run("records[1].visit()")
                what = f"{view.split()[0]} of a million live objects"
                report.at_most(what, kernel.draw(view), target, " s")


def collection_time(build: str, step: str, length: int, repeats: int) -> float:
    """The best time of a full collection, which has to leave the chain whole."""
    _, seconds = on_lualens(f"""
        local n, weak, first = {length}, setmetatable({{}}, {{__mode = "k"}})
        collectgarbage("stop")
        do {build} end
        local best = math.huge
        for _ = 1, {repeats} do
          local start = os.clock()
          collectgarbage()
          best = math.min(best, os.clock() - start)
        end
        local link, length = first, 0
        while link do link, length = {step}, length + 1 end
        assert(length == n, "the chain lost links")
        return best
    """)
    return seconds
