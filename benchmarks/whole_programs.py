"""Other people's programs, from source to exit, under `lualens run` and on real Lua.

Each file in `whole/` gives one of them a job and returns its output. A line
`-- module: NAME (how to get it)` names the program. They run as Lua 5.4, since most predate 5.5.
"""

import re
import resource
from functools import partial
from pathlib import Path

from engines import Timed, cache_python_bytecode, new_cache, run_cell, run_command
from lupa import lua54
from report import Report, cpu_time
from speed import compare

from lualens.dialect import LUA_54

DRIVERS = Path(__file__).parent / "whole"
DEBIAN_MODULES = Path("/usr/share/lua/5.1")


def on_real_lua(source: str, mode: str = "generational") -> Timed:
    runtime = lua54.LuaRuntime()
    runtime.globals().collectgarbage(mode)
    return cpu_time(lambda: runtime.execute(source))


def _printing(source: str) -> str:
    return f"io.write((function() {source}\nend)())"


def in_a_cell(source: str) -> Timed:
    seconds, transcript = run_cell(_printing(source) + ";", LUA_54)
    return seconds, transcript.stdout


def as_a_process(source: str) -> Timed:
    """Python's start and exit count too."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    output = run_command(_printing(source), "--lua", "5.4").output
    return spent() - before, output


def for_the_first_time(source: str) -> Timed:
    """With none of its modules in the cache."""
    with new_cache():
        return as_a_process(source)


def with_modules(driver: Path, folders: list[Path]) -> str | None:
    """Its source, set to require from these folders. None if its program is in none of them."""
    source = driver.read_text(encoding="utf-8")
    needs = re.search(r"^-- module: ((\S+).*)$", source, re.MULTILINE)
    assert needs, f"{driver.name} names no module"
    templates = [f"{folder}/{form}" for folder in folders for form in ("?.lua", "?/init.lua")]
    if not any(Path(one.replace("?", needs[2])).exists() for one in templates):
        print(f"{driver.stem:<14} left out: needs {needs[1]}")
        return None
    return f"package.path = [=====[{';'.join(templates)}]=====] {source}"


def whole(report: Report) -> None:
    """Real programs from source to exit, against real Lua 5.4 (* is kept out of tuning)"""
    cache_python_bytecode()
    drivers = {path.stem: path for path in sorted(DRIVERS.glob("*/*.lua"))}
    found = {}
    for name in report.chosen(drivers):
        if source := with_modules(drivers[name], [*report.modules, DEBIAN_MODULES]):
            found[name + " *" * (drivers[name].parent.name == "held_out")] = source
    print("The first run, which compiles every module:")
    compare(report, found, (on_real_lua, for_the_first_time), "first runs", targets=(15, 22))
    print("Later runs, which find them in the cache:")
    for source in found.values():
        as_a_process(source)
    compare(report, found, (on_real_lua, as_a_process), "later runs", targets=(15, 22))
    print("The same as notebook cells, both collectors incremental:")
    engines = partial(on_real_lua, mode="incremental"), in_a_cell
    compare(report, found, engines, "as cells", targets=(15, 22))
