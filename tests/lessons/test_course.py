"""The lessons: their stored outputs are current, real Lua agrees, and predictions are folded."""

import contextlib
import functools
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from real_lualens import prelude
from refresh import LANGUAGE_OF, LESSONS, digest, english_cells, executed, number_of, problems, tags

from lualens_kernel.cli.lessons import EDITIONS, lesson_files
from lualens_kernel.cli.notebooks import code_cells, is_picture, read_notebook
from lualens_kernel.recording import Recorder
from lualens_kernel.session import cell_parser
from lualens_kernel.views.picture import language_of
from oracle import run_real

each_lesson = pytest.mark.parametrize("path", LANGUAGE_OF, ids=lambda path: path.stem)
TRANSLATIONS = [path for path in LANGUAGE_OF if path not in LESSONS]
PREDICT = ("**Predict", "**Predice")
EXPORTED = {"01-tour": [Path("tour.svg")], "01-recorrido": [Path("recorrido.svg")]}
REFRESH = "run `python tests/lessons/refresh.py`"
LISTINGS = ("bytecode", "scopes")
TEXT_VIEWS = (*LISTINGS, "leaks")
NEXT_CELL = "<next cell>\n"


@functools.cache
def two_runs(path):
    """Run All, and Run All again without a restart; and the files that this left."""
    recorder = Recorder()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return executed(path, recorder), executed(path, recorder), list(Path().iterdir())


def printed(cell):
    text = "".join(output.text for output in cell.outputs if output.output_type == "stream")
    return "" if "%export" in cell.source else text  # The file's size depends on the fonts.


def without_places(text):
    return re.sub(r"(In\[\d+\]|test):\d+:", "?:", text)


def portable(output):
    """All of an output that does not depend on the machine's fonts."""
    if not is_picture(output):
        return output
    html = output.data["text/html"]
    is_laid_out = output.metadata.lualens.view not in ("trace", *LISTINGS)
    return output.data["text/plain"], output.metadata.dot_digest, is_laid_out or html


def as_plain_lua(cell):
    """A cell as part of a file. Magics that only draw are left out."""
    lua = []
    for piece in cell_parser.split(cell.source):
        if isinstance(piece, cell_parser.Code):
            lua.append(piece.text)
        elif piece.takes_cell and piece.name in LISTINGS and not piece.arguments:
            break  # compiled, and not run
        elif (piece.name, piece.arguments) == ("gc", "collect"):
            lua.append("collectgarbage()\n")
    *lines, last = "".join(lua).split("\n")
    shows_value = any(output.output_type == "execute_result" for output in cell.outputs)
    return "\n".join([*lines, f"local _ = {last}" if shows_value else last])


def printed_by_real_lua(cells, version="5.5", language="en"):
    """Each cell's output. The cells from one `%reset` to the next are run as one file."""
    files = []
    for cell in cells:
        if "needs-lualens" in tags(cell):
            cell = nbformat.v4.new_code_cell("%reset")
        if not files or re.search("^%reset$", cell.source, re.MULTILINE):
            files.append(prelude(language))
        files[-1] += f"{as_plain_lua(cell)}\n;io.write[[{NEXT_CELL}]]\n"
    outcomes = [run_real(source, version) for source in files]
    assert [outcome.error for outcome in outcomes if outcome.error] == []
    return "".join(outcome.output for outcome in outcomes).split(NEXT_CELL)[:-1]


@pytest.mark.parametrize("language", EDITIONS)
def test_there_are_thirteen_lessons_and_the_tour_links_to_each(language):
    lessons = lesson_files(language)
    assert [number_of(path) for path in lessons] == list(range(1, 14))
    text = [" ".join(cell.source for cell in read_notebook(path).cells) for path in lessons]
    links = [re.findall(r"\]\((.*?\.ipynb)\)", one) for one in text]
    names = [path.name for path in lessons]
    assert links == [names[1:], *([name] for name in names[2:]), []]


@pytest.mark.parametrize("path", TRANSLATIONS, ids=lambda path: path.stem)
def test_a_translation_has_followed_the_english(path):
    cells, originals = read_notebook(path).cells, english_cells(path)
    ours, theirs = (
        [(cell.id, cell.cell_type, tags(cell), cell.metadata.get("slideshow")) for cell in edition]
        for edition in (cells, originals.values())
    )
    assert ours == theirs
    behind = [
        cell.id
        for cell in cells
        if cell.metadata.get("translates") != digest(originals[cell.id].source.encode())
    ]
    assert not behind, f"translate these, then run `refresh.py --translated {number_of(path)}`"
    for cell in cells:
        assert cell.cell_type == "code" or cell.source != originals[cell.id].source, cell.id
    assert "por un modelo" in cells[0].source, "say that the translation is model-made"


@each_lesson
def test_every_picture_is_in_the_lessons_language(path):
    outputs = [one for cell in code_cells(read_notebook(path)) for one in cell.outputs]
    assert {language_of(one) for one in filter(is_picture, outputs)} == {LANGUAGE_OF[path]}


