"""`%%profile` and `--profile` give the counts of real Lua's hooks, and change nothing."""

import importlib
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from lualens.dialect import DIALECTS
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder

sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
sys.path.insert(0, str(Path(__file__).parents[1] / "vm"))
import random_programs
from test_probes import PROGRAMS, real_counts

from oracle import TIERS, use_tier

# Real Lua's stack at every instruction, by the lines that define its functions.
STACKS = b"""
local getinfo, sethook, real_xpcall = debug.getinfo, debug.sethook, xpcall
local seen, handlers = {}, {}
local function hook()
  if getinfo(2, "S").source ~= "=test" then return end
  local stack, has_failed = {}, false
  for level = 2, math.huge do
    local info = getinfo(level, "Sf")
    if not info then break end
    has_failed = handlers[info.func] or has_failed and info.func ~= real_xpcall
    if info.source == "=test" and not has_failed then table.insert(stack, 1, info) end
  end
  local path, lines = {}, {select(2, coroutine.running()) and "main" or "coroutines"}
  for _, info in ipairs(stack) do
    local code, depth = string.dump(info.func), 1
    while path[depth] and path[depth] ~= code do depth = depth + 1 end
    path = {table.unpack(path, 1, depth - 1)}
    lines = {table.unpack(lines, 1, depth)}
    path[depth], lines[depth + 1] = code, info.linedefined
  end
  local key = table.concat(lines, " ")
  seen[key] = (seen[key] or 0) + 1
end
function xpcall(f, handler, ...)
  local function outer(e) return (handler(e)) end
  handlers[outer] = true
  return real_xpcall(f, outer, ...)
end
local function hooked(f) return function(...) sethook(hook, "", 1) return f(...) end end
for _, name in ipairs{"create", "wrap"} do
  local make = coroutine[name]
  coroutine[name] = function(f) return make(hooked(f)) end
end
function print(...) for i = 1, select("#", ...) do tostring((select(i, ...))) end end
io.write = function() end
pcall(hooked(assert(load(..., "=test"))))
sethook()
return seen
"""
CALLS = """local function leaf(n) local s = 0 for i = 1, n do s = s + i end return s end
    local function by_tail(n) return leaf(n) end
    local function by_native() return pcall(leaf, 2) end
    local even
    local function odd(n) leaf(1) return n > 0 and not not even(n - 1) end
    function even(n) return n == 0 or not not odd(n - 1) end
    local function count_down(n) if n > 0 then return count_down(n - 1) end return by_tail(3) end
    local function fail() leaf(4) error("no") end
    local object = setmetatable({}, {__call = function() return leaf(1) + 1 end})
    local function by_object() return object() end
    local turn = coroutine.wrap(function() while true do leaf(2) coroutine.yield() end end)
    local function one() turn() leaf(1) end
    local function other() turn() pcall(fail) leaf(5) end
    for i = 1, 120 do by_tail(i % 3) by_native() even(i % 7) one() other() by_object() end
    count_down(350)
    table.sort({3, 1, 2}, function(a, b) return leaf(a) < leaf(b) end)"""
SEEDS = [seed for seed in range(40, 64) if random_programs.version_of(seed) == "5.5"]


def as_cell(source):
    """Line 1 is for the magic. A cell would return its last call."""
    return f"\n{source}" + "\ndo end" * (not source.endswith("return 1"))


def run_cell(source, version="5.5", tier="stepped"):
    cells = Recorder(DIALECTS[version])
    cells.session.pictures.settings.after_each_cell = ()
    use_tier(cells.session.vm, tier)
    return cells.run(source), cells.session.vm.heap


def by_line(document, field, source):
    return +Counter(
        {one["line"]: one[field] for one in document["lines"] if one["source"] == source}
    )


def check_lines(document, source, name):
    assert by_line(document, "runs", name) == real_counts(source, b"l", 0)
    assert by_line(document, "instructions", name) == real_counts(source, b"", 1)
    for field in "instructions", "bytes":
        totals = [sum(one[field] for one in document[part]) for part in ("functions", "lines")]
        assert totals[0] == totals[1]


def check_cell(source):
    source = as_cell(source)
    outputs = [run_cell(f"%%profile{source}", tier=one)[0].pictures[0] for one in TIERS]
    document, *others = (json.loads(render_saved(one, "json")) for one in outputs)
    assert others == [document] * len(others)
    check_lines(document, source, "In[1]")
    runtime = importlib.import_module("lupa.lua55").LuaRuntime(encoding=None)
    real = {key.decode(): n for key, n in runtime.execute(STACKS, source.encode()).items()}
    for output in outputs:
        stacks = Counter()
        for line in render_saved(output, "folded").decode().splitlines():
            lines = [one or "0" for one in re.findall(r"\(In\[1\]:?(\d*)\)", line)]
            stacks[" ".join([re.match("[a-z]+", line)[0], *lines])] += int(line.split()[-1])
        assert stacks == real


@pytest.mark.parametrize("source", [CALLS, *PROGRAMS.values()], ids=["calls", *PROGRAMS])
def test_lines_and_stacks_equal_real_luas(source):
    check_cell(source)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_equal_real_luas(seed):
    check_cell(random_programs.program(seed))


def check_undisturbed(seed):
    def outcome(magic):
        source = magic + as_cell(random_programs.program(seed))
        shown, heap = run_cell(source, random_programs.version_of(seed), TIERS[seed // 3 % 3])
        return shown.stdout, shown.error, heap.total_bytes, [one.id for one in heap.objects()]

    assert outcome("%%profile") == outcome(""), f"seed {seed}"


def test_random_cells_are_not_disturbed():
    for seed in range(20):
        check_undisturbed(seed)


def check_script(seed, folder):
    source = random_programs.program(seed) + '\nprint({}, collectgarbage("count"))'
    (folder / "test").write_text(source, encoding="utf-8")

    def run(*options):
        command = [sys.executable, "-m", "lualens_kernel.cli", "run", *options, "test"]
        result = subprocess.run(command, cwd=folder, capture_output=True, timeout=60)
        return result.returncode, result.stdout, result.stderr

    assert run("--profile", "p.json") == run()
    check_lines(json.loads((folder / "p.json").read_bytes()), source, "test")


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_random_scripts(seed, tmp_path):
    check_script(seed, tmp_path)
