"""What the recorder sees: the order of events, and the machine at each."""

import pytest
from traced_programs import PROGRAMS
from tracing import (
    check_picture,
    events_of,
    manner,
    name_in,
    snapshot_at,
    step_with,
    steps_of,
    texts,
    things,
    upvalue_story,
)

from lualens.dialect import LUA_54, LUA_55
from lualens.observe.trace import recorder
from lualens.observe.trace.events import EventKind as Kind
from lualens.observe.trace.events import How
from lualens_kernel.recording import Recorder
from lualens_kernel.session.session import Body

CAPTURE = "local x = 1; f = function() return x end"
both_dialects = pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])


@both_dialects
@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (f"do {CAPTURE} end", "end of block"),
        (f"for i = 1, 1 do {CAPTURE} end", "end of block"),
        (f"repeat {CAPTURE} until x", "end of block"),
        (f"(function() {CAPTURE} end)()", "return"),
        (f"(function() {CAPTURE} return type(x) end)()", "tail call"),
        (f"while true do {CAPTURE} break end", "break or goto"),
        (f"do {CAPTURE} goto out end ::out:: f = nil", "break or goto"),
        (f"pcall(function() {CAPTURE} error() end)", "error"),
        (f"do {CAPTURE} error() end", "error"),
        (
            f"co = coroutine.create(function() {CAPTURE} coroutine.yield() end)"
            "coroutine.resume(co) coroutine.close(co)",
            "coroutine closed",
        ),
        (
            f"coroutine.wrap(function() {CAPTURE} coroutine.yield() end)() collectgarbage()",
            "coroutine collected",
        ),
    ],
)
def test_each_way_of_closing(dialect, source, reason):
    steps = steps_of(Recorder(dialect=dialect), source)
    assert upvalue_story(steps) == ["opened x1", f"closed x1 {reason} 1"]
    [opened] = things(snapshot_at(steps, Kind.OPENED), "upvalue")
    [closed] = things(snapshot_at(steps, Kind.CLOSED), "upvalue")
    assert (opened.id, opened.closed_by) == (closed.id, None)
    assert closed.closed_by and closed.slot is None
    assert not any(stack.open_count for stack in snapshot_at(steps, Kind.CLOSED).stacks)


def test_a_redeclared_local_of_an_earlier_cell_closes(cells):
    cells.run(CAPTURE)
    assert upvalue_story(steps_of(cells, "local x = 2")) == ["closed x1 redeclared 1"]


def test_a_second_closure_reuses_the_open_upvalue(cells):
    steps = steps_of(cells, PROGRAMS["counter"])
    assert upvalue_story(steps) == [
        "opened n1",
        "reused n1",
        "closed n1 return 0",
        "written n1 0 1",
    ]
    moment = snapshot_at(steps, Kind.REUSED)
    [n] = things(moment, "upvalue")
    holders = [
        one for one in things(moment, "closure") if [u.value.id for u in one.links] == [n.id]
    ]
    assert [name_in(moment, one) for one in holders] == ["inc", "get"]
    assert moment.stacks[0].open == (n.id,)


def test_each_pass_of_a_loop_has_its_own_upvalue(cells):
    source = "local all = 0\nfor i = 1, 2 do f = function() return all + i end end"
    assert upvalue_story(steps_of(cells, source)) == [
        *("opened all1", "opened i2", "closed i2 end of block 1"),
        *("reused all1", "opened i3", "closed i3 end of block 2"),
    ]


def test_a_middle_function_passes_an_upvalue_on(cells):
    assert upvalue_story(steps_of(cells, PROGRAMS["middle"])) == [
        *("opened deep1", "closed deep1 return 1", "passed deep1", "written deep1 1 2")
    ]


