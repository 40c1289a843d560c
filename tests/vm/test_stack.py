"""Depth, overflow, tail calls, and looking at or changing running frames."""

import pytest

from lualens.gc.checker import check_heap
from oracle import TIERS, VERSIONS, assert_same, machine, run_lualens, run_on, use_tier

in_each_tier = pytest.mark.parametrize("tier", TIERS)


COUNT = "if n == 0 then return 0 end return 1 +"
DEEP_ROUTES = {
    "plain": f"function f(n) {COUNT} f(n - 1) end",
    "varargs": f"function f(n, ...) {COUNT} f(n - 1, ...) end",
    "__call": f"f = setmetatable({{}}, {{__call = function(_, n) {COUNT} f(n - 1) end}})",
    "a chain of __call": f"""local inner = setmetatable({{}}, {{__call = function(_, _, n)
        {COUNT} f(n - 1) end}}) f = setmetatable({{}}, {{__call = inner}})""",
    "tail calls": f"""local function skip(n, left)
          if left == 0 then return f(n) end return skip(n, left - 1) end
        function f(n) {COUNT} skip(n - 1, 3) end""",
    "a hook": f"debug.sethook(type, '', 1 << 30) function f(n) {COUNT} f(n - 1) end",
}


@pytest.mark.parametrize("route", DEEP_ROUTES)
def test_deep_recursion(route):
    assert run_lualens(f"{DEEP_ROUTES[route]} print(f(190000))") == ("190000\n", None)


def test_a_deep_coroutine_can_be_resumed_by_a_later_chunk():
    vm = machine()
    source = """
        local function f(n) if n == 0 then return coroutine.yield() end return 1 + f(n - 1) end
        co = coroutine.wrap(f) co(30000)"""
    assert run_on(vm, source).error is None
    vm.heap.limit = 14 << 20
    assert run_on(vm, "print(co(0))") == ("30000\n", None)


@pytest.mark.parametrize(
    "route",
    [
        "f = function() return 1 + f() end",
        "f = function(...) return 1 + f(1, ...) end",
        "f = function() return 1 + f(table.unpack({}, 1, 300)) end",
        "f = function() error(select(2, pcall(f)), 0) end",
        "f = function() return setmetatable({}, {__index = f}).x end",
        "f = function() return setmetatable({}, {__add = f}) + 1 end",
        "f = setmetatable({}, {__call = function() return 1 + f() end})",
        "f = function() for _ in f do end end",
        "f = function() string.gsub('a', '.', f) end",
        "f = function() table.sort({1, 2}, f) end",
        "f = function() coroutine.wrap(f)() end",
        "f = function() assert(load(f)) end",
        "f = function() local _ <close> = setmetatable({}, {__close = f}) end",
    ],
)
def test_runaway_recursion_is_a_lua_error(route):
    vm = machine()
    outcome = run_on(vm, f"{route} print(select(2, pcall(f)):match('stack overflow'))")
    assert outcome == ("stack overflow\n", None)
    check_heap(vm)
    assert run_on(vm, "print(pcall(pcall, error))").output.startswith("true\tfalse")


@in_each_tier
def test_tail_calls_take_no_space(tier):
    assert_same(
        """
        local callable = setmetatable({}, {__call = function(_, n, ...) return odd(n, ...) end})
        function even(n, ...) if n == 0 then return debug.getinfo(2, "S").what, ... end
          return callable(n - 1, ...) end
        function odd(n, a, b) return even(n - 1, a, b) end
        print(even(500000, 1, 2))""",
        tier=tier,
    )


@in_each_tier
@pytest.mark.parametrize("version", VERSIONS)
def test_a_message_handler_sees_the_failed_frames_before_they_close(version, tier):
    assert_same(
        """
        local function inner(x)
          local _ <close> = setmetatable({}, {__close = function(_, e) print("close", e) end})
          return x.field
        end
        local function middle(y) return inner(y) end
        print(xpcall(function() middle(nil) end, function(message)
          print(debug.getlocal(2, 1))
          return (debug.traceback(message):gsub("xpcall.*", ""))
        end))""",
        version,
        tier=tier,
    )


