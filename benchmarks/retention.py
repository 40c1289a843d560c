"""Finding who holds the memory: `%%leaks` against a snapshot tool in pure Lua, and `%heap`."""

from pathlib import Path

from lupa import lua55
from report import Report, WrongResult, cpu_time

from lualens_kernel.recording import Recorder

SNAPSHOT_TOOL = Path(__file__).with_name("snapshot_tool.lua")
RECORDS = "records = {{}} for i = 1, {} do records[i] = {{id = i, name = 'record ' .. i}} end"
LEAK = "for i = 1, 1000 do inbox[#inbox + 1] = {i} end"
HEAPS = {
    "array": "all = {{}} for i = 1, {} do all[i] = {{x = i, y = i}} end",
    "linked": "Node = {{}} for i = 1, {} do all = setmetatable({{next = all}}, Node) end",
}


def retention(report: Report) -> None:
    """`%%leaks` on 100,000 tables, against two dumps and a comparison; `%heap` on a million"""
    if report.chosen(["leaks"]):
        ours = min(leaks_time(100_000) for _ in range(report.repeats))
        theirs = min(snapshot_tool_time(100_000) for _ in range(report.repeats))
        report.at_most("%%leaks, 100,000 tables", ours, 0.5, " s")
        note = f"which took {theirs:.2f} s on real Lua"
        report.at_least("%%leaks, speed over a snapshot tool", theirs / ours, 2, "x", note)
    for name in report.chosen(HEAPS):
        report.at_most(f"%heap, a million tables, {name}", heap_time(name, 1_000_000), 5, " s")


def _timed(setup: str, code: str, first_row: str) -> float:
    """The magic has been used before, so its modules are loaded."""
    cells = Recorder()
    for cell in "%diagrams off", "inbox = {}", code, "inbox = {}", setup:
        cells.run(cell)
    seconds, output = cpu_time(lambda: cells.run(code))
    lines = output.pictures[0]["data"]["text/plain"].splitlines() if output.pictures else []
    if f" {first_row}: " not in next((line for line in lines if "[%why" in line), ""):
        raise WrongResult(f"{code!r} did not put {first_row} first")
    return seconds


def leaks_time(tables: int) -> float:
    return _timed(RECORDS.format(tables), f"%%leaks\n{LEAK}", "inbox")


def heap_time(name: str, tables: int) -> float:
    return _timed(HEAPS[name].format(tables), "%heap", "all")


def snapshot_tool_time(tables: int) -> float:
    lua = lua55.LuaRuntime()
    compare = lua.execute(SNAPSHOT_TOOL.read_text(encoding="utf-8"))
    lua.execute("inbox = {} " + RECORDS.format(tables))
    seconds, found = cpu_time(lambda: compare(lua.eval(f"function() {LEAK} end")))
    if found.count("_G.inbox[") != 1000:
        raise WrongResult("the snapshot tool did not find the leak")
    return seconds
