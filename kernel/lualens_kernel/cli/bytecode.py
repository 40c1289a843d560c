"""`lualens bytecode`: list what a script compiles to, without running it."""

import argparse
import contextlib
import os
import sys
from pathlib import Path

from lualens.compiler import compile_chunk
from lualens.compiler.binary import SIGNATURE, undump
from lualens.compiler.listing import listing
from lualens.dialect import DIALECTS
from lualens.scalars import from_bytes, to_bytes, to_text
from lualens.stdlib.loading import chunk_of_file
from lualens.syntax.errors import LuaSyntaxError


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="lualens bytecode", description="List a script's bytecode, as luac -l -p does."
    )
    parser.add_argument("script", help="a Lua file, or - for the standard input")
    parser.add_argument("--lua", choices=DIALECTS, default="5.5", help="the language version")
    parser.add_argument(
        "-l", "--full", action="store_true", help="also list constants, locals and upvalues"
    )
    options = parser.parse_args(argv)
    try:
        if options.script == "-":
            name, content = "=stdin", sys.stdin.buffer.read()
        else:
            name = "@" + from_bytes(os.fsencode(options.script))
            content = Path(options.script).read_bytes()
        chunk = chunk_of_file(from_bytes(content))
        load = undump if chunk.startswith(SIGNATURE[0]) else compile_chunk
        prototype = load(chunk, name, DIALECTS[options.lua])
    except OSError as error:
        print(f"lualens bytecode: cannot open {options.script}: {error.strerror}", file=sys.stderr)
        return 1
    except LuaSyntaxError as error:
        print(f"lualens bytecode: {to_text(error.message)}", file=sys.stderr)
        return 1
    with contextlib.suppress(BrokenPipeError):  # as with `| head`
        sys.stdout.buffer.write(to_bytes(listing(prototype, full=options.full)))
        sys.stdout.buffer.flush()
    return 0
