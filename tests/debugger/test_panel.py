"""The debugger's requests and events, with a real kernel."""

import pytest

from live_kernel import PATIENCE


class Client:
    def __init__(self, kernel):
        self.kernel = kernel

    def send(self, command, **arguments):
        content = {"type": "request", "seq": 1, "command": command, "arguments": arguments}
        client = self.kernel.client
        client.control_channel.send(client.session.msg("debug_request", content))

    def receive(self):
        return self.kernel.client.get_control_msg(timeout=PATIENCE)["content"]

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        reply = self.receive()
        assert reply["success"], reply
        return reply["body"]

    def refusal(self, command, **arguments):
        self.send(command, **arguments)
        reply = self.receive()
        assert not reply["success"], reply
        return reply["message"]

    def set_breakpoints(self, path, *lines, **more):
        breakpoints = [{"line": line, **more} for line in lines]
        body = self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=breakpoints)
        return [one["line"] for one in body["breakpoints"] if one["verified"]]

    def break_in_cell(self, code, *lines, **more):
        return self.set_breakpoints(self.ask("dumpCell", code=code)["sourcePath"], *lines, **more)

    def wait_for_stop(self):
        """The reason, and the line of each Lua call."""
        while True:
            assert self.kernel._receive(), self.kernel._transcript
            kind, content = (self.kernel._transcript.messages or [("", {})])[-1]
            if kind == "debug_event" and content["event"] == "stopped":
                self.kernel._transcript.messages.pop()
                frames = self.ask("stackTrace", threadId=1)["stackFrames"]
                lua = (one for one in frames if "presentationHint" not in one)
                return content["body"]["reason"], [one["line"] for one in lua]

    def go(self, command):
        self.ask(command, threadId=1)
        return self.kernel.finish() if command == "continue" else self.wait_for_stop()

    def open(self, node):
        found = self.ask("variables", variablesReference=node["variablesReference"])["variables"]
        return {one["name"]: one for one in found}

    def scope(self, name, frame=1):
        scopes = self.ask("scopes", frameId=frame)["scopes"]
        return self.open(next(one for one in scopes if one["name"] == name))

    def notebook_variables(self):
        return {one["name"]: one for one in self.ask("inspectVariables")["variables"]}

    def evaluate(self, text, frame=1):
        return self.ask("evaluate", expression=text, frameId=frame)["result"]


@pytest.fixture
def panel(kernel):
    client = Client(kernel)
    client.ask("initialize")
    client.ask("attach")
    kernel.run("%reset\n%diagrams off")
    yield client
    client.ask("disconnect")


COUNTER = """local count = 0
local function add(step)
  -- a comment
  count = count + step
  return count
end"""


def test_a_breakpoint_in_a_function_of_an_earlier_cell(kernel, panel):
    kernel.run(
        COUNTER + "\nfor i = 1, 200 do add(0) end",
    )
    assert panel.break_in_cell(COUNTER + "\nfor i = 1, 200 do add(0) end", 3, 99) == [4]
    kernel.start("local x = add(5)\nprint(x)")
    assert panel.wait_for_stop() == ("breakpoint", [4, 1])
    assert panel.ask("debugInfo")["stoppedThreads"] == [1]
    assert panel.scope("Locals")["step"]["value"] == "5"
    assert panel.scope("Upvalues")["count"]["value"] == "0  (open upvalue)"
    assert panel.evaluate("step = step * 2") == ""
    assert panel.go("next") == ("step", [5, 1])
    assert panel.go("stepOut") == ("step", [2])
    assert panel.go("continue").stdout == "10\n"
    assert panel.notebook_variables()["x"]["value"] == "10"


def test_an_edited_cell_has_its_own_breakpoints(kernel, panel):
    edited = COUNTER.replace("-- a comment", "step = step + 1")
    panel.break_in_cell(COUNTER, 5)
    kernel.run(COUNTER)
    panel.break_in_cell(edited, 3, condition="step > 1")
    kernel.run(edited)
    kernel.start("add(1) print(add(2))")
    assert panel.wait_for_stop() == ("breakpoint", [3, 1])
    assert panel.go("continue").stdout == "5\n"


def test_a_breakpoint_in_a_file_outlives_a_reload(kernel, panel):
    file = kernel.folder / "géo metry.lua"
    text = "\ufefflocal M = {}\r\nfunction M.area(r)\r\n  return 3 * r\r\nend\r\nreturn M\r\n"
    file.write_bytes(text.encode())
    assert panel.set_breakpoints(file, 2) == [2]
    assert panel.set_breakpoints(file, 3) == [3]
    for factor in ("3", "40"):
        file.write_bytes(text.replace("3", factor).encode())
        kernel.start("print(require('géo metry').area(2))")
        assert panel.wait_for_stop() == ("breakpoint", [3, 1])
        source = panel.ask("stackTrace")["stackFrames"][0]["source"]
        assert f"{factor} * r" in panel.ask("source", source=source)["content"]
        assert panel.go("continue").stdout == f"{2 * int(factor)}\n"
    assert panel.ask("modules")["modules"][0]["path"] == source["path"]


