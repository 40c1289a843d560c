"""Trees, tables, plots, logos and exports, through JupyterLab's own pages and menus."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from lualens_kernel.cli.export import main
from lualens_kernel.cli.notebooks import run_cells
from lualens_kernel.recording import Recorder

expect.set_options(timeout=60_000)

CELLS = [
    """local users = {}
for i = 1, 500 do users[i] = {name = "$user$ <i>" .. i, age = i % 70, admin = i == 2, tags = {"10", 10}} end
return {users = users, ports = {80, 443, 8080}, owner = setmetatable({id = 7}, {__tostring = function() return "Ada" end})}""",  # noqa: E501
    "users",
    "require('lualens').plot{a = {1, 4, 9}, b = {2, 3, 5}, title = 'Growth'}",
    "%%trace\nlocal n = 1\nlocal function f() return n end",
    "%upvalues",
]
WIDTHS = "all => Promise.all(all.map(image => image.decode().then(() => image.naturalWidth)))"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    kernel = {"name": "lualens", "display_name": "Lua 5.5 (lualens)", "language": "lua"}
    notebook = new_notebook(cells=list(map(new_code_cell, CELLS)), metadata={"kernelspec": kernel})
    list(run_cells(notebook, Recorder()))
    path = tmp_path_factory.mktemp("saved") / "saved.ipynb"
    nbformat.write(notebook, path)
    return path


@pytest.fixture(scope="module")
def page(lab, saved):
    return lab.open(saved)


def brightness(color):
    red, green, blue = (((int(one) / 255 + 0.055) / 1.055) ** 2.4 for one in color[4:-1].split(","))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


def test_an_untrusted_notebook_shows_trees_tables_and_plots(page, tmp_path):
    tree, table = page.locator(".lualens-value").all()
    field = tree.get_by_text('name = "$user$ <i>2"', exact=True)
    expect(field).to_be_hidden()
    tree.locator("summary", has_text="[2]").wait_for(state="attached")
    tree.locator("details details > summary").first.click()
    tree.locator("summary", has_text="[2]").click()
    expect(field).to_be_visible()
    tree.locator("details details > summary").first.click()
    tree.get_by_text("owner = Ada", exact=True).click()
    expect(tree.get_by_text("id = 7")).to_be_visible()
    expect(table.locator("tr").first.locator("th")).to_have_text(
        ["", "name", "age", "admin", "tags"]
    )
    assert page.locator("img[alt^='Plot: Growth']").evaluate_all(WIDTHS) == [720]

    colors = table.locator("span").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert len(set(colors)) == 4
    for color in set(colors):  # against JupyterLab's two papers
        assert brightness("rgb(255,255,255)") / brightness(color) > 4
        assert brightness(color) / brightness("rgb(17,17,17)") > 4
    page.screenshot(path=tmp_path / "results.png")


def export_through_the_menu(page, item, dialog=False):
    page.get_by_role("menuitem", name="File").click()
    page.get_by_text("Save and Export Notebook As").click()
    with page.expect_download() as download:
        page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()
        if dialog:
            expect(page.locator(".jp-Dialog input[type=checkbox]")).to_be_checked()
            page.locator(".jp-Dialog .jp-mod-accept").click()
    return download.value.path().read_text(encoding="utf-8")


def test_the_sanitized_export_has_the_pictures_and_none_of_our_tags(page, browser):
    html = export_through_the_menu(page, "HTML", dialog=True)
    exported = browser.new_page(offline=True)
    exported.set_content(html)
    widths = exported.locator(".jp-OutputArea img").evaluate_all(WIDTHS)
    assert len(widths) == 3 and min(widths) > 50
    text = "".join(exported.locator(".jp-OutputArea").all_inner_texts())
    assert "ports = {80, 443, 8080}" in text
    assert "<" not in text.replace("<i>", "")
    exported.close()


def test_the_menu_exports_a_script(page):
    assert "-- %%trace\nlocal n = 1" in export_through_the_menu(page, "Executable Script")


@pytest.mark.parametrize(("option", "name"), [("--out", "out/index.html"), ("--page", "page.html")])
def test_the_viewer_shows_our_pages_with_their_images(lab, page, saved, option, name):
    assert main([str(saved), option, str(lab.root / name.split("/")[0])]) == 0
    page.evaluate(
        "async path => { await jupyterapp.commands.execute('docmanager:open', {path}) }", name
    )
    images = page.frame_locator(".jp-HTMLViewer:visible iframe").locator("img")
    expect(images.nth(2)).to_be_attached()
    assert min(images.evaluate_all(WIDTHS)) > 50


def test_each_kernel_has_its_logo_in_the_launcher(lab, page, tmp_path):
    lab.command(page, "launcher:create")
    logos = page.locator(".jp-LauncherCard[data-category=Notebook][title*=lualens] img")
    expect(logos).to_have_count(2)
    assert logos.evaluate_all(WIDTHS) == [64, 64]
    page.screenshot(path=tmp_path / "launcher.png")
