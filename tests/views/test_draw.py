"""`%draw`: structures keep their shapes, and whatever is drawn or counted is true."""

import json
import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from geometry import Geometry
from sample_programs import card, diagram_of, targets, words_of

from lualens.gc.references import Via, references
from lualens.observe.reachability import is_users
from lualens.observe.values import entry_count, kind_of, show
from lualens.observe.wording import Wording
from lualens.vm.table import Table
from lualens_kernel.export.formats import render_saved
from lualens_kernel.recording import Recorder
from lualens_kernel.render.placed import placement
from lualens_kernel.views.picture import Picture

_TEXT = Path(__file__).with_name("structures.lua").read_text(encoding="utf-8")
STRUCTURES = dict(part.split("\n", 1) for part in _TEXT.split("--- structure ")[1:])


def drawn(cells, name):
    return diagram_of(cells.run(STRUCTURES[name]), "draw")


def boxes_by_row(diagram, pattern):
    """Each card's box, by what the pattern finds in its rows."""
    boxes = placement.place(diagram)
    rows = ((one.key, row.text) for one in diagram.cards for row in one.rows)
    return {found[1]: boxes[key] for key, text in rows if (found := re.fullmatch(pattern, text))}


def check_geometry(diagram):
    geometry = Geometry(diagram)
    assert geometry.overlapping_texts() == []
    assert geometry.arrows_through_cards() == []
    for key, box in placement.place(diagram).items():
        left, bottom, right, top = geometry.cards[key]
        size = pytest.approx((box.right - box.left, box.bottom - box.top), abs=3)
        assert (right - left, top - bottom) == size, key
    return geometry


@pytest.mark.parametrize("name", STRUCTURES)
def test_an_ordinary_structure_is_clear_and_whole(cells, name):
    diagram = drawn(cells, name)
    geometry = check_geometry(diagram)
    is_large = name in ("large", "long list")
    assert geometry.width <= 1100
    assert geometry.height <= 720 or is_large
    assert any("Not drawn" in note.text for note in diagram.notes) == is_large


def test_an_array_is_one_row_with_its_indices_and_holes(cells):
    [row] = card(drawn(cells, "array"), "primes").rows
    assert [(one.label, one.text) for one in row.cells[:3]] == [("1", "2"), ("2", "3"), ("3", "5")]
    assert card(drawn(cells, "holes"), "t").rows[-1].text == (
        '[0] = "zero", [1] = "a", [2] = "b", [3] = nil, [4] = "d", [5…11] = nil, [12] = "l"'
    )


@pytest.mark.parametrize(
    ("name", "pattern", "order"),
    [
        ("list", r"value = (\d)", "123456789"),
        ("ring", r"id = (\d)", "123456"),
        ("cons cells", r"\[1\] = (\d)", "12345"),
        ("doubly linked", r'name = "(\w).*', "abcde"),
    ],
)
def test_a_list_is_in_a_row(cells, name, pattern, order):
    boxes = boxes_by_row(drawn(cells, name), pattern)
    for first, second in pairwise(boxes[one] for one in order):
        assert first.top == second.top and first.right < second.left


@pytest.mark.parametrize("name", ["search tree", "full tree", "tree with parents and a class"])
def test_a_tree_has_left_before_right(cells, name):
    diagram = drawn(cells, name)
    boxes, cards = placement.place(diagram), {one.key: one for one in diagram.cards}
    branches = [one for one in diagram.arrows if one.source_cell is not None]
    assert len(branches) == len(boxes_by_row(diagram, r"key = (\d+)")) - 1
    for arrow in branches:
        parent, child = boxes[arrow.source], boxes[arrow.target]
        side = cards[arrow.source].rows[-1].cells[arrow.source_cell].label
        assert child.top > parent.bottom
        assert (child.left + child.right < parent.left + parent.right) == (side == "left")


def test_a_grid_is_one_card_unless_its_rows_are_shared(cells):
    rows = card(drawn(cells, "matrix"), "m").rows
    assert [cell.text for cell in rows[3].cells[1:]] == [str(3 * n) for n in range(1, 9)]
    diagram = drawn(cells, "one row thrice")
    assert [one.title for one in targets(diagram, card(diagram, "board"))] == ["row"] * 3
    diagram = drawn(cells, "shallow copy")
    original, copy = (targets(diagram, card(diagram, name)) for name in ("original", "copy"))
    assert original == copy and len(copy) == 2


