"""`lualens export`, on notebooks and on scripts."""

import json
import re
from base64 import b64decode
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image
from pygraphviz import AGraph

from lualens_kernel.cli.export import main
from lualens_kernel.cli.notebooks import run_cells
from lualens_kernel.recording import Recorder

TOUR = Path(__file__).parents[2] / "notebooks" / "01-tour.ipynb"
COUNTER = "local count = 41\nlocal function bump() count = count + 1 end\nbump()\n"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, *sources, run=True, **metadata):
    cells = [(new_markdown_cell if one[0] == "#" else new_code_cell)(one) for one in sources]
    notebook = new_notebook(cells=cells, metadata=metadata)
    if run:
        list(run_cells(notebook, Recorder()))
    nbformat.write(notebook, name)
    return notebook


def export(source, *options):
    return main([str(source), "--out", "out", *options])


def names():
    return sorted(path.name for path in Path("out").glob("*"))


def only(pattern):
    (path,) = Path("out").glob(pattern)
    return path


def text_of(svg):
    return "".join(ElementTree.parse(svg).getroot().itertext())


def test_files_are_named_for_notebook_order_heading_and_view():
    save("My Talk.ipynb", f"%%open\n{COUNTER}", "## 2. Größe & `../more`", "%upvalues\n%gc")
    assert export("My Talk.ipynb") == 0
    pictures = [
        "my-talk-01-open.svg",
        "my-talk-02-größe-more-upvalues.svg",
        "my-talk-03-größe-more-gc.svg",
    ]
    assert names() == ["index.html", *pictures]
    assert "count = 42" in text_of(f"out/{pictures[0]}")
    index = Path("out/index.html").read_text(encoding="utf-8")
    assert list(map(unquote, re.findall('<a href="(.*?)"', index))) == pictures
    embedded = re.findall(r'<img src="data:image/svg\+xml;base64,(.*?)"', index)
    assert list(map(b64decode, embedded)) == [Path("out", name).read_bytes() for name in pictures]
    assert "Größe &amp; ../more, cell 3, gc view" in index


def test_each_format_opens_in_a_reader():
    save("a.ipynb", f"%%upvalues\n{COUNTER}")
    assert export("a.ipynb", *(f"--format={one}" for one in ("png", "PDF", "dot", "json"))) == 0
    assert Image.open(only("*.png")).convert("RGB").getpixel((2, 2)) == (255, 255, 255)
    assert only("*.pdf").read_bytes().startswith(b"%PDF")
    assert "bump" in AGraph(str(only("*.dot"))).to_string()
    assert json.loads(only("*.json").read_bytes())["upvalues"][0]["value"] == "42"


def test_dark_transparent_and_scale():
    save("a.ipynb", f"%%upvalues\n{COUNTER}")
    export("a.ipynb", "--format=png", "--scale=1", "--dark")
    dark = Image.open(only("*.png")).convert("RGBA")
    export("a.ipynb", "--format=png", "--scale=3", "--transparent")
    clear = Image.open(only("*.png")).convert("RGBA")
    assert max(dark.getpixel((2, 2))[:3]) < 60
    assert clear.getpixel((2, 2))[3] == 0
    assert clear.width == pytest.approx(3 * dark.width, rel=0.03)


def test_a_trace_as_frames_and_as_an_animation(capsys):
    save("a.ipynb", f"%%trace\n{COUNTER}", "%gc")
    assert export("a.ipynb", "--format=gif") == 0
    assert "cell 2: skipped, as the gc view has no .gif form" in capsys.readouterr().err
    assert export("a.ipynb", "--frames") == 0
    frames = [name for name in names() if re.fullmatch(r"a-01-trace-\d\d\.svg", name)]
    assert len(frames) == Image.open(only("*.gif")).n_frames > 3


def test_the_tour_gives_the_same_files_from_saved_outputs_and_by_running(capsys):
    def contents():
        return {name: Path("out", name).read_bytes() for name in names()}

    Path(TOUR.name).write_bytes(TOUR.read_bytes())  # Running it writes a file beside it.
    assert export(TOUR.name, "--format=dot") == 0
    saved = contents()
    assert export(TOUR.name, "--format=dot", "--execute") == 0
    assert contents() == saved
    assert len(saved) > 5
    assert re.search(r"\[#{20}\] (\d+)/\1 cells", capsys.readouterr().err)


def test_execute_uses_the_notebooks_folder_and_version_and_leaves_it_unchanged():
    Path("talk").mkdir()
    Path("talk/words.lua").write_text("return 'beside'")
    kernel = {"name": "lualens-5.4", "display_name": "Lua", "language": "lua"}
    cell = "%%open\nlocal v = require('words') .. _VERSION\nfunction f() return v end"
    save("talk/a.ipynb", cell, run=False, kernelspec=kernel)
    before = Path("talk/a.ipynb").read_bytes()
    assert export("talk/a.ipynb", "--execute") == 0
    assert "besideLua 5.4" in text_of(only("*.svg"))
    assert Path("talk/a.ipynb").read_bytes() == before


