"""Each way of installing gives a working kernel outside the checkout.

The new environments borrow this one's dependencies, so nothing is downloaded.
"""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SMOKE_TEST = """
import nbclient, nbformat, lualens_kernel
code = "local n = 0; function f() return n end print(_VERSION)\\n%help string.rep"
notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
nbclient.execute(notebook, kernel_name="lualens")
outputs = notebook.cells[0].outputs
assert outputs[0].text.startswith("Lua 5.5"), outputs
assert "image/png" in outputs[-1].data, outputs
print(lualens_kernel.__file__)
"""


class Environment:
    def __init__(self, home):
        self.home = home
        self.root = home / "an environment"
        venv.create(self.root)
        paths = sysconfig.get_paths("venv", {"base": self.root, "platbase": self.root})
        self.scripts = Path(paths["scripts"])
        Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(self, program, *arguments):
        variables = {k: v for k, v in os.environ.items() if k not in ("JUPYTER_PATH", "PYTHONPATH")}
        variables |= {
            "JUPYTER_DATA_DIR": str(self.home / "jupyter"),
            "IPYTHONDIR": str(self.home / "ipython"),
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this backwards: it turns isolation off
        }
        done = subprocess.run(
            [self.scripts / program, *arguments],
            cwd=self.home,
            env=variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def check_installs(self, requirement):
        self.run("python", "-m", "pip", "install", "--no-deps", "--ignore-installed", requirement)
        assert Path(self.run("python", "-c", SMOKE_TEST).strip()).is_relative_to(self.root)
        assert self.run("lualens", "run", "-e", "print(6 * 7)") == "42\n"


def test_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    environment = Environment(tmp_path)
    environment.check_installs(next(tmp_path.glob("*.whl")))
    assert (environment.root / "share/jupyter/kernels/lualens-5.4/kernel.json").is_file()
    (notice,) = environment.root.glob("**/lualens-*.dist-info/licenses/NOTICE")
    assert "Lua.org, PUC-Rio" in notice.read_text()
    environment.run("lualens", "lessons", "course")
    lessons = {path.name for path in (CHECKOUT / "notebooks").glob("*.ipynb")}
    assert "01-tour.ipynb" in lessons
    assert {path.name for path in (tmp_path / "course").glob("*.ipynb")} == lessons


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_pip_install_from_git(tmp_path):
    Environment(tmp_path).check_installs(f"git+{CHECKOUT.as_uri()}")


def test_the_installer_can_be_run_twice(tmp_path):
    environment = Environment(tmp_path)
    for _ in range(2):
        assert "Registered lualens " in environment.run("python", CHECKOUT / "install_kernel.py")
    assert (tmp_path / "jupyter/kernels/lualens/kernel.json").is_file()
    assert Path(environment.run("python", "-c", SMOKE_TEST).strip()).is_relative_to(CHECKOUT)
