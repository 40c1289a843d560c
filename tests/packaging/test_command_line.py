import json
import os
import subprocess
import sys

import pytest

from lualens_kernel.cli import COMMANDS, main


def test_help_names_every_command(capsys):
    assert main([]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:2] == "  "}
    assert listed == set(COMMANDS)


def test_an_unknown_command_is_refused(capsys):
    assert main(["script.lua"]) == 2
    assert "unknown command 'script.lua'" in capsys.readouterr().err


def test_running_a_script_loads_no_jupyter():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "lualens_kernel.cli",
        "run",
        "-e",
        "print(1)",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "1\n"
    assert not [name for name in ("jupyter", "ipykernel", "graphviz") if name in done.stderr]


def test_bytecode_lists_a_script_without_running_it(tmp_path, capsys):
    script = tmp_path / "é x.lua"
    script.write_bytes(b"\xef\xbb\xbf#!lua\r\nlocal n = 1\r\nerror(function() return n end)\r\n")
    assert main(["bytecode", "--full", str(script)]) == 0
    listing = capsys.readouterr().out
    assert "é x.lua:3,3>" in listing
    assert "GETUPVAL" in listing
    assert "locals (1)" in listing


@pytest.mark.parametrize(
    ("content", "message"), [(None, "cannot open"), ("x = = 1", ":1: unexpected symbol near '='")]
)
def test_bytecode_names_the_cause(tmp_path, capsys, content, message):
    if content:
        (tmp_path / "a.lua").write_text(content)
    assert main(["bytecode", str(tmp_path / "a.lua")]) == 1
    assert message in capsys.readouterr().err


def test_install_registers_this_python_for_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    assert main(["install"]) == main(["install", "--user"]) == 0
    for name, version in ("lualens", "5.5"), ("lualens-5.4", "5.4"):
        argv = json.loads((tmp_path / "kernels" / name / "kernel.json").read_text())["argv"]
        assert argv[0] == sys.executable
        assert f"--lua={version}" in argv


def test_install_names_a_place_that_cannot_be_written(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["install", "--prefix", str(tmp_path / "file")]) == 1
    assert str(tmp_path / "file") in capsys.readouterr().err


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    command = [sys.executable, "-m", "lualens_kernel.cli", "lessons", tmp_path / "año"]
    said = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert rb"a\xf1o" in said
