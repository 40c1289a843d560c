"""What the lessons say and no cell of theirs can show, put to real Lua."""

import subprocess
import sys

import pytest

from oracle import assert_same, run_real

HELD = "local held <close> = setmetatable({}, {__close = function() print('closed') end})"
KEPT = "kept = setmetatable({}, {__gc = function() print('finalized') %s end})"
PAUSED = f"co = coroutine.wrap(function() {HELD} coroutine.yield() end) co()"
# The state is closed when the runtime is dropped.
WHOLE_PROGRAM = "import sys, lupa.lua55 as lua; lua.LuaRuntime().execute(sys.argv[1])"


@pytest.mark.parametrize(
    ("program", "printed"),
    [
        (f"{HELD} {KEPT % ''} os.exit(0)", []),
        (f"{HELD} {KEPT % ''} os.exit(0, true)", ["closed", "finalized"]),
        (
            f"{KEPT % ''} {PAUSED}",
            ["finalized"],
        ),
        (KEPT % (KEPT % ""), ["finalized"]),
    ],
)
def test_the_end_of_a_program(program, printed):
    command = [sys.executable, "-c", WHOLE_PROGRAM, program]
    assert subprocess.check_output(command, text=True).split() == printed


@pytest.mark.parametrize(("version", "registers"), [("5.5", 5), ("5.4", 6)])
def test_the_registers_of_a_loop_with_two_variables(version, registers):
    program = """
        for key, value in pairs({ 1 }) do
          for slot = 1, 9 do if debug.getlocal(1, slot) == "value" then print(slot) end end
        end"""
    assert run_real(program, version).output == f"{registers}\n"


def test_goto_and_an_error_caught_inside_a_coroutine_close_the_closing_value():
    program = """
        local function query()
          return next, { 1 }, nil, setmetatable({}, { __close = function() print("closed") end })
        end
        for _ in query() do goto out end
        ::out:: print("out")
        coroutine.resume(coroutine.create(function()
          pcall(function() for _ in query() do error() end end)
          print("caught")
        end))"""
    assert assert_same(program).output.split() == ["closed", "out", "closed", "caught"]


def test_getmetatable_leads_out_of_a_sandbox():
    plugin = "load('return getmetatable([[]]).__index', '', 't', { getmetatable = getmetatable })"
    assert assert_same(f"print({plugin}() == string)").output == "true\n"


@pytest.mark.parametrize(
    ("version", "work", "size"),
    [
        ("5.5", "local t = {}", 48),
        ("5.5", "local t = { 1, 2, 3, a = 1, b = 2 } t[1000] = 1", 48 + 4 * 9 + 4 * 24 + 4),
        ("5.5", "local t = table.create(17) for i = 1, 17 do t[i] = i end", 48 + 17 * 9 + 4),
        ("5.5", "local t = { 1, 2, 3, 4 } for i = 4, 1, -1 do t[i] = nil end", 48 + 4 * 9 + 4),
        ("5.4", "local t = { 1, 2 }", 56 + 2 * 16),
    ],
)
def test_the_sizes_of_tables(version, work, size):
    program = f"""
        collectgarbage("stop")
        local function work() {work} end
        work()
        local before = collectgarbage("count")
        work()
        print((collectgarbage("count") - before) * 1024)"""
    assert run_real(program, version).output == f"{size}.0\n"
