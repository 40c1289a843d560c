"""Tables in a trace: every change is accounted for, names hold still, and arrows are clear."""

import random
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest
from tracing import film_in, traced

from data_structures import STRUCTURES
from lualens.dialect import LUA_54, LUA_55
from lualens.gc.references import Via
from lualens.observe.trace.steps import StepWriter
from lualens.vm.table import Table
from lualens_kernel.recording import Recorder
from lualens_kernel.render.player.shapes import Arrow, Box, curve
from lualens_kernel.views.picture import Picture
from lualens_kernel.views.trace.cards import diagrams_of
from lualens_kernel.views.trace.titles import with_steady_names

CORPUS = sorted((Path(__file__).parents[1] / "views" / "corpus").glob("*.lua"))
# `all[n]` is far from any picture when n is large.
SETUP = """%diagrams off
all = {}
for n = 1, 40 do
  local t = {}
  for i = 1, ({0, 3, 8, 13, 150, 2500})[n % 6 + 1] do t[i] = (i * 7) % 11 end
  for i = 1, n % 3 * 9 do all[n] = t; t["k" .. i] = i end
  all[n] = t
end
weak = {{{setmetatable({}, {__mode = "v"})}}}
"""
WRITES = [
    "{t}[{i}] = {v}",
    "{t}.k{i} = {v}",
    "{t}[{i}], {u}[{i}] = {u}[{i}], {t}[{i}]",
    "{t}[{u}] = {v}",
    "{t}[{i}.5] = {v}",
    "rawset({t}, {i}, {v})",
    "table.insert({t}, 5)",
    "pcall(table.insert, {t}, 1, 6)",
    "table.remove({t}, #{t} // 2 + 1)",
    "table.move({t}, 1, {i}, 2, {u})",
    "pcall(table.sort, {t})",
    "pcall(table.sort, all[38], function(a, b) return a > b end)",
    "setmetatable({t}, {{}})",
    "debug.setmetatable({t}, nil)",
    "setmetatable({{}}, {{__newindex = {t}}})[{i}] = {v}",
    "table.insert(setmetatable({{}}, {{__newindex = {t}}}), {v})",
    "string.extra = {v}",
    "_G['g' .. {i}] = {v}",
    "setmetatable(_G, {{}})",
    "weak[1][1][1][{i}] = {{}}",
    "collectgarbage()",
    "; ".join(f"all[{n}].z = {{v}}" for n in range(20, 34)),
]


def steps_in(output):
    return Picture.from_output(output).facts.recording.steps


def words(cells, source, options=""):
    return traced(cells, source, options)["data"]["text/plain"]


def at_each_step(monkeypatch, look):
    """What `look` gives at the instant of each step."""
    seen, write = [], StepWriter.write
    monkeypatch.setattr(StepWriter, "write", lambda *given: (write(*given), seen.append(look())))
    return seen


def contents(vm):
    def fields(table):
        found = {key: (type(value), value) for key, value in table.items()}
        return found | ({Via.METATABLE: table.meta} if table.meta else {})

    return {one.id: fields(one) for one in vm.heap.objects() if type(one) is Table}


@pytest.mark.parametrize("seed", range(10))
def test_every_change_to_any_table_is_told_or_counted(seed, monkeypatch):
    chance = random.Random(seed)
    cells = Recorder(chance.choice([LUA_55, LUA_54]))
    cells.run(SETUP)
    lines = [
        text.format(
            t=f"all[{chance.randint(1, 37)}]",
            u=f"all[{chance.randint(1, 37)}]",
            i=chance.choice([1, 2, 9, 14, 140]),
            v=chance.choice(["nil", "7", "7.0", "'s'", "false", "{}"]),
        )
        for text in chance.sample(WRITES, len(WRITES))
    ]
    states = at_each_step(monkeypatch, lambda: contents(cells.session.vm))
    output = traced(cells, "\n".join(lines), "steps=1000")
    total = 0
    told = zip(steps_in(output)[1:], film_in(output).frames[1:], pairwise(states), strict=True)
    for step, frame, (before, after) in told:
        changed = sum(
            before[table].get(key) != after[table].get(key)
            for table in before.keys() & after.keys()
            for key in before[table].keys() | after[table].keys()
        )
        sentence = "".join(frame.sentence)
        counted = re.search(r"\(([\d,]+) more change", sentence)
        accounted = sentence.count(" is now ") + int(counted[1].replace(",", "") if counted else 0)
        assert accounted == changed, (lines[step.lines[0] - 2], sentence)
        total += changed
    assert total > 20


