"""Each exercise refuses wrong answers with a hint that fits, and takes right ones.

`answers/lessonN.toml` has a table for each check, and in it an entry for each answer. An answer is
its `code`, or an `edit` of the lesson's solution: old text, new text, and so on. One with a `hint`
must be refused with those words. `blank` is the exercise as the learner finds it.

A translation gets the same answers, with its names and strings in place of the English ones.
"""

import re
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest
from real_lualens import PRELUDE
from refresh import LANGUAGE_OF, english_cells, tags

from lualens_kernel.cli.notebooks import read_notebook
from oracle import run_real

ANSWERS = Path(__file__).parent / "answers"
# A comment, a string, a function of Lua's library, or a name.
WORD = re.compile(r'--.*|"[^"\n]*"|\b(?:coroutine|debug|io|math|os|string|table)\.\w+|\w+')


def exercises():
    for path, language in LANGUAGE_OF.items():
        cells = read_notebook(path).cells
        for cell, solution in pairwise(cells):
            if "exercise" in tags(cell) and (name := re.search(r'check\("(.*?)"', cell.source)):
                yield pytest.param(name[1], path, cell, solution, id=f"{language}-{name[1]}")


def parts_of(exercise, solution):
    """The code as the learner finds it, the model answer, and the line that checks."""
    reset, *blank, last = exercise.source.splitlines()
    assert reset == "%reset" and "solution" in tags(solution)
    return "\n".join(blank), re.search(r"```lua\n(.*?)```", solution.source, re.DOTALL)[1], last


def renaming(english, translated):
    """What turns one program into the other. They may differ only in their words."""
    assert WORD.sub("_", english).split() == WORD.sub("_", translated).split()
    pairs = set(zip(WORD.findall(english), WORD.findall(translated), strict=True))
    names = dict(pairs)
    assert len(names) == len(pairs), "a name has two translations in one exercise"
    return lambda code: WORD.sub(lambda word: names.get(word[0], word[0]), code)


def code_of(answer, solution):
    code = answer.get("code", solution)
    edits = answer.get("edit", [])
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, f"the solution has no {old!r}"
        code = code.replace(old, new, 1)
    return code


@pytest.mark.parametrize(("name", "path", "exercise", "solution"), list(exercises()))
def test_answers(name, path, exercise, solution, cells):
    file, key = name.split(".")
    answers = tomllib.loads((ANSWERS / f"{file}.toml").read_text(encoding="utf-8"))[key]
    assert {"blank", "empty", "hard-coded", "mistake", "right"} <= set(answers)
    originals = english_cells(path)
    english_blank, english_model, _ = parts_of(originals[exercise.id], originals[solution.id])
    blank, model, last = parts_of(exercise, solution)
    renamed = renaming(f"{english_blank}\n{english_model}", f"{blank}\n{model}")
    answers["blank"]["code"] = english_blank
    cells.run("%diagrams off")
    for kind, answer in {**answers, "right-model": {}}.items():
        code = f"{renamed(code_of(answer, english_model))}\n{last}"
        ours = cells.run(f"%reset\n{code}")
        assert ours.error is None, (kind, ours.error.text)
        reports = [ours.stdout]
        if "needs-lualens" not in tags(exercise):
            reports.append(run_real(PRELUDE + code).output)
        for report in reports:
            if kind.startswith("right"):
                assert (report, ours.stderr) == ("Correct.\n", ""), kind
            else:
                assert report.startswith("Not yet: "), kind
                assert answer["hint"] in report or renamed(answer["hint"]) in report, kind
                assert model.strip() not in report
