"""Whatever the heap and the collector's phase, the pictures are true, bounded and well formed."""

import random

import pytest
from sample_programs import diagram_of, svg_of

from lualens.gc.checker import reachable
from lualens.gc.references import Strength, all_held, holdings, references
from lualens.observe.observer import Observer
from lualens.observe.reachability import Reachability, is_users
from lualens.observe.retention import explain
from lualens_kernel.recording import Recorder
from lualens_kernel.render.cards import PLACING
from lualens_kernel.views.parts import key_of

NAMES = ["a", "b", "c", "d", "G", "H", "I", "J"]
VALUES = [
    "{}",
    "{X, Y}",
    "{left = X, right = Y, [X or 1] = Y}",
    "setmetatable({X, y = Y, [Y or 1] = X}, {__mode = 'v'})",
    "setmetatable({[X or 1] = {Y}, [{}] = Y, [Y or 2] = X}, {__mode = 'k'})",
    "setmetatable({X}, {__gc = function(o) J = o end})",
    "setmetatable({X}, {__gc = function(o) error(o) end})",
    "setmetatable({}, type(X) == 'table' and X or nil)",
    "function() return X, Y end",
    "(function(p, q) return function(r) p = r return q end end)(X, Y)",
    "(function(p) local t = {}"
    " for i = 1, N do t[i] = function() return p, i end end return t end)(X)",
    "(function(p) for i = 1, N do p = {p, Y} end return p end)(X)",
    "(function(t) for i = 1, N do t[i] = {} end"
    " for i = 1, 4 * N do t[i % N + 1][i % 5] = t[i * i % N + 1] end return t end)({})",
    "(function(p) local co = coroutine.create(function(v) local w = {}"
    " I = function() return v, w end coroutine.yield() end)"
    " coroutine.resume(co, p) return co end)(X)",
    "coroutine.wrap(function() return X end)",
    "nil",
]
STATEMENTS = [
    *(f"Z = {value}" for value in VALUES),
    "if type(X) == 'table' then rawset(X, 'link', Y) end",
    "if type(X) == 'table' then rawset(X, 1, {Y}) end",
    "if type(X) == 'function' then pcall(X, {}) end",
    "if type(X) == 'thread' then coroutine.resume(X) end",
    "local a = X",
    "string.kept = X",
]
ADVANCES = ["%gc", "%gc step", "%gc step 7", "%gc phase", "%gc phase", "%gc collect"]


def random_cell(chance):
    letters = {"X": NAMES, "Y": NAMES, "Z": NAMES, "N": ["2", "3", "12", "150"]}
    lines = []
    for _ in range(chance.randint(1, 8)):
        chosen = {letter: chance.choice(options) for letter, options in letters.items()}
        lines.append(chance.choice(STATEMENTS).translate(str.maketrans(chosen)) + ";")
    return "\n".join(lines)


def check_collector_picture(vm, diagram):
    alive = reachable(vm)
    objects = {key_of(one.id): one for one in vm.heap.objects()}
    arrows = [one for one in diagram.arrows if one.style not in PLACING]
    for arrow in arrows:
        if arrow.source in objects and arrow.target in objects:
            strengths = {
                one.strength
                for one in references(vm, objects[arrow.source])
                if one.target is objects[arrow.target]
            }
            assert ("strong" if arrow.style in ("barrier", "by id") else arrow.style) in strengths
    for card in diagram.cards:
        if card.key in objects:
            one = objects[card.key]
            assert (card.region == "garbage") == (one not in alive)
            assert card.tone == ("white", "gray", "black")[one.color]
            if one in alive:
                assert any(a.target == card.key and a.style != "weak" for a in arrows), card


def check_paths(vm, chance):
    alive = reachable(vm)
    assert set(Reachability(vm).holders) == alive
    for one in vm.heap.objects():
        if (held := all_held(one)) is not None:
            parts = holdings(vm, one)
            assert all(strength is Strength.STRONG for _, strength, _, _ in parts)
            keys = [key for key, value in getattr(one, "hash", {}).items() if value is not None]
            expected = [*keys, *(value for *_, values in parts for value in values)]
            assert {id(None), *map(id, held)} == {id(None), *map(id, expected)}
    users = [one for one in vm.heap.objects() if is_users(vm, one)]
    for one in chance.sample(users, min(len(users), 2)):
        retention = explain(Observer(vm), one)
        assert (retention.verdict != "unreachable") == (one in alive)
        assert all(hop.keeps_alive for hop in retention.path)
    return users


@pytest.mark.parametrize("seed", range(6))
def test_pictures_of_random_heaps_are_true(seed, capfd):
    chance, cells = random.Random(seed), Recorder()
    mode = chance.choice(["incremental", "incremental", "generational"])
    cells.run(f"local a, b, c, d; collectgarbage('{mode}')")
    for _ in range(7):
        outputs = [cells.run(random_cell(chance)), cells.run(chance.choice(ADVANCES))]
        check_collector_picture(cells.session.vm, diagram_of(outputs[1]))
        if users := check_paths(cells.session.vm, chance):
            outputs.append(cells.run(f"%upvalues\n%open\n%why #{chance.choice(users).id}"))
        for output in outputs:
            assert (output.error, "No diagram" in output.stderr) == (None, False)
            for picture in output.pictures:
                nodes = [one for one in svg_of(picture).iter() if one.get("class") == "node"]
                assert len(nodes) <= 50
    assert capfd.readouterr().err == ""
