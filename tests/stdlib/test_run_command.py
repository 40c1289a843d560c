"""`lualens run`, as a user's shell sees it."""

import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "lualens_kernel.cli", "run"]


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin="", **variables):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("LUA_")}
        result = subprocess.run(
            [*COMMAND, *arguments],
            cwd=tmp_path,
            env=clean | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        return result.returncode, result.stdout, result.stderr

    return run


def test_script_gets_its_arguments(run, tmp_path):
    script = b"\xef\xbb\xbf#!/usr/bin/env lua\r\nprint(arg[-1], arg[0], #arg, x, ...)\r\n"
    (tmp_path / "mon é.lua").write_bytes(script)
    assert run("-ex=1", "mon é.lua", "-e", "ü") == (0, "-ex=1\tmon é.lua\t2\t1\t-e\tü\n", "")


def test_options_take_effect_in_order(run, tmp_path):
    (tmp_path / "mod-v2.lua").write_text("return x")
    code = "warn('heard') print(mod, other, _VERSION)"
    assert run(
        "--lua",
        "5.4",
        "-e",
        "warn('unheard') x = 7",
        "-W",
        "-lmod-v2",
        "-l",
        "other=mod-v2",
        "-e",
        code,
    ) == (0, "7\t7\tLua 5.4\n", "Lua warning: heard\n")


def test_script_on_standard_input(run):
    assert run("-", "a", stdin="print(...)") == (0, "a\n", "")
    assert run(stdin="x = = 1") == (1, "", "lualens: stdin:1: unexpected symbol near '='\n")


def test_standard_input_is_data_after_dash_e(run):
    assert run("-e", "print(io.read('n', 'l', 'a'))", stdin="12 b\nc") == (0, "12\t b\tc\n", "")


def test_error_is_reported_with_a_traceback_and_the_state_is_closed(run):
    code = "kept = setmetatable({}, {__gc = function() print('finalized') end}) error('oops')"
    assert run("-e", code) == (
        1,
        "finalized\n",
        "lualens: (command line):1: oops\nstack traceback:\n\t[C]: in global 'error'\n"
        "\t(command line):1: in main chunk\n\t[C]: in ?\n",
    )


def test_error_object_that_describes_itself_gets_no_traceback(run):
    code = "error(setmetatable({}, {__tostring = function() return 'mine' end}))"
    assert run("-e", code) == (1, "", "lualens: mine\n")


def test_missing_script(run):
    assert run("no.lua") == (1, "", "lualens: cannot open no.lua: No such file or directory\n")


@pytest.mark.parametrize(
    ("call", "status", "output"),
    [("os.exit(3)", 3, ""), ("os.exit(false, true)", 1, "closed\nfinalized\n")],
)
def test_exit_closes_the_state_only_on_request_but_always_flushes(
    run, tmp_path, call, status, output
):
    code = f"""
        local guard <close> = setmetatable({{}}, {{
          __close = function() print('closed') end, __gc = function() print('finalized') end}})
        local file = io.open('out', 'w'):write('saved')
        pcall(function() {call} end)"""
    assert run("-e", code) == (status, output, "")
    assert (tmp_path / "out").read_text() == "saved"


def test_environment_variables_unless_ignored(run):
    variables = {"LUA_INIT": "x = 1", "LUA_PATH": "no", "LUA_PATH_5_5": "a/?;;b/?"}
    code = "print(x, package.path:match('^a/%?;.+;b/%?$') ~= nil)"
    assert run("-e", code, **variables) == (0, "1\ttrue\n", "")
    assert run("-E", "-e", code, **variables) == (0, "nil\tfalse\n", "")


def test_memory_option_sets_the_limit(run):
    assert run("--memory", "2", "-e", "print(pcall(string.rep, 'x', 3e6))")[1] == (
        "false\tnot enough memory\n"
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-x"], "unrecognized option '-x'"),
        (["-e"], "'-e' needs argument"),
        (["--lua=5.1"], "unknown version '5.1': choose 5.5 or 5.4"),
        (["--memory", "lots"], "'--memory' needs a number of megabytes, not 'lots'"),
    ],
)
def test_bad_options(run, arguments, problem):
    status, output, errors = run(*arguments)
    assert (status, output) == (1, "")
    assert errors.startswith(f"lualens: {problem}\nusage: lualens run")


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.parametrize(
    "work",
    [
        "('a'):rep(1e6):find('.*.*.*b')",
        "('a'):rep(1e6):gsub('a*b', '')",
        "('a'):rep(1e3):match('%baa.-.-.-.-b')",
        "table.move({}, 1, math.maxinteger - 1, 2)",
    ],
)
def test_interrupt_stops_endless_library_work(work):
    code = f"print('ready') io.flush() local _ = {work}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-e", code], **pipes) as child:
        try:
            assert child.stdout.readline() == b"ready\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.1)
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 1
            assert child.stderr.readline() == b"lualens: interrupted!\n"
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("for k in next, {} do k = 1 end", "use lualens run --lua 5.4."),
        ("local function f(total)\n  return totl + 1\nend f()", "did you mean 'total'?"),
        ("print(table.getn {})", "Write #t"),
        ("%open", "only in a notebook's cell"),
        ("string.rep('x', 1 << 40)", "--memory 2048"),
    ],
)
def test_an_error_ends_with_a_hint(run, code, hint):
    status, _, errors = run(stdin=code)
    assert status == 1
    assert errors.rpartition("\nhint: ")[2].endswith(f"{hint}\n")


def test_the_first_word_in_arg_starts_the_same_lua(run):
    assert run("-W", "--lua=5.4", "-", stdin="print(arg[-3], arg[-2], arg[-1])")[1] == (
        "nil\tlualens-5.4\t-W\n"
    )
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for version in "5.5", "5.4":
        module, _, function = project["scripts"][f"lualens-{version}"].partition(":")
        launcher = f"import {module}; {module}.{function}()"
        command = [sys.executable, "-c", launcher, "-e", "print(_VERSION, arg[0], arg[1])"]
        assert subprocess.check_output(command, text=True) == (
            f"Lua {version}\tlualens-{version}\t-e\n"
        )


def test_an_error_is_reported_when_no_file_can_be_opened():
    code = "local t = {} while true do t[#t + 1] = assert(io.open '/dev/null') end"
    command = ["sh", "-c", 'ulimit -n 50 && exec "$@"', "sh", *COMMAND, "-e", code]
    errors = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    assert errors.startswith("lualens: (command line):1: /dev/null: Too many open files\n")
    assert "Traceback" not in errors