@in_each_tier
@pytest.mark.parametrize("version", VERSIONS)
def test_a_hook_takes_hold_in_running_loops(version, tier):
    assert_same(
        """
        local lines = {}
        local function start() debug.sethook(function(_, l) lines[#lines + 1] = l end, "l") end
        for i = 1, 3 do
          for key, value in ipairs{"a", "b"} do
            local get = function() return i .. value end
            if i == 2 and key == 1 then start() end
            lines[#lines + 1] = get()
          end
        end
        debug.sethook()
        print(table.concat(lines, " "))""",
        version,
        tier=tier,
    )


@in_each_tier
def test_setlocal_may_change_a_type(tier):
    assert_same(
        """
        local function change() debug.setlocal(2, 1, "10") end
        local function f()
          local n = 1
          for i = 1, 3 do n = n + n; if i == 2 then change() end; print(n .. "", n * 2) end
        end
        f() f()""",
        tier=tier,
    )


@in_each_tier
def test_each_way_of_closing_is_recorded(tier):
    vm = machine()
    use_tier(vm, tier)
    run_on(
        vm,
        """
        do local x; block = function() return x end end
        ;(function() local x; returned = function() return x end end)()
        while true do local x; broken = function() return x end; break end
        do local x; jumped = function() return x end; goto out end ::out::
        pcall(function() local x; failed = function() return x end; error() end)
        local n = 0
        repeat local x; n = n + 1; repeated = repeated or function() return x end until n == 2
        for _ = 1, 2 do local x; looped = looped or function() return x end end
        """,
    )
    names = ("block", "returned", "broken", "jumped", "failed", "repeated", "looped")
    assert [vm.globals.get(name).upvalues[0].closed_by for name in names] == [
        *("end of block", "return", "break or goto", "break or goto", "error"),
        *("end of block", "end of block"),
    ]


@in_each_tier
def test_an_iterators_tail_calls_count_as_nested(tier):
    assert_same(
        """
        local function spin(n) if n == 0 then return again() end return spin(n - 1) end
        function again() for _ in spin, 150 do end end
        print(select(2, pcall(again)):match("C stack overflow"))""",
        tier=tier,
    )


def test_nesting_is_bounded_across_yields():
    source = """
        local function deeper() for _ in function() coroutine.yield() deeper() end do end end
        local co, ok, message = coroutine.create(deeper)
        repeat ok, message = coroutine.resume(co) until not ok
        print(message:match("stack overflow"))"""
    assert run_lualens(source) == ("stack overflow\n", None)


def test_yields_and_errors_use_up_no_nesting():
    assert_same("""
        local function nest(n) if n > 0 then coroutine.yield() assert(pcall(nest, n - 1)) end end
        local step = coroutine.wrap(function()
          for _ = 1, 3000 do pcall(function() coroutine.yield() error() end) end
          nest(500)
          return "done"
        end)
        local result repeat result = step() until result
        print(result)""")


def test_each_coroutine_starts_near_the_bottom_of_the_stack():
    assert_same("""
        local function deep(n, f) if n == 0 then f() else deep(n - 1, f) end end
        local newest
        local function body()
          coroutine.yield()
          deep(20000, function() newest = coroutine.wrap(body) newest() end)
          coroutine.yield()
        end
        newest = coroutine.wrap(body) newest()
        for _ = 1, 30 do newest() end
        print("done")""")


def test_a_coroutine_can_end_in_one_that_it_started():
    assert_same("""
        local child
        local parent = coroutine.create(function()
          child = coroutine.wrap(function(co) coroutine.yield() return coroutine.resume(co) end)
          child((coroutine.running()))
          coroutine.yield()
          return "done"
        end)
        coroutine.resume(parent)
        local others = {}
        for i = 1, 70 do others[i] = coroutine.wrap(coroutine.yield) others[i]() end
        for i = 1, 70 do others[i]() end
        print(child())""")
