"""Finalizer order, resurrection, weak entries and ephemerons on random heaps, against real Lua."""

import random

import pytest

from oracle import TIERS, VERSIONS, assert_same

PRELUDE = """
collectgarbage("stop")
warn("@off")  -- finalizers print into a closed file when real Lua shuts down
local roots, weak = {}, {}
for _, mode in ipairs{"k", "v", "kv"} do weak[#weak + 1] = setmetatable({}, {__mode = mode}) end
local function show(when)
  for place, entries in ipairs(weak) do
    local seen = {}
    for key, value in pairs(entries) do
      seen[#seen + 1] = (type(key) == "table" and key.id or key) .. ">" .. value.id
    end
    table.sort(seen)
    print(when, place, table.concat(seen, " "))
  end
end
local plain = {__gc = function(o) print("gc", o.id); show("in gc") end}
local rises = {__gc = function(o) print("rises", o.id); roots[o.id] = o end}
local again = {}
function again.__gc(o)
  print("again", o.id)
  if not o.twice then o.twice = true; setmetatable(o, again) end
end
"""


def heap_program(seed):
    chance = random.Random(seed)
    count = chance.randint(3, 14)

    def node():
        return f"n[{chance.randint(1, count)}]"

    build = ["local n = {}", f"for id = 1, {count} do n[id] = {{id = id}} end"]
    for step in range(count * 3):
        build.append(
            chance.choice(
                (
                    f"{node()}.link = {node()}",
                    f"weak[1][{node()}] = {node()}",
                    f"weak[1][{node()}] = {node()}",
                    f"weak[2]['s{step}'] = {node()}",
                    f"weak[2][{node()}] = {node()}",
                    f"weak[3][{node()}] = {node()}",
                    f"setmetatable({node()}, {chance.choice(('plain', 'rises', 'again'))})",
                    f"do local held = {node()}; {node()}.f = function() return held end end",
                    f"roots[{chance.randint(1, 3)}] = {node()}",
                )
            )
        )
    cycles = [
        f"collectgarbage() show({cycle}) roots[{chance.randint(1, 3)}] = nil"
        + " roots = {}" * (cycle == 3)
        for cycle in range(1, 7)
    ]
    return "\n".join([PRELUDE, ";(function()", *build, "end)()", *cycles])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("mode", ["incremental", "generational"])
def test_random_heaps(version, mode):
    for seed in range(30):
        assert_same(f"collectgarbage('{mode}')" + heap_program(seed), version, tier=TIERS[seed % 3])
