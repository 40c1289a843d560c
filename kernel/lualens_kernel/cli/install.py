"""`lualens install`: register the kernels with any Jupyter on this machine.

The kernelspecs in the wheel say `python`, which suits a Jupyter in the same environment. These are
the same specs with this interpreter's full path.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager

KERNELSPECS = Path(__file__).parents[1] / "kernelspecs"


def register(*, prefix: str | None) -> list[str]:
    """Install each kernelspec under `prefix`, or for the user, and return the folders written."""
    folders = []
    for template in sorted(KERNELSPECS.glob("*/kernel.json")):
        spec = json.loads(template.read_text(encoding="utf-8"))
        spec["argv"][0] = sys.executable
        name = template.parent.name
        with tempfile.TemporaryDirectory() as scratch:
            # Not the scratch folder itself, whose owner-only permissions would be copied.
            staged = Path(scratch, name)
            staged.mkdir()
            (staged / "kernel.json").write_text(json.dumps(spec, indent=2), encoding="utf-8")
            folders.append(
                KernelSpecManager().install_kernel_spec(
                    str(staged), name, user=prefix is None, prefix=prefix
                )
            )
    return folders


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
    except OSError as error:
        print(f"lualens install: {error}", file=sys.stderr)
        return 1
    for folder in folders:
        print(f"Registered {Path(folder).name} in {folder}")
    return 0
