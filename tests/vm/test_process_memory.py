"""Under a limit of 32 MB, nothing that the machine itself holds takes a real kernel past 300 MB.

Each program either runs or is refused, as its table says, and the next cell runs.
"""

import pytest

from memory_cap import run_capped

SETUP = """
mega = ("x"):rep(1e6)
function deep(n, f, ...) if n == 0 then f(...) else deep(n - 1, f, ...) end end
function wide(body) -- a function `f` with 190 registers that are all in use
  local source = "local f function f(n) " .. ("local _ = n + 0.5 "):rep(190) .. body
  return assert(load(source .. " end return f"))()
end
function check(ok, problem) assert(ok or not problem:find("not enough memory"), problem) end
function keep(make) kept = {} for i = 1, math.huge do kept[i] = make(i) end end
function started(body, ...)
  local co = coroutine.create(body) check(coroutine.resume(co, ...)) return co
end
"""

RUNS = {
    # These catch their own error
    "wide frames": "check(pcall(wide('f(n)'), 1))",
    "wide frames under a hook": "debug.sethook(type, 'r') check(pcall(wide('f(n)'), 1))",
    "nested handlers": "local function f() xpcall(deep, function() f() end, 9000, error) end f()",
    # What real Lua would have dropped
    "temporaries": """local function f(n) local size = #(mega .. n)
        if n > 0 then f(n - 1) end end f(500)""",
    "replaced frames": """local function f(n, s) if n > 0 then return f(n - 1, mega .. n) end end
        for _ = 1, 200 do f(0) end mega = mega:rep(4) f(200)""",
    "used-up results": """local function f(n)
        local count = select("#", mega:byte(1, 1e5)) if n > 0 then f(n - 1) end end f(450)""",
    "surplus results": """local function f(n)
        local a, b = mega:byte(1, 1e5) if n > 0 then f(n - 1) end end f(450)""",
    "removed keys": """local t = {} for i = 1, 1100 do t[-i] = i end
        for i = 1, 500 do local key = mega .. i t[key] = true t[key] = nil end""",
    "results of ended coroutines": """local all = {} mega = mega:rep(6)
        for i = 1, 60 do all[i] = started(function() coroutine.yield() return mega .. i end) end
        for i = 1, 60 do check(coroutine.resume(all[i])) end""",
    "cyclic garbage": """for _ = 1, 25 do local ring = {} ring[1] = ring
        for i = 2, 20 do ring[i] = mega .. i end collectgarbage() end""",
    "a function too large to translate": """assert(load(
        "local t, k = {}, tostring(1) for _ = 1, 1 do " .. ("t[k] = k "):rep(9000) .. "end"))()""",
    "code that is dropped": """for i = 1, 700 do
        assert(load("for _ = 1, 1 do end --" .. mega:sub(1, 1e5) .. i, "=code"))() end""",
}

REFUSED = {
    # One stack
    "recursion": "local function f() return 1 + f() end f()",
    "__call": "setmetatable({}, {__call = function(self, ...) self(1, 2, 3) end})()",
    "open upvalues": "local function f(n) local g = function() return n end f(n) end f(1)",
    "variables to close": """local closer = setmetatable({}, {__close = rawlen})
        local function f() local _ <close> = closer f() end f()""",
    # Long lists of values
    "nested natives": """local t = {} for i = 1, 5e5 do t[i] = pcall end
        local results = table.pack(pcall(table.unpack(t))) assert(false, results[results.n])""",
    "results under __close": """local function f()
        local _ <close> = setmetatable({}, {__close = f}) return mega:byte(1, 5e5) end f()""",
    "suspended varargs": """keep(function()
        return started(function(...) coroutine.yield() end, mega:byte(1, 1e5)) end)""",
    "yielded values": "keep(function() return started(coroutine.yield, mega:byte(1, 1e5)) end)",
    "failed varargs": """keep(function()
        return started(function(...) error("") end, mega:byte(1, 1e5)) end)""",
    # Many stacks
    "coroutines": "keep(function() return started(coroutine.yield) end)",
    "tasks that recurse": """local function tick(n) coroutine.yield() tick(n + 1) end
        local tasks = {} for i = 1, 200 do tasks[i] = coroutine.wrap(tick) end
        while true do for _, task in ipairs(tasks) do task(0) end end""",
    "stacks that grow later": """kept = {}
        for i = 1, 500 do kept[i] = started(function()
          coroutine.yield() deep(9000, coroutine.yield) end) end
        for _, co in ipairs(kept) do check(coroutine.resume(co)) end""",
    "stacks that fail later": """kept = {}
        for i = 1, 500 do kept[i] = started(function()
          coroutine.yield() deep(9000, error, "", 0) end) end
        for _, co in ipairs(kept) do check(coroutine.resume(co)) end""",
    "short wide stacks": """local f = wide("if n == 0 then coroutine.yield() else f(n - 1) end")
        keep(function() return started(f, 6) end)""",
    "stacks that resume": "local function f() deep(20000, coroutine.wrap(f)) end f()",
    "dropped arguments": """keep(function(i)
        return started(function() coroutine.yield() end, mega .. i) end)""",
    # Code
    "sources": "keep(function(i) return assert(load('--' .. mega .. i, '=code')) end)",
    "sources of tables": "keep(function(i) return assert(load('return {} --' .. mega .. i))() end)",
    "functions": "keep(function() return assert(load(('x = function() end '):rep(200))) end)",
    "steps": """local source = string.dump(load(("x = 1 "):rep(1000)))
        keep(function() local f = assert(load(source)) f() return f end)""",
    # Strings
    "joining": """local big = mega:rep(25)
        for _ = 1, 1 do local _ = big .. big .. big .. big .. big .. big .. big .. big end""",
    "equal short strings": "local s = mega:sub(1, 38) keep(function() return s .. 1 end)",
    "equal keys": "keep(function() return {[mega .. 1] = true} end)",
}


def run(kernel, program):
    problem = run_capped(kernel, SETUP, program)
    assert kernel.run("1 + 1").result == "2"
    return problem


@pytest.mark.parametrize("name", RUNS)
def test_what_fits_runs(kernel, name):
    assert run(kernel, RUNS[name]) is None


@pytest.mark.parametrize("name", REFUSED)
def test_what_does_not_fit_is_refused(kernel, name):
    assert run(kernel, REFUSED[name]).endswith("not enough memory")
