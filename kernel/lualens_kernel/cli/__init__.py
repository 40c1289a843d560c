"""The `lualens` command.

Each command reads its own arguments and is imported only when named, so that `lualens run` does
not wait for Jupyter to load.
"""

import gc
import io
import sys
from importlib import import_module

from lualens.python_gc import without_python_collector
from lualens_kernel import __version__

USAGE = """\
usage: lualens COMMAND [ARGUMENTS]

  run       run a Lua script, as the lua command does
  bytecode  list a script's bytecode, as luac -l -p does
  export    write the pictures of a notebook or a script to files
  lessons   copy the lesson notebooks to a folder
  install   register the Jupyter kernels

`lualens COMMAND --help` describes a command."""

# The module whose `main(arguments)` is the command.
COMMANDS = {
    "run": "lualens_kernel.cli.run",
    "bytecode": "lualens_kernel.cli.bytecode",
    "export": "lualens_kernel.cli.export",
    "lessons": "lualens_kernel.cli.lessons",
    "install": "lualens_kernel.cli.install",
}


def main(argv: list[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
        return 0
    if command == "--version":
        print(f"lualens {__version__}")
        return 0
    if command not in COMMANDS:
        print(f"lualens: unknown command '{command}'\n\n{USAGE}", file=sys.stderr)
        return 2
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may not fit its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    with without_python_collector():
        module = import_module(COMMANDS[command])
        gc.freeze()  # Python's collector need never look at the modules.
    status: int = module.main(arguments)
    return status
