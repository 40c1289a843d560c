"""On random heaps, every path in a folded picture exists, and every count in it is right."""

import random
import re
from collections import Counter

import pytest
from test_random_heaps import random_cell

from lualens.gc import stepping
from lualens.gc.checker import reachable
from lualens.gc.references import references
from lualens.observe import observer, selection
from lualens.observe.model import COLORS
from lualens.observe.reachability import Reachability, is_users
from lualens.observe.values import family_of
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue
from lualens_kernel.render.cards import PLACING
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import collector, parts, upvalues
from lualens_kernel.views.parts import key_of

MODULE = """
local M, kept = {}, {}
function M.keep(value) kept[#kept + 1] = value; return function() return kept, value end end
M.alphabet = {{}, {}, {{}}}
return M
"""
MORE = [
    "G = require 'store'",
    "H = require('store').keep({a, b})",
    "require('store').keep(c)",
    # Of one line's closures, only some share an upvalue, and another line's hold the rest.
    "I = {} for j = 1, 3 do local s = j\nfor i = 1, 20 do I[#I + 1] = function() return s, i end"
    "\nI[-i] = function() return i end end end",
    "d = {} for i = 1, 30 do local v = i\nd[i] = function() return v end\n"
    "d[-i] = function() v = a end end",
]


