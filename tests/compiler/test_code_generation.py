"""Source in, the instructions of `luac` out."""

import gc
import random

import pytest
from grammar_samples import Generator, real_error

from conformance.compare_bytecode import compare
from lualens.compiler import compile_chunk
from lualens.compiler.bytecode import Op, all_functions
from lualens.compiler.instructions import FORMS
from lualens.compiler.listing import explain, listing, operands
from lualens.dialect import LUA_54, LUA_55


def compiled(source, dialect=LUA_55):
    return compile_chunk(source, "=chunk", dialect)


def body(source, dialect=LUA_55):
    """The instructions of `function(a, b, c) SOURCE end`, less the closing return."""
    function = compiled(f"return function(a, b, c) {source} end", dialect).children[0]
    rows = [f"{i.op.name} {operands(function, pc)}" for pc, i in enumerate(function.code)]
    return "; ".join(row.strip() for row in rows[:-1])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("local x, y; local z", "LOADNIL 3 2"),
        ("a = 2^3 // 1 + 1", "LOADF 0 9"),
        ("a = 1 // 0", "LOADI 3 1; IDIVK 0 3 0; MMBINK 3 0 12 0"),
        ("a = 1 + b", "ADDI 0 1 1; MMBINI 1 1 6 1"),
        ("a = b - 1", "ADDI 0 1 -1; MMBINI 1 1 7 0"),
        ("a = a .. b .. c", "MOVE 3 0; MOVE 4 1; MOVE 5 2; CONCAT 3 3; MOVE 0 3"),
        ("a = b or c", "TESTSET 0 1 1; JMP 1; MOVE 0 2"),
        ("a = b > 1", "GTI 1 1 1; JMP 1; LFALSESKIP 0; LOADTRUE 0"),
        ("if not a then b = 1 end", "TEST 0 1; JMP 1; LOADI 1 1"),
        ("a[b], b = 1, 2", "MOVE 3 1; LOADI 4 1; LOADI 1 2; SETTABLE 0 3 4"),
        ("local k <const> = 7; a = k", "LOADI 0 7"),
        ("local k <const> = 's'; a.x = k", "LOADK 3 1; SETFIELD 0 0 3"),
        ("return a:m(b)", "SELF 3 0 0; MOVE 5 1; TAILCALL 3 3 0; RETURN 3 0 0"),
        ("do local x; a = function() end end", "LOADNIL 3 0; CLOSURE 4 0; MOVE 0 4"),
        ("do local x; a = function() x() end end", "LOADNIL 3 0; CLOSURE 4 0; MOVE 0 4; CLOSE 3"),
        ("local x <close> = a; return b()", "MOVE 3 0; TBC 3; MOVE 4 1; CALL 4 1 0; RETURN 4 0 0k"),
        ("while a do break end", "TEST 0 0; JMP 3; JMP 2; CLOSE 0; JMP -5"),
        ("global g = 1", "LOADI 3 1; GETTABUP 4 0 0; ERRNNIL 4 1; SETTABUP 0 0 3"),
    ],
)
def test_instructions(source, expected):
    assert body(source) == expected


def test_the_loops_of_54_keep_a_hidden_control_variable():
    assert body("for i = 1, 2 do i = 0 end", LUA_54) == (
        "LOADI 3 1; LOADI 4 2; LOADI 5 1; FORPREP 3 1; LOADI 6 0; FORLOOP 3 2"
    )
    function = compiled("return function(...) for k, v in a do end end", LUA_54).children[0]
    assert [(local.name, local.register) for local in function.locals] == [
        *(("(for state)", register) for register in range(4)),
        ("k", 4),
        ("v", 5),
    ]
    assert function.register_count == 7


def test_54_tests_a_condition_on_the_line_of_then():
    source = "while a do\nif f()\nthen\nbreak end end"
    for dialect, lines in ((LUA_55, [2, 2, 4]), (LUA_54, [3, 3, 3])):
        function = compiled(source, dialect)
        test = [instruction.op for instruction in function.code].index(Op.CALL) + 1
        assert function.lines[test : test + 3] == lines


def test_the_closes_of_break_and_goto_are_marked():
    function = compiled("repeat local x; g = function() x() end if a then break end until b")
    closes = [pc for pc, instruction in enumerate(function.code) if instruction.op is Op.CLOSE]
    assert (len(closes), function.jump_closes) == (3, {closes[0]})


