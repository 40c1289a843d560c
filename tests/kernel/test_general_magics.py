import random
import re

import pytest

from lualens_kernel.magics import MAGICS


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_who_lists_only_the_users_variables(cells):
    assert cells.run("%who").stdout == "No variables.\n"
    cells.run("local n = 1; local t = setmetatable({2}, {__tostring = error}); g, next = 'x', 3")
    assert cells.run("%who").stdout.splitlines() == [
        "n     local   number  1",
        "t     local   table   {2}",
        "next  global  number  3",
        'g     global  string  "x"',
    ]
    assert cells.run("%who string").stdout == 'g  global  string  "x"\n'


def test_reset_finalizes_and_forgets_but_keeps_settings(cells):
    cells.run("%limits memory 50M\n%diagrams off")
    cells.run("local x = setmetatable({}, {__gc = function() print('bye') end}); g = 1")
    out = cells.run("%reset\nx, g")
    assert (out.stdout, out.result) == ("bye\n", "nil\tnil")
    assert "50 MB" in cells.run("%limits").stdout
    assert cells.run("local n = 0; function f() return n end").pictures == []


def test_time_reports_after_the_result_and_after_an_error(cells):
    out = cells.run("%%time\n1 + 1")
    assert out.result == "2"
    assert re.fullmatch(r"CPU time: [\d.]+ .?s, wall time: [\d.]+ .?s\n", out.stdout)
    out = cells.run("%%time\n%%time\nerror('x')")
    assert out.error.value == "In[2]:3: x"
    assert out.stdout.count("CPU time") == 2


def test_writefile_writes_the_body_as_it_is(cells, tmp_path):
    assert cells.run('%%writefile "é t.txt"\n%reset [[\n é').stdout == "Wrote é t.txt\n"
    assert cells.run('%%writefile -a "é t.txt"\nmore\n').stdout == "Appended to é t.txt\n"
    assert (tmp_path / "é t.txt").read_bytes() == "%reset [[\n é\nmore\n".encode()
    assert cells.run("%%writefile 'é t.txt'\nnew").stdout == "Overwrote é t.txt\n"


def test_run_keeps_the_files_locals(cells, tmp_path):
    source = b"\xef\xbb\xbf#!/usr/bin/lua\r\nlocal kept = '\xff'\r\nprint(arg[1], arg[2], ...)\r\n"
    (tmp_path / "my script.lua").write_bytes(source)
    assert cells.run("%run 'my script' é 'b c'").stdout == "é\tb c\té\tb c\n"
    assert cells.run("kept:byte()").result == "255"


def test_run_reports_errors_in_the_file(cells, tmp_path):
    (tmp_path / "bad.lua").write_text("x = 1\nx = x .. {}")
    text = cells.run("%run bad.lua").error.text
    assert "bad.lua:2: attempt to concatenate" in text
    assert "2 | x = x .. {}" in text


def test_the_memory_limit_can_be_lowered_and_raised(cells):
    cells.run("%limits memory 2M")
    assert cells.run("#('x'):rep(4e6)").error.value == "not enough memory"
    assert "memory    1.5 GB" in cells.run("%limits memory 1.5 gb").stdout
    assert cells.run("#('x'):rep(4e6)").result == "4000000"


def test_help_lists_and_explains_every_magic(cells):
    overview = cells.run("%help").stdout
    for magic in MAGICS.all():
        assert re.search(rf"^{magic.spelling} +\w", overview, re.MULTILINE)
        assert cells.run(f"%help {magic.spelling}").stdout.startswith(magic.usage)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%rest", "nearest is %reset"),
        ("%time 1", "nearest is %%time"),
        ("%%who", "nearest is %who"),
        ("%who tabel", "not one of Lua's types"),
        ("%reset everything", "takes no arguments"),
        ("%run", "usage: %run FILE"),
        ("%run absent.lua", "cannot read absent.lua: No such file"),
        ("%run 'open", "not closed"),
        ("%%writefile a b\n", "quotes"),
        ("%%writefile absent/file\n", "cannot write absent/file"),
        ("%limits memory", "usage: %limits"),
        ("%limits memory 2", "give a unit"),
        ("%help absent", "no help for 'absent'"),
        ("%%time\n" * 1000, "at most 20"),
    ],
    ids=lambda value: value[:20],
)
def test_misuse_is_explained_and_changes_nothing(cells, cell, message):
    cells.run("local kept = 1")
    error = cells.run(cell).error
    assert error.name == "UsageError"
    assert message in error.value
    assert cells.run("kept").result == "1"