@both_dialects
def test_the_generic_for(dialect):
    steps = steps_of(Recorder(dialect=dialect), "for k, v in next, {'a', 'b'} do x = v end")
    start, *calls = events_of(steps, Kind.FOR, Kind.ITERATOR)
    _, table, *rest = texts(start)
    assert name_in(snapshot_at(steps, Kind.FOR), start.values[0]) == "next"
    assert (table[:5], rest) == ("table", ["nil", "nil"])
    assert [(manner(one), *texts(one)) for one in calls] == [
        ("", table, "nil", "1", '"a"'),
        ("", table, "1", "2", '"b"'),
        ("end", table, "2", "nil", "nil"),
    ]
    slots = snapshot_at(steps, Kind.ITERATOR).stacks[0].calls[0].slots
    control = ["control"] if dialect is LUA_54 else []
    hidden = ["iterator", "state", *control, "closing value"]
    assert [slot.role for slot in slots] == [*hidden, "loop variable", "loop variable"]


@both_dialects
def test_break_closes_the_fourth_value(dialect):
    steps = steps_of(Recorder(dialect=dialect), PROGRAMS["iterator"])
    events = events_of(steps, Kind.FOR, Kind.ITERATOR, Kind.CLOSE)
    assert [one.kind for one in events] == ["for", "iterator", "iterator", "__close"]
    assert (events[-1].how, events[-1].subject) == ("for loop", events[0].values[3])


def test_close_gets_the_error_and_nil_is_skipped(cells):
    steps = steps_of(cells, PROGRAMS["close"])
    events = events_of(steps, Kind.TO_CLOSE, Kind.ERROR, Kind.CLOSE)
    assert [(one.kind, one.name) for one in events] == [
        *(("to close", "a"), ("to close", "b"), ("error", ""), ("__close", "a"))
    ]
    moment = snapshot_at(steps, Kind.ERROR)
    assert (name_in(moment, events[2].values[0]), texts(events[3])) == ("pcall", ['"oops"'])
    calls = snapshot_at(steps, Kind.ERROR).stacks[0].calls
    assert [name_in(moment, call.function) for call in calls] == [None, "pcall", "", "error"]
    assert [(slot.name, slot.must_close) for slot in calls[2].slots] == [("a", True), ("b", False)]


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        ("coroutine", ["resume start 10", "yield  10", "resume  5", "yield  15"]),
        (
            "dying",
            ["resume start", 'yield error "died"', 'resume close "died"', 'yield close "died"'],
        ),
    ],
)
def test_resume_and_yield(cells, name, switches):
    steps = steps_of(cells, PROGRAMS[name])
    events = events_of(steps, Kind.RESUME, Kind.YIELD)
    assert [" ".join([one.kind, manner(one), *texts(one)]) for one in events] == switches
    assert snapshot_at(steps, Kind.YIELD).stacks[1].open_count == 1


def test_a_finalized_object_is_freed_a_cycle_later(cells):
    steps = steps_of(cells, PROGRAMS["finalizer"])
    events = events_of(steps, Kind.MARKED, Kind.COLLECTION, Kind.QUEUED, Kind.FINALIZER)
    marked, first, queued, finalizer, second = events
    table = marked.subject.id
    assert (texts(first), texts(queued), finalizer.subject.id) == ([], [f"table #{table}"], table)
    assert second.kind is Kind.COLLECTION and f"table #{table}" in texts(second)


def test_a_coroutine_from_an_earlier_cell_is_followed(cells):
    cells.run(
        "co = coroutine.wrap(function() local z = 1\n"
        "  while true do z = z + coroutine.yield(z) end end) co()"
    )
    step = step_with(steps_of(cells, "co(4)"), Kind.YIELD)
    assert (step.source, step.lines) == (1, (2, 2))
    assert [slot.value.text for slot in step.after.snapshot.stacks[1].calls[0].slots] == ["5"]


def test_earlier_variables_are_shown_only_if_they_matter(cells):
    cells.run("local a, b, c = 1, 2, 3; local function get() return b end; other = 1")
    moment = steps_of(cells, "get()")[0].after.snapshot
    [notebook] = moment.stacks[0].calls
    assert [(slot.number, slot.name) for slot in notebook.slots] == [(1, "b"), (3, "get")]
    assert (notebook.hidden_slots, moment.roots["globals"].links) == (2, ())


