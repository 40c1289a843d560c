"""A trace and the still views read one model, so they cannot disagree."""

import random
import sys
from types import ModuleType

import pytest
from test_random_heaps import random_cell

from lualens.dialect import LUA_54, LUA_55
from lualens.gc.marking import Marker, roots
from lualens.observe.diff import diff
from lualens.observe.model import Kind
from lualens.observe.observer import Observer
from lualens.observe.reachability import Reachability
from lualens.observe.wording import Wording
from lualens.vm.objects import WHITE
from lualens_kernel.magics import MAGICS, pictures
from lualens_kernel.recording import Recorder
from lualens_kernel.render.cards import Card, Diagram
from lualens_kernel.views import open_list, registry, upvalues
from lualens_kernel.views.canvas import MachineFacts
from lualens_kernel.views.picture import Picture
from lualens_kernel.views.trace.cards import diagrams_of

PAUSED = """
local co = coroutine.wrap(function(...)
  for k, v in pairs{a} do
    local guard <close> = setmetatable({}, {__close = print})
    for i = 1, 2 do H = function() return k, i, b end; type({}, coroutine.yield()) end
  end
end)
co(c, "text")
"""


def row_in_short(row):
    """A still has room for an object's name after its id."""
    return row.lead, row.text.split(" (")[0] if " #" in row.text else row.text, row.tone == "open"


def arrows_of(diagram):
    cards = {card.key: card for card in diagram.cards}

    def end(key, row):
        return key, None if row is None else cards[key].rows[row].lead

    return {
        (end(one.source, one.source_row), end(one.target, one.target_row))
        for one in diagram.arrows
        if one.style in ("strong", "by id", "path", "open") and cards[one.target].tone != "table"
    }


def check_facts(step, whole):
    words, all_words = Wording(step.names), Wording(whole.names)
    for thing in step.objects.values():
        same = whole.objects[thing.id]
        assert words.name(thing.id) == all_words.name(thing.id)
        assert set(thing.links) <= set(same.links) or thing.link_count > 12
        assert (thing.link_count, thing.closed_by) == (same.link_count, same.closed_by)
        assert (thing.slot, thing.holder_count) == (same.slot, same.holder_count)
    stacks = {stack.id: stack for stack in whole.stacks}
    for stack in step.stacks:
        same = stacks[stack.id]
        assert words.name(stack.id) == all_words.name(stack.id)
        assert (stack.status, stack.open, stack.open_count) == (
            *(same.status, same.open[:6], same.open_count),
        )
        for call, same_call in zip(stack.calls, same.calls, strict=True):
            assert (call.function, call.place) == (same_call.function, same_call.place)
            assert set(call.slots) <= set(same_call.slots)
            assert len(call.slots) + call.hidden_slots == len(same_call.slots)


def check_cards(traced, still):
    """Returns how many cards the two have in common."""
    mine, theirs = ({card.key: card for card in one.cards} for one in (traced, still))
    common = mine.keys() & theirs.keys()
    for key in common:
        # In a busy picture, a closure's detail goes on to name its prototype.
        assert mine[key][:3] == theirs[key][:3]
        assert mine[key].detail == theirs[key].detail.partition(", In[")[0]
        one, other = (
            {row_in_short(row) for row in c[key].rows if row.lead} for c in (mine, theirs)
        )
        leads = {row[0] for row in one} & {row[0] for row in other}
        assert {row for row in one if row[0] in leads} == {row for row in other if row[0] in leads}
    drawn = {(key, row.lead) for key in common for row in mine[key].rows if row in mine[key].rows}
    drawn &= {(key, row.lead) for key in common for row in theirs[key].rows}
    drawn |= {(key, None) for key in common}
    a, b = ({arrow for arrow in arrows_of(one) if set(arrow) <= drawn} for one in (traced, still))
    assert a == b
    return len(common)