def test_pause_and_a_breakpoint_reach_a_running_loop(kernel, panel):
    code = "local n, going = 0, true print 'started'\nwhile going do\n  n = n + 1\nend"
    kernel.start(code)
    kernel.wait_for_text("started")
    assert "running" in panel.refusal("stackTrace")
    panel.ask("inspectVariables")
    panel.ask("pause")
    assert panel.wait_for_stop()[0] == "pause"
    panel.evaluate("going = false")
    assert panel.go("continue").error is None
    kernel.start(code)
    kernel.wait_for_text("started")
    panel.break_in_cell(code, 3)
    assert panel.wait_for_stop() == ("breakpoint", [3])
    assert kernel.interrupt().error.name == "Interrupted"
    assert panel.ask("debugInfo")["stoppedThreads"] == []
    assert kernel.run("n > 0").result == "true"


def test_errors_stop_before_anything_is_closed(kernel, panel):
    code = """local function fail(n)
      local guard <close> = setmetatable({}, {__close = function() print "closed" end})
      error("no " .. n)
    end
    pcall(fail, 1)
    coroutine.resume(coroutine.create(fail), 2)
    coroutine.wrap(fail)(3)"""
    for chosen, expected in (("caught", [(1, 5), (2, 6)]), ("uncaught", [(3, 7)])):
        panel.ask("setExceptionBreakpoints", filters=[chosen])
        kernel.start(code)
        for number, line in expected:
            assert panel.wait_for_stop() == ("exception", [3, line])
            assert kernel._transcript.stdout == "closed\n" * (number > 1)
            assert panel.evaluate("collectgarbage() and n, guard") == f"{number}\t{{}}"
            panel.ask("continue")
        assert kernel.finish().error.value.endswith("no 3")


def test_a_million_entries_open_in_pages(kernel, panel):
    kernel.run("""big = setmetatable({name = 'x'}, {__index = error, __len = error})
        for i = 1, 1e6 do big[i] = -i end""")
    ranges = panel.open(panel.notebook_variables()["big"])
    assert len(ranges) == 102
    assert list(ranges)[::101] == ["(metatable)", "name"]
    pages = panel.open(ranges["[990001] … [1000000]"])
    assert panel.open(pages["[999901] … [1000000]"])["[999999]"]["value"] == "-999999"


def test_rendering(kernel, panel):
    kernel.run(COUNTER + "\nt = {inner = {1}}")
    panel.open(panel.notebook_variables()["t"])
    for name, view in (("add", "upvalues"), ("t", "draw"), ("inner", "draw"), ("count", "draw")):
        body = panel.ask("richInspectVariables", variableName=name)
        assert body["metadata"]["lualens"]["view"] == view
        assert "text/html" in body["data"]
    body = panel.ask("richInspectVariables", variableName="gone")
    assert body["data"] == {"text/plain": "there is no variable gone here"}


def test_a_field_is_not_mistaken_for_a_variable_of_the_same_name(kernel, panel):
    kernel.run("local x, t = 'variable', {x = 'field', y = 1}")
    assert list(panel.open(panel.notebook_variables()["t"])) == ["t.x", "y"]
    for name, text in (("x", "variable"), ("t.x", "field")):
        assert text in panel.ask("richInspectVariables", variableName=name)["data"]["text/plain"]


def test_bad_requests_lose_nothing(kernel, panel):
    assert "not stopped" in panel.refusal("evaluate", expression="1")
    kernel.start("local x = 1\nrequire('lualens').breakpoint()\nprint(x)")
    assert panel.wait_for_stop() == ("breakpoint", [2])
    assert "no debug request" in panel.refusal("fly")
    assert "'source'" in panel.refusal("setBreakpoints", source=3)
    assert "'line'" in panel.refusal("setBreakpoints", source={"path": "x"}, breakpoints=[{}])
    assert "no frame" in panel.refusal("scopes", frameId=99)
    assert "before" in panel.refusal("variables", variablesReference=10**9)
    assert "cannot be read" in panel.refusal("source", source={"path": "nowhere"})
    assert "near" in panel.refusal("evaluate", expression="x +")
    assert "stack overflow" in panel.refusal(
        "evaluate", expression="local function f() return 1 + f() end f()"
    )
    assert "os.exit" in panel.refusal("evaluate", expression="os.exit()")
    panel.send("evaluate", expression="print 'spinning' while true do end")
    kernel.wait_for_text("spinning")
    kernel.manager.interrupt_kernel()
    assert "interrupted" in panel.receive()["message"]
    panel.ask("copyToGlobals", srcVariableName="x", dstVariableName="y", srcFrameId=1)
    assert panel.go("continue").stdout == "spinning\n1\n"
    assert kernel.run("y").result == "1"


def test_leaving_while_stopped(kernel, panel):
    code = "print 'one'\nprint 'two'"
    panel.break_in_cell(code, 1, 2)
    kernel.start(code)
    panel.wait_for_stop()
    panel.send("disconnect")
    panel.send("attach")
    assert [panel.receive()["success"] for _ in range(2)] == [True, True]
    assert kernel.finish().stdout == "one\ntwo\n"
    panel.break_in_cell(code, 1)
    kernel.start(code)
    panel.wait_for_stop()
    kernel.restart()
    assert panel.ask("debugInfo")["isStarted"] is False
    assert kernel.run(code).stdout == "one\ntwo\n"
