"""`python -m lualens_kernel -f CONNECTION_FILE`: what Jupyter starts."""

import argparse
import gc

from lualens.dialect import DIALECTS


def main() -> None:
    parser = argparse.ArgumentParser(
        usage="Jupyter starts this with -f FILE. The command line is: python -m lualens_kernel.cli",
        allow_abbrev=False,
    )
    parser.add_argument("-f", dest="connection_file", required=True)
    parser.add_argument("--lua", choices=DIALECTS, default="5.5")
    options, jupyter_options = parser.parse_known_args()

    # Imports make many objects and no garbage. `serve` turns Python's collector on again.
    gc.disable()
    from lualens_kernel.jupyter.app import serve

    serve(DIALECTS[options.lua], ["-f", options.connection_file, *jupyter_options])


if __name__ == "__main__":
    main()
