"""Binary chunks go both ways between us and real Lua, and a damaged one is a Lua error."""

import random
from contextlib import suppress

import pytest
from grammar_samples import Generator, our_error
from lupa import lua54, lua55

from lualens.compiler import compile_cell, compile_chunk
from lualens.compiler.binary import dump, undump
from lualens.compiler.bytecode import CellScope, Instruction, Op, all_functions
from lualens.compiler.listing import explain, listing
from lualens.dialect import LUA_54, LUA_55
from lualens.scalars import from_bytes, to_bytes
from lualens.syntax.errors import LuaSyntaxError

SOURCE = """
local total, text = -5000000000, ""
local function add(...) for _, n in ipairs{...} do total = total + n end end
for i = 1, 3 do if i ~= 2 then add(i, 0.5) end text = text .. i end
return total, text
"""


def compiled(dialect=LUA_55):
    return compile_chunk(SOURCE, "=chunk", dialect)


def complaint(data, dialect=LUA_55, name="=x"):
    with pytest.raises(LuaSyntaxError) as caught:
        undump(data, name, dialect)
    return caught.value.message


@pytest.mark.parametrize("strip", [False, True])
def test_real_lua_runs_our_chunks(strip):
    run = lua55.LuaRuntime(encoding=None).eval(b"function(s) return load(s, 'x', 'b')() end")
    assert run(to_bytes(dump(compiled(), strip))) == (-4999999995.0, b"123")


def test_a_stripped_chunk_has_no_names_or_lines():
    function = undump(dump(compiled(), True), "=x", LUA_55)
    assert (function.chunk_name, function.lines, function.locals) == (None, [], [])
    assert function.upvalues == [(None, True, 0)]
    assert function.code == compiled().code


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
def test_all_that_we_compile_loads_again(dialect):
    for seed in range(80):
        source = Generator(random.Random(seed), dialect).program()
        if our_error(source, dialect) is None:
            function = compile_chunk(source, "=chunk", dialect)
            again = undump(dump(function), "=x", dialect)
            assert listing(again, full=True) == listing(function, full=True)


def test_every_truncation_is_noticed():
    data = dump(compiled())
    assert {complaint(data[:size]) for size in range(1, len(data))} == {
        "x: bad binary format (truncated chunk)"
    }
    assert complaint(data[:9], name=data).startswith("binary string: ")


def test_a_damaged_header_has_the_message_of_real_lua():
    real = lua55.LuaRuntime(encoding=None).eval(b"function(s) return select(2, load(s, '=x')) end")
    data = dump(compiled())
    for place in range(1, 40):
        damaged = data[:place] + chr(ord(data[place]) ^ 1) + data[place + 1 :]
        assert complaint(damaged) == from_bytes(real(to_bytes(damaged)))


def test_chunks_of_another_version_are_refused():
    assert "version mismatch" in complaint(dump(compiled(LUA_54)))
    real = lua54.LuaRuntime(encoding=None).eval(b"string.dump(function() end)")
    assert "real Lua 5.4" in complaint(from_bytes(real), LUA_54)


def test_a_cell_cannot_be_dumped():
    with pytest.raises(ValueError, match="cell"):
        dump(compile_cell("local x", "=cell", LUA_55, CellScope.of([])))


@pytest.mark.parametrize(
    ("op", "replacement", "reason"),
    [
        (Op.LOADK, Instruction(Op.MOVE, 0, 200), "bad operand"),
        (Op.LOADK, Instruction(Op.LOADK, 0, 200), "bad operand"),
        (Op.LOADK, Instruction(Op.GETUPVAL, 0, 1), "bad operand"),
        (Op.LOADK, Instruction(Op.GETTABUP, 0, 0, 0), "bad operand"),
        (Op.LOADK, Instruction(Op.JMP, b=500), "bad jump"),
        (Op.LOADK, Instruction(Op.JMP, b=6), "jumps into a loop"),
        (Op.LOADK, Instruction(Op.CALL, 0, 0, 1), "cannot stand alone"),
        (Op.LOADK, Instruction(Op.ADD), "does not belong"),
        (Op.LOADK, Instruction(Op.MOVE, 0, 4), "has no value"),
        (Op.CLOSURE, Instruction(Op.SETLIST, 0, 1), "no table to fill"),
        (Op.JMP, Instruction(Op.MOVE), "does not belong"),
        (Op.FORLOOP, Instruction(Op.MOVE), "has no end"),
        (Op.MOVE, Instruction(Op.MOVE, 3), "overwrites the state"),
    ],
)
def test_code_that_no_compiler_makes_is_refused(op, replacement, reason):
    function = compiled()
    function.code[[instruction.op for instruction in function.code].index(op)] = replacement
    assert reason in complaint(dump(function))


def test_random_damage_gives_an_error_or_a_function_that_can_be_listed():
    chooser = random.Random(0)
    data = to_bytes(dump(compiled()))
    loaded = 0
    for _ in range(2000):
        damaged = bytearray(data)
        for _ in range(chooser.randint(1, 3)):
            damaged[chooser.randrange(40, len(data))] ^= chooser.choice([1, 2, 8, 64, 128, 255])
        with suppress(LuaSyntaxError):
            main = undump(from_bytes(damaged), "=x", LUA_55)
            assert listing(main, full=True)
            for function in all_functions(main):
                assert all(explain(function, pc) for pc in range(len(function.code)))
            loaded += 1
    assert 0 < loaded < 1000
