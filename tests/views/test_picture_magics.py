"""When pictures are drawn, and that drawing them changes nothing."""

import os
import subprocess
import sys

import pytest
from sample_programs import PROGRAMS, diagram_of, svg_of, svg_text, words_of

from lualens.dialect import LUA_54, LUA_55
from lualens.observe.observer import Observer
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.render import engine, forms
from lualens_kernel.session import pictures

SETTING = """
local open, list = 0, {}
local function make() local n = 0; return function() n = n + 1 end end
count = make()
function add(v) list[#list + 1] = v; return open end
plain = {}
"""


def test_auto_draws_when_an_object_with_a_finalizer_is_let_go(cells):
    cells.run("local x = setmetatable({}, {__gc = print})")
    assert "__gc will run" in words_of(cells.run("x = nil"))


def test_a_plain_cell_takes_no_snapshot(cells, monkeypatch):
    cells.run(SETTING + "weak = setmetatable({}, {__mode = 'v'})")
    cells.run("for i = 1, 1000 do plain[i] = {} end")
    monkeypatch.setattr(Observer, "observe", None)
    output = cells.run("print(1)")
    assert (output.stdout, output.stderr) == ("1\n", "")


def test_auto_leaves_out_what_the_cell_did_not_touch(cells):
    for name in "abcdef":
        cells.run(f"do local n = 0; function {name}() n = n + 1 end end")
    diagram = diagram_of(cells.run("c()"))
    assert [one.title for one in diagram.cards if one.tone == "closure"] == ["c"]
    assert "Not drawn: 5 closures" in diagram.notes[0].text


def test_auto_pauses_on_a_very_large_heap_and_says_so_once(cells, monkeypatch):
    monkeypatch.setattr(pictures, "LARGEST_AUTOMATIC_HEAP", 100)
    first = cells.run(SETTING + "for i = 1, 200 do plain[i] = {} end")
    second = cells.run("count()")
    assert "drawn only when asked" in first.stderr
    assert (first.views, second.views, second.stderr) == ([], [], "")


def test_diagrams_chooses_what_follows_every_cell_and_survives_reset(cells):
    assert cells.run("%diagrams").stdout == "%diagrams auto\n"
    cells.run("%diagrams gc open")
    cells.run("%reset")
    assert cells.run("x = 1").views == ["gc", "open"]
    assert cells.run("%open").views == ["open", "gc"]
    cells.run("%diagrams off")
    assert cells.run(SETTING).views == []


def test_a_cell_goes_on_afresh_after_reset(cells):
    cells.run(SETTING)
    assert cells.run("%reset\n" + SETTING).views == ["upvalues"]
    words = words_of(cells.run("%reset\n%%gc\nkept = {}; do local _ = {} end; collectgarbage()"))
    assert "[new]" in words and "Freed: table #4." in words


def test_cell_magics_stack_in_the_order_written_and_draw_after_an_error(cells):
    output = cells.run("%%gc\n%%upvalues f\n%%open\nlocal n; function f() return n end; error('x')")
    assert output.error is not None and output.views == ["gc", "upvalues", "open"]


def test_draw_marks_what_changed_since_the_last_one(cells):
    output = cells.run("""
        local draw, n = require("lualens").draw, 0
        local function inc() n = n + 1 end
        draw("upvalues"); inc(); draw("upvalues", inc)""")
    assert output.views == ["upvalues"] * 2 and "n = 1 [was 0]" in words_of(output)


def test_draw_works_in_a_coroutine_and_in_a_finalizer(cells):
    output = cells.run("""
        local draw = require("lualens").draw
        coroutine.wrap(function() draw("open"); draw("gc") end)()
        setmetatable({}, {__gc = function(o) draw("gc"); draw("why", o) end})
        collectgarbage()""")
    assert (output.error, output.views) == (None, ["open", "gc", "gc", "why"])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("%gc stop", "step, step N, phase, collect"),
        ("%gc step 0", "from 1 to"),
        ("%gc step many", "not many"),
        ("%%gc step x\nprint(1)", "not x"),
        ("%open now", "no arguments"),
        ("%diagrams stack", "upvalues, open, gc"),
        ("%why", "needs one value"),
        ("%why missing", "that is nil"),
        ("%why 1.5", "that is a number"),
        ("%why print", "a library function"),
        ("%why missing.field", "attempt to index a nil value"),
        ("%why #999", "no object #999"),
        ("%upvalues 1 +", "expression:1:"),
        ("require('lualens').draw('stack')", "bad argument #1 to 'draw'"),
    ],
)
def test_bad_requests_are_explained(cells, code, message):
    output = cells.run(code)
    assert message in output.error.value and (output.views, output.stdout) == ([], "")


def test_other_expressions_are_run(cells):
    cells.run("t = setmetatable({}, {__index = function() return string end})")
    assert diagram_of(cells.run("%why t.anything")).title == "Why string?"
    assert "metatable of t" in diagram_of(cells.run("%why getmetatable(t)")).title


PROBE = 'print(collectgarbage("count"), {}, collectgarbage("isrunning"))'
LOOKING = "%upvalues\n%open\n%gc\n%why _G\n%upvalues _G.package.loaded['_G']"


