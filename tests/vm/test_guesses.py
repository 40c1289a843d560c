"""A translation's guess may be wrong at any moment, and the program must never be able to tell."""

import pytest

from oracle import VERSIONS, assert_same

PROGRAMS = {
    "a temporary that only one branch left unwrapped": """
        local function f(c, a, b, p, q)
          local x = 0
          if c then x = (a * b) & 0xff end
          local y = p or q
          return x + y
        end
        local n = 0
        for i = 1, 300 do n = n + f(i % 2 == 0, i, 3, nil, 1) end
        print(n)""",
    "a method of an unwrapped integer": """
        debug.setmetatable(0, {__index = {same = function(n) return n end}})
        local function f(a, b)
          local n = a * b
          local low = n & 255
          return (n:same())
        end
        for i = 1, 300 do print(f(i, 1 << 62)) end""",
    "a miss on entering a loop that may capture a variable": """
        local function f(from, to, step, at)
          if step < 0 then print("down") end
          local sum, get = 0
          for i = from, to, step do
            sum = sum + i
            if i == at then get = function() return sum end end
          end
          return sum
        end
        print(f(1, 3, 1, 3), f(1, 500, 1, 0), f(5, 1, -1, 0))""",
    "a float among the bounds that are known of an integer": """
        local function f(x, from)
          if x < 100 then
            if from then for i = x * 0, 1 do io.write(i, " ") end end
            for i = 1, 2, x * 0 + 1 do io.write(i, " ") end
          end
        end
        for i = 1, 300 do f(1, true) end
        f(0.5, true) f(0.5, false)""",
    "a write that takes the long way to what is no table": """
        getmetatable(io.stdin).__newindex = function() end
        local function f(t, key) t[key] = 1 return #t end
        for i = 1, 300 do f({0}, i % 2 == 0 and 1 or "k") end
        print(pcall(f, io.stdin, "k"))""",
}


@pytest.mark.parametrize("tier", ["stepped", "hasty", "guessing"])
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_surprises(name, version, tier):
    assert_same(PROGRAMS[name], version, tier=tier)


def test_a_translation_can_be_given_up_any_number_of_times():
    source = "local n = 0 for i = 1, 2800 do debug.setlocal(1, 1, i) end print(n)"
    assert_same(source, tier="guessing")
