"""Make `trace.gif` again, by running the README's first example and `%export`."""

from contextlib import chdir
from pathlib import Path

from lualens_kernel.recording import Recorder

folder = Path(__file__).resolve().parent
readme = (folder.parents[1] / "README.md").read_text(encoding="utf-8")
notebook = Recorder()
with chdir(folder):
    for cell in (readme.split("```")[1].removeprefix("lua\n"), "%export trace.gif"):
        if error := notebook.run(cell).error:
            raise SystemExit(error.value)
