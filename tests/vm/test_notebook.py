"""The notebook's rules: top-level locals outlive their cell."""

import pytest

from lualens.gc.checker import check_heap
from lualens.notebook import Notebook
from lualens.vm.errors import LuaError, LuaExit
from oracle import TIERS, machine, use_tier


@pytest.fixture(params=TIERS)
def notebook(request):
    vm = machine()
    use_tier(vm, request.param)
    return Notebook(vm)


def run(notebook, source):
    try:
        return notebook.run(notebook.compile(source, "=cell"))
    finally:
        check_heap(notebook.vm)


def open_names(notebook):
    return [upvalue.site.name for upvalue in notebook.vm.main_thread.open_upvalues]


def test_an_upvalue_stays_open_and_is_shared_with_later_cells(notebook):
    run(notebook, "local n = 0; function inc() n = n + 1 end")
    run(notebook, "function get() return n end; inc(); n = n + 10")
    inc, get = (notebook.vm.globals.get(name) for name in ("inc", "get"))
    assert inc.upvalues[0] is get.upvalues[0]
    assert open_names(notebook) == ["n"]
    assert run(notebook, "inc() return get(), n") == (12, 12)


def test_reading_an_earlier_local_opens_nothing(notebook):
    run(notebook, "local t")
    with pytest.raises(LuaError, match=r"attempt to index a nil value \(local 't'\)"):
        run(notebook, "t.x = 1")
    assert open_names(notebook) == []


def test_a_redeclared_local_is_a_new_variable(notebook):
    run(notebook, "local a, x, z = 1, 2, 3; function old() return a, x, z end")
    assert run(notebook, "local x = x + 10; return x") == (12,)
    assert open_names(notebook) == ["a", "z"]
    assert notebook.vm.globals.get("old").upvalues[1].closed_by == "redeclared"
    assert run(notebook, "x, z = 0, 30; return old()") == (1, 2, 30)


def test_rerunning_a_cell_leaks_nothing(notebook):
    for _ in range(30):
        run(notebook, "local t = {}; local function f() return t end; local t = 1")
    assert len(notebook.vm.notebook.slots) <= 5
    assert open_names(notebook) == []


def test_only_the_declarations_that_ran_survive_an_error(notebook):
    run(notebook, "local b = 'old'")
    with pytest.raises(LuaError):
        run(
            notebook,
            """local a = 1
            function outer() return a end
            do local inner = 2; function f() return inner end; error('stop') end
            local b = 'new'""",
        )
    assert notebook.variables() == {"a": 1, "b": "old"}
    assert open_names(notebook) == ["a"]
    assert notebook.vm.globals.get("f").upvalues[0].closed_by == "error"


def test_close_variables_end_with_the_cell(notebook):
    run(notebook, "local c <close> = setmetatable({}, {__close = function() closed = 1 end})")
    assert notebook.variables() == {}
    assert run(notebook, "closed") == (1,)


def test_constants_persist(notebook):
    run(notebook, "local K <const> = 6")
    assert run(notebook, "K * 7") == (42,)


def test_jumps_at_the_top_level(notebook):
    run(notebook, "n = 0; ::again:: local x = n; n = n + 1; if n < 3 then goto again end")
    assert notebook.variables() == {"x": 2}
    run(notebook, "local y = 1; function f() return y end; goto done; local z = 2; ::done::")
    assert notebook.variables() == {"x": 2, "y": 1}
    assert open_names(notebook) == ["y"]


def test_the_limit_of_locals_is_per_cell(notebook):
    for cell in range(3):
        run(notebook, " ".join(f"local v{cell}_{n} = {n}" for n in range(200)))
    source = "local s = 0 for _ = 1, 2 do s = s + (function() return v0_5 + v2_199 end)() end s"
    assert run(notebook, source) == (408,)


def test_a_result_is_not_kept_alive(notebook):
    run(
        notebook,
        "weak = setmetatable({}, {__mode = 'v'}); do local t = {} weak[1] = t return t end",
    )
    assert run(notebook, "collectgarbage() return weak[1]") == (None,)


def test_a_hook_set_in_a_cell_keeps_its_locals(notebook):
    run(notebook, "local lines = 0")
    source = "debug.sethook(function() lines = lines + 1 end, 'l')\nlocal x = 5\ndebug.sethook()"
    run(notebook, source)
    assert notebook.variables() == {"lines": 2, "x": 5}


def test_an_old_cell_cannot_be_called_again(notebook):
    run(notebook, "local x = 1; main = debug.getinfo(1, 'f').func")
    assert run(notebook, "select(2, pcall(main)), x") == (
        "a cell's main function can run only once",
        1,
    )


def test_exit_leaves_a_sound_machine(notebook):
    with pytest.raises(LuaExit):
        run(notebook, "local a = 1; coroutine.wrap(function() pcall(os.exit, 3) end)()")
    assert run(notebook, "a, select(2, coroutine.running())")[0] == 1
    assert notebook.vm.thread is notebook.vm.main_thread


def test_a_jump_back_uncovers_an_earlier_cells_local(notebook):
    run(notebook, "local x = 'old'")
    run(
        notebook,
        "::a:: seen = x; function f() return x end; local x = 1; n = not n; if n then goto a end",
    )
    assert run(notebook, "seen, f(), x") == ("old", "old", 1)
    assert open_names(notebook) == []
