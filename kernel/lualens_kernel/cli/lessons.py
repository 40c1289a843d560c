"""`lualens lessons`: copy the course to a folder where a learner can work on it.

A file that is already there is never replaced, whatever it holds. To start a lesson afresh, the
learner deletes or renames it and runs the command again.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from lualens_kernel.errors import UsageError
from lualens_kernel.files import make_folder, write_files

_PACKAGE = Path(__file__).parents[1]
EDITIONS = {"en": ".", "es": "es"}  # each language's folder among the notebooks


def lesson_files(language: str = "en") -> list[Path]:
    """A wheel has them inside the package, and a checkout at its top level."""
    for folder in (_PACKAGE / "notebooks", _PACKAGE.parents[1] / "notebooks"):
        if lessons := sorted((folder / EDITIONS[language]).glob("[0-9][0-9]-*.ipynb")):
            return lessons
    raise UsageError("this installation has no lessons: install lualens again")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="lualens lessons",
        description="Copy the lesson notebooks to a folder. Files already there are left alone.",
    )
    parser.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        default=Path("lessons"),
        help="made if it is missing (default: lessons)",
    )
    parser.add_argument(
        "--language", choices=EDITIONS, default="en", help="the edition to copy (default: en)"
    )
    options = parser.parse_args(argv)
    folder = options.folder
    try:
        lessons = lesson_files(options.language)
        make_folder(folder)
        # A link whose target is missing is the learner's too.
        missing = [one for one in lessons if not os.path.lexists(folder / one.name)]
        write_files((folder / one.name, one.read_bytes()) for one in missing)
    except UsageError as error:
        print(f"lualens lessons: {error}", file=sys.stderr)
        return 1
    for lesson in lessons:
        print(f"{'copied' if lesson in missing else 'kept  '} {folder / lesson.name}")
    if len(missing) < len(lessons):
        print("For a fresh copy of a lesson that was kept, rename yours and run this again.")
    print(f"Start with: {_lab_command(folder / lessons[0].name)}")
    return 0


def _lab_command(notebook: Path) -> str:
    """The installer puts only `lualens` on the path, so Jupyter may need its full name."""
    is_on_path = shutil.which("jupyter-lab") is not None
    beside_us = shutil.which("jupyter-lab", path=sysconfig.get_path("scripts"))
    program = ["jupyter", "lab"] if is_on_path or beside_us is None else [beside_us]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*program, str(notebook)])
