"""Editing cells and modules in a real JupyterLab, which sends each cell's id."""

from playwright.sync_api import expect

DEFINITIONS = """local function tax(price) return price * {rate} end
local scores = {{}}
local RATE <const> = {rate}"""
USERS = """local function total(price) return price + tax(price) end
local function add(score) scores[#scores + 1] = score end
local function rate() return RATE end"""
MODULE = """%%writefile shapes.lua
local Box = {{}}
Box.__index = Box
function Box:size() return {size} end
return Box"""


def test_edits_reach_other_cells(lab, tmp_path):
    page = lab.open(
        [
            DEFINITIONS.format(rate=0.25),
            USERS,
            "add(5); print(total(100), #scores, rate())",
            MODULE.format(size=1),
            'local Box = require "shapes"',
            "local box = setmetatable({}, Box)",
            'print("size", box:size())',
            "",
        ]
    )
    cells = page.locator(".jp-CodeCell")

    def run(number, source=None):
        editor = cells.nth(number).locator(".cm-content")
        if source is None:
            editor.click()
        else:
            editor.fill(source)
        page.keyboard.press("Control+Enter")
        return expect(cells.nth(number).locator(".jp-OutputArea"))

    lab.run_all(page)
    expect(cells.nth(2)).to_contain_text("125.0 1 0.25", timeout=60_000)
    run(0, DEFINITIONS.format(rate=0.5))
    run(2).to_contain_text("150.0 1 0.5", timeout=60_000)

    run(3, MODULE.format(size=2))
    run(6).to_contain_text("shapes.lua has changed", timeout=60_000)
    run(4).to_contain_text("Reloaded ./shapes.lua", timeout=60_000)
    run(6).to_contain_text("size 2", timeout=60_000)

    run(7, "local function tax() return 0 end").to_contain_text(
        "total (In[2]) still uses the earlier 'tax'", timeout=60_000
    )
    page.screenshot(path=tmp_path / "note.png")
    run(1)
    run(2).to_contain_text("100 2 0.5", timeout=60_000)
