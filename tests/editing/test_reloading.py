"""A module that is edited on disk is loaded again, into the objects that the notebook holds."""

import os
import subprocess
import sys
from pathlib import Path

RELOADED = "[Reloaded ./{}.lua]\n"
BANK = """
local M = {{VERSION = {n}, NOTHING = {{}}, log = {{}}}}
local Account = {{}}
Account.__index = Account
local Savings = setmetatable({{}}, Account)
Savings.__index = Savings
local fee, opened = {n}, 0
function Account:charge() return self.balance - fee end
function Account:{method}() return {n} end
function M.open(sum) opened = opened + 1; return setmetatable({{balance = sum}}, Savings) end
function M.is_savings(one) return getmetatable(one) == Savings end
function M.counter() return function() return opened end end
return M
"""


def write(name, text):
    Path(f"{name}.lua").write_text(text)


def test_tables_classes_and_functions_keep_their_identity(editor):
    write("bank", BANK.format(n=1, method="old"))
    editor.quietly("a", 'local bank = require "bank"')
    editor.quietly(
        "b",
        """local mine, open, count = bank.open(100), bank.open, bank.counter()
        local nothing, log = bank.NOTHING, bank.log
        log[1] = "kept"; function bank.extra() return "mine" end""",
    )
    write("bank", BANK.format(n=2, method="new"))
    again = editor.run("c", 'return require "bank" == bank')
    assert (again.stderr, again.result) == (RELOADED.format("bank"), "true")
    assert editor.value("mine:charge(), mine:new(), mine.old, bank.VERSION") == "98\t2\tnil\t2"
    assert editor.value("bank.is_savings(mine), open == bank.open") == "true\ttrue"
    assert editor.value("count(), open(5):charge(), count()") == "0\t3\t1"
    assert editor.value("nothing == bank.NOTHING, log[1], #bank.log") == "true\tkept\t0"
    assert editor.value("bank.extra()") == "mine"
    write("bank", BANK.format(n=3, method="old"))
    assert editor.run(None, "%reload").stderr == RELOADED.format("bank")
    assert editor.value("mine:charge(), mine.new, mine:old(), count()") == "97\tnil\t3\t0"
    assert editor.quietly(None, "%reload") == "No loaded module has changed.\n"


def test_a_module_may_be_a_function_data_or_globals(editor):
    def version(n, extra=""):
        write("fn", f"local k = {n}; return function() return k end")
        write("data", f"return {{size = {n}, {'7' if n == 1 else ''}}}")
        write("number", f"return {n}")
        write("shapes", f"Box = {{}} Box.__index = Box function Box.size() return {n} end {extra}")
        write("kept", f"Kept = Kept or {{}} function Kept.size() return {n} end")

    version(1, "function gone() end")
    editor.quietly("a", 'local fn, data = require "fn", require "data"; require "number";')
    editor.quietly("b", 'require "shapes" require "kept" local box = setmetatable({}, Box)')
    editor.quietly("c", "local size = Kept.size")
    for n in 2, 3:
        version(n)
        assert editor.run(None, 'pcall(require, "string")').stderr.count("Reloaded") == 5
        assert editor.value('fn(), data.size, box.size(), size(), (require "number")') == "\t".join(
            [str(n)] * 5
        )
        assert editor.value("gone, #data, getmetatable(box) == Box") == "nil\t0\ttrue"


def test_modules_that_require_modules(editor):
    write("low", "return {f = function() return 1 end}")
    write("other", "return {f = function() return 'other' end}")
    write(
        "high",
        'local low = require "low"; local f = low.f;'
        " return {g = function() return f(), low.f() end}",
    )
    editor.quietly("a", 'local high, other = require "high", require "other"')
    write("low", "return {f = function() return 2 end}")
    assert editor.run("a", 'local high = require "high"').stderr == RELOADED.format("low")
    assert editor.value("high.g()") == "2\t2"
    write(
        "high",
        'local low = require "other"; local n = low.n;'
        " return {g = function() return n, low.f() end}",
    )
    write("other", "return {n = 5, f = function() return 3 end}")
    assert editor.run(None, "%reload").stderr == RELOADED.format("other") + RELOADED.format("high")
    assert editor.value('require("low").f(), high.g()') == "2\t5\t3"


