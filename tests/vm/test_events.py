"""What listeners are told, and what the machine needs in order to run."""

import subprocess
import sys

import pytest

from lualens.vm import frames
from lualens.vm.events import Listener
from oracle import machine, run_on


def listening(vm, *names, follows=True):
    """Add a listener, and return the list in which it keeps the events of these names."""
    events = []

    def method(name):
        return lambda _self, *arguments: events.append((name, *arguments))

    methods = {name: method(name) for name in names}
    vm.add_listener(type("Keeper", (Listener,), {"follows_instructions": follows, **methods})())
    return events


def test_every_listener_hears_the_collector_and_only_a_follower_makes_code_step():
    vm = machine()
    names = "called", "marked_for_finalization", "collector_called", "queued", "finalizing"
    journal = listening(vm, *names, follows=False)
    assert not vm.watching
    trace = listening(vm, *names)
    run_on(vm, "setmetatable({}, {__gc = type}) collectgarbage()")
    assert [event[0] for event in journal] == list(names[1:])
    assert [event for event in trace if event[0] != "called"] == journal != trace
    for listener in vm.listeners * 2:
        vm.remove_listener(listener)
    assert vm.listeners == () and not vm.watching


def test_caught_tells_whether_a_pcall_did():
    vm = machine()
    events = listening(vm, "caught")
    run_on(
        vm,
        """pcall(error, "a") xpcall(error, type, "b") load(function() error("c", 0) end)
        setmetatable({}, {__gc = function() error("d", 0) end}) collectgarbage() error("e", 0)""",
    )
    assert {error.value: is_protected for _, error, is_protected in events} == {
        "a": True,
        "b": True,
        "c": False,
        "d": False,
        "e": False,
    }


def test_resumed_tells_whether_it_is_only_to_close():
    vm = machine()
    events = listening(vm, "resumed")
    run_on(
        vm,
        """local function body(stop) local _ <close> = setmetatable({}, {__close = type}) stop() end
        local co = coroutine.create(body) coroutine.resume(co, coroutine.yield) coroutine.close(co)
        pcall(coroutine.wrap(body), error)""",
    )
    assert [event[-1] for event in events] == [False, True, False, True]


def test_the_debug_library_reports_after_the_change():
    vm = machine()
    events = listening(vm, "upvalue_set", "upvalue_joined", follows=False)
    run_on(
        vm,
        """local a, b = 1, 2 function f() return a end function g() return b end
        debug.setupvalue(g, 1, 3) debug.upvaluejoin(f, 1, g, 1)""",
    )
    f = vm.globals.get("f")
    assert events == [("upvalue_set", f.upvalues[0], 2), ("upvalue_joined", f, 0)]


def test_a_role_must_name_a_local_that_exists():
    with pytest.raises(TypeError, match="no local 'activation'"):
        frames.role(frames.STEPS, local="activation")(lambda renamed: None)


def test_a_native_must_take_itself_first():
    with pytest.raises(TypeError, match="must take"):
        machine().heap.new_native("?", lambda *_: None)


def test_only_a_resume_imports_greenlet_and_the_machine_imports_no_collector():
    program = """if True:
        import io, sys
        import lualens.vm.machine
        assert "lualens.gc" not in sys.modules
        import lualens.observe
        from lualens.dialect import LUA_55
        from lualens.state import new_machine
        from lualens.stdlib.loading import load_chunk
        from lualens.vm.host import Host
        vm = new_machine(LUA_55, Host(io.BytesIO(), io.BytesIO(), io.BytesIO()))
        for source in "co = coroutine.wrap(type) collectgarbage()", "co(1)":
            assert "greenlet" not in sys.modules
            vm.protect(load_chunk(vm, source, "=test"))
        assert "greenlet" in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
