"""Each way of installing gives a working kernel outside the checkout.

The new environments borrow this one's dependencies, so nothing is downloaded.
"""

import contextlib
import importlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
import websocket

from live_kernel import wait_until

CHECKOUT = Path(__file__).parents[2]
SMOKE_TEST = """
import nbclient, nbformat, lualens_kernel
code = "local n = 0; function f() n = n + 1 end print(_VERSION)\\n%help string.rep"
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
        self.commands = home / ".local" / "bin"
        variables = {k: v for k, v in os.environ.items() if k not in ("JUPYTER_PATH", "PYTHONPATH")}
        # A user who has not activated the environment, and has only this home to write to.
        self.variables = variables | {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(self.commands), str(Path(shutil.which("git")).parent)]),
            "SHELL": "/bin/sh",
            "JUPYTER_CONFIG_DIR": str(home / "config"),
            "JUPYTER_CONFIG_PATH": str(Path(sys.prefix, "etc", "jupyter")),
            "JUPYTER_DATA_DIR": str(home / "jupyter"),
            "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
            "JUPYTERLAB_DIR": str(Path(sys.prefix, "share", "jupyter", "lab")),
            "IPYTHONDIR": str(home / "ipython"),
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this backwards: it turns isolation off
        }

    def run(self, program, *arguments):
        done = subprocess.run(
            [self.scripts / program, *arguments],
            cwd=self.home,
            env=self.variables,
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


def test_pip_install_from_git(tmp_path):
    repository = tmp_path / "lualens.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}"]
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    subprocess.run([*git, "add", "--all"], cwd=CHECKOUT, check=True)
    subprocess.run([*git, *author, "commit", "--quiet", "--no-gpg-sign", "-m", "All"], check=True)
    Environment(tmp_path).check_installs(f"git+{repository.as_uri()}")


def test_the_installer_can_be_run_twice(tmp_path):
    environment = Environment(tmp_path)
    for _ in range(2):
        said = environment.run("python", CHECKOUT / "install_kernel.py")
        assert "Registered lualens " in said and "The command line is `lualens`." in said
    assert (tmp_path / "jupyter/kernels/lualens/kernel.json").is_file()
    assert Path(environment.run("python", "-c", SMOKE_TEST).strip()).is_relative_to(CHECKOUT)
    typed = "lualens run -e 'print(6 * 7)'"
    assert subprocess.check_output(typed, shell=True, env=environment.variables) == b"42\n"


def is_listening(host):
    address, port = host.split(":")
    with socket.socket() as client:
        return client.connect_ex((address, int(port))) == 0


def test_the_installers_lab_prints_lesson_1_and_has_lualens_in_its_terminal(tmp_path):
    environment = Environment(tmp_path)
    installer = [environment.scripts / "python", CHECKOUT / "install_kernel.py", "--lab"]
    options = ["--sys-prefix", "--lessons=my lessons", "--no-browser", "--allow-root"]
    with socket.create_server(("127.0.0.1", 0)) as probe:  # An older server would print port 0.
        port = probe.getsockname()[1]
    address = ["--ip=127.0.0.1", f"--port={port}", "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(
        [*installer, *options, *address],
        cwd=tmp_path,
        env=environment.variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            said = ""
            while not (url := re.search(r"http://(127\S+?)(/\S*)(\?token=\w+)", said)):
                said += (line := process.stdout.readline())
                assert line, said
            host, page, token = url.groups()
            assert page == "/lab/tree/01-tour.ipynb"
            wait_until(lambda: is_listening(host))
            server = build_opener(ProxyHandler({}))
            server.open(f"http://{host}/api/contents/01-tour.ipynb{token}").close()
            with server.open(f"http://{host}/api/terminals{token}", data=b"{}") as reply:
                name = json.load(reply)["name"]
            channel = f"ws://{host}/terminals/websocket/{name}{token}"
            with contextlib.closing(websocket.create_connection(channel, timeout=60)) as terminal:
                typed = "lualens run -e 'print(6 * 7 .. [[!]])'; echo status $?\r"
                terminal.send(json.dumps(["stdin", typed]))
                shown = ""
                while not re.search(r"status \d", shown):
                    shown += str(json.loads(terminal.recv())[1])
            assert "42!" in shown
            assert not environment.commands.exists()
        finally:
            os.killpg(process.pid, signal.SIGKILL)


class TestTheCommandsLink:
    @pytest.fixture(autouse=True)
    def _in_an_empty_home(self, tmp_path, monkeypatch):
        monkeypatch.syspath_prepend(CHECKOUT)
        self.installer = importlib.import_module("install_kernel")
        monkeypatch.setattr(self.installer, "SHARED_COMMAND_FOLDERS", [tmp_path / "shared"])
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("PATH", str(tmp_path / "shared"))
        self.command = tmp_path / "lualens"
        self.command.write_text("ours")
        self.command.chmod(0o755)
        self.link = tmp_path / "shared" / "lualens"

    def install(self):
        self.installer.put_on_path(self.command)
        return self.installer.how_to_run(self.command)

    def test_it_replaces_a_link_to_a_checkout_that_is_gone(self):
        self.link.parent.mkdir()
        self.link.symlink_to("gone")
        assert self.install() == "The command line is `lualens`."
        assert self.link.readlink() == self.command

    def test_another_program_is_left_alone(self):
        self.link.parent.mkdir()
        self.link.write_text("theirs")
        self.link.chmod(0o755)
        assert f"another installation, {self.link}" in self.install()
        assert self.link.read_text() == "theirs"

    def test_with_no_usual_folder_on_the_path_it_says_which_to_add(self):
        assert f"add {Path.home() / '.local/bin'} to your PATH" in self.install()
        assert (Path.home() / ".local/bin/lualens").readlink() == self.command

    def test_windows_gets_a_copy(self, monkeypatch):
        folder = Path.home() / "AppData/Local/Microsoft/WindowsApps"
        monkeypatch.setattr(self.installer, "WINDOWS", True)
        monkeypatch.setenv("PATH", str(folder))
        assert self.install() == "The command line is `lualens`."
        assert not (folder / "lualens").is_symlink()
