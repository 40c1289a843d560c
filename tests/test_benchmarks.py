"""The benchmarks measure correct work: at a tiny size, each gives real Lua's result."""

import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"
sys.path.append(str(BENCHMARKS))

import engines  # noqa: E402
import features  # noqa: E402
import kernels  # noqa: E402
import retention  # noqa: E402
import run  # noqa: E402
import scaling  # noqa: E402
import speed  # noqa: E402
import whole_programs  # noqa: E402
from report import Report, WrongResult  # noqa: E402

import memory  # noqa: E402


def tiny(path):
    source = path.read_text(encoding="utf-8")
    if missing := speed.missing_requirement(source):
        pytest.skip(f"needs {missing}")
    reduced = speed.scaled(source, 0.01)
    assert reduced != source, "a program needs a line `local size = N`"
    return reduced


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*/*.lua")), ids=lambda path: path.stem)
def test_program_gives_real_luas_checksum(path):
    source = tiny(path)
    _, expected = engines.on_real_lua(source)
    assert isinstance(expected, int) and expected != 0
    assert engines.on_lualens(source)[1] == expected


@pytest.mark.parametrize("engine", [engines.in_a_cell, engines.on_command_line])
def test_other_ways_of_running_give_the_checksum(engine):
    source = tiny(speed.PROGRAMS / "closures.lua")
    assert engine(source)[1] == engines.on_real_lua(source)[1]


def test_a_whole_program_is_found_in_a_named_folder(tmp_path, capsys):
    driver = tmp_path / "driver.lua"
    driver.write_text('-- module: greeter (write it)\nreturn require("greeter") .. _VERSION')
    assert whole_programs.with_modules(driver, [tmp_path]) is None
    assert "left out: needs greeter (write it)" in capsys.readouterr().out
    (tmp_path / "greeter.lua").write_text('return "hello, "')
    source = whole_programs.with_modules(driver, [tmp_path])
    for engine in (
        whole_programs.on_real_lua,
        whole_programs.as_a_process,
        whole_programs.in_a_cell,
    ):
        assert engine(source)[1] == "hello, Lua 5.4"


@pytest.mark.parametrize("name", scaling.OPERATIONS)
def test_growth_operation_gives_real_luas_checksum(name):
    source = scaling.operation_source(scaling.OPERATIONS[name], 50)
    ours, real = (engine(source)[1] for engine in (engines.on_lualens, engines.on_real_lua))
    assert ours.split()[1] == real.split()[1] != "0"


@pytest.mark.parametrize("name", memory.CHAINS)
def test_chain_survives_collection(name):
    build, step = memory.CHAINS[name]
    assert isinstance(memory.collection_time(build, step, 50, repeats=1), float)


def test_the_notebook_cases_give_their_results():
    assert min(*scaling.many_cells(20, "off"), scaling.magic_lines(20)) >= 0


def test_the_memory_tools_find_the_holder():
    times = [retention.heap_time(name, 500) for name in retention.HEAPS]
    assert min(*times, retention.leaks_time(50), retention.snapshot_tool_time(50)) >= 0


def test_each_feature_shows_something():
    with kernels.started(kernels.LUALENS) as kernel:
        for feature in features.FEATURES.values():
            assert features.feature_time(kernel, feature, size=2, repeats=1) > 0
        with pytest.raises(WrongResult):
            features.feature_time(kernel, features.Feature("", "local x"), size=2, repeats=1)


def test_a_wrong_checksum_is_not_timed():
    with pytest.raises(WrongResult):
        speed.race("return 1", 1, engines.on_real_lua, lambda source: (0.0, 2))


def test_only_missed_targets_are_listed():
    report = Report()
    report.at_most("quick", 15, 15, "x")
    report.at_most("slow", 16, 15, "x")
    report.at_least("few", 19, 20, "x")
    assert report.misses == ["slow: 16x, target <= 15x", "few: 19x, target >= 20x"]


def test_an_unknown_section_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["run.py", "progams"])
    with pytest.raises(SystemExit):
        run.main()
    assert "no section 'progams'; choose from programs" in capsys.readouterr().err
