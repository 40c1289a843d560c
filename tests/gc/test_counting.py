"""`collectgarbage("count")` changes as it does in real Lua, to within 10% or 2 KB."""

import pytest

from lualens.gc.sizes import state_bytes
from lualens.vm.events import Listener
from oracle import VERSIONS, machine, run_lualens, run_on, run_real

# Each `look()` reports the growth since the start. Nothing is collected unless the program asks.
# Real Lua's host has strings and stack slots of its own. So a coroutine gives both Luas the same
# stack to start from, and 600 more strings the same size of string table.
FRAME = """coroutine.wrap(function()
local others = {} for i = 1, 600 do others[i] = ("other %%d"):format(i) end
local keep, long, grown = {}, ("x"):rep(1000), {0, 0, 0, 0, 0, 0, 0, 0}
for i = 1, 2000 do keep[i] = false end
local function fill(make) for i = 1, #keep do keep[i] = make(i) end end
local function clear() for i = 1, #keep do keep[i] = false end end
local function down(n, f) if n == 0 then return f and f() or 0 end return 1 + down(n - 1, f) end
local looks, before = 0, 0
local function look() looks = looks + 1 grown[looks] = collectgarbage("count") - before end
local collect = collectgarbage
collect("%s") collect() collect() collect("stop")
before = collectgarbage("count")
do %s end
look()
print(table.unpack(grown, 1, looks))
end)()"""

EXPERIMENTS = {
    "a field in place of a removed one": "fill(function() local t = {x = 1, y = 2} t.x = nil "
    "t.z = 1 return t end)",
    # Short strings
    "one short string": "fill(function() return 'hello' .. #keep end)",
    "many short strings": "fill(function(i) return 'item' .. i end) look() collect()",
    "made again before a sweep": "for _ = 1, 3 do for i = 1, 2000 do tostring(i) end look() end",
    "40 bytes": "fill(function() return long:sub(1, 40) end)",
    "characters": "fill(function(i) return string.char(i % 256) end) look() collect()",
    "captures": "fill(function(i) return select(2, ('key=value'):match('(%a+)=(%a+)')) end)",
    "the string table": """for i = 1, 9000 do local _ = ('%d'):format(i) end
        for _ = 1, 4 do look() collect() end""",
    "numbers on their way": "fill(function(i) return i + 0.5 end) table.concat(keep, '', 1, 150)",
    "keys": "local t = {} for i = 1, 2000 do t['k' .. i] = i end collect()",
    # Long strings
    "41 bytes": "fill(function() return long:sub(1, 41) end) look() collect() look() clear()",
    "one long string": "fill(function() return long end) collect()",
    "all of a string": "fill(function() return long:sub(1) end) look() collect()",
    "repeated once": "fill(function() return long:rep(1) end) collect()",
    "formatted": "fill(function() return ('%s'):format(long) end) collect()",
    "one piece joined": "fill(function() return table.concat{long} end) collect()",
    "matched whole": "fill(function() return long:match('.*') end) collect()",
    "captured whole": "fill(function() return select(3, long:find('(.*)')) end) collect()",
    "nothing added": "fill(function() return '' .. long .. '' end) look() collect()",
    "nothing replaced": "fill(function() return long:gsub('y', 'z') end)",
    "tostring": """local t = setmetatable({}, {__tostring = function() return long end})
        fill(function(i) return tostring(i % 2 == 0 and long or t) end)""",
    "appending": "local s = '' for _ = 1, 2000 do s = s .. 'x' end look() collect()",
    "garbage in an old table": """collect('restart') collect('generational')
        for i = 1, 50 do keep[1] = long .. i end collect('step') collect('step')""",
    "equal strings in an old table": """fill(function() return long end) collect('generational')
        for _ = 1, 3 do keep[1] = long collect('step') end
        fill(function() return long:sub(1) end) for _ = 1, 3 do collect('step') end""",
    "words": "fill(function() for word in ('one two'):gmatch('%a+') do return word end end)",
    "numbers in a format": "fill(function(i) return ('%s of %d'):format(i, -i) end)",
    "lines of a file": """local file = io.tmpfile()
        for i = 1, 2000 do file:write("line ", i % 500, "\\n") end file:seek("set")
        fill(function() return file:read() end) file:close()""",
    # Code
    "constants": """local source = 'return "' .. long:sub(1, 500) .. '"'
        for i = 1, 200 do keep[i] = load(source, '=code') end collect() look() clear() collect()""",
    "names": """for i = 1, 200 do keep[i] = load(('local a%d = b%d'):format(i, i)) end
        collect()""",
    # Tables and closures
    "empty tables": "fill(function() return {} end) look() clear() look() collect()",
    "records": "fill(function(i) return {x = i, y = i, name = 'p' .. i} end) collect()",
    "a list": "local t = {} for i = 1, 5000 do t[i] = i end",
    "closures": "fill(function(i) return function() return i, keep end end)",
    # Coroutines
    "new coroutines": "fill(function() return coroutine.create(down) end)",
    "started coroutines": """local function body() coroutine.yield() end
        fill(function() return coroutine.wrap(body) end) look()
        for i = 1, 300 do keep[i]() end look() clear() collect()""",
    "a deep coroutine": """local co = coroutine.create(down)
        coroutine.resume(co, 5000, coroutine.yield) look() collect() look()
        coroutine.resume(co) look() collect() look() collect()""",
    "a closed coroutine": """local co = coroutine.create(down)
        coroutine.resume(co, 5000, coroutine.yield) coroutine.close(co)""",
    "a failed coroutine": """local co = coroutine.create(down)
        coroutine.resume(co, 5000, error) look() collect()""",
    # Recursion
    "at the bottom": "down(10000, look)",
    "after returning": "down(10000) for _ = 1, 4 do look() collect() end",
    "twice as deep": "down(3000) look() down(3000) look() down(6000)",
    "tail calls": "local function f(n) if n > 0 then return f(n - 1) end look() end f(5000)",
    "wide frames": """local function f(n) local a, b, c, d, e, g, h, i, j, k, l, m
        if n > 0 then f(n - 1) end end down(3000) look() f(2000)""",
    "varargs": "local function f(n, ...) if n > 0 then f(n - 1, n, ...) end end f(150)",
    "a caught error": "pcall(down, 5000, error) look() pcall(error) look() down(5000)",
    "errors while closing": """
        local closer = setmetatable({}, {__close = function() down(50, error) end})
        for _ = 1, 200 do pcall(function() local _ <close> = closer error() end) end""",
    "many arguments": "math.type(table.unpack(keep))",
    "many results": "table.unpack(keep) look() collect()",
    "through pcall": "local function f(n) if n > 0 then pcall(f, n - 1) end end f(150)",
}
MODES = "incremental", "generational"


