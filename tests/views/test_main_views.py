"""What the four views show."""

import pytest
from sample_programs import PROGRAMS, card, diagram_of, targets, words_of

from lualens_kernel.views.picture import Picture


def run_program(cells, name, view=None):
    cells.session.pictures.settings.after_each_cell = view and (view,)
    return [cells.run(cell) for cell in PROGRAMS[name]]


def marks(shown):
    return [row.mark for row in shown.rows if row.mark]


# Upvalues


def test_one_shared_upvalue_looks_different_from_two_that_hold_one_table(cells):
    diagram = diagram_of(run_program(cells, "one-table")[0])
    [a], [b] = (targets(diagram, card(diagram, name)) for name in ("left", "right"))
    assert a != b and targets(diagram, a) == targets(diagram, b) != []
    diagram = diagram_of(run_program(cells, "counters")[0], "upvalues")
    assert targets(diagram, card(diagram, "get"))[0] in targets(diagram, card(diagram, "inc"))


def test_changes_are_marked(cells):
    diagram = diagram_of(run_program(cells, "counters")[1], "upvalues")
    assert [card(diagram, name).mark for name in ("inc", "inc2")] == ["", "new"]
    shared = targets(diagram, card(diagram, "get"))[0]
    assert (shared.detail, marks(shared)) == ("closed #5, shared by 2", ["was 0"])
    assert [row[:4] for row in card(diagram, "main thread").rows] == [
        ("total = 1", "0", "", "was 0")
    ]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("do local v; f = function() return v end end", "end of block"),
        (";(function(v) f = function() return v end end)()", "return"),
        ("while true do local v; f = function() return v end; break end", "break or goto"),
        ("pcall(function(v) f = function() return v end; error() end)", "error"),
    ],
)
def test_the_reason_for_closing_is_shown(cells, code, reason):
    assert f"closed: {reason}" in words_of(cells.run(code))


def test_like_closures_fold_but_the_changed_and_the_shared_stay(cells):
    diagram = diagram_of(run_program(cells, "thousand")[1])
    assert len(diagram.cards) < 20
    assert marks(targets(diagram, card(diagram, "fns[500]"))[0]) == ["was 0"]
    assert "shared by 1,000" in card(diagram, "calls").detail
    assert "997 more closures of In[1]:5" in diagram.notes[0].text


def test_env_is_drawn_when_asked_for_or_replaced(cells):
    cells.run("function f() print() end")
    assert "_G" not in words_of(cells.run("%upvalues"))
    assert "1: _ENV (#2) -> _ENV (closed" in words_of(cells.run("%upvalues env:"))
    assert "limit = 3" in words_of(run_program(cells, "sandbox")[0])


def test_values_limit_the_picture_to_what_they_reach(cells):
    cells.run("local a, b = 1, 2; t = {f = function() print(a) end}; function g() return b end")
    titles = {one.title for one in diagram_of(cells.run("%upvalues t")).cards}
    assert {"t.f", "a"} <= titles and not {"g", "b"} & titles


def test_upvaluejoin_is_a_change(cells):
    diagram = diagram_of(run_program(cells, "joined")[1])
    assert marks(card(diagram, "f")) == ["was #4"]


# The open list


def test_the_list_runs_from_the_highest_slot_down(cells):
    diagram = diagram_of(run_program(cells, "inside")[0], "open")
    cards = {one.key: one for one in diagram.cards}
    chain = [cards[one.target].title for one in diagram.arrows if one.style == "next"]
    assert chain == ["v", "c", "b", "a", "draw"]
    for arrow in (one for one in diagram.arrows if one.style == "open"):
        row = cards[arrow.target].rows[arrow.target_row]
        assert row.text.startswith(f"{cards[arrow.source].title} = ")


def test_a_stack_shows_pending_variables_and_a_generic_loops_state_only(cells):
    words = words_of(run_program(cells, "pipeline", "open")[0])
    assert "1: log = table #12 (to be closed)" in words
    assert "4: (iterator) = function #8" in words
    words = words_of(cells.run("%reset\nfor i = 7, 7 do require('lualens').draw('open') end"))
    assert words.endswith(":2)\n  2: i = 7")


def test_a_redeclared_variable_leaves_the_list(cells):
    diagram = diagram_of(run_program(cells, "redeclared", "open")[1], "open")
    [closed] = [one for one in diagram.cards if one.region == "closed"]
    assert [row.text for row in closed.rows] == ["1", "closed: redeclared"]


def test_a_deep_stack_folds(cells):
    words = words_of(run_program(cells, "recursion")[0])
    assert "303 open" in words and "287 more open upvalues" in words and "284 more calls" in words


# The collector


def test_garbage_is_framed_and_its_end_is_told(cells):
    first, _, last = run_program(cells, "cycle")
    diagram = diagram_of(first)
    assert [one.title for one in diagram.cards if one.region] == ["table #8", "table #9"]
    assert [one.style for one in diagram.arrows].count("weak") == 1
    assert "Cleared, for a dead weak value: cache[1].\nFreed: table #8, table #9." in words_of(last)


def test_garbage_from_running_a_cell_again_does_not_crowd_the_picture(cells):
    for _ in range(5):
        output = cells.run("%%gc\n" + PROGRAMS["module"][0])
    garbage = [one for one in diagram_of(output).cards if one.region == "garbage"]
    assert len(garbage) == 4 and "40 unreachable" in diagram_of(output).summary


def test_an_ephemeron_whose_value_holds_its_key_is_garbage(cells):
    diagram = diagram_of(run_program(cells, "ephemerons")[0])
    assert {one.title for one in diagram.cards if one.region} == {"table #7", "table #9"}