def test_a_class_and_its_base_read_along_labelled_arrows(cells):
    diagram = drawn(cells, "classes")
    key, labels = card(diagram, "rex").key, []
    while arrow := next((one for one in diagram.arrows if one.source == key), None):
        key, labels = arrow.target, [*labels, arrow.label]
    assert (key, labels) == (card(diagram, "Animal").key, ["metatable", "metatable", "__index"])
    assert re.search(r"rex #\d+, fido #\d+: Dog #\d+ → Animal #\d+\.", diagram.notes[0].text)


def test_a_chain_is_told_only_as_far_as_it_is_known(cells):
    cells.run("local function under(t) return setmetatable({}, {__index = t}) end\no = {}")
    cells.run("for i = 1, 5 do o = under(o) end; loop = {}; setmetatable(loop, {__index = loop})")
    assert re.search(r": table #\d+ → …\.", words_of(cells.run("%draw o depth=3")))
    assert "→ …" not in words_of(cells.run("%draw o"))
    assert re.search(r"of loop #\d+: loop #\d+ → …", words_of(cells.run("%draw loop")))


def test_scalars_and_aliases_get_a_card_of_their_own(cells):
    words = words_of(cells.run("a = {}; b = a\n%draw a, b, 1 + 1, 'x,y', nil"))
    assert re.search(r"a = (table #\d+) -> a \(\1\)\n  b = \1 -> a", words)
    assert "(1 + 1) = 2\n  'x,y' = \"x,y\"\n  nil\n" in words


def test_lua_can_draw_and_each_picture_marks_what_changed(cells):
    first, second = cells.run("""
        local draw, t = require("lualens").draw, {3, 1, 2}
        draw("draw", t); t[1], t[2] = t[2], t[1]; draw("draw depth=1", t)""").pictures
    assert "[1] = 3, [2] = 1, [3] = 2" in first["data"]["text/plain"]
    assert "[1] = 1 [was 3], [2] = 3 [was 1], [3] = 2" in second["data"]["text/plain"]


def test_a_removed_entry_is_marked(cells):
    cells.run("t = {10, 20, x = 1}")
    words = words_of(cells.run("%%draw t\ntable.remove(t) t.x = nil"))
    assert "[2] = nil [was 20]" in words and "x = nil [was 1]" in words


def test_the_words_of_cells_suggest_no_path(cells):
    assert re.search(r"\[1\] = #\d+, \[2\] = #\d+\n", words_of(cells.run("%draw {{}, {}}")))


def test_a_count_that_may_be_short_says_so(cells):
    cells.run("t = {} for i = 1, 50 do t[i] = {} end")
    assert "at least 27 tables" in words_of(cells.run("%draw table.unpack(t) cards=3"))


def test_only_variables_name_cards(cells):
    cells.run("function build(n) return n > 0 and {n = n, next = build(n - 1)} or nil end")
    assert [one.title for one in diagram_of(cells.run("%draw build(3)")).cards] == [""] * 3


def test_the_cell_form_draws_after_the_cell(cells):
    assert "x = 1" in words_of(cells.run("%%draw t cards=3\nlocal t = {x = 1}"))


def test_drawing_changes_nothing(cells):
    cells.run("t = setmetatable({{}}, {__index = error, __len = error, __pairs = error})")
    heap = cells.session.vm.heap
    before = heap.total_bytes, len(list(heap.objects()))
    assert cells.run("%draw internals: t, t[1], _G").views == ["draw"]
    assert (heap.total_bytes, len(list(heap.objects()))) == before


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("%draw", "needs a value"),
        ("%%draw depth=2\nprint(1)", "needs a value"),
        ("%draw t depth=0", "from 1 to"),
        ("%draw t cards=201", "from 1 to 200"),
        ("%draw t cards=", "needs a number"),
        ("%draw t width=3", "no option width="),
        ("%draw env: t", "no env:"),
        ("%draw #999", "no object #999"),
        ("%draw print()", "no value to draw"),
        ("require('lualens').draw('draw')", "no value to draw"),
        ("require('lualens').draw('draw t')", "values go after the view"),
    ],
)
def test_a_mistake_is_named(cells, line, complaint):
    output = cells.run(line)
    assert complaint in output.error.value and "1" not in output.stdout


@pytest.mark.parametrize(
    "arguments", ["{depth=7}", "depth = 2 {depth=7}", "{depth=7}, cards=2 depth=3", "env:get()"]
)
def test_options_are_told_from_expressions(cells, arguments):
    cells.run("env = {get = function() return {depth = 7} end}")
    assert "depth = 7" in words_of(cells.run(f"%draw {arguments}"))


def test_a_million_entries_are_counted_and_few_are_read(cells):
    cells.run("t = table.move({}, 1, 0, 1) for i = 1, 1000000 do t[i] = i end")
    output = cells.run("%draw t")
    assert "… 999,880 more entries" in words_of(output)
    assert len(output.pictures[0]["metadata"]["lualens"]["data"]) < 5000


