"""Traces of the machine's own work: instructions, internals and the collector's steps."""

import pytest
from traced_programs import PROGRAMS
from tracing import film_in, traced

from lualens.dialect import LUA_54, LUA_55
from lualens.gc.checker import check_heap
from lualens.observe.reachability import is_users
from lualens.observe.trace.events import EventKind as Kind
from lualens.vm.events import Listener
from lualens_kernel.export.formats import Options, render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.views.picture import Picture

HEAP = """%diagrams off
local keep = {child = {}}
local function get() return keep end
weak = setmetatable({{}}, {__mode = "v"})
do local a = {}; a.b = {a}; setmetatable({}, {__gc = function() print("gone") end}) end"""


def recording_in(output):
    return Picture.from_output(output).facts.recording


class Follower(Listener):
    follows_instructions = True

    def __init__(self):
        self.ran = []

    def before_instruction(self, activation, starts_line):
        self.ran.append(activation.function.prototype.code[activation.pc].op.name)


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
@pytest.mark.parametrize("name", ["counter", "loop", "break", "pairs", "class", "coroutine"])
def test_each_instruction_that_runs_has_a_step(dialect, name):
    plain, follower = Recorder(dialect), Follower()
    plain.session.vm.add_listener(follower)
    printed = plain.run(PROGRAMS[name]).stdout
    ran = Recorder(dialect).run("%%trace instructions" + PROGRAMS[name])
    recording = recording_in(ran.pictures[0])
    steps, codes = recording.steps, recording.codes
    told = [codes[s.code].instructions[s.instruction][1].opcode for s in steps if s.instruction]
    # An instruction that calls has a step for each event in it. A tail call is told as a call.
    for opcode in set(follower.ran) - {"TAILCALL"}:
        may_call = opcode in ("CALL", "CLOSE", "RETURN", "TFORCALL") or name == "class"
        extra = told.count(opcode) - follower.ran.count(opcode)
        assert extra >= 0 if may_call else extra == 0, opcode
    assert ran.stdout == printed


def test_an_instruction_is_told_with_the_registers_in_use(cells):
    output = traced(cells, "local t, n = {5}, 2\nprint(n * 3, n == 2, t[1] + n)", "instructions")
    told = output["data"]["text/plain"]
    assert "`MULK 3 1 1`: set R3 to R1 (n) * 3. `R3` is now `6`." in told
    recording = recording_in(output)
    registers = {
        recording.codes[0].instructions[step.instruction][1].opcode: [
            slot.value.text for slot in step.after.snapshot.stacks[0].calls[0].slots[3:]
        ]
        for step in recording.steps
        if step.instruction
    }
    assert registers["EQI"] == ["6"] and registers["GETI"] == ["6", "true", "5"]
    assert registers["ADD"] == ["6", "true", "7"] and registers["CALL"] == []
    assert b"MULK       3 1 1" in render_saved(output, "svg", Options(step=9))


def test_internals_tell_of_each_rehash(cells):
    source = "local t = {1, 2}\nt[3] = 3\nt[4] = 4\nt.x = 1\ntable.insert(t, 5)"
    assert "rehash" not in traced(cells, source)["data"]["text/plain"]
    output = traced(cells, source, "internals: rehash")
    assert [
        (step.lines[0], [one.text for one in event.values])
        for step in recording_in(output).steps
        for event in step.events
        if event.kind is Kind.REHASH
    ] == [(3, ["2", "0", "4", "0"]), (5, ["4", "0", "4", "1"]), (6, ["4", "1", "8", "1"])]
    assert "rehashed. Its hash part's size goes from `0` to `1`." in output["data"]["text/plain"]
    assert "5 of 8 used" in output["data"]["text/html"]


@pytest.mark.parametrize(
    "before", ["", "%gc step 4", "%gc step 14", "collectgarbage'generational'"]
)
@pytest.mark.parametrize("magic", ["%gc collect", "%gc step 20", "%gc phase\n%gc phase"])
def test_a_traced_collector_does_what_it_would_have_done(before, magic):
    outcomes = []
    for prefix in ("", "%%trace\n"):
        cells = Recorder()
        cells.run(f"{HEAP}\n{before}")
        ran, heap = cells.run(prefix + magic), cells.session.vm.heap
        assert ran.error is None
        check_heap(cells.session.vm)
        colors = {one.id: one.color for one in heap.objects()}
        outcomes.append((ran.stdout, colors, heap.collector.phase, heap.total_bytes, heap.debt))
    assert outcomes[0] == outcomes[1] and ran.views[-1] == "trace"


def test_the_collector_has_a_step_for_each_object(cells):
    cells.run(HEAP)
    output = cells.run("%%trace\n-- all of a cycle\n%gc collect").pictures[-1]
    subjects = {"visit": set(), "keep": set(), "free": set()}
    for step in recording_in(output).steps:
        event, things = step.events[0], step.after.snapshot.objects
        if event.cause in subjects and event.subject.id > 0:
            subjects[event.cause].add(event.subject.id)
            assert things[event.subject.id].color == (
                "black" if event.cause == "visit" else "white"
            )
            assert all(things[one.id].color == "gray" for one in event.values)
            assert step.lines == (3, 3)
    assert len(subjects["free"]) == 3 and subjects["visit"] < subjects["keep"]
    vm = cells.session.vm
    assert {one.id for one in vm.heap.objects() if is_users(vm, one)} == subjects["keep"]
    told = output["data"]["text/plain"]
    assert "Visited `keep #3`: it turned black, and `keep.child #4` turned gray." in told
    assert "`weak[1]` is now `nil`." in told and "Printed: `gone`." in told
    assert len(film_in(cells.run("%%trace\n%gc step 5").pictures[-1]).frames) == 7
