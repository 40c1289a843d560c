"""Under a limit of 32 MB, nothing done by way of the library takes a real kernel past 300 MB.

Each program either runs or is refused, as its table says, and the next cell runs.
"""

import pytest

from memory_cap import run_capped

SETUP = """
lens = require "lualens"
mega = ("x"):rep(1e6)
many = {} for i = 1, 1000 do many[i] = mega end
function keep(make) local t = table.create(1000) for i = 1, 1000 do t[i] = make(i) end end
function unless_refused(_, text) return assert(text ~= "not enough memory" and text, text) end
function message(...) return unless_refused(pcall(...)) end
function chunk(...) return assert(load(...)) end
"""

RUNS = {
    # Caches
    "replacements": "for i = 1, 110 do ('BODY'):gsub('BODY', mega:rep(3) .. i) end",
    "replacements with captures": "for i = 1, 110 do ('B'):gsub('B', mega:rep(3) .. '%0' .. i) end",
    "formats": "for i = 1, 110 do (mega:rep(3) .. i .. '%d'):format(1) end",
    "patterns": "for i = 1, 20 do ('x'):find(('[^a]'):rep(2000) .. i) end",
    "pack formats": "for i = 1, 110 do pcall(string.packsize, '?' .. mega:rep(3) .. i) end",
    # Hidden state
    "gmatch patterns": """local pattern = ('[^a]'):rep(2000)
        local t = {} for i = 1, 20 do t[i] = ('x'):gmatch(pattern .. i) t[i]() end""",
    "gmatch subjects": """keep(function(i)
        local f = (mega .. i):gmatch('x') debug.setupvalue(f, 1, nil) return f end)""",
    "lines formats": """keep(function(i)
        local f = io.stdin:lines(mega .. i) debug.setupvalue(f, 2, nil) return f end)""",
    "file buffers": """keep(function()
        local f = io.open('/dev/null', 'w') f:setvbuf('full', 1 << 30) f:write(mega) f:close()
        return f end)""",
    # Output
    "print": "print(table.unpack(many, 1, 400))",
    "write": "io.write(table.unpack(many, 1, 400))",
    "a child's output": """local child = io.popen('head -c 350M /dev/zero', 'w')
        os.execute('sleep 0.3') child:close()""",
    "a child's answers": "io.popen('cat', 'w'):write(table.unpack(many, 1, 350)):close()",
    "large displays": "for i = 1, 3 do lens.html(mega:rep(5), 'one') end",
    "display names": "for i = 1, 40 do lens.html('x', mega:rep(8) .. i) end",
    # Single operations
    "%q": "assert(#('%q'):format(('\\0'):rep(5e6)) == 1e7 + 2)",
    "gsub of many matches": "assert(#('ab '):rep(7e5):gsub(' ', '') == 1.4e6)",
    "concat of numbers": """local t = {} for i = 1, 5e5 do t[i] = i end
        assert(#table.concat(t) == 2888895)""",
    "utf8.len": "assert(utf8.len(mega:rep(14) .. '\\u{10000}') == 14e6 + 1)",
    "byte": "assert(select('#', mega:byte(1, 9e5)) == 9e5)",
    "char": "assert(#utf8.char(mega:byte(1, 2e5)) == #string.char(mega:byte(1, 2e5)))",
    "backtracking": "assert(not mega:rep(20):find('^(.-)(y*)z'))",
    "load of long strings": "assert(#chunk('return [[' .. mega:rep(5) .. ']]')() == 5e6)",
}

