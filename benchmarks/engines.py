"""Each way to run a chunk: on a fresh state, giving the CPU time and the chunk's result.

Making the state is not timed. Parsing, compiling and translating are.
"""

import compileall
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import psutil
from lupa import lua55
from report import WrongResult, cpu_time

import lualens
import lualens_kernel
from lualens.cache import CACHE
from lualens.dialect import LUA_55, Dialect
from lualens.state import new_machine
from lualens.stdlib.loading import load_chunk
from lualens.vm.host import Host
from lualens.vm.machine import Machine
from lualens_kernel.recording import Recorder, Transcript

Timed = tuple[float, object]


def fresh_machine() -> Machine:
    return new_machine(LUA_55, Host(io.BufferedReader(io.BytesIO()), io.BytesIO(), io.BytesIO()))


def run_chunk(vm: Machine, source: str) -> object:
    results = vm.protect(load_chunk(vm, source, "=benchmark"))
    return results[0] if results else None


def on_lualens(source: str) -> Timed:
    vm = fresh_machine()
    return cpu_time(lambda: run_chunk(vm, source))


def on_real_lua(source: str, mode: str = "incremental") -> Timed:
    runtime = lua55.LuaRuntime()
    runtime.globals().collectgarbage(mode)
    return cpu_time(lambda: runtime.execute(source))


def run_cell(source: str, dialect: Dialect = LUA_55) -> tuple[float, Transcript]:
    """In a new notebook, without pictures."""
    notebook = Recorder(dialect)
    notebook.run("%diagrams off")
    seconds, transcript = cpu_time(lambda: notebook.run(source))
    if transcript.error:
        raise WrongResult(transcript.error.value)
    return seconds, transcript


def in_a_cell(source: str, magic: str = "") -> Timed:
    """As a notebook cell, whose top-level locals are the notebook's."""
    seconds, transcript = run_cell(magic + source)
    return seconds, int(transcript.result)


def on_abstra(source: str) -> Timed:
    from abstra_lua import LuaSession

    session = LuaSession(max_instructions=10**12)
    return cpu_time(lambda: session.eval(f"(function() {source}\nend)()"))


def cache_python_bytecode() -> None:
    """As pip does when it installs: a checkout may have none."""
    for package in lualens, lualens_kernel:
        compileall.compile_dir(package.__path__[0], quiet=1)


@contextlib.contextmanager
def new_cache() -> Iterator[None]:
    """For this process and those that it starts, a cache that holds only Lark's tables."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, LUALENS_CACHE=folder),
        mock.patch.object(CACHE, "folder", folder),
    ):
        run_command("")
        yield


class Run(NamedTuple):
    output: str
    seconds: float  # by the wall clock, with Python's start
    megabytes: float  # the most resident memory seen, if it was watched


def run_command(source: str, *options: str, watch: bool = False) -> Run:
    """`lualens run` on a script that prints little. `watch` samples its memory every 5 ms."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.lua")
        script.write_text(source, encoding="utf-8")
        command = [sys.executable, "-m", "lualens_kernel.cli", "run", *options, str(script)]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            while watch and process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.005)
            output = process.communicate()[0].decode()
            if process.returncode:
                raise WrongResult(output)
        return Run(output, time.perf_counter() - start, peak / 1e6)


def on_command_line(source: str) -> Timed:
    """Under `lualens run`, whose collector is generational. Its start is measured separately."""
    output = run_command(f"""
        local start = os.clock()
        local result = assert(load([=====[{source}]=====], "=benchmark"))()
        print(os.clock() - start, result)
    """).output
    seconds, result = output.split()
    return float(seconds), int(result)
