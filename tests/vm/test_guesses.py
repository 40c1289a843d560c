"""A translation's guess may be wrong at any moment, and the program must never be able to tell."""

import gc
import math
import tracemalloc
from pathlib import Path

import pytest

from lualens.vm.counting import counting
from oracle import VERSIONS, assert_same, machine, run_on, use_tier

PROGRAMS = {
    "a temporary that only one branch left unwrapped": """
        local function f(c, a, b, p, q)
          local x = 0
          if c then x = (a * b) & 0xff end
          local y = p or q
          return x + y
        end
        local n = 0
        for i = 1, 300 do n = n + f(i % 2 == 0, i, 3, nil, 1) end
        print(n)""",
    "a method of an unwrapped integer": """
        debug.setmetatable(0, {__index = {same = function(n) return n end}})
        local function f(a, b)
          local n = a * b
          local low = n & 255
          return (n:same())
        end
        for i = 1, 300 do print(f(i, 1 << 62)) end""",
    "a miss on entering a loop that may capture a variable": """
        local function f(from, to, step, at)
          if step < 0 then print("down") end
          local sum, get = 0
          for i = from, to, step do
            sum = sum + i
            if i == at then get = function() return sum end end
          end
          return sum
        end
        print(f(1, 3, 1, 3), f(1, 500, 1, 0), f(5, 1, -1, 0))""",
    "a float among the bounds that are known of an integer": """
        local function f(x, from)
          if x < 100 then
            if from then for i = x * 0, 1 do io.write(i, " ") end end
            for i = 1, 2, x * 0 + 1 do io.write(i, " ") end
          end
        end
        for i = 1, 300 do f(1, true) end
        f(0.5, true) f(0.5, false)""",
    "a write that takes the long way to what is no table": """
        getmetatable(io.stdin).__newindex = function() end
        local function f(t, key) t[key] = 1 return #t end
        for i = 1, 300 do f({0}, i % 2 == 0 and 1 or "k") end
        print(pcall(f, io.stdin, "k"))""",
    "the room in a table whose fields were foreseen": """
        collectgarbage("stop")
        local function size(make, v)
          local before = collectgarbage("count")
          local t = make(v)
          t.last = 1
          return (collectgarbage("count") - before) * 1024
        end
        local function large(v) return {a = 1, b = v, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8} end
        local function add(t) t.last = 1 end
        local function shared()
          local t = {a = 1, b = 2, c = 3}
          local before = collectgarbage("count")
          add(t)
          local growth = collectgarbage("count") - before
          t.d = 4
          return growth
        end
        for i = 1, 300 do size(large, 2) shared() end
        print(size(large, nil), shared())""",
}


@pytest.mark.parametrize("tier", ["stepped", "hasty", "guessing"])
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_surprises(name, version, tier):
    assert_same(PROGRAMS[name], version, tier=tier)


def test_a_translation_can_be_given_up_any_number_of_times():
    source = "local n = 0 for i = 1, 2800 do debug.setlocal(1, 1, i) end print(n)"
    assert_same(source, tier="guessing")


def overhead_after(vm, source):
    assert run_on(vm, source).error is None
    vm.protect(vm.globals.get("collectgarbage"))
    gc.collect()
    return vm.heap.overhead


def test_steps_and_translations_count_only_while_they_last():
    vm = machine()
    use_tier(vm, "guessing")
    run_on(vm, "function f(x) " + "x = x * 3 % 7 " * 50 + "debug.setlocal(1, 1, x) end")
    sizes = []
    for _ in range(3):
        with counting(vm):
            run_on(vm, "f(1) f(1)")
        sizes.append(overhead_after(vm, "for i = 1, 5 do f(i) end"))
    assert sizes[2] == sizes[1]


def test_steps_and_translations_count_about_what_they_take():
    body = "".join(f"s = s + t.a * t[1] if s > {n} then t.a = g(s, {n}) end " for n in range(40))
    source = f"function f(s, t, g) {body} end"
    call = "f(0, {1, a = 1}, function() return 1 end)"
    warm, vm = machine(), machine()
    for one in warm, vm:
        use_tier(one, "guessing")
    run_on(warm, source + call * 2)  # for what Python imports and caches
    counted = overhead_after(vm, source)
    for _ in "stepped", "translated":
        tracemalloc.start()
        before, counted = counted, overhead_after(vm, call)
        taken = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert 0.6 < (counted - before) / taken < 1.7


def test_a_loop_is_not_translated_for_each_choice_of_captured_variables():
    captures = "".join(
        f"local v{n} = {n} if choice >> {n} & 1 == 1 then g = function() return v{n} end end "
        for n in range(6)
    )
    vm = machine()
    run_on(vm, f"function f(choice) {captures} local s = 0 for i = 1, 500 do s = s + v1 end end")
    vm.globals.get("f").routine.whole.due = math.inf
    few = overhead_after(vm, "for n = 0, 5 do f(1 << n) end")
    assert overhead_after(vm, "for choice = 0, 63 do f(choice) end") == few


@pytest.mark.parametrize("key", ["i", "'k' .. i"])
def test_a_long_traversal_may_be_left_to_stepping_anywhere(key):
    assert_same(
        f"""local t, sum = {{}}, 0
        for i = 1, 1000 do t[{key}] = i end
        for k, v in pairs(t) do
          sum, t[k] = sum + v, nil
          if v % 97 < 2 or v > 995 then debug.sethook(print, "", 1000) debug.sethook() end
        end
        print(sum, next(t))"""
    )


def test_cached_translations_serve_other_constants_and_may_be_damaged(cache):
    def check(word):
        body = f"s = s .. t.{word} .. '{word}' " * 20
        source = f"local s, t = '', {{{word} = '-'}} for i = 1, 3 do {body} end print(s)"
        assert_same(source, tier="guessing")
        return set(Path(cache.folder).iterdir())

    entries = check("one")
    assert check("two") == entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9] + bytes(9))
    check("three")