@pytest.mark.parametrize("seed", range(40))
def test_a_traces_last_step_agrees_with_the_still_views(seed):
    chance = random.Random(seed)
    cells = Recorder(chance.choice([LUA_55, LUA_54]))
    cells.run("%diagrams off\nlocal a, b, c, d")
    compared = 0
    for source in (random_cell(chance), random_cell(chance) + PAUSED):
        [output] = cells.run(f"%%trace steps=10\n{source.replace('150', '5')}").pictures
        steps = Picture.from_output(output).facts.recording.steps
        step, diagram = steps[-1], diagrams_of(steps, [()] * len(steps))[-1]
        seen = Observer(cells.session.vm).observe(whole=True)
        check_facts(step.after.snapshot, seen.snapshot)
        for still in upvalues.draw(upvalues.Facts(seen)), open_list.draw(open_list.Facts(seen)):
            compared += check_cards(diagram, still)
    assert compared > 3


@pytest.mark.parametrize("seed", range(10))
def test_the_marker_finds_what_the_one_definition_of_references_does(seed):
    chance, cells = random.Random(seed), Recorder()
    cells.run("%diagrams off\nlocal a, b, c, d; collectgarbage('stop')")
    for source in (random_cell(chance), PAUSED, random_cell(chance)):
        cells.run(source)
    vm = cells.session.vm
    marker = Marker(vm)
    marker.is_atomic = True
    marker.mark(roots(vm))
    marker.propagate(sys.maxsize)
    assert {one for one in vm.heap.objects() if one.color != WHITE} == set(Reachability(vm).holders)


def test_any_two_snapshots_can_be_compared(cells):
    def now():
        return Observer(cells.session.vm).observe().snapshot

    cells.run("local n, t = 1, {kept = 1, gone = 2}; function f() return n, t end")
    before = now()
    cells.run("n = 1.0; t.gone, t.added = nil, {}; setmetatable(t, t.added)")
    changes = diff(before, after := now())
    words = Wording(after.names)
    assert [
        (words.name(holder), words.label(one.link), one.old.text, words.value(one.link.value))
        for holder, found in changes.links.items()
        for one in found
    ] == [
        ("t", "gone", "2", "nil"),
        ("t", "added", "nil", "table #9"),
        ("t", "metatable", "nil", "table #9"),
        ("n", "", "1", "1.0"),
    ]
    assert [one.slot.name for one in changes.slots] == ["n"]
    assert diff(after, now()) == type(changes)(after.newest_id)


def test_long_strings_that_differ_only_at_the_end_are_told_apart(cells):
    cells.run("local s = ('x'):rep(500) .. 'a'; function f() return s end")
    [output] = cells.run("%%upvalues\ns = ('x'):rep(500) .. 'b'").pictures
    assert '(501 bytes) [was "xxxxxxxxxxxx…"]' in output["data"]["text/plain"]


def test_a_view_is_one_module_and_one_line_in_the_registry(cells, monkeypatch, tmp_path):
    def draw(facts):
        count = sum(one.kind is Kind.TABLE for one in facts.seen.snapshot.objects.values())
        return Diagram("tables", "Tables", str(count), (Card("a", "plain", "all", ""),))

    module = ModuleType("tables")
    module.Facts, module.draw = MachineFacts, draw
    module.look = lambda observer, request: MachineFacts(observer.observe(request.values))
    monkeypatch.setitem(sys.modules, "lualens_kernel.views.tables", module)
    monkeypatch.setitem(registry.VIEWS, "tables", registry.View("tables", registry.Takes.ANY))
    monkeypatch.setattr(MAGICS, "_magics", dict(MAGICS._magics))
    pictures.define_view("tables")
    monkeypatch.chdir(tmp_path)
    cells.run("a, b = {{}}, {}")
    outputs = cells.run(
        "%tables a\nrequire('lualens').draw('tables')\n%export t.txt tables"
    ).pictures
    assert [Picture.from_output(one).drawing.summary for one in outputs] == ["2", "3"]
    assert (tmp_path / "t.txt").read_text().startswith("Tables: 3")
