"""Tab and Shift-Tab in a real JupyterLab, in a cell that has not run."""

from playwright.sync_api import expect

UNFINISHED = """local shapes = {radius = 2, rings = 3}
-- The area of a ring.
local function ring_area(outer, inner) return math.pi * (outer^2 - inner^2) end
if shapes then
  print(ring_area(shapes.r"""


def test_typing_in_an_unfinished_cell(lab, tmp_path):
    page = lab.open([UNFINISHED])
    editor = page.locator(".jp-CodeCell .cm-content")
    editor.click()
    page.keyboard.press("Control+End")
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer-match")).to_have_text(["radius", "rings"], timeout=60_000)
    page.screenshot(path=tmp_path / "completion.png")
    page.keyboard.press("Enter")
    expect(editor).to_contain_text("ring_area(shapes.radius")
    page.keyboard.press("Shift+Tab")
    tooltip = page.locator(".jp-Tooltip")
    expect(tooltip).to_contain_text("function ring_area(outer, inner)", timeout=60_000)
    expect(tooltip).to_contain_text("The area of a ring.")
    page.screenshot(path=tmp_path / "help.png")
