"""What a failed cell says."""

import pytest

from lualens.dialect import LUA_54
from lualens_kernel.recording import Recorder


def test_a_syntax_error_has_a_caret(cells):
    assert cells.run("x = 1\n\tprint('é漢' 2)").error.text.splitlines() == [
        "In[1]:2: ')' expected near '2'",
        "    2 |     print('é漢' 2)",
        "      |                 ^",
    ]


def test_an_unfinished_cell_points_past_its_last_word(cells):
    assert cells.run("if x then\n\n").error.text.splitlines()[1:] == [
        "    1 | if x then",
        "      |          ^",
    ]


def test_a_traceback_quotes_earlier_cells(cells):
    cells.run("local function area(shape)\n  return shape.size.width\nend")
    assert cells.run("%who\nlocal a = area{}").error.text.splitlines() == [
        "In[1]:2: attempt to index a nil value (field 'size')",
        "stack traceback:",
        "  In[1]:2: in local 'area'",
        "    2 |   return shape.size.width",
        "      |                ^^^^",
        "  In[2]:2: in main chunk",
        "    2 | local a = area{}",
    ]


def test_a_deep_traceback_is_folded(cells):
    text = cells.run(
        "local function f(n) if n == 0 then error('x') end f(n-1) end f(500)"
    ).error.text
    assert "more calls" in text
    assert len(text.splitlines()) < 20


def test_a_very_long_line_is_cut_around_the_caret(cells):
    *_, line, caret = cells.run("x = {" + "1, " * 5000 + "@" + ", 2" * 5000).error.text.splitlines()
    assert len(line) < 250
    assert line[caret.index("^")] == "@"


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("error({})", "(error object is a table value)"),
        ("error(setmetatable({}, {__tostring = function() return 'mine' end}))", "mine"),
        (r"error('é\255', 0)", "é\ufffd"),
    ],
)
def test_error_values(cells, code, value):
    assert cells.run(code).error.value == value


def test_an_error_ends_the_cell_and_keeps_what_ran(cells):
    out = cells.run("local a = 1\n%who\nerror('x')\nlocal b = 2\n%reset")
    assert out.error.value == "In[1]:3: x"
    assert cells.run("a, b").result == "1\tnil"


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("pirnt('x')", "did you mean 'print'?"),
        ("local total = 1; x = totl + 1", "did you mean 'total'?"),
        ("string.uper('x')", "did you mean 'upper'?"),
        ("local s = 'x'; s:revrse()", "did you mean 'reverse'?"),
        ("for k, v in {} do end", "pairs(t)"),
        ("x = 'a' + 'b'", "joins strings with .."),
        ("!ls", "os.execute"),
        ("print(1)\n{1, 2}", "begin this line with ;"),
        ("local a = math.pi\n('x'):len()", "begin this line with ;"),
        ("unpack({})", "table.unpack"),
        ("lualens.draw()", 'require "lualens"'),
        ("if a != b then end", "~="),
        ("x = a != b", "~="),
        ("x += 1", "write x = x + 1"),
        ("if a then t.n *= a + b end", "write t.n = t.n * (a + b)"),
        ("s ..= 'x'", "write s = s .. 'x'"),
        ("x++", "x = x + 1"),
        ("if a && b then end", "'and'"),
        ("if a || b then end", "'or'"),
        ("if !a then end", "'not'"),
        ("if a = 1 then end", "write =="),
        ("// note", "starts with --"),
        ("if a then\nelif b then end", "'elseif'"),
        ("for i = 1, 2 do\n  if i then continue end\nend", "goto continue"),
        ("print(“hi”)", "curly quote"),
        ("local\u00a0x = 1", "no-break space"),
        ("x = 1\u200b", "zero width space"),
        ("x = 3 − 1", "minus sign"),
        ("for i = 1, 2 do\n%open\nend", 'require("lualens").draw'),
        ("for line in f do line = line:lower() end", "'local line = line'"),
        ("string.rep('x', 1e12)", "%limits memory"),
    ],
)
def test_hints(cells, code, hint):
    assert hint in cells.run(code).error.text.partition("\nhint: ")[2]


@pytest.mark.parametrize(
    "code",
    [
        "qqzzy()",
        "('x'):qqzzy()",
        "x = = 1",
        "local c <const> = 1; c = 2",
        "error('a != b')",
        "x = '+=' '",
        "f(a b)",
    ],
)
def test_no_hint_without_evidence(cells, code):
    assert "hint" not in cells.run(code).error.text


def test_the_loop_variable_rewrite_works_and_5_4_needs_none(cells):
    assert cells.run("for i = 1, 1 do local i = i; i = i + 1; print(i) end").stdout == "2\n"
    assert Recorder(LUA_54).run("for i = 1, 1 do i = i + 1; print(i) end").stdout == "2\n"