def test_listing_has_the_form_of_luac():
    assert listing(compiled('local s = "a\\n\\200"\nprint(s, 0.5)'), full=True) == (
        "\nmain <chunk:0,0> (7 instructions at 0x00000001)\n"
        "0+ params, 4 slots, 1 upvalue, 1 local, 3 constants, 0 functions\n"
        "\t1\t[1]\tVARARGPREP\t0\n"
        '\t2\t[1]\tLOADK    \t0 0\t; "a\\n\\200"\n'
        '\t3\t[2]\tGETTABUP \t1 0 1\t; _ENV "print"\n'
        "\t4\t[2]\tMOVE     \t2 0\n"
        "\t5\t[2]\tLOADK    \t3 2\t; 0.5\n"
        "\t6\t[2]\tCALL     \t1 3 1\t; 2 in 0 out\n"
        "\t7\t[2]\tRETURN   \t1 1 1\t; 0 out\n"
        'constants (3) for 0x00000001:\n\t0\tS\t"a\\n\\200"\n\t1\tS\t"print"\n\t2\tF\t0.5\n'
        "locals (1) for 0x00000001:\n\t0\ts\t3\t8\n"
        "upvalues (1) for 0x00000001:\n\t0\t_ENV\t1\t0\n"
    )


@pytest.mark.parametrize(
    ("source", "op", "sentence"),
    [
        ("local a, b = 1, 2", Op.LOADI, "set R0 (a) to 1"),
        ("f(1) local a", Op.GETTABUP, 'read global "f" (a field of upvalue _ENV) into R0'),
        ("local t = {x = 1}", Op.SETFIELD, 'set field "x" of R0 (t) to 1'),
        ("local a; a = 2.0 < a", Op.GTI, "take the next jump if R0 (a) > 2.0 is true"),
        ("local x, y = f(g)", Op.CALL, "call R0 with R1; keep 2 values in R0 (x) and R1 (y)"),
        (
            "local n; local function f() return n, g end",
            Op.CLOSURE,
            "make a closure of function f in R1 (f); it captures R0 (n) and shares upvalue _ENV",
        ),
        (
            "for k, v in t do end",
            Op.TFORCALL,
            "call the iterator in R0 (for state); its results become R3 (k) and R4 (v)",
        ),
    ],
)
def test_explanations(source, op, sentence):
    function = compiled(source)
    assert explain(function, [i.op for i in function.code].index(op)) == sentence


def test_every_opcode_has_a_form():
    assert set(FORMS) == set(Op)


def test_functions_know_their_names_and_text():
    source = (
        "local function a() end function t.u:m() end t.f = function() end x = {g = function() end}"
    )
    functions = compiled(source).children
    assert [function.name for function in functions] == ["a", "t.u:m", "t.f", "g"]
    assert source[slice(*functions[1].span)] == "function t.u:m() end"
    assert functions[1].chunk_text == source


def test_compiling_leaves_nothing_for_the_cycle_collector():
    source = "local a; for i = 1, 2 do local function f() return -a + i end end"
    compiled(source)
    assert gc.isenabled()
    gc.collect()
    compiled(source)
    assert gc.collect() == 0


def differences(source):
    return [(line, aspects) for line, aspects in compare(source) if aspects]


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_compile_as_in_real_lua(seed):
    sources = [Generator(random.Random(seed * 1000 + n), LUA_55).program() for n in range(80)]
    valid = [source for source in sources if real_error(source, LUA_55) is None]
    assert len(valid) > 30
    for source in valid:
        assert differences(source) == [], source
    for function in (f for source in valid[:15] for f in all_functions(compiled(source))):
        assert all(explain(function, pc) for pc in range(len(function.code)))


LARGE = {
    "list with EXTRAARG": "return {" + "1," * 2500 + "f()}",
    "few spare registers": "local " + "a," * 180 + "a; return {" + "1," * 30 + "}",
    "distant lines": "x = 1" + "\n" * 300 + "y = 2\n" * 200,
    "sum": "return " + "a+" * 5000 + "1",
    "fields": "return a" + ".b" * 5000,
    "calls": "a" + "()" * 5000,
    "or": "return " + "a or " * 2000 + "b",
    "elseif": "if a then " + "elseif a then " * 2000 + "end",
    "constants beyond an operand": "local t = {"
    + "".join(f"{n}.5," for n in range(300))
    + "} t.x = 0.25 + t:m(y == 'z') global g = 1",
}


@pytest.mark.parametrize("name", LARGE)
def test_large_programs_compile_as_in_real_lua(name):
    assert differences(LARGE[name]) == []


def test_constants_beyond_a_wide_operand_use_loadkx():
    function = compiled("return {" + "".join(f"{n}.5," for n in range(2**17 + 1)) + "}")
    pc = [instruction.op for instruction in function.code].index(Op.LOADKX)
    assert function.constants[function.code[pc + 1].b] == 2**17 + 0.5
