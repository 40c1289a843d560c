"""What `%%profile`, `--profile` and `%timeit` show, and what they refuse."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lualens.observe import costs
from lualens.vm import counting
from lualens_kernel.export.formats import render_saved
from oracle import TIERS, use_tier

FIB = "local function fib(n)\n if n < 2 then return n end\n return fib(n - 1) + fib(n - 2)\nend"


@pytest.fixture(autouse=True)
def quiet_folder(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.session.pictures.settings.after_each_cell = ()


def form(shown, name):
    [output] = shown.pictures
    return render_saved(output, name).decode()


def functions(shown):
    return {one["name"]: one for one in json.loads(form(shown, "json"))["functions"]}


def stacks(shown):
    """Without their places. They always add up to the table."""
    lines = [line.rpartition(" ") for line in form(shown, "folded").splitlines()]
    total = sum(one["instructions"] for one in json.loads(form(shown, "json"))["functions"])
    assert sum(int(cost) for _, _, cost in lines) == total
    return {re.sub(r" \(.*?\)", "", stack): int(cost) for stack, _, cost in lines}


def test_a_function_of_an_earlier_cell_has_the_same_profile_each_time(cells):
    cells.run(FIB)
    first, second = (cells.run("%%profile\nfib(15)") for _ in range(2))
    assert first.result == "610"
    assert functions(first)["fib"] == functions(second)["fib"]
    assert functions(first)["fib"]["calls"] == 1973
    assert list(stacks(first)) == ["main thread;the cell", "main thread;the cell;fib"]
    assert re.search(r"986 +3 +return fib\(n - 1\)", form(first, "txt"))


def test_lines_that_never_ran_are_marked_in_a_required_file(cells):
    module = "local M = {}\nfunction M.sign(x)\n if x < 0 then\n  return -1\n end\n return 1\nend\n"
    module += "function M.idle()\n print('é <b>')\nend\nreturn M"
    Path("signs.lua").write_bytes(b"\xef\xbb\xbf" + module.replace("\n", "\r\n").encode())
    for shown in (cells.run("%%profile\nrequire('signs').sign(2)") for _ in range(2)):
        assert "signs.lua: 2 lines never ran: 4, 9\n" in form(shown, "txt")
        assert re.search(r"never ran +9 +print\('é <b>'\)\n", form(shown, "txt"))
        assert "<b>'" not in shown.pictures[0]["data"]["text/html"]


def test_functions_are_named_as_in_other_views(cells):
    shown = cells.run("""%%profile
        local function make() return function() end end
        local function twin() return function() end end
        local tick, a, b = make(), twin(), twin()
        tick() a() b()""")
    assert set(functions(shown)) == {"the cell", "make", "twin", "tick", "function at line 3"}


def test_bytes_rank_on_request(cells):
    big = "local function big() return ('x'):rep(5000) end"
    shown = cells.run(f"%%profile bytes\n{FIB}\n{big}\nfib(9) big();")
    assert next(iter(functions(shown))) == "big"
    assert f";big (In[1]:6) {functions(shown)['big']['bytes']}\n" in form(shown, "folded")


@pytest.mark.parametrize("tier", TIERS)
def test_a_coroutine_may_outlast_profiles(cells, tier):
    use_tier(cells.session.vm, tier)
    cells.run("""local function leaf() end
        local function inner() leaf() coroutine.yield() leaf() end
        local function body() while true do inner() leaf() end end
        turn = coroutine.wrap(body) turn()""")
    first, second = cells.run("%%profile\nturn() turn()"), cells.run("%%profile\nturn() turn()")
    cells.run("turn()")
    assert stacks(first) == stacks(second) == stacks(cells.run("%%profile\nturn() turn()"))
    assert stacks(first)["coroutines;body;inner;leaf"] == 4
    assert stacks(first)["coroutines;body;leaf"] == 2


@pytest.mark.parametrize("ending", ["error('x')", "os.exit(3)", "interrupt()", "deep()"])
def test_a_cell_that_stops_has_its_profile(cells, ending):
    def interrupt(_fn, *_):
        raise KeyboardInterrupt

    vm = cells.session.vm
    vm.globals.set(vm.heap, "interrupt", vm.heap.new_native("interrupt", interrupt))
    cells.run("%limits memory 8M\nfunction deep() return 1 + deep() end")
    shown = cells.run(f"%%profile\n{FIB}\nfib(10)\nfor i = 1, 2 do {ending} end\nfib(3)")
    assert shown.error and functions(shown)["fib"]["calls"] == 177 and stacks(shown)
    assert "1 line never ran: 8" in form(shown, "txt")
    assert vm.profile is None and cells.run("fib(10)").result == "55"


def test_magics_may_cut_the_cell(cells):
    shown = cells.run("%%profile\nlocal a = 1\n%who\nlocal b = 2")
    assert functions(shown)["the cell"]["source"] == "In[1]"
    assert re.search(r"2  local a = 1\n +3  %who\n.*4  local b = 2", form(shown, "txt"))


def test_large_programs_are_bounded_and_still_add_up(cells, monkeypatch):
    monkeypatch.setattr(counting, "MOST_CONTEXTS", 200)
    monkeypatch.setattr(costs, "MOST_SOURCES", 20)
    chain = "".join(f"function f{n}() f{n + 1}() end\n" for n in range(300))
    loads = "for i = 1, 50 do load('return ' .. i)() end"
    shown = cells.run(f"%%profile\n{chain}function f300() end\nf0() {loads}")
    assert stacks(shown)["callers not recorded;f299"] == 3
    assert functions(shown)["31 other chunks"]["calls"] == 31
    text = form(shown, "txt")
    assert "callers not recorded" in text and "more lines of code" in text
    assert text.count("\n") < 220


def test_every_export(cells):
    shown = cells.run(f"%%profile\n{FIB}\nload('return 1', '=a;b <&\\n')() fib(5)")
    for name in "svg", "png", "pdf", "dot", "html", "txt", "json", "folded":
        assert cells.run(f"%export p.{name}").error is None
    assert Path("p.json").read_text(encoding="utf-8") == form(shown, "json")
    assert "(a,b <&\\010) 2\n" in Path("p.folded").read_text(encoding="utf-8")
    assert "Flame graph" in "".join(ElementTree.parse("p.svg").getroot().itertext())
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("%%profile", "needs Lua code"),
        ("%%profile fib(3)\nx = 1", "does not know 'fib(3)'"),
        ("%%profile lines=0\nx = 1", "from 1 to 5,000"),
        ("%%profile\n%%profile\nx = 1", "profiled already"),
        ("%%profile\n%timeit x = 1", "profiled already"),
        ("%%trace\n%timeit x = 1", "a trace would slow"),
        ("%%profile\n%reset", "put %reset above"),
        ("%%profile\nx = = 1", "In[1]:2: unexpected symbol"),
        ("%export p.folded", "no profile view"),
        ("%timeit", "needs Lua code"),
        ("%timeit -n 0 x = 1", "from 1 to"),
        ("%timeit end, function()", "<eof> expected"),
        ("%%timeit\n%who", "only Lua"),
        ("\n%timeit error('x')", "In[1]:2: x"),
    ],
)
def test_mistakes(cells, code, message):
    shown = cells.run(code)
    assert message in shown.error.value and not shown.pictures
    assert cells.session.vm.profile is None


@pytest.mark.parametrize(
    ("code", "counts"),
    [
        ("%timeit -n 4 -r 1 local x = 1", "instructions 1, bytes 0 "),
        ("%timeit -n 4 -r 1 n + 1", "instructions 2, bytes 0 "),
        ("%timeit -r 1 {}", "instructions 1, bytes 48 "),
        ("%%timeit -n 4 -r 2 local t = {}\nt[1] = t\nreturn t -- done", "instructions 5, "),
    ],
)
def test_timeit_counts_the_code_alone(cells, code, counts):
    cells.run("local n = 1")
    assert counts in cells.run(code).stdout
    assert cells.run("x, t").result.split() == ["nil", "nil"]


def test_timeit_takes_the_time_without_counters(cells):
    vm, seen = cells.session.vm, []
    note = vm.heap.new_native("note", lambda _fn, *_: seen.append(vm.profile is not None))
    vm.globals.set(vm.heap, "note", note)
    cells.run("%timeit -n 3 -r 2 note() collectgarbage()")
    assert seen == [True] * 3 + [False] * 6


def run(*arguments):
    command = [sys.executable, "-m", "lualens_kernel.cli", "run", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)


@pytest.mark.parametrize(("ending", "status"), [("os.exit(3)", 3), ("error('x')", 1)])
def test_a_script_that_stops_has_its_profile(ending, status):
    Path("inner").mkdir()
    code = f"{FIB} fib(10) require('lfs').chdir('inner') coroutine.wrap(function() {ending} end)()"
    assert run("--profile=mon é.json", "-e", code).returncode == status
    assert json.loads(Path("mon é.json").read_bytes())["functions"][0]["calls"] == 177


@pytest.mark.parametrize("name", ["script.lua", "missing/p.json"])
def test_a_bad_file_is_refused_before_the_run(name):
    result = run("--profile", name, "-e", "print(1)")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"lualens: --profile {name}: ")


@pytest.mark.parametrize(
    ("aside", "typed"),
    [
        ("%draw {fib(9)}", ()),
        ("lualens.breakpoint()", ("{fib(9)}", "c")),
        ("lualens.check(function(t) t.equal(fib(9), 34) end)", ()),
    ],
)
def test_what_is_typed_or_checked_meanwhile_is_not_counted(cells, aside, typed):
    cells.run(f'lualens = require "lualens"\n{FIB}')
    cells.run(f"%%profile\nlocal a = fib(5)\n{aside}\nlocal b = fib(5)", typed)
    cells.run("%export costs.json profile")
    ran = [one for one in json.loads(Path("costs.json").read_text())["functions"] if one["calls"]]
    assert {one["source"] for one in ran} == {"In[1]", "In[2]"}
    assert [one["calls"] for one in ran if one["name"] == "fib"] == [30]
    assert sum(one["bytes"] for one in ran) < 100


def test_the_flame_graph_follows_the_theme(cells):
    html = cells.run(f"%%profile\n{FIB}\nfib(5)").pictures[0]["data"]["text/html"]
    svg = base64.b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode()
    assert re.findall(r"\{color:(#|light-dark)", svg) == ["light-dark"] * svg.count("{color:") != []
