"""An interrupt, however it is sent, stops the cell and its commands, and keeps the kernel."""

import json
import os
import signal
import sys

import pytest

from live_kernel import PATIENCE, LiveKernel, descendants, has_ended, wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are for a POSIX shell")

# As on Windows, the signal that this branch raises does not end the main thread's read of a pipe.
AS_ON_WINDOWS = """
import sys, types
import lualens.vm.interrupts, lualens_kernel.jupyter.interrupts, lualens_kernel.__main__

class Windows(types.ModuleType):
    platform = "win32"
    def __getattr__(self, name): return getattr(sys, name)

lualens.vm.interrupts.sys = lualens_kernel.jupyter.interrupts.sys = Windows("sys")
lualens_kernel.__main__.main()
"""

PIPELINE = "sleep 600 | sleep 600"
WAITS_FOR_COMMANDS = {
    "execute": f"os.execute('{PIPELINE}')",
    "read": f"io.popen('{PIPELINE}'):read('a')",
    "write": f"io.popen('{PIPELINE}', 'w'):write(('x'):rep(1e6))",
    "close": f"io.popen('{PIPELINE}'):close()",
}


@pytest.fixture(scope="module", params=["message", "signal", "windows"])
def way(request):
    return request.param


@pytest.fixture(scope="module")
def kernel(way, jupyter_path, tmp_path_factory):
    name = "lualens"
    if way == "windows":
        spec = json.loads((jupyter_path / "kernels/lualens/kernel.json").read_text())
        spec["argv"] = [sys.executable, "-c", AS_ON_WINDOWS, "-f", "{connection_file}"]
        name = way
        (jupyter_path / "kernels" / name).mkdir()
        (jupyter_path / "kernels" / name / "kernel.json").write_text(json.dumps(spec))
    live = LiveKernel(tmp_path_factory.mktemp("kernel"), name)
    live.run("local kept = 'still here'")
    yield live
    live.stop()


def check_interrupt(kernel, way):
    if way == "signal":
        os.kill(kernel.manager.provisioner.pid, signal.SIGINT)
    else:
        kernel.client.control_channel.send(kernel.client.session.msg("interrupt_request", {}))
        reply = kernel.client.get_control_msg(timeout=PATIENCE)
        assert (reply["msg_type"], reply["content"]) == ("interrupt_reply", {"status": "ok"})
    assert "Interrupt" in kernel.finish().error.name
    assert kernel.run("kept").result == "still here"


@pytest.mark.parametrize("name", ["lualens", "lualens-5.4"])
def test_the_kernelspecs_ask_for_messages(jupyter_path, name):
    spec = json.loads((jupyter_path / "kernels" / name / "kernel.json").read_text())
    assert spec["interrupt_mode"] == "message"


@pytest.mark.parametrize("code", ["while true do end", "('a'):rep(99):find(('a*'):rep(30) .. 'b')"])
def test_while_computing(kernel, way, code):
    kernel.start(f"print('started'); {code}")
    kernel.wait_for_text("started")
    check_interrupt(kernel, way)


def test_at_the_input_box(kernel, way):
    kernel.start("io.read()", allow_stdin=True)
    kernel.wait_for_prompt()
    check_interrupt(kernel, way)


@pytest.mark.parametrize("code", WAITS_FOR_COMMANDS.values(), ids=WAITS_FOR_COMMANDS)
def test_while_waiting_for_a_pipeline(kernel, way, code):
    def sleepers():
        return [one for one in descendants(kernel) if one.as_dict(["name"])["name"] == "sleep"]

    kernel.start(code)
    wait_until(lambda: len(sleepers()) == 2)
    pipeline = sleepers()
    check_interrupt(kernel, way)
    wait_until(lambda: all(map(has_ended, pipeline)))


def test_while_asleep_to_let_the_server_catch_up(kernel, way):
    kernel.start("%limits output 1G\nprint(('x'):rep(12e5), 'started', ('x'):rep(4e7))")
    kernel.wait_for_text("started")
    check_interrupt(kernel, way)


def test_a_command_that_is_not_waited_for_goes_on(kernel, way):
    kernel.start("local cat = io.popen('cat', 'w') print('started') while true do end")
    kernel.wait_for_text("started")
    check_interrupt(kernel, way)
    assert kernel.run("cat:write('alive'):close();").stdout == "alive"
