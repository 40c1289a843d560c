"""How a cell's final values are shown."""

import re

import pytest


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("1 + 1", "2"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("return 1, nil, 'é', false", "1\tnil\té\tfalse"),
        ("local x = 3\nx * 2", "6"),
        ("local x = 3", None),
        ("return", None),
        ("print(1)\n;{1}", "{1}"),
        ("math.abs(-1);", None),
        ("'\ud800'", "\ufffd"),
        ("{}", "{}"),
        ("{1, 'two', {3.0}}", '{1, "two", {3.0}}'),
        ("{10, 20, x = true}", "{10, 20, x = true}"),
        ("{1, nil, 3}", "{1, [3] = 3}"),
        ("{[0] = 0, ['end'] = 1, ['a b'] = 2}", '{[0] = 0, ["end"] = 1, ["a b"] = 2}'),
        ("{[true] = 1, [1.5] = 2, [{1}] = 3}", "{[true] = 1, [1.5] = 2, [{1}] = 3}"),
        (r"{'é\n\0001\255\"'}", r'{"é\n\0001\255\""}'),
        ("local t = {1}; return {t, t}", "{{1}, {1}}"),
        ("setmetatable({x = 1}, {__name = 'Point'})", "Point {x = 1}"),
        ("setmetatable({}, {__tostring = function() return 'mine' end})", "mine"),
        ("{setmetatable({}, {__tostring = function() return 'mine' end})}", "{mine}"),
        ("setmetatable({}, {__index = error, __pairs = error, __len = error})", "{}"),
    ],
)
def test_result(cells, code, shown):
    out = cells.run(code)
    assert (out.result, out.error) == (shown, None)


def test_a_cycle_names_the_table_that_it_returns_to(cells):
    address = cells.run("local t = {}; t.me = t; tostring(t)").result
    assert cells.run("t").result == f"{{me = <cycle: {address}>}}"


def test_a_wide_table_takes_an_entry_to_a_line(cells):
    shown = cells.run("{name = ('n'):rep(40), tags = {1, 2}, place = ('p'):rep(40)}").result
    assert shown == f'{{\n  name = "{"n" * 40}",\n  tags = {{1, 2}},\n  place = "{"p" * 40}",\n}}'


def test_a_spelled_table_reads_back_the_same(cells):
    cells.run(r"local t = {'\0\r\200é\u{200b}9', -0.0, 2^53, k = {[-1] = '\\', [2.5] = {}}}")
    shown = cells.run("t").result
    assert cells.run(shown).result == shown
    assert cells.run(f"({shown})[1] == t[1]").result == "true"


def test_a_long_list_is_abbreviated(cells):
    shown = cells.run("local t = {}; for i = 1, 5000 do t[i] = i end; t").result
    assert shown.endswith("100, ... 4,900 more,\n}")
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize(
    "code",
    [
        "('x'):rep(1e7)",
        "{('x'):rep(1e7)}",
        "local t = {}; for i = 1, 10000 do t = {t} end; t",
        "local t = {}; for i = 1, 60 do t = {t, t, t, t, t, [t] = t} end; t",
        "table.unpack({}, 1, 100000)",
    ],
)
def test_anything_huge_is_abbreviated(cells, code):
    shown = cells.run(code).result
    assert "..." in shown
    assert len(shown) < 40_000


@pytest.mark.parametrize("body", ["error('no')", "return {}", "return tostring(self)"])
def test_a_faulty_tostring_costs_only_itself(cells, body):
    out = cells.run(f"setmetatable({{1}}, {{__tostring = function(self) {body} end}})")
    assert (out.result, out.error) == ("{1}", None)
    assert "__tostring failed" in out.stderr


def test_showing_a_value_does_not_keep_it_alive(cells):
    cells.run("%diagrams off\nsetmetatable({}, {__gc = function() print('collected') end})")
    assert cells.run("collectgarbage();").stdout == "collected\n"


def test_a_value_lives_while_it_is_being_shown(cells):
    out = cells.run(
        """%diagrams off
        local function make()
          local t = {0, setmetatable({}, {__gc = function() print("too soon") end})}
          t[1] = setmetatable({}, {__tostring = function()
            t[2] = nil; collectgarbage(); return "first"
          end})
          return t
        end
        make()"""
    )
    assert (out.result, out.stdout) == ("{first, {}}", "")


def test_functions_are_shown_as_lua_prints_them(cells):
    assert re.fullmatch(r"function: (builtin: )?0x\w+", cells.run("function() end").result)
    assert cells.run("print").result == cells.run("tostring(print)").result
