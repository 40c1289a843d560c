"""`%heap`, `%why` and the summaries of `%gc`, as a person reads them."""

import re

import pytest
from leaking_programs import BUS

from lualens_kernel.export.formats import formats_of, render_saved
from lualens_kernel.views.picture import Picture

WINDOWS = f"%diagrams off\n{BUS}for i = 1, 300 do open_window(i) end"
ONE, SEVERAL = "Cutting this reference", "Several paths hold it"


def words(cells, code):
    output = cells.run(code)
    assert output.error is None
    return output.pictures[-1]["data"]["text/plain"]


def tree_of(text):
    return [line[23:] for line in text.split("By holder\n")[1].split("\n\n")[0].splitlines()]


def test_the_tree_leads_from_the_variable_to_the_strings(cells):
    cells.run(WINDOWS)
    starts = [
        "bus: table",
        "  bus.handlers: table",
        "    bus.handlers.resize: table",
        "      300 closures of In[1]:14",
        "        300 upvalues window",
        "          300 tables of In[1]:13",
        '            600 strings, such as pixels = "xxx',
    ]
    text = words(cells, "%heap")
    assert [
        line[: len(start)] for line, start in zip(tree_of(text), starts, strict=False)
    ] == starts
    assert "1 of class Bus" in text and "1 stack" in text and "code of 4 functions" in text


def test_it_opens_without_a_script_and_has_a_picture_and_every_format(cells):
    cells.run(WINDOWS)
    picture = cells.run("%heap").pictures[0]
    html = picture["data"]["text/html"]
    assert html.count("<details open>") >= 7 and "<script" not in html and "<img" in html
    saved = Picture.from_output(picture)
    assert "bus.handlers.resize" in [card.title for card in saved.drawing.diagram.cards]
    assert all(render_saved(picture, name) for name in formats_of(saved))
    assert b"<details" in render_saved(picture, "html")


def test_an_upvalue_is_named_with_its_function(cells):
    cells.run("do local inbox = {} function post(m) inbox[#inbox + 1] = m end end")
    cells.run("for i = 1, 2000 do post({i}) end")
    assert tree_of(words(cells, "%heap"))[1].startswith("  upvalue inbox of post:")


def test_a_linked_list_is_one_row(cells):
    cells.run("for i = 1, 3000 do list = {next = list} end")
    assert tree_of(words(cells, "%heap"))[0].startswith("list: 3,000 tables of In[1]:1, linked")


def test_a_chain_of_closures_is_one_row(cells):
    cells.run("for i = 1, 3000 do local g = f f = function() return g end end")
    assert tree_of(words(cells, "%heap"))[0].startswith("f: 3,000 closures of In[1]:1, linked")


def test_what_two_variables_share_stands_beside_them(cells):
    cells.run("a, b = {}, {} for i = 1, 3000 do a[i] = {i} b[i] = a[i] end")
    first, *others = tree_of(words(cells, "%heap"))
    assert first.startswith("3,000 tables") and {"a: ", "b: "} <= {line[:3] for line in others}


def test_looking_from_running_code_counts_neither_its_arguments_nor_negative_garbage(cells):
    output = cells.run("""
        local draw = require("lualens").draw
        coroutine.wrap(function() local t = {} draw("heap") draw("why", t) end)()
    """)
    heap, why = (picture["data"]["text/plain"] for picture in output.pictures[:2])
    assert not re.search(r" -\d", heap) and ONE in why


def test_a_weak_table_is_credited_with_the_values_that_need_it(cells):
    cells.run("""
        notes, keys = setmetatable({}, {__mode = 'k'}), {}
        for i = 1, 100 do keys[i] = {} notes[keys[i]] = ('x'):rep(10000) .. i end
    """)
    text = words(cells, "%heap")
    assert re.search(r"98\d\.\d KB +\S+ KB  notes: table .*\n +9\d\d\.\d KB of that is in", text)
    assert re.search(r"98\d\.\d KB +\S+ KB  keys: table", text)


def test_an_expression_limits_it_to_what_only_that_holds(cells):
    cells.run("shared = ('s'):rep(50000) a = {shared, ('a'):rep(20480)} b = {a[2]}")
    assert words(cells, "%heap a").startswith("Heap of a #3: 7")
    both = words(cells, "%heap a, b")
    assert "20.2 KB retained" in both and "A further 48.9 KB" in both
    assert "Nothing keeps table" in words(cells, "%heap {}")
    assert "that is a number" in cells.run("%heap 1").error.value


def test_the_collectors_summaries_add_up(cells):
    cells.run(WINDOWS)
    picture = Picture.from_output(cells.run("%gc").pictures[0])
    summary, total = picture.facts.summary, cells.session.vm.heap.total_bytes
    for shares in summary.by_kind, summary.by_line:
        assert sum(share.bytes for share in shares) == total
        assert {"strings", "code", "stacks"} <= {share.part for share in shares}
    rows = [row for panel in picture.drawing.panels for row in panel.rows if row.text]
    assert all(cells.run(row.note).views == ["why"] for row in rows)
    assert "%why In[1]:13" in [row.note for row in rows]


