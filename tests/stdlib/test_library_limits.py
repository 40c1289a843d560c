"""What the library refuses, and what it does with more than fits in one step."""

import gc

import pytest

from lualens.gc.checker import check_heap
from lualens.python_gc import without_python_collector
from lualens.syntax.lexer import Tokens
from oracle import assert_same, machine, run_lualens, run_on


@pytest.mark.parametrize(
    "code",
    [
        "string.rep('x', 1e12)",
        "string.rep('', 1e12, 'x')",
        "big:gsub('x', big)",
        "big:gsub('x', '%0' .. big)",
        "big:gsub('x', function() return big end)",
        "big:gsub('.+', ('%0'):rep(1e5))",
        "table.concat(many)",
        "table.concat({big:byte(1, -1)}, big)",
        "table.concat(setmetatable({}, {__index = function() return big end}), '', 1, 1e15)",
        "('%s'):rep(#many):format(table.unpack(many))",
        "('%q'):rep(#many):format(table.unpack(many))",
        "string.pack('c999999999999', '')",
        "string.pack(('z'):rep(#many), table.unpack(many))",
        "table.create(1 << 30)",
        "assert(load(function() return big end))",
        "package.searchpath(big, ('?'):rep(1e5))",
    ],
)
def test_a_result_past_the_memory_limit_is_refused_before_it_is_built(code):
    vm = machine()
    vm.heap.limit = 20 << 20
    run_on(vm, "big, many = ('x'):rep(1e5), {} for i = 1, 5e4 do many[i] = big end")
    assert run_on(vm, f"local _ = {code}").error.endswith("not enough memory")
    assert run_on(vm, "print(#big)").output == "100000\n"


@pytest.mark.parametrize("format", ["'a'", "'l'", "1 << 40"])
def test_input_past_the_memory_limit_is_refused(format):
    vm = machine(stdin=b"x" * (8 << 20))
    vm.heap.limit = 4 << 20
    assert run_on(vm, f"io.read({format})").error == "not enough memory"


@pytest.mark.parametrize("flaw", [")", "goto nowhere", "function f() break end"])
def test_a_failed_load_leaves_no_tokens_behind(flaw):
    vm = machine()
    with without_python_collector():
        assert run_on(vm, f"print((load('x = 1 {flaw}', '={flaw}')))").output == "nil\n"
        left = [one for one in gc.get_objects() if type(one) is Tokens]
    assert f"={flaw}" not in [tokens.chunk_name for tokens in left]


def test_a_long_literal_is_shared_in_its_chunk_and_not_kept_beyond_it():
    assert_same("""
        local literal = "'" .. ("x"):rep(50) .. "'"
        local source = "return " .. literal .. ", (function() return " .. literal .. " end)()"
        local a, b = load(source)()
        local c = load(source)()
        print(("%p"):format(a) == ("%p"):format(b), ("%p"):format(a) == ("%p"):format(c))""")


def test_open_files_count_against_the_limit_until_they_are_closed():
    vm = machine()
    vm.heap.limit = 1 << 20
    code = "files = {} for i = 1, 200 do files[i] = io.tmpfile() end"
    assert run_on(vm, code).error == "not enough memory"
    vm.heap.limit = 2 << 20
    run_on(vm, "for _, file in ipairs(files) do file:close() end")
    vm.heap.limit = 1 << 20
    assert run_on(vm, code.replace("tmpfile()", "tmpfile() files[i]:close()")).error is None


def test_lines_and_counts_longer_than_a_block():
    assert_same("""
        local file = io.tmpfile()
        for extra = -2, 1 do file:write(("x"):rep((1 << 20) + extra), "\\n") end
        file:seek("set")
        for line in file:lines("L") do print(#line) end
        file:seek("set")
        print(#file:read(3 << 20), #file:read("a"))""")


def test_sorting_more_than_a_batch():
    assert_same("""
        math.randomseed(1)
        local t = {}
        for i = 1, 120000 do t[i] = math.random(1e9) end
        table.sort(t)
        print(table.concat(t, " "))""")


def test_an_order_function_that_empties_the_table_gets_a_lua_error():
    vm = machine()
    code = """
        local t = {}
        for i = 1, 64 do t[i] = {i * 37 % 64} end
        local calls = 0
        table.sort(t, function(a, b)
          calls = calls + 1
          if calls == 5 then
            for i = 1, 64 do t[i] = nil end
            t[1000] = true
            collectgarbage()
          end
          return a[1] < b[1]
        end)"""
    assert run_on(vm, code).error == "test:5: invalid order function for sorting"
    check_heap(vm)


def test_c_modules_are_refused_plainly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "native.so").touch()
    refusal = "lualens cannot load C modules, only modules written in Lua"
    for name in ("native", "native.part"):
        assert run_lualens(f"package.cpath = '?.so' require '{name}'").error == (
            f"error loading module '{name}' from file 'native.so':\n\t{refusal}"
        )
    assert run_lualens("print(package.loadlib('native.so', '*'))").output == (
        f"nil\t{refusal}\tabsent\n"
    )


def test_only_5_4_has_the_deprecated_math_functions():
    code = "print(math.pow and math.pow(2, 10), math.log10 and math.log10(0), math.cosh and 1)"
    assert run_lualens(code, "5.4").output == "1024.0\t-inf\t1\n"
    assert run_lualens(code, "5.5").output == "nil\tnil\tnil\n"


def test_a_gmatch_iterator_that_failed_fails_again():
    assert_same("local f = ('ab'):gmatch('a%') print(pcall(f)) print(pcall(f))")


@pytest.mark.parametrize("position", [1, 2, 3])
@pytest.mark.parametrize("value", ["nil", "true", "0.5", "{}", "print"])
def test_a_gmatch_iterator_whose_upvalue_was_replaced_is_an_error(position, value):
    for pattern in ("a", "a*", "%bab"):
        code = f"local f = ('ab'):gmatch('{pattern}') debug.setupvalue(f, {position}, {value}) f()"
        assert run_lualens(code).error == "test:1: the iterator's upvalues have been replaced"


def test_a_wrapped_coroutine_that_was_replaced_is_an_error():
    source = "local f = coroutine.wrap(print) debug.setupvalue(f, 1, 5) print(pcall(f))"
    assert run_lualens(source).output == "false\tcannot resume a non-coroutine\n"


@pytest.mark.parametrize("version", ["5.4", "5.5"])
def test_work_done_in_blocks_gives_the_same_across_their_edges(version):
    assert_same(
        r"""
        for shift = 0, 4 do
          local pad = ("x"):rep(65533 + shift)
          local text = pad .. "\0001\0\"\n\u{10000}é" .. pad .. "\1"
          print(("%q"):format(text), text:upper(), text:lower(), utf8.len(text))
          print(utf8.len(text .. "\xff")) print(utf8.len(pad .. "\u{d800}" .. pad, 1, -1, true))
          print(os.date(pad .. "%Y" .. pad, 1e9), string.pack("zs4i2", pad, text, 1))
          io.write(text, 1, text)
        end
        for _, count in ipairs{1023, 1024, 1025, 3000} do
          local t = {}
          for i = 1, count do t[i] = i % 700 == 0 and i / 4 or i end
          local list = table.concat(t, ", ")
          print(list, table.concat(setmetatable({}, {__index = t}), "-", 2, count))
          print(list:gsub("%d", {["1"] = "one"})) print(list:gsub("%d*", "<%0%%%0>"))
          print(list:find((list:gsub("%p", "%%%0")) .. "()$"))
          t[count] = {}
          print(pcall(table.concat, t))
        end""",
        version,
    )
