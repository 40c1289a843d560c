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
