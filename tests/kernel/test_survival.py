"""Nothing kills the kernel: the user is told, the next cell runs, and variables are intact."""

import shlex
import sys

import pytest

from live_kernel import LiveKernel


@pytest.fixture(autouse=True)
def variables_survive(kernel):
    kernel.run("%reset\n%diagrams off")
    kernel.run("local kept = {41}; function bump() kept[1] = kept[1] + 1 end")
    yield
    assert kernel.run("collectgarbage() bump() kept[1]").result == "42"


SLEEP = shlex.join(
    [sys.executable, "-c", "import time; print('busy', flush=True); time.sleep(600)"]
)
SPIN = "print('busy') while true do end"
BUSY = {
    "loop": SPIN,
    "goto": "print('busy') ::again:: goto again",
    "tail calls": "local function f() return f() end print('busy') f()",
    "pcall in a loop": f"while true do pcall(function() {SPIN} end) end",
    "message handler": f"xpcall(error, function() {SPIN} end)",
    "coroutine": f"while true do coroutine.resume(coroutine.create(function() {SPIN} end)) end",
    "finalizer": f"setmetatable({{}}, {{__gc = function() {SPIN} end}}) collectgarbage()",
    "__close": f"do local x <close> = setmetatable({{}}, {{__close = function() {SPIN} end}}) end",
    "sort": f"table.sort({{3, 2, 1}}, function() {SPIN} end)",
    "plain sort": """local t = {}; for i = 1, 1e5 do t[i] = -i end
        print('busy') while true do table.sort(t) end""",
    "pattern": "print('busy'); ('a'):rep(300):find(('a*'):rep(30) .. 'b')",
    "balanced pattern": "print('busy'); ('a'):rep(300):find(('a*'):rep(30) .. '%b()')",
    "collection": """local t = {}; for i = 1, 5e4 do t[i] = {} end
        print('busy') while true do collectgarbage() end""",
    "hook": f"debug.sethook(function() debug.sethook() {SPIN} end, 'l')\nlocal x = 1",
    "child process": f"os.execute([[{SLEEP}]])",
    "pipe": f"local p = io.popen([[{SLEEP}]]) print(p:read()) p:read()",
    "layout": "while true do lens.clear() lens.draw('open') print('busy') end",
}


@pytest.mark.parametrize("place", BUSY)
def test_an_interrupt_stops_the_cell_and_closes_its_variables(kernel, place):
    kernel.start(
        f"""local lens = require "lualens"
        local guard <close> = setmetatable({{}}, {{__close = function() print("closed") end}})
        {BUSY[place]}"""
    )
    kernel.wait_for_text("busy")
    out = kernel.interrupt(delay=0.05)
    assert out.error.name == "Interrupted"
    assert out.stdout.endswith("closed\n")


def test_an_interrupt_ends_a_wait_for_input(kernel):
    kernel.start("while true do pcall(io.read) end", allow_stdin=True)
    kernel.wait_for_prompt()
    assert kernel.interrupt().error.name == "Interrupted"
    assert kernel.run("io.read()", inputs=["next"]).result == "next"


def test_an_interrupt_ends_the_showing_of_a_result(kernel):
    kernel.start(f"setmetatable({{}}, {{__tostring = function() {SPIN} end}})")
    kernel.wait_for_text("busy")
    assert kernel.interrupt().error.name == "Interrupted"


def test_an_interrupt_between_cells_is_ignored(kernel):
    kernel.manager.interrupt_kernel()
    kernel.ask("kernel_info")
    assert kernel.run("1").result == "1"


RECURSIONS = {
    "calls": "local function f() return 1 + f() end",
    "varargs": "local function f(...) return 1 + f(...) end",
    "pcall": "local function f() local ok, e = pcall(f); error(e, 0) end",
    "__index": """local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end})
        local function f() return t.x end""",
    "__call": """local t = setmetatable({}, {__call = function(t) return 1 + t() end})
        local function f() return t() end""",
    "__tostring": """local t = setmetatable({}, {__tostring = function(t) return tostring(t) end})
        local function f() return tostring(t) end""",
    "gsub": "local function f() return (('x'):gsub('.', f)) end",
    "sort": "local function f() table.sort({1, 2}, f) end",
    "coroutines": "local function f() return coroutine.wrap(f)() end",
    "load": "local chunk = load('return 1 + f()'); function f() return 1 + chunk() end",
    "reader": "local function f() assert(load(f)) end",
    "handlers": """local function deep() return 1 + deep() end
        local function f() error(select(2, xpcall(deep, deep)), 0) end""",
}


