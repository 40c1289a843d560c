"""From the wheel alone, with no `dot` on the path: copy the lessons, run one, export it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from refresh import LANGUAGE_OF

CHECKOUT = Path(__file__).parents[2]
COMMAND = """
import sys, lualens, lualens_kernel.cli
assert all(sys.argv[1] in one.__file__ for one in (lualens, lualens_kernel))
sys.exit(lualens_kernel.cli.main(sys.argv[2:]))
"""


def test_copy_run_and_export(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    def lualens(*arguments):
        variables = {**os.environ, "PYTHONPATH": str(site), "PATH": ""}
        command = [sys.executable, "-c", COMMAND, site, *arguments]
        subprocess.run(command, cwd=tmp_path, env=variables, check=True)

    lualens("lessons")
    lualens("lessons", "--language", "es")
    assert set(os.listdir(tmp_path / "lessons")) == {path.name for path in LANGUAGE_OF}
    lualens("export", "lessons/09-coroutines.ipynb", "--execute", "--out", "pictures")
    first, *others = sorted((tmp_path / "pictures").glob("*.svg"))
    assert "received = 0" in "".join(ElementTree.parse(first).getroot().itertext())
    assert len(others) >= 2
