"""Run the lessons again and store their outputs: `python tests/lessons/refresh.py [NUMBER...]`.

A picture's SVG and PNG depend on the machine's fonts, and its DOT does not. So each picture is
stored with a digest of its DOT, by which the tests tell on any machine that it is out of date.
"""

import contextlib
import hashlib
import sys
import tempfile
from pathlib import Path

import nbformat

from lualens_kernel.cli.notebooks import is_picture, read_notebook, run_cells
from lualens_kernel.export.formats import render_saved
from lualens_kernel.integrations.kernels import dialect_of
from lualens_kernel.recording import Recorder

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def executed(path, recorder=None):
    """The lesson with new outputs, made in the current folder."""
    notebook = read_notebook(path)
    for cell in run_cells(notebook, recorder or Recorder(dialect_of(notebook))):
        for output in filter(is_picture, cell.outputs):
            digest = hashlib.sha256(render_saved(output, "dot")).hexdigest()
            output.metadata["dot_digest"] = digest[:16]
    return dressed(notebook)


def tags(cell):
    return cell.metadata.get("tags", [])


def slide_type(cell):
    if cell.cell_type == "code":
        return "-"
    if {"answer", "solution"} & set(tags(cell)):
        return "fragment"
    return "slide" if cell.source.startswith("#") else "subslide"


def dressed(notebook):
    """Add what follows from the tags and headings: folded predictions, and slides."""
    for cell in notebook.cells:
        cell.metadata["slideshow"] = {"slide_type": slide_type(cell)}
        if "predict" in tags(cell):
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
            # JupyterLab shows the first line of a folded output, which would give it away.
            cover = {"text/plain": notebook.metadata.lualens.cover}
            cell.outputs.insert(0, nbformat.v4.new_output("display_data", cover))
    return notebook


def problems(notebook):
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error" or output.get("name") == "stderr":
                yield f"In[{cell.execution_count}]: {output.get('evalue') or output.text}"


def main(numbers):
    status = 0
    for path in LESSONS:
        if numbers and int(path.name[:2]) not in map(int, numbers):
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            notebook = executed(path)
        nbformat.write(notebook, path)
        print(f"{path.name}: {path.stat().st_size // 1000} KB")
        for problem in problems(notebook):
            print(f"  {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
