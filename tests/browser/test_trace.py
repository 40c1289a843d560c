"""The trace's player and storyboard, in JupyterLab and in exported pages."""

from pathlib import Path

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from data_structures import STRUCTURES
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder

OUT_OF_VIEW = Path(__file__).with_name("player_fit.js").read_text(encoding="utf-8")
COUNTER = """%%trace
local function counter()
  local n = 0
  return function() n = n + 1; return n end
end
local inc = counter()
print(inc())"""
HOSTILE = """%%trace
local s = "</script><u onclick=1>$x$ and $$y$$\\0\\255"
local t = {[s] = function() return s end}
print(s)"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A notebook file with two traces, of which the first is there twice."""
    cells, recorder = [], Recorder()
    for source in (COUNTER, HOSTILE):
        [picture] = recorder.run(source).pictures
        output = nbformat.v4.new_output(
            "display_data", picture["data"], metadata=picture["metadata"]
        )
        cells.append(nbformat.v4.new_code_cell(source, outputs=[output]))
    cells.append(nbformat.v4.new_code_cell(COUNTER, outputs=cells[0].outputs))
    metadata = {"kernelspec": {"name": "lualens", "display_name": "Lua 5.5 (lualens)"}}
    path = tmp_path_factory.mktemp("trace") / "traces.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
    return path


@pytest.fixture
def offline(browser):
    """A page that may load nothing from any network, and must raise no error."""
    page = browser.new_page(offline=True)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.context.close()
    assert not errors


def at_step(player, number):
    expect(player.locator(".count")).to_contain_text(f"{number} of")
    assert player.locator("input").input_value() == str(number)


def drive(player):
    """Use every control of the counter's player."""
    at_step(player, 1)
    height = player.bounding_box()["height"]
    player.get_by_label("Next step").click()
    player.press("ArrowRight")
    at_step(player, 3)
    player.get_by_label("Kind of event").select_option("closed")
    player.get_by_label("Next event").click()
    expect(player.locator(".says")).to_contain_text("n is closed: its function returned")
    expect(player.locator(".ran")).to_contain_text("return function()")
    closed = player.locator("text", has_text="closed #4").bounding_box()
    player.get_by_label("Kind of event").select_option("opened")
    player.press("p")
    opened = player.locator("text", has_text="open #4").bounding_box()
    assert opened["y"] == pytest.approx(closed["y"], abs=1)
    expect(player.locator(".output")).to_have_text("")
    player.press("End")
    expect(player.locator(".output")).to_have_text("1")
    assert player.bounding_box()["height"] == height
    player.locator("input").fill("2")
    at_step(player, 2)
    player.press(" ")
    at_step(player, 4)
    player.get_by_text("Pause").click()
    expect(player.locator(".play")).to_have_text("Play")
    player.press("Home")
    at_step(player, 1)


def is_dark(player):
    return "dark" in player.get_attribute("class").split()


def check_hostile(player):
    player.press("End")
    expect(player.locator(".output")).to_contain_text("</script><u onclick=1>$x$ and $$y$$\\000")
    expect(player.locator("svg")).to_contain_text('s = "</script><u')
    assert player.page.locator("u, mjx-container").count() == 0


def change_theme(page, scheme):
    page.emulate_media(color_scheme=scheme)
    is_light = str(scheme == "light").lower()
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", is_light, timeout=30_000)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, timeout=60_000)


def test_trusted_players_work_each_by_itself(lab, saved):
    page = lab.open(saved, trusted=True)
    players = page.locator(".lualens-player")
    expect(players).to_have_count(3)
    players.nth(2).press("End")
    drive(players.first)
    expect(players.nth(2).locator(".says")).to_have_text("The cell has finished.")
    check_hostile(players.nth(1))
    assert not is_dark(players.first)
    change_theme(page, "dark")
    expect(page.locator(".lualens-player.dark")).to_have_count(3)
    expect(page.locator(".lualens-trace img").first).to_be_hidden()
    players.first.get_by_text("Storyboard").click()
    expect(page.locator(".lualens-trace img").first).to_be_visible()


def test_keys_belong_to_the_player_and_chords_to_the_notebook(lab):
    page = lab.open([COUNTER, "x = 1"])
    lab.run_all(page)
    player = page.locator(".lualens-player")
    page.evaluate(
        """() => {
            window.commands = [];
            jupyterapp.commands.commandExecuted.connect((_, { id }) => commands.push(id));
        }"""
    )

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def focus(control):
        control.click()
        if control is menu:
            press("Enter")  # chooses the first entry, and closes the list
        expect(player if control is picture else control).to_be_focused()
        page.evaluate("commands.length = 0")

    def has_run(command):
        page.wait_for_function("id => commands.includes(id)", arg=command, timeout=20_000)

    menu, picture = player.locator("select"), player.locator("svg")
    controls = [player.get_by_label("Next step"), player.locator("input"), menu, picture]
    for control in controls:
        focus(control)
        press("Home", "ArrowRight", "ArrowRight", "ArrowLeft")
        at_step(player, 2)
        press("n", "n", "p")
        at_step(player, 3)
        press(" ")
        expect(player.locator(".play")).to_have_text("Pause")
        press(" ", "x", "d", "d", "m", "r", "a", "b", "1", "Shift+M", "ArrowDown", "ArrowUp")
        expect(player.locator(".play")).to_have_text("Play")
        assert page.evaluate("commands") == []
        expect(page.locator(".jp-Cell")).to_have_count(2)
        expect(page.locator(".jp-CodeCell .lualens-player")).to_have_count(1)
        menu.select_option("")
        press("Control+s")
        has_run("docmanager:save")
        lab.command(page, "documentsearch:start")
        expect(page.get_by_placeholder("Find")).to_be_focused()
        focus(control)
        press("Escape")
        has_run("documentsearch:end")
    for control in controls:
        focus(control)
        prompt = page.locator(".jp-InputPrompt").first
        before = prompt.inner_text()
        press("Shift+Enter")
        expect(prompt).not_to_have_text(before)
        expect(prompt).not_to_contain_text("*")
        at_step(player, 1)
    press("d", "d")  # outside the player, keys are the notebook's again
    expect(page.locator(".jp-Cell")).to_have_count(1)