def number(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


def reached_within(vm, starts, members):
    found = list(starts)
    left = set(members) - set(found)
    for holder in found:
        held = {one.target for one in references(vm, holder) if one.strength != "weak"} & left
        found += held
        left -= held
    return set(found)


def check_collector(vm, diagram):
    """Returns how many folds with an arrow it has checked."""
    cards, holders = {card.key: card for card in diagram.cards}, Reachability(vm).holders
    users = {one for one in vm.heap.objects() if is_users(vm, one)}
    shown = {key_of(one.id): one for one in users if key_of(one.id) in cards}
    library = {one for one in vm.heap.objects() if one.id < 1 and type(one) is Table} - {vm.globals}
    roots = {key_of(one.id): {one} for one in (vm.main_thread, vm.globals)}
    roots[key_of(vm.registry.id)] = library
    unseen = set(vm.heap.objects()) - users - library - {vm.main_thread, vm.globals}
    stops = {one: key for key, group in roots.items() for one in group}
    stops |= {one: key for key, one in shown.items()}
    members = {key: set() for key in cards}
    for one in users - set(shown.values()):
        step = one
        while step is not None and step not in stops:
            step = holders.get(step)
        anchor = stops.get(step)
        is_module = anchor in shown and family_of(vm, shown[anchor], False).module
        key = anchor if is_module else f"fold_{anchor}"
        members[key if key in cards else "others" if one in holders else "garbage"].add(one)

    for key, card in cards.items():
        group = members[key]
        if card.is_folded:
            colors = Counter(COLORS[one.color] for one in group)
            assert number(card.detail) == len(group)
            assert card.rows[-1].text == ", ".join(
                f"{colors[c]:,} {c}" for c in COLORS if colors[c]
            )
            assert card.rows[-1].note == size_text(sum(one.size for one in group))
        if group and (listed := card.rows[:-1] if card.is_folded else card.rows[1:]):
            families = Counter(family_of(vm, one, one not in holders) for one in group)
            exact = {parts.family_text(family, count) for family, count in families.items()}
            assert sum(number(row.text) for row in listed) == len(group)
            assert {row.text for row in listed if " of " in row.text} <= exact

    arrows, checked = [one for one in diagram.arrows if one.style not in PLACING], 0
    for arrow in arrows:
        if cards[arrow.target].is_folded:
            anchor, group = arrow.target.removeprefix("fold_"), members[arrow.target]
            assert arrow.source == (anchor if anchor in shown else "roots")
            assert [one.target for one in arrows].count(arrow.target) == 1
            starts = roots.get(anchor) or {shown[anchor]}
            row = None if arrow.source_row is None else cards[arrow.source].rows[arrow.source_row]
            if row and (named := re.search(r"#(\d+)$", row.text)):
                starts = {one for one in group if one.id == int(named[1])}
            assert group <= reached_within(vm, starts, group | unseen), arrow
            checked += 1
        elif arrow.source in shown or cards[arrow.source].is_folded:
            sources = members[arrow.source] | {shown.get(arrow.source)} - {None}
            held = {one.target for source in sources for one in references(vm, source)}
            assert shown[arrow.target] in held, arrow
    return checked


def check_upvalues(vm, diagram):
    cards, alive = {card.key: card for card in diagram.cards}, reachable(vm)
    users = {key_of(one.id): one for one in alive if is_users(vm, one)}
    closures = [one for one in users.values() if type(one) is Closure]
    captured = [one for one in users.values() if type(one) is Upvalue]
    if captured:
        opened = sum(not one.closed_by for one in captured)
        counts = [len(closures), len(captured), opened, len(captured) - opened]
        assert list(map(number, re.findall(r"\d[\d,]*", diagram.summary))) == counts
    left = [one for one in closures if key_of(one.id) not in cards]
    checked = 0
    for arrow in diagram.arrows:
        if arrow.style in ("strong", "by id") and {arrow.source, arrow.target} <= users.keys():
            assert users[arrow.target] in [
                one.target for one in references(vm, users[arrow.source])
            ]
    for card in (one for one in cards.values() if one.is_folded and one.tone == "closure"):
        site = card.detail.partition(" of ")[2]
        group = [one for one in left if str(family_of(vm, one, False).site) == site]
        left = [one for one in left if one not in group]
        assert number(card.detail) == len(group)
        holders = Counter(upvalue for one in group for upvalue in one.upvalues)
        for place, row in enumerate(card.rows):
            ends = [
                a.target for a in diagram.arrows if (a.source, a.source_row) == (card.key, place)
            ]
            if told := re.fullmatch(r"#(\d+), in (.*)", row.note):
                assert ends == [key_of(told[1])]
                count = len(group) if told[2] == "all" else number(told[2])
                assert holders[users[ends[0]]] == count
            else:
                named = (one for one in holders if one.site and one.site.name == row.text)
                held = [one for one in named if key_of(one.id) not in cards]
                assert number(row.note) == len(held)
                assert [number(cards[end].detail) for end in ends] in ([], [len(held)])
            checked += 1
    untold = [note.text for note in diagram.notes if note.text.startswith(("Not drawn", "Inside"))]
    assert sum(number(text.partition(": ")[2]) for text in untold) == len(left)
    return checked


@pytest.mark.parametrize("snapshots", ["whole", "sampled", "thinly sampled"])
def test_folded_pictures_of_random_heaps_are_true(snapshots, cells, monkeypatch, tmp_path):
    (tmp_path / "store.lua").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    if snapshots == "whole":
        monkeypatch.setattr(observer, "SMALL_HEAP", 10**6)
    elif snapshots == "thinly sampled":
        monkeypatch.setattr(observer, "SMALL_HEAP", 0)
        for name in ("SMALL_HEAP", "_NEAREST", "_OF_EACH_FAMILY", "_MOST_TALLIES"):
            monkeypatch.setattr(selection, name, 2)
    folds = rows = 0
    for seed in range(12):
        chance = random.Random(f"{snapshots} {seed}")
        cells.run("%diagrams off\n%reset\nlocal a, b, c, d")
        vm = cells.session.vm
        for _ in range(5):
            assert cells.run(random_cell(chance) + chance.choice(MORE)).error is None
            for _ in range(chance.choice([0, 0, 30])):
                stepping.take_step(vm)
            seen, only_news = observer.Observer(vm).observe(anchored=True), chance.random() < 0.2
            folds += check_collector(vm, collector.draw(collector.Facts(seen, only_news)))
            rows += check_upvalues(vm, upvalues.draw(upvalues.Facts(seen, only_news)))
    assert folds > 40 and rows > 40


def test_a_leak_is_folded_under_what_holds_it(cells):
    cells.run("""%diagrams off
        Enemy = {subclasses = {}, static = {}}
        bus = {handlers = {}}
        for i = 1, 1800 do
          local self = setmetatable({}, Enemy)
          bus.handlers[i] = function() return self end
        end""")
    diagram = cells.run("%gc") and cells.session.pictures.last["gc"].drawing
    cards = {card.key: card for card in diagram.cards}
    [arrow] = [one for one in diagram.arrows if cards[one.target].is_folded]
    assert cards[arrow.source].title == "bus.handlers" and number(cards[arrow.target].detail) > 5390
