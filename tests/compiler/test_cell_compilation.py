"""What a cell adds to a chunk: inherited locals, KEEP, and a final expression."""

import pytest
from grammar_samples import real_error

from lualens.compiler import compile_cell
from lualens.compiler.bytecode import CellScope, CellVariable, Op
from lualens.compiler.listing import operands
from lualens.dialect import LUA_55
from lualens.syntax.errors import LuaSyntaxError

X = CellVariable("x", 0)


def cell(source, *inherited, **options):
    return compile_cell(source, "=chunk", LUA_55, CellScope.of(inherited), **options)


def rows(function):
    code = enumerate(function.code)
    return "; ".join([f"{i.op.name} {operands(function, pc)}" for pc, i in code][1:-1])


def error_of(source, *inherited, **options):
    with pytest.raises(LuaSyntaxError) as caught:
        cell(source, *inherited, **options)
    return caught.value


def test_each_declaration_is_kept():
    function = cell("local x, k <const> = x, 5 global g local function f() end local c <close>", X)
    assert rows(function) == "MOVE 1 0; KEEP 2; CLOSURE 2 0; KEEP 3; LOADNIL 3 0; TBC 3; KEEP 4"
    assert function.cell[:2] == (
        1,
        (
            ("x", 1, None, None),
            ("k", None, "const", 5),
            ("f", 2, None, None),
            ("c", 3, "close", None),
        ),
    )
    assert [local.name for local in function.locals] == ["x", "x", "f", "c"]
    assert "KEEP" not in rows(cell("do local a end"))


def test_inherited_variables_keep_their_nature():
    assert rows(cell("k + 1", CellVariable("k", None, "const", 2))).startswith("LOADI 0 3")
    assert "const variable 't'" in error_of("t = 1", CellVariable("t", 0, "const")).message
    assert rows(cell("g = 1", CellVariable("_ENV", 0))) == "SETFIELD 0 0 1k"
    assert cell("return function() return x end", X).children[0].upvalues == [("x", True, 0)]


def test_limits_count_from_the_base():
    inherited = [CellVariable(f"v{n}", n) for n in range(1000)]
    function = cell("local " + "a," * 199 + "a = v999", *inherited)
    assert rows(function).startswith("MOVE 1000 999")
    assert function.register_count == 1200
    assert "too many local variables" in error_of("local " + "a," * 200 + "a", *inherited).message


def test_a_jump_back_restores_what_is_kept():
    assert rows(cell("local a ::top:: local b goto top")) == (
        "LOADNIL 0 0; KEEP 1; KEEP 1; LOADNIL 1 0; KEEP 2; JMP -4; CLOSE 0"
    )


def test_a_jump_to_the_end_closes_only_inner_blocks():
    def closes(source):
        return [i.a for i in cell(source).code if i.op is Op.CLOSE and not i.b]

    assert closes("local a; f = function() return a end goto done; local b ::done::") == []
    assert closes("local a; do local b; f = function() return a, b end goto e end ::e::") == [1, 1]


@pytest.mark.parametrize(
    ("source", "meaning"),
    [
        ("x", "return x"),
        ("x;", "return x;"),
        ("x = 1\nx + 2", "x = 1\nreturn x + 2"),
        ("f(x)", "return f(x)"),
        ("f(x) + 1", "return f(x) + 1"),
        ("a, b", "return a, b"),
        ("{1, 2}", "return {1, 2}"),
        ("function() end", "return function() end"),
        ("f(x) #t", "f(x) return #t"),
        ("f(x)\n-1", "f(x)\nreturn -1"),
        ("x = 1 'text'", "x = 1 return 'text'"),
        ("x = a\n-1", "x = a - 1"),
        ("x = f\n{}", "x = f{}"),
        ("global * 2", "return global * 2"),
    ],
)
def test_a_final_expression_is_returned(source, meaning):
    assert rows(cell(source, X)) == rows(cell(meaning, X))
    assert "TAILCALL" not in rows(cell(source, X))


def test_a_semicolon_discards_the_results_of_a_call():
    assert rows(cell("x();", X)) == "MOVE 1 0; CALL 1 1 1"


@pytest.mark.parametrize(
    ("source", "incomplete"),
    [
        ("1 +", True),
        ("x = 1\nx +", True),
        ("{1,", True),
        ("function(a)", True),
        ("if x then", True),
        ("if x then 1", False),
        ("if x then 1 end", False),
        ("x 1", False),
        ("x\ny", False),
        ("x += 1", False),
        ("1 + )", False),
    ],
)
def test_a_cell_that_cannot_be_read_has_the_error_of_real_lua(source, incomplete):
    error = error_of(source)
    assert (error.message, error.incomplete) == (real_error(source, LUA_55), incomplete)


def test_an_inherited_constant_is_blamed_before_an_unfinished_expression():
    error = error_of("t = 1\nt +", CellVariable("t", 0, "const"))
    assert ("const variable 't'" in error.message, error.incomplete) == (True, False)


def test_expression_only():
    assert rows(cell("x, 1", X, expression_only=True)) == "MOVE 1 0; LOADI 2 1; RETURN 1 3 1"
    assert "near '='" in error_of("x = 1", expression_only=True).message
