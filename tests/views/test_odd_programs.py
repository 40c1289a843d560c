"""Corners where a picture could easily say something that the machine does not hold."""

import base64
import io

import pytest
from PIL import Image

from lualens.observe import observer
from lualens_kernel.render.dot import to_dot
from lualens_kernel.render.engine import laid_out
from lualens_kernel.views.picture import Picture

COUNTER = "local n = 0; function bump() n = n + 1; return bump end"


def words(cells, code):
    outcome = cells.run(code)
    assert outcome.error is None
    return [picture["data"]["text/plain"] for picture in outcome.pictures]


def test_a_redeclared_local_has_left_the_stack_of_the_running_cell(cells):
    cells.run("local x, y = 1, 2")
    [text] = words(cells, 'local x = 3; require("lualens").draw("open")')
    assert "2: x = 3" in text and "1: y = 2" in text and "0: x" not in text


def test_the_library_keeps_its_own_names(cells):
    [text] = words(cells, "%%open\nlocal s, o, r = string, io.stdout, require")
    assert "s = string" in text and "o = io.stdout" in text and "r = require" in text
    assert words(cells, "%why o")[0].startswith("Why io.stdout? it is reachable")


@pytest.mark.parametrize(("start", "count"), [("_G", "2 closures"), ("string", "1 closure")])
def test_upvalues_reached_from_a_table_of_the_library(cells, start, count):
    cells.run("function f() end function string.mine() end local function unseen() end")
    assert words(cells, f"%upvalues {start}")[0].startswith(f"Upvalues: {count},")


def test_why_on_a_cells_own_closure_and_environment(cells):
    cells.run("x = 1")
    closure, upvalue = words(cells, "%why #1\n%why #2")
    assert "main chunk #1 (unreachable)" in closure
    assert upvalue.startswith("Why _ENV #2? nothing keeps it alive")
    assert "root" not in closure + upvalue


def test_why_says_how_to_take_one_of_several_values(cells):
    assert "gives 2: parentheses" in cells.run("%why coroutine.running()").error.value


def test_an_environment_that_is_drawn_is_counted(cells):
    cells.run("function f() return print end function g() return print end")
    assert "2 closures, 1 upvalue: 0 open, 1 closed" in words(cells, "%upvalues env:")[0]


def test_unconnected_closures_read_from_the_top_down(cells):
    code = "".join(f"do local v; function f{n}() return v end end\n" for n in range(3))
    [output] = cells.run(f"%%upvalues\n{code}").pictures
    diagram = Picture.from_output(output).drawing
    with laid_out(to_dot(diagram)) as layout:
        lines = [line.split() for line in layout.render("plain").decode().splitlines()]
    heights = {line[1]: float(line[3]) for line in lines if line[0] == "node"}
    first, second, third = (heights[card.key] for card in diagram.cards if card.tone == "closure")
    assert first > second > third


def test_the_png_is_white_to_its_edges(cells):
    for output in cells.run(f"%%upvalues\n%%open\n%%gc\n{COUNTER}").pictures:
        image = Image.open(io.BytesIO(base64.b64decode(output["data"]["image/png"])))
        for corner in (0, 0), (image.width - 1, image.height - 1):
            assert image.convert("RGB").getpixel(corner) == (255, 255, 255)


def test_pictures_of_one_instant_share_a_snapshot(cells, monkeypatch):
    taken, take = [], observer.Census
    monkeypatch.setattr(observer, "Census", lambda *a, **k: taken.append(1) or take(*a, **k))
    assert len(words(cells, f"%%upvalues\n%%open\n%%gc\n{COUNTER}")) == 3
    assert len(taken) == 1


def test_a_snapshot_is_not_shared_once_the_machine_has_moved(cells):
    before, _, after = words(cells, f"%%upvalues\n%%why bump()\n%%open\n{COUNTER}")
    assert "n = 0" in before and "n = 1" in after
    assert "unreachable" not in words(cells, "%%open\n%%gc collect\ndo local t = {} end")[1]


def test_a_trace_invents_no_variables_for_an_empty_loop(cells):
    [text] = words(cells, "%%trace\nfor k, v in ipairs {7} do end")
    assert "New local" not in text


def test_a_trace_declares_a_local_before_it_is_captured(cells):
    [text] = words(cells, "%%trace\nlocal y = 1; local function h() return y end")
    assert "New local `y` = `1`. Closure #4 is made and put in new local `h`." in text


def test_a_trace_shows_a_wrapped_coroutines_error_where_it_is_raised_again(cells):
    [text] = words(cells, "%%trace\nlocal co = coroutine.wrap(function() error({}) end)\npcall(co)")
    assert "line 3: An error is raised" in text


@pytest.mark.parametrize("parameters", ["o", "...", ""])
def test_a_finalizer_that_draws_is_still_running(cells, parameters):
    finalizer = f'function({parameters}) require("lualens").draw("gc") end'
    [text] = words(cells, f"setmetatable({{}}, {{__gc = {finalizer}}}); collectgarbage()")
    assert "its __gc is running" in text and "resurrected" not in text


def test_a_trace_sees_debug_calls_whose_numbers_are_converted(cells):
    cells.run("local a, b = 1, 2; function f() return a end; function g() return b end")
    [text] = words(cells, "%%trace\ndebug.upvaluejoin(f, 1.0, g, 1)\ndebug.setupvalue(f, '1', 5)")
    assert "`debug.upvaluejoin`: `a` of `f`" in text and "`debug.setupvalue` sets `b`" in text


def test_a_zero_that_changes_its_sign_is_marked(cells):
    cells.run("local z = 0.0; function f() return z end")
    assert "z = -0.0 [was 0.0]" in words(cells, "%%upvalues\nz = -z")[0]
