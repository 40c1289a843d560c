"""`%%trace` as a user meets it: sentences, pictures, sizes, refusals and files."""

import io
import json
import re
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from traced_programs import PROGRAMS
from tracing import film_in, storyboard_images, traced

from lualens_kernel.export.formats import Options, render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.render.player.shapes import Box, Text
from lualens_kernel.views.trace import view

SMALL = "do\n  local n = 7\n  f = function() return n end\nend\nprint(f())"


def words(output):
    return output["data"]["text/plain"]


def size(output):
    return len(json.dumps(output))


def test_the_counter_in_words(cells):
    assert words(traced(cells, PROGRAMS["counter"])).splitlines()[3:11] == [
        "  Step 3, line 2: `counter` is called from line 11.",
        "  Step 4, line 3: New local `n` = `0`.",
        "  Step 5, line 4: Closure #5 is made and put in new local `inc`. "
        "It captures `n`: upvalue #4 opens, pointing at slot 2.",
        "  Step 6, line 8: Closure #6 is made and put in new local `get`. "
        "It captures `n`, which has open upvalue #4 already: it is reused.",
        "  Step 7, line 9: `counter` returns `closure #5`, `closure #6`. "
        "`n` is closed: its function returned, so `0` moves into upvalue #4.",
        "  Step 8, line 11: New local `inc` = `closure #5`. New local `get` = `closure #6`.",
        "  Step 9, line 4: `inc` is called from line 12.",
        "  Step 10, line 5: `n` goes from `0` to `1`, inside closed upvalue #4.",
    ]


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("for i = 1, 2 do x = i end", "A pass of the loop begins, with a new local `i` = `2`."),
        ("local i = 0\nwhile i < 2 do\ni = i + 1\nend", "line 4: `i` is now `2`."),
        ("local x = 1\nf = function() return x end\nx = 2", "`2`, and open upvalue #3 sees that"),
        ("local t = {1, 2, 3, 4, 5, 6, 7, 8}\nt[8] = 0", "`t[8]` is now `0`."),
        ("local t = {a = 1}\nt.a = nil", "`t.a` is now `nil`."),
        ("if x then\nx = 1\nelse\nx = 2\nend", "The test on line 2 leads to line 5."),
        ("while true do\nbreak\nend\nx = 1", "Line 3 jumps to line 5."),
        (SMALL, "line 5: `n` is closed: its block ended"),
        ("for i = 1, 2 do\nf = function() return i end\n\nend", "line 5: `i` is closed"),
        ("repeat\nlocal x = 1\nf = function() return x end\nuntil x\n\ny = 1", "line 5: `x` is c"),
        (PROGRAMS["class"], "The `__add` metamethod is called with"),
        (PROGRAMS["join"], "`debug.upvaluejoin`: `v` of `a` is now upvalue #6."),
        (PROGRAMS["environment"], "sandbox:1: `box.x` is now `2`."),
        (PROGRAMS["recursion"], "A tail call: `sum` is called with `9`"),
    ],
)
def test_sentences(cells, source, sentence):
    assert sentence in words(traced(cells, source))


@pytest.mark.parametrize("name", PROGRAMS)
def test_cards_stay_put_and_never_overlap(cells, name):
    output = traced(cells, PROGRAMS[name])
    assert size(output) < 160_000
    places = {}
    for drawing in film_in(output).drawings():
        cards = [one for one in drawing.shapes if isinstance(one, Box) and one.border]
        for a, b in combinations(cards, 2):
            assert a.x != b.x or a.y + a.height < b.y or b.y + b.height < a.y
        for text in (one for one in drawing.shapes if isinstance(one, Text)):
            assert 0 < text.x < drawing.width and 0 < text.y < drawing.height
            if text.style == "tail" and (
                id_ := re.fullmatch(r"(open|closed|table) (#\d+)", text.text)
            ):
                assert places.setdefault(id_[2], text[:2]) == text[:2]
    for image in storyboard_images(output):
        ElementTree.fromstring(image)


def test_the_output_is_the_same_every_time():
    assert traced(Recorder(), PROGRAMS["pipeline"]) == traced(Recorder(), PROGRAMS["pipeline"])


def test_a_failing_cell_has_its_error_and_its_trace(cells):
    ran = cells.run("%%trace" + PROGRAMS["uncaught"])
    assert ran.error.value.startswith("In[1]:5: attempt to index") and ran.stdout == "before\n"
    assert "line 5: An error is raised" in words(ran.pictures[0])
    assert cells.run("peek()").result == "inner"


