"""A cell that is edited and run again gives what the edited file gives, or says what to run."""

from pathlib import Path

import pytest

from lualens.editing import replacing

DEFINITIONS = """
local function tax(price) return price * {rate} end
local scores = {{}}
local RATE <const> = {rate}
"""
USERS = """
local function total(price) return price + tax(price) end
local function add(score) scores[#scores + 1] = score end
local function rate() return RATE end
"""


def open_slots(editor):
    return {one.site.name: (one, one.position) for one in editor.vm.main_thread.open_upvalues}


def test_other_cells_see_the_edit_through_the_same_slots_and_upvalues(editor):
    editor.quietly("a", DEFINITIONS.format(rate=0.1))
    assert editor.quietly("b", USERS + "total(100)") == "110.0"
    before = open_slots(editor)
    editor.quietly("a", "local first = 1" + DEFINITIONS.format(rate=0.5))
    assert editor.quietly("c", "add(5) return total(100), #scores, rate()") == "150.0\t1\t0.5"
    assert open_slots(editor) == before


@pytest.mark.parametrize(
    "versions",
    [
        ["local x = {}", "local y, x, z = 0, {}, 0", "local x; x = {}", "local z, x = ... x = {}"],
        ["local x = 0; local x = {}", "local x = {}", "local x, x = 0, {}", "local x = {}"],
        ["local x = 0\n%who nil\nlocal x = {}", "local x = {}", "local x\n%%time\nlocal x = {}"],
        ["local x <const> = {}", "local x = {}", "local x <const> = {}", "local x <const> = {}"],
        ["local x = {}", "local x <const> = {} + #''", "local x <const> = {}", "local x = {}"],
        ["local a, c <close>, x = 1, nil, {}", "local c <close>, x = nil, {}", "local x = {}"],
        [
            "local x = {}",
            "n = 0 ::a:: local x = {}; n = n + 1; if n < 3 then goto a end",
            "n = 0 ::a:: local x = {}; g = function() x = x end n = n + 1 if n < 3 then goto a end",
            "n = 0 ::a:: local x <const> = {}; n = n + 1; if n < 3 then goto a end",
            "n = 0 ::a:: local x = {}; n = n + 1; if n < 3 then goto a end",
        ],
    ],
)
def test_every_form_of_declaration(editor, versions):
    for number, version in enumerate(versions * 2, 100):
        editor.quietly("a", version.replace("{}", str(number)))
        if number == 100:
            editor.quietly("b", "local function get() return function() return x end end")
            editor.quietly("c", "local made = get()")
        assert editor.value("x, get()(), made()") == "\t".join([str(number)] * 3)
    assert len(editor.vm.notebook.slots) < 9


def test_earlier_declarations_of_a_name_stay_variables_of_their_own(editor):
    source = (
        "local x = 1; function first() return x end\n{}\nlocal x = 2; function last() x = 3 end"
    )
    for between in "", "%who nil", "":
        editor.quietly("a", source.format(between))
        if between == "":
            editor.quietly("b", "function other() return x end")
        assert editor.value("last(), first(), other(), x") == "nil\t1\t3\t3"


def test_each_pass_of_a_goto_loop_has_its_own_variable(editor):
    source = """fs = {} ::again:: local x = #fs + STEP
        fs[#fs + 1] = function(new) x = new or x return x end
        if #fs < 3 then goto again end"""
    editor.quietly("a", source.replace("STEP", "1"))
    editor.quietly("b", "local function get() return x end")
    before = open_slots(editor)
    editor.quietly("a", source.replace("STEP", "10"))
    assert editor.value("fs[1](), fs[2](), get(), fs[3](0), get(), x") == "10\t11\t12\t0\t0\t0"
    assert open_slots(editor) == before


def test_a_name_means_what_it_meant_in_the_first_run(editor):
    editor.quietly("a", "local x = 1")
    for _ in range(3):
        assert editor.quietly("b", "local x = x + 1; return x") == "2"
        assert editor.quietly("c", "local n = (n or 0) + 1; return n") == "1"
        wrap = "local old = tostring; local function tostring(v) return old(v) .. '!' end"
        assert editor.quietly("d", wrap + " return tostring(1)") == "1!"
    editor.quietly("b", "x = x + 10")
    assert editor.value("x") == "11"


