#!/usr/bin/env python3
"""Install lualens from this checkout and register its Jupyter kernels.

Run from a virtual or conda environment, it installs there. Otherwise it makes .venv in the
checkout, and leaves the system's Python alone. Running it again is safe.
"""

# This file runs before anything is installed, on whatever Python the user has: it keeps to the
# standard library, and to syntax that an old Python can read for long enough to be turned away.
from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
OLDEST_PYTHON = (3, 11)
FIRST_LESSON = "01-tour.ipynb"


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
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not can_import(python, "pip"):
        run(f"Making an environment in {environment}", sys.executable, "-m", "venv", environment)
    return python


def open_lab(python: Path, lessons: Path, options: list[str]) -> int:
    run("Copying the lessons", python, "-m", "lualens_kernel.cli", "lessons", lessons)
    lab = subprocess.Popen([str(python), "-m", "jupyterlab", FIRST_LESSON, *options], cwd=lessons)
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
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="register for this user (the default)")
    where.add_argument("--sys-prefix", action="store_true", help="register in the environment")
    where.add_argument("--prefix", metavar="P", help="register in P/share/jupyter/kernels")
    options, lab_options = parser.parse_known_args()
    if lab_options and not options.lab:
        parser.error(f"unrecognized arguments: {' '.join(lab_options)}")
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
    if options.lab:
        return open_lab(python, options.lessons.resolve(), lab_options)
    print('Done. Choose "Lua 5.5 (lualens)" in Jupyter, or run this again with --lab.')
    return 0


if __name__ == "__main__":
    sys.exit(main())
