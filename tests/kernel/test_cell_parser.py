"""Which lines of a cell are magics."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lualens_kernel.session.cell_parser import Code, MagicLine, normalize, split, without_magics


def magics(cell):
    return [(piece.name, piece.line) for piece in split(cell) if isinstance(piece, MagicLine)]


@pytest.mark.parametrize(
    "cell",
    [
        "x = 7\n% 3",
        "x = 7 +\n%open",
        "x = (7\n%open)",
        "t = {7\n%open}",
        "if 7\n%open == 1 then end",
        "for i = 1, 7\n%open do end",
        "while 7\n%open do end",
        "local function f()\n%open\nend",
        "repeat\n%open\nuntil true",
        "s = [[\n%open\n]]",
        "s = [==[ ]]\n%open\n]==]",
        "--[[\n%open\n]]",
        "s = 'a\\\n%open'",
        "s = 'a\\z\n  %open'",
        "x = 7 %open",
        "--[[ ]] %open",
        "s = [[\n%open",
    ],
)
def test_lua_stays_lua(cell):
    assert list(split(f"f()\n{cell}")) == [Code(f"f()\n{cell}", 1)]


@pytest.mark.parametrize(
    "before",
    [
        "x = 1",
        "f()",
        "for i = 1, 2 do end",
        "while x do if y then else end end",
        "repeat until x",
        "-- function (",
        "s = 'do'",
        "t = {function() end}",
        "::done::",
        "local x <const>",
        "x = 1;",
    ],
)
def test_a_magic_follows_complete_code(before):
    assert magics(f"{before}\n  %open") == [("open", 2)]


def test_lines_count_magics_and_blank_lines():
    pieces = list(split("%gc step 2\n\nx = 1\n%%time\ny = 2"))
    assert [piece.line for piece in pieces] == [1, 2, 4, 5]
    assert pieces[0].arguments == "step 2"
    assert pieces[2].takes_cell


def test_a_magics_arguments_do_not_open_strings():
    assert magics("%run it's [[ (\nx = 1\n%open") == [("run", 1), ("open", 3)]


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("%gc step -- once", "step"),
        ("%gc --", ""),
        ("%%writefile --append f", "--append f"),
        ('%why t["a -- b"] -- why?', 't["a -- b"]'),
    ],
)
def test_a_comment_may_follow_a_magic(line, arguments):
    assert next(split(line)).arguments == arguments


def test_windows_line_ends_and_a_byte_order_mark():
    assert normalize("\ufeff#!/usr/bin/lua\r\nx = 1\r\n%open\r\n") == "\nx = 1\n%open\n"


FRAGMENTS = ["%", "%%", "gc", "\n", " ", "'", '"', "[[", "]]", "--", "do", "end", "(", ")", "\\"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_blanking_magics_keeps_every_other_line_in_place(cell):
    magic_lines = {line for _, line in magics(cell)}
    expected = ["" if n in magic_lines else line for n, line in enumerate(cell.split("\n"), 1)]
    assert without_magics(cell).rstrip("\n") == "\n".join(expected).rstrip("\n")
