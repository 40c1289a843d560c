"""The examples of docs/teaching.md: nbgrader with a right and a wrong submission, and a handout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
from nbgrader.api import Gradebook
from refresh import LESSONS

PAGE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
SUBMISSIONS = {"right": "return n + n", "wrong": "return 8"}


def block_with(text):
    return next(one for one in re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL) if text in one)


def graded_cell(name, source, **fields):
    plain = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
    metadata = {"nbgrader": {**plain, "grade_id": name, **fields}}
    return nbformat.v4.new_code_cell(source, metadata=metadata)


def test_a_right_submission_gets_the_points_and_a_wrong_one_gets_none(tmp_path):
    def nbgrader(*arguments):
        variables = {**os.environ, "JUPYTER_DATA_DIR": str(tmp_path / "data")}
        # nbgrader looks for alembic there, and this environment need not be the active one.
        variables["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        command = [sys.executable, "-m", "nbgrader", *arguments]
        subprocess.run(command, cwd=tmp_path, env=variables, check=True)

    def save(notebook, *folder):
        tmp_path.joinpath(*folder).mkdir(parents=True)
        nbformat.write(notebook, tmp_path.joinpath(*folder, "task.ipynb"))

    cells = [
        graded_cell("answer", block_with("BEGIN SOLUTION"), solution=True),
        graded_cell("test", block_with("BEGIN HIDDEN"), grade=True, locked=True, points=2),
    ]
    kernel = {"name": "lualens", "display_name": "Lua 5.5 (lualens)", "language": "lua"}
    save(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), "source", "week1")
    (tmp_path / "source/week1/week1.lua").write_text(block_with("function checks.double"))
    (tmp_path / "nbgrader_config.py").write_text(block_with("code_stub"))
    nbgrader("generate_assignment", "week1")

    for student, code in SUBMISSIONS.items():
        released = nbformat.read(tmp_path / "release/week1/task.ipynb", as_version=4)
        answer, test = released.cells
        assert "2 * n" not in answer.source and "0.5" not in test.source
        answer.source = answer.source.replace("-- YOUR CODE HERE", code)
        save(released, "submitted", student, "week1")
    nbgrader("autograde", "week1")

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as book:
        scores = {one: book.find_submission("week1", one).score for one in SUBMISSIONS}
    assert scores == {"right": 2, "wrong": 0}
    marked = nbformat.read(tmp_path / "autograded/wrong/week1/task.ipynb", as_version=4)
    assert marked.cells[1].outputs[0].evalue.startswith("Not yet: double(-1) gave 8.")


def test_the_handout_has_the_questions_and_none_of_the_answers():
    _, *arguments = block_with("TagRemove").replace("\\\n", "").split()
    command = [sys.executable, "-m", *arguments, "--stdout"]
    page = subprocess.check_output(command, cwd=LESSONS[0].parent, encoding="utf-8")
    assert "<strong>Predict" in page and "Close it early" in page
    assert "Only the place" not in page and "Those are the two moves" not in page
    assert "end\treturn\tbreak\terror" not in page