@pytest.mark.parametrize("name", PROGRAMS)
def test_drawing_after_every_cell_changes_no_output(name, monkeypatch):
    monkeypatch.setattr(forms, "bundle", lambda drawing, _: {"text/plain": forms.in_words(drawing)})

    def outputs(setting, between):
        cells = Recorder(LUA_54 if len(name) % 2 else LUA_55)
        cells.run(setting)
        sources = [part for cell in PROGRAMS[name] for part in (cell, between, PROBE)]
        return [(one.stdout, one.result, one.stderr) for one in map(cells.run, sources)]

    assert outputs("%diagrams off", "%diagrams off") == outputs("%diagrams auto", LOOKING)


def test_looking_runs_no_metamethod(cells):
    cells.run("""
        local mt = {}
        for _, name in ipairs{"index", "tostring", "len", "eq", "pairs", "name", "call"} do
          mt["__" .. name] = function() print("ran") end
        end
        t = setmetatable({x = {}}, mt); local held = t; function f() return held end""")
    output = cells.run("%upvalues\n%open\n%gc\n%why t.x")
    assert (output.stdout, len(output.views)) == ("", 4)


def test_a_second_run_gives_the_same_dot():
    def sources():
        for cells_of_program in PROGRAMS.values():
            cells = Recorder()
            for output in map(cells.run, cells_of_program):
                assert (output.error, "No diagram" in output.stderr) == (None, False)
                for picture in output.pictures:
                    assert float(svg_of(picture).get("width")) < 1400
                    yield render_saved(picture, "dot")

    assert list(sources()) == list(sources())


@pytest.mark.parametrize(
    ("literal", "shown"),
    [
        ('"<b>&amp;</b>"', "<b>&amp;</b>"),
        ('"</script>$x$"', "</script>$x$"),
        ("""[[a"'\\N\\]]""", """a\\"'\\\\N\\\\"""),
        (r"""'charset="x"'""", r"charset=\"x\""),
        (r'"\0\1\27\127\n"', r"\000\001\027\127\n"),
        (r'"\255\u{D800}"', r"\255\237\160\128"),
        (r'"\u{FFFE}é"', r"\239\191\190é"),
        ('"]]>--><!--"', "]]>--><!--"),
        ('("x"):rep(2^20)', "(1,048,576 bytes)"),
    ],
)
def test_any_string_is_shown_as_text(cells, capfd, literal, shown):
    output = cells.run(f"""%%upvalues
        %%open
        %%gc
        %%why t
        local s = {literal}
        t = {{[s] = {{}}, text = s}}
        f = load("local v = ... return function() return v end", "=" .. s)(t)
        function g() return s, {literal} end
        setmetatable({{}}, {{__gc = function() error(s, 0) end}}); collectgarbage()""")
    assert (output.error, output.stderr, len(output.pictures)) == (None, "", 4)
    for picture in output.pictures:
        forms = picture["data"]
        assert shown in svg_text(svg_of(picture)) and shown in forms["text/plain"]
        assert forms["text/html"].count("<") == 3 and "$" not in forms["text/html"]
        assert len(str(picture)) < 200_000
    assert capfd.readouterr().err == ""


def test_a_picture_that_cannot_be_laid_out_is_given_in_words(cells, monkeypatch):
    engine.has_fonts()
    monkeypatch.setattr(engine, "MAX_NODES", 0)
    output = cells.run(SETTING + "print('done')")
    assert output.error is None and output.stdout == "done\n" and "words only" in output.stderr
    assert [list(picture["data"]) for picture in output.pictures] == [["text/plain"]]


@pytest.mark.skipif(sys.platform != "linux", reason="only there do fonts come from Fontconfig")
def test_a_machine_without_fonts_is_told_so(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    program = (
        "from lualens_kernel.recording import Recorder; cells = Recorder();"
        "output = cells.run('%gc'); print(sorted(output.pictures[0]['data']), output.stderr);"
        "print(cells.run('%export a.png').error.value, cells.run('%export a.svg').stdout)"
    )
    environment = {**os.environ, "FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    said = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert "['text/html', 'text/plain']" in said and said.count("has no fonts") == 2
    assert sorted(path.name for path in tmp_path.glob("a.*")) == ["a.svg"]


@pytest.mark.parametrize(
    ("earlier", "asking"),
    [
        ("", "\n%upvalues"),
        ("", "require('lualens').draw()"),
        ("draw = require('lualens').draw", "draw()"),
    ],
)
def test_changes_are_marked_with_diagrams_off(cells, earlier, asking):
    cells.run(f"%diagrams off\ndo local n = 7; function bump() n = n + 1 end end {earlier}")
    assert "was 7" in cells.run(f"bump(); {asking}").pictures[0]["data"]["text/plain"]


def test_names_are_remembered_through_cells_that_cannot_draw(cells):
    for code in "%diagrams off", "local basket = {}", "basket = nil":
        cells.run(code)
    assert "was named basket" in cells.run("%gc").pictures[0]["data"]["text/plain"]
