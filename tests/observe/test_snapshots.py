"""What a snapshot says of the machine."""

import json

import msgspec
import pytest

from lualens.dialect import LUA_54, LUA_55
from lualens.observe.baseline import Baseline
from lualens.observe.json_form import as_document
from lualens.observe.observer import Observer
from lualens.observe.wording import Wording
from lualens.vm.events import Listener
from lualens_kernel.recording import Recorder


def take_snapshot(vm, whole=False):
    return Observer(vm).observe(whole=whole).snapshot


@pytest.fixture
def state(cells):
    """Runs a cell, and gives the whole snapshot after it as JSON data."""
    cells.run("%diagrams off")

    def after(code):
        assert cells.run(code).error is None
        return json.loads(json.dumps(as_document(take_snapshot(cells.session.vm, whole=True))))

    return after


def named(items, name):
    [found] = [item for item in items if item.get("name") == name]
    return found


def test_a_top_level_local_stays_open_and_is_shared_with_a_later_cell(state):
    state("local n = 1; function get() return n end")
    now = state("function set(v) n = v end; set(5)")
    upvalue = named(now["upvalues"], "n")
    assert (upvalue["state"], upvalue["value"]) == ("open", "5")
    assert [closure["upvalues"] for closure in now["closures"]] == [[upvalue["id"]]] * 2
    assert now["threads"][0]["open"] == [upvalue["id"]]


def test_a_factorys_upvalue_is_closed_and_shared(state):
    now = state("""
        local function make() local n = 0
          return function() n = n + 1 end,
                 function() return n end end
        inc, get = make(); other = make(); inc()""")
    inc, get, other = (named(now["closures"], name) for name in ("inc", "get", "other"))
    assert inc["upvalues"] == get["upvalues"] != other["upvalues"]
    assert inc["prototype"] == other["prototype"] == "In[2]:3" != get["prototype"]
    assert [(one["state"], one["value"]) for one in now["upvalues"]] == [
        ("closed", "1"),
        ("closed", "0"),
    ]


def test_two_prototypes_on_one_line_differ(state):
    now = state("f, g = function() end, function() end")
    assert len({closure["prototype"] for closure in now["closures"]}) == 2


def test_a_suspended_coroutine_has_its_own_ordered_list(state):
    now = state("""
        local outer = 0
        co = coroutine.create(function()
          local a, b, c = 1, 2, 3
          f = function() return c, a, outer, b end
          coroutine.yield()
        end)
        coroutine.resume(co)""")
    names = {upvalue["id"]: upvalue["name"] for upvalue in now["upvalues"]}
    lists = [(one["status"], [names[i] for i in one["open"]]) for one in now["threads"]]
    assert lists == [("running", ["outer"]), ("suspended", ["c", "b", "a"])]


def test_an_upvalue_stays_open_into_a_coroutine_that_nothing_reaches(state):
    now = state("""
        coroutine.wrap(function() local v = 7
          f = function() return v end; coroutine.yield() end)()""")
    assert now["threads"][1]["open"] == [named(now["upvalues"], "v")["id"]]
    now = state("collectgarbage()")
    assert (len(now["threads"]), named(now["upvalues"], "v")["state"]) == (1, "closed")


def test_an_unreachable_cycle_is_garbage_until_it_is_collected(state):
    now = state("do local a, b = {}, {}; a.peer, b.peer = b, a end")
    assert [(one["type"], one["reachable"]) for one in now["gc"]["objects"]] == [
        ("table", False)
    ] * 2
    assert state("collectgarbage()")["gc"]["objects"] == []


def test_the_documented_keys_are_there_and_every_upvalue_id_leads_somewhere(state):
    now = state("local x = {}; function f() print(x) end")
    assert (now["version"], now["complete"]) == (1, True)
    assert now["gc"].keys() >= {"mode", "phase", "bytes", "objects"}
    assert now["gc"]["objects"][0].keys() >= {"id", "type", "color", "reachable"}
    values = {upvalue["id"]: upvalue["value"] for upvalue in now["upvalues"]}
    assert [values[one] for one in now["closures"][0]["upvalues"]] == ["_G", "table #3"]


