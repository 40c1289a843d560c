"""JupyterLab's own debugger panel, used with the mouse."""

import pytest
from playwright.sync_api import expect

MODULE = """local M = {}
function M.run(body)
  local co = coroutine.wrap(body)
  local result = co(10)
  return result
end
return M"""
CELL = """local function make(rate)
  return function(price)
    local items = {price, rate}
    local total = price * rate
    return total
  end
end
print("total", require("runner").run(make(3)))"""
LONG = {"timeout": 60_000}


@pytest.fixture
def page(lab):
    """The debugger is on, and the cell has stopped at its line 4."""
    (lab.root / "runner.lua").write_text(MODULE)
    page = lab.open([CELL, ""])
    page.set_viewport_size({"width": 1366, "height": 768})
    cell = page.locator(".jp-CodeCell").first
    gutter, button = (
        cell.locator(".cm-gutter.cm-breakpoint-gutter"),
        page.locator(".jp-DebuggerBugButton"),
    )
    for _ in range(20):  # the button appears a moment before it works
        if button.get_attribute("aria-pressed") == "true":
            break
        button.click()
        page.wait_for_timeout(2000)
    expect(gutter).to_be_visible(**LONG)
    box, line = gutter.bounding_box(), cell.locator(".cm-line").nth(3).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, line["y"] + line["height"] / 2)
    expect(page.locator(".jp-DebuggerBreakpoint-line")).to_have_text("4", **LONG)
    run_cell(page)
    expect_stop(page, "Cell [*]:4")
    return page


def run_cell(page):
    page.locator(".jp-Notebook .cm-content").first.click()
    page.keyboard.press("Control+Enter")


def expect_stop(page, place):
    expect(page.locator(".jp-DebuggerCallstackFrame").first).to_contain_text(place, **LONG)


def expect_output(page, text):
    expect(page.locator(".jp-Notebook .jp-OutputArea").first).to_contain_text(text, **LONG)


def test_a_stop_inside_a_coroutine_that_a_module_runs(lab, page):
    calls = page.locator(".jp-DebuggerCallstackFrame")
    variables = page.locator(".jp-DebuggerVariables-body").first
    scope = page.locator(".jp-DebuggerVariables-toolbar select")
    expect(calls.first).to_contain_text("coroutine")
    expect(calls.nth(2)).to_contain_text("M.run")
    scope.select_option("Upvalues")
    expect(variables).to_contain_text("3  (closed upvalue)", **LONG)
    scope.select_option("Locals")

    lab.command(page, "debugger:evaluate")
    page.locator(".jp-DebugConsole .jp-CodeConsole-promptCell .cm-content").fill("price = 14")
    page.keyboard.press("Shift+Enter")
    expect(variables).to_contain_text("14", **LONG)
    lab.command(page, "debugger:next")
    expect(variables).to_contain_text("42", **LONG)

    variables.get_by_text("items").hover()
    variables.locator(".jp-DebuggerVariables-renderVariable").first.click()
    expect(page.locator(".jp-DebuggerRichVariable img")).to_be_visible(**LONG)
    lab.command(page, "debugger:next")
    expect_stop(page, "runner.lua:5")
    lab.command(page, "debugger:continue")
    expect_output(page, "total 42")


def test_a_page_reload_an_edit_and_an_interrupt(lab, page):
    page.keyboard.press("Control+s")
    page.reload()
    expect_stop(page, ":4")
    lab.command(page, "debugger:continue")
    lab.wait_until_idle(page)

    page.locator(".jp-Notebook .cm-line").first.click()
    page.keyboard.press("Home")
    page.keyboard.insert_text("local added = 1\n")
    run_cell(page)
    expect_stop(page, "Cell [*]:5")
    lab.command(page, "notebook:interrupt-kernel")
    expect_output(page, "interrupted!")
    expect(page.locator(".jp-DebuggerCallstackFrame")).to_have_count(0, **LONG)
    expect(page.locator(".jp-DebuggerVariables-body").first).to_contain_text("added", **LONG)
