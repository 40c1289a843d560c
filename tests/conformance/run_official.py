"""Run Lua's official test suite, unmodified, under `lualens run`.

    python tests/conformance/run_official.py path/to/lua/testes [--lua 5.4] [--guessing] [NAME ...]

The suite is the folder `testes` of github.com/lua/lua, at tag v5.5.0 or v5.4.8. It writes files
beside itself, so it runs in a temporary copy.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The other files need the C API, the `lua` program itself or gigabytes of memory.
NAMES = (
    "attrib bitwise calls closure constructs coroutine cstack db errors events files gc gengc goto "
    "literals locals math nextvar pm sort strings tpack utf8 vararg verybig"
)
SETTINGS = "_port=true _soft=true _nomsg=true"
# The command, on a machine with no patience.
GUESSING = (
    "import runpy, lualens.vm.machine; lualens.vm.machine.PATIENCE = 0; "
    "runpy.run_module('lualens_kernel.cli', run_name='__main__')"
)


def run_file(folder, name, version, timeout, is_guessing):
    """None if the file passes, or else the reason."""
    start = ["-c", GUESSING] if is_guessing else ["-m", "lualens_kernel.cli"]
    command = [sys.executable, *start, "run", "--lua", version]
    try:
        result = subprocess.run(
            [*command, "-e", SETTINGS, f"{name}.lua"],
            cwd=folder,
            input=b"",
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return f"not finished after {timeout} s"
    if result.returncode == 0:
        return None
    return f"exit status {result.returncode}\n{result.stderr.decode(errors='replace')[-1500:]}"


def main():
    parser = argparse.ArgumentParser(description="Run Lua's official test suite.")
    parser.add_argument("suite", type=Path, help="the folder that holds all.lua")
    parser.add_argument("names", nargs="*", default=NAMES.split(), help="files, without .lua")
    parser.add_argument("--lua", choices=["5.5", "5.4"], default="5.5")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for each file")
    parser.add_argument(
        "--guessing", action="store_true", help="translate from the first notes, and so miss often"
    )
    options = parser.parse_intermixed_args()
    if not (options.suite / "all.lua").is_file():
        parser.error(f"there is no all.lua in {options.suite}")

    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("LUALENS_CACHE", str(Path(scratch, "cache")))
        folder = shutil.copytree(options.suite, Path(scratch, "testes"))
        for name in options.names:
            started = time.monotonic()
            problem = run_file(folder, name, options.lua, options.timeout, options.guessing)
            passed += problem is None
            verdict = "ok" if problem is None else f"FAILED: {problem}"
            print(f"{name:<11}{time.monotonic() - started:6.1f} s  {verdict}", flush=True)
    print(f"{passed} of {len(options.names)} files pass")
    return 0 if passed == len(options.names) else 1


if __name__ == "__main__":
    sys.exit(main())
