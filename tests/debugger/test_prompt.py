"""The debugger's core, through the prompt of `lualens.breakpoint()`."""

import re
import subprocess
import sys

import pytest

from oracle import TIERS, use_tier

STOP = 'require("lualens").breakpoint()'


@pytest.fixture(params=TIERS)
def cells(cells, request):
    use_tier(cells.session.vm, request.param)
    cells.run("%diagrams off")
    return cells


def lines_stopped_at(transcript):
    assert transcript.error is None
    return [int(number) for number in re.findall(r"^-> +(\d+) \|", transcript.stdout, re.M)]


CALLS = f"""local function twice(n)
  local result = 2 * n
  return result
end
local function run()
  {STOP}
  local a = twice(1)
  local b = twice(a)
  return a + b
end
local total = run()
print(total)"""


@pytest.mark.parametrize(
    ("commands", "lines"),
    [
        ("n n n n c", [6, 7, 8, 9, 12]),
        ("n s s s s c", [6, 7, 2, 3, 8, 2]),
        ("n s o o c", [6, 7, 2, 8, 12]),
        ("s s u n c", [6, 7, 2, 7, 8]),
    ],
)
def test_stepping(cells, commands, lines):
    transcript = cells.run(CALLS, commands.split())
    assert lines_stopped_at(transcript) == lines
    assert transcript.stdout.endswith("6\n")
    assert cells.session.vm.line_listener is None
    assert not cells.session.vm.watching


def test_stepping_over_a_recursive_call_stays_in_the_same_call(cells):
    source = f"""local function depth(n)
      if n == 3 then {STOP} end
      if n > 0 then depth(n - 1) end
      return n
    end
    depth(4)"""
    transcript = cells.run(source, ["n", "n", "=n", "n", "=n", "c"])
    assert lines_stopped_at(transcript) == [2, 3, 4, 4]
    assert re.findall(r"^\d$", transcript.stdout, re.M) == ["3", "4"]


def test_stepping_in_follows_everything_that_runs_lua(cells):
    source = f"""local meta = {{__add = function()
      return 1 end, __close = function()
      return end, __gc = function()
      return end}}
    local co = coroutine.wrap(function()
      coroutine.yield() end)
    local function iterator()
      return nil end
    local t = setmetatable({{}}, meta) {STOP}
    local x = t + 1
    co()
    for _ in iterator do end
    do local c <close> = t end
    t = nil collectgarbage()
    x = 0"""
    stops = lines_stopped_at(cells.run(source, ["s"] * 11 + ["c"]))
    assert stops == [9, 10, 2, 11, 6, 12, 8, 13, 3, 14, 4, 15]


def test_a_conditional_breakpoint_stops_only_when_it_holds(cells):
    source = f"""{STOP}
    local sum = 0
    for i = 1, 300 do

      sum = sum + i
    end
    print(sum)"""
    transcript = cells.run(source, ["b 4 if i == 250", "c", "i", "sum = 0", "c"])
    assert lines_stopped_at(transcript) == [1, 5]
    assert transcript.stdout.endswith(f"250\n{sum(range(250, 301))}\n")


def test_a_faulty_condition_stops_and_says_why(cells):
    transcript = cells.run(f"{STOP}\nlocal x = 1", ["b 2 if nothing.x", "c", "c"])
    assert "condition failed: expression:1: attempt to index a nil value" in transcript.stdout


def test_assignments_reach_locals_upvalues_and_globals_of_any_call(cells):
    source = f"""local function make()
      local kept = 1
      return function(...)
        local own = 2
        {STOP}
        return kept, own
      end
    end
    local function outer()
      local mine = 3
      for i = 1, 1 do print(make()("x", "y")) end
      print(mine + 1, G)
    end
    outer()"""
    typed = ["kept, own = 10, own .. '!'", "...", "v", "u", "mine = 0.5; G = mine", "c"]
    stdout = cells.run(source, typed).stdout
    assert '"x"\t"y"\nown = "2!"\nkept = 10  (closed upvalue)\n' in stdout
    assert stdout.endswith("10\t2!\n1.5\t0.5\n")


