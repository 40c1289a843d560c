"""Each way to run a chunk: on a fresh state, giving the CPU time and the chunk's result.

Making the state is not timed. Parsing, compiling and translating are.
"""

import io

from lupa import lua55
from report import WrongResult, cpu_time

from lualens.dialect import LUA_55
from lualens.state import new_machine
from lualens.stdlib.loading import load_chunk
from lualens.vm.host import Host
from lualens.vm.machine import Machine

Timed = tuple[float, object]


def fresh_machine() -> Machine:
    return new_machine(LUA_55, Host(io.BufferedReader(io.BytesIO()), io.BytesIO(), io.BytesIO()))


def run_chunk(vm: Machine, source: str) -> object:
    results = vm.protect(load_chunk(vm, source, "=benchmark"))
    return results[0] if results else None


def on_lualens(source: str) -> Timed:
    vm = fresh_machine()
    return cpu_time(lambda: run_chunk(vm, source))


def on_real_lua(source: str) -> Timed:
    runtime = lua55.LuaRuntime()
    return cpu_time(lambda: runtime.execute(source))


def in_a_cell(source: str) -> Timed:
    """As a notebook cell, whose top-level locals are the notebook's, and without pictures."""
    from lualens_kernel.recording import Recorder

    notebook = Recorder()
    notebook.run("%diagrams off")
    seconds, transcript = cpu_time(lambda: notebook.run(source))
    if transcript.error:
        raise WrongResult(transcript.error.value)
    return seconds, int(transcript.result)


def on_abstra(source: str) -> Timed:
    from abstra_lua import LuaSession

    session = LuaSession(max_instructions=10**12)
    return cpu_time(lambda: session.eval(f"(function() {source}\nend)()"))
