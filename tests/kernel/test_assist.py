"""Completion, help, and a console's question of whether input is finished."""

import random

import pytest

from lualens.dialect import LUA_54, LUA_55
from lualens_kernel.assist import manual
from lualens_kernel.assist.completion import complete
from lualens_kernel.assist.inspection import inspect_at
from lualens_kernel.assist.readiness import readiness
from lualens_kernel.recording import Recorder

PROGRAM = """%diagrams off
local Account = {rate = 2}
Account.__index = Account
local deposits = 0
-- Pay money in.
function Account:deposit(amount, ...)
  deposits = deposits + 1
end
local account = setmetatable({balance = 5, ["not a name"] = 1}, Account)
local accounts, owner, shout = {account, main = account}, "é", string.upper
local trap = setmetatable({}, {__index = function() print("ran") end, __tostring = print})
local loop = {here = 1}; setmetatable(loop, {__index = loop})
grand_total = 0
"""


@pytest.fixture(scope="module")
def cells():
    recorder = Recorder()
    assert recorder.run(PROGRAM).error is None
    return recorder


def at_cursor(text):
    """The text without its `|`, and where that was: by default at the end."""
    return text.replace("|", ""), text.index("|") if "|" in text else len(text)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("acc", ["account", "accounts"]),
        ("print('é😀', grand|)", ["grand_total"]),
        ("whi", ["while"]),
        ("glo", ["global"]),
        ("string.re", ["rep", "reverse"]),
        ("account.", ["balance", "deposit", "rate", "__index"]),
        ("account:", ["deposit"]),
        ("accounts[1].bal", ["balance"]),
        ("accounts['main']:d", ["deposit"]),
        ("owner:up", ["upper"]),
        ("('x'):up", ["upper"]),
        ("io.stdout:se", ["seek", "setvbuf"]),
        ("loop.", ["here"]),
        ("'a' ..own", ["owner"]),
        ("local unborn = 1\nprint(unb", ["unborn"]),
        ("%%time\nown", ["owner"]),
        ("require 'lual", ["lualens"]),
        ('require("ut', ["utf8"]),
        ("%wh", ["%who", "%why"]),
        ("x = 1\n%%wri", ["%%writefile"]),
        ("%limits me", ["memory"]),
        ("%upvalues account.dep", ["deposit"]),
        ("%help string.rev", ["reverse"]),
        ("x = 7 +\n%own", ["owner"]),
        ("trap.", []),
        ("trap.x.", []),
        ("trap().", []),
        ("absent.", []),
        ("-- acc", []),
        ("'acc", []),
        ("1.", []),
    ],
)
def test_completion(cells, text, matches):
    code, cursor = at_cursor(text)
    start, found = complete(cells.session, code, cursor)
    assert list(found) == matches
    assert all(match.startswith(code[start:cursor]) for match in found)
    assert cells.session.printed == 0


def test_completion_of_modules_and_files(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop").mkdir()
    for name in ("shapes.lua", "shapes.txt", "shop/init.lua", "shop/cart.lua"):
        (tmp_path / name).touch()

    def matches(code):
        return list(complete(cells.session, code, len(code))[1])

    assert matches("require 'sh") == ["shapes", "shop"]
    assert matches("require 'shop.c") == ["shop.cart"]
    assert matches("%run sh") == matches("dofile('sh") == ["shapes.lua", "shapes.txt", "shop/"]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("string.r|ep", "string.rep(s, n"),
        ("string.rep(", "string.rep(s, n"),
        ("string.rep(tostring(1), 2", "string.rep(s, n"),
        ("owner:upper", "string.upper(s)"),
        ("shout", "string.upper(s)"),
        ("io.stdout:seek", "file:seek("),
        ("math.pi", "math.pi\n"),
        ("table", "table\n"),
        ("lualens.html", "lualens.html("),
        ("account.balance", "account.balance: number\n5"),
        ("trap", "trap: table"),
        ("%ru|n", "%run FILE"),
        ("%why shout", "string.upper(s)"),
    ],
)
def test_help_at_the_cursor(cells, text, start):
    assert inspect_at(cells.session, *at_cursor(text), in_full=False).startswith(start)
    assert cells.session.printed == 0


def test_help_for_a_users_function_has_its_upvalues_and_source(cells):
    [page] = cells.run("account.deposit?").pages
    assert page.splitlines() == [
        "function Account:deposit(self, amount, ...)",
        "    defined at In[1]:6",
        "    upvalue deposits = 0  (open)",
        "",
        "-- Pay money in.",
        "function Account:deposit(amount, ...)",
        "  deposits = deposits + 1",
        "end",
    ]
    assert cells.run("??account:deposit").pages == [page]


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
def test_the_manual_covers_the_whole_library(dialect):
    listed = Recorder(dialect).run(
        """require "lualens"
        for module, members in pairs(package.loaded) do
          for name in pairs(members) do print(module == "_G" and name or module .. "." .. name) end
        end
        for name in pairs(getmetatable(io.stdout).__index) do print("file:" .. name) end"""
    )
    assert "string.rep" in listed.stdout
    assert set(listed.stdout.split()) <= manual.entries().keys()


@pytest.mark.parametrize(
    ("code", "status", "indent"),
    [
        ("", "complete", None),
        ("1 + 1", "complete", None),
        ("print?", "complete", None),
        ("%who", "complete", None),
        ("1 +", "incomplete", ""),
        ("for i = 1, 2 do\n  if i then", "incomplete", "    "),
        ("f(function()", "incomplete", "  "),
        ("do s = [[", "incomplete", ""),
        ("%%time\nx = 1", "incomplete", ""),
        ("%%time\nx = 1\n", "complete", None),
        ("x = = 1", "invalid", None),
    ],
)
def test_readiness(cells, code, status, indent):
    reply = readiness(cells.session, code)
    assert (reply["status"], reply.get("indent")) == (status, indent)


def test_any_text_at_any_cursor_is_answered(cells):
    chance = random.Random(1)
    fragments = [
        *"%%%.:[]()'\" \n\t1é\0²?",
        "account",
        "trap",
        "require",
        "--",
        "run",
        "help",
        "do",
    ]
    for _ in range(1500):
        code = "".join(chance.choices(fragments, k=chance.randrange(8)))
        cursor = chance.randint(0, len(code))
        assert 0 <= complete(cells.session, code, cursor)[0] <= cursor, repr(code)
        inspect_at(cells.session, code, cursor, in_full=True)
        readiness(cells.session, code)
    assert cells.session.printed == 0


def test_help_for_a_library_lists_its_functions(cells):
    assert "    lualens.html(text [, id])\n" in cells.run("%help lualens").stdout
    assert "    utf8.charpattern\n" in cells.run("utf8?").pages[0]
