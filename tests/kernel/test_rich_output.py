"""`require "lualens"`, and types that display themselves."""

import base64

import pytest


@pytest.fixture
def cells(cells):
    cells.run('%diagrams off\nlocal lualens = require "lualens"')
    return cells


@pytest.mark.parametrize(
    ("function", "mime"),
    [("html", "text/html"), ("markdown", "text/markdown"), ("latex", "text/latex")],
)
def test_text_forms(cells, function, mime):
    [display] = cells.run(f"lualens.{function}('<é>')").displays
    assert display["data"] == {mime: "<é>", "text/plain": "<é>"}


def test_png_bytes_arrive_unchanged(cells):
    [display] = cells.run(r"lualens.png('\x89PNG\r\n\x1a\n\0\255')").displays
    assert base64.b64decode(display["data"]["image/png"]) == b"\x89PNG\r\n\x1a\n\0\xff"


def test_svg_also_has_a_form_that_an_untrusted_notebook_shows(cells):
    [display] = cells.run("lualens.svg('<svg/>')").displays
    assert display["data"]["image/svg+xml"] == "<svg/>"
    assert base64.b64encode(b"<svg/>").decode() in display["data"]["text/html"]


def test_a_bundle_with_json(cells):
    [display] = cells.run("""lualens.display{["application/json"] = '{"a": [1]}'}""").displays
    assert display["data"]["application/json"] == {"a": [1]}


def test_any_other_value_is_displayed_as_a_result_would_be(cells):
    [display] = cells.run("lualens.display{1, x = 2}").displays
    [result] = cells.run("{1, x = 2}").contents("execute_result")
    assert display["data"] == result["data"]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("html()", "string expected, got no value"),
        ("html('x', {})", "bad argument #2 to 'html'"),
        ("png('picture.png')", "contents of a PNG file"),
        ("display{['text/html'] = {}}", "must be a string, not a table"),
        ("display{['application/json'] = '{'}", "not valid JSON"),
        ("display{['application/json'] = '1e999'}", "not valid JSON"),
        (r"display{['application/json'] = [[" '"\\ud800"]]}', "not valid JSON"),
        ("html(('x'):rep(3e7))", "over 20 MB"),
    ],
)
def test_bad_input_is_a_lua_error(cells, call, complaint):
    assert complaint in cells.run(f"select(2, pcall(function() lualens.{call} end))").result


def test_text_and_displays_keep_their_order(cells):
    out = cells.run("print(1) print(2) lualens.html('x') io.stderr:write(3) print(4) return 5")
    assert [content.get("text", kind) for kind, content in out.messages] == [
        *("1\n2\n", "display_data", "3", "4\n", "execute_result")
    ]


def test_a_named_display_is_updated_in_place(cells):
    out = cells.run("for i = 1, 5000 do lualens.html(i, 'bar') end")
    [display], [update] = out.displays, out.contents("update_display_data")
    assert display["transient"] == update["transient"]
    assert (update["data"]["text/html"], out.stderr) == ("5000", "")
    [again] = cells.run("lualens.html(1, 'bar')").displays
    assert again["transient"] != display["transient"]


def test_an_animation_never_runs_out_of_displays(cells):
    out = cells.run("for i = 1, 1000 do lualens.clear(true) lualens.html(i) end")
    assert out.messages[-2] == ("clear_output", {"wait": True})
    assert out.displays[-1]["data"]["text/html"] == "1000"


def test_a_type_displays_itself(cells):
    cells.run(
        """local Bold = {__display = function(b) return {["text/html"] = "<b>" .. b[1]} end}"""
    )
    [result] = cells.run("setmetatable({'x'}, Bold)").contents("execute_result")
    assert result["data"] == {"text/plain": '{"x"}', "text/html": "<b>x"}
    out = cells.run("setmetatable({}, Bold)")
    assert (out.result, out.error) == ("{}", None)
    assert "__display failed" in out.stderr


def test_a_character_split_between_writes_is_whole(cells):
    out = cells.run(r"io.write(('x'):rep(2^14 - 1), 'é', '\195') io.write('\169', '\255\195');")
    assert out.stdout.lstrip("x") == "éé\ufffd\ufffd"


def test_output_past_the_limit_is_counted_and_its_end_is_shown(cells):
    cells.run("%limits output 2K")
    out = cells.run("for i = 1, 1000 do print(i) end")
    lines = out.stdout.split()
    shown = len(lines) - 10
    assert lines == [str(i) for i in (*range(1, shown + 1), *range(991, 1001))]
    assert f"Held back: {1000 - shown} lines" in out.stderr
    assert cells.run("print('fresh')").stdout == "fresh\n"


def test_displays_past_the_limit_are_counted(cells):
    cells.run("%limits displays 3")
    out = cells.run("for i = 1, 10 do lualens.html(i) end")
    assert len(out.displays) == 3
    assert "Held back: 7 displays" in out.stderr


def test_the_frames_of_a_slow_animation_are_all_sent(cells):
    out = cells.run(
        """for i = 1, 3 do
          lualens.clear(true)
          local start = os.clock(); repeat until os.clock() - start > 0.1
          lualens.html(i)
        end"""
    )
    assert [display["data"]["text/html"] for display in out.displays] == ["1", "2", "3"]


@pytest.mark.parametrize("cell", ["%%open\nkept = 1", "%diagrams open\nkept = 1"])
@pytest.mark.parametrize("problem", [ValueError, MemoryError, KeyboardInterrupt])
def test_a_failed_layout_costs_only_that_picture(cells, monkeypatch, cell, problem):
    def fail(*arguments):
        raise problem

    with monkeypatch.context() as patch:
        patch.setattr("pygraphviz.graphviz.gvLayout", fail)
        out = cells.run(cell)
    assert out.error or out.stderr
    assert "Traceback" not in str(out.messages)
    out = cells.run("%%open\nkept")
    assert (out.result, out.views) == ("1", ["open"])
