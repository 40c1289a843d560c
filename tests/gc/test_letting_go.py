"""What the collector frees really leaves the process, and what fills the process is counted."""

import tracemalloc

import pytest

from lualens.gc.checker import check_heap
from oracle import TIERS, assert_same, machine, run_lualens, run_on, use_tier

MEGABYTE = 2**20
in_each_tier = pytest.mark.parametrize("tier", TIERS)


@pytest.mark.parametrize(
    "source",
    [
        "for i = 1, 300 do local t = {big .. i} t.self = t end",
        "for i = 1, 3000 do local t = {big .. i} end",
        "for i = 1, 300 do local s = big .. i local function f() return f, s end end",
        "for i = 1, 300 do weak[{big .. i}] = true end",
        "for i = 1, 300 do local key = {big .. i} strong[key] = true strong[key] = nil end",
        "for i = 1, 300 do xpcall(error, function(e) return e or error(big .. i) end, false) end",
    ],
)
def test_garbage_does_not_pile_up(source):
    vm = machine()
    run_on(
        vm,
        """big, strong, weak = ("x"):rep(200000), {}, setmetatable({}, {__mode = "k"})
        for i = 1, 600 do strong[-i], weak[-i] = i, i end""",
    )
    tracemalloc.start()
    try:
        assert run_on(vm, source).error is None
        assert tracemalloc.get_traced_memory()[1] < 25 * MEGABYTE
    finally:
        tracemalloc.stop()
    check_heap(vm)


@in_each_tier
def test_a_traversal_survives_the_loss_of_removed_keys(tier):
    source = """
        local t, seen = {}, 0
        for i = 1, 50 do t[{}] = i end
        for key, value in pairs(t) do t[key] = nil collectgarbage() seen = seen + value end
        print(seen, next(t))"""
    assert run_lualens(source, tier=tier) == ("1275\tnil\n", None)


@in_each_tier
def test_a_lost_key_in_a_traversal_is_a_lua_error(tier):
    source = """
        local t = {a = 1, b = 2}
        for key in pairs(t) do t[key] = nil for i = 1, 9 do t[key .. i] = i end end"""
    assert run_lualens(source, tier=tier).error == "invalid key to 'next'"


@in_each_tier
def test_an_unused_register_does_not_bring_back_a_swept_object(tier):
    vm = machine()
    use_tier(vm, tier)
    source = """
        local object = setmetatable({}, {__index = function() coroutine.yield() end})
        paused = coroutine.wrap(function()
          do local a, b, c, d = 1, 2, 3, {} end
          collectgarbage()
          return object.field
        end)
        paused()"""
    assert run_on(vm, source).error is None
    check_heap(vm)


@pytest.mark.parametrize("bottom", ["coroutine.yield", "error"])
def test_a_deep_coroutine_counts_before_the_next_cycle(bottom):
    source = f"""
        local function deep(n) if n == 0 then {bottom}() else deep(n - 1) end end
        collectgarbage("stop")
        local before = collectgarbage("count")
        coroutine.resume(coroutine.create(deep), 10000)
        print(collectgarbage("count") - before > 1000)"""
    assert run_lualens(source) == ("true\n", None)


def test_started_coroutines_weigh_more_against_the_limit():
    vm = machine()
    vm.heap.limit = 3 * MEGABYTE
    source = """
        local all = {}
        print(pcall(function()
          while true do all[#all + 1] = coroutine.wrap(coroutine.yield) all[#all]() end
        end))
        print(#all < 1200)"""
    assert run_on(vm, source) == ("false\tnot enough memory\ntrue\n", None)
    check_heap(vm)


def test_a_closed_coroutine_lets_go_of_its_message_handlers():
    assert_same("""
        local weak = setmetatable({}, {__mode = "v"})
        local function handler() weak[1] = function() return weak end return weak[1] end
        local co = coroutine.create(function() xpcall(coroutine.yield, handler()) end)
        coroutine.resume(co) coroutine.close(co) collectgarbage()
        print(weak[1])""")