# No path separator is among these, so the magics that write files stay in the scratch folder.
FRAGMENTS = [
    *" \n'\"%#,.()?-\\\0é\udcff\u2028²",
    *("[[", "--", "0", "-1", "1e999", "9" * 5000, "nil", "x", "f", "t", "t.k", "print", "{}", "do"),
    *("step", "phase", "collect", "auto", "off", "gc", "open", "upvalues", "displays", "-a"),
    *("a.svg", "a.json", "a.dot", "a.html", "a.lua", "--scale", "--dark", "error()", "return"),
]


def fuzz_magics(cells, seed, rounds):
    chance = random.Random(seed)
    spellings = [magic.spelling for magic in MAGICS.all()]
    for _ in range(rounds):
        cells.run("%diagrams off\nlocal x, t = 1, {k = {}}; local function f() return x end")
        lines = [
            chance.choice(["", " "]).join(
                [chance.choice(spellings) + " ", *chance.choices(FRAGMENTS, k=chance.randrange(4))]
            )
            for _ in range(chance.randint(1, 2))
        ]
        cell = "\n".join([*lines, "".join(chance.choices(FRAGMENTS, k=chance.randrange(3)))])
        out = cells.run(cell)
        report = out.stderr + (out.error.text if out.error else "")
        assert not re.search("fault in lualens|internal error", report), repr(cell[:200])


def test_fuzzed_magics_give_only_lua_errors_and_usage_messages(cells):
    fuzz_magics(cells, seed=1, rounds=400)


@pytest.mark.parametrize("view", ["bytecode", "scopes"])
def test_a_listing_runs_the_cell_only_when_asked(cells, view):
    out = cells.run(f"%%{view}\nprint('ran')")
    assert (out.views, out.stdout) == ([view], "")
    out = cells.run(f"%%{view} run\nprint('ran')")
    assert (out.views, out.stdout) == ([view], "ran\n")
    assert "2 | x = = 1" in cells.run(f"%%{view}\nx = = 1").error.text


def test_listings_stack(cells):
    out = cells.run("%%scopes\n-- both\n%%bytecode\nprint('ran')")
    assert (out.views, out.stdout) == (["scopes", "bytecode"], "")
    out = cells.run("%%bytecode\n%%open\nprint('ran')")
    assert (out.views, out.stdout) == (["bytecode", "open"], "ran\n")


def test_the_bytecode_of_a_function(cells):
    cells.run("local n = 0; local function get() return n end")
    [picture] = cells.run("%bytecode get").pictures
    assert "GETUPVAL" in picture["data"]["text/plain"]
    assert "has no bytecode" in cells.run("%bytecode print").error.value
    assert "number value, not a function" in cells.run("%bytecode n").error.value


def test_cd(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / "l'été 1"
    folder.mkdir()
    (folder / "here.lua").write_text("return 7")
    assert "no earlier folder" in cells.run("%cd -").error.value
    assert cells.run("%cd l'été 1\n(require 'here')").result == "7"
    assert cells.run("%reset\n%cd").stdout == f"{folder}\n"
    assert cells.run("%cd no").error.value == "cannot change to no: No such file or directory"
    assert cells.run("%cd -").stdout == f"{tmp_path}\n"
    assert cells.run('%cd "~/l\'été 1"\nos.getenv "PWD"').result == str(folder)
    assert cells.run("os.remove 'here.lua'; os.remove(os.getenv 'PWD');\n%cd ~").error is None


def test_a_file_in_utf_16_is_called_that(cells, tmp_path):
    (tmp_path / "wide.lua").write_text("print(1)", encoding="utf-16")
    assert "UTF-16" in cells.run(f"%run {tmp_path / 'wide.lua'}").error.traceback[-1]
