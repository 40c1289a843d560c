"""Random calls of library functions, whose results and errors must be those of real Lua.

    python tests/conformance/random_calls.py [--batches N] [TOPIC ...]

A topic makes one call at a time, as Lua source. A batch of them runs as one program.
"""

import argparse
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parent.parent))

from random_expressions import FLOATS, INTEGERS

from oracle import VERSIONS, run_lualens, run_real

BATCH = 200
PRELUDE = r"""
local function spell(value, depth)
  if type(value) == "table" and depth < 2 then
    local parts = {}
    for i = -1, 12 do parts[#parts + 1] = spell(rawget(value, i), depth + 1) end
    return "{" .. table.concat(parts, ",") .. "}"
  elseif value ~= value then return "nan"
  elseif type(value) == "string" or type(value) == "number" or type(value) == "boolean" then
    return (("%q"):format(value):gsub("\n", "n"))
  end
  return type(value)
end
local function try(...)
  local results = table.pack(pcall(...))
  for i = 1, results.n do results[i] = spell(results[i], 0) end
  print(table.concat(results, " "), spell((select(2, ...)), 0))
end
local function gmatch(...)
  local found = {}
  for a, b in string.gmatch(...) do found[#found + 1] = a .. "|" .. tostring(b) end
  return table.concat(found, ";")
end
local function round_trip(format, ...)
  local packed = string.pack(format, ...)
  return packed, string.unpack(format, packed)
end
local function proxy(t)
  return setmetatable({}, {__index = t, __newindex = t, __len = function() return #t end})
end
local function sorted(t, order)
  local calls = {}
  local result = {pcall(table.sort, t, order and function(a, b)
    calls[#calls + 1] = a .. ":" .. b
    return order(a, b)
  end)}
  return result, table.concat(t, " "), table.concat(calls, " ")
end
local function read(text, ...)
  local file <close> = io.tmpfile()
  file:write(text):seek("set")
  return {file:read(...)}, file:seek(), file:read("a")
end
math.randomseed(7)
"""


def quoted(text):
    return '"' + "".join(c if c.isascii() and c.isalnum() else f"\\{ord(c):03}" for c in text) + '"'


def words(random, choices, most):
    return "".join(random.choices(choices, k=random.randint(0, most)))


def pattern_call(random):
    pieces = [*"aaabb1 ..**++--??^$", "%a", "%d", "%S", "%w", "%W", "%p", "%z", "%U", "%.", "\0"]
    pieces += ["[ab]", "[^a]", "[a-c]", "[%d-]", "[]]", "[^]a]", "[%a-z]", "[+-%]]", "[\xe9-\xff]"]
    pieces += ["(a)", "(.)", "(.-)", "(%a*)", "((a)b?)", "()", "%1", "%b()", "%baa", "\xe9", "\\"]
    pieces += ["%f[%w]", "%f[%W]", "%f[^\0]", "%f[\0-\xff]"]
    if random.random() < 0.3:
        pieces += [*"()()[]%", "%b", "%f", "%0", "%2", "[^"] * 2
    subject = quoted(words(random, "aaaabbb1 ()]-^$.\0\n\\\xe9\x85\xa0A", 12))
    pattern = quoted(words(random, pieces, random.choice([2, 4, 7])))
    start = random.choice(["nil", "nil", "nil", *map(str, range(-3, 14, 2)), "0", "2"])
    function = random.choice(["string.find", "string.match", "gmatch", "gsub", "gsub"])
    if function != "gsub":
        return f"{function}, {subject}, {pattern}, {start}"
    replacement = random.choice(
        [
            quoted(words(random, ["x", "%0", "%1", "%1", "%%", "\\", "\\1", "1"], 3)),
            quoted(words(random, ["x", "%2", "%", "%a"], 2)),
            "function(...) return table.concat({...}, '/') end",
            "function(a) return a ~= 'a' and 1.5 end",
            "{a = 'A', b = false, [1] = 1, [2] = {}, [''] = '_'}",
        ]
    )
    return f"string.gsub, {subject}, {pattern}, {replacement}, {start}"


def format_call(random):
    template, values = "", []
    for _ in range(random.randint(1, 3)):
        conversion = random.choice("ddiuoxXcssqaAeEfffgG" * 3 + "%Fnlh\0")
        template += random.choice(["", "", "-", "n ", "%%"]) + "%"
        if random.random() < 0.7:
            template += words(random, "-+ #0" if conversion in "aAeEfgG" else "--00+#", 2)
            template += random.choice(["", "", "1", "5", "12", "30"] * 4 + ["100", "0" * 21])
            template += random.choice(["", "", "", ".", ".0", ".1", ".3", ".14"] * 4 + [".100"])
        template += conversion
        texts = ['"abc"', '""', r'"a\0b"', r'"\r1\n\"\200"', '"12"', "nil", "true", "1.0", "-7"]
        pool = INTEGERS if conversion in "diuoxXc" else texts if conversion in "sq" else FLOATS[:-1]
        if random.random() < 0.25:
            pool = random.choice([INTEGERS, FLOATS[:-1], texts, [repr(random.uniform(-99, 99))]])
        values.append(random.choice(pool))
    return ", ".join(["string.format", quoted(template), *values[: random.choice([3] * 9 + [1])]])


