"""What users saved keeps opening. Each format version has a notebook here that is never rerun."""

import base64
import json
import zlib
from pathlib import Path

import nbformat
import pytest

from lualens_kernel.export.formats import formats_of, render_saved
from lualens_kernel.views.picture import FORMAT_VERSION, Picture

VIEWS = ["upvalues", "open", "gc", "why", "bytecode", "scopes", "trace"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_view_is_drawn_again(version):
    path = Path(__file__).parent / f"format-{version}.ipynb"
    outputs = [one for cell in nbformat.read(path, as_version=4).cells for one in cell.outputs]
    assert [output.metadata.lualens.view for output in outputs] == VIEWS
    for view, output in zip(VIEWS, outputs, strict=True):
        assert (b"twice" if view == "scopes" else b"bump") in render_saved(output, "svg"), view


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_view_has_all_its_forms(version):
    path = Path(__file__).parent / f"format-{version}.ipynb"
    for output in (one for cell in nbformat.read(path, as_version=4).cells for one in cell.outputs):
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