def test_untrusted_it_is_a_storyboard_until_it_is_run(lab, saved, tmp_path):
    notebook = nbformat.read(saved, as_version=4)
    notebook.metadata["title"] = "Someone else's"  # trust goes by content
    nbformat.write(notebook, tmp_path / "untrusted.ipynb")
    page = lab.open(tmp_path / "untrusted.ipynb")
    board = page.locator(".lualens-trace").first
    for scheme in ("light", "dark"):
        change_theme(page, scheme)
        expect(board).to_contain_text("n is closed: its function returned")
        assert page.locator(".lualens-player, .lualens-trace u, mjx-container").count() == 0
        assert "function (key" not in board.inner_text()
        widths = board.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)")
        assert len(widths) >= 3 and min(widths) > 300
    lab.run_all(page)
    expect(page.locator(".lualens-player.dark")).to_have_count(3, timeout=60_000)
    drive(page.locator(".lualens-player").first)


def test_the_player_fits_a_laptop_at_every_step(lab):
    page = lab.open([f"%reset\n%%trace{source}" for source in STRUCTURES.values()])
    page.set_viewport_size({"width": 1366, "height": 768})
    lab.run_all(page)
    players = page.locator(".lualens-player")
    expect(players).to_have_count(len(STRUCTURES), timeout=60_000)
    for name, player in zip(STRUCTURES, players.all(), strict=True):
        player.evaluate("player => player.scrollIntoView()")
        steps = player.evaluate(
            f"""player => Array.from({{ length: player.querySelector("input").max }}, () => {{
                const measured = ({OUT_OF_VIEW})(player);
                player.querySelectorAll("button")[1].click();
                return measured;
            }})"""
        )
        for number, step in enumerate(steps, 1):
            assert (step["hidden"], step["cut"]) == ([], 0), (name, number)
        assert len({(step["scale"], step["height"]) for step in steps}) == 1
        assert steps[0]["scale"] >= 0.7 and sum(step["named"] for step in steps) > len(steps) / 8


def test_a_picture_that_is_too_large_scrolls_to_what_the_sentence_names(offline, tmp_path):
    build = "local list\nfor i = 1, 14 do\nlist = {i, i, i, next = list}\nend"
    walk = "local at = list\nwhile at do\nat = at.next\nend"
    [output] = Recorder().run(f"%%trace\n{build}\n{walk}").pictures
    (tmp_path / "trace.html").write_bytes(render_saved(output, "html"))
    offline.set_viewport_size({"width": 900, "height": 600})
    offline.goto((tmp_path / "trace.html").as_uri())
    player, scrolled = offline.locator(".lualens-player"), set()
    for number in range(2, 60, 3):
        player.locator("input").fill(str(number))
        assert player.evaluate(OUT_OF_VIEW)["hidden"] == [], number
        scrolled.add(player.locator(".picture").evaluate("pane => pane.scrollTop"))
    assert len(scrolled) > 5


def test_the_exported_page_stands_alone_and_follows_the_theme(offline, saved, tmp_path):
    output = nbformat.read(saved, as_version=4).cells[0].outputs[0]
    (tmp_path / "trace.html").write_bytes(render_saved(output, "html"))
    offline.goto((tmp_path / "trace.html").as_uri())
    player = offline.locator(".lualens-player")
    drive(player)
    assert not is_dark(player)
    offline.emulate_media(color_scheme="dark")
    expect(offline.locator(".lualens-player.dark")).to_have_count(1)


def test_nbconvert_keeps_the_players(offline, saved):
    offline.set_content(HTMLExporter(template_name="basic").from_filename(str(saved))[0])
    players = offline.locator(".lualens-player")
    expect(players).to_have_count(3)
    drive(players.first)
    check_hostile(players.nth(1))


def test_the_script_may_run_before_its_output_is_in_the_document(offline, saved):
    html = nbformat.read(saved, as_version=4).cells[0].outputs[0].data["text/html"]
    offline.evaluate(
        """html => {
            const output = document.createElement("div");
            output.innerHTML = html;
            (0, eval)(output.querySelector("script").textContent);
            setTimeout(() => document.body.append(output), 50);
        }""",
        html,
    )
    at_step(offline.locator(".lualens-player"), 1)
