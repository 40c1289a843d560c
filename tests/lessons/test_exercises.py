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
from real_lualens import prelude
from refresh import LANGUAGE_OF, english_cells, tags

from lualens_kernel.cli.notebooks import read_notebook
from oracle import run_real

ANSWERS = Path(__file__).parent / "answers"
VERDICTS = {"en": ("Correct.\n", "Not yet: "), "es": ("Correcto.\n", "Todavía no: ")}
STRING = re.compile(r'"[^"\n]*"')
# A comment, a string, a function of Lua's library, or a name.
WORD = re.compile(rf"--.*|{STRING.pattern}|\b(?:coroutine|debug|io|math|os|string|table)\.\w+|\w+")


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


def renaming(english, translated, check):
    """For `WORD.sub`: turns one program into the other. They may differ only in their words."""
    assert WORD.sub("_", english).split() == WORD.sub("_", translated).split()
    pairs = set(zip(WORD.findall(english), WORD.findall(translated), strict=True))
    names = dict(pairs)
    assert len(names) == len(pairs), "a name has two translations in one exercise"
    strings = {old[1:-1]: new[1:-1] for old, new in names.items() if old.startswith('"')}
    strings |= dict(re.findall(r'(\w+) = "(.*?)"', check))  # the words that the check is given

    def renamed(match):
        word = match[0]
        if word in names or not word.startswith('"'):
            return names.get(word, word)
        text = names.get(word[1:-1], word[1:-1])  # a name in quotes
        for old in filter(None, sorted(strings, key=len, reverse=True)):
            text = text.replace(old, strings[old])
        return f'"{text}"'

    return renamed


def code_of(answer, solution):
    code = answer.get("code", solution)
    edits = answer.get("edit", [])
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code, f"the solution has no {old!r}"
        code = code.replace(old, new, 1)
    return code


def reports(code, language, exercise, cells):
    """Ours in the lesson's language, and always one in English, as `answers/` quotes the hints."""
    needs_lualens = "needs-lualens" in tags(exercise)
    for one in sorted({language, "en"} if needs_lualens else {language}):
        ours = cells.run(f"%reset\n%language {one}\n{code}")
        assert ours.error is None, ours.error.text
        assert ours.stderr == "" or ours.stdout != VERDICTS[one][0]
        yield one, ours.stdout
    if not needs_lualens:
        yield "en", run_real(prelude() + code).output


@pytest.mark.parametrize(("name", "path", "exercise", "solution"), list(exercises()))
def test_answers(name, path, exercise, solution, cells):
    file, key = name.split(".")
    answers = tomllib.loads((ANSWERS / f"{file}.toml").read_text(encoding="utf-8"))[key]
    assert {"blank", "empty", "hard-coded", "mistake", "right"} <= set(answers)
    originals = english_cells(path)
    english_blank, english_model, _ = parts_of(originals[exercise.id], originals[solution.id])
    blank, model, last = parts_of(exercise, solution)
    renamed = renaming(f"{english_blank}\n{english_model}", f"{blank}\n{model}", last)
    answers["blank"]["code"] = english_blank
    cells.run("%diagrams off")
    for kind, answer in {**answers, "right-model": {}}.items():
        code = f"{WORD.sub(renamed, code_of(answer, english_model))}\n{last}"
        for language, report in reports(code, LANGUAGE_OF[path], exercise, cells):
            accepted, refused = VERDICTS[language]
            if kind.startswith("right"):
                assert report == accepted, kind
            else:
                assert report.startswith(refused) and model.strip() not in report, kind
                # A hint may quote the answer's strings, and Lua's own message its names.
                hint = answer["hint"]
                hints = hint, STRING.sub(renamed, hint), WORD.sub(renamed, hint)
                fits = any(one in report for one in hints)
                assert fits or language != "en", (kind, report)
