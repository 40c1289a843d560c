"""Every sentence comes from the catalogue, so a stored picture can be told in another language."""

import json
import re
from gettext import NullTranslations
from string import Formatter

import nbformat
import pytest
from babel.messages import Catalog
from geometry import Geometry
from sample_programs import PROGRAMS
from test_layouts import CORPUS, pictures_of

from catalogue import TRANSLATED, forms_of, problems, read, source_messages
from lualens import messages
from lualens_kernel.cli import export
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.render import forms

CATALOGUE = source_messages()


class Blanking(NullTranslations):
    """A language with no letters. It keeps a message's parts, and refuses one that is unknown."""

    def gettext(self, text):
        if text not in CATALOGUE:
            pytest.fail(f"not in the catalogue: {text}")
        return self._blanked(text)

    def ngettext(self, one, many, count):
        if (one, many) not in CATALOGUE:
            pytest.fail(f"not in the catalogue: {one}")
        return self._blanked(many)

    def _blanked(self, text):
        return re.sub(r"(\{.*?\})|[A-Za-z]", lambda match: match[1] or "·", text)


def test_parts_are_named():
    for entry in CATALOGUE:
        for text in filter(None, [entry] if isinstance(entry, str) else entry):
            fields = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
            assert all(re.match(r"[a-zA-Z]", name) for name in fields), text


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_english_is_stored(cells, name, monkeypatch):
    first, *rest = PROGRAMS[name]
    sources = [f"%%trace steps=40\n{first}", *rest, "%upvalues\n%open\n%gc"]
    outputs = [one for source in sources for one in cells.run(source).pictures]
    monkeypatch.setattr(messages, "catalogue", Blanking())
    told = "".join(render_saved(output, "txt").decode() for output in outputs)
    # What is left is Lua's: the program's own words, the library's names, and its error messages.
    own = "".join(PROGRAMS[name]) + "In G ENV __index nil true false wrapped ipairs step next"
    own += " package loaded"
    own += " why coroutine running package path loaded"
    words = set(re.findall(r"[A-Za-z]{2,}", re.sub(r'"[^"\n]*"|In\[\d+\]:\d+: .*', "", told)))
    assert {word for word in words if word not in own} <= {"KB", "MB"}


COUNTER = "local function make() local n = 0; return function() return n end end; tick = make()"


def words_in(text):
    return set(re.findall(r"\b[^\W\d_]{3,}\b(?!…)", text.lower()))


def english_in(text, program):
    """Words of the English messages that neither the Spanish ones nor the program have."""
    return words_in(text) & ONLY_ENGLISH - words_in(program) - LUAS_OWN


def _vocabulary(entries):
    return words_in(re.sub(r"\{.*?\}", "", " ".join(" ".join(forms_of(one)) for one in entries)))


ONLY_ENGLISH = _vocabulary(CATALOGUE) - _vocabulary(one.string for one in read("es") if one.id)
LUAS_OWN = {"loaded", "package", "path", "running", "state", "string"}


@pytest.mark.parametrize("code", TRANSLATED)
def test_the_translation_has_followed_the_english(code):
    assert list(problems(read(code), CATALOGUE)) == [], "run: python tests/catalogue.py --update"


def test_each_kind_of_lapse_is_found():
    catalogue = Catalog()
    catalogue.add("{name} is open", "{nombre} está abierto")
    catalogue.add("changed", "cambiado", flags=["fuzzy"])
    catalogue.add("gone", "ido")
    found = problems(catalogue, ["{name} is open", "changed", "added"])
    kinds = [problem.partition(":")[0] for problem in found]
    assert kinds == ["other parts", "missing", "missing", "no longer used"]


def test_plurals_and_numbers():
    with messages.in_language("es"):
        counts = (0, 1, 2000, 20_000, 1_000_000)
        told = [messages.plural("{count} table", "{count} tables", count) for count in counts]
        assert messages.message("shared by {count:,}", count=12_345) == "compartido por 12 345"
    assert told == ["0 tablas", "1 tabla", "2000 tablas", "20 000 tablas", "1 000 000 tablas"]


def test_the_language_is_the_sessions_and_survives_a_reset(cells):
    cells.run("%language es")
    assert "no existe el idioma 'fr'" in cells.run("%language fr").error.value
    assert cells.run("%reset\n%language").stdout == "es\n"
    assert "1 cerrado" in cells.run(COUNTER).pictures[0]["data"]["text/plain"]
    assert "1 closed" in Recorder().run(COUNTER).pictures[0]["data"]["text/plain"]
    failure = cells.run("prnt(1)").error
    assert "attempt to call a nil value (global 'prnt')" in failure.value
    assert "¿querías decir 'print'?" in "".join(failure.traceback)


def test_an_export_takes_a_language_and_json_has_none(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.run(f"{COUNTER}\n%upvalues\n%bytecode make")
    cells.run("%export a.txt --language es\n%export a.json bytecode\n%export state.json gc")
    cells.run("%language es\n%export b.txt language=en\n%export b.json bytecode")
    assert "crea en" in (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert "make a closure" in (tmp_path / "b.txt").read_text(encoding="utf-8")
    first, second = (json.loads((tmp_path / f"{name}.json").read_bytes()) for name in "ab")
    assert first == second


@pytest.mark.parametrize(
    ("shown", "options", "expected"),
    [
        ("en", ["--language=es"], "cerrado"),
        ("es", [], "cerrado"),
        ("es", ["--language=en"], "closed"),
    ],
)
def test_a_saved_picture_exports_in_either_language(cells, tmp_path, shown, options, expected):
    [picture] = cells.run(f"%language {shown}\n{COUNTER}").pictures
    outputs = [
        nbformat.v4.new_output("display_data", picture["data"], metadata=picture["metadata"])
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)])
    nbformat.write(notebook, tmp_path / "n.ipynb")
    assert export.main([str(tmp_path / "n.ipynb"), "--out", str(tmp_path), *options]) == 0
    for path in tmp_path / "n-01-upvalues.svg", tmp_path / "index.html":
        assert expected in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CORPUS)
def test_a_spanish_picture_has_no_english_and_nothing_overlaps(cells, name, monkeypatch):
    monkeypatch.setattr(forms, "bundle", lambda drawing, _: {"text/plain": forms.in_words(drawing)})
    program = CORPUS[name].read_text(encoding="utf-8")
    cells.run("%language es")
    with messages.in_language("es"):
        for view, diagram in pictures_of(cells, name):
            geometry = Geometry(diagram)
            assert (view, english_in(forms.in_words(diagram), program)) == (view, set())
            assert (view, geometry.overlapping_texts()) == (view, [])
            assert geometry.width < 1400, view


@pytest.mark.parametrize("magic", ["trace steps=40", "bytecode", "scopes", "profile", "leaks"])
@pytest.mark.parametrize("name", ["bank", "connections", "scheduler"])
def test_the_views_of_a_cell_have_no_english(cells, name, magic):
    program = CORPUS[name].read_text(encoding="utf-8")
    cells.run("%language es")
    outputs = cells.run(f"%%{magic}\n{program}").pictures
    with messages.in_language("es"):
        told = "".join(render_saved(output, "txt").decode() for output in outputs)
    assert told and english_in(re.sub(r"\b[A-Z]{3,}\b", "", told), program) == set()  # less opcodes
