import sys

import pytest

from lualens.gc import stepping
from lualens.gc.checker import check_heap
from lualens.gc.marking import Marker
from lualens.observe.journal import Journal
from lualens.vm.objects import BLACK, GRAY, WHITE
from oracle import VERSIONS, assert_same, machine, run_lualens, run_on

COST = """
collectgarbage() collectgarbage("stop")
local function cost(make)
  make()  -- real Lua's stack may grow in the first call
  local before = collectgarbage("count")
  local kept = make()
  return math.tointeger((collectgarbage("count") - before) * 1024)
end
"""


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "body",
    [
        "return {}",
        "return {1, 2, 3}",
        "return {x = 1, y = 2, z = 3}",
        "return {1, 2, x = {}}",
        "local t = {} for i = 1, 1000 do t[i] = i end return t",
        "local t = {} for i = 1000, 1, -1 do t[i] = i end return t",
        "local t = {} for i = 1, 100 do t[i * 100] = i end return t",
        "local t = {} t.a, t.b, t.c, t.d, t.e = 1, 2, 3, 4, 5 return t",
        "return function() end",
        "local n = 0 return function() return n end",
        "local a, b = 1, 2 return {function() return a + b end, function() return a end}",
    ],
)
def test_count_gives_real_sizes(version, body):
    assert_same(f"{COST} print(cost(function() {body} end))", version)