def test_a_failure_keeps_the_variables_that_it_did_not_reach(editor):
    editor.quietly("a", "local p = 1; local q = 2; local r = 3")
    editor.quietly("b", "local function get() return p, q, r end")
    assert editor.run("a", "local p = 10; local q, s = 20, error('stop'); local r = 30").error
    assert editor.value("p, q, r, s, get()") == "10\t2\t3\tnil\t10\t2\t3"
    assert editor.run("a", "local p = = 1").error
    assert editor.run("a", "local q = 5; error('stop'); local q = 6").error
    assert editor.value("p, q, get()") == "10\t5\t10\t5\t3"
    editor.quietly("a", "%%bytecode\nlocal other")
    editor.quietly("a", "local p, q, r = 7, 8, 9")
    assert editor.value("get()") == "7\t8\t9"


def test_a_removed_declaration_ends_its_variable(editor):
    editor.quietly("a", "local p, q, unused = 1, 2, 3")
    editor.quietly("b", "local function get() return q end")
    assert editor.run("a", "local p = 1; q = 5").stderr == (
        "[get (In[2]) still uses the 'q' that is no longer declared. Run In[2] again.]\n"
    )
    assert editor.value("q, unused") == "5\tnil"
    editor.quietly("b", "local function get() return q end")
    assert editor.value("get()") == "5"
    assert "no longer declares 'p'" in editor.run("a", "print(p)").stderr


def test_an_edit_that_needs_a_replaced_variable_names_its_cell(editor):
    editor.quietly("a", "local x = 1")
    editor.quietly("b", "local x = 2")
    assert "replaced the 'x' of In[1]. To use it, run In[1]" in editor.run("b", "x = 2").stderr


def test_constants_stay_folded_and_edits_reach_what_is_worked_out_from_them(editor):
    editor.quietly("a", "local MINUTE <const> = 60")
    editor.quietly("b", "local HOUR <const> = 60 * MINUTE")
    editor.quietly("c", "local n = 2; local function f() do return n * HOUR end end")
    editor.quietly(
        "d", "local t = {}; do local K <const> = -MINUTE; t.g = function() return K end end"
    )
    editor.quietly("e", "for _ = 1, 200 do f() end")
    assert editor.quietly("a", "local MINUTE <const> = 1.0; return f()") == "120.0"
    assert editor.value("HOUR, t.g(), debug.getinfo(f, 'u').nups") == "60.0\t-1.0\t1"
    editor.quietly("a", "local MINUTE <const> = 1")
    assert editor.value("HOUR, f()") == "60\t120"
    note = editor.run("a", "local MINUTE = 5").stderr
    assert "HOUR (In[2])" in note
    assert "t.g (In[4])" in note


def test_a_function_in_the_middle_of_a_call_keeps_its_constant_and_says_so(editor):
    editor.quietly("a", "local K <const> = 1")
    editor.quietly(
        "b", "function f() while 1 do coroutine.yield(K) end end; co = coroutine.wrap(f)"
    )
    editor.value("co()")
    assert editor.run("a", "local K <const> = 'two'").stderr == (
        "[f (In[2]) still uses the earlier value of 'K'. Run In[2] again.]\n"
    )
    assert editor.value("co()") == "1"


def test_running_a_file_again(editor):
    Path("rates.lua").write_text("local rate = 1")
    editor.quietly("a", "%run rates")
    editor.quietly("b", "local function get() return rate end")
    Path("rates.lua").write_text("local rate = 2")
    editor.quietly(None, "%run ./rates.lua")
    assert editor.value("get()") == "2"
    Path("rates.lua").write_text("error('stop')")
    failed = editor.run("a", "%run rates\nprint('not reached')")
    assert (failed.stdout, len(failed.contents("error"))) == ("", 1)
    assert editor.value("rate") == "2"


def test_a_cell_that_resets_is_still_known(editor):
    editor.quietly("a", "%reset\nlocal x = 1")
    editor.quietly("b", "local function get() return x end")
    editor.quietly("a", "local x = 2")
    assert editor.value("get()") == "2"


