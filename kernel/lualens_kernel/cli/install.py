"""`lualens install`: register the kernels with any Jupyter on this machine.

The kernelspecs in the wheel say `python`, which suits a Jupyter in the same environment. These are
the same specs with this interpreter's full path.
"""

import argparse
import json
import sys
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir

from lualens_kernel.errors import UsageError
from lualens_kernel.files import make_folder, write_files

KERNELSPECS = Path(__file__).parents[1] / "kernelspecs"


def register(*, prefix: str | None) -> list[Path]:
    """Install each kernelspec under `prefix`, or for the user, and return the folders written."""
    data_folder = Path(jupyter_data_dir()) if prefix is None else Path(prefix, "share", "jupyter")
    specs = []
    for template in sorted(KERNELSPECS.glob("*/kernel.json")):
        spec = json.loads(template.read_text(encoding="utf-8"))
        spec["argv"][0] = sys.executable
        folder = data_folder.absolute() / "kernels" / template.parent.name
        make_folder(folder)
        specs.append((folder / template.name, json.dumps(spec, indent=2).encode()))
        specs += [
            (folder / logo.name, logo.read_bytes()) for logo in template.parent.glob("logo-*")
        ]
    # uv and conda link an environment's files to a cache, which other environments share.
    return list(dict.fromkeys(path.parent for path in write_files(specs, keep_links=False)))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="lualens install", description="Register the lualens and lualens-5.4 kernels."
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="for this user (the default)")
    where.add_argument(
        "--sys-prefix",
        dest="prefix",
        action="store_const",
        const=sys.prefix,
        help="in this Python environment",
    )
    where.add_argument("--prefix", metavar="P", help="in P/share/jupyter/kernels")
    try:
        folders = register(prefix=parser.parse_args(argv).prefix)
    except UsageError as error:
        print(f"lualens install: {error}", file=sys.stderr)
        return 1
    for folder in folders:
        print(f"Registered {folder.name} in {folder}")
    return 0