@each_lesson
def test_a_lesson_is_valid_small_and_readable_untrusted(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 300_000
    assert re.match(r"# .*\n\n\*\*.*\?\*\*(\n|$)", notebook.cells[0].source), "open with a question"
    pictures = [one for cell in code_cells(notebook) for one in cell.outputs if is_picture(one)]
    assert len(pictures) >= 2
    for picture in pictures:
        assert {"text/html", "text/plain"} <= set(picture.data)
        assert "image/svg+xml" not in picture.data
        assert "image/png" in picture.data or picture.metadata.lualens.view in TEXT_VIEWS


@each_lesson
def test_stored_outputs_are_current(path):
    stored, (fresh, _, _) = read_notebook(path), two_runs(path)
    for old, new in zip(code_cells(stored), code_cells(fresh), strict=True):
        assert old.execution_count == new.execution_count, REFRESH
        if "%export" in old.source:
            old.outputs[-1] = new.outputs[-1]
        assert list(map(portable, old.outputs)) == list(map(portable, new.outputs)), REFRESH


@each_lesson
def test_run_all_passes_twice_and_leaves_only_the_tours_export(path):
    first, second, files = two_runs(path)
    assert [*problems(first), *problems(second)] == []
    assert files == EXPORTED.get(path.stem, [])
    for before, after in zip(code_cells(first), code_cells(second), strict=True):
        assert without_places(printed(before)) == without_places(printed(after))
        assert len(before.outputs) == len(after.outputs)


@each_lesson
def test_real_lua_prints_the_same(path):
    cells = code_cells(two_runs(path)[0])
    outputs = printed_by_real_lua(cells, language=LANGUAGE_OF[path])
    for cell, real in zip(cells, outputs, strict=True):
        if "needs-lualens" not in tags(cell):
            assert without_places(printed(cell)) == without_places(real), cell.source


@each_lesson
def test_each_prediction_is_folded_with_its_answer(path):
    notebook = read_notebook(path)
    assert len({cell.id for cell in notebook.cells}) == len(notebook.cells)
    for question, cell in pairwise(notebook.cells):
        asks = any(word in question.source for word in PREDICT)
        if asks and question.id not in ("title", "first-cell-intro"):
            assert "predict" in tags(cell), cell.id
        if "predict" in tags(question) and cell.cell_type == "markdown":
            assert "answer" in tags(cell) or cell.source.startswith(("#", *PREDICT)), cell.id
        if {"answer", "solution"} & set(tags(cell)):
            assert re.fullmatch(r"<details>\n<summary>.*</details>", cell.source, re.DOTALL)
    for old, new in zip(notebook.cells, two_runs(path)[0].cells, strict=True):
        assert old.metadata == new.metadata, REFRESH


@pytest.mark.parametrize(
    ("lesson", "cell_id", "version", "expected"),
    [
        (1, "versions", "5.4", "0.3\n3\n"),
        (3, "equality", "5.3", "true\ttrue\n"),
        (3, "equality", "5.4", "false\ttrue\n"),
        (6, "assign-to-index", "5.4", "1 2 3 4 "),
        (8, "read-only", "5.4", "compiles\n" * 3),
        (8, "hidden-slots", "5.4", "hidden slots\t4\nresults of pairs\t3\n"),
        (10, "close-arguments", "5.4", "arguments on a normal exit:\t2\n"),
        (12, "holes", "5.4", "5\t5\n1\ta\n2\tb\n"),
    ],
)
def test_what_the_text_says_of_older_versions(lesson, cell_id, version, expected):
    (cell,) = (one for one in read_notebook(LESSONS[lesson - 1]).cells if one.id == cell_id)
    assert printed_by_real_lua([cell], version)[0].endswith(expected)


def test_real_lua_counts_the_leaks_that_the_hunt_reports():
    cells = {cell.id: cell for cell in code_cells(read_notebook(LESSONS[12]))}
    program = "function weigh() collectgarbage() return collectgarbage('count') end"
    program += cells["viewer"].source.removeprefix("%reset")
    reported = []
    for name in "hunt", "handler-mended", "closure-mended":
        program += "\n" + cells[name].source.replace("%%leaks", "before = weigh()")
        program += " print(weigh() - before)"
        reported.append(float(cells[name].outputs[-1].data["text/plain"].split()[1]))
    counted = list(map(float, run_real(program).output.split()))
    assert counted == pytest.approx(reported, abs=8)  # KB; its table of short strings grows too


def test_the_tours_breakpoint_takes_the_commands_that_it_names(cells):
    (cell,) = (one for one in read_notebook(LESSONS[0]).cells if one.id == "debugger")
    run = cells.run(cell.source.replace("false", "true"), inputs=("total * 100", "n", "c", "c"))
    assert run.error is None and "300\n" in run.stdout and run.stdout.endswith("7\n")
