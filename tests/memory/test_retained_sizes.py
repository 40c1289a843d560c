"""The collector is the judge: what something retains is what it frees once that is cut off."""

import itertools
import random

import pytest

from lualens.dialect import LUA_54, LUA_55
from lualens.gc import sizes, stepping
from lualens.gc.marking import weakness
from lualens.gc.references import Via
from lualens.observe.memory.dominators import immediate_dominators
from lualens.observe.memory.graph import ROOT, HeapGraph
from lualens.observe.memory.ranking import MOST_ROWS, rank
from lualens.observe.memory.retained import DominatorTree
from lualens.observe.observer import Observer
from lualens.observe.reachability import is_users
from lualens.observe.retention import Hold, explain
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue
from lualens_kernel.recording import Recorder

# Each X is a random one of the values made so far. Everything that holds a value is a table's
# entry, an upvalue or a variable with an upvalue, so that a test can cut it.
VALUES = [
    "{}",
    "{X, X}",
    "{left = X, [X] = X, ['key' .. N] = X}",
    "('long'):rep(20 + N)",
    "'short' .. N",
    "setmetatable({X, [X] = X, [X] = X, ['weak' .. N] = X}, {__mode = 'v'})",
    "setmetatable({X, [X] = {X}, [X] = X, [X] = 'value' .. N}, {__mode = 'k'})",
    "setmetatable({[X] = X, [X] = X, ['both' .. N] = X, [X] = 'both' .. -N}, {__mode = 'kv'})",
    "setmetatable({X}, finalized)",
    "setmetatable({}, {X})",
    "(function(p, q) return function() return p, q, 'constant N' end end)(X, X)",
    "(function(p) return {function() return p end, function() p = nil end} end)(X)",
    "load('local p = ... return function() return p, function() return [[inner N]] end end')(X)",
    "(function(p) return function() return p end end)(made[1])",
    "suspended(X)",
]
SPARE_KEYS = itertools.count(-1, -1)
PRELUDE = """
local finalized = {__gc = function() end}
local function suspended(value)
  local thread = coroutine.create(function(box)
    local held = table.remove(box)
    box[1] = function() return held end  -- its upvalue stays open
    box = nil
    coroutine.yield()
  end)
  local box = {value}
  coroutine.resume(thread, box)
  return {thread, box[1]}
end
roots = {}
local made = {{}}
"""


