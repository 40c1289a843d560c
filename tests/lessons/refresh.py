"""Run the lessons again and store their outputs: `python tests/lessons/refresh.py [NUMBER...]`.

A picture's SVG and PNG depend on the machine's fonts, and its DOT does not. So each picture is
stored with a digest of its DOT, by which the tests tell on any machine that it is out of date.
Likewise, a translated cell is stored with a digest of the English that it translates.
"""

import argparse
import contextlib
import hashlib
import sys
import tempfile

import nbformat

from lualens_kernel.cli.lessons import EDITIONS, lesson_files
from lualens_kernel.cli.notebooks import is_picture, read_notebook, run_cells
from lualens_kernel.export.formats import render_saved
from lualens_kernel.integrations.kernels import dialect_of
from lualens_kernel.recording import Recorder

LESSONS = lesson_files()
LANGUAGE_OF = {path: language for language in EDITIONS for path in lesson_files(language)}


def number_of(path):
    return int(path.name[:2])


def english_cells(path):
    """The cells of the English lesson with this lesson's number, by id."""
    return {cell.id: cell for cell in read_notebook(LESSONS[number_of(path) - 1]).cells}


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def executed(path, recorder=None):
    """The lesson with new outputs, made in the current folder."""
    notebook = read_notebook(path)
    for cell in run_cells(notebook, recorder or Recorder(dialect_of(notebook))):
        for output in filter(is_picture, cell.outputs):
            output.metadata["dot_digest"] = digest(render_saved(output, "dot"))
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


def mark_as_translated(notebook, originals):
    for cell in notebook.cells:
        if cell.id in originals:
            cell.metadata["translates"] = digest(originals[cell.id].source.encode())


def main():
    parser = argparse.ArgumentParser(description="Run the lessons again and store their outputs.")
    parser.add_argument("numbers", metavar="NUMBER", nargs="*", type=int, help="default: all")
    parser.add_argument("--language", choices=EDITIONS, help="default: every edition")
    parser.add_argument(
        "--translated", action="store_true", help="record that the text has followed the English"
    )
    options = parser.parse_args()
    status = 0
    for path, language in LANGUAGE_OF.items():
        if options.numbers and number_of(path) not in options.numbers:
            continue
        if options.language not in (None, language):
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            notebook = executed(path)
        if options.translated and language != "en":
            mark_as_translated(notebook, english_cells(path))
        nbformat.write(notebook, path)
        print(f"{path.name}: {path.stat().st_size // 1000} KB")
        for problem in problems(notebook):
            print(f"  {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
