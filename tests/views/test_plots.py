"""`lualens.plot`, from its arguments to its files."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from lualens_kernel.export.formats import render_saved
from lualens_kernel.render.theme import LIGHT
from lualens_kernel.session.plot_arguments import read_plot


def facts(cells, arguments):
    return read_plot(cells.session.evaluate(arguments))


def series(cells, arguments):
    return [(one.kind, one.label, one.x, one.y) for one in facts(cells, arguments).series]


SQUARES = [("line", "", [1, 2, 3], [1, 4, 9])]
TWO = [("line", "a", [5, 6], [1, 2]), ("line", "b", [5, 6], [3, 4])]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("{1, 4, 9}", SQUARES),
        ("{1, 4, 9, title = 't'}", SQUARES),
        ("{1, 2, 3}, {1, 4, 9}, {}", SQUARES),
        ("{x = {1, 2, 3}, y = {1, 4, 9}}", SQUARES),
        ("{{1, 1}, {2, 4}, {3, 9}}", SQUARES),
        ("{{x = 1, y = 1}, {x = 2, y = 4}, {x = 3, y = 9}}", SQUARES),
        ("{{n = 1}, {n = 4}, {n = 9}}, {y = 'n'}", SQUARES),
        ("{5, 6}, {a = {1, 2}, b = {3, 4}}", TWO),
        ("{x = {5, 6}, a = {1, 2}, b = {3, 4}}", TWO),
        ("{a = {{5, 1}, {6, 2}}, b = {{5, 3}, {6, 4}}}", TWO),
        ("{{t = 5, a = 1, b = 3}, {t = 6, a = 2, b = 4}}, {x = 't', y = {'a', 'b'}}", TWO),
        ("{{y = {1, 2}, label = 'a'}, {y = {3, 4}, label = 'b'}, x = {5, 6}}", TWO),
        ("{[100] = 2, [0] = 0, [2.5] = 1}", [("line", "", [0, 2.5, 100], [0, 1, 2])]),
        ("{pears = 3, title = 2, kind = 'bars'}", [("bars", "", [0, 1], [3, 2])]),
        (
            "{1, nil, 3, 0/0, false, 6}",
            [("line", "", [1, None, 3, None, 6], [1, None, 3, None, 6])],
        ),
        ("{1, 2, 3, 4}, {[1] = 1, [4] = 2}", [("line", "", [1, None, 4], [1, None, 2])]),
        ("{1, 1/0, 0, kind = 'points', ylog = true}", [("points", "", [1], [1])]),
        ("{1, 3, 3, kind = 'histogram'}", [("histogram", "", [0.5, 1.5, 2.5, 3.5], [1, 0, 2])]),
        ("{0, 1, 4}, {kind = 'histogram', bins = 2}", [("histogram", "", [0, 2, 4], [2, 1])]),
        ("setmetatable({1, 4, 9}, {__index = error, __len = error, __pairs = error})", SQUARES),
    ],
)
def test_what_the_arguments_mean(cells, arguments, expected):
    assert series(cells, arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "give it y"),
        ("math.sin", "argument #1 must be a table, not a function"),
        ("{}", "no number that can be drawn"),
        ("{-1, ylog = true}", "on a logarithmic axis"),
        ("{1, '2'}", 'y[2] is the string "2", not a number'),
        ("{1, 2}, {1, 2, 3}", "x has 2 values, and y has 3"),
        ("{1}, {titel = 't'}", 'did you mean "title"?'),
        ("{1, xlable = 't'}", 'did you mean "xlabel"?'),
        ("{1, kind = 'pie'}", 'kind must be one of "line"'),
        ("{1, color = 'blurple'}", "is not a color"),
        ("{1, xmin = 2, xmax = 1}", "xmin must be less"),
        ("{1e308, -1e308}", "plot its logarithm"),
        ("{{a = 1}}", "name the fields"),
        ("{{a = 1}}, {y = 'b'}", 'no record has the field "b"'),
        ("{'a', 'a'}, {1, 2}", "two bars have the same x"),
        ("{x = {('az'):rep(3000):byte(1, -1)}, y = {('bc'):rep(3000):byte(1, -1)}}", "sort it"),
        ("{1, kind = 'histogram', bins = 0}", "bins must be"),
        ("{('x'):rep(2000):byte(1, -1)}, {kind = 'bars'}", "2,000 bars"),
    ],
)
def test_a_mistake_is_a_lua_error_that_names_it(cells, arguments, complaint):
    out = cells.run(f"print(pcall(require('lualens').plot{', ' * bool(arguments)}{arguments}))")
    assert out.stdout.startswith("false") and complaint in out.stdout


@pytest.mark.parametrize("kind", ["line", "points"])
def test_a_long_series_is_thinned_and_keeps_its_peaks_and_gaps(cells, kind):
    cells.run(
        """%diagrams off
        ys = {}; for i = 1, 200000 do ys[i] = math.sin(i / 9000) end
        ys[77777], ys[77779] = 50, -60
        for i = 100000, 110000 do ys[i] = 0/0 end"""
    )
    [thinned] = facts(cells, f"ys, {{kind = '{kind}'}}").series
    points = list(zip(thinned.x, thinned.y, strict=True))
    assert len(points) < 6000
    assert {(77777, 50), (77779, -60)} < set(points)
    assert (thinned.count, thinned.skipped) == (189999, 10001)
    assert points.count((None, None)) == (kind == "line")


def test_a_plot_is_a_picture_whose_text_stays_text(cells):
    text = "_$a$ <b>&\\\\frac 日本"
    out = cells.run(
        f"local s = '{text}'\n"
        "local ys = {[s] = {1, 2}, b = {2, 0/0}}\n"
        "require('lualens').plot({s, 'b\\0'}, ys, {title = s, ylabel = s})"
    )
    [picture], text = out.pictures, text.replace("\\\\", "\\")
    assert (out.views, out.stderr) == (["plot"], "")
    assert set(picture["data"]) == {"text/plain", "text/html", "image/png"}
    assert f"{text}: 2 bars: ({text}, 1), (b\\000, 2)." in picture["data"]["text/plain"]
    assert "<b>" not in picture["data"]["text/html"]
    svg = render_saved(picture, "svg")
    drawn = [one.text for one in ElementTree.fromstring(svg).iterfind(".//{*}text")]
    assert drawn.count(text) == 4
    assert "1 value is missing or has no place on these axes." in drawn
    assert render_saved(picture, "svg") == svg


def test_a_title_is_not_taken_for_a_colour(cells):
    title = 'a style="fill: #123456" b'
    [picture] = cells.run(f"require('lualens').plot{{1, 2, title = '{title}'}}").pictures
    svg = ElementTree.fromstring(render_saved(picture, "svg"))
    assert (title, LIGHT.ink) in [(one.text, one.get("fill")) for one in svg.iterfind(".//{*}text")]


def test_a_limit_beyond_the_data_does_not_turn_the_axis_round(cells):
    assert "no value lies within" in cells.run("require('lualens').plot{1, 2, xmin = 9}").stderr


def test_export(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = cells.run(
        """local plot = require("lualens").plot
        plot{{y = {1, 10, 100}}, {y = {2, 3, 3}, kind = "histogram"}, ylog = true}
        %export p.png dark scale=1
        %export p.pdf
        %export p.html
        %export p.json plot
        %export p.dot"""
    )
    assert "the plot view has no .dot form" in out.error.value
    with Image.open("p.png") as image:
        assert (image.size, image.getpixel((0, 0))[:3]) == ((720, 400), (0x1E, 0x24, 0x2C))
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "p.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "p.json").read_bytes())["series"][0]["y"] == [1, 10, 100]


def test_nothing_is_imported_before_it_is_used():
    program = """import sys
from lualens_kernel.recording import Recorder
cells = Recorder()
cells.run("1 + 1")
assert "lualens_kernel.session.value_tree" not in sys.modules
assert cells.run("require('lualens').table{{1}}\\n%gc").views == ["gc"]
assert not {"matplotlib", "numpy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)
