"""Whole Lua programs, side by side with real Lua and with abstra-lua.

A program is a file with a line `local size = N` that returns an integer checksum. Its work is
roughly proportional to the size. A line `-- needs: PATH (how to get it)` names third-party code.
"""

import cProfile
import importlib.util
import pstats
import re
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from engines import (
    Timed,
    fresh_machine,
    in_a_cell,
    on_abstra,
    on_command_line,
    on_lualens,
    on_real_lua,
    run_chunk,
)
from report import Report, WrongResult, milliseconds

PROGRAMS = Path(__file__).parent / "programs"
HELD_OUT = Path(__file__).parent / "held_out"
ABSTRA_SCALE = 0.1

Engine = Callable[[str], Timed]


def scaled(source: str, scale: float) -> str:
    def resize(line: re.Match[str]) -> str:
        return f"local size = {max(1, round(int(line[1]) * scale))}"

    return re.sub(r"^local size = (\d+)$", resize, source, count=1, flags=re.MULTILINE)


def missing_requirement(source: str) -> str | None:
    needs = re.search(r"^-- needs: ((\S+).*)$", source, re.MULTILINE)
    return needs[1] if needs and not Path(needs[2]).exists() else None


def sources(report: Report, folder: Path) -> dict[str, str]:
    found = {}
    for name in report.chosen(sorted(path.stem for path in folder.glob("*.lua"))):
        source = (folder / f"{name}.lua").read_text(encoding="utf-8")
        if missing := missing_requirement(source):
            print(f"{name:<14} left out: needs {missing}")
        else:
            found[name] = source
    return found


def race(source: str, repeats: int, *engines: Engine) -> list[float]:
    """Each engine's best time. They take turns, so that a busy spell slows them alike."""
    rounds = [[engine(source) for engine in engines] for _ in range(repeats)]
    results = [result for runs in rounds for _, result in runs]
    if any(result != results[0] for result in results):
        raise WrongResult(f"the checksums differ: {results}")
    return [min(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True)]


def compare(
    report: Report,
    programs: dict[str, str],
    engines: tuple[Engine, Engine],
    label: str,
    targets: tuple[float, float] = (7, 12),
) -> None:
    """`engines` are real Lua's and ours; `targets` are for the mean ratio and the worst."""
    ratios = {}
    print(f"{'':<14} {'real Lua':>10} {'lualens':>10} {'ratio':>8}")
    for name, source in programs.items():
        real, ours = race(source, report.repeats, *engines)
        ratios[name] = ratio = ours / real
        print(f"{name:<14} {milliseconds(real):>10} {milliseconds(ours):>10} {ratio:>7.1f}x")
    if ratios:
        worst = max(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        report.at_most(f"{label}: geometric mean of {len(ratios)}", mean, targets[0], "x")
        report.at_most(f"{label}: worst", ratios[worst], targets[1], "x", worst)


def against_real_lua(
    report: Report, folder: Path, engine: Engine, label: str, real_lua: Engine = on_real_lua
) -> None:
    found = sources(report, folder)
    compare(report, found, (real_lua, engine), label)
    if report.profile:
        for name, source in found.items():
            print(f"\n{name}")
            show_profile(source)


def show_profile(source: str) -> None:
    vm = fresh_machine()
    with cProfile.Profile() as profile:
        run_chunk(vm, source)
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(18)


def programs(report: Report) -> None:
    """Programs against real Lua 5.5, with the collector on"""
    against_real_lua(report, PROGRAMS, on_lualens, "programs")


def held_out(report: Report) -> None:
    """Programs that are kept out of tuning, against real Lua 5.5"""
    against_real_lua(report, HELD_OUT, on_lualens, "held-out programs")


def cells(report: Report) -> None:
    """The programs as notebook cells, against real Lua 5.5"""
    against_real_lua(report, PROGRAMS, in_a_cell, "programs as cells")


def command(report: Report) -> None:
    """The programs under `lualens run`, against real Lua 5.5, both collecting by generations"""
    real_lua = partial(on_real_lua, mode="generational")
    against_real_lua(report, PROGRAMS, on_command_line, "programs as scripts", real_lua)


def abstra(report: Report) -> None:
    """The programs at a tenth of their size, against abstra-lua"""
    if importlib.util.find_spec("abstra_lua") is None:
        print("left out: needs abstra-lua (pip install abstra-lua)")
        return
    gains = {}
    print(f"{'':<14} {'abstra-lua':>10} {'lualens':>10} {'faster':>8}")
    for name, full in sources(report, PROGRAMS).items():
        source = scaled(full, ABSTRA_SCALE)
        _, ours = race(source, report.repeats, on_real_lua, on_lualens)
        try:
            _, theirs = race(source, 1, on_real_lua, on_abstra)
        except Exception as error:  # It fails with Python's errors as well as its own.
            print(f"{name:<14} abstra-lua cannot run it: {str(error)[:70]}")
            continue
        gains[name] = gain = theirs / ours
        print(f"{name:<14} {milliseconds(theirs):>10} {milliseconds(ours):>10} {gain:>7.1f}x")
    if gains:
        least = min(gains, key=gains.__getitem__)
        mean = statistics.geometric_mean(gains.values())
        note = f"least: {least}, {gains[least]:.1f}x"
        report.at_least(f"gain on abstra-lua: geometric mean of {len(gains)}", mean, 20, "x", note)