@pytest.mark.parametrize("route", RECURSIONS)
def test_runaway_recursion_is_an_error_that_pcall_catches(kernel, route):
    out = kernel.run(f"{RECURSIONS[route]}\npcall(f)")
    assert out.result.startswith("false\t")
    assert "stack overflow" in out.result or "error in error handling" in out.result


def test_uncaught_runaway_recursion_has_a_short_report(kernel):
    error = kernel.run("local function f() return 1 + f() end f()").error
    assert "stack overflow" in error.value
    assert len(error.traceback) < 20


def test_plain_recursion_goes_190000_deep(kernel):
    code = "local function f(n) if n == 0 then return 0 end return 1 + f(n - 1) end f(190000)"
    assert kernel.run(code).result == "190000"


def test_an_absurd_string_is_refused(kernel):
    assert kernel.run("string.rep('x', 1e12)").error.value == "not enough memory"


@pytest.mark.parametrize(
    "growth", ["t[#t + 1] = {}", "t[#t + 1] = 1", "t[1] = (t[1] or 'x') .. (t[1] or 'x')"]
)
def test_growth_stops_at_the_memory_limit(kernel, growth):
    kernel.run("%limits memory 4M")
    error = kernel.run(f"do local t = {{}}; while true do {growth} end end").error
    kernel.run("%limits memory 256M")
    assert error.value == "not enough memory"
    assert "%limits memory" in error.text


@pytest.mark.parametrize(
    "flood",
    [
        "print(('x'):rep(100))",
        "print(1) io.stderr:write(2)",
        "require('lualens').html('x')",
        "require('lualens').draw('open')",
    ],
)
def test_endless_output_is_held_back(kernel, flood):
    kernel.start(f"%limits displays 20\nwhile true do {flood} end")
    kernel.wait_for_text("held back")
    out = kernel.interrupt(delay=0.1)
    assert "Held back: " in out.stderr
    assert len(out.messages) < 3000
    assert len(out.stdout) < 2**20 + 10_000


@pytest.mark.parametrize(
    "source",
    ["x = " + "(" * 50_000, "x = " + "{" * 50_000, "do " * 50_000, "x = " + "- " * 50_000 + "1"],
    ids=["parentheses", "tables", "blocks", "operators"],
)
def test_absurd_nesting_is_refused(kernel, source):
    error = kernel.run(source).error
    assert error.name == "SyntaxError"
    assert "overflow" in error.value


def test_a_5_megabyte_data_file_loads(kernel):
    note = "lorem ipsum " * 15
    rows = (f'{{id = {i}, tags = {{"a", {i}.5}}, note = "{note}{i}"}},' for i in range(22_000))
    path = kernel.folder / "data.lua"
    path.write_text("return {\n" + "\n".join(rows) + "\n}")
    assert path.stat().st_size > 5_000_000
    code = "do local rows = dofile 'data.lua'; print(#rows, rows[#rows].tags[2]) end"
    assert kernel.run(code).stdout == "22000\t21999.5\n"


def test_exit_ends_the_cell_and_says_so(kernel):
    out = kernel.run("print(1) pcall(os.exit, true, true) print(2)\n%who")
    assert (out.stdout, out.error) == ("1\n", None)
    assert "os.exit ended this cell" in out.stderr
    assert "status 3" in kernel.run("coroutine.wrap(os.exit)(3)").error.value


def test_a_picture_of_a_tangled_heap_is_answered(kernel):
    out = kernel.run(
        """%%gc
        local nodes = {}
        for i = 1, 300 do nodes[i] = {} end
        for i = 1, 300 do for j = 1, 30 do nodes[i][j] = nodes[(i * j) % 300 + 1] end end"""
    )
    assert (out.error, out.views) == (None, ["gc"])


def test_restart_while_busy_and_shutdown_finalize_and_flush(jupyter_path, tmp_path):
    opening = """log = io.open("log", "a"); log:write("written ")
        last = setmetatable({}, {__gc = function() log:write("finalized ") end})"""
    kernel = LiveKernel(tmp_path)
    try:
        kernel.start(f"{opening} {SPIN}")
        kernel.wait_for_text("busy")
        kernel.restart()
        assert (tmp_path / "log").read_text() == "written finalized "
        assert kernel.run("last").result == "nil"
        kernel.run(f"{opening} endless = setmetatable({{}}, {{__gc = function() {SPIN} end}})")
        kernel.manager.shutdown_kernel()
        assert (tmp_path / "log").read_text() == "written finalized " * 2
    finally:
        kernel.stop()
