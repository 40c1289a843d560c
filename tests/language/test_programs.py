"""Each .lua file here must print what real Lua prints, in both dialects and however it is run.

A file named *.55.lua uses syntax that only Lua 5.5 has.
"""

from pathlib import Path

import pytest

from lualens.gc.checker import check_heap
from oracle import TIERS, VERSIONS, describe_difference, machine, run_on, run_real, use_tier

FOLDER = Path(__file__).parent
CASES = [
    pytest.param(path, version, id=f"{path.relative_to(FOLDER).as_posix()}-{version}")
    for path in sorted(FOLDER.glob("*/*.lua"))
    for version in (["5.5"] if path.name.endswith(".55.lua") else VERSIONS)
]


@pytest.mark.parametrize("mode", [*TIERS, "stress"])
@pytest.mark.parametrize(("path", "version"), CASES)
def test_program_prints_what_real_lua_prints(path, version, mode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = path.read_bytes()
    real = run_real(source, version)
    assert real.output and real.error is None

    vm = machine(version)
    use_tier(vm, mode)
    vm.heap.stress = mode == "stress"
    ours = run_on(vm, source)
    if ours != real:
        pytest.fail(describe_difference(ours, real), pytrace=False)
    check_heap(vm)
