"""lualens in a real JupyterLab. Screenshots are left in each test's temporary folder."""

from pathlib import Path

import nbformat
from playwright.sync_api import expect

TOUR = Path(__file__).parents[2] / "notebooks" / "01-tour.ipynb"
PICTURES = ".jp-OutputArea-output img"

expect.set_options(timeout=60_000)


def widths_of_pictures(page):
    return page.locator(PICTURES).evaluate_all(
        "images => Promise.all(images.map(image => image.decode().then(() => image.naturalWidth)))"
    )


def test_the_tour_shows_its_pictures_when_opened_and_when_run(lab, tmp_path):
    cells = [cell for cell in nbformat.read(TOUR, as_version=4).cells if cell.cell_type == "code"]
    page = lab.open(TOUR)
    expect(page.locator(PICTURES).first).to_be_attached()
    page.screenshot(path=tmp_path / "opened.png")

    lab.command(page, "notebook:clear-all-cell-outputs")
    expect(page.locator(PICTURES)).to_have_count(0)
    lab.run_all(page)
    prompts = page.locator(".jp-CodeCell .jp-InputPrompt")
    expect(prompts.last).to_have_text(f"[{len(cells)}]:")  # Run All would stop at a failure.
    widths = widths_of_pictures(page)
    assert len(widths) >= 3
    assert min(widths) > 50
    for number, picture in enumerate(page.locator(f"{PICTURES}:visible").all()[:4]):
        picture.scroll_into_view_if_needed()
        page.screenshot(path=tmp_path / f"picture-{number}.png")


def test_typing_completion_input_and_interrupt(lab, tmp_path):
    page = lab.open([""])
    outputs = page.locator(".jp-OutputArea-output")
    page.locator(".jp-CodeCell .cm-content").click()
    page.keyboard.type("local name = io.")
    page.keyboard.press("Tab")
    choice = page.locator(".jp-Completer-item[data-value=read]")
    expect(choice).to_contain_text("function")
    page.screenshot(path=tmp_path / "completion.png")
    choice.click()
    expect(page.locator(".jp-CodeCell .cm-content")).to_have_text("local name = io.read")
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".jp-Tooltip")).to_contain_text("input box")
    page.keyboard.type("()")
    page.keyboard.press("Shift+Enter")
    page.locator(".jp-Stdin-input").fill("Ada")
    page.keyboard.press("Enter")
    lab.wait_until_idle(page)

    page.locator(".jp-CodeCell .cm-content").last.fill("while true do print(name:rep(20)) end")
    page.keyboard.press("Shift+Enter")
    expect(outputs.last).to_contain_text("held back")
    lab.command(page, "kernelmenu:interrupt")
    expect(outputs.last).to_contain_text("interrupted!")
    page.screenshot(path=tmp_path / "interrupted.png")
    assert "rate exceeded" not in lab.log.read_text()


def test_rich_output_and_errors(lab, tmp_path):
    page = lab.open(
        [
            """local lualens = require "lualens"
for i = 1, 5000 do lualens.clear(true); lualens.markdown("**frame " .. i .. "**") end""",
            'lualens.html("0", "n") for i = 1, 5000 do lualens.html("step " .. i, "n") end',
            "local total = 0\nfor i = 1, 3 do total += i end",
        ],
        dark=True,
    )
    lab.run_all(page)
    outputs = page.locator(".jp-OutputArea-output")
    expect(outputs).to_contain_text(["frame 5000", "step 5000", "total = total + i"])
    expect(outputs).to_have_count(3)
    page.screenshot(path=tmp_path / "rich.png")
    assert "rate exceeded" not in lab.log.read_text()
