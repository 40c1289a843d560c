"""Stepped and translated code both do what real Lua does, at the edges of each fast path."""

import random

import pytest

from oracle import TIERS, VERSIONS, assert_same, run_lualens

EDGES = """{0, 1, -1, 2, 3, -7, 63, 64, 255, 2^53, 9007199254740993, math.maxinteger,
  math.mininteger, 0.0, -0.0, 0.5, -4.0, 2.0, 1e308, math.huge, -math.huge, 2^63, "3", "x", "0x10",
  true, false, {}}"""
OPERATORS = ["+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "<", "<=", "==", ".."]
in_each_tier = pytest.mark.parametrize("tier", TIERS)


@in_each_tier
@pytest.mark.parametrize("operator", OPERATORS)
def test_operators_on_edge_values(operator, tier):
    literals = ("1", "2", "-3", "0", "63", "0.5", "-0.0", "2.0", "1000", "0x7fffffffffffffff")
    shapes = [f"a {operator} ({one})" for one in literals]
    shapes += [f"({one}) {operator} a" for one in literals]
    functions = ", ".join(f"function(a) return ({shape}) end" for shape in shapes)
    assert_same(
        f"""local values = {EDGES}
        local function show(ok, value) print(ok, value ~= value and "nan" or value) end
        for _, a in ipairs(values) do
          for _, b in ipairs(values) do show(pcall(function() return (a {operator} b) end)) end
          for _, f in ipairs{{{functions}}} do show(pcall(f, a)) end
        end""",
        tier=tier,
    )


def integer_expression(chance, depth):
    if depth == 0:
        return chance.choice(("i", "j", "n", "1", "7", "(-3)", "62", "0x7fffffffffffffff", "255"))
    left, right = (integer_expression(chance, chance.randrange(depth)) for _ in range(2))
    operator = chance.choice(("+", "-", "*", "//", "%", "&", "|", "~", "<<", ">>", "neg", "not"))
    unary = {"neg": "-", "not": "~"}.get(operator)
    return f"({unary} {left})" if unary else f"({left} {operator} {right})"


def test_inferred_integer_ranges_never_hide_an_overflow():
    chance = random.Random(1)
    ranges = ("1, 3", "-2, 2", "3, 0, -1", "0x7ffffffffffffffe, 1e30", "60, 65")
    loops = [
        f"""print(pcall(function()
          local t, n = {{10, 20, 30, [0] = 0, [-1] = -10}}, {chance.choice((0, 1, -1))}
          for i = {chance.choice(ranges)} do for j = {chance.choice(ranges)} do
            n = {integer_expression(chance, 3)}
            io.write(n, " ", t[{integer_expression(chance, 2)}] or "none", " ")
          end end
        end))"""
        for _ in range(150)
    ]
    assert_same("\n".join(loops), tier="translated")


@pytest.mark.parametrize("version", VERSIONS)
def test_tangled_jumps(version):
    chance = random.Random(2)
    functions = []
    for _ in range(60):
        labels = range(chance.randint(2, 7))
        states = [
            f"""::l{label}:: fuel = fuel - 1; io.write({label})
            if fuel < 0 then goto out end
            for k = 1, 2 do
              local f = function() return k + fuel end
              if f() % {chance.randint(2, 9)} == 0 then goto l{chance.choice(labels)} end
            end
            if fuel % {chance.randint(2, 4)} == 0 then goto l{chance.choice(labels)} end"""
            for label in labels
        ]
        body = f"local fuel = 30 goto l{chance.choice(labels)} {' '.join(states)} ::out:: print()"
        functions.append(f";(function() {body} end)()")
    assert_same("\n".join(functions), version)


@pytest.mark.parametrize(
    "source",
    [
        "local n = 0 " + "for i = 1, 1 do " * 30 + "n = n + i " + "end " * 30 + "print(n)",
        "for i = 1, 400, 57 do if i == 0 then "
        + "".join(f"elseif i < {n} then print({n}) " for n in range(400))
        + "end end",
        "for i = 1, 2 do " + "if i > 0 then " * 120 + "print(i) " + "end " * 121,
    ],
    ids=["loops", "elseif", "ifs"],
)
def test_nesting_beyond_pythons_limits(source):
    assert_same(source)


@in_each_tier
@pytest.mark.parametrize("version", VERSIONS)
def test_a_jump_past_a_declaration(version, tier):
    assert_same(
        """
        local closer = setmetatable({}, {__close = function() print("closed") end})
        for i = 1, 4 do
          tostring(closer, closer, closer)
          if i % 2 == 1 then goto continue end
          local x, y <close> = i, closer
          print((function() return x end)())
          ::continue::
        end""",
        version,
        tier=tier,
    )


@in_each_tier
def test_table_keys_that_python_would_confuse(tier):
    assert_same(
        """
        local keys = {0, 1, 2, true, false, 0.0, 1.0, 2.5, -1, "1", 2^53, 1 << 53, 2^63}
        for _, first in ipairs(keys) do
          local t = {}
          for _, key in ipairs{first, 1, first} do t[key] = (t[key] or "") .. tostring(key) end
          for _, key in ipairs(keys) do io.write(tostring(t[key]), " ") end
          print(#t)
        end""",
        tier=tier,
    )


@in_each_tier
def test_strings_stay_data(tier):
    assert_same(
        r"""
        local t = {["'); import os #"] = "{vm}\n\"\\", ["\0\255"] = 1}
        for _ = 1, 2 do print(t["'); import os #"] .. "{0}" .. t["\0\255"]) end""",
        tier=tier,
    )


def test_a_name_in_a_message_ends_at_a_zero_byte():
    assert_same(r"""print(pcall(function() return ({})["a\0b"].x end))""")


@in_each_tier
def test_only_5_4_answers_le_by_lt(tier):
    """As a stock build does. The Lua in lupa is built without compatibility for 5.3."""
    source = """
        local meta = {__lt = function(a, b) coroutine.yield() return a.v < b.v end}
        local function box(v) return setmetatable({v = v}, meta) end
        local compare = coroutine.wrap(function() print(box(1) <= box(2), box(1) >= box(2)) end)
        compare() compare() compare()"""
    assert run_lualens(source, "5.4", tier=tier) == ("true\tfalse\n", None)
    assert run_lualens(source, "5.5", tier=tier).error.endswith("compare two table values")


@in_each_tier
def test_a_nil_in_a_constructor_takes_no_room(tier):
    assert_same(
        """local function growth(value)
          local t = {a = value, b = nil}
          local before = collectgarbage("count")
          t.x, t.y = 1, 2
          return collectgarbage("count") > before, t.a, next({c = 1, c = value})
        end
        collectgarbage("stop")
        print(growth(nil))
        print(growth(false))""",
        tier=tier,
    )


def count_hand_overs(source, monkeypatch):
    from lualens.vm.execution import hand_over

    made, original = [], hand_over._activation_of
    monkeypatch.setattr(hand_over, "_activation_of", lambda *at: made.append(1) or original(*at))
    assert_same(source)
    return len(made)


def test_a_deep_recursion_returns_without_a_miss_at_each_level(monkeypatch):
    source = """
        local function f(n)
          if n == 0 then return 0 end
          local below = f(n - 1)
          if below % 2 == 0 then return below + 1 end
          return below + 3
        end
        print(f(20000))"""
    assert count_hand_overs(source, monkeypatch) < 200


def test_branches_that_turn_up_one_by_one_stop_missing(monkeypatch):
    branches = " ".join(f"if k == {n} then s = s + {n} end" for n in range(100))
    source = f"local s = 0 for i = 1, 20000 do local k = i // 200 {branches} end print(s)"
    assert count_hand_overs(source, monkeypatch) < 500
