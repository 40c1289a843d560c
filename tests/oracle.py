"""Run Lua source on lualens and on real Lua, which lupa embeds, and compare what happens.

    assert_same('print(("x"):rep(3))', "5.4")
    assert_same("x = = 1", rejected_with="unexpected symbol")
    outcome = run_lualens(source, stress=True)    # outcome.output, outcome.error

Both get the same chunk name. Output is what `print` and `io.write` produce, as text, with every
address replaced by `0x?`.
"""

import importlib
import io
import os
import re
from typing import NamedTuple

from lualens.cache import CACHE
from lualens.dialect import DIALECTS
from lualens.scalars import from_text, to_bytes
from lualens.state import new_machine
from lualens.stdlib.loading import load_chunk
from lualens.vm.errors import LuaError
from lualens.vm.execution.routine import PATIENCE
from lualens.vm.host import Host

if "LUALENS_CACHE" not in os.environ:  # A script of conformance/ must not fill the user's cache.
    CACHE.folder = None

VERSIONS = tuple(DIALECTS)
CHUNK_NAME = "=test"
# Stepped until it is hot, as users have it; translated at once, without guesses; and translated
# from the first notes, so that misses are frequent. "hasty" is between the first and the last.
TIERS = ("stepped", "translated", "guessing")

# The real `print` and `io.stdout` write to this process's output, so these stand in for them.
_REAL_RUNNER = b"""
local source, name = ...
local file, select, tostring, type = io.tmpfile(), select, tostring, type
python = nil
io.stdout = file
io.output(file)
function print(...)
  local values = {...}
  for i = 1, select("#", ...) do
    local text = tostring(values[i])
    file:write(i > 1 and "\\t" or "", text)
  end
  file:write("\\n")
end
local getmetatable = debug.getmetatable
local chunk, problem = load(source, name)
local succeeded = false
if chunk then succeeded, problem = pcall(chunk) end
local meta = getmetatable(problem)
if succeeded then problem = nil
elseif type(problem) == "string" or type(problem) == "number" or meta and meta.__tostring then
  problem = tostring(problem)
else problem = "(error object is a " .. type(problem) .. " value)" end
file:seek("set")
return file:read("a"), problem, file:close()
"""


class Outcome(NamedTuple):
    output: str
    error: str | None  # the message of the error that ended the program


def _outcome(output, error):
    def readable(data):
        return re.sub(
            r"(?<=[: (])0x[0-9a-f]{8,14}\b(?![.p])", "0x?", data.decode(errors="backslashreplace")
        )

    return Outcome(readable(output), None if error is None else readable(error))


def _as_bytes(source):
    return source if isinstance(source, bytes) else to_bytes(from_text(source))


def run_real(source, version="5.5", chunk_name=CHUNK_NAME):
    module = importlib.import_module("lupa.lua" + version.replace(".", ""))
    runtime = module.LuaRuntime(encoding=None, register_eval=False, register_builtins=False)
    output, error, _ = runtime.execute(_REAL_RUNNER, _as_bytes(source), chunk_name.encode())
    return _outcome(output, error)


def machine(version="5.5", stdin=b""):
    """A new state whose output is in `vm.host.stdout.getvalue()`, and likewise for stderr."""
    host = Host(io.BufferedReader(io.BytesIO(stdin)), io.BytesIO(), io.BytesIO(), True)
    return new_machine(DIALECTS[version], host)


def use_tier(vm, tier):
    vm.eager = tier == "translated"
    vm.patience = {"guessing": 0, "hasty": 1}.get(tier, PATIENCE)


def run_on(vm, source, chunk_name=CHUNK_NAME):
    """Run a chunk on an existing state. The output is that of this chunk alone."""
    start, error = vm.host.stdout.tell(), None
    try:
        vm.protect(load_chunk(vm, _as_bytes(source).decode("latin-1"), chunk_name))
    except LuaError as failure:
        error = to_bytes(failure.message or failure.value)
    return _outcome(vm.host.stdout.getvalue()[start:], error)


def run_lualens(source, version="5.5", chunk_name=CHUNK_NAME, *, stress=False, tier="stepped"):
    """`stress` collects at every opportunity; `tier` is one of TIERS."""
    vm = machine(version)
    vm.heap.stress = stress
    use_tier(vm, tier)
    return run_on(vm, source, chunk_name)


def assert_same(source, version="5.5", *, rejected_with=None, **modes):
    """Check that lualens does what real Lua does, and return that outcome.

    The program must compile and run to its end, unless `rejected_with` is part of its error. Two
    Luas that stop at the same typing mistake agree, but test nothing.
    """
    __tracebackhide__ = True
    ours, real = run_lualens(source, version, **modes), run_real(source, version)
    if ours != real:
        raise AssertionError(describe_difference(ours, real))
    if rejected_with is None:
        if real.error is not None:
            raise AssertionError(f"both Luas reject the program: {real.error}")
    elif real.error is None or rejected_with not in real.error:
        raise AssertionError(f"expected the error {rejected_with!r}, not {real.error!r}")
    return real


def describe_difference(ours, real):
    lines = []
    pairs = zip(ours.output.split("\n"), real.output.split("\n"), strict=False)
    for number, (our_line, real_line) in enumerate(pairs, 1):
        if our_line != real_line and len(lines) < 30:
            lines += (
                f"output line {number}",
                f"  lualens: {our_line!r}",
                f"  real:    {real_line!r}",
            )
    if ours.error != real.error or not lines:
        lines += "error", f"  lualens: {ours.error!r}", f"  real:    {real.error!r}"
    return "\n".join(lines)
