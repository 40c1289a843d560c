#!/usr/bin/env python3
"""Install lualens from this checkout and register its Jupyter kernels.

Run from a virtual or conda environment, it installs there. Otherwise it makes .venv in the
checkout, and leaves the system's Python alone. It also puts the `lualens` command on your path.
Running it again is safe.
"""

# This file runs before anything is installed, on whatever Python the user has: it keeps to the
# standard library, and to syntax that an old Python can read for long enough to be turned away.
from __future__ import annotations

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
FIRST_LESSONS = {"en": "01-tour.ipynb", "es": "01-recorrido.ipynb"}
WINDOWS = os.name == "nt"
SHARED_COMMAND_FOLDERS = (Path("/opt/homebrew/bin"), Path("/usr/local/bin"))


def run(purpose: str, *command: str | Path) -> None:
    print(f"{purpose}...", flush=True)
    if subprocess.call(command) != 0:
        sys.exit(f"{purpose} failed; the cause is above.")


def can_import(python: Path, module: str) -> bool:
    command = [str(python), "-I", "-c", f"import {module}"]
    return python.exists() and subprocess.call(command, stderr=subprocess.DEVNULL) == 0


def in_environment() -> bool:
    return sys.prefix != sys.base_prefix or Path(sys.prefix, "conda-meta").is_dir()


def prepare_python() -> Path:
    """The interpreter to install into, with pip ready."""
    if in_environment():
        python = Path(sys.executable)
        if not can_import(python, "pip"):
            run("Adding pip to this environment", python, "-m", "ensurepip")
        return python
    environment = CHECKOUT / ".venv"
    python = environment / ("Scripts/python.exe" if WINDOWS else "bin/python")
    if not can_import(python, "pip"):
        run(f"Making an environment in {environment}", sys.executable, "-m", "venv", environment)
    return python


def scripts_folder(python: Path) -> Path:
    """Where pip puts commands. Conda on Windows keeps Python itself elsewhere."""
    return Path(sysconfig.get_path("scripts")) if in_environment() else python.parent


def folder_for_commands() -> Path:
    """The first of the usual places that is on the path and open to us, or else the user's own."""
    if WINDOWS:
        return Path.home() / "AppData" / "Local" / "Microsoft" / "WindowsApps"
    usual = [Path.home() / ".local" / "bin", Path.home() / "bin", *SHARED_COMMAND_FOLDERS]
    searched = set(map(Path, os.get_exec_path()))
    for folder in usual:
        if folder in searched and (os.access(folder, os.W_OK) or Path.home() in folder.parents):
            return folder
    return usual[0]


def put_on_path(command: Path) -> None:
    """Link to it from a folder on the path. Another program of that name is left alone."""
    link = folder_for_commands() / command.name
    if shutil.which(command.name) or link.exists():
        return
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)  # a link to a checkout that is gone
        # On Windows a link needs privileges. pip's launcher works from any folder.
        (shutil.copy if WINDOWS else os.symlink)(command, link)
    except OSError as error:
        print(f"Could not add {link}: {error.strerror}.")
    else:
        print(f"Added {link}")


def how_to_run(command: Path) -> str:
    found = shutil.which(command.name)
    link = folder_for_commands() / command.name
    if found and filecmp.cmp(found, command):
        return "The command line is `lualens`."
    if found:
        return f"Your `lualens` is another installation, {found}. This one is {command}."
    folder = link.parent if link.exists() and filecmp.cmp(link, command) else command.parent
    return f"The command line is {command}. To type just `lualens`, add {folder} to your PATH."


def open_lab(python: Path, scripts: Path, lessons: Path, language: str, options: list[str]) -> int:
    copy = ["-m", "lualens_kernel.cli", "lessons", f"--language={language}"]
    run("Copying the lessons", python, *copy, lessons)
    # Only the default URL is in what JupyterLab prints. A file to open would not be.
    settings = [f"--LabApp.default_url=/lab/tree/{FIRST_LESSONS[language]}"]
    if not WINDOWS and not sys.stdout.isatty():
        # Its terminals would then be login shells, which reset the path.
        shell = {"shell_command": [os.environ.get("SHELL") or "sh"]}
        settings.append(f"--ServerApp.terminado_settings={shell!r}")
    lab = subprocess.Popen(
        [str(python), "-m", "jupyterlab", str(lessons), *settings, *options],
        cwd=lessons,
        env={**os.environ, "PATH": os.pathsep.join([str(scripts), *os.get_exec_path()])},
    )
    while True:
        try:
            return lab.wait()
        except KeyboardInterrupt:
            pass  # JupyterLab has the same Ctrl-C, and asks whether to stop.


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="With --lab, any other option goes to JupyterLab, such as --no-browser.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--lab", action="store_true", help="also install JupyterLab, and open the first lesson"
    )
    parser.add_argument(
        "--lessons",
        type=Path,
        default=CHECKOUT / "lessons",
        metavar="DIR",
        help="where --lab keeps your copy of the lessons (default: lessons in the checkout)",
    )
    parser.add_argument(
        "--language", choices=FIRST_LESSONS, help="of the lessons that --lab opens (default: en)"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="register for this user (the default)")
    where.add_argument("--sys-prefix", action="store_true", help="register in the environment")
    where.add_argument("--prefix", metavar="P", help="register in P/share/jupyter/kernels")
    options, lab_options = parser.parse_known_args()
    if lab_options and not options.lab:
        parser.error(f"unrecognized arguments: {' '.join(lab_options)}")
    if options.language and not options.lab:
        parser.error("--language chooses the lessons that --lab opens: add --lab")
    if sys.version_info < OLDEST_PYTHON:
        needed = ".".join(map(str, OLDEST_PYTHON))
        sys.exit(f"lualens needs Python {needed} or later, and this is {sys.version.split()[0]}.")

    python = prepare_python()
    project = f"{CHECKOUT}[lab]" if options.lab else str(CHECKOUT)
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run("Installing lualens (a minute or two the first time)", python, *pip, "--editable", project)
    place = "--sys-prefix" if options.sys_prefix else "--user"
    if options.prefix:
        place = f"--prefix={options.prefix}"
    run("Registering the kernels", python, "-m", "lualens_kernel.cli", "install", place)
    scripts = scripts_folder(python)
    command = scripts / ("lualens.exe" if WINDOWS else "lualens")
    if place == "--user":
        for name in ("lualens", "lualens-5.5", "lualens-5.4"):
            put_on_path(command.with_name(name + command.suffix))
    print(how_to_run(command), flush=True)
    if options.lab:
        language = options.language or "en"
        return open_lab(python, scripts, options.lessons.resolve(), language, lab_options)
    print('Done. Choose "Lua 5.5 (lualens)" in Jupyter, or run this again with --lab.')
    return 0


if __name__ == "__main__":
    sys.exit(main())
