"""The programs under `%%profile`, beside real Lua under LuaCov."""

import os
import statistics
import tempfile
from functools import partial
from pathlib import Path

from engines import Timed, in_a_cell
from lupa import lua55
from report import Report, WrongResult, cpu_time, milliseconds
from speed import PROGRAMS, race, sources

# LuaCov follows only chunks that come from files. Writing its statistics is not timed.
UNDER_LUACOV = """
local folder, statistics = ...
package.path = folder .. "/?.lua;" .. package.path
local runner = require "luacov.runner"
return function(source)
  runner.init{statsfile = statistics, reportfile = statistics}
  local result = load(source, "@benchmark.lua")()
  debug.sethook()
  return result, runner.data["benchmark.lua"].max_hits
end, runner.shutdown
"""


def under_luacov(folder: str, source: str) -> Timed:
    with tempfile.TemporaryDirectory() as scratch:
        file = str(Path(scratch, "statistics"))
        run, finish = lua55.LuaRuntime().execute(UNDER_LUACOV, folder, file)
        seconds, (result, hits) = cpu_time(lambda: run(source))
        finish()
    if not hits:
        raise WrongResult("LuaCov counted nothing")
    return seconds, result


def profiles(report: Report) -> None:
    """The programs under %%profile, and real Lua under LuaCov"""
    engines = [in_a_cell, partial(in_a_cell, magic="%%profile\n")]
    if Path(folder := os.environ.get("LUACOV", ""), "luacov", "runner.lua").exists():
        engines.append(partial(under_luacov, folder))
    else:
        print("LuaCov left out: set LUACOV to the folder that has luacov/runner.lua")
    costs, gains = {}, []
    print(f"{'':<14} {'plain':>10} {'profiled':>10} {'ratio':>7} {'LuaCov':>10}")
    for name, source in sources(report, PROGRAMS).items():
        plain, ours, *theirs = race(source, report.repeats, *engines)
        costs[name] = ours / plain
        gains += [seconds / ours for seconds in theirs]
        times = f"{milliseconds(plain):>10} {milliseconds(ours):>10} {costs[name]:>6.2f}x"
        print(f"{name:<14} {times}{''.join(f'{milliseconds(one):>11}' for one in theirs)}")
    if costs:
        worst = max(costs, key=costs.__getitem__)
        report.at_most("%%profile: worst", costs[worst], 2.5, "x", worst)
    if gains:
        report.at_least("gain on LuaCov: geometric mean", statistics.geometric_mean(gains), 4, "x")