def pack_call(random):
    options = [*"bBhHlLjJTiIfdnzsx<>= !", "i3", "I7", "i9", "I16", "s1", "s2", "c0", "c3", "!4"]
    options += ["Xi4", "Xh", "Xj", "!2"]
    if random.random() < 0.2:
        options += ["X", "c", "i0", "i17", "!3", "y", "\0", "Xz", "Xc1"]
    chosen = random.choices(options, k=random.randint(0, 4))
    template = quoted("".join(chosen))
    if random.random() < 0.15:
        return f"string.packsize, {template}"
    if random.random() < 0.3:
        data = quoted(words(random, "\0\0\0\1\2a\x80\xff\xff", 30))
        return f"string.unpack, {template}, {data}, {random.choice(['nil', 1, 2, -3, 0, 40])}"
    pools = {"fdn": FLOATS[:-1], "zsc": ['""', '"ab"', r'"a\0"', "12"], "bBhHlLjJTiI": INTEGERS}
    values = [random.choice(pools[k]) for option in chosen for k in pools if option[0] in k]
    return ", ".join(["round_trip", template, *values])


def utf8_call(random):
    pieces = ["a", "b", "\0", "\xc3\xa9", "\xe2\x82\xac", "\xf0\x9f\x98\x80"] * 4
    pieces += ["\x80", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"]
    pieces += ["\xfd\xbf\xbf\xbf\xbf\xbf", "\xfe\x80\x80\x80\x80\x80\x80"]
    function = random.choice(["utf8.len", "utf8.codepoint", "utf8.offset", "(utf8.codes(''))"])
    bounds = [random.choice(["nil", *map(str, range(-4, 8))]) for _ in range(2)]
    lax = random.choice(["nil", "true"])
    return ", ".join([function, quoted(words(random, pieces, 5)), *bounds, lax])


def sort_call(random):
    pool = random.choice(
        [range(9), range(1000), ["1", "1.0", "2", "0.0", "-0.0"], ["'b'", "'a'", 1]]
    )
    values = ", ".join(map(str, random.choices(pool, k=random.choice([2, 3, 4, 7, 20, 60]))))
    order = random.choice(["a > b", "a % 3 < b % 3", "a <= b", "true", "a ~= b", None, None])
    table = random.choice(["{%s}", "{%s}", "proxy{%s}"]) % values
    return f"sorted, {table}" + (f", function(a, b) return {order} end" if order else "")


def read_call(random):
    text = words(random, [*"0123456789 .-+\n\nexXpf", "0x", "\r\n", "1e5"], 12)
    formats = random.choices(["'n'", "'n'", "'l'", "'L'", "'*a'", "0", "1", "3", "'x'"], k=3)
    return ", ".join(["read", quoted(text), *formats[: random.randint(0, 3)]])


FUNCTIONS = {
    "string": "byte char find gsub len lower match rep reverse sub upper",
    "table": "concat insert move pack remove unpack",
    "math": "abs acos asin atan ceil cos deg exp floor fmod log max min modf rad random sin sqrt "
    "tan tointeger type ult",
    "utf8": "char codepoint len offset",
    "os": "difftime",
    "io": "type",
}


def any_call(random):
    """Any function with any arguments, most of them wrong."""
    library = random.choice(["string", "table", "math"] * 4 + list(FUNCTIONS))
    name = random.choice(FUNCTIONS[library].split())
    small = [*map(str, range(-3, 8)), "2.0", "'2'", "nil"]
    texts = ['"hello"', '""', r'"Ab\xe9\xc9\xdf\xff\xb5"', '"1.5"']
    tables = ["{}", "{1, 2, 3}", "{'a', 'b', 2.5, 'd'}", "{1, nil, 3}", "{[0] = 0, 1, {}}"]
    tables += ["proxy{1, 2, 3}"]
    anything = [*small, *texts, *tables, "true", "print", "1.5"]
    if name not in ("rep", "move", "unpack"):
        anything += ["math.mininteger", "math.maxinteger", "2^63", "255", "256"]
    first = {"table": tables, "math": [*FLOATS, *INTEGERS]}.get(library, texts)
    others = first if library == "math" else small
    arguments = [random.choice(first), *random.choices(others, k=4)][: random.randint(0, 5)]
    arguments = [random.choice(anything) if random.random() < 0.2 else one for one in arguments]
    return ", ".join([f"{library}.{name}", *arguments])


TOPICS = {
    "patterns": pattern_call,
    "format": format_call,
    "pack": pack_call,
    "utf8": utf8_call,
    "sort": sort_call,
    "read": read_call,
    "arguments": any_call,
}


def differences(topic, version, seed):
    """The calls of one batch on which lualens and real Lua differ."""
    random = Random(f"{topic} {version} {seed}")
    calls = [TOPICS[topic](random) for _ in range(BATCH)]
    source = PRELUDE + "".join(f"try({call})\n" for call in calls)
    ours, real = run_lualens(source, version), run_real(source, version)
    assert (ours.error, real.error) == (None, None)
    lines = zip(calls, ours.output.split("\n")[:-1], real.output.split("\n")[:-1], strict=True)
    return [f"{call}\n  lualens: {a}\n  real:    {b}" for call, a, b in lines if a != b]


def main():
    parser = argparse.ArgumentParser(description="Compare random library calls with real Lua.")
    parser.add_argument("topics", nargs="*", default=TOPICS, metavar="TOPIC")
    parser.add_argument("--batches", type=int, default=20, help="for each topic and dialect")
    options = parser.parse_args()
    total = 0
    for topic in options.topics:
        for version in VERSIONS:
            seeds = range(options.batches)
            found = [text for seed in seeds for text in differences(topic, version, seed)]
            total += len(found)
            print(f"{topic}, Lua {version}: {len(found)} of {BATCH * len(seeds)} calls differ")
            print(*found[:5], sep="\n", end="\n" * bool(found), flush=True)
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())