def test_why_takes_a_line(cells, tmp_path, monkeypatch):
    cells.run(WINDOWS)
    text = words(cells, "%why In[1]:13")
    assert "Still alive from In[1]:13: 300 tables" in text and ONE in text
    assert "bus.handlers.resize leads to 300 of them" in text
    assert "was made at In[1]:1." in cells.run("%why In[1]:1").error.value
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "a folder with a long name" / "café.lua"
    path.parent.mkdir()
    path.write_text("kept = {}\nlocal _ = {}\n", encoding="utf-8")
    cells.run(f"collectgarbage('stop') dofile([[{path}]])")
    for name in path, path.name, path.relative_to(tmp_path):
        assert words(cells, f"%why {name}:1").startswith("Why kept")
    assert "Garbage from" in words(cells, "%why café.lua:2")


@pytest.mark.parametrize(
    ("code", "asked", "told"),
    [
        ("t = {{}}", "t[1]", ONE),
        ("t = {{}} t[2] = t[1]", "t[1]", SEVERAL),
        ("t = {} t.self, t.child = t, {parent = t}", "t", ONE),
        ("local t = {} function f() return t end", "t", ONE),
        ("t = {} w = setmetatable({t}, {__mode = 'v'})", "t", ONE),
        ("t = {} w = setmetatable({[t] = {t}}, {__mode = 'k'})", "t", ONE),
        ("t = {} w = setmetatable({[{t}] = t}, {__mode = 'v'})", "t", SEVERAL),
        ("t = setmetatable({}, {__gc = print})", "t", "a cycle later"),
        ("w = setmetatable({[{}] = {}}, {__mode = 'v'})", "(next(w))", "dead weak value"),
        (
            "w = setmetatable({{1}}, {__mode = 'v'}) co = coroutine.wrap(function() local t = w[1]"
            " for _ in pairs(t) do coroutine.yield() end end) co()",
            "w[1]",
            SEVERAL,
        ),
        ("t = {name = 'Ada' .. 1}", "'Ada1'", ONE),
        ("t = {['Ada' .. 1] = 1, 'Ada' .. 1}", "'Ada1'", SEVERAL),
        ("function f() return function() return 'Ada' end end", "'Ada'", "in its code"),
        ("w = setmetatable({'Ada' .. 1}, {__mode = 'v'})", "'Ada1'", ONE),
        ("t = {('x'):rep(99), ('x'):rep(99)}", "t[2]", "[2] (field) =>"),
        ("t = {('x'):rep(99), ('x'):rep(99)}", "('x'):rep(99)", "one of 2 equal strings"),
        ("", "'nowhere'", "No reachable object holds this string"),
    ],
)
def test_why_says_what_would_free_it(cells, code, asked, told):
    cells.run(f"collectgarbage('stop') {code}")
    assert told in words(cells, f"%why {asked}")


def test_generational_captions_say_what_a_minor_collection_cannot_free(cells):
    cells.run("old = {} collectgarbage('generational') old = nil")
    text = words(cells, "%gc step")
    assert "1 unreachable object is old, so no minor collection can free it" in text
    assert "%gc collect or collectgarbage() runs a major one" in text
    assert "is old" not in words(cells, "%gc collect")


def test_each_line_stands_under_the_step_that_did_it(cells):
    cells.run("""
        collectgarbage('generational') collectgarbage('stop')
        plain, closing = {}, setmetatable({}, {__gc = function() end})
    """)
    cells.run("plain, closing = nil")
    lines = words(cells, "%gc step 2").splitlines()[1:6]
    starts = [
        "Step 1: A minor",
        "Finalized, in order: closing",
        "Freed: plain",
        "Step 2",
        "Freed: ",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    cells.run("gone = {}\ngone = nil")
    assert words(cells, "%gc step 9").splitlines()[1:3][0] == "Before step 5:"


def test_a_short_string_that_two_lines_share_belongs_to_neither(cells):
    cells.run(
        "a, b = {}, {}\nfor i = 1, 500 do local name = ('n'):rep(30) .. i\n"
        "a[i] = {name}\nb[i] = {name} end"
    )
    shares = Picture.from_output(cells.run("%heap").pictures[0]).facts.summary.by_line
    assert all(one.bytes <= one.retained for one in shares if one.family)
    assert [one.count >= 500 for one in shares if one.part == "strings"] == [True]


def test_the_picture_of_leaks_has_every_row(cells):
    cells.run(WINDOWS)
    [output] = cells.run("%%leaks\nfor i = 1, 50 do open_window(i) end").pictures
    assert "from 300 to 350 entries" in render_saved(output, "svg").decode()
    assert render_saved(output, "png").startswith(b"\x89PNG")
