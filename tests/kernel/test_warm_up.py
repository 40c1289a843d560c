"""An idle kernel gets ready for its first picture, and nobody can tell."""

import subprocess
import sys
from collections import deque

from lualens.dialect import LUA_55
from lualens_kernel.jupyter import warm_up
from lualens_kernel.recording import Recorder

COUNTER = "local function new(n) return function() n = n + 1 end end; f = new(1)"
WARM = """
import sys
from lualens.dialect import LUA_55
from lualens_kernel.jupyter import warm_up
from lualens_kernel.recording import Recorder

warm_up._QUIET_SECONDS = 0
jobs = []
warm_up.WarmUp(LUA_55, lambda _, job: jobs.append(job))
while jobs:
    jobs.pop()()
"""


def in_new_process(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_nothing_is_left_to_import_for_the_first_pictures():
    program = f"""{WARM}
cells, loaded = Recorder(), set(sys.modules)
print([cells.run(code).views for code in ({COUNTER!r}, "%open", "%gc")], set(sys.modules) - loaded)
"""
    assert in_new_process(program) == "[['upvalues'], ['open'], ['gc']] set()\n"


def test_a_missing_library_is_not_mentioned():
    assert in_new_process(f"import sys; sys.modules['pygraphviz'] = None{WARM}") == ""


def test_a_session_goes_on_as_it_would_have(tmp_path):
    def run(steps):
        cells = Recorder()
        cells.run("%language es")
        cells.run(f"file = io.open([[{tmp_path / 'out'}]], 'w'); file:write('unflushed')")
        deque(steps)
        assert (tmp_path / "out").read_text() == ""
        code = f"{COUNTER}; print(f, {{}}, collectgarbage('count'))"
        return cells.run(code).messages

    assert run(warm_up._steps(LUA_55)) == run(())


def test_requests_put_it_off(monkeypatch):
    now, steps, jobs = [0.0], deque(range(3)), []
    monkeypatch.setattr(warm_up.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(warm_up, "_steps", lambda _: iter(steps.popleft, 2))
    warming = warm_up.WarmUp(LUA_55, lambda _, job: jobs.append(job))
    for seconds, has_request, left in (1, False, 2), (1, True, 2), (0.1, False, 2), (1, False, 1):
        now[0] += seconds
        if has_request:
            warming.put_off()
        jobs.pop()()
        assert len(steps) == left
    jobs.pop()()
    assert not jobs
