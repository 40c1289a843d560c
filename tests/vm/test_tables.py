"""Tables under random use, against real Lua."""

import random

import pytest

from oracle import VERSIONS, assert_same


@pytest.mark.parametrize("version", VERSIONS)
def test_every_pattern_of_holes_in_a_constructor(version):
    constructors = [
        ", ".join("1" if pattern >> place & 1 else "nil" for place in range(size))
        for size in range(1, 9)
        for pattern in range(2**size)
    ]
    assert_same("\n".join(f"print(#{{{items}}})" for items in constructors), version)


@pytest.mark.parametrize("version", VERSIONS)
def test_holes_made_in_a_list(version):
    chance = random.Random(3)
    lists = []
    for _ in range(200):
        size = chance.randint(1, 20)
        holes = " ".join(f"t[{chance.randint(1, size)}] = nil print(#t)" for _ in range(3))
        lists.append(f"t = {{}} for i = 1, {size} do t[i] = i end {holes}")
    assert_same("\n".join(lists), version)


@pytest.mark.parametrize("version", VERSIONS)
def test_random_writes_and_traversals(version):
    assert_same(
        """
        math.randomseed(4)
        local function key(spread)
          local n = math.random(-2, spread)
          return ({n, n, n, n + 0.0, n + 0.5, "k" .. n})[math.random(6)]
        end
        local function by_next(t) return function(...) return next(...) end, t end
        for round = 1, 60 do
          local t = {}
          for step = 1, 300 do
            t[key(round * 2)] = math.random(3) > 1 and step or nil
            if step % 50 == 0 then
              local count, sum = 0, 0
              for k, v in (step % 100 == 0 and pairs or by_next)(t) do
                count, sum = count + 1, sum + v
                if v % 5 == 0 then t[k] = nil end
              end
              print(count, sum, (#t == 0 or t[#t] ~= nil) and t[#t + 1] == nil)
            end
          end
          local drained = 0
          while next(t) ~= nil do t[next(t)] = nil; drained = drained + 1 end
          print(drained, pcall(next, t, "absent"))
        end""",
        version,
    )


def test_any_metatable_can_name_its_type():
    assert_same('debug.setmetatable(type, {__name = "Callable"}) print(type)')
