"""The HTML forms of a result, and `lualens.table`."""

import pytest
from bs4 import BeautifulSoup

CONFIG = """local users = {}
for i = 1, 500 do
  users[i] = {id = i, a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, tags = {i}}
end
return {users = users, ports = {80, 443, 8080}, log = {file = {rotate = {days = 7}}}}"""
MARKUP = "<img src=x>&amp;$1$</table>"


def page(cells, code):
    out = cells.run(f"%diagrams off\nlocal lualens = require 'lualens'\n{code}")
    assert out.error is None
    [shown] = out.contents("execute_result") + out.displays
    return BeautifulSoup(shown["data"]["text/html"], "html.parser")


def rows(soup):
    def text(cell):
        return (cell.summary or cell).get_text()

    return [[text(cell) for cell in row.find_all(["th", "td"])] for row in soup.find_all("tr")]


def test_a_small_sibling_is_not_starved(cells):
    text = cells.run(CONFIG).result
    assert "ports = {80, 443, 8080}" in text
    assert "log = {file = {rotate = {days = 7}}}" in text
    assert "... 400 more" in text


def test_large_siblings_share_the_allowance(cells):
    text = cells.run(
        """local t = {}
        for k = 1, 15 do t["k" .. k] = {}; for i = 1, 200 do t["k" .. k][i] = k * 1000 + i end end
        return t"""
    ).result
    assert all(str(k * 1000 + 60) in text for k in range(1, 16))


def test_a_tree_opens_at_its_top_and_counts_what_it_leaves_out(cells):
    soup = page(cells, CONFIG)
    assert [one.summary.get_text()[:6] for one in soup.select("details[open]")] == ["{users"]
    users = soup.select("details details")[0]
    assert users.summary.get_text().endswith("500 entries")
    assert users.get_text().endswith("... 400 more")
    assert not soup.select("script, style")


def test_an_object_opens_to_its_fields_and_is_asked_once(cells):
    soup = page(
        cells,
        """asked = 0
        local Point = {__tostring = function(p) asked = asked + 1; return "P" .. p.x end}
        local p = setmetatable({x = 1, inner = setmetatable({x = 2}, Point)}, Point)
        return {{p = p}, {p = p}}""",
    )
    assert [one.get_text() for one in soup.select("td > details > summary")] == ["P1", "P1"]
    assert "inner = {x = 2}" in soup.get_text()
    assert cells.run("asked").result == "1"


@pytest.mark.parametrize(
    ("code", "shown"),
    [("'10'", '"10"'), ("return 10, '10'", '10\t"10"'), ("''", '""'), ("'nil'", '"nil"')],
)
def test_a_string_does_not_pass_for_another_type(cells, code, shown):
    assert page(cells, f"do end {code}").get_text().split() == shown.split()
    assert cells.run(code).result == shown.replace('"', "")


@pytest.mark.parametrize("code", ["10", "'ten'", "{}", "print"])
def test_a_plain_value_is_only_text(cells, code):
    [result] = cells.run(code).contents("execute_result")
    assert list(result["data"]) == ["text/plain"]


def test_records_and_grids_are_tables(cells):
    records = page(cells, "return {{a = 10, b = '10'}, {b = {1}, a = false, ['c d'] = 1.0}}")
    assert rows(records) == [
        ["", "a", "b", "c d"],
        ["1", "10", '"10"', ""],
        ["2", "false", "{1}", "1.0"],
    ]
    grid = page(cells, "return {{1, nil, 3}, {4, 5, 6}}")
    assert rows(grid) == [["", "1", "2", "3"], ["1", "1", "", "3"], ["2", "4", "5", "6"]]


@pytest.mark.parametrize(
    "value", ["{{a = 1}}", "{{a = 1}, {b = 1}}", "{{1}, {2}, n = 2}", "{{1}, 2}", "{{}, {}}"]
)
def test_other_shapes_are_trees(cells, value):
    soup = page(cells, f"return {value}")
    assert soup.details and not soup.table


def test_a_table_says_what_it_leaves_out(cells):
    soup = page(
        cells,
        "local g = {}; for i = 1, 150 do g[i] = {('x'):rep(40):byte(1, -1)} end; return g",
    )
    assert (len(rows(soup)), len(rows(soup)[0])) == (101, 31)
    assert soup.get_text().endswith("The first 100 of 150 rows. Only the first 30 columns.")


def test_asking_for_a_table(cells):
    code = """require("lualens").table({ada = {age = 36, job = "x"}, bob = {age = 7}, n = 2, z = 0},
        {columns = {"job", "age"}, limit = 3})"""
    [display] = cells.run(code).displays
    assert display["data"]["text/plain"].splitlines() == [
        "     job  age  (value)",
        'ada  "x"   36',
        "bob         7",
        "  n                  2",
        "The first 3 of 4 rows.",
    ]
    assert page(cells, "lualens.table{}").get_text() == "0 rows."


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "table expected, got no value"),
        ("{}, {'name'}", "columns = "),
        ("{}, {limit = 0/0}", "limit must be"),
        ("{('x'):rep(40000):byte(1, -1)}, {limit = math.huge}", "30,000 cells"),
    ],
)
def test_a_bad_request_for_a_table(cells, arguments, complaint):
    assert complaint in cells.run(f"require('lualens').table({arguments})").error.value


@pytest.mark.parametrize(
    "code",
    [
        "return {[s] = s}",
        "return {{[s] = s}, {[s] = {s}}}",
        "lualens.table{[s] = {s}}",
        "return setmetatable({1}, {__name = s})",
        "return setmetatable({1}, {__tostring = function() return s end})",
    ],
)
def test_text_stays_text(cells, code):
    soup = page(cells, f"local s = '{MARKUP}'\n{code}")
    assert MARKUP in soup.get_text()
    assert not soup.img