def test_finalizers_from_marking_to_resurrection(cells):
    marked, dropped, queued, _, finalized = map(words_of, run_program(cells, "finalizers"))
    assert "in order: a #5, b #7" in marked and "__gc was set too late" in marked
    assert dropped.count("__gc will run") == 2
    assert "Queued for __gc: b #7, a #5." in queued and "resurrected until __gc has run" in queued
    assert "Error in the __gc of b #7: In[1]:1: boom" in finalized
    assert "and it is resurrected" in finalized


def test_a_finalized_object_is_not_called_late_while_it_waits_for_the_sweep(cells):
    cells.run("setmetatable({}, {__gc = print}); collectgarbage()")
    words = [words_of(cells.run("%gc phase")) for _ in range(3)]
    assert "table #3" in words[-1] and "too late" not in "".join(words)


def test_a_finalizer_that_was_removed_is_not_promised(cells):
    words = words_of(cells.run("%%gc\ngetmetatable(setmetatable({}, {__gc = print})).__gc = nil"))
    assert "it has no __gc now" in words and "will run" not in words


def test_each_step_of_a_cycle_is_told_in_a_sentence(cells):
    cells.run("local a = {b = {}}; do local lost = {} end")
    told = [diagram_of(cells.run("%gc step")).notes[0].text for _ in range(11)]
    assert told == [
        "A cycle began: the roots turned gray.",
        "Visited the main thread, which stays gray until the atomic phase, and a #3 turned gray.",
        "Visited a #3: it turned black, and a.b #4 turned gray.",
        "Visited a.b #4: it turned black, and nothing of yours turned gray.",
        "Visited the globals table: it turned black, and nothing of yours turned gray.",
        "Visited the whole library: it turned black, and nothing of yours turned gray.",
        "The atomic phase finished the marking: what is still white is dead.",
        "Swept a #3: it is kept, and is white again for the next cycle.",
        "Swept a.b #4: it is kept, and is white again for the next cycle.",
        "Swept table #5: it was white, so it is freed.",
        "No finalizer is waiting, so the cycle is over.",
    ]


def test_a_barrier_shows_when_it_fires(cells):
    diagram = diagram_of(run_program(cells, "steps")[3])
    assert (card(diagram, "cfg").tone, card(diagram, "cfg").mark) == ("gray", "was black")
    assert [one.style for one in diagram.arrows].count("barrier") == 1


def test_a_barrier_between_steps_is_drawn_unasked(cells):
    cells.run("local t = {}\n%gc step 3")
    assert "Barrier: t #3 was black" in words_of(cells.run("t.x = {}"))


def test_generations_show_ages(cells):
    _, touched, minor = run_program(cells, "generations")
    assert "gray, touched" in words_of(touched) and "white, young" in words_of(touched)
    assert "white, survivor" in words_of(minor) and len(diagram_of(minor).chart) == 3


def test_a_cell_of_magics_alone_tells_of_the_last_collection_once(cells):
    cells.run("%diagrams off\nsetmetatable({}, {__gc = error}); collectgarbage()")
    assert "Error in the __gc of table #3" in words_of(cells.run("%gc"))
    assert "Error" not in words_of(cells.run("%gc"))


def test_what_is_stored_in_the_library_hangs_from_the_roots(cells):
    [output] = run_program(cells, "library")
    assert "string.shout (#3) -> string.shout" in output.pictures[0]["data"]["text/plain"]


def test_a_large_heap_is_summed_up_by_kind_and_by_line(cells):
    cells.run("t = {}\nfor i = 1, 10000 do t[i] = {} end")
    kinds, lines = diagram_of(cells.run("%gc")).panels
    assert kinds.rows[0].text.endswith(" KB: 10,001 tables")
    assert lines.rows[0][:3] == ("468.8 KB: 10,000 tables of In[1]:2", "", "%why In[1]:2")


# Why


def path_of(diagram):
    cards = {one.key: one for one in diagram.cards}
    arrows = [one for one in diagram.arrows if "path" in one.style]
    return [cards[one.source].rows[one.source_row].text for one in arrows]


def test_why_finds_a_leak_through_an_upvalue(cells):
    diagram = Picture.from_output(run_program(cells, "handlers")[1].pictures[0]).drawing
    assert path_of(diagram) == ["bus", "handlers", "click", "[1]", "window", "its value"]
    assert diagram.notes[-2].text == "Every other reference to it is weak."


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("t = {[x] = 1}", ["t", "one of its keys"]),
        ("t = setmetatable({}, x)", ["t", "its metatable"]),
        (
            "c = coroutine.create(function(v) coroutine.yield() end); coroutine.resume(c, x)",
            ["c", "v"],
        ),
        ("far = {{{x}}}; near = {x}", ["near", "[1]"]),
        ("k = {}; e = setmetatable({[k] = x}, {__mode = 'k'})", ["e", "[table #6]"]),
    ],
)
def test_why_goes_through_every_kind_of_reference(cells, code, path):
    cells.run(f"w = setmetatable({{{{}}}}, {{__mode = 'v'}}); do local x = w[1]; {code} end")
    assert path_of(diagram_of(cells.run("%why w[1]"))) == path


def test_why_says_when_only_weak_references_or_none_remain(cells):
    cells.run("w = setmetatable({{}}, {__mode = 'v'}); do local lost = {} end")
    assert "Only weak references remain." in words_of(cells.run("%why w[1]"))
    assert "No other object refers to it." in words_of(cells.run("%why #6"))
    cells.run("collectgarbage()")
    assert "there is no object #6" in cells.run("%why #6").error.value


def test_why_abridges_a_long_path(cells):
    words = words_of(run_program(cells, "chain")[1])
    assert "50 references" in words and "43 more objects" in words
