"""`internals:` shows what the VM has, and real Lua agrees with it."""

import re

import pytest
from geometry import Geometry
from sample_programs import diagram_of, words_of

from lualens.dialect import LUA_54, LUA_55
from lualens.observe.observer import Observer
from lualens.observe.stacks import Run
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.views.picture import Picture
from oracle import run_real

BOTH = pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])


def snapshot_of(transcript):
    assert transcript.error is None, transcript.error
    return Picture.from_output(transcript.pictures[-1]).facts.seen.snapshot


def printed_by_real_lua(dialect, source):
    return run_real(source, "5.5" if dialect is LUA_55 else "5.4").output


def test_an_upvalue_points_at_its_slot_and_then_at_its_own_cell(cells):
    opened, closed = cells.run("""
        local function make(a)
          local n = 7
          f = function() return n end
          require("lualens").draw("upvalues internals:", f)
        end
        make()\n%upvalues internals: f""").pictures
    words = opened["data"]["text/plain"]
    assert re.search(r"pointer \(slot 3, R1\) -> slot 3 .*\n  cell \(none while open\)", words)
    assert "base 2" in words and "3: R1 n = 7" in words
    assert "pointer (its own cell ↓)\n  cell (7)" in closed["data"]["text/plain"]


NESTED = """local a, b = 1, 2
local function outer(x, y)
  local z = a
  return function()
    return y, b, z, print, function() return z, a, x end
  end
end
return outer, outer(), select(5, outer()())
"""
# By first line: the name, "instack" and index that `luac -l -l` lists, in both versions.
LUAC_LISTING = {
    2: [("a", 1, 0), ("b", 1, 1), ("_ENV", 0, 0)],
    4: [("y", 1, 1), ("b", 0, 1), ("z", 1, 2), ("_ENV", 0, 2), ("a", 0, 0), ("x", 1, 0)],
    5: [("z", 0, 2), ("a", 0, 4), ("x", 0, 5)],
}


@BOTH
def test_descriptors_are_those_that_luac_lists(dialect):
    cells = Recorder(dialect)
    snapshot = snapshot_of(cells.run(f"all = {{load([[{NESTED}]])()}}\n%draw internals: all"))
    ours = {
        one.source.site.line: [(d.name, d.in_stack, d.index) for d in one.source.descriptors]
        for one in snapshot.objects.values()
        if one.source
    }
    assert ours == LUAC_LISTING


TABLES = [
    "local t = {}",
    "local t = {1, 2, 3}",
    "local t = {1, 2, nil, 4, x = 1, y = 2, z = 3}",
    "local t = {} for i = 1, 5 do t[i] = i end",
    "local t = {} for i = 1, 100 do t[i] = i end for i = 51, 100 do t[i] = nil end",
    "local t = {} for i = 1, 9 do t[i + 0.5] = i end",
    "local t = {x = 1, y = 2} t.x = nil",
    "local t = {} for i = 1, 6 do t[i * 100] = i end",
    "local t = {1, 2} t.x = 1 t[3] = 3",
]
WEIGH = """
local function make() %s return t end
collectgarbage("stop") make() -- which grows the stack
local before = collectgarbage("count")
local t = make()
print(math.tointeger((collectgarbage("count") - before) * 1024))
"""


@BOTH
@pytest.mark.parametrize("source", TABLES)
def test_capacities_account_for_real_luas_bytes(dialect, source):
    cells = Recorder(dialect)
    [table] = snapshot_of(cells.run(f"{source}\n%draw internals: t")).objects.values()
    parts = table.parts
    # Real Lua's own bytes, for a table that is made with exactly these sizes.
    fields = ["0"] * parts.array_capacity + [f"k{n} = 0" for n in range(parts.hash_capacity)]
    presized = printed_by_real_lua(dialect, WEIGH % f"local t = {{{', '.join(fields)}}}")
    assert printed_by_real_lua(dialect, WEIGH % source) == presized == f"{table.bytes}\n"
    assert parts.array_used + parts.hash_used == table.link_count


def test_a_tables_parts_in_words(cells):
    words = words_of(
        cells.run("t = {1, 2, nil, x = 1, y = 2} t.x, t[0] = nil, 0\n%draw internals: t")
    )
    assert "array part (2 of 3 used, and key 0)\n  hash part (1 of 2 used, 1 removed)" in words


