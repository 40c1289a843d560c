"""A file from the cache is the file that the compiler would have made."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lualens.compiler import chunks, compile_chunk
from lualens.compiler.bytecode import Prototype, all_functions
from lualens.compiler.stored import compile_file
from lualens.dialect import LUA_54, LUA_55
from lualens.scalars import from_bytes
from lualens.syntax.errors import LuaSyntaxError

LONG = "long " * 10
MODULE = f"""
local a, b = "{LONG}", "{LONG}"
local M = {{yes = true, no = false, 1, 1.0, -0.0, 1e308 * 10, math.mininteger, "\\0\\255"}}
function M.same() return ("%p"):format(a) == ("%p"):format("{LONG}"), M.none == nil end
function M:fail(...)
  for i = 1, 3 do
    local function inner() return i, b end
    if i == 2 then break end
  end
  return self.missing.field
end
return M
"""
PROGRAMS = sorted((Path(__file__).parents[2] / "benchmarks" / "programs").glob("*.lua"))


def described(main):
    """By `repr`, which tells 1 from 1.0 and true, and 0.0 from -0.0."""
    names = set(Prototype.__slots__) - {"children", "jump_closes", "__weakref__"}
    return [
        ({name: repr(getattr(one, name)) for name in names}, one.jump_closes, len(one.children))
        for one in all_functions(main)
    ]


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54])
def test_every_field_comes_back(cache, dialect, monkeypatch):
    sources = [MODULE, "", *(from_bytes(path.read_bytes()) for path in PROGRAMS)]
    expected = [described(compile_chunk(source, "@moved.lua", dialect)) for source in sources]
    for source in sources:
        compile_file(source, "@module.lua", dialect)
    monkeypatch.delattr(chunks, "compile_chunk")
    assert [described(compile_file(one, "@moved.lua", dialect)) for one in sources] == expected


def test_each_dialect_compiles_for_itself(cache):
    source = "for i = 1, 2 do i = 3 end"
    compile_file(source, "@loop.lua", LUA_54)
    for _ in range(2):
        with pytest.raises(LuaSyntaxError, match=r"loop\.lua:1: attempt to assign to const"):
            compile_file(source, "@loop.lua", LUA_55)


@pytest.fixture
def run(tmp_path):
    def run(script, *options, cache="cache", shell="true"):
        (tmp_path / "main.lua").write_text(script)
        command = [sys.executable, "-X", "importtime", "-m", "lualens_kernel.cli", "run", *options]
        done = subprocess.run(
            ["sh", "-c", f'{shell} && exec "$@"', "sh", *command, "main.lua"],
            cwd=tmp_path,
            env=os.environ | {"LUALENS_CACHE": cache},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        imported = {line.split()[-1] for line in done.stderr.splitlines()}
        return done.stdout, bool(imported & {"lark", "lualens.compiler.chunks"})

    return run


def test_a_program_cannot_tell_and_a_later_run_needs_no_compiler(run, tmp_path):
    (tmp_path / "module.lua").write_text(MODULE)
    script = """
        local M = require "module"
        print(M, M.fail, M.same())
        print(pcall(M.fail, M))
        print(collectgarbage("count"), collectgarbage(), collectgarbage("count"))
        print(string.dump(M.fail):byte(1, -1))
    """
    output, _ = run(script, cache="")
    assert "\ttrue\ttrue\nfalse\t./module.lua:10: attempt to index" in output
    assert [run(script), run(script)] == [(output, True), (output, False)]


def test_an_edit_is_seen_whatever_the_files_size_and_time(run, tmp_path):
    for word in "old", "new":
        (tmp_path / "module.lua").write_text(f"return '{word}'")
        os.utime(tmp_path / "module.lua", (0, 0))
        assert run("print((require 'module'))")[0] == f"{word}\n"


def test_the_memory_limit_refuses_a_cached_file_too(run, tmp_path):
    (tmp_path / "module.lua").write_text("local x = 0 " + "x = x + 1 " * 5000 + "return x")
    script = "print(pcall(dofile, 'module.lua'))"
    assert run(script)[0] == "true\t5000\n"
    assert run(script, "--memory", "1")[0] == "false\tnot enough memory\n"


@pytest.mark.parametrize("opener", ["io.open, '/dev/null'", "io.tmpfile", "require 'lfs'.dir, '.'"])
def test_late_imports_work_when_no_file_can_be_opened(run, opener):
    script = f"""
        local files, call = {{}}, {{{opener}}}
        local function use_up()
          repeat
            local ok, a, b = pcall(table.unpack(call))
            files[#files + 1] = {{a, b}}
          until not (ok and a)
        end
        use_up() print(load "return 6 * 7" ())
        use_up() local n = 0 for i = 1, 10000 do n = n + i end print(n)
        use_up() print(coroutine.wrap(function() return 1 end)())
        use_up() print(load(string.dump(function() return 2 end))())
        use_up() print(require "cjson".encode(true))
        use_up() for i = 1, 10000 do if i == 10000 then debug.setlocal(1, 4, 3) end end print(n)
    """
    outputs = [run(script, shell="ulimit -n 50")[0] for _ in range(2)]
    assert outputs == ["42\n50005000\n1\n2\ntrue\n3\n"] * 2
