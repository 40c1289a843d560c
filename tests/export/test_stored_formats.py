"""What users saved keeps opening. Each format version has a notebook here that is never rerun."""

from pathlib import Path

import nbformat
import pytest

from lualens_kernel.export.formats import render_saved
from lualens_kernel.views.picture import FORMAT_VERSION

VIEWS = ["upvalues", "open", "gc", "why", "bytecode", "scopes", "trace"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_view_is_drawn_again(version):
    path = Path(__file__).parent / f"format-{version}.ipynb"
    outputs = [one for cell in nbformat.read(path, as_version=4).cells for one in cell.outputs]
    assert [output.metadata.lualens.view for output in outputs] == VIEWS
    for view, output in zip(VIEWS, outputs, strict=True):
        assert (b"twice" if view == "scopes" else b"bump") in render_saved(output, "svg"), view
