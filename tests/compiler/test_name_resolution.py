"""The compiler's account of what each name means."""

import pytest

from lualens.compiler.bytecode import CellScope, CellVariable
from lualens.compiler.resolution import resolve_names
from lualens.dialect import LUA_55


def resolve(source, inherited=None):
    return resolve_names(
        source, "=chunk", LUA_55, None if inherited is None else CellScope.of(inherited)
    )


def test_each_name_has_a_kind_and_a_span():
    source = "local n, k <const> = 0, 2; function f(p) return n + k + p + t.field end"
    found = [(source[o.start : o.end], o.kind, o.declares) for o in resolve(source).occurrences]
    assert found == [
        ("n", "local", True),
        ("k", "constant", True),
        ("f", "global", False),
        ("p", "local", True),
        ("n", "upvalue", False),
        ("k", "constant", False),
        ("p", "local", False),
        ("t", "global", False),
    ]


def test_an_upvalue_passes_through_each_enclosing_function():
    source = "local a, x; local function outer() a(); local function inner() return x end end"
    use = resolve(source).occurrences[-1]
    assert [(link.function.name, link.position, link.descriptor) for link in use.chain] == [
        ("outer", 1, ("x", True, 1)),
        ("inner", 0, ("x", False, 1)),
    ]
    assert (use.declaration.register, use.declaration.is_captured) == (1, True)


def test_shadowing_reaches_into_earlier_cells():
    new, old = resolve("local x = x", [CellVariable("x", 0)]).occurrences
    assert new.declaration.shadows is old.declaration
    assert (old.declaration.line, new.declaration.register) == (None, 1)


def test_a_global_knows_its_environment():
    before, _, after = resolve("a = 1\nlocal _ENV\nb = 1").occurrences
    assert (before.environment.function, after.environment.line) == (None, 2)


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("local f = function() f() end", 1),
        ("local f; local f = memoize(function() return f() + f() end)", 2),
        ("local t = {get = function() return t end}", 1),
        ("local function f() f() end", 0),
        ("local f; f = function() f() end", 0),
        ("local f = f", 0),
        ("local f = function(f) f() end", 0),
    ],
)
def test_a_function_that_misses_its_own_name(source, count):
    assert sum(bool(occurrence.misses) for occurrence in resolve(source).occurrences) == count


def closings(source, inherited=None):
    found = resolve(source, inherited).closings
    return [(c.line, c.cause, *(variable.name for variable in c.declarations)) for c in found]


def test_closing_points():
    source = """local function f(p)
      for i = 1, 3 do
        local plain, file <close> = 1, nil
        g = function() return i, p end
        if a then break end
        if b then goto next end
        if c then return end
        ::next::
      end
    end"""
    assert closings(source) == [
        (5, "break", "file", "i"),
        (6, "goto", "file"),
        (7, "return", "file", "i", "p"),
        (9, "block", "file"),
        (9, "block", "i"),
        (10, "function", "p"),
    ]


def test_the_top_level_of_a_cell_stays_open():
    source = "local n, c <close>\ng = function() return n end"
    assert closings(source) == [(2, "function", "c", "n")]
    assert closings(source, []) == [(2, "function", "c")]
