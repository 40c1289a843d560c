"""`python -m lualens_kernel -f CONNECTION_FILE`: what Jupyter starts."""

import argparse

from ipykernel.kernelapp import IPKernelApp

from lualens.dialect import DIALECTS
from lualens_kernel.kernel import LuaKernel


class KernelApp(IPKernelApp):
    def init_path(self) -> None:
        """Keep the notebook's folder off Python's path, where a file could shadow a module."""

    def init_pdb(self) -> None:
        """There is no Python to debug."""


def main() -> None:
    parser = argparse.ArgumentParser(
        usage="Jupyter starts this with -f FILE. The command line is: python -m lualens_kernel.cli",
        allow_abbrev=False,
    )
    parser.add_argument("-f", dest="connection_file", required=True)
    parser.add_argument("--lua", choices=DIALECTS, default="5.5")
    options, jupyter_options = parser.parse_known_args()
    LuaKernel.dialect = DIALECTS[options.lua]
    # Only Lua writes to a cell. What Python and Graphviz print goes to the server's log.
    app = KernelApp.instance(kernel_class=LuaKernel, outstream_class=None)
    app.initialize(["-f", options.connection_file, *jupyter_options])
    app.start()
    app.kernel.close()


if __name__ == "__main__":
    main()
