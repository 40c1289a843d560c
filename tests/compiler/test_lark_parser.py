"""Lark parses every chunk, and neither its cache nor an unfinished parse can spoil another."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lark
import pytest

from lualens.dialect import LUA_55
from lualens.syntax.lark_cache import cached_lark
from lualens.syntax.lexer import tokenize
from lualens.syntax.parser import parse
from oracle import assert_same


def python(program, **environment):
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout


def test_lark_is_imported_by_the_first_parse():
    program = """
import sys
from lualens.dialect import LUA_55
from lualens.state import new_machine
from lualens.compiler import compile_chunk
print("lark" in sys.modules)
compile_chunk("x = 1", "=chunk", LUA_55)
print("lark" in sys.modules)
"""
    assert python(program).split() == ["False", "True"]


def test_processes_may_race_for_the_cache(tmp_path):
    program = "from lualens_kernel.cli import main; main(['run', '-e', 'print(1 + 2 * 3)'])"

    def run(_):
        return python(program, LUALENS_CACHE=str(tmp_path))

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(run, range(4))) == {"7\n"}
    assert len(list(tmp_path.iterdir())) == 1
    program = "from lualens.syntax.lalr import _LARK; print(_LARK.source_path)"
    assert python(program, LUALENS_CACHE=str(tmp_path)) == "<deserialized>\n"


def check_parser(word="hello", **options):
    parser = cached_lark(f'start: WORD\nWORD: "{word}"', parser="lalr", **options)
    assert parser.parse(word).children == [word]
    return parser


def is_from_cache(parser):
    return parser.source_path == "<deserialized>"


def test_the_second_start_reads_the_cache(cache):
    assert [is_from_cache(check_parser()) for _ in range(3)] == [False, True, True]


def test_a_stale_cache_is_not_used(cache, monkeypatch):
    check_parser()
    assert not is_from_cache(check_parser("goodbye"))
    assert is_from_cache(check_parser())
    assert not is_from_cache(check_parser(keep_all_tokens=True))
    monkeypatch.setattr(lark, "__version__", "0")
    assert not is_from_cache(check_parser())


def parsed(source):
    return parse(tokenize(source, "=chunk", LUA_55))


def test_a_parse_can_be_interrupted_or_nested_anywhere():
    source = "local t = {f(1 + 2), global * 2} if t then"
    expected = parsed(source).block
    for patience in range(100):
        calls = iter(range(patience))

        def interrupt(frame, *_, calls=calls):
            if "lark" in frame.f_globals["__name__"].split(".") and next(calls, None) is None:
                assert parsed(source).block == expected
                raise KeyboardInterrupt

        sys.settrace(interrupt)
        try:
            with pytest.raises(KeyboardInterrupt):
                parsed(source)
        finally:
            sys.settrace(None)
        assert parsed(source).block == expected


def test_readers_and_finalizers_may_load():
    source = """
        local pieces = {"return ", "1 + ", "(2 ", "* 3)"}
        print(load(function()
          setmetatable({}, {__gc = function() print(load("return {"), load("return 4")()) end})
          collectgarbage()
          print(load("x = = 1"))
          return table.remove(pieces, 1)
        end)())
    """
    assert assert_same(source).output.endswith("\n7\n")


def test_a_parse_leaves_nothing_for_pythons_cycle_collector():
    parsed("")
    gc.collect()
    for source in "x = global * 2", "f(function() x = ", "x = 'a":
        parsed(source)
    assert gc.collect() == 0
