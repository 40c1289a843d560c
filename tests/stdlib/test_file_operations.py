"""Random sequences of file operations, in every mode, give what real Lua gives.

For a long run: python tests/stdlib/test_file_operations.py COUNT, with tests/ on PYTHONPATH.
"""

import random
import sys
import tempfile
from pathlib import Path

import pytest

from oracle import VERSIONS, assert_same

MODES = ["r", "w", "a", "r+", "w+", "a+"]
WORDS = ["12", "-3.5e2", "0x1F", "1e", ".", "row", " ", "\\n", "\\n", "\\r\\n", "\\0", "\\xff"]
SIZES = [0, 1, 2, 5, 40, 4095, 4096, 8191, 8192, 8193, 20000, 65536, 70000]

PRELUDE = """
local function show(step, ...)
  local values = table.pack(...)
  for i = 1, values.n do
    local v = values[i]
    if type(v) == "string" then
      local sum = 0
      for at = 1, #v, #v // 97 + 1 do sum = (sum * 31 + v:byte(at)) % 1000003 end
      values[i] = ("%d:%d:%q"):format(#v, sum, v:sub(1, 12) .. v:sub(-12))
    else values[i] = io.type(v) or tostring(v) end
  end
  print(step, table.concat(values, " "))
end
local function some_lines(file, count, ...)
  local step = file:lines(...)
  for _ = 1, count do show("line", pcall(step)) end
end
"""


def text(rng):
    words = "".join(rng.choices(WORDS, k=rng.randrange(7)))
    if rng.random() < 0.2:
        return f'("{words}|"):rep(70000):sub(1, {rng.choice(SIZES)})'
    return f'"{words}"'


def formats(rng):
    choices = ['"l"', '"L"', '"n"', '"n"', '"a"', "0", "1", "3", str(rng.choice(SIZES))]
    return rng.choices(choices, k=rng.choice([0, 1, 1, 1, 2, 3]))


def seek(rng):
    offset = rng.choice([0, 0, 0, 1, 3, -1, -4, rng.choice(SIZES), -rng.choice(SIZES)])
    return f'seek("{rng.choice(["set", "set", "cur", "end"])}", {offset})'


class Program:
    """Keeps to what C defines: reads and writes take turns only after a seek or a flush, `setvbuf`
    comes first, and one handle is flushed before the other is used.
    """

    def __init__(self, rng):
        self.rng = rng
        self.lines = []
        self.last = {}  # by open handle, the direction that it last went in
        self.modes = {}

    def do(self, handle, call):
        self.lines.append(f"show([[{handle}:{call[:40]} ]], {handle}:{call})")

    def open(self, handle):
        rng = self.rng
        self.modes[handle] = mode = rng.choice(MODES)
        self.last[handle] = None
        opening = f'io.open(name, "{mode}{rng.choice(["", "b"])}")'
        if rng.random() < 0.05:
            self.modes[handle], opening = "w+", "io.tmpfile()"
        self.lines.append(f"{handle} = assert({opening}) print([[{opening}]])")
        if rng.random() < 0.3:
            buffering = rng.choice(["no", "full", "line"])
            self.do(handle, f'setvbuf("{buffering}", {rng.choice([16, 1024, 1 << 20])})')

    def go(self, handle, direction):
        if self.last[handle] not in (None, direction):
            may_flush = direction == "read" and self.rng.random() < 0.5
            self.do(handle, "flush()" if may_flush else 'seek("cur")')
        self.last[handle] = direction

    def step(self, handle):
        rng = self.rng
        kind = rng.choice(["read"] * 4 + ["write"] * 4 + ["seek"] * 3 + ["lines", "flush", "close"])
        if kind == "read":
            self.go(handle, "read")
            self.do(handle, f"read({', '.join(formats(rng))})")
        elif kind == "lines":
            self.go(handle, "read")
            self.lines.append(f"some_lines({', '.join([handle, '3', *formats(rng)])})")
        elif kind == "write":
            self.go(handle, "write")
            values = [rng.choice([text(rng), text(rng), "7", "2.5"]) for _ in range(3)]
            self.do(handle, f"write({', '.join(values[: rng.randint(1, 3)])})")
        elif kind == "seek":
            self.do(handle, seek(rng))
        elif kind == "flush":
            self.do(handle, "flush()")
        else:
            self.do(handle, "close()")
            self.open(handle)


def program(seed, path):
    rng = random.Random(seed)
    made = Program(rng)
    made.lines.append(f'io.open(name, "w"):write({text(rng)}, {text(rng)}, {text(rng)}):close()')
    handle = "f"
    made.open(handle)
    for _ in range(rng.randint(10, 50)):
        if seed % 3 == 0 and rng.random() < 0.2:
            made.do(handle, "flush()")
            handle = "g" if handle == "f" else "f"
            if handle in made.modes:
                made.do(handle, f'seek("{rng.choice(["set", "end"])}")')
            else:
                made.open(handle)
        made.step(handle)
    for one in sorted(made.modes, key=handle.__ne__):
        made.do(one, "close()")
    made.lines.append('for part in io.lines(name, 1000) do show("file", part) end')
    return f"{PRELUDE} local name, f, g = [[{path}]]\n" + "\n".join(made.lines)


def check(seeds, folder):
    for seed in seeds:
        try:
            outcome = assert_same(program(seed, folder / "data"), VERSIONS[seed % 2])
        except AssertionError as difference:
            raise AssertionError(f"seed {seed}\n{difference}") from None
        assert outcome.error is None


def test_random_operations(tmp_path):
    check(range(60), tmp_path)


@pytest.mark.parametrize("version", VERSIONS)
def test_appending_after_reading_loses_nothing(tmp_path, version):
    outcome = assert_same(
        f"""local name = [[{tmp_path / "log"}]]
        io.open(name, "w"):write("header\\nrow\\nrow\\n"):close()
        local f = io.open(name, "a+")
        for i = 1, 3 do f:seek("set") f:read("l") f:seek("cur") f:write("new", i, "\\n") end
        f:close()
        for line in io.lines(name) do io.write(line, " ") end""",
        version,
    )
    assert outcome.output == "header row row new1 new2 new3 "


def test_reads_and_writes_may_also_take_turns_directly(tmp_path):
    assert_same(f"""
        for _, mode in ipairs{{"r+", "a+"}} do
          local name = [[{tmp_path / "data"}]]
          io.open(name, "w"):write("one\\ntwo\\nthree\\n"):close()
          local f <close> = io.open(name, mode)
          print(f:read(), f:write("2"):read(), f:write("3"):seek("set"), f:read("a"))
        end""")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(range(int(sys.argv[1])), Path(scratch))
