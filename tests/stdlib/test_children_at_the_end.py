"""Child processes at a shutdown, a restart, an interrupt and the end of `lualens run`."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from live_kernel import LiveKernel, descendants, has_ended, wait_until

RUN = [sys.executable, "-m", "lualens_kernel.cli", "run"]
UNCLOSED = """
    log = io.open("log", "a") log:write("written ")
    last = setmetatable({}, {__gc = function()
      log:write("finalized ")
      io.open("late", "a"):write("late ")
    end})
    fed = io.popen("sleep 0.1; cat >> fed", "w") fed:write("fed ")
    done = io.popen("echo hi") done:read("a")
    fed:write("again ")
"""


def assert_nothing_lost(folder, times):
    assert (folder / "log").read_text() == "written finalized " * times
    assert (folder / "late").read_text() == "late " * times
    assert (folder / "fed").read_text() == "fed again " * times


def test_restart_and_shutdown_lose_nothing(jupyter_path, tmp_path):
    kernel = LiveKernel(tmp_path)
    try:
        assert kernel.run(UNCLOSED).error is None
        kernel.restart()
        assert_nothing_lost(tmp_path, 1)
        stuck = 'stuck = {} for i = 1, 30 do stuck[i] = io.popen("sleep 600 | cat") end'
        assert kernel.run(UNCLOSED + stuck).error is None
        children = descendants(kernel)
        kernel.manager.shutdown_kernel()
        assert_nothing_lost(tmp_path, 2)
        wait_until(lambda: all(map(has_ended, children)))
    finally:
        kernel.stop()


def test_reset_loses_nothing(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.run(UNCLOSED)
    assert cells.run("%reset").error is None
    assert_nothing_lost(tmp_path, 1)


@pytest.mark.parametrize("ending", ["", "os.exit(0, true)", "error('x')"])
def test_the_end_of_a_script_loses_nothing(tmp_path, ending):
    subprocess.run([*RUN, "-e", UNCLOSED + ending], cwd=tmp_path, capture_output=True, timeout=60)
    assert_nothing_lost(tmp_path, 1)


PIPELINE = "[[(trap '' INT; echo busy >&2; sleep 600) | cat]]"
WAITS = {
    "execute": f"os.execute({PIPELINE})",
    "read": f"p = io.popen({PIPELINE}) p:read()",
    "lines": f"for line in io.popen({PIPELINE}):lines('n') do end",
    "write": f"p = io.popen({PIPELINE}, 'w') p:write(('x'):rep(1e6))",
    "close": f"io.popen({PIPELINE}):close()",
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_signal_to_the_kernel_alone_stops_the_awaited_pipeline(kernel, wait):
    kernel.run("other = io.popen('exec cat', 'w')")
    others = descendants(kernel)
    kernel.start(WAITS[wait])
    kernel.wait_for_text("busy")
    pipeline = [one for one in descendants(kernel) if one not in others]
    assert len(pipeline) > 1
    os.kill(kernel.manager.provisioner.pid, signal.SIGINT)
    assert kernel.finish().error.name == "Interrupted"
    wait_until(lambda: all(map(has_ended, pipeline)))
    assert kernel.run("other:write('alive'):close();").stdout == "alive"


def test_the_child_of_a_script_can_read_the_terminal():
    ours, theirs = pty.openpty()
    own_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    code = "os.exit(select(3, os.execute('read a; read b < /dev/tty; exit $((a + b))')))"
    with subprocess.Popen(
        [sys.executable, "-c", own_terminal, *RUN, "-e", code], stdin=theirs
    ) as run:
        os.write(ours, b"3\n4\n")
        assert run.wait(timeout=60) == 7
    os.close(ours)
    os.close(theirs)