def test_names_without_a_register_are_not_taken_for_globals(cells):
    cells.run("local earlier = 7")
    source = f"""local function outer()
      local LIMIT <const> = 10
      local unused = 1
      do local GONE <const> = 2 end
      local function inner() {STOP} end
      inner()
    end
    outer()"""
    typed = ["LIMIT, GONE, earlier", "unused", "LIMIT = 1", "earlier = 8", "u", "unused", "c"]
    stdout = cells.run(source, typed).stdout
    assert "10\tnil\t7\n'unused' is out of reach" in stdout
    assert "attempt to assign to const variable 'LIMIT'" in stdout
    assert stdout.endswith("1\n")
    assert cells.run("earlier").result == "8"


def test_bad_input_loses_nothing(cells):
    typed = ["1 +", "x = = 1", "error{}", "coroutine.yield()", "d", "b 99", "draw", "x", "c"]
    transcript = cells.run(f"local x = 5 {STOP} print(x + 1)", typed)
    assert transcript.error is None
    for part in ("near <eof>", "near '='", "a table value", "yield", "no further", "no code"):
        assert part in transcript.stdout
    assert transcript.stdout.endswith("5\n6\n")


def test_the_stack_goes_on_through_the_resumer(cells):
    source = f"""local function body() {STOP} end
    local function drive() coroutine.resume(coroutine.create(body)) end
    drive()"""
    assert (
        "-> In[2]:1: in body\n   (resumed from)\n   [C]: in coroutine.resume\n"
        "   In[2]:2: in drive\n   In[2]:3: in the cell\n"
    ) in cells.run(source, ["w", "c"]).stdout


def test_drawing(cells):
    source = f"local t = {{1}} local function f() return t end {STOP}"
    typed = ["draw t", "draw f", "lualens.draw('open')", "c"]
    assert cells.run(source, typed).views == ["draw", "upvalues", "open"]


def test_quitting_closes_variables_and_keeps_the_notebook(cells):
    source = f"""local kept = 1
    do local c <close> = setmetatable({{}}, {{__close = function() print "closed" end}})
    pcall(function() {STOP} end) end"""
    transcript = cells.run(source, ["q"])
    assert transcript.error.name == "Interrupted"
    assert transcript.stdout.endswith("closed\n")
    assert cells.run("kept").result == "1"


def test_without_an_input_box_it_goes_on(cells):
    transcript = cells.run(f"for i = 1, 3 do {STOP} end print 'done'")
    assert transcript.stdout.endswith("done\n")
    assert transcript.stderr.count("no input box") == 1


def test_in_a_terminal(tmp_path):
    script = tmp_path / "script.lua"
    script.write_text(f"local t = {{n = 1}}\n{STOP}\nprint(t.n)\nprint(io.read())\n")
    done = subprocess.run(
        [sys.executable, "-m", "lualens_kernel.cli", "run", script],
        input="t.n = t.n + 1\ndraw t\nn\nc\nfor the script\n",
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "2\nfor the script\n")
    assert "n = 2" in done.stderr
    assert "->   3 | print(t.n)" in done.stderr


@pytest.mark.parametrize("view", ["open internals:", "upvalues", "gc", "heap"])
def test_a_picture_drawn_at_the_prompt_has_only_the_programs_objects(cells, view):
    source = f"local function f(t) {STOP} end\nf({{}})"
    (picture,) = cells.run(source, (f'lualens.draw("{view}")', "c")).pictures
    words = picture["data"]["text/plain"]
    assert re.search(r"\bf\b", words)
    assert not re.search(r"expression|#0|#-|lualens \((running|upvalue)|2 closures", words)


def test_a_trace_has_no_steps_for_what_is_typed_at_the_prompt(cells):
    source = f"%%trace\nlocal t = {{x = 1}}\n{STOP}\nprint(t.x)"
    transcript = cells.run(source, ("t.x", "t.x = 5", "c"))
    words = transcript.pictures[0]["data"]["text/plain"]
    assert "Printed: `5`" in words
    assert "`t.x` is now `5`" in words
    assert not re.search("expression|hook", words)


def test_a_step_passes_over_the_check_of_an_exercise(cells):
    cells.run("local function hidden(t)\n  t.equal(1, 1)\nend")
    code = f'{STOP}\nrequire("lualens").check(hidden)\nlocal after = 1'
    shown = cells.run(code, ("s", "s", "c"))
    assert lines_stopped_at(shown) == [1, 2, 3]
    assert "Correct." in shown.stdout