@pytest.mark.parametrize("cell_id", ["c", None])
@pytest.mark.parametrize("attribute", ["", "<const>"])
def test_another_cells_declaration_is_a_new_variable(editor, cell_id, attribute):
    editor.quietly("a", f"local x {attribute} = 1")
    editor.quietly("b", "local function get() return x end")
    assert editor.run(cell_id, "local x = 2").stderr == (
        "[get (In[2]) still uses the earlier 'x'. To use this one, run In[2] again.]\n"
    )
    assert editor.value("get(), x") == "1\t2"
    assert "get (In[2])" in editor.run("a", "local x = 3").stderr
    assert editor.value("get(), x") == "1\t3"


def test_a_function_that_came_with_its_variable_is_not_said_to_follow(editor):
    editor.quietly("a", "local n = 0; local function get() return n end")
    assert "edit In[1] and run it again" in editor.run("b", "local n = 1").stderr


def test_a_local_that_hides_a_global(editor):
    editor.quietly("a", "function main() return type(helper()) end")
    editor.quietly("b", "local type = type")
    assert editor.run("c", "local function helper() return 1 end").stderr == (
        "[main (In[1]) still uses the global 'helper'. To use this local, run In[1] again.]\n"
    )
    assert (
        "Run In[1] again, and for Run All put it below In[3]"
        in editor.run("d", "main()").error.text
    )
    editor.quietly("a", "function main() return type(helper()) end")
    assert editor.value("main()") == "number"
    for _ in range(2):
        failure = editor.run("e", "local f = function() return f() end; f()").error
        assert "declare it above" in failure.text


def test_a_method_that_another_cell_added_to_the_earlier_table(editor):
    editor.quietly("a", "local Point = {}")
    editor.quietly("b", "function Point:size() return 1 end")
    assert "hint" not in editor.run("c", "({}):size()").error.text
    editor.quietly("a", "local Point = {}")
    assert "'Point' held then. Run In[2] again." in editor.run("c", "Point:size()").error.text


def test_notes_are_only_about_reachable_functions_and_change_nothing(editor):
    editor.quietly("a", "local x = 1; local function f() return x end")
    editor.quietly(None, "local x = 1; local function f() return x end")
    editor.quietly("b", "f = nil; do local function lost() return x, y end end")
    editor.quietly("c", "local x, y = 1, 2")


def test_a_plain_cell_searches_nothing(editor, monkeypatch):
    monkeypatch.setattr(replacing, "reachable", None)
    for _ in range(2):
        editor.quietly("a", DEFINITIONS.format(rate=1))
        editor.quietly("b", USERS)
        editor.quietly(None, "local other = total(1)")


def test_an_open_upvalue_never_changes_slot(editor):
    editor.quietly("d", "local x = 1; local y = 2; local function g() return y end")
    before = open_slots(editor)
    editor.quietly("e", "local x = 5")
    editor.quietly("f", "local z = 6")
    assert open_slots(editor) == before
    assert editor.value("x, z, g(), debug.getlocal(1, 2)") == "5\t6\t2\ty\t2"


@pytest.mark.parametrize("ids", [["a"], [None], ["a", "b"]])
def test_the_stack_does_not_grow(cells, ids):
    cells.run("%diagrams off\nlocal x, K <const> = 0, 0")
    source = """local c <close> = nil; local x = x + 1; local K <const> = K + 1
        local function f() return x end
        n = 0 ::again:: local y = function() return x end; n = n + 1; if n < 2 then goto again end
        local x = 2"""
    for number in range(200):
        assert cells.run(source, cell_id=ids[number % len(ids)]).error is None
    assert len(cells.session.vm.notebook.slots) <= 10
    assert len(cells.session.vm.notebook.variables()) <= 6


def test_a_cell_holds_nothing_of_the_locals_that_it_does_not_use(cells):
    cells.run("%diagrams off")
    for cell in range(3):
        cells.run(
            " ".join(f"local v{cell}_{n}; function f() return v{cell}_{n} end" for n in range(99))
        )
    prototype = cells.session.compile("local a = v1_5", "=cell")
    assert [local.name for local in prototype.locals] == ["v1_5", "a"]
    assert cells.run("function g() v0_0 = 7 end; g(); return v0_0").result == "7"
    assert len(cells.session.vm.main_thread.open_upvalues) == 297


def test_the_limit_of_locals_is_the_same_in_each_run(editor):
    names = [f"v{n}" for n in range(200)]
    editor.quietly("a", f"local {', '.join(names)}")
    failure = editor.run("a", "".join(f"local {name} " for name in names) + "local more").error
    assert "too many local variables" in failure.value