@pytest.mark.parametrize("version", VERSIONS)
def test_options(version):
    assert_same(
        """
        print(collectgarbage("isrunning"), collectgarbage("stop"), collectgarbage("isrunning"))
        print(collectgarbage("restart"), collectgarbage(), collectgarbage("collect"))
        print(collectgarbage("generational"), collectgarbage("generational"))
        print(collectgarbage("step"), collectgarbage("incremental"), collectgarbage("incremental"))
        repeat until collectgarbage("step")
        print(pcall(collectgarbage, "nonsense"))
        for _, name in ipairs{"pause", "stepmul", "stepsize", "minormul", "minormajor"} do
          for _, value in ipairs{0, 7, 133, 1000} do
            pcall(collectgarbage, "param", name, value)
            print(pcall(collectgarbage, "param", name))
          end
        end
        print(pcall(collectgarbage, "setpause", 150))
        print(pcall(collectgarbage, "setpause", 200))
        print(pcall(collectgarbage, "setstepmul", 400))
        setmetatable({}, {__gc = function() print(collectgarbage("count")) end})
        collectgarbage()
        """,
        version,
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_a_minor_collection_frees_only_the_young(version):
    assert_same(
        """
        collectgarbage("generational") collectgarbage("stop")
        local function noisy(name) return setmetatable({}, {__gc = function() print(name) end}) end
        local old = noisy("old")
        collectgarbage()
        old = nil
        noisy("young")
        collectgarbage("step")
        print("minor done")
        collectgarbage()
        """,
        version,
    )


@pytest.mark.parametrize("mode", ["incremental", "generational"])
@pytest.mark.parametrize("garbage", ["{}", "function() return i end", "('x'):rep(99) .. i"])
def test_short_lived_objects_do_not_pile_up(mode, garbage):
    outcome = run_lualens(f"""
        collectgarbage("{mode}")
        local start, peak = collectgarbage("count"), 0
        for i = 1, 20000 do local _ = {garbage}; peak = math.max(peak, collectgarbage("count")) end
        print(peak < 4 * start)
    """)
    assert outcome.output == "true\n"


def test_long_chains_are_marked_without_recursion():
    vm = machine()
    run_on(
        vm,
        """
        links = setmetatable({}, {__mode = "k"})
        first = {}
        local keys = {first}
        for i = 2, 5000 do keys[i] = {}; chain = {chain} end
        for i = 4999, 1, -1 do links[keys[i]] = keys[i + 1] end
        """,
    )
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(500)
    try:
        vm.heap.collector.collect()
    finally:
        sys.setrecursionlimit(limit)
    count = "local n = 0 for _ in pairs(links) do n = n + 1 end print(n)"
    assert run_on(vm, count).output == "4999\n"
    assert run_on(vm, "first = nil collectgarbage() " + count).output == "0\n"


@pytest.mark.parametrize(
    "growth",
    [
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "local t = {} while true do t = {t} end",
        "local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e5) end",
        "local s = 'x' while true do s = s .. s end",
        "collectgarbage('stop') local t = {} for i = 1, 1e9 do t[-i] = {} end",
    ],
)
def test_the_memory_limit_is_a_catchable_error(growth):
    vm = machine()
    vm.heap.limit = 2_000_000
    outcome = run_on(vm, f"print(pcall(function() {growth} end)) print(#('y'):rep(1e6))")
    assert outcome == ("false\tnot enough memory\n1000000\n", None)


def test_a_long_string_stays_counted_when_stored_in_a_black_table():
    vm = machine()
    run_on(vm, "collectgarbage('stop') holder = {text = ''}")
    while vm.globals.get("holder").color != BLACK:
        stepping.take_step(vm)
    run_on(vm, "holder.text = ('x'):rep(1e6)")
    while stepping.take_step(vm).kind != "finish":
        pass
    assert vm.heap.total_bytes > 1e6


def test_a_cycle_step_by_step():
    vm = machine()
    run_on(vm, "collectgarbage('stop') a = {b = {}} setmetatable({}, {__gc = print})")
    a = vm.globals.get("a")
    b = a.get("b")
    steps = [stepping.take_step(vm)]
    while steps[-1].subject is not a:
        steps.append(stepping.take_step(vm))
    assert (a.color, b.color, steps[-1].found) == (BLACK, GRAY, (b,))

    journal = Journal(vm)
    vm.add_listener(journal)
    run_on(vm, "a.c = {}")
    assert (a.color, a.get("c").color) == (GRAY, WHITE)
    assert [entry.deed for entry in journal.entries] == ["back barrier"]

    while steps[-1].kind != "finish":
        steps.append(stepping.take_step(vm))
    kinds = [step.kind for step in steps]
    assert kinds.count("library") == kinds.count("atomic") == kinds.count("finalize") == 1
    assert a.get("c") in [step.subject for step in steps if step.kind == "keep"]
    assert vm.heap.collector.phase == "pause"


def test_phases_in_order():
    vm = machine()
    run_on(vm, "collectgarbage('stop') many = {} for i = 1, 500 do many[i] = {} end")
    phases = []
    for _ in range(5):
        stepping.finish_phase(vm)
        phases.append(vm.heap.collector.phase)
    assert phases == ["propagate", "atomic", "sweep", "finalize", "pause"]


def test_ages():
    vm = machine()
    run_on(vm, "collectgarbage('generational') collectgarbage('stop') t = {}")
    heap, t = vm.heap, vm.globals.get("t")
    assert vm.globals in heap.collector.touched
    for generation in ("young", "survivors", "promoted", "old"):
        assert t in getattr(heap, generation)
        assert stepping.take_step(vm).kind == "minor"


def test_minor_collections_mark_only_what_is_new_in_a_large_table(monkeypatch):
    vm, marked = machine(), []
    mark = Marker.mark

    def counting(marker, values):
        marked.append(len(values := list(values)))
        mark(marker, values)

    monkeypatch.setattr(Marker, "mark", counting)
    source = """collectgarbage("generational")
        local t = {} for i = 1, 3000 do t[i] = {} collectgarbage("step") end"""
    assert run_on(vm, source).error is None
    assert sum(marked) < 3000 * 300  # reading all of it each time would make 3000 * 2000


@pytest.mark.parametrize(
    "start, waits",
    [
        ("", True),
        ("local before = collectgarbage('count')", False),
        ("local weak = setmetatable({}, {__mode = 'v'})", False),
        ("local finalized = setmetatable({}, {__gc = function() end})", False),
    ],
)
def test_garbage_waits_only_while_the_program_cannot_tell(start, waits):
    def cycles(patience):
        vm = machine()
        vm.heap.collector.waiting_bytes = patience
        assert run_on(vm, f"{start} for _ = 1, 50000 do local _ = {{}} end").error is None
        return list(vm.heap.collector.history)

    prompt, patient = cycles(0), cycles(1 << 20)
    if waits:
        assert len(prompt) > 50 and len(patient) == 3
        assert max(cycle.bytes_before for cycle in patient) < 1.2 * (1 << 20)
    else:
        assert patient == prompt


def test_a_large_old_table_keeps_all_that_it_holds():
    vm = machine()
    setup = """collectgarbage("generational") t = {} math.randomseed(1)
        for i = 1, 700 do t[i], t[-i] = i, i end collectgarbage()"""
    run_on(vm, setup)
    for _ in range(150):
        source = """for _ = 1, math.random(0, 3) do
              local choice, place = math.random(6), math.random(#t)
              if choice == 1 then table.insert(t, place, {{}})
              elseif choice == 2 then table.remove(t, place)
              elseif choice == 3 then t[{}] = {}
              elseif choice == 4 then t[-place] = place % 2 == 0 and {} or nil
              else t[place] = {} end
            end
            collectgarbage("step")"""
        assert run_on(vm, source).error is None
        check_heap(vm)
