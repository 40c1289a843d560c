"""Compare our bytecode with real Lua 5.5's over every .lua file in a folder.

    python tests/conformance/compare_bytecode.py LUA_SOURCES/testes

Real Lua's side is what `string.dump` gives under lupa. The exit status is 1 if anything differs.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from lupa import lua55

from lualens.compiler import compile_chunk
from lualens.compiler.binary import dump, undump
from lualens.compiler.bytecode import all_functions
from lualens.dialect import LUA_55
from lualens.scalars import from_bytes, to_bytes

ASPECTS = {
    "instructions": lambda function: function.code,
    "lines": lambda function: (function.line_defined, function.last_line_defined, function.lines),
    "constants": lambda function: list(map(repr, function.constants)),
    "upvalues": lambda function: function.upvalues,
    "locals": lambda function: [
        # A dump does not say which register held a local that was never in scope.
        (local.name, local.start_pc, local.end_pc, local.end_pc > local.start_pc and local.register)
        for local in function.locals
    ],
    "frame": lambda function: (
        function.register_count,
        function.parameter_count,
        function.is_vararg,
        function.has_vararg_table,
    ),
}

_real_dump = lua55.LuaRuntime(encoding=None).eval(
    b"function(source) return string.dump(assert(load(source, '=chunk', 't'))) end"
)


def compare(source):
    """For each function in `source`: its first line, and the aspects in which ours differs."""
    real = undump(from_bytes(_real_dump(to_bytes(source))), "=chunk", LUA_55)
    ours = compile_chunk(source, "=chunk", LUA_55)
    reloaded = undump(dump(ours), "=chunk", LUA_55)
    for expected, *versions in zip(*map(all_functions, (real, ours, reloaded)), strict=True):
        differences = [
            name
            for name, aspect in ASPECTS.items()
            if any(aspect(version) != aspect(expected) for version in versions)
        ]
        yield expected.line_defined, differences


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.rglob("*.lua"))
    if not paths:
        parser.error("no .lua files in that folder")
    total, different = 0, Counter()
    for path in paths:
        source = from_bytes(path.read_bytes()).removeprefix("\xef\xbb\xbf")
        for line, differences in compare("--" + source if source.startswith("#") else source):
            total += 1
            different.update(differences)
            if differences:
                print(f"{path.name}:{line}: different {', '.join(differences)}")
    print(f"{total} functions in {len(paths)} files")
    for name in ASPECTS:
        print(f"same {name:<13}{1 - different[name] / total:8.2%}")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