def random_heap(seed):
    chance, lines = random.Random(seed), []
    count = chance.randint(6, 22)
    for number in range(2, count + 1):
        value = chance.choice(VALUES).replace("N", str(chance.randint(1, 3)))
        while "X" in value:
            value = value.replace("X", f"made[{chance.randint(1, number - 1)}]", 1)
        lines.append(f"made[{number}] = {value};")
    for _ in range(count // 2):
        holder, key, value = (f"made[{chance.randint(1, count)}]" for _ in range(3))
        key = chance.choice([key, "'link'"])
        lines.append(f"if type({holder}) == 'table' then {holder}[{key}] = {value} end")
    lines += [f"roots[{n}] = made[{chance.randint(count // 2, count)}]" for n in range(1, 5)]
    cells = Recorder(chance.choice([LUA_54, LUA_55]))
    mode = chance.choice(["incremental", "generational"])
    cells.run("%diagrams off")
    body = "\n".join([PRELUDE, *lines])
    assert cells.run(f"collectgarbage('{mode}'); (function() {body} end)()").error is None
    return cells


def settled_bytes(cells):
    """Finalizers and the keys of weak values each take a further collection. Stacks shrink."""
    heap = cells.session.vm.heap
    for _ in range(10):
        stepping.collect(cells.session.vm)
    return heap.total_bytes - sizes.state_bytes(heap)


def cut_all(vm, target):
    """Weak references stay, for the collector to clear."""
    for holder in vm.heap.objects():
        if type(holder) is Upvalue and holder.value is target:
            holder.store[holder.position] = None
        elif type(holder) is Table:
            weak_keys, weak_values = weakness(holder)
            for key, value in list(holder.items()):
                if value is target and not weak_values:
                    holder.set(vm.heap, key, 0)
                if key is target and not weak_keys:
                    replace_key(holder, key)


def replace_key(table, key):
    """With no change in the table's size."""
    table.hash[next(SPARE_KEYS)], table.hash[key] = table.hash[key], None


def candidates(cells):
    """Tables, closures and coroutines. Metatables are left alone: a cut would change weakness."""
    vm = cells.session.vm
    metatables = {getattr(one, "meta", None) for one in vm.heap.objects()}
    graph = HeapGraph(vm)
    objects = graph.nodes[1 : graph.first_unlisted]
    return [
        one
        for one in objects
        if is_users(vm, one) and type(one) is not Upvalue and one not in metatables
        if getattr(getattr(one, "prototype", None), "line_defined", 0) not in (2, 4)
    ]


@pytest.mark.parametrize("seeds", [range(start, start + 15) for start in range(0, 60, 15)], ids=str)
def test_retained_size_is_what_collections_free(seeds):
    beyond_the_tree = 0
    for seed in seeds:
        cells = random_heap(seed)
        vm, chance = cells.session.vm, random.Random(seed)
        graph = HeapGraph(vm)  # with all the garbage still there
        threads = {one: one.size for one in vm.heap.threads if graph.find(one)}
        settled, resized = settled_bytes(cells), sum(t.size - old for t, old in threads.items())
        assert settled == graph.bytes + resized, seed
        while choices := candidates(cells):
            graph = HeapGraph(vm)
            tree, nodes = DominatorTree(graph), list(map(graph.find, choices))
            for node in range(1, len(graph.nodes)):
                if node >= graph.first_unlisted or is_users(vm, graph.nodes[node]):
                    assert tree.retained(node) == graph.weigh(graph.freed_by([node])), seed
            unusual = [node for node in nodes if tree.retained(node) != tree.dominated[node]]
            beyond_the_tree += bool(unusual)
            node = chance.choice(unusual or nodes)
            cut_all(vm, graph.nodes[node])
            assert graph.bytes - settled_bytes(cells) == tree.retained(node), seed
    assert beyond_the_tree


@pytest.mark.parametrize("seed", range(25))
def test_why_knows_whether_one_cut_frees_it(seed):
    cells, chance = random_heap(seed), random.Random(seed)
    vm = cells.session.vm
    for _ in range(6):
        before, choices = settled_bytes(cells), candidates(cells)
        if not choices:
            break
        subject = chance.choice(choices)
        facts = explain(Observer(vm), subject)
        holder, reference = (graph := HeapGraph(vm)).last_reference(graph.find(subject))
        holder = graph.nodes[holder]
        if reference.via is Via.FIELD:
            holder.set(vm.heap, reference.label, 0)
        elif reference.via is Via.KEY:
            replace_key(holder, subject)
        elif reference.via is Via.VALUE:
            holder.store[holder.position] = None
        else:
            continue
        freed = before - settled_bytes(cells)
        is_freed = subject not in set(vm.heap.objects())
        assert is_freed == (facts.hold is Hold.ONE)
        assert freed == (facts.retained if is_freed else 0)


def rows(branches):
    for branch in branches:
        yield branch
        yield from rows(branch.children)


@pytest.mark.parametrize("seed", range(12))
def test_every_table_adds_up_and_every_row_can_be_asked_about(seed):
    cells = random_heap(seed)
    vm = cells.session.vm
    facts, total = rank(Observer(vm)), vm.heap.total_bytes
    summary = facts.summary
    tables = [one for one in (summary.by_kind, summary.by_line, summary.by_class) if one]
    assert {sum(share.bytes for share in table) for table in tables} == {total}
    assert all(share.bytes > 0 for table in tables for share in table)
    assert sum(branch.dominated for branch in facts.branches) == total
    for branch in rows(facts.branches):
        if branch.children:
            assert branch.dominated == branch.own + sum(one.dominated for one in branch.children)
    handles = {one.handle for one in (*rows(facts.branches), *sum(tables, ()))}
    cells.run("collectgarbage('stop')")
    for handle in random.Random(seed).sample(sorted(handles), 6):
        assert cells.run(f"%why {handle}").views == ["why"], handle


def test_the_facts_are_bounded(cells):
    cells.run("""
        local function tree(depth)
          local node = {}
          for i = 1, depth > 0 and 5 or 0 do
            node['n' .. i] = load("return {...}")(tree(depth - 1))
          end
          return node
        end
        forest = tree(4)
    """)
    assert (
        MOST_ROWS // 2 < len(list(rows(rank(Observer(cells.session.vm)).branches))) <= MOST_ROWS + 2
    )


def reachable_without(successors, cut):
    found = [ROOT]
    for node in found:
        found += {one for one in successors[node] if one != cut and one not in found}
    return set(found)


def test_dominators_agree_with_their_definition():
    chance = random.Random(1)
    for _ in range(300):
        size = chance.randint(1, 25)
        successors = [[] for _ in range(size)]
        for node in range(1, size):
            successors[chance.randint(max(node - 3, 0), node - 1)].append(node)
        for _ in range(chance.randint(0, size)):
            chance.choice(successors).insert(chance.randint(0, 1), chance.randrange(size))
        dominators, _ = immediate_dominators(successors)
        for cut in range(1, size):
            under = {cut}
            for _ in range(size):
                under |= {node for node in range(1, size) if dominators[node] in under}
            assert under == set(range(size)) - reachable_without(successors, cut)
