"""Generated notebooks, edited at random. Real Lua runs the edited file, and is the judge.

Only the edited cell is run again. So a top-level value is never computed from another cell's
variable, which no notebook could bring up to date, unless both are constants.
"""

import random

import pytest

from lualens.dialect import DIALECTS
from lualens.gc.checker import check_heap
from lualens_kernel.recording import Recorder
from oracle import TIERS, run_real, use_tier

CELLS, NAMES, EDITS = 4, 3, 12
MAGIC = "\n%who userdata\n"


class Author:
    """Cell c declares values `vc_n`, constants `Kc` and functions `fc_n`, on earlier ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = 0

    def literal(self):
        return self.random.choice(["1", "2", "3.0", "-0.0", "0.0", "70000", "2^53", "0.5", "200"])

    def term(self, cell):
        other, number = self.random.randint(0, cell), self.random.randrange(NAMES)
        terms = [f"v{other}_{number}", f"K{other}", self.literal()]
        if other < cell:
            terms += [f"f{other}_{number}()", f"(function() return v{other}_{number} end)()"]
        return self.random.choice(terms)

    def value(self, name):
        value, other = self.literal(), self.literal()
        self.labels += 1
        label = f"again{self.labels}"
        return self.random.choice(
            [
                f"local {name} = {value}",
                f"local {name} <const> = {value}",
                f"local {name} <const> = tonumber({value})",
                f"local {name} = ({name} or 5) + {value}",
                f"local spare, {name}, more = {other}, {value}",
                f"local {name}, closing <close> = {value}, nil",
                f"local {name}; {name} = {value}",
                f"local {name} = {other}; local {name} = {name} + {value}",
                f"local {name} = {other}{MAGIC}local {name} <const> = {value}",
                f"local {name} = {other}; local function early() return {name} end{MAGIC}"
                f"local {name} = early() + {value}; {name} = {name} + early()",
                f"passes = {{}} ::{label}:: local {name} = #passes + {value}\n"
                f"passes[#passes + 1] = function() return {name} end\n"
                f"if #passes < 3 then goto {label} end {name} = {name} + passes[1]()",
            ]
        )

    def function(self, cell, name):
        body = f"return {self.term(cell)} {self.random.choice('+-*')} {self.term(cell)}"
        return self.random.choice(
            [
                f"local function {name}() {body} end",
                f"local {name} <const> = function() for _ = 1, 2 do {body} end end",
                f"local {name} = (function() return function() {body} end end)()",
                f"local {name}; do local function inner() {body} end {name} = inner end",
            ]
        )

    def cell(self, cell):
        values = [self.value(f"v{cell}_{number}") for number in range(NAMES)]
        functions = [self.function(cell, f"f{cell}_{number}") for number in range(NAMES)]
        # Lua folds no float zero, so these constants are integers.
        derived = f" + K{cell - 1}" if cell and self.random.random() < 0.6 else ""
        values.append(f"local K{cell} <const> = {self.random.randint(1, 300)}{derived}")
        for lines in values, functions:
            self.random.shuffle(lines)
        return "\n".join(values + functions)


CALLS = "\n".join(f"print(f{c}_{n}(), v{c}_{n})" for c in range(CELLS) for n in range(NAMES))


@pytest.mark.parametrize("seed", range(24))
def test_unedited_cells_follow_the_edited_file(seed):
    version = list(DIALECTS)[seed % 2]
    author, notebook = Author(seed), Recorder(DIALECTS[version])
    notebook.run("%diagrams off")
    vm = notebook.session.vm
    use_tier(vm, TIERS[seed % 3])
    vm.heap.stress = seed % 13 == 2
    cells = [author.cell(number) for number in range(CELLS)]
    for number, source in enumerate(cells):
        assert notebook.run(source, cell_id=str(number)).error is None
    for _ in range(EDITS):
        number = author.random.randrange(CELLS)
        slots = {upvalue: upvalue.position for upvalue in vm.main_thread.open_upvalues}
        if author.random.random() < 0.3:
            lines = author.cell(number).split("\nlocal ")
            lines.insert(author.random.randint(1, len(lines)), "_ = error('halfway')")
            assert notebook.run("\nlocal ".join(lines), cell_id=str(number)).error
        cells[number] = author.cell(number)
        assert notebook.run(cells[number], cell_id=str(number)).error is None
        real = run_real("\n".join([*cells, CALLS]).replace(MAGIC, "\n"), version)
        assert (notebook.run(CALLS).stdout, None) == real, "\n-- cell\n".join(cells)
        assert all(one.closed_by or one.position == slot for one, slot in slots.items())
        check_heap(vm)
    assert len(vm.notebook.slots) < 4 * CELLS * NAMES + 20


STATEMENTS = [
    "local A = 1",
    "local A = B",
    "local A, B = A, {}",
    "local A <const> = 2",
    "local A <const> = 3.5",
    "local A <const> = B",
    "local A <close> = nil",
    "local function A() return B end",
    "kept[#kept % 5 + 1] = function() return A, function() return B end end",
    "co = coroutine.wrap(function() coroutine.yield(A) return B end); co()",
    "n = 0 ::L:: local A = function() return B end n = n + 1 if n < 3 then goto L end",
    "n = 0 ::L:: local A <const> = 4; n = n + 1; if n < 3 then goto L end",
    "if #kept == 2 then return end",
    "error('stop')",
    "A = 1",
    "%who nil",
    "%run A.lua",
]


@pytest.mark.parametrize("seed", range(6))
def test_cells_in_any_order_leave_a_sound_notebook(seed, cells, tmp_path, monkeypatch):
    """These notebooks match no file: their cells shadow each other, fail, and run other files."""
    monkeypatch.chdir(tmp_path)
    choose = random.Random(seed)

    def source(statements):
        lines = []
        for number, line in enumerate(choose.choices(statements, k=choose.randint(1, 4))):
            for mark, name in zip("ABL", [*choose.choices("xyz", k=2), f"l{number}"], strict=True):
                line = line.replace(mark, name)
            lines.append(line if line[0] == "%" else line + ";")
        return "\n".join(lines)

    cells.run("%diagrams off\nkept = {}")
    notebook = cells.session.notebook
    frame = notebook.vm.notebook
    use_tier(notebook.vm, TIERS[seed % 3])
    for _ in range(150):
        (tmp_path / f"{choose.choice('xyz')}.lua").write_text(source(STATEMENTS[:-2]))
        transcript = cells.run(source(STATEMENTS), cell_id=choose.choice(["a", "b", "c", None]))
        assert "lualens" not in transcript.stderr + str(transcript.error)
        assert cells.run("for _, f in ipairs(kept) do select(2, f())() end").error is None
        check_heap(notebook.vm)
        taken = [one.register for one in frame.variables() if one.register is not None]
        assert sorted(taken + frame.free) == list(range(len(frame.slots)))
        assert set(notebook.top_level.visible.values()) <= frame.residents.keys()
        assert len(frame.residents) <= 6
        assert len(frame.slots) <= 16
