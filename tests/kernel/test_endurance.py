"""Long use. INTERRUPTS and CELLS in the environment set how long."""

import _thread
import gc
import os
import random
import sys
import time

import pytest

from lualens.gc import sizes
from lualens.gc.checker import check_heap
from lualens.python_gc import without_python_collector
from lualens_kernel.session.pictures import Pictures

INTERRUPTS = int(os.environ.get("INTERRUPTS", 100))
CELLS = int(os.environ.get("CELLS", 1000))

WORKLOAD = """%diagrams off
local lens = require "lualens"
local kept, weak, rounds = {}, setmetatable({}, {__mode = "k"}), 0
for i = 1, 50 do local n = i; kept[i] = function() return n end end
local Resource = {__close = function(r) r.closed = true end, __gc = function(r) r.gone = {} end}
local function numbers(n)
  return coroutine.wrap(function()
    local held <close> = setmetatable({}, Resource)
    for i = 1, n do coroutine.yield(i, function() return i, held end) end
  end)
end
local function depth(n, ...) if n == 0 then error({...}) end return 1 + depth(n - 1, n, ...) end
local jobs = {
  function() local t = {}; for i, f in numbers(20) do t[f], t["k" .. i], t[i] = i, f, {} end end,
  function() local t = {}; for i = 1, 40 do t[i] = -i end
    table.sort(t, function(a, b) return a < b end) end,
  function() (("ab "):rep(20)):gsub("%a+", function(word) weak[{}] = word end) end,
  function() xpcall(depth, debug.traceback, 15) end,
  function() local r <close> = setmetatable({}, Resource); weak[r] = {r}; numbers(3)() end,
  function() collectgarbage("step") end,
  function() load("local a = ...; return function() return a + " .. rounds .. " end")(1)() end,
  function() io.write(rounds, " "); lens.html(rounds, "progress") end,
  function() if rounds % 20 == 0 then collectgarbage() end end,
  function() local co = coroutine.create(function()
      for _ in numbers(2) do coroutine.yield() end end)
    coroutine.resume(co); coroutine.close(co) end,
}
local function work(count)
  for _ = 1, count do
    rounds = rounds + 1
    for _, job in ipairs(jobs) do assert(pcall(job)) end
  end
end
"""
CHECK = """work(2); local sum = 0; for _, f in ipairs(kept) do sum = sum + f() end
return sum, select(2, coroutine.running()), coroutine.isyieldable()"""


@pytest.fixture
def eager_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


def test_interrupts_at_random_moments_leave_a_sound_machine(cells, eager_thread_switches):
    assert cells.run(WORKLOAD).error is None
    chance = random.Random(1)

    def interrupt_after(seconds):
        time.sleep(seconds)
        _thread.interrupt_main()

    def on_output(stream, data):
        if data == b"go":
            _thread.start_new_thread(interrupt_after, (chance.uniform(0, 0.02),))

    cells.session.output.taps.append(on_output)
    for _ in range(INTERRUPTS):
        out = cells.run(
            f"""io.write("go")
            collectgarbage("{chance.choice(["incremental", "generational"])}")
            local mine = {{}}; local function get() return mine end
            work(3000)"""
        )
        assert out.error, f"the interrupt was lost: {out.stderr}"
        assert out.error.name == "Interrupted", out.error.text
        check_heap(cells.session.vm)
        out = cells.run(CHECK)
        assert out.result == "1275\ttrue\tfalse", out.error


@pytest.mark.parametrize(("moment", "printed"), [("begin_cell", ""), ("end_cell", "ran\n")])
def test_an_interrupt_around_the_code_still_fails_the_cell(cells, monkeypatch, moment, printed):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Pictures, moment, interrupted)
    out = cells.run("print('ran')")
    assert (out.error.name, out.stdout) == ("Interrupted", printed)


def test_redeclaring_the_same_locals_leaks_nothing(cells):
    def run(count):
        for number in range(count):
            out = cells.run(f"local n, t = {number}, {{}}; local function f() return n, t end; f()")
            assert out.result == f"{number}\t{{}}"
        cells.run("collectgarbage() collectgarbage()")
        lua_kilobytes = float(cells.run("collectgarbage('count')").result)
        # As in real Lua, the string table stays doubled until it is three quarters empty.
        lua_kilobytes -= sizes.state_bytes(cells.session.vm.heap) / 1024
        gc.collect()
        objects = len(gc.get_objects()) - len(cells.session.cell_texts)  # the history is kept
        return lua_kilobytes, objects, len(cells.session.notebook.variables())

    cells.run("%diagrams off")
    early, late = run(300), run(CELLS)
    assert late[0] - early[0] < 1
    assert late[1] - early[1] < 200
    assert late[2] == early[2] == 3


def test_a_reset_lets_go_of_a_large_machine(cells):
    with without_python_collector():
        cells.run("%diagrams off\nbig = {} for i = 1, 20000 do big[i] = {big} end")
        before = len(gc.get_objects())
        cells.run("%reset")
        assert before - len(gc.get_objects()) > 20000
