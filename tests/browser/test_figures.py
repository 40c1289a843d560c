"""Still pictures in a real JupyterLab: the theme, lighting up, zooming and dragging."""

import io
from pathlib import Path

import nbformat
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from lualens_kernel.cli.notebooks import run_cells
from lualens_kernel.recording import Recorder
from lualens_kernel.render.theme import DARK, LIGHT

BANK = (Path(__file__).parents[1] / "views" / "corpus" / "bank.lua").read_text(encoding="utf-8")
IMAGES = ".jp-OutputArea-output img"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    sources = [BANK, "alice.deposit(1)", "%%scopes\nlocal x"]
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, sources)),
        metadata={"kernelspec": {"name": "lualens", "display_name": "Lua 5.5 (lualens)"}},
    )
    list(run_cells(notebook, Recorder()))
    path = tmp_path_factory.mktemp("saved") / "bank.ipynb"
    nbformat.write(notebook, path)
    return path


def is_on_paper(element, palette):
    image = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    return max(image.getcolors(2**24))[1] == ImageColor.getrgb(palette.paper)


def test_untrusted_pictures_follow_the_theme_and_lines_open(lab, saved):
    page = lab.open(saved, dark=True)
    picture, behind_line = page.locator(IMAGES).first, page.locator(IMAGES).last
    picture.hover()
    assert is_on_paper(picture, DARK)
    expect(behind_line).to_be_hidden()
    page.locator(".jp-OutputArea-output summary").click()
    expect(behind_line).to_be_visible()
    assert "light-dark" not in page.locator(".lualens-page").inner_text()
    page.emulate_media(color_scheme="light")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "true")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    assert is_on_paper(picture, LIGHT)


def test_trusted_pictures_light_up_zoom_and_leave_keys_and_wheel_alone(lab, saved):
    page = lab.open(saved, trusted=True, dark=True)
    assert is_on_paper(page.locator(".lualens-page"), DARK)
    output = page.locator(".jp-OutputArea-output").filter(has=page.locator("img")).first
    output.locator("img").hover(force=True)
    svg = output.locator("svg")
    assert is_on_paper(svg, DARK)

    def lit_by(card, text):
        svg.locator(f"#{card} text", has_text=text).first.hover()
        ids = "all => all.map(one => one.id).sort()"
        return [svg.locator(kind).evaluate_all(ids) for kind in (".edge.lit", ".node:not(.dim)")]

    assert lit_by("o9", "name") == [["o9/0/o8/"], ["o8", "o9"]]
    assert lit_by("o9", "alice.report") == [["o9/0/o8/", "o9/1/o5/"], ["o5", "o8", "o9"]]
    assert lit_by("o5", "balance")[1] == ["o5", "o6", "o7", "o9"]
    assert lit_by("o6", "total") == [[], ["o3", "o6"]]

    before = svg.bounding_box()
    svg.locator("#o5").dblclick()
    zoomed = svg.bounding_box()
    assert zoomed["width"] == pytest.approx(2 * before["width"], abs=2)
    page.mouse.move(700, 500)
    page.mouse.down()
    page.mouse.move(600, 440, steps=4)
    page.mouse.up()
    dragged = svg.bounding_box()
    assert (zoomed["x"] - dragged["x"], zoomed["y"] - dragged["y"]) == pytest.approx(
        (100, 60), abs=3
    )

    top = output.bounding_box()["y"]
    page.mouse.wheel(0, -100)
    page.wait_for_function(
        "([one, y]) => one.getBoundingClientRect().y > y", arg=[output.element_handle(), top]
    )
    output.get_by_role("button", name="Normal size").click()
    assert svg.bounding_box()["width"] == pytest.approx(before["width"], abs=2)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".jp-Cell.jp-mod-active .cm-content")).to_have_text("alice.deposit(1)")
