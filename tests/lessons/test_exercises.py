"""Each exercise refuses wrong answers with a hint that fits, and takes right ones.

`answers/lessonN.toml` has a table for each check, and in it an entry for each answer. An answer is
its `code`, or an `edit` of the lesson's solution: old text, new text, and so on. One with a `hint`
must be refused with those words. `blank` is the exercise as the learner finds it.
"""

import re
import tomllib
from pathlib import Path

import pytest
from real_lualens import PRELUDE
from refresh import LESSONS, tags

from lualens_kernel.cli.notebooks import read_notebook
from oracle import run_real

ANSWERS = Path(__file__).parent / "answers"


def exercises():
    for path in LESSONS:
        cells = read_notebook(path).cells
        for position, cell in enumerate(cells):
            if "exercise" in tags(cell) and (name := re.search(r'check\("(.*?)"', cell.source)):
                yield pytest.param(name[1], cell, cells[position + 1], id=name[1])


def code_of(answer, solution):
    code = answer.get("code", solution)
    edits = answer.get("edit", [])
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, f"the solution has no {old!r}"
        code = code.replace(old, new, 1)
    return code


@pytest.mark.parametrize(("name", "exercise", "solution"), list(exercises()))
def test_answers(name, exercise, solution, cells):
    file, key = name.split(".")
    answers = tomllib.loads((ANSWERS / f"{file}.toml").read_text(encoding="utf-8"))[key]
    assert {"blank", "empty", "hard-coded", "mistake", "right"} <= set(answers)
    reset, *blank, last = exercise.source.splitlines()
    assert reset == "%reset" and "solution" in tags(solution)
    model = re.search(r"```lua\n(.*?)```", solution.source, re.DOTALL)[1]
    answers["blank"]["code"] = "\n".join(blank)
    cells.run("%diagrams off")
    for kind, answer in {**answers, "right-model": {}}.items():
        code = f"{code_of(answer, model)}\n{last}"
        ours = cells.run(f"%reset\n{code}")
        assert ours.error is None, (kind, ours.error.text)
        reports = [ours.stdout]
        if "needs-lualens" not in tags(exercise):
            reports.append(run_real(PRELUDE + code).output)
        for report in reports:
            if kind.startswith("right"):
                assert (report, ours.stderr) == ("Correct.\n", ""), kind
            else:
                assert report.startswith("Not yet: ") and answer["hint"] in report, kind
                assert model.strip() not in report
