"""Run the tests of Penlight, LuaFileSystem and lua-cjson, unmodified, and Luacheck's command.

    python tests/conformance/run_libraries.py FOLDER [--lua 5.5] [NAME ...]

FOLDER holds clones of github.com/lunarmodules/{Penlight,luafilesystem,luacheck,argparse} and
github.com/openresty/lua-cjson. The tests write files beside themselves, so they run in a copy.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PATIENCE = 900  # seconds for one program


class Runner:
    def __init__(self, version, scratch):
        # Penlight's tests start the Lua that runs them. That must be this checkout too.
        self.command = scratch / f"lualens-{version}"
        words = [sys.executable, "-m", "lualens_kernel.cli", "run", "--lua", version]
        self.command.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        self.command.chmod(0o755)
        self.path = os.pathsep.join([str(scratch), *os.get_exec_path()])
        os.environ.setdefault("LUALENS_CACHE", str(scratch / "cache"))

    def run(self, folder, lua_path, *arguments):
        return subprocess.run(
            [self.command, *arguments],
            cwd=folder,
            env=os.environ | {"PATH": self.path, "LUA_PATH": f"{lua_path};;"},
            input="",
            capture_output=True,
            errors="replace",
            timeout=PATIENCE,
        )


def problem_with(result, status=0, output=None):
    if result.returncode != status:
        return f"exit status {result.returncode}\n{result.stdout[-500:]}{result.stderr[-1500:]}"
    if output is not None and not re.search(output, result.stdout):
        return f"it printed\n{result.stdout[-1500:]}"
    return None


# Each suite yields the name of a check, and None if it passes or else the reason.


def penlight(runner, folder):
    for path in sorted(folder.glob("tests/*.lua")):
        lua_path = f"{folder}/lua/?.lua;{folder}/lua/?/init.lua"
        yield path.name, problem_with(runner.run(folder, lua_path, f"tests/{path.name}"))


def luafilesystem(runner, folder):
    yield "test.lua", problem_with(runner.run(folder, "", "tests/test.lua"), output="Ok!")


def cjson(runner, folder):
    tests, lua_path = folder / "tests", f"{folder}/lua/?.lua;{folder}/?.lua"
    characters = map(chr, [*range(0xD800), *range(0xE000, 0x110000)])
    (tests / "utf8.dat").write_bytes("".join(characters).encode())
    samples = sorted(path.name for path in tests.glob("*.json"))
    result = runner.run(tests, lua_path, "test.lua", *samples)
    verdicts = re.findall(r"^==> Test \[\d+\] (.*): (PASS|FAIL)$", result.stdout, re.MULTILINE)
    failed = "\n".join(name for name, verdict in verdicts if verdict == "FAIL")
    yield f"test.lua ({len(verdicts)})", failed or problem_with(result, output="all tests succ")

    text = (tests / "agentzh.t").read_text()
    for case in re.finditer(r"=== (TEST \d+).*?--- lua\n(.*?)--- out\n(.*?)(?====|\Z)", text, re.S):
        name, program, output = case.groups()
        expected = rf"\A{re.escape(output.strip())}\n\Z"
        yield name, problem_with(runner.run(tests, lua_path, "-e", program), output=expected)


def luacheck(runner, folder):
    project = folder.parent / "project"
    (project / "inner").mkdir(parents=True)
    (project / "clean.lua").write_text("return 1\n")
    (project / "inner" / "careless.lua").write_text("local unused\ntotal = totl\n")
    lua_path = f"{folder}/src/?.lua;{folder}/src/?/init.lua;{folder.parent}/argparse/src/?.lua"
    command = folder / "bin" / "luacheck.lua"
    result = runner.run(project, lua_path, command, "--no-color", ".")
    yield "a project", problem_with(result, 1, "3 warnings / 0 errors in 2 files")
    result = runner.run(folder, lua_path, command, "--no-color", "src/luacheck/stages")
    yield "its own stages", problem_with(result, 0, r"0 warnings / 0 errors in \d\d files")


SUITES = {
    "Penlight": penlight,
    "luafilesystem": luafilesystem,
    "lua-cjson": cjson,
    "luacheck": luacheck,
}


def main():
    parser = argparse.ArgumentParser(description="Run the tests of well-known libraries.")
    parser.add_argument("folder", type=Path, help="the folder that holds the clones")
    parser.add_argument("names", nargs="*", default=list(SUITES), help=", ".join(SUITES))
    parser.add_argument("--lua", choices=["5.5", "5.4"], default="5.4")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - SUITES.keys():
        parser.error(f"there is no suite called {unknown.pop()}")
    clones = options.names + ["argparse"] * ("luacheck" in options.names)
    if missing := [name for name in clones if not (options.folder / name).is_dir()]:
        parser.error(f"there is no {missing[0]} in {options.folder}")

    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        runner = Runner(options.lua, scratch)
        for name in clones:
            shutil.copytree(options.folder / name, scratch / name, symlinks=True)
        for name in options.names:
            problems, started = [], time.monotonic()
            for check, problem in SUITES[name](runner, scratch / name):
                verdict = "ok" if problem is None else f"FAILED: {problem}"
                print(f"{check:<24}{time.monotonic() - started:6.1f} s  {verdict}", flush=True)
                problems.append(problem)
                started = time.monotonic()
            print(f"{name}: {problems.count(None)} of {len(problems)} pass")
            failures += len(problems) - problems.count(None)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