def test_a_broken_file_leaves_the_old_module(editor):
    write("m", "Class = {v = 1} return {f = function() return 1 end}")
    editor.quietly("a", 'local m = require "m"')
    for text, cause in [
        ("return {f = = 2}", "m.lua:1: unexpected symbol"),
        ("Class = {v = 2} package.loaded.m = 0 error('halfway')", "m.lua:1: halfway"),
        ("", "no longer returns the module"),
    ]:
        write("m", text)
        failed = editor.run("a", 'local m = require "m"')
        assert cause in failed.error.value
        assert "the old module stays" in failed.stderr
        assert cause in editor.run(None, "%reload").error.value
        unrelated = editor.run(None, 'require "math"; return m.f(), Class.v, package.loaded.m == m')
        assert (cause in unrelated.stderr, unrelated.result) == (True, "1\t1\ttrue")
    os.remove("m.lua")
    assert editor.value('require("m").f()') == "1"
    assert "cannot read ./m.lua" in editor.run(None, "%reload m").error.value
    write("m", "return {f = function() return 2 end}")
    editor.run(None, "%reload m.lua")
    assert editor.value("m.f()") == "2"


def test_other_cells_get_one_note_for_each_change(editor):
    editor.quietly("w", "%%writefile m.lua\nreturn {n = 1}")
    editor.quietly("a", 'local m = require "m"; function inner() return require("m").n end')
    for n in 2, 3:
        editor.quietly("w", f"%%writefile m.lua\nreturn {{n = {n}}}")
        noted = editor.run("b", "inner()")
        assert (noted.result, noted.stderr.startswith("[./m.lua has changed.")) == ("1", True)
        assert editor.value("m.n") == "1"
    assert editor.run("b", 'require("m").n').result == "3"
    editor.quietly("w", "%%writefile m.lua\nreturn {n = 3}")
    assert editor.value("m.n") == "3"


def test_an_edit_that_keeps_the_size_and_the_time_in_another_folder(editor, monkeypatch):
    write("m", "return {n = 1}")
    path = Path("m.lua").absolute()
    status = path.stat()
    editor.quietly("a", 'local m = require "m"')
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    path.write_bytes(b"return {n = 2}")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert editor.run("a", 'local m = require "m"; return m.n').result == "2"
    path.write_bytes(b"\xef\xbb\xbf#!/bin/lua\r\nreturn {n = 3}\r\n")
    assert editor.run("a", 'local m = require "m"; return m.n').result == "3"


def test_clearing_package_loaded_gives_a_new_module_as_in_lua(editor):
    write("m", "return {n = 1}")
    editor.quietly("a", 'local old = require "m"')
    write("m", "return {n = 2}")
    assert editor.quietly("b", 'package.loaded.m = nil; return require("m").n, old.n') == "2\t1"
    assert "from files: m" in editor.run(None, "%reload string").error.value


def test_a_suspended_function_goes_on_with_its_old_code(editor):
    source = "local M = {} function M.count() for i = 1, 9 do coroutine.yield(X) end end return M"
    write("m", source.replace("X", "i"))
    editor.quietly("a", 'local m = require "m"; local co = coroutine.wrap(m.count); co();')
    write("m", source.replace("X", "tostring(-i)"))
    editor.run(None, "%reload")
    assert editor.value("co(), coroutine.wrap(m.count)()") == "2\t-1"


def test_an_interrupted_reload_leaves_the_old_module(editor):
    def interrupt(fn, *_):
        raise KeyboardInterrupt

    editor.vm.globals.set(editor.vm.heap, "stop", editor.vm.heap.new_native("stop", interrupt))
    write("m", "Class = {n = 1} return {n = 1}")
    editor.quietly("a", 'local m = require "m"')
    write("m", "Class = {n = 2} stop() return {n = 2}")
    assert editor.run(None, "%reload").error.name == "Interrupted"
    assert editor.value("m.n, Class.n") == "1\t1"
    write("m", "Class = {n = 3} return {n = 3}")
    assert editor.run("a", 'local m = require "m"; return m.n, Class.n').result == "3\t3"


def test_modules_that_require_each_other(editor):
    source = """local M = {{}}; package.loaded[...] = M; local other = require "{}"
        function M.own() return {} end; function M.others() return other.own() end"""
    for n in 1, 2, 3:
        write("left", source.format("right", n))
        write("right", source.format("left", -n))
        editor.run("a", 'require "left";')
        if n == 1:
            editor.quietly("b", 'local left, right = require "left", require "right"')
        assert editor.value("left.others(), right.others()") == f"{-n}\t{n}"


def test_a_script_never_reloads(tmp_path):
    (tmp_path / "m.lua").write_text("return 1")
    (tmp_path / "main.lua").write_text(
        'require "m"; io.open("m.lua", "w"):write("return 2"):close(); print(require "m")'
    )
    command = [sys.executable, "-m", "lualens_kernel.cli", "run", "main.lua"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("1\n", "")