def test_a_step_after_a_fold_tells_what_has_changed_since(cells):
    source = "local t = {0}\nfor i = 1, 500 do\nif i == 400 then\nt[1] = i\nend\nend"
    assert "Since the last step shown: New local `i` = `400`. `t[1]` is now `400`." in words(
        cells, source
    )
    assert "(At least 992 more changes.)" in words(
        cells, "t = {}\nfor i = 1, 999 do\nt[i] = 1\nend"
    )


@pytest.mark.parametrize("name", ["reverse", "tree", "stack"])
def test_a_table_has_one_name_and_only_while_it_is_true(cells, name, monkeypatch):
    vm = cells.session.vm
    states = at_each_step(monkeypatch, lambda: contents(vm))
    steps = steps_in(traced(cells, STRUCTURES[name]))
    titles = defaultdict(set)
    for diagram in diagrams_of(steps, [()] * len(steps)):
        for card in diagram.cards:
            titles[card.key] |= {card.title} - {""} if card.tone == "table" else set()
    assert max(map(len, titles.values())) == 1 and sum(map(len, titles.values())) >= 4
    snapshots = with_steady_names([step.after.snapshot for step in steps])
    for snapshot, state in zip(snapshots, states, strict=True):
        slots = [slot for stack in snapshot.stacks for call in stack.calls for slot in call.slots]
        for table in state.keys() & snapshot.objects.keys() & snapshot.names.keys():
            if snapshot.names[table].is_path:
                variable, *keys = snapshot.names[table].path
                ends = {slot.value.id for slot in slots if slot.name == variable}
                for key in keys:
                    ends = {state[one][key][1].id for one in ends if key in state.get(one, ())}
                assert table in ends


def points_on(arrow):
    points = curve(arrow)
    for at in range(0, len(points) - 1, 3):
        for part in range(1, 8):
            t = part / 8
            weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            pairs = list(zip(weights, points[at : at + 4], strict=True))
            yield [sum(weight * point[axis] for weight, point in pairs) for axis in (0, 1)]


@pytest.mark.parametrize("name", [*STRUCTURES, *CORPUS[::3]], ids=lambda one: Path(one).stem)
def test_no_arrow_passes_through_a_card(cells, name):
    source = STRUCTURES.get(name) or name.read_text(encoding="utf-8")
    film, checked = film_in(traced(cells, source, "steps=60")), set()
    for drawing in film.drawings():
        cards = tuple(one[:4] for one in drawing.shapes if isinstance(one, Box) and one.border)
        for arrow in (one for one in drawing.shapes if isinstance(one, Arrow)):
            if (arrow[:4], cards) not in checked:
                checked.add((arrow[:4], cards))
                for x, y in points_on(arrow):
                    assert 0 < x < drawing.width and 0 < y < drawing.height
                    assert not any(0 < x - a < w and 0 < y - b < h for a, b, w, h in cards)
    assert checked


@pytest.mark.parametrize("name", STRUCTURES)
def test_each_row_that_holds_a_drawn_table_has_its_arrow(cells, name):
    steps = steps_in(traced(cells, STRUCTURES[name]))
    for diagram in diagrams_of(steps, [()] * len(steps)):
        keys = {card.key for card in diagram.cards if card.tone == "table"}
        assert {
            (card.key, place, f"o{found[1]}")
            for card in diagram.cards
            for place, row in enumerate(card.rows)
            if (found := re.search(r"table #(\d+)$", row.text)) and f"o{found[1]}" in keys
        } == {(a.source, a.source_row, a.target) for a in diagram.arrows if a.target in keys}


