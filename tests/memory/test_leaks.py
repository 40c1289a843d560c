"""`%%leaks` names the true holder, reports no garbage, and changes nothing."""

import pytest
from leaking_programs import BUS, LEAKING, PENLIGHT, SOUND

from lualens.dialect import LUA_54, LUA_55
from lualens_kernel.export.formats import formats_of, render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.views.picture import Picture


def report(setup, work, dialect=LUA_55):
    if "pl." in setup and not (PENLIGHT / "pl").exists():
        pytest.skip("lua-penlight is not installed")
    cells = Recorder(dialect)
    assert cells.run(f"%diagrams off\n{setup}").error is None
    output = cells.run(f"%%leaks\n{work}")
    assert (output.error, output.views) == (None, ["leaks"])
    return cells, output.pictures[0]


def words(picture):
    return picture["data"]["text/plain"]


@pytest.mark.parametrize("name", LEAKING)
def test_the_first_row_is_the_true_holder(name):
    setup, work, holder = LEAKING[name]
    cells, picture = report(setup, work, LUA_54 if "pl." in setup else LUA_55)
    saved = Picture.from_output(picture)
    assert "no leak" not in words(picture)
    assert saved.drawing.diagram.cards[0].title == holder, words(picture)
    for one in saved.facts.holders:
        assert sum(group.share.bytes for group in one.groups) == one.bytes
    first = saved.facts.holders[0]
    for handle in {first.subject.handle, *(group.share.handle for group in first.groups)}:
        assert "it is reachable" in words(cells.run(f"%why {handle}").pictures[0])


@pytest.mark.parametrize("name", SOUND)
def test_a_program_that_does_not_leak_is_told_so(name):
    setup, work = SOUND[name]
    text = words(report(setup, work, LUA_54 if "pl." in setup else LUA_55)[1])
    assert text.startswith("Leaks: no leak"), text


def test_groups_have_their_line_size_and_path_and_the_containers_are_listed():
    text = words(report(BUS + "open_window(0)", "for i = 1, 100 do open_window(i) end")[1])
    assert "100 tables of In[1]:13, with 20" in text
    assert "bus.handlers.resize[101] → upvalue window" in text
    assert "bus.handlers.resize: from 1 to 101 entries" in text
    assert "In[1]:14 uses only window.dirty, but its upvalue window holds the whole table" in text


@pytest.mark.parametrize(
    ("use", "told"),
    [
        ("function() return data.id end", "uses only data.id,"),
        ("function() return #data end", "uses only #data,"),
        ("function() return data[1], data.id end", "uses only data[1], data.id,"),
        ("function() return data.body end", None),
        ("function() return data end", None),
        ("function(key) return data[key] end", None),
        ("function() return data.id, function() return data end end", None),
        ("{function() return data.id end, function() return data end}", None),
    ],
)
def test_only_a_closure_that_cannot_use_the_rest_is_pointed_out(use, told):
    work = f"for i = 1, 9 do local data = {{i, id = i, body = ('x'):rep(900)}} kept[i] = {use} end"
    text = words(report("kept = {}", work)[1])
    assert told in text if told else "uses only" not in text


def test_it_runs_no_collection_and_changes_nothing():
    work = "for i = 1, 50 do open_window(i) end setmetatable({}, {__gc = error})"
    states = []
    for magic in "%%leaks", "":
        cells = Recorder()
        cells.run(f"%diagrams off\n{BUS}collectgarbage('stop')")
        cells.run(f"{magic}\n{work}")
        heap = cells.session.vm.heap
        objects = [(one.id, one.color) for one in heap.objects()]
        states.append((heap.total_bytes, len(heap.collector.history), objects))
    assert states[0] == states[1]


def test_it_reports_after_an_error_but_not_when_nothing_ran(cells):
    failed = cells.run("%%leaks\nkept = {} for i = 1, 100 do kept[i] = {} end error('x')")
    assert failed.error and "kept: table" in words(failed.pictures[0])
    assert cells.run("%%leaks\nx = = 1").views == []
    assert "did not run" in cells.run("%%leaks\n%%bytecode\ny = {}").error.value
    assert cells.run("%%leaks\n%%bytecode run\ny = {}").views == ["bytecode", "leaks"]


@pytest.mark.parametrize(
    ("code", "problem"),
    [("%%leaks x\ny = 1", "no arguments"), ("%%leaks", "needs Lua"), ("%%leaks\n%reset", "%reset")],
)
def test_mistakes_are_named(cells, code, problem):
    assert problem in cells.run(code).error.value


def test_a_saved_report_has_every_format_and_keeps_text_as_text():
    _, picture = report("kept = {['<b>$x$'] = {}}", "for i = 1, 99 do kept['<b>$x$'][i] = {} end")
    assert "<b>$x$" in words(picture) and "<b>$" not in picture["data"]["text/html"]
    for name in formats_of(Picture.from_output(picture)):
        assert render_saved(picture, name)
    assert render_saved(picture, "txt").decode().strip() == words(picture).strip()


def test_growing_tables_that_one_line_made_are_separate_holders():
    work = "for i = 1, 50 do app.a[i], app.b[i], app.c[i] = { 1, 2 }, { 1 }, i end"
    lines = words(report("app = { a = {}, b = {}, c = {} }", work)[1]).splitlines()
    holders = [line.split(":")[0].split()[-1] for line in lines if "50 more entries" in line]
    assert holders == ["app.a", "app.b", "app.c"]
