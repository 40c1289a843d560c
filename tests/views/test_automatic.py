"""`%diagrams auto` is quiet, and required modules stay closed."""

from pathlib import Path

import pytest
from sample_programs import diagram_of, words_of

from lualens.dialect import LUA_54
from lualens.observe.observer import Observer
from lualens_kernel.recording import Recorder

LIBRARIES = Path("/usr/share/lua/5.4")  # Debian's lua-penlight and lua-dkjson
SETTING = """
local open, list = 0, {1}
local function make() local n = 0; return function() n = n + 1 end end
count = make()
function add(v) list[#list + 1] = v; return open end
plain = {}
"""
MODULE = """
local M, calls, cache = {}, 0, setmetatable({}, {__mode = "k"})
function M.note(key) calls = calls + 1; cache[key] = calls end
function M.counter() local n = 0; return function() n = n + 1 end end
function M.weak() return setmetatable({}, {__mode = "v"}) end
return M
"""


def shown(output):
    """The view of each picture, in brackets if it is behind a line."""
    is_line = [one["data"]["text/html"].startswith("<details") for one in output.pictures]
    pairs = zip(output.views, is_line, strict=True)
    return " ".join(f"[{view}]" if line else view for view, line in pairs)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('print("hi")', ""),
        ("local unused = {}; plain.x = 1; function helper() print() end", ""),
        ("for i = 1, 20000 do local _ = {} end", ""),
        ("for i = 1, 10 do local _ = function() return i end end", ""),
        ("io.tmpfile():close()", ""),
        ("print(collectgarbage('count'))", ""),
        ("open = 0", ""),
        ("other = make()", "upvalues"),
        ("for i = 1, 3 do plain[i] = function() return i end end", "upvalues"),
        ("function reset() open = 0 end", "upvalues"),
        (
            "coroutine.wrap(function(v) function f() return v end coroutine.yield() end)()",
            "upvalues",
        ),
        ("weak = setmetatable({}, {__mode = 'k'})", "gc"),
        ("setmetatable(plain, {__gc = print}); other = make()", "gc"),
        ("function peek() return open end", "[upvalues]"),
        (
            "local C = {}; C.__index = C; function C.new() return setmetatable({}, C) end",
            "[upvalues]",
        ),
        ("count()", "[upvalues]"),
        ("add(1)", "[upvalues]"),
        ("open = 0.0", "[upvalues]"),
        ("list[1] = 1.0", "[upvalues]"),
        ("setmetatable(list, {})", "[upvalues]"),
        ("local open = 5", "[upvalues]"),
        ("other = make(); error('after a change')", "[upvalues]"),
        ("weak = setmetatable({}, {__mode = 'k'}); error()", "[gc]"),
        ("collectgarbage()", "[gc]"),
        ("%%open\ncount()", "open"),
    ],
)
def test_what_a_cell_earns(cells, code, expected):
    cells.run(SETTING)
    assert shown(cells.run(code)) == expected
    assert cells.run("print(1)").views == []


def test_a_line_is_one_line_in_every_form_and_opens_to_the_picture(cells):
    cells.run(SETTING)
    output = cells.run("count()")
    forms = output.pictures[0]["data"]
    assert set(forms) == {"text/plain", "text/html"} and "\n" not in forms["text/plain"]
    assert "</summary><div" in forms["text/html"] and "<img" in forms["text/html"]
    assert "was 0" in [row.mark for card in diagram_of(output).cards for row in card.rows]


def test_only_the_first_picture_says_how_to_get_more_or_fewer(cells):
    first, second = (cells.run(SETTING).pictures[0]["data"] for _ in range(2))
    for form in ("text/plain", "text/html"):
        assert "%diagrams off" in first[form] and "%diagrams" not in second[form]


def test_helpers_on_a_large_heap_take_no_snapshot(cells, monkeypatch):
    cells.run("t = {} for i = 1, 1000 do t[i] = {} end")
    monkeypatch.setattr(Observer, "observe", None)
    output = cells.run("local v1 = 1; local function f1() return v1 end")
    assert (output.views, output.stderr) == ([], "")
    monkeypatch.undo()
    assert shown(cells.run("local function set() v1 = 2 end")) == "upvalues"


@pytest.fixture
def module(cells, tmp_path, monkeypatch):
    (tmp_path / "notes.lua").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    return cells.run("local notes = require 'notes'")


def test_what_a_module_does_for_itself_is_no_news(cells, module):
    assert shown(module) == ""
    assert shown(cells.run("notes.note({}); w = notes.weak()")) == ""
    assert shown(cells.run("c = notes.counter()")) == "[upvalues]"


def test_a_module_is_one_card_unless_asked_for(cells, module):
    def titles(magic):
        return {card.title for card in diagram_of(cells.run(magic)).cards if card.title}

    assert titles("%upvalues") == {"notes"} and titles("%gc") == {"roots", "notes"}
    assert "Inside modules (notes): 3 closures" in words_of(cells.run("%upvalues"))
    for magic in ("%upvalues notes", "%upvalues modules:", "%gc modules:", "%gc modules: step"):
        assert {"notes.note", "calls"} <= titles(magic)


@pytest.mark.skipif(not (LIBRARIES / "pl").exists(), reason="needs lua-penlight and lua-dkjson")
def test_puzzles_that_use_real_libraries_get_no_open_picture():
    cells = Recorder(LUA_54)  # Penlight assigns to loop variables, which Lua 5.5 forbids
    cells.run(f"package.path = '{LIBRARIES}/?.lua'")
    sources = Path(__file__).with_name("puzzles.lua").read_text().split("---\n")
    outputs = list(map(cells.run, sources))
    assert [place for place, one in enumerate(outputs, 1) if one.error] == [12]
    assert len(outputs) == 14 and {shown(one) for one in outputs} <= {"", "[upvalues]", "[gc]"}
    assert shown(outputs[0]) == "" and not any(one.stderr for one in outputs)


@pytest.mark.parametrize(
    ("size", "code", "row"),
    [
        (5000, "t[4000] = 1.0", "[4000] = 1.0 [was 1]"),
        (5000, "setmetatable(t, {})", "metatable: table #"),
        (50_000, "setmetatable(t, {})", "metatable: table #"),
    ],
)
def test_a_change_to_a_large_captured_table_is_not_missed(cells, size, code, row):
    cells.run(f"local t = {{}}; for i = 1, {size} do t[i] = 1 end; function f() t = t end")
    assert cells.run(code + ";").views == ["upvalues"]
    [output] = cells.run(
        "%%upvalues\nsetmetatable(t, nil); t[4000] = 1\n%upvalues\n" + code
    ).pictures[1:]
    assert row in output["data"]["text/plain"]
