"""Bad source gets real Lua's message, word for word, in both dialects."""

import random

import pytest
from grammar_samples import INTRUDERS, Generator, mutate, our_error, real_error
from lupa import lua55

from lualens.compiler import compile_chunk
from lualens.dialect import LUA_54, LUA_55
from lualens.syntax import scan
from lualens.syntax.errors import LuaSyntaxError, short_source

both_dialects = pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])

MISTAKES = [
    "function f()\nreturn 1",
    "x = function\n()\n",
    "for i = 1, 2 do\ndo\nend",
    "repeat\nend",
    "f(a,\nb",
    "function f(a\n b) end",
    "t = {\n1 2}",
    "for i do end",
    "a:b.c()",
    "return 1 x",
    "x",
    "f() = 1",
    "x = 1 != 2",
    "x = \xe2\x80\x9chi",
    "x = 1 \0",
    "x = 'a\\65\\0b\nc'",
    "x = 'a\\u{7FFFFFFF}\\u{800}\\q'",
    "x = [==[\r\n]]",
    "x = 1 [[a\r\nb]]",
    "x = 3x",
    "local x <const> = 1; x = 2 )",
    "local x <const> = 1; function x()\nend",
    "local a <close>, b <close>",
    "local <const> a, b = 1, 2; b = 3",
    "local x <fast> 'unfinished",
    "for i = 1, 2 do i = 3 end x = = 1",
    "goto a; local x; ::a:: print(x)",
    "repeat goto a; local x; ::a:: until x",
    "::a::\n::a::",
    "do goto nowhere end\n\nx = 1",
    "goto nowhere end",
    "goto nowhere return 1 2",
    "end",
    "do until",
    "local <const> 1",
    "while function() do end end do\nwhile x do\nuntil",
    "local function\nf\n(\n)\n",
    "t = {a; global * 2, global < 1} )",
    "break",
    "function f() return ... end",
    "function f(...t) t = 1 end",
    "global x; y = 1",
    "global <const> *; x = 1",
    "global x <close>",
    "global _ENV, a; a = 1",
    "goto a; global *; ::a:: f()",
]


@both_dialects
@pytest.mark.parametrize("source", MISTAKES)
def test_message(source, dialect):
    expected = real_error(source, dialect)
    assert expected is not None
    assert our_error(source, dialect) == expected


def names(prefix, count):
    return ",".join(f"{prefix}{n}" for n in range(count))


# Each takes a size, and is tried on both sides of the sizes at which some limit is reached.
LIMITS = {
    "locals": (lambda n: f"local {names('a', n)} = 1\nx = 1", [200]),
    "parameters": (lambda n: f"\nfunction t:f({names('a', n)}, ...) end", [198, 199]),
    "loop variables": (lambda n: f"for {names('a', n)} in t do end", [196, 197]),
    "folded constants": (lambda n: "local a <const> = 1 " * n, [200]),
    "arguments": (lambda n: f"f({names('a', n)})", [253, 254]),
    "returns": (lambda n: f"return {names('a', n)}", [254]),
    "upvalues": (
        lambda n: (
            f"local {names('a', 150)} function f() local {names('b', n)}\n"
            f"return function() return {{{names('a', 150)},{names('b', n)}}} end end"
        ),
        [105],
    ),
    "locals ever declared": (
        lambda n: f"do local {names('a', 151)} end " * 217 + "local a " * n,
        [0],
    ),
}


@both_dialects
@pytest.mark.parametrize("name", LIMITS)
def test_limits(name, dialect):
    make, edges = LIMITS[name]
    for size in sorted({edge + step for edge in edges for step in (0, 1)}):
        assert our_error(make(size), dialect) == real_error(make(size), dialect)


def test_a_loop_body_can_be_too_long():
    source = "for i = 1, 2 do " + "a = b + c " * 26300 + "end"
    assert our_error(source, LUA_55) == "chunk:1: control structure too long near 'end'"


@pytest.mark.parametrize(
    "nest",
    [
        lambda n: "return " + "(" * n + "1" + ")" * n,
        lambda n: "return " + "{" * n + "}" * n,
        lambda n: "return " + "- " * n + "x",
        lambda n: "return " + "x^" * n + "x",
        lambda n: "return " + "f(" * n + ")" * n,
        lambda n: "do " * n + "end " * n,
        lambda n: "function f() " * n + "end " * n,
        lambda n: "a," * n + "a = 1",
    ],
)
def test_absurd_nesting_is_refused(nest):
    assert our_error(nest(190), LUA_55) is None
    assert our_error(nest(200), LUA_55) == real_error(nest(200), LUA_55) == "C stack overflow"
    assert our_error(nest(5000)[:-1], LUA_55) == "C stack overflow"


@both_dialects
def test_mutated_programs(dialect):
    for seed in range(400):
        chooser = random.Random(seed)
        source = mutate(Generator(chooser, dialect).program(), chooser)
        assert our_error(source, dialect) == real_error(source, dialect), source


@both_dialects
def test_random_text(dialect):
    chooser = random.Random(1)
    alphabet = [*INTRUDERS, *" \n\r0189xXeEpPuz_-=[]\\{}", "x=", "x=", "return "]
    for _ in range(5000):
        source = "".join(chooser.choices(alphabet, k=chooser.randint(1, 8)))
        assert our_error(source, dialect) == real_error(source, dialect), source


def error_of(source):
    with pytest.raises(LuaSyntaxError) as caught:
        compile_chunk(source, "=chunk", LUA_55)
    return caught.value


def test_an_error_says_where_it_is():
    error = error_of("x = 1\ny = = 2")
    assert (error.line, error.offset, error.incomplete) == (2, 10, False)
    error = error_of("for i = 1, 2 do\n  f(function() i = 1 end)\nend")
    assert (error.line, error.offset, error.loop_variable) == (2, 31, "i")
    assert error_of("local k <const> = 1; k = 2").loop_variable is None


@pytest.mark.parametrize("source", ["if x then", "x =", "f(1,", "s = [[a", "--[[", "s = 'a\\"])
def test_unfinished_source_is_incomplete(source):
    assert error_of(source).incomplete


@pytest.mark.parametrize("length", [0, 1, 44, 45, 46, 58, 59, 60, 61, 200])
@pytest.mark.parametrize("prefix", ["=", "@", "", "a\n"])
def test_short_source(prefix, length):
    name = prefix + ("abcdefg" * 30)[:length]
    real = lua55.LuaRuntime().eval("function(n) return debug.getinfo(load('', n)).short_src end")
    assert short_source(name) == real(name)


def test_scan_takes_any_text():
    text = "if é then -- %a\n'b\\'' 1e+5 ~= [=[\n]]"
    pieces = [(kind, text[start:end], finished) for kind, start, end, finished in scan(text)]
    assert pieces == [
        ("keyword", "if", True),
        ("stray", "é", True),
        ("keyword", "then", True),
        ("comment", "-- %a", True),
        ("string", "'b\\''", True),
        ("number", "1e+5", True),
        ("symbol", "~=", True),
        ("string", "[=[\n]]", False),
    ]
