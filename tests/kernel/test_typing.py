"""Completion and Shift-Tab in a cell that has not run, and is seldom finished."""

import random
from pathlib import Path

import pytest

from lualens_kernel.assist import manual
from lualens_kernel.assist.completion import complete
from lualens_kernel.assist.inspection import inspect_at

CLASS = """local Stack = {}
Stack.__index = Stack
-- Make an empty one.
function Stack.new(limit)
  local self = setmetatable({items = {}}, Stack)
  self.limit = limit
  return self
end
function Stack:push(value, ...)
  self.last = value
end
"""


def matches(cells, text):
    return list(complete(cells.session, text.replace("|", ""), (text + "|").index("|"))[1])


def help_at(cells, text):
    cursor = (text + "|").index("|")
    return inspect_at(cells.session, text.replace("|", ""), cursor, in_full=False)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("local config = {host = 'é', db = {user = 1}}\nconfig.", ["db", "host"]),
        ("local config = {db = {user = 1}}\nprint('é', config.db.|)", ["user"]),
        ("local t = {}\nt.a, t['b'] = 1, 2\nif t.", ["a", "b"]),
        ("local function area(width, whole)\n  return 2 * w", ["warn", "while", "whole", "width"]),
        ("local function area(width) local wide end\nwi", []),
        ("for index, item in f() do\n  if item then local inner else ind", ["index"]),
        ("for index, item in f() do\n  if item then local inner else inn", []),
        ("each(list, function(entry)\n  print(ent", ["entry"]),
        ("local function first()\n  sec|\nend\nfunction second() end", ["second"]),
        ("local name = 'x'\nname:up", ["upper"]),
        ("local name = 'x'\nname:lower():up", ["upper"]),
        ("local file = assert(io.open 'x')\nfile:li", ["lines"]),
        ("local s = string\ns.rev", ["reverse"]),
        ("local string = string.rev", ["reverse"]),
        ("local string = {}\nstring.", []),
        ("local users = {{id = 1}, {name = 2}}\nfor _, u in ipairs(users) do u.", ["id", "name"]),
        ("local users = {{id = 1}}\nusers[1].", ["id"]),
        ("local t = {a = 1}\nx = = 1\nt.b = 2\n1 + t.", ["a", "b"]),
        ("local t = {a = 1}\nx = = 1\nlocal y = t.\nlocal u = {b = 2}\nu.", ["b"]),
        ("local t = {a = 1}\n%who\nt.", ["a"]),
        ("local json = require 'cjson.safe'\njson.nu", ["null"]),
        ("local lens = require 'lualens'\nlens.ht", ["html"]),
        ("require 'cj", ["cjson", "cjson.safe"]),
        (CLASS + "local s = Stack.new()\ns:", ["new", "push"]),
        (CLASS + "Stack.new(1).l", ["last", "limit"]),
        (CLASS + "Stack.l", []),
        (CLASS + "function Stack:pop()\n  return self.i", ["items"]),
        (
            CLASS + "function Stack:a()\n if self:p|\n end\nend\nfunction Stack:pop() end",
            ["pop", "push"],
        ),
    ],
)
def test_completion(cells, text, wanted):
    assert matches(cells, text) == wanted


def test_the_cell_adds_to_what_exists(cells):
    cells.run("local rows = {{id = 1}}\nlocal point = load('return {x = 1}')()")
    assert matches(cells, "point.y = 2\npoint.") == ["x", "y"]
    assert matches(cells, "local point = load('return {x = 1}')()\npoint.") == ["x"]
    assert matches(cells, "for _, row in ipairs(rows) do row.") == ["id"]
    assert matches(cells, "local function f(point) point.") == []


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (CLASS + "Stack.new(", "function Stack.new(limit)\n    as written in this cell\n\n-- Make"),
        (CLASS + "local s = Stack.new()\ns:push(1, |)", "function Stack:push(self, value, ...)"),
        (CLASS + "Sta|ck", "Stack: table\n    __index, new, push"),
        ("local function fib(n)\n  return fib(n - 1|", "function fib(n)"),
        ("local function draw(options) end\ndraw{width = 1, ", "function draw(options)"),
        ("local s = 'x'\nstring.rep(s|, 2)", "string.rep(s, n"),
        ("string.rep(math.pi|", "string.rep(s, n"),
        ("string.format('%d|', 1)", "string.format("),
        ("table.concat({1, (2 + |", "table.concat("),
        ("table.insert(\n  list,\n  |\n)", "table.insert("),
        ("print(string.re|p('a', 2))", "string.rep(s, n"),
        ("print(string.rep('a', 2)|", "print("),
        ("pcall(function() return math.pi|", "math.pi"),
        ("local name = 'x'\nname:sub(1, ", "string.sub("),
        ("local rep = string.rep\nrep(", "string.rep(s, n"),
        ("local lfs = require 'lfs'\nlfs.dir('.", "lfs.dir(path)"),
    ],
)
def test_help(cells, text, start):
    assert help_at(cells, text).startswith(start)


def test_help_for_an_argument_follows_that_for_the_call(cells):
    cells.run("local width = 7")
    assert help_at(cells, "math.abs(width|)").endswith("\n\nwidth: number\n7")
    assert help_at(cells, "print(unknown(1, ") is None


def test_an_edited_function_is_described_as_it_is_written(cells):
    cells.run(CLASS)
    assert "defined at In[1]:4" in help_at(cells, CLASS + "Stack.new(")
    edited = CLASS.replace("new(limit)", "new(limit, name)")
    assert help_at(cells, edited + "Stack.new(").startswith("function Stack.new(limit, name)")


def test_the_manual_covers_the_built_in_modules(cells):
    for module, library in ("lfs", "lfs"), ("cjson", "cjson"), ("cjson.safe", "cjson"):
        names = cells.run(f"m = require '{module}' for name in pairs(m) do print(name) end").stdout
        assert set(names.split()) == manual.members(library).keys()
    assert help_at(cells, "m.decode(").startswith("cjson.decode(text)")


def test_typing_real_programs_changes_nothing(cells):
    chance = random.Random(1)
    programs = sorted((Path(__file__).parents[1] / "language").glob("*/*.lua"))
    heap = cells.session.vm.heap
    before = heap.total_bytes, next(heap.newest_first()).id
    for path in chance.sample(programs, 30):
        code = path.read_text(encoding="utf-8", errors="surrogateescape")
        for _ in range(4):
            cursor = chance.randrange(len(code))
            typed = code[:cursor] + code[cursor + chance.choice([0, 9, len(code)]) :]
            assert complete(cells.session, typed, cursor)[0] <= cursor
            inspect_at(cells.session, typed, cursor, in_full=False)
    assert (heap.total_bytes, next(heap.newest_first()).id) == before
