"""Hints for code that was written for another Lua, or needs a C module."""

import re
from pathlib import Path

import pytest

from lualens.dialect import LUA_54, LUA_55
from lualens_kernel.recording import Recorder


def hint(code, dialect=LUA_55):
    return Recorder(dialect).run(f"%diagrams off\n{code}").error.text.partition("\nhint: ")[2]


HINTS = [
    ("setfenv(1, {})", "local _ENV = env"),
    ("local setfenv = setfenv\nlocal function f() setfenv(1, {}) end\nf()", "local _ENV = env"),
    ("local env = getfenv()", "the variable _ENV"),
    ("module(..., package.seeall)", "'local M = {}'"),
    ("local n = table.getn({})", "#t"),
    ("local count = table.getn\ncount({})", "table.getn is from an older Lua"),
    ("local unpack = unpack\nunpack({})", "table.unpack"),
    ("for w in string.gfind('a', '.') do end", "string.gmatch"),
    ("for w in ('a'):gfind('.') do end", "string.gmatch"),
    ("local function f(s) s:gfind('.') end f('a')", "string.gmatch"),
    ("x = bit.band(1, 2)", "a & b"),
    ("local shift = bit32.lshift", "a << n"),
    ("local bit = require 'bit'", "a & b, a | b"),
    ("require 'ffi'", "LuaJIT"),
    ("x = 1ULL", "LuaJIT"),
    ("for i = 1, 2 do\n  if i then\n    continue\n  end\nend", "goto continue"),
    ("while x do continue; end", "goto continue"),
    ("if a then\nelif (b) then end", "'elseif'"),
    ("let x = 1", "'local'"),
    ("local n: number = 1", "type annotations"),
    ("local a, t: {string} = 1, {}", "type annotations"),
    ("local function f(a: number, b: string) end", "type annotations"),
    ("function M.f(\n  a,\n  ...: any) end", "type annotations"),
    ("function M:f(a): boolean return true end", "type annotations"),
    ("local f = function(): () end", "type annotations"),
    ("function id<T>(x) end", "type annotations"),
    ("for i: number = 1, 2 do end", "type annotations"),
    ("local y = x :: number\nprint(y)", "type annotations"),
    ("print(x :: any)", "type annotations"),
    ("type Point = {x: number}", "type declarations"),
    ("export type Id = number", "type declarations"),
    ("print(`a {b}`)", "backticks"),
    ("local m = if a then b else c", "'if' as an expression"),
    ("require 'lpeg'", "LuLPeg"),
    ("local ok, problem = pcall(require, 'zlib') error(problem)", "LibDeflate"),
    ("require 'socket.http'", "socket is a C module"),
    ("lfs.dir('.')", 'local lfs = require "lfs"'),
    ("local function f()\n  print(1)\n  %open\nend", '"lualens").draw'),
    ("local function f()\n  local n = 1\n  %upvalues\nend\nf()", '"lualens").draw'),
    ("local function f()\n  local t = {}\n  %open\n  return t\nend\nf()", '"lualens").draw'),
    ("local function f()\n  local s = 'a'\n  %gc\nend\nf()", '"lualens").draw'),
    ("local function f()\n  local n = 1\n  %gc step\nend", '"lualens").draw'),
    ("local function f()\n  local t = {}\n  %why t\n  print(t)\nend", '"lualens").draw'),
    ("local function f(total) return totl + 1 end f(1)", "did you mean 'total'?"),
    ("local function f() local p = {name = 'x'} return #p.nme end f()", "did you mean 'name'?"),
    ("local bits = {band = 1} x = bit.count", "did you mean 'bits'?"),
    ("local modules = {} x = module.name", "did you mean 'modules'?"),
    ("table.inser({}, 1)", "did you mean 'insert'?"),
]


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
@pytest.mark.parametrize(("code", "words"), HINTS)
def test_hints_in_both_dialects(code, words, dialect):
    assert words in hint(code, dialect)


@pytest.mark.parametrize(
    ("code", "failing", "words"),
    [
        ("x = math.pow(2, 3)", LUA_55, "x ^ y"),
        ("local pow = math.pow\nx = pow(2, 3)", LUA_55, "x ^ y"),
        ("table.create(3)", LUA_54, "new in Lua 5.5"),
        ("global x", LUA_54, "Lua 5.5 (lualens)"),
        ("function f(a, ...rest) end", LUA_54, "Lua 5.5 (lualens)"),
    ],
)
def test_hints_for_one_dialect(code, failing, words):
    assert words in hint(code, failing)
    assert Recorder(LUA_54 if failing is LUA_55 else LUA_55).run(code).error is None


@pytest.mark.parametrize(
    "call", ["atan2(1, -2)", "log10(7)", "cosh(0.5)", "sinh(0.5)", "tanh(0.5)", "pow(0.5, 3)"]
)
def test_the_advised_formula_gives_what_5_4_gives(call):
    formula = hint(f"math.{call}").partition("Write ")[2]
    names = "y, x" if "atan2" in call else "x, y"
    arguments = re.search(r"\((.*)\)", call)[1]
    code = f"local {names} = {arguments}\nmath.abs({formula} - math.{call}) < 1e-12"
    assert Recorder(LUA_54).run(code).result == "true"


@pytest.mark.parametrize(
    "code",
    [
        "x = input + 1",
        "local table = {} table.getn({})",
        "local shape = {} shape.pow(1)",
        "local t = {} t:gfind()",
        "local setfenv\nsetfenv()",
        "if var then x = = 1 end",
        "for i = 1, 2 do goto continue\n::continue:: x = = 1 end",
        "local t = {}\nt.continue\nprint(1)",
        "print('a != b' 2)",
        "function f(x):\n  return x",
        "local function M:f() end",
        "local s:upper()",
        "if x: print(1) end",
        "::top\nprint(1)",
        "do end ::top\nprint(1)",
        "local time\nlocal function f()\n return 7\n %time\nend f()",
        "require 'my_own'",
        "for k in pairs=t) do end",
        "load('x += 1') error('other')",
    ],
)
def test_no_hint_misleads(code):
    assert hint(code) == ""


@pytest.mark.parametrize(
    "load", ["require 'old'", "dofile 'old.lua'", "assert(loadfile 'old.lua')"]
)
def test_a_library_that_assigns_to_a_loop_variable(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.lua").write_bytes(b"for k in pairs {} do\r\n  k = 1\r\nend\r\nreturn true")
    assert "the kernel Lua 5.4 (lualens)" in hint(load)
    assert Recorder(LUA_54).run(load).error is None
    Path("old.lua").write_bytes(b"local n: number = 1\r\n")
    assert "type annotations" in hint(load)


def test_a_module_is_not_offered_the_notebooks_locals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sums.lua").write_text("return totl + 1")
    assert hint("local total = 1\nrequire 'sums'") == ""