def test_an_interrupted_cell_has_its_trace(cells):
    def interrupt(*_):
        raise KeyboardInterrupt

    cells.session.output.taps.append(interrupt)
    ran = cells.run("%%trace\nlocal x = 1\nprint(x)")
    assert "The cell has stopped" in words(ran.pictures[0])
    assert not cells.session.vm.followers and cells.session.output.taps == [interrupt]


def test_other_magics_stack_and_add_no_steps(cells):
    ran = cells.run(f"%%trace\n%%upvalues f\n{SMALL}")
    assert ran.views == ["upvalues", "trace"]
    assert "Printed: `7`.\n  Step 8: The cell has finished." in words(ran.pictures[1])


def test_the_storyboard_shows_what_is_asked_for(cells):
    film = film_in(traced(cells, PROGRAMS["loop"], "closed pictures=2"))
    assert [film.frames[panel.frame].kinds for panel in film.panels] == [["closed"], ["closed"]]
    film = film_in(traced(cells, PROGRAMS["counter"]))
    shown = {kind for panel in film.panels for kind in film.frames[panel.frame].kinds}
    assert shown >= {"opened", "reused", "closed", "written"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%trace clsoed\nx = 1", "does not know 'clsoed'"),
        ("%%trace steps=0\nx = 1", "from 10 to 1,000"),
        ("%%trace pictures=²\nx = 1", "from 1 to 24"),
        ("%%trace\n%%trace\nx = 1", "being traced already"),
        ("%%trace\n%reset\nx = 1", "put %reset above"),
        ("%%trace\n", "needs Lua code"),
        ("%%trace\nx = = 1", "unexpected symbol"),
    ],
)
def test_refusals(cells, cell, message):
    ran = cells.run(cell)
    assert message in ran.error.value and not ran.pictures
    assert cells.run("x").result == "nil"


def test_a_hundred_steps_are_small(cells):
    source = "t = {}\nfor i = 1, 25 do\nlocal x = i\nt[i] = function() return x end\nend"
    output = traced(cells, source)
    assert len(film_in(output).frames) > 100 and size(output) < 500_000


def test_a_long_run_is_folded_and_says_so(cells):
    output = traced(cells, "local s = 0\nfor i = 1, 20000 do\ns = s + i\nend\nprint(s)")
    assert "12 of 40,005 steps" in words(output) and "Printed: `200010000`" in words(output)
    assert "39,993 steps folded" in output["data"]["text/html"] and size(output) < 100_000


def test_a_heavy_film_is_cut_to_size(cells, monkeypatch):
    monkeypatch.setattr(view, "MAX_BYTES", 20_000)
    film = film_in(traced(cells, "t = {}\nfor i = 1, 100 do\nt[1] = i\nend"))
    assert len(json.dumps(film)) <= 20_000 and "of 204 steps" in film.summary


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("literal", "shown"),
    [
        ('"</script><u>x"', "</script><u>x"),
        ('"<!--<script>"', "<!--<script>"),
        ("[[&amp; '\"]]", "&amp; '"),
        ('"$x$ $$y$$ `z`"', "$x$ $$y$$ `z`"),
        (r'"\0\1\27\r\127"', r"\000\001\027\r\127"),
        (r'"\255\254\237\160\128"', r"\255\254\237\160\128"),
        (r'"\u{2028}\u{FFFF}é"', "é"),
        (r'"\\N\\l\\"', r"\\N\\l\\"),
        ('("<u>"):rep(350000)', "(1,050,000 bytes)"),
    ],
)
def test_hostile_strings_stay_text(cells, literal, shown):
    source = f"""local s = {literal} -- </script><u> \x01 $a$
        local t = {{[s] = function() return s end}}
        print(s)
        load("local x = 1\\nerror(...)", "=" .. s)(s)"""
    output = traced(cells, source)
    html = output["data"]["text/html"]
    page = Tags(html)
    assert page.tags.count("script") == 1 and "u" not in page.tags
    assert "$" not in html and "<!--" not in html and shown in page.text
    assert size(output) < 200_000 and html.encode()
    for image in (*storyboard_images(output), render_saved(output, "svg", Options(step=5))):
        assert not [one for one in ElementTree.fromstring(image).iter() if one.tag.endswith("}u")]
    assert Image.open(io.BytesIO(render_saved(output, "png", Options(step=5, scale=1)))).width > 500


