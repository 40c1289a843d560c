"""Every format is opened by a real reader, and every refusal names its cause."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from PIL import Image
from pygraphviz import AGraph

from lualens_kernel.errors import UsageError
from lualens_kernel.export.formats import Options, render_saved
from lualens_kernel.files import write_files

COUNTER = "local function make() local tally = 0\n return function() tally = tally + 1 end end\n"
COUNTER += "inc = make()"
CELLS = {
    "upvalues": f"%%upvalues\n{COUNTER}",
    "open": "%%open\nlocal tally; function f() return tally end",
    "gc": f"%%gc\n{COUNTER}",
    "why": "tally = {}\n%why tally",
    "bytecode": f"%%bytecode\n{COUNTER}",
    "scopes": f"%%scopes\n{COUNTER}",
    "trace": f"%%trace\n{COUNTER}",
}


@pytest.fixture
def export(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        output = cells.run(f"%export {arguments}")
        assert output.error is None and output.stdout.startswith("Wrote"), output.error
        return Path(cells.session.split_words(arguments)[0])

    return run


def program(name):
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not on PATH")
    return name


@pytest.mark.parametrize("view", CELLS)
def test_every_view_exports_in_every_format(cells, export, view):
    cells.run(CELLS[view])
    assert "tally" in "".join(ElementTree.parse(export("a.svg")).getroot().itertext())
    with Image.open(export("a.png")) as image:
        assert image.format == "PNG" and len(image.convert("L").getcolors()) > 20
    assert AGraph(filename=str(export("a.dot"))).number_of_nodes() >= 1
    assert "tally" in export("a.txt").read_text(encoding="utf-8")
    assert export("a.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")


@pytest.mark.parametrize("view", CELLS)
def test_a_pdf_is_vector_with_real_text(cells, export, view):
    cells.run(CELLS[view])
    path = export("a.pdf")
    assert b"/Subtype /Image" not in path.read_bytes()
    assert b"tally" in subprocess.check_output([program("pdftotext"), path, "-"])


def test_variants(cells, export):
    cells.run(COUNTER)

    def opened(arguments):
        with Image.open(export(arguments)) as image:
            return image.convert("RGBA")

    small, large = opened("a.png scale=1"), opened("a.png scale=3")
    assert large.width == pytest.approx(3 * small.width, rel=0.03)
    assert small.getpixel((1, 1)) == (255, 255, 255, 255)
    assert opened("a.png transparent").getpixel((1, 1))[3] == 0
    assert max(opened("a.png dark").getpixel((1, 1))[:3]) < 60


def test_a_view_is_drawn_afresh_and_the_last_picture_is_not(cells, export):
    cells.run(COUNTER)
    cells.run("%diagrams off\nfor i = 1, 77 do inc() end")
    assert "77" not in export("a.txt").read_text(encoding="utf-8")
    assert "77" in export("a.txt upvalues").read_text(encoding="utf-8")
    assert json.loads(export("a.json").read_bytes())["upvalues"][0]["value"] == "77"


def test_a_trace_is_an_animation_or_numbered_frames(cells, export):
    cells.run(CELLS["trace"])
    export("t.svg frames")
    frames = sorted(Path().glob("t-*.svg"))
    assert frames[1].read_bytes() == export("second.svg step=2").read_bytes()
    with Image.open(export("t.gif")) as image:
        assert image.n_frames == len(frames) > 3


def test_a_name_may_have_spaces_and_accents(cells, export):
    assert export('"mon schéma.SVG" gc').is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "needs a file name"),
        ("a.bmp gc", ".bmp is not a format"),
        ("plain gc", "has no extension"),
        ("missing/a.svg gc", "the folder missing does not exist"),
        ("folder.svg gc", "it is a folder"),
        ("a.svg", "nothing has been drawn yet"),
        ("a.svg trace", "no trace view has been drawn"),
        ("a.svg stack", "does not know 'stack'"),
        ("a.gif gc", "has no .gif form"),
        ("a.svg gc frames", "steps of a trace"),
        ("a.svg gc step=1", "is for a trace"),
        ("a.svg gc scale=2", "does not apply to a .svg"),
        ("a.png gc scale=big", "needs a number"),
        ("a.png gc scale=nan", "must be from"),
        ("a.png gc scale=1000", "must be from"),
        (f"{'n' * 300}.svg gc", "cannot write"),
    ],
)
def test_refusals_name_the_cause_and_leave_no_file(cells, export, arguments, message):
    Path("folder.svg").mkdir()
    assert message in cells.run(f"%export {arguments}").error.value
    assert os.listdir() == ["folder.svg"]


def test_a_failure_part_way_leaves_the_old_files_whole(tmp_path):
    old = tmp_path / "a.svg"
    old.write_bytes(b"old")

    def files():
        yield old, b"new"
        raise OSError(28, "No space left on device")

    with pytest.raises(UsageError, match="No space left"):
        write_files(files())
    assert list(tmp_path.iterdir()) == [old] and old.read_bytes() == b"old"


@pytest.mark.parametrize("view", CELLS)
def test_a_saved_output_gives_the_same_files_without_the_machine(cells, export, view):
    saved = json.loads(json.dumps(cells.run(CELLS[view]).pictures[0]))
    assert render_saved(saved, "dot", Options(dark=True)) == export("a.dot dark").read_bytes()
    assert render_saved(saved, "svg") == export("a.svg").read_bytes()


def test_a_saved_output_has_its_snapshot(cells):
    saved = cells.run(CELLS["upvalues"]).pictures[0]
    assert json.loads(render_saved(saved, "json"))["upvalues"][0]["name"] == "tally"
    assert len(json.dumps(saved["metadata"])) < 2000


@pytest.mark.parametrize(
    ("change", "message"), [({"data": "AAAA"}, "damaged"), ({"version": 99}, "newer lualens")]
)
def test_unreadable_saved_data_is_refused(cells, change, message):
    saved = cells.run("%gc").pictures[0]
    saved["metadata"]["lualens"] |= change
    with pytest.raises(UsageError, match=message):
        render_saved(saved, "svg")


@pytest.mark.parametrize(
    ("exporter", "sign"),
    [
        ("html", "data:image/svg+xml;base64,"),
        ("latex", "\\adjustimage"),
    ],
)
def test_nbconvert_keeps_the_pictures(cells, exporter, sign):
    import nbconvert

    pictures = cells.run(f"%%upvalues\n%%open\n%%gc\n{COUNTER}").pictures
    outputs = [nbformat.v4.new_output("display_data", **picture) for picture in pictures]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(COUNTER, outputs=outputs)])
    converter = nbconvert.get_exporter(exporter)()
    text, resources = converter.from_notebook_node(notebook)
    converter = nbconvert.get_exporter(exporter)()
    notebook.cells[0].outputs = []
    assert text.count(sign) - converter.from_notebook_node(notebook)[0].count(sign) == 3
    assert exporter != "latex" or sum(name.endswith(".png") for name in resources["outputs"]) == 3
