"""Whatever is wrong in a notebook's JSON, `lualens export` gives pictures or a message."""

import base64
import copy
import json
import random
import zlib
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from lualens_kernel.cli.export import main
from lualens_kernel.cli.notebooks import run_cells
from lualens_kernel.errors import UsageError
from lualens_kernel.export.formats import FORMATS, render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.render.cards import Arrow, Card, Diagram

REMOVED = object()
WRONG_VALUES = [
    *(REMOVED, None, True, 5, 1e999, [], [5], [[]], ["a\n", "b"], {}, {"a": 5}),
    *("", "\n", "code", "stream", "# \ud800", "\0", "../" * 200),
]
FORMAT_OPTIONS = [f"--format={name}" for name in FORMATS]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def document():
    """As on disk, with every kind of cell and of output."""
    cells = [
        new_markdown_cell("# Title", attachments={"a.png": {"image/png": "AAAA"}}),
        new_raw_cell("raw"),
        new_code_cell("print(1); 2"),
        new_code_cell("error('no')", metadata={"tags": ["raises-exception"]}),
        new_code_cell("%%open\nlocal n; function f() return n end"),
        new_code_cell("%%bytecode\nreturn"),
    ]
    kernel = {"name": "lualens", "display_name": "Lua", "language": "lua"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    list(run_cells(notebook, Recorder()))
    return json.loads(nbformat.writes(notebook))


def places(value, path=()):
    """The path to every value, though only to the first of many lines of text."""
    if isinstance(value, list):
        value = dict(enumerate(value[:1] if all(isinstance(one, str) for one in value) else value))
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(item, (*path, key))


def changed(document, place, value):
    parent = document = copy.deepcopy(document)
    for key in place[:-1]:
        parent = parent[key]
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return document


def export(document, *options, name="a.ipynb"):
    Path(name).write_text(json.dumps(document))
    return main([name, "--out=out", *options])


def test_a_wrong_value_in_any_place(document, capsys):
    chance = random.Random(1)
    statuses = set()
    for place in places(document):
        for value in chance.sample(WRONG_VALUES, 6):
            # Only the place's own cell is drawn in earnest, which keeps this quick.
            is_in_picture = place[:2] in (("cells", 4), ("cells", 5))
            options = [chance.choice(FORMAT_OPTIONS) if is_in_picture else "--format=txt"]
            if "outputs" not in place and chance.random() < 0.3:
                options.append("--execute")
            try:
                status = export(changed(document, place, value), *options)
            except Exception as error:
                error.add_note(f"with {value!r} at {place}, and {options}")
                raise
            assert status == 0 or "lualens export: " in capsys.readouterr().err
            statuses.add(status)
    assert statuses == {0, 1}


@pytest.mark.parametrize("magic", ["%%open", "%%trace"])
def test_a_wrong_value_in_a_pictures_packed_data(magic):
    notebook = new_notebook(cells=[new_code_cell(f"{magic}\nlocal n; function f() return n end")])
    (cell,) = run_cells(notebook, Recorder())
    saved = cell.outputs[-1].metadata.lualens
    data = json.loads(zlib.decompress(base64.b64decode(saved.data)))
    chance = random.Random(1)
    statuses = set()
    for place in chance.choices(list(places(data)), k=150):
        text = json.dumps(changed(data, place, chance.choice(WRONG_VALUES)))
        saved.data = base64.b64encode(zlib.compress(text.encode())).decode()
        statuses.add(export(notebook, "--frames", "--format=dot", "--format=html", "--format=txt"))
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("cells", 0, "attachments"), 5, "`$.cells[0].attachments`"),
        (("cells", 2, "outputs", 0, "output_type"), [], "`$.cells[2].outputs[0].output_type`"),
    ],
)
def test_the_message_names_the_place(document, place, value, message, capsys):
    assert export(changed(document, place, value)) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("depth", [700, 10**6])
def test_deep_nesting(document, depth, capsys):
    text = json.dumps(changed(document, ("metadata", "extra"), "NEST"))
    Path("a.ipynb").write_text(text.replace('"NEST"', "[" * depth + "]" * depth))
    status = main(["a.ipynb", "--out=out", "--format=txt"])
    assert status == 0 or "its JSON is damaged" in capsys.readouterr().err


def stored(view, version, content):
    data = base64.b64encode(zlib.compress(json.dumps(content).encode())).decode()
    return {"metadata": {"lualens": {"view": view, "version": version, "data": data}}}


def test_a_damaged_key_does_not_reach_graphviz():
    card = Card("a", "plain", "a", "")
    diagram = Diagram("open", "", "", (card,), (Arrow("a", "\n", target_row=0),))
    with pytest.raises(UsageError, match="damaged"):
        render_saved(stored("open", 1, [diagram, {}]), "svg")


@pytest.mark.parametrize(
    "damage", [None, [], ["", 1, 1, [[0, 0, "x", "code", "'><u>"]], [], [], []]]
)
def test_a_damaged_trace_of_format_1_is_refused(damage):
    with pytest.raises(UsageError, match="damaged"):
        render_saved(stored("trace", 1, [None, {"trace": damage}]), "html")


def test_text_that_is_not_unicode_is_replaced(document):
    heading = changed(document, ("cells", 0, "source"), "# caf\ud800")
    assert export(heading, "--format=txt", name="caf\udce9.ipynb") == 0
    assert "<h2>caf?, cell 5" in Path("out/index.html").read_text(encoding="utf-8")
