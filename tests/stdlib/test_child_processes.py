"""`os.execute` and `io.popen`, with streams that are not the process's, as in a notebook."""

import os

import pytest

from oracle import machine, run_on

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are for a POSIX shell")


def test_how_a_command_ended():
    code = """
        print(os.execute())
        for _, command in ipairs{"true", "exit 3", "kill -s TERM $$"} do
          print(os.execute(command))
          print(io.popen(command):close())
        end
        print(pcall(io.popen, "true", "rw"))
        local pipe = io.popen("echo 12 é")
        print(pipe:read("n", "a"))
        print(pipe:seek())
        print(pipe:write("x"))"""
    assert run_on(machine(), code).output.splitlines() == [
        "true",
        *["true\texit\t0"] * 2,
        *["nil\texit\t3"] * 2,
        *["nil\tsignal\t15"] * 2,
        "false\tbad argument #2 to 'io.popen' (invalid mode)",
        "12\t é",
        "",
        "nil\tIllegal seek\t29",
        "nil\tBad file descriptor\t9\t0",
    ]


def test_output_reaches_the_host_in_order():
    vm = machine()
    code = """
        io.write("before ") os.execute("echo child; echo problem >&2")
        io.popen("tr a-z A-Z", "w"):write("piped\\n"):close()
        print("after")"""
    assert run_on(vm, code).output == "before child\nPIPED\nafter\n"
    assert vm.host.stderr.getvalue() == b"problem\n"


def test_a_child_that_writes_much_while_lua_feeds_it_does_not_block():
    code = "io.popen('cat', 'w'):write(('x'):rep(1e6)):close()"
    assert run_on(machine(), code).output == "x" * 1_000_000


def test_a_child_sees_what_lua_wrote_but_not_the_hosts_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "file = io.open('data', 'w'):write('buffered') print(io.popen('cat data -'):read('a'))"
    assert run_on(machine(stdin=b"for Lua"), code).output == "buffered\n"


def test_a_background_job_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("gate")
    outcome = run_on(machine(), "print(os.execute('cat gate &'))")
    (tmp_path / "gate").write_text("")
    assert outcome.output == "true\texit\t0\n"


def test_a_named_pipe_opens_for_reading_and_writing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    code = "f = io.open('pipe', 'r+') f:write('7 up'):flush() print(f:read('n'), f:close())"
    assert run_on(machine(), code).output == "7\ttrue\n"


def test_output_past_the_backlog_waits_and_is_not_lost():
    vm = machine()
    code = """
        local flood = io.popen("head -c 20000000 /dev/zero", "w")
        local chatty = io.popen("head -c 1000000 /dev/zero >&2; echo done")
        os.execute("sleep 0.2")
        print(chatty:read())
        flood:close()"""
    output = run_on(vm, code).output
    assert (len(output), output.replace("\0", "")) == (20_000_005, "done\n")
    assert len(vm.host.stderr.getvalue()) == 1_000_000
