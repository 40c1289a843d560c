"""Probes count and stop exactly where real Lua's hooks do, and change nothing."""

import importlib
import sys
from collections import Counter
from pathlib import Path

import pytest

from lualens.vm import probes
from lualens.vm.counting import counting
from lualens.vm.events import Listener
from oracle import TIERS, machine, run_on, use_tier

sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
import random_programs

in_each_tier = pytest.mark.parametrize("tier", TIERS)

HOOKED = b"""
local source, mask, count = ...
local getinfo, sethook, create = debug.getinfo, debug.sethook, coroutine.create
local seen = {}
local function hook()
  local info = getinfo(2, "Sl")
  if info.source == "=test" then seen[info.currentline] = (seen[info.currentline] or 0) + 1 end
end
local function hooked(f)
  return function(...) sethook(hook, mask, count) return f(...) end
end
local wrap = coroutine.wrap
coroutine.create = function(f) return create(hooked(f)) end
coroutine.wrap = function(f) return wrap(hooked(f)) end
print, io.write = function() end, function() end
local function show(...) for i = 1, select("#", ...) do tostring((select(i, ...))) end end
print = show
pcall(hooked(assert(load(source, "=test"))))
sethook()
return seen
"""

PROGRAMS = {
    "loops": """local n = 0
        for i = 1, 3 do n = n + i end
        for i = 1, 0 do
          n = 0
        end
        for i = 1.0, 2 do for j = i, 1 do n = n + 1 end
        end
        for k in pairs{1, 2} do n = n + k end
        for k in ipairs{} do n = 0 end
        while n > 0 do
          n = n - 4
          if n == 3 then break end
        end
        repeat local x <const> = n; n = n + 1 until x > 5
        for i = 1, 2 do end""",
    "errors": """local function fail(x, ...)
          local a = x + 1
          local b = a .. x.y
          return b
        end
        for i = 1, 3 do
          pcall(fail, i)
          xpcall(fail, function(m) return m end, {})
        end
        fail("1")
        return 1""",
    "coroutines": """local function count()
          for i = 1, 5 do
            coroutine.yield(i)
            local twice = 2 * i
          end
        end
        local left, closed = coroutine.wrap(count), coroutine.create(count)
        left() left()
        coroutine.resume(closed)
        coroutine.close(closed)
        coroutine.resume(coroutine.create(function() local x = nil + 1
          return x end))""",
    "yields": """local function pause() return coroutine.yield() end
        local t = setmetatable({}, {__close = pause, __lt = function() pause() return true end})
        local co = coroutine.create(function()
          for i in function(_, i) pause() return not i or nil end do
            local c <close> = t
            if t < t then pause() end
            if not (t < t) then pause() end
          end
          local c <close> = t
          return 1
        end)
        while coroutine.resume(co) do end""",
    "metamethods": """local t = setmetatable({}, {__add = function() return 1 end,
          __close = function() end, __bor = function() return 2 end})
        for i = 1, 2 do
          local c <close> = t
          local x = (t + i) + ("2" * i) + (t | 1) + (2.0 | i)
          local function f() return x end
        end""",
}


def real_counts(source, mask, count):
    runtime = importlib.import_module("lupa.lua55").LuaRuntime(encoding=None)
    return Counter(dict(runtime.execute(HOOKED, source.encode(), mask, count).items()))


def by_line(profile, field):
    totals = Counter()
    for prototype, one in profile.counts.items():
        if prototype.chunk_name == "=test":
            for line, count in zip(prototype.lines, getattr(one.totals(), field), strict=True):
                totals[line] += count
    return +totals


class Lines(Listener):
    def __init__(self, lines=range(10_000)):
        self.lines, self.reached = frozenset(lines), Counter()

    def probed_lines(self, prototype):
        return self.lines

    def reached_line(self, activation):
        self.reached[activation.function.prototype.lines[activation.pc]] += 1


def check_against_hooks(source, tier):
    vm, listener = machine(), Lines()
    use_tier(vm, tier)
    with counting(vm) as profile:
        run_on(vm, source)
    lines = real_counts(source, b"l", 0)
    assert by_line(profile, "line_events") == lines
    assert by_line(profile, "instructions") == real_counts(source, b"", 1)
    vm = machine()
    use_tier(vm, tier)
    probes.set_lines(vm, listener)
    with counting(vm) as profile:
        run_on(vm, source)
    assert by_line(profile, "line_events") == lines
    if not any(one.yields for one in profile.contexts):  # then a line may be reported twice
        assert listener.reached == lines


@in_each_tier
@pytest.mark.parametrize("name", PROGRAMS)
def test_counts_and_stops_equal_real_hooks(name, tier):
    check_against_hooks(PROGRAMS[name], tier)


@in_each_tier
def test_random_programs_equal_real_hooks(tier):
    for seed in range(30):
        if random_programs.version_of(seed) == "5.5":
            check_against_hooks(random_programs.program(seed), tier)


@pytest.mark.parametrize("tier", ["guessing", "hasty"])
def test_misses_do_not_disturb_counts_or_stops(tier):
    for seed in range(16):
        source = random_programs.surprising_program(seed)
        if random_programs.version_of(seed) == "5.5" and "sethook" not in source:
            check_against_hooks(source, tier)


@in_each_tier
def test_bytes_go_to_the_line_that_allocates(tier):
    vm = machine()
    use_tier(vm, tier)
    source = """local function long() return ("x"):rep(1000) end
        local before = collectgarbage("count")
        local t = {}
        long()
        for i = 1, 64 do t[i] = i end
        print((collectgarbage("count") - before) * 1024 // 1 | 0)"""
    with counting(vm) as profile:
        output = run_on(vm, "collectgarbage('stop') " + source).output
    sizes = by_line(profile, "bytes")
    assert sizes[4] == 0 and sizes[1] > 1000 and sizes[5] >= 64 * 9
    assert sizes[1] + sizes[3] + sizes[5] == int(output) + 32  # the closure came before


def test_a_probe_can_be_set_and_cleared_while_its_function_runs():
    vm, listener = machine(), Lines([4])

    def switch(_fn, i=None, *_):
        probes.set_lines(vm, listener if 3 <= i < 6 else None)

    vm.globals.set(vm.heap, "switch", vm.heap.new_native("switch", switch))
    source = (
        "function f() local n = 0\nfor i = 1, 9 do\nswitch(i)\nn = n + i\nend print(n) end f() f()"
    )
    assert run_on(vm, source) == ("45\n45\n", None)
    assert listener.reached == {4: 6}


@in_each_tier
def test_a_field_may_be_removed_at_a_stop(tier):
    class Remover(Lines):
        def reached_line(self, activation):
            activation.slots[0].set(vm.heap, "x", None if activation.slots[1] == 3 else 0)

    vm = machine()
    use_tier(vm, tier)
    probes.set_lines(vm, Remover([2]))
    source = """local function f(t, i) local x = t.x
        t.x = i
        end
        for i = 1, 3 do f(setmetatable({x = 0}, {__newindex = function() print(i) end}), i) end"""
    assert run_on(vm, source) == ("3\n", None)