LOOPS = """
local draw = require("lualens").draw
local function work(a, ...)
  local guard <close> = setmetatable({}, {__close = function() end})
  for i = 2, 11, 3 do
    if i == 5 then math.max(a + 1, 0.5, (draw("open internals:")) or 0) end
  end
end
work(40)
"""


@BOTH
def test_every_register_is_shown_whether_stepped_or_translated(dialect):
    told = []
    for is_eager in (False, True):
        cells = Recorder(dialect)
        cells.session.vm.eager = is_eager
        output = cells.run(LOOPS)
        call = snapshot_of(output).stacks[0].calls[-1]
        assert [one.register for one in call.slots] == list(range(len(call.slots)))
        assert all(one.number == call.base + one.register for one in call.slots)
        assert call.register_count == len(call.slots) + call.free_count
        told.append(re.findall(r"R\d+ (.* = [\w.]+)", words_of(output))[2:])
    loop = ["(limit) = 11", "(step) = 3", *["(control) = 5"] * (dialect is LUA_54), "i = 5"]
    pending = ["(temporary) = math.max", "(temporary) = 41", "(temporary) = 0.5"]
    assert told[0] == told[1] and told[0][-len(loop + pending) :] == loop + pending


def test_the_list_to_close_has_the_next_first(cells):
    words = words_of(
        cells.run("""
        local mt = {__close = function() end}
        co = coroutine.wrap(function()
          local first <close>, skipped = setmetatable({}, mt), 0
          local none <close> = nil
          local second <close> = setmetatable({}, mt)
          coroutine.yield()
        end)
        co()\n%open internals:""")
    )
    listed = r"to be closed \(next first\)\n  second #\d+ \(slot 4\)\n  first #\d+ \(slot 1\)"
    assert re.search(listed, words)


def test_objects_go_from_marked_to_awaiting_finalization(cells):
    def lists(transcript):
        marked, awaiting = diagram_of(transcript).panels
        return [[row.text.split()[0] for row in one.rows] for one in (marked, awaiting)]

    cells.run("collectgarbage() collectgarbage('stop') mt = {__gc = function() end}")
    cells.run("for _, name in ipairs {'a', 'b', 'c'} do _G[name] = setmetatable({}, mt) end")
    assert lists(cells.run("%gc internals:")) == [["a", "b", "c"], ["empty"]]
    cells.run("a, b = nil")
    seen = [lists(cells.run("%gc internals: phase")) for _ in range(4)]
    assert [["c"], ["b", "a"]] in seen


def test_a_bounded_snapshot_has_internals_too(cells):
    cells.run("local n = 0; t = {1, 2, f = function() return n end}")
    vm = cells.session.vm
    observer, run = Observer(vm), Run({}, {"t", "n"}, 0, None)
    for one, has_them in ((observer.with_internals(), True), (observer, False)):
        snapshot = one.observe_around([vm.globals.get("t")], run)[0].snapshot
        by_kind = {thing.kind: thing for thing in snapshot.objects.values()}
        table, closure, upvalue = (by_kind[kind] for kind in ("table", "closure", "upvalue"))
        found = table.parts, upvalue.register, closure.source.descriptors or None
        assert [one is not None for one in found] == [has_them] * 3


@pytest.mark.parametrize("magic", ["%upvalues", "%open", "%gc", "%draw"])
def test_each_view_has_them_only_when_asked_and_in_every_format(cells, magic):
    cells.run(
        "local n = 0\nlocal function make(t) return function() return n, t end end f = make{1}"
    )
    values = " f" * (magic == "%draw")
    asked = cells.run(f"{magic} internals:{values}\n{magic}{values}").pictures
    assert ["pointer (" in one["data"]["text/plain"] for one in asked] == [True, False]
    assert b"pointer" in render_saved(asked[0], "svg")
    geometry = Geometry(Picture.from_output(asked[0]).drawing)
    assert geometry.overlapping_texts() == geometry.arrows_through_cards() == []


def test_an_integer_key_in_the_hash_part_is_not_among_the_cells(cells):
    [picture] = cells.run("t = {1, 2} t[1000] = 3\n%draw internals: t").pictures
    rows = [line.strip() for line in picture["data"]["text/plain"].splitlines()]
    assert {"[1000] = 3", "[1] = 1, [2] = 2"} <= set(rows)
