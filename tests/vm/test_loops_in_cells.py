"""Cells print and draw the same, whether or not their loops were translated halfway."""

import math

import pytest

from lualens.gc.checker import check_heap
from lualens_kernel.recording import Recorder

# Each cell has an id. One that comes again is an edit.
NOTEBOOKS = {
    "an error": [
        ("a", "local n = 0 local function get() return n end"),
        ("b", "local s = 0 for i = 1, 900 do n = i s = s + get() assert(i < 800) end"),
        ("c", "%debug"),
        ("a", "local n = 5 local function get() return -n end"),
        ("b", "local s = 0 for i = 1, 900 do s = s + get() end print(s)"),
    ],
    "a loop around top-level locals": [
        ("a", "n = 0 ::top:: local x = n f = function() return x end n = n + 1"
              " if n < 900 then goto top end"),
        ("b", "x = x + 1 print(n, x, f())"),
        ("c", "%open"),
    ],
    "a coroutine at rest": [
        ("a", "local c = 0 step = coroutine.wrap(function() for i = 1, 5000 do "
              "c, f = c + 1, function() return i end "
              "if i % 900 == 0 then coroutine.yield(c) end end end) print(step())"),
        ("b", "%open"),
        ("c", "%%profile\nprint(step())"),
        ("d", "c = 0.5 print(step())"),
    ],
}  # fmt: skip


def outputs(notebook, patience):
    cells, shown = Recorder(), []
    cells.session.vm.patience = patience
    for cell_id, code in notebook:
        one = cells.run(code, cell_id=cell_id)
        check_heap(cells.session.vm)
        shown.append((one.stdout, one.stderr, one.error, repr(one.pictures)))
    return shown


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_cells_show_what_stepping_alone_shows(name):
    stepped = outputs(NOTEBOOKS[name], math.inf)
    assert any(stdout for stdout, *_ in stepped)
    for patience in 0, 10:
        assert outputs(NOTEBOOKS[name], patience) == stepped