def test_the_whole_snapshot_is_not_folded(state):
    now = state("t = {}; for i = 1, 1000 do t[i] = function() return i end end")
    assert len(now["closures"]) == len(now["upvalues"]) == 1000
    assert now["closures"][-1]["name"] == "t[1000]"


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("local f = function() end", "f"),
        ("account = {log = {0, function() end}}", "account.log[2]"),
        ("t = {['a b'] = function() end}", 't["a b"]'),
        ("function string.trim() end", "string.trim"),
        ("package.loaded.m = {f = function() end}", "package.loaded.m.f"),
        ("t = setmetatable({}, {__call = function() end})", "__call"),
        ("co = coroutine.create(function() end)", "body of co"),
        ("a = {b = {f = function() end}}; g = a.b.f", "g"),
        ("t = {f = function() end}; for i = 1, 50 do t = {next = t} end", "…f"),
    ],
)
def test_objects_carry_the_users_names(state, code, name):
    assert [closure["name"] for closure in state(code)["closures"]] == [name]


def test_changes_are_marked_against_a_baseline(cells):
    cells.run("local a, nan, t = 1, 0/0, {x = 1}; function f() return a, nan, t end")
    before = Baseline.of_heap(cells.session.vm)
    cells.run("a = 1.0; nan = 0/0; t.x, t.y = nil, {}")
    seen = Observer(cells.session.vm, before).observe()
    words = Wording(seen.snapshot.names)
    changes = [
        (words.name(holder), words.label(one.link), one.old.text)
        for holder, found in seen.changes.links.items()
        for one in found
    ]
    assert sorted(changes) == [("a", "", "1"), ("t", "x", "1"), ("t", "y", "nil")]
    new = [one for one in seen.snapshot.objects if one > seen.changes.newer_than]
    assert list(map(words.name, new)) == ["t.y"]


def test_a_large_heap_is_counted_exactly_but_described_in_part(cells):
    cells.run("%diagrams off\nt = {}\nfor i = 1, 5000 do t[i] = {} end")
    snapshot = take_snapshot(cells.session.vm)
    tallies = {str(one.family.site): (one.objects, one.bytes) for one in snapshot.census}
    assert tallies["In[1]:3"] == (5000, 5000 * 48)
    assert len(snapshot.objects) < 200 and not snapshot.is_complete


def test_a_snapshot_is_plain_data(cells):
    cells.run(
        "local t = setmetatable({{}}, {__mode = 'v'}); f = coroutine.wrap(function() return t end)"
    )
    snapshot = take_snapshot(cells.session.vm)
    assert len(snapshot.objects) == 7
    assert msgspec.json.decode(msgspec.json.encode(snapshot), type=type(snapshot)) == snapshot


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
def test_a_snapshot_can_be_taken_before_every_instruction(dialect):
    cells, seen = Recorder(dialect), []
    vm = cells.session.vm

    class Watcher(Listener):
        follows_instructions = True

        def before_instruction(self, activation, starts_line):
            for stack in take_snapshot(vm).stacks:
                slots = [slot for call in stack.calls for slot in call.slots]
                assert [slot.upvalue for slot in slots if slot.upvalue] == list(stack.open[::-1])
                numbers = [slot.number for slot in slots]
                assert numbers == sorted(set(numbers))
                seen.extend((slot.name, slot.must_close) for slot in slots)

    cells.run("%diagrams off\nlocal earlier = 1")
    vm.add_listener(Watcher())
    output = cells.run("""
        local function guard(...) return setmetatable({...}, {__close = function() end}) end
        local function each(t) return next, t, nil, guard(1, 2) end
        local co = coroutine.wrap(function(a)
          for k, v in each{a} do
            local g <close> = guard()
            coroutine.yield(function() return k, v, earlier end)
          end
        end)
        for i = 1, 2 do local f = co(i); pcall(function() error(f) end) end""")
    assert output.error is None
    assert {("g", True), ("(for state)", True), ("earlier", False)} <= set(seen)