def test_the_last_statement_of_a_block_is_seen(cells):
    steps = steps_of(cells, "do\n local x = 1\n x = 2\nend\nlocal y")
    slots = [step.after.snapshot.stacks[0].calls[0].slots for step in steps[1:4]]
    assert [[(one.name, one.value.text) for one in row] for row in slots] == [
        *([("x", "1")], [("x", "2")], [("y", "nil")])
    ]


def test_a_variable_has_left_the_stack_once_a_break_has_closed_it(cells):
    step = step_with(steps_of(cells, PROGRAMS["break"]), Kind.CLOSED)
    assert [slot.name for slot in step.after.snapshot.stacks[0].calls[0].slots] == ["keep"]
    assert (step.lines, step.next_line) == ((8, 8), 11)


def test_a_stale_register_keeps_nothing_in_the_picture(cells):
    steps = steps_of(cells, "local a\ntype({}, {}, {})\na = 1\na = 2")
    assert not any(things(step.after.snapshot, "table") for step in steps)


@both_dialects
@pytest.mark.parametrize("name", PROGRAMS)
def test_tracing_only_looks(dialect, name):
    source = PROGRAMS[name] + '\nprint(collectgarbage("count"), {})'
    plain, watched = Recorder(dialect=dialect), Recorder(dialect=dialect)
    printed = {plain: [], watched: []}
    for cells, written in printed.items():
        cells.session.output.taps.append(lambda _, data, written=written: written.append(data))
    plain.session.count += 1
    Body(plain.session, source).run()
    for step in steps_of(watched, source):
        check_picture(step.after.snapshot)
    assert printed[watched] == printed[plain] != []
    assert watched.session.vm.heap.total_bytes == plain.session.vm.heap.total_bytes
    assert not watched.session.vm.followers and not watched.session.vm.watching


def test_no_metamethod_is_called(cells):
    cells.run(
        "calls = 0; local function spy() calls = calls + 1 end; local meta = {}\n"
        "for _, name in ipairs{'index', 'len', 'pairs', 'tostring', 'eq', 'name'} do\n"
        "  meta['__' .. name] = spy end\n"
        "t = setmetatable({}, meta)"
    )
    assert things(steps_of(cells, "local u = t\nlocal v = {[u] = u}")[-1].after.snapshot, "table")
    assert cells.run("calls").result == "0"


def total(steps):
    return len(steps) + sum(step.gap.steps for step in steps if step.gap)


def test_folding_keeps_the_rare_and_counts_the_rest():
    source = PROGRAMS["many"].replace("1000", "60").replace("777", "47")
    whole, folded = steps_of(Recorder(), source), steps_of(Recorder(), source, budget=20)
    assert total(folded) == len(whole) > 8 * len(folded)
    in_gaps = sum(step.gap.counts.get(Kind.CLOSED, 0) for step in folded if step.gap)
    assert len(events_of(folded, Kind.CLOSED)) + in_gaps == 60
    assert [step.printed for step in folded if step.own_size] == [b"rare\n", b"60\n"]


def test_a_very_long_run_finishes_unwatched(cells, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_STEPS", 1000)
    last = steps_of(cells, "local sum = 0\nfor i = 1, 5000 do\n sum = sum + i\nend")[-1]
    assert not last.gap.is_complete
    assert last.after.snapshot.stacks[0].calls[0].slots[0].value.text == "12502500"


def test_a_deep_stack_is_folded_and_keeps_its_slot_numbers(cells):
    source = "local function f(n) if n == 0 then error() end return (f(n - 1)) end f(2000)"
    calls = step_with(steps_of(cells, source), Kind.ERROR).after.snapshot.stacks[0].calls
    assert len(calls) + sum(call.skipped for call in calls) == 2003
    assert (calls[-2].slots[0].number, calls[-2].slots[0].name) == (2 + 2 * 2000, "n")


@pytest.mark.parametrize("slip", ["local t; t.x = 1", "return {} + 1", "return #5", "error()"])
def test_a_message_handler_is_not_taken_for_a_metamethod(cells, slip):
    steps = steps_of(cells, f"xpcall(function() {slip} end, function(e) return e end)")
    assert [manner(one) for one in events_of(steps, Kind.CALL)] == ["", How.HANDLER]
