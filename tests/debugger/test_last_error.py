"""`%debug`, and what error reports say of coroutines and of tables."""

import pytest

from lualens_kernel.views.picture import Picture
from oracle import TIERS, use_tier

NESTED = """local function make(limit)
  local log = {"first"}
  return function(n)
    local half = n // 2
    return half + log.missing + limit
  end
end
local check = make(3)
local co = coroutine.wrap(function(start)
  local result = check(start)
end)
co(10)"""


def words(cells):
    (picture,) = cells.run("%debug").pictures
    assert picture["metadata"]["lualens"]["view"] == "debug"
    assert Picture.from_output(picture).drawing == cells.session.pictures.last["debug"].drawing
    return picture["data"]["text/plain"]


@pytest.mark.parametrize("tier", TIERS)
def test_each_call_has_its_line_and_variables(cells, tier):
    use_tier(cells.session.vm, tier)
    cells.run(NESTED)
    cells.run("check = nil")
    text = words(cells)
    for part in ("co(10)", "start = 10", "half = 5", "limit = 3", "closed upvalue", '"first"'):
        assert part in text
    assert text.index("co(10)") < text.index("resumes") < text.index("half + log.missing")


def test_it_keeps_nothing_alive(cells):
    cells.run("""weak = setmetatable({}, {__mode = "v"})
        local function f() local t = {} weak[1] = t error("no") end f()""")
    assert cells.run("collectgarbage() return weak[1]").result == "nil"
    assert "t = table" in words(cells)


def test_caught_errors_leave_no_snapshot(cells):
    cells.run("""pcall(error) coroutine.resume(coroutine.create(function() error "x" end))
        pcall(coroutine.wrap(function() error "y" end))""")
    assert "no error" in cells.run("%debug").error.value


@pytest.mark.parametrize("depth", [4, 5, 6, 7, 3000])
def test_a_deep_stack_is_counted_exactly(cells, depth):
    cells.run(f"local function f(n) if n == 1 then error 'deep' end f(n - 1) end f({depth})")
    calls = cells.session.last_error.facts.calls
    assert len(calls) <= 7
    assert sum(1 + call.skipped for call in calls) == depth + 1
    assert "n = 1" in words(cells)


def test_an_error_in_wrap_shows_the_line_that_failed(cells):
    text = cells.run(NESTED).error.text
    assert text.index("half + log.missing") < text.index("resumed from") < text.index("co(10)")
    nested = "coroutine.wrap(function()\ncoroutine.wrap(function()\nerror 'in'\nend)()\nend)()"
    assert cells.run(nested).error.text.count("resumed from") == 2


def test_a_thrown_table_is_shown(cells):
    error = cells.run("error{code = 1}").error
    assert error.value == "(error object is a table value)"
    assert "{code = 1}" in error.text
    assert "{code = 1}" in words(cells)


def test_it_shows_the_error_of_a_close_that_replaced_the_first(cells):
    failed = cells.run("""local function close() local why = 7; error("second") end
        local handle <close> = setmetatable({}, {__close = close})
        error("first")""")
    text = words(cells)
    assert failed.error.value in text
    assert "why = 7" in text


def test_a_slip_in_a_magics_expression_leaves_the_snapshot(cells):
    cells.run(NESTED)
    before = words(cells)
    assert cells.run("%draw nowhere.near + 1").error.name == "LuaError"
    assert words(cells) == before
    cells.run("%draw check(8)")
    assert "half = 4" in words(cells)