def test_a_failing_cell_is_reported_and_the_rest_is_still_written(capsys):
    notebook = save("a.ipynb", "error('broken')", f"%%open\n{COUNTER}", run=False)
    assert export("a.ipynb", "--execute") == 1
    assert "cell 1 failed: In[1]:1: broken" in capsys.readouterr().err
    assert names() == ["a-01-open.svg", "index.html"]
    notebook.cells[0].metadata.tags = ["raises-exception"]
    nbformat.write(notebook, "a.ipynb")
    assert export("a.ipynb", "--execute") == 0


def test_outputs_are_what_would_be_left_on_the_screen():
    notebook = save(
        "a.ipynb",
        'local lualens = require "lualens"\nlualens.html("old", "bar") lualens.html("new", "bar")',
        'print("gone") lualens.draw("gc") lualens.clear(true) print("a") print("b")',
    )
    first, second = (cell.outputs for cell in notebook.cells)
    assert [output.data["text/html"] for output in first] == ["new"]
    assert [output.text for output in second] == ["a\nb\n"]


def test_a_damaged_picture_costs_only_itself(capsys):
    notebook = save("a.ipynb", "%gc", "%open")
    notebook.cells[0].outputs[0].metadata.lualens.data = "AAAA"
    nbformat.write(notebook, "a.ipynb")
    assert export("a.ipynb") == 1
    assert "cell 1: this picture's saved data is damaged" in capsys.readouterr().err
    assert names() == ["a-02-open.svg", "index.html"]


def test_other_files_and_other_index_pages_are_left_alone():
    save("a.ipynb", "%gc")
    save("b.ipynb", "%gc")
    for name in ("a", "b", "a", "b"):
        export(f"{name}.ipynb")
    assert names() == ["a-01-gc.svg", "b-01-gc.svg", "b-index.html", "index.html"]
    for name in ("index.html", "a-02-gc.svg"):
        Path("out", name).write_text("mine")
    assert export("a.ipynb") == 0
    assert only("index.html").read_text() == only("a-02-gc.svg").read_text() == "mine"
    assert "a-01-gc.svg" in only("a-index.html").read_text()


def test_nothing_is_written_unless_everything_can_be(capsys):
    save("a.ipynb", "%gc", "%open")
    Path("out/a-02-open.svg").mkdir(parents=True)
    assert export("a.ipynb") == 1
    assert "a-02-open.svg: it is a folder" in capsys.readouterr().err
    assert names() == ["a-02-open.svg"]


def test_a_script_is_drawn_with_its_top_level_locals_alive(capsys):
    script = Path("Zoë's -- script.lua")
    source = f"\ufeff#!/usr/bin/env lua\n{COUNTER}print(count)\nrequire('lualens').draw('gc')\n"
    script.write_text(source, encoding="utf-8", newline="\r\n")
    assert export(script) == 0
    views = ["01-gc", "02-upvalues", "03-open", "04-gc"]
    assert names() == ["index.html", *(f"zoë-s-script-{view}.svg" for view in views)]
    assert "count = 42" in text_of(only("*-open.svg"))
    assert capsys.readouterr().out.startswith("42\n")


def test_a_script_that_fails_is_drawn_as_it_was_left(capsys):
    Path("a.lua").write_text(f"{COUNTER}error('late')")
    assert export("a.lua") == 1
    assert "a.lua:4: late" in capsys.readouterr().err
    assert "count = 42" in text_of(only("*-open.svg"))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "x", [], "neither a notebook (.ipynb) nor a Lua script (.lua)"),
        ("a.ipynb", None, [], "cannot read a.ipynb: No such file"),
        ("a.lua", None, [], "cannot read a.lua: No such file"),
        ("a.lua", "local = 1", [], "a.lua:1: <name> expected near '='"),
        ("a.lua", "", ["--scale=0"], "the scale must be from"),
        ("a.ipynb", '{"cells": [', [], "its JSON is damaged"),
        ("a.ipynb", "[]", [], "not a notebook of format 4"),
        ("a.ipynb", '{"nbformat": 4, "metadata": {}, "cells": [3]}', [], "`$.cells[0]`"),
        ("a.ipynb", '{"nbformat": 4, "metadata": {}, "cells": []}', [], "Add --execute"),
        ("a.ipynb", '{"nbformat": 4, "metadata": {}, "cells": []}', ["--execute"], "drew none"),
        (
            "a.ipynb",
            '{"nbformat": 4, "metadata": {"kernelspec": {"language": "python"}}, "cells": []}',
            ["--execute"],
            "written in python, not in Lua",
        ),
    ],
)
def test_bad_input_gets_its_cause(name, content, options, message, capsys):
    if content is not None:
        Path(name).write_text(content)
    assert export(name, *options) == 1
    assert message in capsys.readouterr().err
    assert names() == []


def test_an_output_folder_that_is_a_file_is_refused_before_anything_runs(capsys):
    Path("out").write_text("mine")
    Path("a.lua").write_text("io.open('ran', 'w')")
    assert export("a.lua") == 1
    assert "out: it is a file, not a folder" in capsys.readouterr().err
    assert not Path("ran").exists()
