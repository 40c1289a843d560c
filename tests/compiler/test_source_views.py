"""The bytecode and scopes views, which need only what the compiler gives."""

import random
import re
from xml.etree import ElementTree

import pytest
from grammar_samples import Generator, our_error

from lualens.compiler import compile_chunk
from lualens.compiler.binary import dump, undump
from lualens.compiler.bytecode import CellVariable
from lualens.compiler.resolution import resolve_names
from lualens.dialect import LUA_54, LUA_55
from lualens_kernel.views.bytecode import bytecode_picture
from lualens_kernel.views.scopes import scopes_picture

COUNTER = """local function counter()
  local n = 0
  return function()
    return function() n = n + 1 end
  end
end"""


def pictures(source, inherited=(), dialect=LUA_55):
    resolution = resolve_names(source, "=In[1]", dialect, inherited)
    return bytecode_picture(resolution.prototype), scopes_picture(resolution)


def parsed(picture):
    return ElementTree.fromstring(picture.html.replace("&nbsp;", " "))


def test_bytecode_marks_capturing_and_closing():
    text = pictures(COUNTER)[0].text
    assert re.search(r"CLOSURE .*\[captures\] .* it captures R0 \(n\)", text)
    assert re.search(r"RETURN .*\[closes\]", text)
    assert "line 5: return function() … end" in text
    assert "upvalues: U0 n ← parent's R0" in text
    assert "upvalues: U0 n ← parent's U0" in text


def test_a_cell_does_not_claim_to_close_its_top_level():
    assert "[closes]" not in pictures("local n; g = function() return n end")[0].text


def test_bytecode_needs_neither_source_nor_names():
    stripped = undump(dump(compile_chunk(COUNTER, "=x", LUA_55), True), "=x", LUA_55)
    assert "write R0 to upvalue 0" in bytecode_picture(stripped).text


def test_scopes_labels_names_and_tells_each_chain_once():
    text = pictures(COUNTER)[1].text
    assert "local n‹R0↑› = 0" in text
    assert "n‹U0› = n‹U0› + 1" in text
    chain = "n: U0 of function at line 4 ← U0 of function at line 3 ← R0 of counter (line 2)"
    assert text.count(chain) == 1
    assert "[closes] n: return leaves the function" in text


def test_scopes_points_out_a_function_that_misses_itself():
    source = "local f = function() f() end"
    assert "[not in scope yet] Here 'f' is a global" in pictures(source)[1].text
    rerun = pictures(source, [CellVariable("f", 0)])[1].text
    assert "Here 'f' is the local f of an earlier cell" in rerun
    assert "[shadows] f replaces the local f of an earlier cell" in rerun
    assert "f hides" in pictures("do local f end", [CellVariable("f", 0)])[1].text


@pytest.mark.parametrize(
    "text", ['</script><b a="\'">', "$x$ & $y$", "\0\1\x7f\xff\xc3", "x" * 2**20]
)
def test_any_string_stays_text(text):
    for picture in pictures(f"local s <const> = [[{text}]]\nprint(s)"):
        root = parsed(picture)
        assert root.get("class") == "mathjax_ignore"
        assert {node.tag for node in root.iter()} <= {
            "div",
            "span",
            "b",
            "sub",
            "table",
            "tr",
            "td",
        }
        assert "$" not in picture.html
        assert len(picture.html) < 20_000
        assert not text.isprintable() or text[:20] in "".join(root.itertext())


def test_a_long_program_says_what_is_left_out():
    bytecode, scopes = pictures("x = y\n" * 1000)
    assert "1,602 instructions left out" in bytecode.text
    assert "700 lines left out" in scopes.text


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
def test_random_programs_give_well_formed_html(dialect):
    for seed in range(40):
        source = Generator(random.Random(seed), dialect).program()
        if our_error(source, dialect) is None:
            for picture in pictures(source, None if seed % 2 else (), dialect):
                assert picture.diagram.title in "".join(parsed(picture).itertext())