def test_exports(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    count = len(film_in(traced(cells, SMALL)).frames)
    for command in ("t.html", "t.gif dark", "t.svg", "t.pdf step=3", "t.png frames scale=1"):
        assert cells.run(f"%export {command}").error is None
    assert Tags((tmp_path / "t.html").read_text(encoding="utf-8")).tags.count("script") == 1
    assert "upvalue #3 opens" in "".join(ElementTree.parse("t.svg").getroot().itertext())
    assert (tmp_path / "t.pdf").read_bytes().startswith(b"%PDF")
    frames = [Image.open(path) for path in sorted(tmp_path.glob("t-*.png"))]
    with Image.open("t.gif") as animation:
        assert animation.n_frames == len(frames) == count
        assert {frame.size for frame in frames} == {animation.size}
        assert max(animation.convert("RGB").getpixel((0, animation.height - 1))) < 60
    assert len({frame.tobytes() for frame in frames}) == count
    assert f"steps 1 to {count}" in cells.run("%export t.png step=99").error.value


def test_a_saved_trace_exports_without_its_kernel(cells):
    output = traced(cells, SMALL)
    saved = json.loads(json.dumps({"metadata": output["metadata"]}))
    assert output["data"]["text/html"] in render_saved(saved, "html").decode()


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        (
            "local t = {} for i = 1, 1 do end",
            "New local `t` = `table #3`. A pass of the loop begins,",
        ),
        (
            "local t = {5, 3, 8, 1, 9, 2, 7, 4}\nt[7], t[8] = t[8], t[7]",
            "`t[7]` is now `4`. `t[8]`",
        ),
        ("local t = {5, 3, 8, 1, 9, 2, 7, 4}\ntable.insert(t, 42)", "`t[9]` is now `42`."),
        ("local t = {('x'):rep(500):byte(1, -1)}\nt[400] = 1", "`t[400]` is now `1`."),
        ("local t = {('ab'):rep(250):byte(1, -1)}\ntable.remove(t, 1)", "(496 more changes.)"),
    ],
)
def test_every_change_is_told_or_counted(cells, source, sentence):
    assert sentence in words(traced(cells, source))


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("for _ in f, 1, 2 do end", "The `for` calls its iterator `f`."),
        ("xpcall(error, f, 'lost')", "The message handler, `f`, is called. Nothing"),
        ("debug.sethook(f, 'l')\ndebug.sethook()", "The debug hook, `f`, is called."),
    ],
)
def test_a_function_that_ignores_its_arguments_is_not_said_to_get_none(cells, source, sentence):
    assert sentence in words(traced(cells, f"local function f() end\n{source}"))


def test_a_declaration_that_runs_again_makes_no_new_local(cells):
    cells.run("local n = 1", cell_id="a")
    [output] = cells.run("%%trace\nlocal n = 2", cell_id="a").pictures
    assert "`n` is now `2`." in words(output)


def test_the_storyboard_has_the_words_of_every_step(cells):
    output = traced(cells, "for i = 1, 100 do\nprint(i)\nend")
    board = output["data"]["text/html"].partition("<script>")[0]
    for number in range(1, 101):
        assert f"Printed: `{number}`." in words(output)
        assert f"Printed: <code>{number}</code>." in board


def test_a_long_line_is_whole_in_the_files(cells):
    names = [f"name_{number}" for number in range(40)]
    output = traced(cells, f"local {', '.join(names)} = print('{' '.join(names[:20])}!')")
    for options in (Options(step=2), Options()):
        root = ElementTree.fromstring(render_saved(output, "svg", options))
        code = [one for one in root if one.text and "code" in one.get("class", "")]
        assert "".join(f"{name}," for name in names[:-1]) in "".join(
            one.text.replace(" ", "") for one in code
        )
        right = max(int(one.get("x")) + 7.2 * len(one.text.rstrip()) for one in code)
        assert right < int(root.get("width"))


def test_the_readmes_animation_is_of_its_first_example(cells):
    root = Path(__file__).parents[2]
    cell = (root / "README.md").read_text(encoding="utf-8").split("```")[1].removeprefix("lua\n")
    with Image.open(root / "docs" / "pictures" / "trace.gif") as animation:
        assert animation.n_frames == len(film_in(cells.run(cell).pictures[0]).frames)


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ("two(1, 2, 3)", "with `1`, `2`, `3`."),
        ("two(1)", "with `1`."),
        ("two(1, table.unpack{2, 3, 4})", "with `1`, `2`, `3`, `4`."),
        ("(function(...) local r = two(0, ...) end)(5, 6)", "with `0`, `5`, `6`."),
    ],
)
def test_a_call_is_told_with_the_arguments_that_it_is_given(cells, call, told):
    cells.run("function two(a, b) return a end")
    assert f"`two` is called from line 2 {told}" in traced(cells, call)["data"]["text/plain"]


def test_a_register_is_told_only_when_it_changes(cells):
    output = traced(cells, "for i = 4, 5 do end", "instructions")
    assert output["data"]["text/plain"].count("is now `4`") == 1
