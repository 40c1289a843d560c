"""nbconvert and papermill through their own commands, and the whole-notebook page."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from papermill.exceptions import PapermillException

from lualens_kernel.cli.export import main
from lualens_kernel.cli.notebooks import run_cells
from lualens_kernel.integrations.parameters import LuaTranslator
from lualens_kernel.integrations.script import as_script
from lualens_kernel.recording import Recorder
from oracle import run_real

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").rglob("*.ipynb"))
METADATA = {
    "kernelspec": {"name": "lualens", "display_name": "Lua", "language": "lua"},
    "language_info": {"name": "lua", "file_extension": ".lua"},
}
CELLS = [
    "%%trace\nlocal n = 1\nlocal function f() return n end",
    "%upvalues",
    "require('lualens').plot{1, 4, 9}",
    "{{a = 1}, {a = 2}}",
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook_of(*sources):
    return new_notebook(cells=list(map(new_code_cell, sources)), metadata=METADATA)


def save(*sources):
    notebook = notebook_of(*sources)
    list(run_cells(notebook, Recorder()))
    notebook.cells.insert(0, new_markdown_cell("# Größe\n\nSome prose."))
    nbformat.write(notebook, "a.ipynb")


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def test_markdown_gets_image_files_and_no_script():
    save(*CELLS)
    command("nbconvert", "--to", "markdown", "a.ipynb")
    text = Path("a.md").read_text(encoding="utf-8")
    assert "<" not in text and "    {{a = 1}, {a = 2}}" in text
    images = sorted(Path("a_files").iterdir())
    assert len(images) == 3
    assert all(
        f"({image.as_posix()})" in text and b"<svg" in image.read_bytes() for image in images
    )


def test_script_is_lua_that_real_lua_runs():
    save(*CELLS, "f() + 1")
    command("nbconvert", "--to", "script", "a.ipynb")
    script = Path("a.lua").read_text(encoding="utf-8")
    assert "-- # Größe" in script and "-- %%trace" in script
    outcome = run_real(script)
    assert outcome.error is None and outcome.output.endswith("2\n")


@pytest.mark.parametrize(
    ("sources", "printed"),
    [
        (["local é = 1", "x = 'é' -- c\nx, 1; -- d", "return 2;", "return", "x?"], "é\t1\n2\n"),
        (["local f = print", "(f)(1)", "-- c\n%gc\nf(2)\n%open\n-- d"], "1\n2\n"),
        (
            ["%%bytecode\nprint(1)", "%%scopes run\nprint(2)", "%%scopes\n%%time\nprint(3)"],
            "2\n3\n",
        ),
        (
            ["%%writefile m.lua\nprint(...) --[[]]", "%%writefile -a m.lua\nprint'b'", "%run m a"],
            "a\nb\n",
        ),
        ([f"local v{n} = {n}" for n in range(450)] + ["v0 + v449"], "449\n"),
        (["::again:: print(1)", "::again:: print(2)"], "1\n2\n"),
        (["global g = 1", "print(g)"], "1\n"),
        (
            ["local c <close> = setmetatable({}, {__close = function() print(1) end})", "2"],
            "1\n2\n",
        ),
    ],
)
def test_a_script_does_what_the_cells_do(sources, printed):
    outcome = run_real(as_script(notebook_of(*sources)))
    assert (outcome.output, outcome.error) == (printed, None)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_each_lesson_runs_as_a_script(lesson):
    assert run_real(as_script(nbformat.read(lesson, as_version=4))).error is None


def test_papermill_sets_parameters(jupyter_path):
    notebook = notebook_of(
        "local n, text = 1, 'a, b' -- how many\nlocal RATE <const> = 0.5\nflag = false\n"
        "local function twice() return 2 * n end",
        "print(twice(), RATE, flag, text, list[3].k[1], list[2], list[4], _ENV['odd name'])",
    )
    notebook.cells[0].metadata.tags = ["parameters"]
    nbformat.write(notebook, "a.ipynb")
    text = 'é😀 "]]\\n\n%gc --'
    values = ["-p", "n", "21", "-p", "RATE", "2.0", "-p", "flag", "True", "-p", "text", text]
    others = "{list: [1, null, {k: [x]}, 2024-01-31], odd name: -.inf}"
    command("papermill", "a.ipynb", "b.ipynb", *values, "-y", others)
    printed = json.loads(Path("b.ipynb").read_bytes())["cells"][-1]["outputs"][0]["text"]
    assert "".join(printed) == f"42\t2.0\ttrue\t{text}\tx\tnil\t2024-01-31\t-inf\n"
    described = command("papermill", "--help-notebook", "a.ipynb").stdout
    assert "text: string (default 'a, b')" in described and "how many" in described


def test_parameters_at_the_edges():
    values = {"a": -(2**63), "b": float("nan"), "c": b"\xff\x001", "end": {1.5: True}}
    source = LuaTranslator().codify(values)
    source += "print(math.type(a), b ~= b, c == '\\255\\0' .. 1, _ENV['end'][1.5])"
    assert run_real(source).output == "integer\ttrue\ttrue\ttrue\n"
    for value in 2**63, {None: 1}:
        with pytest.raises(PapermillException):
            LuaTranslator().codify({"a": value})


def test_the_whole_notebook_as_a_page(capsys):
    nbformat.write(notebook_of(*CELLS, "error('no')"), "a.ipynb")
    assert main(["a.ipynb", "--page", "out/a.html", "--execute"]) == 1
    assert "cell 5 failed" in capsys.readouterr().err
    page = Path("out/a.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("lualens-trace", "lualens-value", "a line through 3"))
    assert main(["a.ipynb", "--page", "a.ipynb"]) == 1
    assert "ends in .html" in capsys.readouterr().err


def test_a_page_of_a_damaged_notebook_is_refused(capsys):
    notebook = notebook_of("1")
    notebook.cells[0].outputs = [{"output_type": "stream"}]
    Path("a.ipynb").write_text(json.dumps(notebook))
    assert main(["a.ipynb", "--page", "a.html"]) == 1
    assert "a.ipynb is a damaged notebook" in capsys.readouterr().err


def test_plots_are_exported_with_the_other_pictures():
    save(*CELLS)
    assert main(["a.ipynb", "--out", "out", "--format", "pdf"]) == 0
    assert Path("out/a-03-größe-plot.pdf").read_bytes().startswith(b"%PDF")