def test_past_the_limit_a_few_members_are_drawn_whole(cells):
    cells.run("t = {} for i = 1, 30 do t[i] = {at = {x = i}} end")
    words = words_of(cells.run("%draw t"))
    assert "Not drawn: 48 tables. cards=80 draws more." in words and "x = 6\n" in f"{words}\n"
    words = words_of(cells.run("%draw t cards=80"))
    assert "Not drawn" not in words and "x = 30" in words


def test_every_format_is_made_from_the_saved_picture(cells):
    [output] = cells.run("""%draw {["<b>&\\\\N"] = {"</td>$x$", "\\0", "日本語"}}""").pictures
    starts = {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph", "html": b"<!"}
    for name, start in starts.items():
        assert render_saved(output, name).startswith(start)
    assert b"&lt;/td&gt;" in render_saved(output, "svg")
    assert '"日本語"' in render_saved(output, "txt").decode()
    assert len(json.loads(render_saved(output, "json"))["cards"]) == 2


# Random structures.

RANDOM = """
local pick, count, all = math.random, ..., {}
local function any() return all[pick(#all)] end
local function value()
  local kind = pick(8)
  if kind < 5 then return any() elseif kind == 5 then return pick(99) end
  if kind == 6 then return ("w"):rep(pick(30)) elseif kind == 7 then return nil end
  local held = any()
  return function() return held end
end
local function row() local t = {} for i = 1, pick(0, 5) do t[i] = pick(9) end return t end
local makers = {
  function(t) for i = 1, pick(6) do t[i] = value() end end,
  function(t) t.key, t.left, t.right = pick(9), value(), value() end,
  function(t) t.key, t.next, t.prev = pick(9), any(), value() end,
  function(t) t.name, t.children = "n", {any(), any()} end,
  function(t) for i = 1, pick(2, 9) do t[i] = row() end all[#all + 1] = t[1] end,
  function(t) t[any()], t[pick(-3, 300)] = value(), value() end,
  function(t) t.__mode, t.__index = ({"k", "v"})[pick(4)], any() setmetatable(any(), t) end,
  function(t) for i = 1, ({3, 20, 150})[pick(3)] do t[pick(2) == 1 and i or "k" .. i] = i end end,
  function(t)
    local to = value()
    for i = 1, ({2, 7, 50})[pick(3)] do t[i] = {id = i, to = to} end
  end,
}
for i = 1, count do all[i] = {} end
for i = 1, count do makers[pick(#makers)](all[i]) end
return all[1], any(), all
"""
_ENTRY = re.compile(r"(?:^|, |: )(?:\[(-?\d+)\]|(\w+)) = (?:\w+ )?(#\d+|[\w\"…]+|\(itself\))")


def reached(vm, starts):
    found = list(dict.fromkeys(starts))
    for holder in found:
        held = dict.fromkeys(one.target for one in references(vm, holder))
        found += [one for one in held if one not in found and is_users(vm, one)]
    return found


def check_entries(vm, table, text):
    """Returns how many of the table's entries the text gives."""
    count = 0
    for index, name, shown in _ENTRY.findall(text):
        value = table.get(name or int(index))
        if shown == "…":  # not drawn
            continue
        if hasattr(value, "id"):
            assert shown in (f"#{value.id}", "(itself)" * (value is table))
        else:
            assert Wording({}).value(show(vm, value)).startswith(shown)
        count += value is not None
    return count


def check_card(vm, objects, one, arrows):
    """Returns the object that each row is about."""
    table, owner, count, owners = objects[one.key], None, 0, []
    rows_with_arrows = {arrow.source_row for arrow in arrows if arrow.source == one.key}
    for row in one.rows:
        inner = re.match(r"(\S+ = table #(\d+)): (.*)", row.text)
        if rest := re.fullmatch(r"… ([\d,]+) more entr.*", row.text):
            count += int(rest[1].replace(",", ""))
        elif inner and row.cells:
            count += check_entries(vm, table, inner[1])
            grid_row, more = objects[f"o{inner[2]}"], re.search(r"… (\d+) more", inner[3])
            given = check_entries(vm, grid_row, inner[3]) + int(more[1] if more else 0)
            assert given == entry_count(grid_row)
        elif owner is not None and row.style == "code":
            check_entries(vm, owner, row.text.strip())
        elif row.style == "code":
            count += check_entries(vm, table, row.text) + bool(re.match(r"\[(\w+ )?#", row.text))
        owners.append(owner or table)
        field = re.fullmatch(r"\w+ = #(\d+)", row.text)
        if field and owner is None and len(owners) - 1 not in rows_with_arrows:
            owner = objects[f"o{field[1]}"]  # its entries follow, in this card
    assert count == entry_count(table), one
    return owners


def check_truth(vm, picture, starts, cards):
    diagram, facts = picture.drawing, picture.facts
    objects = {f"o{one.id}": one for one in reached(vm, starts)}
    by_key = {one.key: one for one in diagram.cards}
    tables = [one for one in diagram.cards if type(objects.get(one.key)) is Table]
    owners = {one.key: check_card(vm, objects, one, diagram.arrows) for one in tables}
    for arrow in diagram.arrows:
        if arrow.source == "values":
            continue
        source = objects[arrow.source]
        source = owners[arrow.source][arrow.source_row] if arrow.source in owners else source
        if by_key[arrow.source].rows[arrow.source_row].text.startswith("metatable of each row"):
            source = next(value for _, value in source.items())
        target = objects[arrow.target]
        if arrow.target_row is not None:
            inner = re.search(r"#(\d+)", by_key[arrow.target].rows[arrow.target_row].text)
            target = objects[f"o{inner[1]}"]
        found = [one for one in references(vm, source) if one.target is target]
        assert found, arrow
        assert arrow.style in ("by id", "both ways", *(one.strength for one in found))
        if arrow.style == "both ways":
            assert any(a.style == "by id" and a[:2] == arrow[1::-1] for a in diagram.arrows)
        if arrow.label == "metatable":
            assert any(one.via is Via.METATABLE for one in found)
    assert len(by_key.keys() - {"values"}) <= cards
    missing = Counter(
        kind_of(o) for o in objects.values() if o.id not in facts.seen.snapshot.objects
    )
    caption = " ".join(note.text for note in diagram.notes)
    if "Not drawn" in caption:
        told = re.findall(r"([\d,]+) (table|closure|upvalue)", caption.partition("Not drawn")[2])
        assert {kind: int(count.replace(",", "")) for count, kind in told} == missing
        assert "cards=" in caption or "depth=" in caption or cards == 200
    else:
        assert not missing or "Methods have no cards" in caption
    return list(objects.values())


@pytest.mark.parametrize("seed", range(40))
def test_pictures_of_random_structures_are_true_and_clear(seed):
    chance, cells = random.Random(seed), Recorder()
    cells.run("%diagrams off\ncollectgarbage('stop')")
    size = chance.choice([3, 8, 20, 60])
    made = cells.run(f"math.randomseed({seed}) a, b, all = (function(...) {RANDOM} end)({size})")
    assert made.error is None
    vm, cards = cells.session.vm, chance.choice([1, 5, 15, 40])
    depth = chance.choice(["", "", " depth=1", " depth=3"])
    output = cells.run(f"%draw a, b cards={cards}{depth}")
    assert (output.error, output.stderr) == (None, "")
    picture = Picture.from_output(output.pictures[0])
    objects = check_truth(vm, picture, [vm.globals.get("a"), vm.globals.get("b")], cards)
    largest = max(entry_count(one) for one in objects if type(one) is Table)
    if len(objects) <= cards and largest <= 120 and not depth:
        assert "Not drawn" not in words_of(output)
    if seed % 3 == 0:
        check_geometry(picture.drawing)


def test_a_flag_may_follow_the_values_and_a_title_may_end_in_a_quote(cells):
    (picture,) = cells.run('%draw {1}, "a" internals: depth=2').pictures
    words = picture["data"]["text/plain"]
    assert words.startswith('{1}, "a": 1 table')
    assert "array part (1 of 1 used)" in words


@pytest.mark.parametrize(("left", "right"), [("izquierda", "derecha"), ("izq", "der")])
def test_spanish_names_tell_a_trees_sides(cells, left, right):
    code = f"%%draw t\nt = {{v = 2}} t.{right} = {{v = 3}} t.{left} = {{v = 1}}"
    boxes = boxes_by_row(diagram_of(cells.run(code), "draw"), r"v = (\d)")
    assert boxes["1"].left < boxes["2"].left < boxes["3"].left


def test_a_table_that_is_cut_short_takes_a_few_lines(cells):
    code = "%%draw log\nlog = {} for i = 1, 5000 do log[i] = 'event number ' .. i end"
    diagram = diagram_of(cells.run(code), "draw")
    shown = sum(len(row.cells) for row in diagram.cards[0].rows)
    assert f"{5000 - shown:,} more entries" in diagram.cards[0].rows[-1].text
    assert shown >= 20 and check_geometry(diagram).height < 500