class Follower(Listener):
    follows_instructions = True


def growth(outcome):
    assert outcome.error is None
    return [float(one) for one in outcome.output.split()]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_gives_what_real_lua_does(name, version):
    for mode in MODES:
        source = FRAME % (mode, EXPERIMENTS[name])
        ours, real = growth(run_lualens(source, version)), growth(run_real(source, version))
        assert ours == pytest.approx(real, rel=0.1, abs=2)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_count_is_the_same_however_the_code_runs(name):
    source = FRAME % ("incremental", EXPERIMENTS[name])
    watched = machine()
    watched.add_listener(Follower())
    assert run_on(watched, source) == run_lualens(source, tier="translated")


def test_functions_that_were_translated_earlier_count_their_calls_too():
    vm = machine()
    run_on(vm, "function down(n) if n > 0 then down(n - 1) end end for _ = 1, 99 do down(5) end")
    source = "local a = collectgarbage('count') down(10000) print(collectgarbage('count') - a)"
    assert growth(run_on(vm, source))[0] > 900


@pytest.mark.parametrize(
    "function",
    [
        "collectgarbage",
        "_G.collectgarbage",
        "rawget(_G, 'collectgarbage')",
        "({collectgarbage = collectgarbage}).collectgarbage",
        "_G[select(2, next{collectgarbage = 'collectgarbage'})]",
        "load('return collectgarbage')()",
    ],
)
def test_calls_count_only_once_code_can_reach_collectgarbage_by_name(function):
    vm = machine()
    listing = "known = {collectgarbage = 'count'}"
    run_on(vm, f"{listing} function down(n) if n > 0 then down(n - 1) end end")
    assert not vm.reads_count
    source = f"local f = {function} local a = f('count') down(10000) print(f('count') - a)"
    assert growth(run_on(vm, f"{listing} {source}"))[0] > 900


@pytest.mark.parametrize("revived", [False, True])
def test_a_dead_string_counts_until_the_sweep_ends(revived):
    vm = machine()
    heap, collector = vm.heap, vm.heap.collector
    texts = [f"garbage {number}" for number in range(50)]
    start = heap.unlisted_bytes
    for text in texts:
        heap.new_string(text)
    full = heap.unlisted_bytes
    while collector.phase != "sweep":
        collector.advance(1)
    for text in texts if revived else ():
        heap.new_string(text)
    assert heap.unlisted_bytes == full > start
    while collector.phase == "sweep":
        collector.advance(1)
    assert heap.unlisted_bytes == (full if revived else start)
    listed = sum(one.size for one in heap.objects())
    assert heap.total_bytes == state_bytes(heap) + listed + heap.unlisted_bytes


@pytest.mark.parametrize("version", VERSIONS)
def test_recursion_counts_in_the_main_thread(version):
    source = """local function sum(n) if n == 0 then return 0 end return n + sum(n - 1) end
        collectgarbage("stop")
        local before = collectgarbage("count")
        sum(20000) print(collectgarbage("count") - before)"""
    real = growth(run_real(source, version))
    assert growth(run_lualens(source, version)) == pytest.approx(real, rel=0.1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_large_result_of_the_library_counts_once(version):
    """Real Lua 5.5 leaves its text out of the count, and so 5.4 is the judge of both."""
    source = FRAME % ("incremental", "keep[1] = long:rep(300):gsub('x', {x = 'yz'})")
    real = growth(run_real(source, "5.4"))
    assert growth(run_lualens(source, version)) == pytest.approx(real, rel=0.1)


def test_a_stack_that_is_no_longer_deep_gives_way_at_the_limit():
    vm = machine()
    vm.heap.limit = 8 << 20
    source = """local function down(n) if n > 0 then down(n - 1) end end
        collectgarbage("stop") down(15000)
        print(collectgarbage("count") > 1000, #("x"):rep(8e6))"""
    assert run_on(vm, source) == ("true\t8000000\n", None)
