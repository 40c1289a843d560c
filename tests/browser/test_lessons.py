"""A lesson in JupyterLab, untrusted as a learner gets it, and as a teacher's slides."""

from pathlib import Path

import nbformat
from nbconvert.exporters import get_exporter
from playwright.sync_api import expect

LESSON = Path(__file__).parents[2] / "notebooks" / "06-closures-in-loops.ipynb"
SCRIPTS = Path(__file__).parent / "node_modules"
OUTPUT, ANSWER = "1\t2\t3", "There are three upvalues called"


def test_a_prediction_is_folded_until_the_learner_runs_it_or_asks(lab, tmp_path):
    page = lab.open(LESSON)
    cover = nbformat.read(LESSON, as_version=4).metadata.lualens.cover
    first, second = page.locator(".jp-CodeCell").all()[:2]
    expect(first.locator(".jp-Placeholder-content")).to_have_text(cover)
    expect(page.get_by_text(OUTPUT, exact=True)).to_be_hidden()
    expect(page.get_by_text(ANSWER).last).to_be_hidden()
    expect(first.locator("img:visible")).to_have_count(0)
    page.screenshot(path=tmp_path / "folded.png")

    second.locator(".jp-Placeholder-content").click()  # reading, without running
    expect(second.get_by_text("4\t4\t4", exact=True)).to_be_visible()
    expect(second.locator("img").first).to_be_visible()

    first.locator(".cm-content").click()
    lab.command(page, "notebook:run-cell")
    expect(first.get_by_text(OUTPUT, exact=True)).to_be_visible()
    expect(first.get_by_text(cover)).to_be_hidden()
    answer = page.locator(".jp-MarkdownOutput details").first
    expect(answer.get_by_text(ANSWER)).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.get_by_text(ANSWER)).to_be_visible()
    page.screenshot(path=tmp_path / "opened.png")


def test_the_slides_ask_then_show_then_explain(browser, tmp_path):
    assert SCRIPTS.is_dir(), "run `npm install --prefix tests/browser --no-package-lock`"
    get_exporter("lua")  # nbconvert's command loads every exporter.
    exporter = get_exporter("slides")(
        reveal_url_prefix=(SCRIPTS / "reveal.js").as_uri(),
        require_js_url=(SCRIPTS / "requirejs" / "require.js").as_uri(),
        jquery_url=(SCRIPTS / "jquery" / "dist" / "jquery.js").as_uri(),
        mathjax_url="data:,",
        mermaid_js_url="data:,",
        reveal_transition="none",
    )
    path = tmp_path / "slides.html"
    path.write_text(exporter.from_filename(LESSON)[0], encoding="utf-8")
    with browser.new_context(viewport={"width": 1366, "height": 768}, offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        page.wait_for_selector(".reveal.ready")
        slide = page.locator("section.present > section.present")
        expect(slide).to_contain_text("6. Closures in loops")
        expect(slide).not_to_contain_text("Predict")

        page.keyboard.press("Space")
        output, answer = slide.get_by_text(OUTPUT, exact=True), slide.get_by_text(ANSWER)
        expect(slide.get_by_text("on_click").first).to_be_in_viewport()
        expect(output).to_be_hidden()
        page.keyboard.press("Space")
        expect(output).to_be_visible()
        expect(slide.locator("img").first).to_be_in_viewport(ratio=0.9)
        expect(answer).to_be_hidden()
        page.keyboard.press("Space")
        expect(answer).to_be_visible()
        expect(answer).to_be_in_viewport(ratio=0.9)
        page.screenshot(path=tmp_path / "answer.png")

        # Every slide is reached, and fits the screen or scrolls within it.
        seen = set()
        for _ in range(page.locator("section > section, .fragment").count()):
            page.keyboard.press("Space")
            box = slide.bounding_box()
            assert box["y"] >= 0 and box["y"] + box["height"] <= 768
            seen.add(page.url.split("#")[1])
        assert len(seen) >= page.locator("section > section").count() - 2
        expect(slide).to_contain_text("Next:")