REFUSED = {
    # Patterns and formats
    "a long pattern": "mega:find(('.'):rep(2e7))",
    "a pattern of sets": "mega:find(('[^a]'):rep(1e5))",
    "a long replacement": "mega:gsub('^x', ('%0ab'):rep(5e6))",
    "a long format": "('%d'):rep(5e6):format(1)",
    "a long pack format": "string.packsize(('b'):rep(2e7))",
    # What is kept
    "gmatch iterators": "keep(function(i) return (mega .. i):gmatch('x') end)",
    "small iterators": "local t = {} while true do t[#t + 1] = ('x'):gmatch('x') end",
    "failed searches": "keep(function() return unless_refused(package.searchpath(mega, '?')) end)",
    "errors": "keep(function() return message(function() error(mega) end) end)",
    "assertions": "keep(function() return message(function() assert(false, mega) end) end)",
    "argument errors": "keep(function() return message(collectgarbage, mega) end)",
    "runtime errors": """local f = chunk('local ' .. mega .. ' return ' .. mega .. '.x')
        keep(function() return message(f) end)""",
    "wrapped errors": """keep(function()
        return message(function() coroutine.wrap(error)(mega, 0) end) end)""",
    "syntax errors": """local source = 'x ' .. mega:rep(3)
        keep(function() return unless_refused(load(source)) end)""",
    "failures to open": "keep(function() return (select(2, io.open(mega))) end)",
    "tracebacks": "keep(function() return debug.traceback(mega) end)",
    "dumps": """local f = chunk('return [[' .. mega .. ']]')
        keep(function() return string.dump(f) end)""",
    # Reading
    "read all": "io.open('/dev/zero'):read('a')",
    "read a line": "io.open('/dev/zero'):read('l')",
    "read a count": "io.open('/dev/zero'):read(1 << 40)",
    "read many counts": """for i = 1, 1000 do many[i] = 1e6 end
        io.open('/dev/zero'):read(table.unpack(many))""",
    "read a child": "local child <close> = io.popen('cat /dev/zero') child:read('a')",
    "loadfile": "assert(loadfile('/dev/zero'))",
    # Building
    "format": "local s = mega:rep(28); ('%s'):rep(8):format(s, s, s, s, s, s, s, s)",
    "%q": "('%q'):format(('\\127'):rep(2e7))",
    "rep": "mega:rep(1000, mega)",
    "upper": "('\\xe9'):rep(3e7):upper()",
    "concat": "local s = mega:rep(28) table.concat({s, s, s, s}, s)",
    "gsub": "mega:gsub('x', ('y'):rep(100))",
    "gsub with a capture": "mega:gsub('x(.*)', ('%1'):rep(1000))",
    "nested gsub": """local function f() return (mega:sub(1, 3000):gsub('()x', function(at)
        return at < 3000 and mega:sub(1, 5000) or f() end)) end f()""",
    "nested patterns": """local function f(n)
        return ('x'):gsub('x' .. ('[^a]?'):rep(3000) .. ('y?'):rep(n), function() f(n + 1) end) end
        f(0)""",
    "nested formats": """local function f(n) return ('%s'):rep(7e4 + n):format(
        setmetatable({}, {__tostring = function() return f(n + 1) end})) end f(0)""",
    "nested captures": "mega:rep(25):match('.' .. ('('):rep(32) .. '.*' .. (')'):rep(32))",
    "pack": "('s'):rep(1000):pack(table.unpack(many))",
    "date": "os.date(('%c' .. mega):rep(20))",
    "warn": "warn(table.unpack(many))",
    "a file's name": "io.open(('\\xff'):rep(3e7))",
    "searchpath": "package.searchpath('x', (';'):rep(2e7))",
    "require": "package.path = ('?'):rep(1000) require(mega)",
    # Compiling
    "load": "chunk(('x=1 '):rep(1e6))",
    "load of escapes": "chunk('return \"' .. ('ab\\\\n'):rep(3e6) .. '\"')",
    "load from a reader": "chunk(function() return mega end)",
    "nested readers": """local function f(n)
        return chunk(function() n = n + 1 return n < 20 and mega .. n or f(0) end) end f(0)""",
    "a binary chunk": "chunk(string.dump(chunk('')) .. mega:rep(10))",
    # JSON
    "decoded tables": "require 'cjson'.decode('[' .. ('{},'):rep(5e6) .. '1]')",
    "decoded escapes": "require 'cjson'.decode('\"' .. ('\\\\n'):rep(1e7) .. '\"')",
    "encoded strings": "require 'cjson'.encode(many)",
    # Displays
    "a display of escapes": "lens.html(('\\0'):rep(2e7))",
    "a display of many forms": """local forms = {}
        for i = 1, 1000 do forms['text/' .. i] = mega end lens.display(forms)""",
    "a display of JSON": "lens.display{['application/json'] = '[' .. ('[],'):rep(4e6) .. '1]'}",
}


@pytest.fixture
def run(kernel):
    """Run a program after the setup, check the process's peak, and give the program's error."""

    def run(program):
        problem = run_capped(kernel, SETUP, f"do {program} end")
        assert kernel.run("#(mega .. mega)").result == "2000000"
        return problem

    return run


@pytest.mark.parametrize("name", RUNS)
def test_what_fits_runs(run, name):
    assert run(RUNS[name]) is None


@pytest.mark.parametrize("name", REFUSED)
def test_what_does_not_fit_is_refused(run, name):
    assert run(REFUSED[name]).endswith("not enough memory")
