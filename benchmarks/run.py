"""Measure lualens beside real Lua, abstra-lua and an empty kernel, and judge each figure.

With no sections named, it runs them all. A missed target is reported, but only a wrong result
makes the command fail.
"""

import argparse
import io
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

import features
import latency
import psutil
import retention
import scaling
import speed
import whole_programs
from engines import new_cache
from lupa import lua55
from report import Report, WrongResult

import debugger
import memory
import profiler
from lualens.vm.errors import LuaError

SECTIONS = {
    "programs": speed.programs,
    "abstra": speed.abstra,
    "held-out": speed.held_out,
    "cells": speed.cells,
    "command": speed.command,
    "whole": whole_programs.whole,
    "debugger": debugger.breakpoints,
    "profiler": profiler.profiles,
    "start": latency.start,
    "round-trip": latency.round_trip,
    "pictures": latency.pictures,
    "results": latency.results,
    "features": features.features,
    "compiler": scaling.compiler,
    "growth": scaling.growth,
    "json": scaling.json,
    "notebooks": scaling.notebooks,
    "traces": scaling.traces,
    "memory": memory.memory,
    "collector": memory.collector,
    "retention": retention.retention,
}


def describe_machine() -> str:
    processor = platform.processor() or platform.machine()
    if (details := Path("/proc/cpuinfo")).exists():
        for line in details.read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    return (
        f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.system()}, load {psutil.getloadavg()[0]:.1f}\n"
        f"{platform.python_implementation()} {platform.python_version()}, "
        f"{lua55.LuaRuntime().lua_implementation} (lupa {version('lupa')}), "
        f"ipykernel {version('ipykernel')}"
    )


def main() -> int:
    listing = "\n".join(f"  {name:<10} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument(
        "--only", action="append", default=[], metavar="NAME", help="this program or case alone"
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="best of N (3)")
    parser.add_argument("--profile", action="store_true", help="profile each program as a chunk")
    parser.add_argument(
        "--modules",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="where `whole` finds its programs, besides Debian's folder",
    )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section '{unknown[0]}'; choose from {', '.join(SECTIONS)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    only = [name for names in options.only for name in names.split(",")]
    report = Report(only, options.repeats, options.profile, options.modules)
    print(describe_machine())
    status = 0
    for name in options.sections or SECTIONS:
        print(f"\n== {name}: {SECTIONS[name].__doc__}")
        try:
            with new_cache():
                SECTIONS[name](report)
        except (WrongResult, LuaError) as error:
            print(f"FAILED: {error}")
            report.misses.append(f"{name}: stopped by a wrong result")
            status = 1
    if report.misses:
        print("\n== missed", *report.misses, sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
