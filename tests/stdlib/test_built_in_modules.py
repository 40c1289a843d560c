"""`lfs` and `cjson`. Their own suites are run by tests/conformance/run_libraries.py."""

import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lualens.gc.checker import check_heap
from lualens.vm import interrupts
from lualens.vm.errors import Interrupted
from oracle import VERSIONS, machine, run_lualens, run_on


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("stress", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["lfs", "cjson"])
def test_they_do_what_the_c_modules_do(name, version, stress):
    vm = machine(version)
    vm.heap.stress = stress
    assert run_on(vm, (Path(__file__).parent / "modules" / f"{name}.lua").read_bytes()) == (
        "",
        None,
    )
    check_heap(vm)


def test_they_come_after_the_users_modules_and_before_c_libraries():
    Path("cjson.lua").write_text("return 'mine'")
    Path("lfs.so").touch()
    outcome = run_lualens("print((require 'cjson'), select(2, require 'lfs'), #package.searchers)")
    assert outcome.output == "mine\t:built-in:\t4\n"


def test_they_are_imported_only_when_required():
    program = """if True:
        import sys
        from lualens_kernel.cli import main
        main(["run", "-e", "require 'lfs'"])
        print([name for name in sys.modules if "cjson" in name or "inference" in name])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_random_documents_come_back_as_they_were():
    chance = random.Random(1)

    def document(depth):
        text = "".join(chance.choices('a/"\\\n\0\x7fé漢😀', k=chance.randrange(5)))
        if depth == 0 or chance.random() < 0.2:
            return chance.choice([None, True, text, chance.getrandbits(62), -2.5e-7])
        parts = [document(depth - 1) for _ in range(chance.randrange(4))]
        return chance.choice([parts, {f"{text}{i}": part for i, part in enumerate(parts)}])

    wanted = [document(4) for _ in range(100)]
    for options in {}, {"ensure_ascii": False, "indent": "\t"}:
        outcome = run_lualens(
            f"""local json = require "cjson"
            json.decode_array_with_array_mt(true)
            print(json.encode(json.decode [==[{json.dumps(wanted, **options)}]==]))"""
        )
        assert json.loads(outcome.output) == wanted


def test_an_integer_that_does_not_fit_becomes_a_float():
    assert run_lualens("print(require 'cjson'.decode '18446744073709551616' == 2^64)") == (
        "true\n",
        None,
    )


def test_a_stale_lock_is_taken_over_and_a_lock_follows_no_chdir():
    code = """require "lfs"
        io.open("lockfile.lfs", "w"):close()
        lfs.touch("lockfile.lfs", os.time() - 100)
        print(lfs.lock_dir(".", 1000))
        local lock = lfs.lock_dir(".", 10)
        lfs.chdir ".."
        lock:free()"""
    lock_file = Path("lockfile.lfs").absolute()
    assert run_lualens(code) == ("nil\tFile exists\n", None)
    assert not lock_file.exists()


def test_a_lock_keeps_another_process_out():
    vm = machine()
    run_on(vm, "file = io.open('a', 'w'); assert(require 'lfs'.lock(file, 'w', 0, 5))")
    code = "local f = io.open('a', 'a') print(lfs.lock(f, 'w', 5), (lfs.lock(f, 'w', 4)))"
    command = [sys.executable, "-m", "lualens_kernel.cli", "run", "-llfs", "-e", code]
    assert subprocess.check_output(command, text=True) == "true\tnil\n"


@pytest.mark.parametrize(
    "code",
    [
        "json.decode('[' .. ('[],'):rep(1e5) .. '1]')",
        "json.decode('\"' .. ('\\\\n'):rep(4e5) .. '\"')",
        "json.encode(('\\0'):rep(5e5))",
        "local t = {('x'):rep(1e4)} for i = 1, 40 do t = {t, t} end json.encode(t)",
        "json.encode_indent(('x'):rep(1e5)) local t = {} t[1] = t json.encode(t)",
        "local t = {} for i = 1, 99 do t[i] = json.new() t[i].encode_indent(('x'):rep(1e5)) end",
        "local t = {} for i = 1, 99 do t[i] = {require 'lfs'.dir '.'} end",
    ],
)
def test_they_keep_to_the_memory_limit(code):
    vm = machine()
    vm.heap.limit = 2 << 20
    assert run_on(vm, f"local json = require 'cjson' {code}").error == "not enough memory"
    assert run_on(vm, "collectgarbage() print(#('x'):rep(5e5))").output == "500000\n"
    check_heap(vm)


def test_nesting_without_a_limit_is_a_lua_error():
    vm = machine()
    vm.heap.limit = 8 << 20
    code = """local json, t = require "cjson.safe", {}
        t[1] = t
        json.encode_max_depth(1e9) json.decode_max_depth(1e9)
        print(json.encode(t)) print(json.decode(("["):rep(1e6)))"""
    assert run_on(vm, code) == ("nil\tnot enough memory\n" * 2, None)


def test_an_interrupt_stops_even_the_safe_encoder():
    vm = machine()
    run_on(vm, "json, t = require 'cjson.safe', {} for i = 1, 40 do t = {t, t} end")
    previous = signal.signal(signal.SIGVTALRM, lambda *_: interrupts.interrupt_main_thread())
    try:
        with pytest.raises(Interrupted), interrupts.handling(vm):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            run_on(vm, "json.encode(t)")
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert run_on(vm, "print(json.encode {1})").output == "[1]\n"
    check_heap(vm)