def test_a_list_is_one_column_and_a_tree_has_one_for_each_level():
    def lefts(name):
        *_, last = film_in(traced(Recorder(), STRUCTURES[name])).drawings()
        return [one.x for one in last.shapes if isinstance(one, Box) and one[4:] == ("table", 1)]

    assert len(lefts("reverse")) == 4 and len(set(lefts("reverse"))) == 1
    tree = lefts("tree")
    assert [tree.count(x) for x in sorted(set(tree))][:2] == [1, 2]


CLASSES = STRUCTURES["inheritance"].rpartition("print")[0]
META = "local log = {}\nlocal o = setmetatable({}, {%s})\n"


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        (CLASSES + "o:speak()", "`__index`: not in `o`, not in `Mid`, found in `Base`."),
        (CLASSES + "x = o[2]", "`[2]` is read through `__index`: not in `o`, not in `Mid`, and no"),
        (META % "__index = function() end" + "x = o.k", "not in `o`, so a function is asked. The"),
        (META % "__index = rawequal" + "x = o.k", "The `__index` metamethod, `rawequal`, is call"),
        (META % "__newindex = log" + "o.k = 1", "not in `o`, so it goes to `log`. `log.k` is now"),
        (META % "__newindex = function() end" + "o.k = 1", "so a function gets the value. The"),
        (META % "__call = function() end" + "o(1)", "`o` is no function, so it is passed to its"),
        (META % "__len = rawlen" + "x = #o", "The `__len` metamethod, `rawlen`, is called with"),
        (META % "__tostring = function() return '' end" + "print(o)", "`__tostring` metamethod"),
        (META % "__pairs = function() return next end" + "pairs(o)", "The `__pairs` metamethod"),
        (
            META % "__lt = function(a, b) end" + "table.sort{o, o}",
            "The `__lt` metamethod is called",
        ),
        (META % "__lt = function() end" + "pcall(getmetatable(o).__lt, o)", "called by `pcall`"),
        (META % "__concat = function() end" + "x = 1 .. o", "The `__concat` metamethod is called"),
        ("local s = '1'\nx = s + 1", "The `__add` metamethod, "),
        ("local _ENV = setmetatable({}, {__index = _G})\nx = type", "not in `_ENV`, found in `_G`"),
        (
            "local o = {k = 1}\nfor i = 1, 9 do o = setmetatable({}, {__index = o}) end\nx = o.k",
            "not in 2 more, found in",
        ),
        (
            META % "" + "getmetatable(o).__index = o\nx = o.k",
            "chain too long",
        ),
        (STRUCTURES["sort"], "The test on line 5 leads to line 6. `3 < 5` is `true`."),
        (STRUCTURES["sort"], "`8 < 5` is `false`."),
        ("local x = 2\nif x ~= 2.0 then\nx = 1\nend", "`2 == 2.0` is `true`."),
        ("local x = 'a'\nwhile x == 'b' do\nx = 1\nend", '`"a" == "b"` is `false`.'),
        ("local x = 1\nrepeat\nx = x + 1\nuntil x >= 3", "`2 >= 3` is `false`."),
    ],
)
def test_metamethods_and_comparisons(cells, source, sentence):
    assert sentence in words(cells, source)


def test_only_what_goes_through_a_metamethod_is_an_event(cells):
    source = CLASSES + "x = o.name:upper(); o.name = 1; io.stdout:write(''); x = ({}).k"
    assert "read through" not in words(cells, source)
    film = film_in(traced(cells, META % "__unm = function() end" + "x = -o", "metamethod"))
    assert [film.frames[one.frame].kinds for one in film.panels] == [["call", "metamethod"]]
