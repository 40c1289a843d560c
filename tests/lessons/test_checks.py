"""`lualens.check`, `grade` and `snapshot`, as docs/teaching.md describes them."""

import json
import re
from gettext import NullTranslations

import pytest

from lualens import messages
from lualens_kernel import checks

CHECK = 'require("lualens").check'


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, cells):
    monkeypatch.chdir(tmp_path)
    cells.run("%diagrams off")


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("t.equal(1, 1)", "Correct."),
        ("t.equal('a\\nb', 'secret')", 'Not yet: your code gave "a\\nb".'),
        ("t.equal(setmetatable({}, {__tostring = error}), 1)", "Not yet: your code gave table."),
        ("t.expect(false, '{1} {n}% {}', {n = '%1'})", 'Not yet: {1} "%1"% {}'),
        ("pcall(t.expect, false, 'swallowed')", "Not yet: swallowed"),
        ("t.fails(function() oops() end)", "(global 'oops')"),
        ("t.fail()", "let it escape"),
        ("t.allow(100) while true do end", "ran for too long"),
        ("t.allow(100) while true do pcall(function() while true do end end) end", "too long"),
        ("local function f() return 1 + f() end t.allow(9000) f()", "ran for too long"),
    ],
)
def test_reports(cells, body, report):
    assert report in cells.run(f"{CHECK}(function(t) {body} end)").stdout
    assert cells.run("debug.gethook() == nil").result == "true"


def test_grade_fails_the_cell_and_shows_nothing_of_the_check(cells):
    failure = cells.run('require("lualens").grade("lesson6.count", 4)').error
    assert failure.value.startswith("Not yet: it is not 4.")
    assert "9" not in failure.text and "lesson6:" not in failure.text
    assert cells.run('require("lualens").grade("lesson6.count", 9)').stdout == "Correct.\n"


def test_no_picture_shows_the_check(cells):
    call = f"%reset\n%%trace\nlocal mine = {{}}\n{CHECK}('lesson6.count', 3)\nprint(1)\n%gc"
    collector, trace = (one["data"]["text/plain"] for one in cells.run(call).pictures)
    assert "1 object of yours" in collector and "Freed" not in collector
    assert "Printed: `1`" in trace and "lesson6:" not in trace and "lualens.check:" not in trace


def test_an_error_in_a_finalizer_is_shown_during_a_check_only(cells):
    faulty = "setmetatable({}, {__gc = function() oops() end}); collectgarbage();"
    assert "global 'oops'" in cells.run(f"{CHECK}(function() {faulty} end)").stderr
    assert cells.run(faulty).stderr == ""


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("", "the name of a check, or a function, expected"),
        ("'double'", "is not the name of a check"),
        ("'week9.double'", "no file of checks called week9.lua"),
        ("'lesson1.double'", 'returns no check called "double"'),
    ],
)
def test_an_unknown_check_is_an_error(cells, name, problem):
    failure = cells.run(f"{CHECK}({name})").error
    assert problem in failure.value and "lualens.check:" not in failure.text


def test_a_teachers_file_is_read_afresh_as_people_save_it(cells, tmp_path):
    for wanted, report in (1, "Correct.\n"), (2, "Not yet: ¿1?\n"):
        text = f"return {{\r\n one = function(n) equal(n, {wanted}, '¿{{got}}?') end }}\r\n"
        (tmp_path / "week1.lua").write_bytes(text.encode("utf-8-sig"))
        assert cells.run(f"%reset\n{CHECK}('week1.one', 1)").stdout == report


def test_an_edition_renames_words_and_translates_hints(cells, monkeypatch):
    known = {text for _, text in checks.messages()}

    class Marking(NullTranslations):
        def gettext(self, text):
            return f"<{text}>" if text in known else text

    monkeypatch.setattr(messages, "catalogue", Marking())
    call = f"{CHECK}('lesson4.list', {{%s}}, {{limit = 'tope', name = 'nombre'}})"
    assert cells.run(call % "'tope', 'nombre'").stdout == "<Correct.>\n"
    assert cells.run(call % "'x'").stdout == '<Not yet: <does any closure capture "x"?>>\n'


def test_every_hint_of_the_course_is_marked_for_translation():
    for path in checks.FOLDER.glob("lesson*.lua"):
        unmarked = re.sub(r'hint "(\\.|[^"\\])*"|--.*', "", path.read_text(encoding="utf-8"))
        assert not re.findall(r'"[^"\n]* [a-z]+ [a-z]+[.?]"', unmarked), path


def test_a_snapshot_is_the_json_export_as_a_table(cells, tmp_path):
    cells.run("""
        local list = { {} }
        local function get() return list end
        do local text = "año"; function closed() return text end end
        %export state.json""")
    cells.session.vm.heap.stress = True
    out = cells.run("""
        local machine, outer, none, inner = require("lualens").snapshot(list, 1, list[1])
        print(require("cjson").encode({ machine, outer, none == nil, inner }))""")
    ours, outer, has_no_id, inner = json.loads(out.stdout)
    exported = json.loads((tmp_path / "state.json").read_text(encoding="utf-8"))
    assert ours.keys() == exported.keys() and has_no_id
    assert (ours["closures"], ours["upvalues"]) == (exported["closures"], exported["upvalues"])
    holders = {one["id"]: one.get("held_by") for one in ours["gc"]["objects"]}
    assert (holders[inner], holders[outer]) == (outer, ours["threads"][0]["id"])
