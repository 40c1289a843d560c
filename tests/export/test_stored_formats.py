"""What users saved keeps opening. Each format version has a notebook here that is never rerun."""

import base64
import json
import zlib
from pathlib import Path

import nbformat
import pytest

from lualens_kernel.export.formats import formats_of, render_saved
from lualens_kernel.views.picture import FORMAT_VERSION, Picture
from lualens_kernel.views.registry import VIEWS

# By version and view: what its picture says.
FIRST_VIEWS = dict.fromkeys(["upvalues", "open", "gc", "why", "bytecode", "trace"], "bump")
FIRST_VIEWS["scopes"] = "twice"
STORED = {
    1: FIRST_VIEWS,
    2: FIRST_VIEWS
    | {
        "draw": "value = 41",
        "debug": "missing",
        "leaks": "from 0 to 200 entries",
        "heap": "history",
        "profile": "bump",
        "plot": "squares",
    },
}


def outputs_of(version):
    notebook = nbformat.read(Path(__file__).parent / f"format-{version}.ipynb", as_version=4)
    outputs = (one for cell in notebook.cells for one in cell.outputs)
    return [one for one in outputs if "lualens" in one.get("metadata", {})]


def test_the_present_format_has_every_view():
    assert STORED[FORMAT_VERSION].keys() == VIEWS.keys()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_view_is_drawn_again(version):
    outputs = outputs_of(version)
    assert {output.metadata.lualens.view for output in outputs} == STORED[version].keys()
    for output in outputs:
        saved = output.metadata.lualens
        assert saved.version == version
        for format_name in "svg", "txt":
            text = render_saved(output, format_name).decode()
            assert STORED[version][saved.view] in text, (saved.view, format_name)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_view_has_all_its_forms(version):
    for output in outputs_of(version):
        for format_name in formats_of(Picture.from_output(output)):
            assert len(render_saved(output, format_name)) > 50
        if version == 1:  # it has no facts to draw from, so it stays as it was
            assert render_saved(output, "txt").decode() == output.data["text/plain"] + "\n"
        if output.metadata.lualens.view == "upvalues":
            [upvalue] = json.loads(render_saved(output, "json"))["upvalues"]
            assert (upvalue["name"], upvalue["state"], upvalue["value"]) == ("count", "open", "41")


def test_facts_that_a_later_release_adds_are_passed_over(cells):
    [output] = cells.run("%%upvalues\nlocal n = 1; function f() return n end").pictures
    saved = output["metadata"]["lualens"]
    facts = json.loads(zlib.decompress(base64.b64decode(saved["data"])))
    facts["later"] = facts["seen"]["snapshot"]["later"] = [1]
    saved["data"] = base64.b64encode(zlib.compress(json.dumps(facts).encode())).decode()
    assert render_saved(output, "txt").decode() == output["data"]["text/plain"] + "\n"
